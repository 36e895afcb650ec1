/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The routes of `bruck` and `leader_groups`. Those of an exchange need no communication. */

#ifndef CARTNEIGH_BRUCK_ROUTES_H
#define CARTNEIGH_BRUCK_ROUTES_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_exchange_graph.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_builder.h"

/**
 * @return the radix of `bruck` for `graph`: at least 2, and the same on all ranks. If it is not
 *     below the node count, there is only one step.
 */
int cartneigh_bruck_get_radix(const cartneigh_exchange_graph_t *graph);

/** As cartneigh_bruck_get_radix(), for a topology whose connected ranks are on `nodes`. */
int cartneigh_bruck_get_topology_radix(const cartneigh_node_map_t *nodes);

/** Up to this many leaders exchange their bundles in one step. */
enum { CARTNEIGH_MAX_SINGLE_STEP_GROUPS = 4 };

/** @return the nodes per leader under `leader_groups`; 0 if that does not apply to `nodes`. */
int cartneigh_leader_groups_get_size(const cartneigh_node_map_t *nodes);

/** @return about the most messages between `nodes` in one call on a topology, under `bruck`. */
double cartneigh_bruck_count_topology_messages(const cartneigh_node_map_t *nodes);

/** Likewise under `leader_groups`, whose `group_size` for `nodes` must be positive. */
double cartneigh_leader_groups_count_topology_messages(const cartneigh_node_map_t *nodes,
                                                       int group_size);

/** Append the hops of `rank` under `node_pairs` to `routes`. `graph` is implicit. A failed
 * allocation sets `routes->allocation_failed`. */
void cartneigh_exchange_add_node_pair_routes(const cartneigh_exchange_graph_t *graph, int rank,
                                             cartneigh_routes_t *routes);

#endif

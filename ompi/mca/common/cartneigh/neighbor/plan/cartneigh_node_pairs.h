/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The routes of `node_pairs`, for a process that has the edges of all ranks. */

#ifndef CARTNEIGH_NODE_PAIRS_H
#define CARTNEIGH_NODE_PAIRS_H

#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_builder.h"

typedef struct {
    int remote_node;
    int rank; /**< exchanges the messages with `remote_node` */
} cartneigh_gateway_t;

/** Those of one node, sorted by `remote_node`. */
typedef CARTNEIGH_ARRAY(cartneigh_gateway_t) cartneigh_gateways_t;

/**
 * Append the gateways of `node` to `gateways`, whose `allocation_failed` the caller checks.
 * @param adjacencies per rank of the communicator
 */
void cartneigh_node_pairs_list_gateways(const cartneigh_adjacency_t *const *adjacencies,
                                        const cartneigh_node_map_t *nodes, int node,
                                        cartneigh_gateways_t *gateways);

/**
 * Append all hops of the bundles that enter or leave `node` to `routes`, whose `allocation_failed`
 * the caller checks. Takes the same time as the planner of one rank.
 * @param gateways_by_node from cartneigh_node_pairs_list_gateways(), for each node
 */
void cartneigh_node_pairs_add_node_routes(const cartneigh_adjacency_t *const *adjacencies,
                                          const cartneigh_node_map_t *nodes, int node,
                                          const cartneigh_gateways_t *gateways_by_node,
                                          cartneigh_routes_t *routes);

#endif

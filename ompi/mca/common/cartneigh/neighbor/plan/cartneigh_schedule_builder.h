/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Builds a schedule from the routes of bundles.
 *
 * A planner only lists the hops that bundles take. All hops between the same two ranks in the same
 * phase become one message, sorted by source and target, so that both ends agree on its contents
 * without communication. In an allgather, a message holds each source's block once.
 */

#ifndef CARTNEIGH_SCHEDULE_BUILDER_H
#define CARTNEIGH_SCHEDULE_BUILDER_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"

/** One hop of the bundle from `source` to `target`. Phases increase along a bundle's route. */
typedef struct {
    int source, target;
    int from, to, phase;
} cartneigh_hop_t;

/** The hops that start or end at one rank. Both ends of a hop must list it. */
typedef CARTNEIGH_ARRAY(cartneigh_hop_t) cartneigh_routes_t;

/** As the `rank` of cartneigh_routes_add(), it matches every rank. */
enum { CARTNEIGH_ANY_RANK = -1 };

/** Append `hop` to `routes` if its ends differ and one of them is `rank`. */
static inline void cartneigh_routes_add(cartneigh_routes_t *routes, int rank, cartneigh_hop_t hop)
{
    if (hop.from != hop.to && (hop.from == rank || hop.to == rank || CARTNEIGH_ANY_RANK == rank)) {
        CARTNEIGH_PUSH(*routes, hop);
    }
}

/**
 * Schedule `routes` for a collective of `kind`. Each bundle of `adjacency` without a route gets its
 * own message, so empty `routes` yield the `peer` algorithm.
 * @return a schedule for cartneigh_schedule_free(); NULL if allocation fails or if
 *     `routes->allocation_failed` is set.
 */
cartneigh_schedule_t *cartneigh_schedule_build(const cartneigh_routes_t *routes,
                                               const cartneigh_adjacency_t *adjacency,
                                               cartneigh_neighbor_kind_t kind);

#endif

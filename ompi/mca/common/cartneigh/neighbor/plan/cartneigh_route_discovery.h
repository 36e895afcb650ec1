/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Finds the bundles of a topology that pass through this rank, if their routes follow from
 * their sources and targets alone. No rank knows another's edges, so the ranks make a dry run of
 * one call: they forward each bundle's source and target in place of its blocks.
 */

#ifndef CARTNEIGH_ROUTE_DISCOVERY_H
#define CARTNEIGH_ROUTE_DISCOVERY_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"

/** The routes between all connected ranks, as this rank sees them. */
typedef struct {
    const void *context; /**< the first argument of the functions */
    int phase_count;

    /** @return the rank to which this one passes a bundle for `target` in `phase`, or this rank. */
    int (*get_next_rank)(const void *context, int phase, int target);

    /**
     * Append to `peers`, once each, the ranks to which this one may pass bundles in `phase` if
     * `is_outgoing`, and otherwise those that list this one. This rank itself is ignored.
     */
    void (*list_peers)(const void *context, int phase, bool is_outgoing,
                       cartneigh_int_array_t *peers);
} cartneigh_routing_t;

typedef struct {
    int next_rank;
    int source, target;
} cartneigh_routed_bundle_t;

/** Zero-initialized before the first advance. */
typedef struct {
    int started_phase_count;
    int pending_count; /**< messages that the last started phase still expects */
    CARTNEIGH_ARRAY(cartneigh_routed_bundle_t) bundles; /**< those that are at this rank */
    cartneigh_int_array_t peers;
} cartneigh_route_discovery_t;

/**
 * Route the bundles between nodes by `routing`. The other parameters and the result are those of
 * cartneigh_planner_t.advance.
 */
bool cartneigh_route_discovery_advance(cartneigh_route_discovery_t *state,
                                       const cartneigh_routing_t *routing,
                                       const cartneigh_planner_input_t *input,
                                       cartneigh_control_queue_t *queue,
                                       cartneigh_routes_t *routes);

/** Free the arrays of `state`, a cartneigh_route_discovery_t, finished or not. */
void cartneigh_route_discovery_fini(void *state);

#endif

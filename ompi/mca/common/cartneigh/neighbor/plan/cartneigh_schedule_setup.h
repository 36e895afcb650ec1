/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Deferred planning. Finds this rank's connected component, then runs the planners of the
 * algorithm table that apply to it. A communicator that makes only a few calls never gets here.
 */

#ifndef CARTNEIGH_SCHEDULE_SETUP_H
#define CARTNEIGH_SCHEDULE_SETUP_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_connected_component.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner_task.h"

/** An algorithm's schedules. Either all are NULL or none; an exchange has only the alltoall's. */
typedef struct {
    cartneigh_schedule_t *by_kind[CARTNEIGH_NEIGHBOR_KIND_COUNT];
} cartneigh_schedule_set_t;

/**
 * Build `schedules` for all kinds from `routes`, which it frees and leaves empty.
 * @return false if allocation fails; `schedules` is then empty.
 */
bool cartneigh_schedule_set_init(cartneigh_schedule_set_t *schedules, cartneigh_routes_t *routes,
                                 const cartneigh_adjacency_t *adjacency);

/** cartneigh_schedule_set_init() with the routes of cartneigh_stencil_add_routes(). */
bool cartneigh_schedule_set_init_stencil(cartneigh_schedule_set_t *schedules,
                                         const cartneigh_stencil_t *stencil,
                                         const cartneigh_node_map_t *nodes,
                                         const cartneigh_adjacency_t *adjacency);

/** Free the schedules and leave `schedules` empty. */
void cartneigh_schedule_set_fini(cartneigh_schedule_set_t *schedules);

/** Zero-initialized before the first advance, except for `exchange`. */
typedef struct {
    const cartneigh_exchange_graph_t *exchange; /**< NULL for a topology; not owned */

    enum {
        CARTNEIGH_SETUP_COMPONENT,
        CARTNEIGH_SETUP_DEFERRED,
        CARTNEIGH_SETUP_ON_DEMAND,
        CARTNEIGH_SETUP_COMPLETE
    } stage;

    /* Results. An algorithm that does not apply has no schedules, on any connected rank. */
    cartneigh_tree_t tree;
    int rank_count, node_count; /**< of the connected component */
    int remote_bundle_count;    /**< likewise; see cartneigh_connected_component_t */
    bool stencil_usable;        /**< see cartneigh_stencil_is_usable() */
    cartneigh_schedule_set_t
        schedules[CARTNEIGH_ALGORITHM_COUNT]; /**< deferred and on-demand ones */

    /* Freed as each stage ends. */
    cartneigh_connected_component_t component;
    cartneigh_node_map_t node_map;
    cartneigh_planner_task_t task;
} cartneigh_schedule_setup_t;

/**
 * Plan the CARTNEIGH_PLAN_DEFERRED algorithms; a state machine as in cartneigh_control_queue.h.
 * @param stencil may be NULL
 * @param friend_threshold if positive, also plan the CARTNEIGH_PLAN_ON_DEMAND algorithms. It may
 *     become positive after the state machine has finished, which resumes it.
 * @return whether it has finished.
 */
bool cartneigh_schedule_setup_advance(cartneigh_schedule_setup_t *setup,
                                      const cartneigh_adjacency_t *adjacency,
                                      const cartneigh_stencil_t *stencil, int friend_threshold,
                                      cartneigh_control_queue_t *queue);

/**
 * Plan only `algorithm`, unless that is done. It applies to `setup->exchange`, which is implicit.
 * Does not communicate.
 * @return false if allocation fails.
 */
bool cartneigh_schedule_setup_plan_implicit(cartneigh_schedule_setup_t *setup,
                                            const cartneigh_adjacency_t *adjacency,
                                            cartneigh_algorithm_t algorithm);

/** Free the schedules and the state of `setup`, finished or not. */
void cartneigh_schedule_setup_fini(cartneigh_schedule_setup_t *setup);

#endif

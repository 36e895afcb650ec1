/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The interface that each neighbor algorithm implements. A planner lists the hops of one
 * rank; cartneigh_schedule_builder.h turns them into schedules.
 */

#ifndef CARTNEIGH_PLANNER_H
#define CARTNEIGH_PLANNER_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_control_queue.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_builder.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_exchange_graph.h"

/** The number of control message types that a planner may use. */
enum { CARTNEIGH_PLANNER_MESSAGE_TYPES = 256 };

/** The pointers are valid during one call of `advance`. */
typedef struct {
    const cartneigh_adjacency_t *adjacency;
    const cartneigh_stencil_t *stencil; /**< NULL unless cartneigh_stencil_is_usable() */
    const cartneigh_node_map_t *nodes;  /**< the connected component; for CARTNEIGH_PLAN_DEFERRED */
    int remote_bundle_count;            /**< between `nodes`, or INT_MAX if there are more */
    const cartneigh_exchange_graph_t *exchange; /**< NULL for a topology */
    int friend_threshold;   /**< the same on all connected ranks; for CARTNEIGH_PLAN_ON_DEMAND */
    int first_message_type; /**< set by cartneigh_planner_task_advance() */
} cartneigh_planner_input_t;

typedef struct {
    /** Bytes of the `state` below, which starts zeroed. If 0, `state` is NULL. */
    size_t state_size;

    /**
     * A state machine as in cartneigh_control_queue.h, which appends this rank's hops to `routes`.
     * It runs on all connected ranks. @return whether it has finished.
     */
    bool (*advance)(void *state, const cartneigh_planner_input_t *input,
                    cartneigh_control_queue_t *queue, cartneigh_routes_t *routes);

    /** Free the memory that `state` refers to, finished or not. May be NULL. */
    void (*fini)(void *state);
} cartneigh_planner_t;

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Runs an algorithm's planner on one rank, and owns the planner's state. */

#ifndef CARTNEIGH_PLANNER_TASK_H
#define CARTNEIGH_PLANNER_TASK_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"

/** The caller sets `algorithm` and zeroes the other members. */
typedef struct {
    cartneigh_algorithm_t algorithm;
    void *state;
    cartneigh_routes_t routes; /**< the result */
} cartneigh_planner_task_t;

/**
 * Advance the planner with `input`; a state machine as in cartneigh_control_queue.h.
 * @return whether it has finished.
 */
bool cartneigh_planner_task_advance(cartneigh_planner_task_t *task, cartneigh_planner_input_t input,
                                    cartneigh_control_queue_t *queue);

/** Free the state and the routes of `task`, finished or not. It keeps its `algorithm`. */
void cartneigh_planner_task_fini(cartneigh_planner_task_t *task);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner_task.h"

#include <stdlib.h>

bool cartneigh_planner_task_advance(cartneigh_planner_task_t *task, cartneigh_planner_input_t input,
                                    cartneigh_control_queue_t *queue)
{
    const cartneigh_planner_t *planner = cartneigh_algorithm_table[task->algorithm].planner;
    if (NULL == task->state && planner->state_size > 0
        && NULL == (task->state = calloc(1, planner->state_size))) {
        queue->allocation_failed = true;
        return false;
    }
    input.first_message_type
        = CARTNEIGH_MESSAGE_FIRST_PLANNER + (int) task->algorithm * CARTNEIGH_PLANNER_MESSAGE_TYPES;
    return planner->advance(task->state, &input, queue, &task->routes);
}

void cartneigh_planner_task_fini(cartneigh_planner_task_t *task)
{
    const cartneigh_planner_t *planner = cartneigh_algorithm_table[task->algorithm].planner;
    if (NULL != task->state && NULL != planner->fini) {
        planner->fini(task->state);
    }
    free(task->state);
    free(task->routes.data);
    *task = (cartneigh_planner_task_t) {.algorithm = task->algorithm};
}

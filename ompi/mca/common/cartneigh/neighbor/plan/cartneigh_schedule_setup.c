/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_setup.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_stencil_routes.h"

#include <stdlib.h>

bool cartneigh_schedule_set_init(cartneigh_schedule_set_t *schedules, cartneigh_routes_t *routes,
                                 const cartneigh_adjacency_t *adjacency)
{
    bool ok = true;
    for (int kind = 0; kind < CARTNEIGH_NEIGHBOR_KIND_COUNT; kind++) {
        schedules->by_kind[kind]
            = cartneigh_schedule_build(routes, adjacency, (cartneigh_neighbor_kind_t) kind);
        ok = ok && NULL != schedules->by_kind[kind];
    }
    if (!ok) {
        cartneigh_schedule_set_fini(schedules);
    }
    free(routes->data);
    *routes = (cartneigh_routes_t) {};
    return ok;
}

bool cartneigh_schedule_set_init_stencil(cartneigh_schedule_set_t *schedules,
                                         const cartneigh_stencil_t *stencil,
                                         const cartneigh_node_map_t *nodes,
                                         const cartneigh_adjacency_t *adjacency)
{
    cartneigh_routes_t routes = {};
    cartneigh_stencil_add_routes(stencil, nodes, adjacency->rank, &routes);
    return cartneigh_schedule_set_init(schedules, &routes, adjacency);
}

void cartneigh_schedule_set_fini(cartneigh_schedule_set_t *schedules)
{
    for (int kind = 0; kind < CARTNEIGH_NEIGHBOR_KIND_COUNT; kind++) {
        cartneigh_schedule_free(schedules->by_kind[kind]);
        schedules->by_kind[kind] = NULL;
    }
}

/** Build the schedules of `task`, which has finished, and free it. @return false if that fails. */
static bool store_schedules(cartneigh_schedule_setup_t *setup, cartneigh_planner_task_t *task,
                            const cartneigh_adjacency_t *adjacency)
{
    cartneigh_schedule_set_t *schedules = &setup->schedules[task->algorithm];
    if (NULL == setup->exchange) {
        (void) cartneigh_schedule_set_init(schedules, &task->routes, adjacency);
    } else {
        schedules->by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL]
            = cartneigh_schedule_build(&task->routes, adjacency, CARTNEIGH_NEIGHBOR_ALLTOALL);
    }
    cartneigh_planner_task_fini(task);
    return NULL != schedules->by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL];
}

static bool is_planned(const cartneigh_schedule_setup_t *setup, cartneigh_algorithm_t algorithm)
{
    return NULL != setup->schedules[algorithm].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL];
}

bool cartneigh_schedule_setup_plan_implicit(cartneigh_schedule_setup_t *setup,
                                            const cartneigh_adjacency_t *adjacency,
                                            cartneigh_algorithm_t algorithm)
{
    if (CARTNEIGH_PLAN_DEFERRED != cartneigh_algorithm_table[algorithm].stage
        || is_planned(setup, algorithm)) {
        return true;
    }
    const cartneigh_planner_input_t input
        = {.adjacency = adjacency, .nodes = setup->exchange->nodes, .exchange = setup->exchange};
    cartneigh_planner_task_t task = {.algorithm = algorithm};
    return cartneigh_planner_task_advance(&task, input, &(cartneigh_control_queue_t) {})
           && store_schedules(setup, &task, adjacency);
}

static bool is_implicit(const cartneigh_schedule_setup_t *setup)
{
    return NULL != setup->exchange && !setup->exchange->omits_empty_edges;
}

/** @return the nodes of the connected ranks. */
static const cartneigh_node_map_t *get_nodes(const cartneigh_schedule_setup_t *setup)
{
    return is_implicit(setup) ? setup->exchange->nodes : &setup->node_map;
}

static bool find_component(cartneigh_schedule_setup_t *setup,
                           const cartneigh_adjacency_t *adjacency,
                           const cartneigh_stencil_t *stencil, cartneigh_control_queue_t *queue)
{
    if (!is_implicit(setup)
        && (!cartneigh_connected_component_advance(&setup->component, adjacency, queue,
                                                   &setup->node_map)
            || queue->allocation_failed)) {
        return false;
    }
    setup->remote_bundle_count = setup->component.remote_bundle_count;
    cartneigh_connected_component_fini(&setup->component);
    setup->tree = cartneigh_node_map_get_tree(get_nodes(setup), adjacency->rank);
    setup->rank_count = get_nodes(setup)->rank_count;
    setup->node_count = get_nodes(setup)->node_count;
    setup->stencil_usable
        = cartneigh_stencil_is_usable(stencil, setup->rank_count, adjacency->comm_size);
    return true;
}

/** Run the applicable planners of `stage` in table order. @return whether all have finished. */
static bool run_planners(cartneigh_schedule_setup_t *setup, cartneigh_plan_stage_t stage,
                         cartneigh_planner_input_t input, cartneigh_control_queue_t *queue)
{
    cartneigh_planner_task_t *task = &setup->task;
    for (; task->algorithm < CARTNEIGH_ALGORITHM_COUNT; task->algorithm++) {
        if (stage != cartneigh_algorithm_table[task->algorithm].stage
            || is_planned(setup, task->algorithm)
            || !cartneigh_algorithm_is_applicable(task->algorithm, &input)) {
            continue;
        }
        if (!cartneigh_planner_task_advance(task, input, queue)) {
            return false;
        }
        queue->allocation_failed |= !store_schedules(setup, task, input.adjacency);
    }
    *task = (cartneigh_planner_task_t) {};
    return true;
}

bool cartneigh_schedule_setup_advance(cartneigh_schedule_setup_t *setup,
                                      const cartneigh_adjacency_t *adjacency,
                                      const cartneigh_stencil_t *stencil, int friend_threshold,
                                      cartneigh_control_queue_t *queue)
{
    if (CARTNEIGH_SETUP_COMPONENT == setup->stage) {
        if (!find_component(setup, adjacency, stencil, queue)) {
            return false;
        }
        setup->stage = CARTNEIGH_SETUP_DEFERRED;
    }
    cartneigh_planner_input_t input = {.adjacency = adjacency,
                                       .stencil = setup->stencil_usable ? stencil : NULL,
                                       .remote_bundle_count = setup->remote_bundle_count,
                                       .exchange = setup->exchange,
                                       .friend_threshold = friend_threshold};
    if (CARTNEIGH_SETUP_DEFERRED == setup->stage) {
        input.nodes = get_nodes(setup);
        if (!run_planners(setup, CARTNEIGH_PLAN_DEFERRED, input, queue)) {
            return false;
        }
        cartneigh_node_map_fini(&setup->node_map);
        input.nodes = NULL;
        setup->stage = CARTNEIGH_SETUP_ON_DEMAND;
    }
    if (CARTNEIGH_SETUP_ON_DEMAND == setup->stage && friend_threshold > 0) {
        if (!run_planners(setup, CARTNEIGH_PLAN_ON_DEMAND, input, queue)) {
            return false;
        }
        setup->stage = CARTNEIGH_SETUP_COMPLETE;
    }
    return true;
}

void cartneigh_schedule_setup_fini(cartneigh_schedule_setup_t *setup)
{
    for (int algorithm = 0; algorithm < CARTNEIGH_ALGORITHM_COUNT; algorithm++) {
        cartneigh_schedule_set_fini(&setup->schedules[algorithm]);
    }
    cartneigh_connected_component_fini(&setup->component);
    cartneigh_node_map_fini(&setup->node_map);
    cartneigh_planner_task_fini(&setup->task);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "neighbor_plan.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_node_pairs.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner_task.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_stencil_routes.h"

#include <stdlib.h>
#include <string.h>

/*
 * Under `node_pairs` and `node_stencil` each rank routes the edges of its whole node. In a larger
 * job than this, that is done once per node.
 */
enum { MAX_RANKS_WITH_OWN_PLANNER = 8 };

typedef struct {
    cartneigh_control_queue_t queue;
    cartneigh_planner_task_t task;
    bool is_idle; /**< it has run since its last message arrived */
} rank_state_t;

/** Copy `bytes` of `data` to `*cursor`, and advance that. @return the copy. */
static void *append_bytes(char **cursor, const void *data, size_t bytes)
{
    void *copy = 0 == bytes ? *cursor : memcpy(*cursor, data, bytes);
    *cursor += bytes;
    return copy;
}

/** @return a copy of `schedule` in one allocation, so that a pass over all ranks is sequential. */
static cartneigh_schedule_t *create_compact_copy(const cartneigh_schedule_t *schedule)
{
    const size_t step_bytes = (size_t) schedule->steps.count * sizeof(cartneigh_step_t),
                 range_bytes = (size_t) schedule->ranges.count * sizeof(cartneigh_range_t),
                 dependency_bytes = (size_t) schedule->dependencies.count * sizeof(int);
    char *cursor = malloc(sizeof(*schedule) + step_bytes + range_bytes + dependency_bytes);

    check_allocation(NULL != cursor);
    cartneigh_schedule_t *copy = append_bytes(&cursor, schedule, sizeof(*schedule));
    copy->steps.data = append_bytes(&cursor, schedule->steps.data, step_bytes);
    copy->ranges.data = append_bytes(&cursor, schedule->ranges.data, range_bytes);
    copy->dependencies.data = append_bytes(&cursor, schedule->dependencies.data, dependency_bytes);
    return copy;
}

static void build_schedule(const neighbor_plan_t *plan, int rank, const cartneigh_routes_t *routes)
{
    const input_t *input = plan->schedules->input;
    cartneigh_schedule_t *schedule = cartneigh_schedule_build(
        routes, input->job.adjacencies[rank], (cartneigh_neighbor_kind_t) input->options->kind);

    check_allocation(NULL != schedule);
    const bool is_shown = rank == input->options->rank || is_rank_traced(input, rank);
    for (int s = 0; !is_shown && s < schedule->steps.count; s++) {
        const cartneigh_step_t *step = &schedule->steps.data[s];
        if (CARTNEIGH_STEP_RECEIVE == step->type && CARTNEIGH_PHASE_DIRECT == step->phase) {
            schedule->ranges.count = step->first_range;
            schedule->steps.count = s;
        }
    }
    plan->by_rank[rank] = create_compact_copy(schedule);
    cartneigh_schedule_free(schedule);
}

/** Advance the planner of `rank` and deliver its messages. Append idle receivers to `ready_ranks`.
 */
static void advance_rank(const neighbor_plan_t *plan, rank_state_t *states, int rank,
                         cartneigh_int_array_t *ready_ranks)
{
    rank_state_t *state = &states[rank];
    state->task.algorithm = plan->algorithm;
    const bool finished = cartneigh_planner_task_advance(
        &state->task, schedules_get_planner_input(plan->schedules, rank), &state->queue);
    check_allocation(!state->queue.allocation_failed);
    state->is_idle = true;
    for (int i = 0; i < state->queue.outgoing.count; i++) {
        cartneigh_control_message_t message = state->queue.outgoing.data[i];
        rank_state_t *receiver = &states[message.peer];
        if (receiver->is_idle) {
            CARTNEIGH_PUSH(*ready_ranks, message.peer);
        }
        message.peer = rank;
        CARTNEIGH_PUSH(receiver->queue.incoming, message);
        check_allocation(!receiver->queue.incoming.allocation_failed
                         && !ready_ranks->allocation_failed);
        receiver->is_idle = false;
    }
    state->queue.outgoing.count = 0;
    if (finished) {
        build_schedule(plan, rank, &state->task.routes);
        cartneigh_control_queue_fini(&state->queue);
        cartneigh_planner_task_fini(&state->task);
    }
}

static void plan_each_rank(const neighbor_plan_t *plan)
{
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;
    rank_state_t *states
        = allocate_zeroed((size_t) plan->schedules->input->job.size, sizeof(*states));
    cartneigh_int_array_t ready_ranks = {};

    for (int i = 0; i < nodes->rank_count; i++) {
        advance_rank(plan, states, nodes->ranks[i], &ready_ranks);
    }
    while (ready_ranks.count > 0) {
        const cartneigh_int_array_t batch = ready_ranks;
        ready_ranks = (cartneigh_int_array_t) {};
        for (int i = 0; i < batch.count; i++) {
            advance_rank(plan, states, batch.data[i], &ready_ranks);
        }
        free(batch.data);
    }
    free(states);
}

/** Build the schedules of the ranks on `node` from all their `hops`. Frees `hops->data`. */
static void build_node_schedules(const neighbor_plan_t *plan, int node,
                                 const cartneigh_routes_t *hops, cartneigh_routes_t *routes_by_rank)
{
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;

    check_allocation(!hops->allocation_failed);
    for (int i = 0; i < hops->count; i++) {
        const cartneigh_hop_t hop = hops->data[i];
        if (nodes->node_of_rank[hop.from] == node) {
            CARTNEIGH_PUSH(routes_by_rank[hop.from], hop);
        }
        if (nodes->node_of_rank[hop.to] == node) {
            CARTNEIGH_PUSH(routes_by_rank[hop.to], hop);
        }
    }
    free(hops->data);
    for (int i = 0; i < cartneigh_node_map_get_node_size(nodes, node); i++) {
        const int rank = cartneigh_node_map_get_ranks(nodes, node)[i];
        build_schedule(plan, rank, &routes_by_rank[rank]);
        free(routes_by_rank[rank].data);
    }
}

static void plan_each_node(const neighbor_plan_t *plan)
{
    const job_t *job = &plan->schedules->input->job;
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;
    const bool has_gateways = CARTNEIGH_ALGORITHM_NODE_PAIRS == plan->algorithm;
    cartneigh_gateways_t *gateways = allocate_zeroed((size_t) nodes->node_count, sizeof(*gateways));
    cartneigh_routes_t *routes_by_rank
        = allocate_zeroed((size_t) job->size, sizeof(*routes_by_rank));

    for (int node = 0; has_gateways && node < nodes->node_count; node++) {
        cartneigh_node_pairs_list_gateways(job->adjacencies, nodes, node, &gateways[node]);
        check_allocation(!gateways[node].allocation_failed);
    }
    for (int node = 0; node < nodes->node_count; node++) {
        cartneigh_routes_t hops = {};
        if (has_gateways) {
            cartneigh_node_pairs_add_node_routes(job->adjacencies, nodes, node, gateways, &hops);
        } else {
            cartneigh_stencil_add_node_routes(&plan->schedules->stencil, nodes, node,
                                              CARTNEIGH_ANY_RANK, &hops);
        }
        build_node_schedules(plan, node, &hops, routes_by_rank);
    }
    for (int node = 0; node < nodes->node_count; node++) {
        free(gateways[node].data);
    }
    free(gateways);
    free(routes_by_rank);
}

neighbor_plan_t neighbor_plan_create(const schedules_t *schedules, cartneigh_algorithm_t algorithm)
{
    const input_t *input = schedules->input;
    const neighbor_plan_t plan
        = {schedules, algorithm,
           (cartneigh_schedule_t **) allocate_zeroed((size_t) input->job.size, sizeof(void *))};
    const bool has_implicit_graph
        = input->options->is_exchange && !input->exchange.omits_empty_edges;

    if (input->job.size > MAX_RANKS_WITH_OWN_PLANNER && !has_implicit_graph
        && (CARTNEIGH_ALGORITHM_NODE_PAIRS == algorithm
            || CARTNEIGH_ALGORITHM_NODE_STENCIL == algorithm)) {
        plan_each_node(&plan);
    } else {
        plan_each_rank(&plan);
    }
    return plan;
}

void neighbor_plan_fini(neighbor_plan_t *plan)
{
    for (int rank = 0; NULL != plan->by_rank && rank < plan->schedules->input->job.size; rank++) {
        free(plan->by_rank[rank]);
    }
    free((void *) plan->by_rank);
    *plan = (neighbor_plan_t) {};
}

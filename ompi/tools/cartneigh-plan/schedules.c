/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "schedules.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_bruck_routes.h"

#include <stdlib.h>

cartneigh_planner_input_t schedules_get_planner_input(const schedules_t *schedules, int rank)
{
    const job_t *job = &schedules->input->job;
    const bool has_stencil
        = cartneigh_stencil_is_usable(&schedules->stencil, schedules->nodes.rank_count, job->size);
    return (cartneigh_planner_input_t) {
        .adjacency = &job->ranks[rank].adjacency,
        .stencil = has_stencil ? &schedules->stencil : NULL,
        .nodes = &schedules->nodes,
        .remote_bundle_count = schedules->remote_bundle_count,
        .exchange = schedules->input->options->is_exchange ? &schedules->input->exchange : NULL,
        .friend_threshold = schedules->input->options->friend_threshold};
}

static bool is_applicable(const schedules_t *schedules, cartneigh_algorithm_t algorithm)
{
    const options_t *options = schedules->input->options;
    /* Only on a graph that omits empty edges can the ranks differ. */
    const int rank_count
        = schedules->input->exchange.omits_empty_edges ? schedules->nodes.rank_count : 1;
    /* Routes only save messages between nodes, so one node has no alternatives to compare. */
    bool applies = options_allow_algorithm(options, algorithm)
                   && (schedules->nodes.node_count > 1
                       || CARTNEIGH_PLAN_UNROUTED == cartneigh_algorithm_table[algorithm].stage);

    for (int i = 0; applies && i < rank_count; i++) {
        const cartneigh_planner_input_t input
            = schedules_get_planner_input(schedules, schedules->nodes.ranks[i]);
        applies = cartneigh_algorithm_is_applicable(algorithm, &input);
    }
    return applies;
}

static cartneigh_stencil_t detect_stencil(const input_t *input)
{
    cartneigh_stencil_bounds_t parent;
    const bool has_parent = input->grid.ndims > 0
                            && cartneigh_stencil_bounds_init(
                                &parent, cartneigh_stencil_bounds_get_grid(&input->grid));
    const cartneigh_stencil_candidates_t candidates
        = job_get_stencil_candidates(&input->job, has_parent ? &parent : NULL);
    return job_detect_stencil(&input->job, &candidates);
}

static void set_exchange_parameters(schedules_t *schedules)
{
    const options_t *options = schedules->input->options;
    const cartneigh_algorithm_t forced = (cartneigh_algorithm_t) options->algorithm;
    const cartneigh_planner_input_t input = schedules_get_planner_input(schedules, options->rank);
    const size_t safe_size = cartneigh_cost_model_get_safe_merge_size(&options->tuning.costs);

    schedules->skips_empty = !cartneigh_exchange_is_regular(options->exchange);
    schedules->initial
        = cartneigh_algorithm_get_initial_for_exchange(&input, forced, schedules->skips_empty);
    schedules->is_final = cartneigh_algorithm_is_final_for_exchange(
        input.exchange, schedules->initial, forced, MODE_BLOCKING == options->call_mode);
    schedules->merge_limit
        = cartneigh_exchange_get_merge_limit(input.exchange, schedules->merge_limit);
    /* Only a selection, or the user's choice, lifts the limit of the first calls. */
    if (schedules->is_final && schedules->initial != forced && safe_size < schedules->merge_limit) {
        schedules->merge_limit = safe_size;
    }
}

void schedules_init(schedules_t *schedules, const input_t *input)
{
    const job_t *job = &input->job;
    *schedules
        = (schedules_t) {.input = input, .merge_limit = (size_t) input->options->merge_limit};
    if (!input->options->is_exchange) {
        schedules->stencil = detect_stencil(input);
    }
    job_get_node_map(job, job->ranks[input->options->rank].component, &schedules->nodes);
    for (int i = 0; i < schedules->nodes.rank_count; i++) {
        schedules->remote_bundle_count += cartneigh_adjacency_count_remote_bundles(
            &job->adjacencies[schedules->nodes.ranks[i]]->out);
    }
    for (cartneigh_algorithm_t a = CARTNEIGH_ALGORITHM_AUTO + 1; a < CARTNEIGH_ALGORITHM_COUNT;
         a++) {
        schedules->applicable_mask |= (unsigned) is_applicable(schedules, a) << a;
    }
    if (input->options->is_exchange) {
        set_exchange_parameters(schedules);
    } else {
        schedules->initial = cartneigh_algorithm_select_initial(
            &schedules->stencil, schedules_is_applicable(schedules, CARTNEIGH_ALGORITHM_STENCIL),
            (cartneigh_algorithm_t) input->options->algorithm);
    }
}

void schedules_fini(schedules_t *schedules)
{
    cartneigh_node_map_fini(&schedules->nodes);
    free(schedules->stencil.offsets.data);
}

int schedules_get_bruck_radix(const schedules_t *schedules)
{
    return schedules->input->options->is_exchange
               ? cartneigh_bruck_get_radix(&schedules->input->exchange)
               : cartneigh_bruck_get_topology_radix(&schedules->nodes);
}

size_t schedules_get_bundle_bytes(const schedules_t *schedules, int rank, int bundle,
                                  long block_size)
{
    const input_t *input = schedules->input;
    const cartneigh_adjacency_list_t *out = &input->job.ranks[rank].adjacency.out;
    const cartneigh_neighbor_kind_t kind = (cartneigh_neighbor_kind_t) input->options->kind;
    if (input->options->is_exchange && options_have_graph(input->options)) {
        const int peer = out->bundles[bundle].peer;
        out = &input->job.ranks[rank].nonempty.out;
        bundle = cartneigh_adjacency_find_bundle(out, peer);
        if (bundle < 0) {
            return 0;
        }
    }
    const int blocks = cartneigh_bundle_count_blocks(&out->bundles[bundle], kind);
    size_t bytes = 0;
    if (block_size >= 0 || NULL == input->sizes) {
        return (size_t) blocks * (size_t) (block_size >= 0 ? block_size : input->options->size);
    }
    for (int i = 0; i < blocks; i++) {
        /* All the edges of an allgather's source carry one block. */
        const int edge_size
            = input->sizes[rank]
                  .data[CARTNEIGH_NEIGHBOR_ALLGATHER == kind
                            ? 0
                            : out->block_indices[out->bundles[bundle].first_edge + i]];
        bytes += (size_t) (edge_size >= 0 ? edge_size : input->options->size);
    }
    return bytes;
}

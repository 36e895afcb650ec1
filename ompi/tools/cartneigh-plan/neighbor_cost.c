/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "neighbor_cost.h"

#include <stdint.h>
#include <stdlib.h>

typedef struct {
    size_t *bytes;
    cartneigh_send_protocol_t *protocols;
} scratch_t;

static scratch_t create_scratch(const schedules_t *schedules)
{
    const size_t rank_count = (size_t) schedules->input->job.size;
    return (scratch_t) {allocate_zeroed(rank_count, sizeof(size_t)),
                        allocate_zeroed(rank_count, sizeof(cartneigh_send_protocol_t))};
}

static void free_scratch(scratch_t scratch)
{
    free(scratch.bytes);
    free(scratch.protocols);
}

cartneigh_algorithm_select_t create_selection(const schedules_t *schedules)
{
    const options_t *options = schedules->input->options;
    return (cartneigh_algorithm_select_t) {
        .summary = {.rank_count = schedules->nodes.rank_count,
                    .forced = options->algorithm,
                    .friend_threshold = options->is_exchange ? 0 : options->friend_threshold,
                    .shared_cores = options->tuning.shared_cores},
        .current = schedules->initial,
        .node_count = schedules->nodes.node_count,
        .message_cost = options->tuning.costs.network_message};
}

/** Merge the costs of all ranks of `class` under `plan` into `total`. */
static void add_class(cartneigh_cost_summary_t *total, const neighbor_plan_t *plan,
                      rank_class_t class, long block_size, scratch_t scratch)
{
    const schedules_t *schedules = plan->schedules;
    const options_t *options = schedules->input->options;
    const cartneigh_adjacency_t *adjacency = schedules->input->job.adjacencies[class.rank];
    const cartneigh_cost_input_t input
        = {.costs = &options->tuning.costs,
           schedules->merge_limit,
           &schedules->stencil,
           adjacency,
           scratch.bytes,
           scratch.protocols,
           schedules->skips_empty,
           options->is_exchange ? &schedules->input->exchange : NULL};
    cartneigh_cost_summary_t summary = {.available_mask = total->available_mask};

    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        scratch.bytes[b] = schedules_get_bundle_bytes(schedules, class.rank, b, block_size);
    }
    cartneigh_cost_summary_add(&summary, &input, plan->algorithm, plan->by_rank[class.rank]);
    summary.algorithms[plan->algorithm].total_work *= class.rank_count;
    summary.algorithms[plan->algorithm].total_link *= class.rank_count;
    summary.algorithms[plan->algorithm].messages *= class.rank_count;
    summary.algorithms[plan->algorithm].root_work *= class.rank_count;
    cartneigh_cost_summary_merge(total, &summary);
}

void add_to_selection(cartneigh_algorithm_select_t *selection, const neighbor_plan_t *plan)
{
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;
    const scratch_t scratch = create_scratch(plan->schedules);

    selection->summary.available_mask |= 1U << plan->algorithm;
    for (int i = 0; i < nodes->rank_count; i++) {
        add_class(&selection->summary, plan, (rank_class_t) {nodes->ranks[i], 1}, INPUT_SIZES,
                  scratch);
    }
    free_scratch(scratch);
}

/** @return a hash of a bundle or a message to `peer` that has `block_count` blocks or bundles. */
static uint64_t hash_send(const neighbor_plan_t *plan, int rank, int peer, int kind,
                          size_t block_count)
{
    const input_t *input = plan->schedules->input;
    const bool is_local = input->job.node_of_rank[rank] == input->job.node_of_rank[peer];
    const bool is_root = options_have_root(input->options) && peer == input->options->root;
    uint64_t hash
        = 1 + (block_count << 8 | (unsigned) kind << 2 | (unsigned) is_local << 1 | is_root);

    /* The finalizer of SplitMix64. */
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

/** @return a hash, independent of their order, of the sends of `rank` as the cost model sees them.
 */
static uint64_t hash_rank(const neighbor_plan_t *plan, int rank, scratch_t scratch)
{
    const cartneigh_adjacency_t *adjacency = plan->schedules->input->job.adjacencies[rank];
    const cartneigh_schedule_t *schedule = plan->by_rank[rank];
    uint64_t hash = 0;

    cartneigh_protocol_get_planned(schedule, plan->algorithm, adjacency, CARTNEIGH_STEP_SEND,
                                   scratch.protocols);
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        hash += hash_send(plan, rank, adjacency->out.bundles[b].peer,
                          CARTNEIGH_PHASE_COUNT + (int) scratch.protocols[b],
                          schedules_get_bundle_bytes(plan->schedules, rank, b, 1));
    }
    for (int s = 0; s < schedule->steps.count; s++) {
        const cartneigh_step_t *step = &schedule->steps.data[s];
        if (CARTNEIGH_STEP_SEND == step->type && CARTNEIGH_PHASE_DIRECT != step->phase) {
            hash += hash_send(plan, rank, step->peer, step->phase, (size_t) step->bundle_count);
        }
    }
    return hash;
}

void cost_profile_init(cost_profile_t *profile, neighbor_plan_t *plan)
{
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;
    const scratch_t scratch = create_scratch(plan->schedules);
    struct entry {
        int low_hash, high_hash, rank;
    } *entries = allocate_zeroed((size_t) nodes->rank_count, sizeof(*entries));

    for (int i = 0; i < nodes->rank_count; i++) {
        const uint64_t hash = hash_rank(plan, nodes->ranks[i], scratch);
        entries[i] = (struct entry) {(int) (hash & INT_MAX), (int) (hash >> 33), nodes->ranks[i]};
    }
    check_allocation(CARTNEIGH_SORT(entries, nodes->rank_count, struct entry, low_hash)
                     && CARTNEIGH_SORT(entries, nodes->rank_count, struct entry, high_hash));
    *profile = (cost_profile_t) {.plan = *plan};
    for (int first = 0, end = 1; first < nodes->rank_count; first = end++) {
        for (; end < nodes->rank_count && entries[end].low_hash == entries[first].low_hash
               && entries[end].high_hash == entries[first].high_hash;
             end++) {
            free(plan->by_rank[entries[end].rank]);
            plan->by_rank[entries[end].rank] = NULL;
        }
        CARTNEIGH_PUSH(profile->classes, (rank_class_t) {entries[first].rank, end - first});
    }
    check_allocation(!profile->classes.allocation_failed);
    *plan = (neighbor_plan_t) {};
    free(entries);
    free_scratch(scratch);
}

void cost_profile_fini(cost_profile_t *profile)
{
    neighbor_plan_fini(&profile->plan);
    free(profile->classes.data);
}

static double predict_time(const cost_profile_t *profile, size_t block_size, scratch_t scratch)
{
    cartneigh_algorithm_select_t selection = create_selection(profile->plan.schedules);
    for (int i = 0; i < profile->classes.count; i++) {
        add_class(&selection.summary, &profile->plan, profile->classes.data[i], (long) block_size,
                  scratch);
    }
    return cartneigh_algorithm_select_predict_time(&selection, (int) profile->plan.algorithm);
}

typedef struct {
    const cost_profile_t *profile, *reference;
    scratch_t scratch;
} comparison_t;

static bool beats_reference(const void *context, size_t block_size)
{
    /* The sums of the two profiles are rounded differently, which must not break a tie. */
    constexpr double TOLERANCE = 1e-11;
    const comparison_t *comparison = context;
    return predict_time(comparison->profile, block_size, comparison->scratch)
           < (1 - TOLERANCE) * predict_time(comparison->reference, block_size, comparison->scratch);
}

double cost_profile_find_cutoff(const cost_profile_t *profile, const cost_profile_t *reference)
{
    const comparison_t comparison = {profile, reference, create_scratch(profile->plan.schedules)};
    const double cutoff = find_cutoff(beats_reference, &comparison, 1);
    free_scratch(comparison.scratch);
    return cutoff;
}

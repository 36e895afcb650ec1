/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Algorithm selection for a neighbor collective or an exchange, as its ranks would perform it. */

#include "neighbor_budget.h"
#include "neighbor_cost.h"
#include "neighbor_trace.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_measured_select.h"

#include <stdlib.h>

/* Up to this count_friend_entries(), a comparison lists `friends` even if it cannot win. */
#define SMALL_FRIEND_ENTRIES 0x1p24

static constexpr unsigned FRIENDS_BIT = 1U << CARTNEIGH_ALGORITHM_FRIENDS;

static const char advice[]
    = "Use fewer ranks or edges, or force an --algorithm with --format dot, which plans no other";

/** The algorithms that have been evaluated so far. */
typedef struct {
    const schedules_t *schedules;
    cartneigh_algorithm_select_t selection;

    /* Of a comparison. */
    cost_profile_t reference;
    row_t rows[CARTNEIGH_ALGORITHM_COUNT];
    char *steps[CARTNEIGH_ALGORITHM_COUNT]; /**< of --rank */
} evaluation_t;

/** @return the algorithm that cut-offs compare with. */
static cartneigh_algorithm_t get_reference(const schedules_t *schedules)
{
    return schedules->input->options->is_exchange ? CARTNEIGH_ALGORITHM_PEER
                                                  : CARTNEIGH_ALGORITHM_DIRECT;
}

/** @return the steps of --rank under `plan`, which the caller frees. */
static char *format_steps(const neighbor_plan_t *plan)
{
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    check_allocation(NULL != file);
    cartneigh_schedule_print(plan->by_rank[plan->schedules->input->options->rank], file);
    check_allocation(0 == fclose(file));
    return text;
}

/** Add `plan` to the selection, and fill in its row of a comparison, except for the cut-off. */
static void record_plan(evaluation_t *evaluation, const neighbor_plan_t *plan)
{
    const input_t *input = evaluation->schedules->input;
    row_t *row = &evaluation->rows[plan->algorithm];

    add_to_selection(&evaluation->selection, plan);
    if (!options_compare_algorithms(input->options)) {
        return;
    }
    evaluation->steps[plan->algorithm] = format_steps(plan);
    *row = (row_t) {.name = cartneigh_algorithm_names[plan->algorithm],
                    .traffic = count_neighbor_traffic(plan),
                    .cutoff = NO_CUTOFF,
                    .time = cartneigh_algorithm_select_predict_time(&evaluation->selection,
                                                                    (int) plan->algorithm)};
    if (CARTNEIGH_ALGORITHM_BRUCK == plan->algorithm) {
        snprintf(row->detail, sizeof(row->detail), "radix %d",
                 schedules_get_bruck_radix(evaluation->schedules));
    }
}

/** Evaluate the reference and `peer`, which have the same schedules and classes of ranks. */
static void evaluate_unrouted(evaluation_t *evaluation)
{
    neighbor_plan_t plan
        = neighbor_plan_create(evaluation->schedules, get_reference(evaluation->schedules));

    record_plan(evaluation, &plan);
    if (CARTNEIGH_ALGORITHM_PEER != plan.algorithm) {
        record_plan(evaluation,
                    &(neighbor_plan_t) {plan.schedules, CARTNEIGH_ALGORITHM_PEER, plan.by_rank});
    }
    if (options_compare_algorithms(plan.schedules->input->options)) {
        cost_profile_init(&evaluation->reference, &plan);
        cost_profile_t peer = evaluation->reference;
        peer.plan.algorithm = CARTNEIGH_ALGORITHM_PEER;
        evaluation->rows[CARTNEIGH_ALGORITHM_PEER].cutoff
            = cost_profile_find_cutoff(&peer, &evaluation->reference);
    }
    neighbor_plan_fini(&plan);
}

static void evaluate_algorithm(evaluation_t *evaluation, cartneigh_algorithm_t algorithm)
{
    neighbor_plan_t plan = neighbor_plan_create(evaluation->schedules, algorithm);

    record_plan(evaluation, &plan);
    if (options_compare_algorithms(plan.schedules->input->options)) {
        cost_profile_t profile;
        cost_profile_init(&profile, &plan);
        evaluation->rows[algorithm].cutoff
            = cost_profile_find_cutoff(&profile, &evaluation->reference);
        cost_profile_fini(&profile);
    }
    neighbor_plan_fini(&plan);
}

/** The number of common targets that the `friends` planners of all ranks would hold. */
static double count_friend_entries(const schedules_t *schedules)
{
    double entries = 0;
    for (int i = 0; i < schedules->nodes.rank_count; i++) {
        const double sources
            = schedules->input->job.ranks[schedules->nodes.ranks[i]].adjacency.in.bundle_count;
        entries += sources * sources;
    }
    return entries;
}

/**
 * `friends` is listed wherever it is planned, but can win only if the first decision requests it.
 */
static cartneigh_algorithm_t select_algorithm(evaluation_t *evaluation)
{
    const schedules_t *schedules = evaluation->schedules;
    const options_t *options = schedules->input->options;
    const cartneigh_algorithm_decision_t first
        = cartneigh_algorithm_select_decide(&evaluation->selection);

    if (!schedules_is_applicable(schedules, CARTNEIGH_ALGORITHM_FRIENDS)) {
        return first.algorithm;
    }
    if (first.friend_threshold > 0) {
        check_budget(options, estimate_neighbor_plans(schedules, schedules->applicable_mask),
                     "It includes friends, which may win; force another --algorithm");
        evaluate_algorithm(evaluation, CARTNEIGH_ALGORITHM_FRIENDS);
        return cartneigh_algorithm_select_decide(&evaluation->selection).algorithm;
    }
    if (options_compare_algorithms(options)
        && count_friend_entries(schedules) <= SMALL_FRIEND_ENTRIES
        && is_within_budget(options,
                            estimate_neighbor_plans(schedules, schedules->applicable_mask))) {
        evaluate_algorithm(evaluation, CARTNEIGH_ALGORITHM_FRIENDS);
    }
    return first.algorithm;
}

/** @return whether some connected rank has no nonempty block to or from another. */
static bool has_idle_rank(const schedules_t *schedules)
{
    const input_t *input = schedules->input;
    for (int i = 0; options_have_graph(input->options) && i < schedules->nodes.rank_count; i++) {
        cartneigh_int_array_t peers = {};
        cartneigh_adjacency_get_peers(&input->job.ranks[schedules->nodes.ranks[i]].nonempty,
                                      &peers);
        check_allocation(!peers.allocation_failed);
        free(peers.data);
        if (0 == peers.count) {
            return true;
        }
    }
    return false;
}

/** @return the choice of an exchange's first selection, which precedes all trials. */
static cartneigh_algorithm_t select_exchange_algorithm(const schedules_t *schedules,
                                                       const cartneigh_cost_summary_t *summary)
{
    const cartneigh_observation_t observation
        = {.report = {.costs = *summary, .has_idle_rank = has_idle_rank(schedules)},
           .current = schedules->initial,
           .node_count = schedules->nodes.node_count,
           .costs = &schedules->input->options->tuning.costs};
    return schedules->is_final
               ? schedules->initial
               : cartneigh_selector_choose(&(cartneigh_selector_t) {}, &observation).next;
}

static void describe_stencil(result_t *result, const cartneigh_stencil_t *stencil)
{
    size_t length;
    FILE *detected = open_memstream(&result->detected, &length);
    check_allocation(NULL != detected);
    if (stencil->offsets.count > 0) {
        cartneigh_stencil_print(stencil, detected);
    } else {
        fputs("no stencil", detected);
    }
    check_allocation(0 == fclose(detected));
}

static void describe_result(result_t *result, const schedules_t *schedules,
                            cartneigh_algorithm_t chosen)
{
    if (result->input->options->is_exchange) {
        result->initial = cartneigh_algorithm_names[schedules->initial];
    } else {
        describe_stencil(result, &schedules->stencil);
    }
    result->rank_count = schedules->nodes.rank_count;
    result->node_count = schedules->nodes.node_count;
    result->chosen = cartneigh_algorithm_names[chosen];
    result->reference = cartneigh_algorithm_names[get_reference(schedules)];
}

/** Evaluate the applicable algorithms, and add their rows to a comparison. @return the chosen one.
 */
static cartneigh_algorithm_t evaluate_algorithms(result_t *result, const schedules_t *schedules)
{
    const options_t *options = result->input->options;
    const unsigned mask = schedules->applicable_mask & ~FRIENDS_BIT;
    evaluation_t evaluation = {.schedules = schedules, .selection = create_selection(schedules)};

    check_budget(
        options,
        estimate_neighbor_plans(schedules, mask | (FRIENDS_BIT & 1U << options->algorithm)),
        advice);
    evaluate_unrouted(&evaluation);
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (0 != (mask & 1U << a)
            && CARTNEIGH_PLAN_UNROUTED != cartneigh_algorithm_table[a].stage) {
            evaluate_algorithm(&evaluation, a);
        }
    }
    const cartneigh_algorithm_t chosen
        = options->is_exchange ? select_exchange_algorithm(schedules, &evaluation.selection.summary)
                               : select_algorithm(&evaluation);
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (NULL != evaluation.rows[a].name) {
            result_add_row(result, evaluation.rows[a]);
        }
        if (a == chosen) {
            result->steps = evaluation.steps[a];
        } else {
            free(evaluation.steps[a]);
        }
    }
    cost_profile_fini(&evaluation.reference);
    return chosen;
}

void plan_neighbors(result_t *result)
{
    const options_t *options = result->input->options;
    cartneigh_algorithm_t chosen = (cartneigh_algorithm_t) options->algorithm;
    schedules_t schedules;

    check_budget(options, estimate_neighbor_input(result->input), "Use fewer edges");
    schedules_init(&schedules, result->input);
    if (CARTNEIGH_ALGORITHM_AUTO != chosen && !schedules_is_applicable(&schedules, chosen)) {
        reject_input("%s does not apply to this graph and layout",
                     cartneigh_algorithm_names[chosen]);
    }
    if (CARTNEIGH_ALGORITHM_AUTO == chosen || options_compare_algorithms(options)) {
        chosen = evaluate_algorithms(result, &schedules);
    } else {
        check_budget(options, estimate_neighbor_plans(&schedules, 1U << chosen),
                     "Use fewer ranks or edges");
    }
    describe_result(result, &schedules, chosen);
    if (!options_compare_algorithms(options)) {
        neighbor_plan_t plan = neighbor_plan_create(&schedules, chosen);
        result->chunk_count = 1;
        result->traces = create_neighbor_traces(&plan);
        neighbor_plan_fini(&plan);
    }
    schedules_fini(&schedules);
}

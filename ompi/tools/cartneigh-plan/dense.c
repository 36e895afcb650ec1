/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Plans a dense collective with root 0 under each algorithm. Reductions are on doubles. */

#include "dense_trace.h"

#include <math.h>
#include <stdlib.h>

/** The algorithm that cut-offs are relative to. */
static constexpr cartneigh_dense_algorithm_t REFERENCE_ALGORITHM = CARTNEIGH_DENSE_ALGORITHM_LONG;

static const char notation[]
    = "The vector is divided into chunks, which are pipelined, and each chunk into slices, each "
      "with\n"
      "one owner per node. factors 4(-3) 2(1) are groups of 4 and 2 nodes, and the messages that "
      "an\n"
      "owner sends in each step. Negative numbers mark a reduce_scatter or allgather in the "
      "group,\n"
      "positive ones an allreduce. If the product is below the node count, the remaining nodes\n"
      "each send their data to a neighbor. A group with both signs has a partial reduce_scatter, "
      "and\n"
      "in 16(15 on 4 ranks), 4 ranks of each node share the messages.\n"
      "The program is for the first chunk. Addresses are SPACE+OFFSET: input and output are the\n"
      "user's buffers, work is private, and spaceN is a publication in shared memory. open "
      "allocates\n"
      "one in a slot, publish releases it to its readers, and fetch waits for that of local rank\n"
      "peer. send and receive start a transfer with rank peer. await completes all receives, and\n"
      "flush all sends.\n";

typedef struct {
    const options_t *options;
    const cartneigh_node_map_t *nodes;
    cartneigh_dense_algorithm_t algorithm;
} candidate_t;

static size_t get_unit_bytes(const options_t *options)
{
    return cartneigh_collective_reduces((cartneigh_collective_t) options->kind) ? sizeof(double)
                                                                                : 1;
}

/** @param size bytes of a block, or of the vector if the collective has no blocks */
static cartneigh_problem_t get_problem(const options_t *options, size_t size)
{
    const cartneigh_collective_t collective = (cartneigh_collective_t) options->kind;
    if (!cartneigh_collective_has_payload(collective)) {
        return (cartneigh_problem_t) {
            .collective = collective, .unit_bytes = 1, .bytes = CARTNEIGH_TOKEN_BYTES};
    }
    return (cartneigh_problem_t) {
        .collective = collective,
        .ordering = cartneigh_collective_reduces(collective)
                        ? (cartneigh_ordering_t) options->ordering
                        : CARTNEIGH_ANY_ORDER,
        .unit_bytes = get_unit_bytes(options),
        .bytes
        = size * (cartneigh_collective_has_blocks(collective) ? (size_t) options->rank_count : 1)};
}

/** @return whether the candidate's algorithm applies at `size`. */
static bool try_candidate(const candidate_t *candidate, size_t size,
                          cartneigh_dense_decision_t *decision)
{
    const cartneigh_problem_t problem = get_problem(candidate->options, size);
    const cartneigh_cluster_t cluster = {candidate->nodes, NULL, &candidate->options->tuning, 0};
    return cartneigh_cluster_try_algorithm(decision, &cluster, &problem, candidate->algorithm);
}

static bool is_faster_than_reference(const void *context, size_t size)
{
    const candidate_t *candidate = context;
    const candidate_t reference = {candidate->options, candidate->nodes, REFERENCE_ALGORITHM};
    cartneigh_dense_decision_t own, other;
    return try_candidate(candidate, size, &own)
           && (!try_candidate(&reference, size, &other)
               || own.factorization.time < other.factorization.time);
}

/** Write the chunks, slices and factors of `decision` to `text`, as `notation` explains them. */
static void format_decision(const cartneigh_dense_decision_t *decision, size_t chunk_count,
                            char *text, size_t capacity)
{
    const cartneigh_factorization_t *factorization = &decision->factorization;
    FILE *file = fmemopen(text, capacity - 1, "w");
    check_allocation(NULL != file);
    fprintf(file, "chunks %zu, slices %d", chunk_count, decision->slice_count);
    for (int g = 0; g < factorization->group_count; g++) {
        const cartneigh_shift_group_t *group = &factorization->groups[g];
        fprintf(file, "%s%d(", 0 == g ? ", factors " : " ", group->size);
        const bool is_scattered
            = g < factorization->scattered_group_count && 0 == factorization->reversed_step_count;
        for (int s = 1; s <= factorization->reversed_step_count; s++) {
            fprintf(file, "%d ", -group->ports[group->step_count - s]);
        }
        for (int s = 0; s < group->step_count; s++) {
            fprintf(file, "%s%d", 0 == s ? "" : " ",
                    is_scattered ? -group->ports[s] : group->ports[s]);
        }
        if (group->port_rank_count > 1) {
            fprintf(file, " on %d ranks", group->port_rank_count);
        }
        fputc(')', file);
    }
    fclose(file);
}

/** @param[out] tuning the memory that `call` refers to. @return whether `candidate` applies. */
static bool init_call(dense_call_t *call, const input_t *input, const candidate_t *candidate,
                      cartneigh_tuning_t *tuning)
{
    const options_t *options = candidate->options;

    *tuning = options->tuning;
    tuning->algorithm = (int) candidate->algorithm;
    *call = (dense_call_t) {.input = input,
                            .cluster = {candidate->nodes, NULL, tuning, options->rank},
                            .problem = get_problem(options, (size_t) options->size)};
    const bool applies = try_candidate(candidate, (size_t) options->size, &call->decision);
    call->chunking = cartneigh_problem_get_chunking(&call->problem, call->decision.max_chunk_bytes);
    return applies;
}

static void format_steps(result_t *result, const dense_call_t *call)
{
    cartneigh_dense_plan_t plan;
    size_t length;
    FILE *file = open_memstream(&result->steps, &length);
    check_allocation(NULL != file
                     && cartneigh_dense_plan_init(&plan, &call->cluster, &call->problem));
    cartneigh_program_print(plan.chunk_count > 1 ? &plan.body : &plan.last, file);
    check_allocation(0 == fclose(file));
    cartneigh_dense_plan_fini(&plan);
}

static void add_row(result_t *result, const candidate_t *candidate, const dense_call_t *call)
{
    const bool has_cutoff = REFERENCE_ALGORITHM != candidate->algorithm
                            && call->decision.factorization.group_count > 0
                            && cartneigh_collective_has_payload(call->problem.collective);
    row_t row
        = {.name = cartneigh_dense_algorithm_names[candidate->algorithm],
           .traffic = count_dense_traffic(call),
           .cutoff
           = has_cutoff ? find_cutoff(is_faster_than_reference, candidate, call->problem.unit_bytes)
                        : NO_CUTOFF,
           .time = cartneigh_cluster_predict_time(&call->decision, &call->cluster, &call->problem)};

    format_decision(&call->decision, call->chunking.count, row.detail, sizeof(row.detail));
    result_add_row(result, row);
}

static void compare_algorithms(result_t *result, const dense_call_t *chosen)
{
    const options_t *options = result->input->options;
    budget_t required = estimate_dense_rank(chosen, options->rank);

    /* The first pass only adds up the resources. */
    for (int adds_rows = 0; adds_rows <= 1; adds_rows++) {
        for (candidate_t candidate
             = {options, chosen->cluster.nodes, CARTNEIGH_DENSE_ALGORITHM_AUTO + 1};
             candidate.algorithm < CARTNEIGH_DENSE_ALGORITHM_COUNT; candidate.algorithm++) {
            cartneigh_tuning_t tuning;
            dense_call_t call;
            if (!init_call(&call, result->input, &candidate, &tuning)) {
                continue;
            }
            if (adds_rows) {
                add_row(result, &candidate, &call);
                continue;
            }
            const budget_t row = estimate_dense_traffic(&call);
            required = (budget_t) {required.nanoseconds + row.nanoseconds,
                                   fmax(required.bytes, row.bytes)};
        }
        check_budget(options, required,
                     "Use fewer nodes, nodes of equal size, or a node count with small factors");
    }
    format_steps(result, chosen);
}

void plan_dense(result_t *result)
{
    const options_t *options = result->input->options;
    const size_t size = (size_t) options->size;
    cartneigh_node_map_t nodes;
    cartneigh_dense_decision_t decision;

    if (cartneigh_collective_has_payload((cartneigh_collective_t) options->kind)
        && (0 == size || 0 != size % get_unit_bytes(options))) {
        reject_input("--size must be a positive multiple of %zu for %s, but is %zu",
                     get_unit_bytes(options), options->op, size);
    }
    if (1 == options->rank_count) {
        reject_input("a dense collective needs at least 2 ranks, but --layout has 1");
    }
    job_get_node_map(&result->input->job, -1, &nodes);
    candidate_t candidate = {options, &nodes, (cartneigh_dense_algorithm_t) options->algorithm};
    if (!try_candidate(&candidate, size, &decision)) {
        reject_input("%s does not apply to this call and layout",
                     cartneigh_dense_algorithm_names[candidate.algorithm]);
    }
    const cartneigh_dense_algorithm_t chosen = decision.factorization.algorithm;
    result->rank_count = nodes.rank_count;
    result->node_count = nodes.node_count;
    result->chosen = cartneigh_dense_algorithm_names[chosen];
    result->reference = cartneigh_dense_algorithm_names[REFERENCE_ALGORITHM];
    result->notation = notation;

    cartneigh_tuning_t tuning;
    dense_call_t call;
    candidate.algorithm = chosen;
    init_call(&call, result->input, &candidate, &tuning);
    if (options_compare_algorithms(options)) {
        compare_algorithms(result, &call);
    } else {
        result->chunk_count = call.chunking.count;
        result->traces = create_dense_traces(&call);
    }
    cartneigh_node_map_fini(&nodes);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "machine.h"

#include <string.h>

static uint64_t compute_hash(uint64_t value)
{
    value = (value + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
    return (value ^ value >> 29) * 0x94d049bb133111eb;
}

static symbol_t create_symbol(int rank, size_t element)
{
    const uint64_t rank_hash = compute_hash((uint64_t) rank);
    return (symbol_t) {
        1 + (uint32_t) element,     0, rank_hash, rank_hash, (uint32_t) (rank_hash >> 32) | 1,
        (uint32_t) (rank_hash >> 8)};
}

symbol_t symbol_join(symbol_t left, symbol_t right)
{
    CHECK(0 != left.element && left.element == right.element);
    return (symbol_t) {left.element,
                       1 + (left.depth > right.depth ? left.depth : right.depth),
                       left.ranks + right.ranks,
                       compute_hash(compute_hash(left.bracketing) ^ right.bracketing),
                       left.factor * right.factor,
                       left.factor * right.shift + left.shift};
}

void machine_init(machine_t *machine, const job_t *job)
{
    *machine = (machine_t) {.rank_count = job->size,
                            .tuning = {.costs = {.network_message = 12000,
                                                 .network_byte = 0.4,
                                                 .network_latency = 5000,
                                                 .node_message = 150,
                                                 .copy_byte = 0.08}},
                            .problem = {.ordering = CARTNEIGH_CONSISTENT_ORDER,
                                        .unit_bytes = sizeof(symbol_t),
                                        .bytes = sizeof(symbol_t)},
                            .plans
                            = allocate_zeroed((size_t) job->size, sizeof(cartneigh_dense_plan_t))};
    job_get_node_map(job, -1, &machine->nodes);
}

void machine_fini(machine_t *machine)
{
    for (int rank = 0; rank < machine->rank_count; rank++) {
        cartneigh_dense_plan_fini(&machine->plans[rank]);
    }
    cartneigh_node_map_fini(&machine->nodes);
    free(machine->domains);
    free(machine->plans);
}

/**
 * @param[out] sizes storage for the result's `sizes`
 * @return `problem` with the greatest length of its size class, another unit and other blocks.
 */
static cartneigh_problem_t create_sibling(const cartneigh_problem_t *problem, int rank_count,
                                          size_t *sizes)
{
    cartneigh_problem_t sibling = *problem;

    cartneigh_problem_get_size_class(problem, &sibling.bytes);
    sibling.unit_bytes = 1;
    if (NULL != problem->sizes) {
        for (int rank = 0; rank < rank_count; rank++) {
            sizes[rank] = sibling.bytes * (size_t) (rank + 1) / (size_t) rank_count
                          - sibling.bytes * (size_t) rank / (size_t) rank_count;
        }
        sibling.sizes = sizes;
    }
    return sibling;
}

static bool is_in_place(const machine_t *machine, int rank)
{
    return machine->problem.in_place && 0 == (machine->out_of_place_mask >> rank % 64 & 1);
}

static void machine_plan(machine_t *machine, int rank, cartneigh_dense_plan_t *plan)
{
    const cartneigh_node_map_t *nodes = &machine->nodes;
    const cartneigh_cluster_t cluster
        = {nodes,
           NULL == machine->domains
               ? NULL
               : machine->domains + nodes->node_offsets[nodes->node_of_rank[rank]],
           &machine->tuning, rank};
    cartneigh_problem_t problem = machine->problem;
    problem.in_place = is_in_place(machine, rank);
    problem.in_place &= CARTNEIGH_REDUCE != problem.collective || rank == problem.root;
    problem.in_place &= CARTNEIGH_EXSCAN != problem.collective || rank > 0;
    if (CARTNEIGH_BARRIER == problem.collective) {
        problem = (cartneigh_problem_t) {
            .collective = CARTNEIGH_BARRIER, .unit_bytes = 1, .bytes = CARTNEIGH_TOKEN_BYTES};
    }
    problem.lacks_shared_memory = machine->p2p_node_mask >> nodes->node_of_rank[rank] % 64 & 1;

    size_t *sizes = NULL == problem.sizes
                        ? NULL
                        : allocate_zeroed((size_t) machine->rank_count, sizeof(size_t));
    const cartneigh_problem_t sibling = create_sibling(&problem, machine->rank_count, sizes);
    const uint64_t key = cartneigh_dense_template_get_key(&cluster, &problem);
    const bool shares_template = CARTNEIGH_NO_TEMPLATE_KEY != key
                                 && key == cartneigh_dense_template_get_key(&cluster, &sibling);
    const cartneigh_problem_t *planned = shares_template ? &sibling : &problem;
    cartneigh_dense_template_t template;

    machine->sibling_count += shares_template;
    CHECK(NULL == machine->decision ? cartneigh_dense_template_init(&template, &cluster, planned)
                                    : cartneigh_dense_template_init_with_decision(
                                          &template, &cluster, planned, machine->decision));
    CHECK(cartneigh_dense_plan_instantiate(plan, &template, &problem));
    cartneigh_dense_template_fini(&template);
    free(sizes);
}

/** A rank's block in the buffer with all blocks, in elements; without blocks, the whole vector. */
typedef struct {
    size_t first, count;
} block_t;

static block_t *list_blocks(const machine_t *machine, size_t *length)
{
    const cartneigh_problem_t *problem = &machine->problem;
    const bool has_blocks = cartneigh_collective_has_blocks(problem->collective);
    block_t *blocks = allocate_zeroed((size_t) machine->rank_count, sizeof(*blocks));
    *length = 0;
    for (int rank = 0; rank < machine->rank_count; rank++) {
        const size_t bytes = NULL != problem->sizes
                                 ? problem->sizes[rank]
                                 : problem->bytes / (has_blocks ? machine->rank_count : 1);
        block_t *block = &blocks[rank];
        block->count = bytes / sizeof(symbol_t);
        block->first = NULL != problem->offsets ? problem->offsets[rank] / sizeof(symbol_t)
                       : has_blocks             ? *length
                                                : 0;
        *length = block->first + block->count > *length ? block->first + block->count : *length;
    }
    return blocks;
}

/** Follows the MPI standard, not the table of traits, so that a wrong row fails the tests. */
static void create_buffers(const machine_t *machine, int rank, block_t block, size_t length,
                           char **input, char **output)
{
    const cartneigh_problem_t *problem = &machine->problem;
    const cartneigh_collective_t collective = problem->collective;
    const bool is_root = rank == problem->root, is_gather = CARTNEIGH_ALLGATHERV == collective;
    const bool has_output = is_root
                                ? CARTNEIGH_BCAST != collective && CARTNEIGH_EXSCAN != collective
                                : CARTNEIGH_REDUCE != collective;
    if (has_output) {
        *output = allocate_zeroed(CARTNEIGH_REDUCE_SCATTER == collective ? block.count : length,
                                  sizeof(symbol_t));
    }
    if (CARTNEIGH_BCAST == collective && !is_root) {
        return;
    }
    const bool in_place = is_in_place(machine, rank) && NULL != *output;
    const size_t count = is_gather ? block.count : length, first = is_gather ? block.first : 0;
    symbol_t *symbols
        = in_place ? (symbol_t *) *output + first : allocate_zeroed(count, sizeof(symbol_t));
    for (size_t i = 0; i < count; i++) {
        symbols[i] = create_symbol(rank, first + i);
    }
    *input = in_place && is_gather ? NULL : (char *) symbols;
}

static void check_gathered(const machine_t *machine, const block_t *blocks, const symbol_t *output)
{
    const bool is_bcast = CARTNEIGH_BCAST == machine->problem.collective;
    for (int source = 0; source < (is_bcast ? 1 : machine->rank_count); source++) {
        for (size_t i = blocks[source].first; i < blocks[source].first + blocks[source].count;
             i++) {
            const symbol_t expected = create_symbol(is_bcast ? machine->problem.root : source, i);
            CHECK(0 == memcmp(&output[i], &expected, sizeof(expected)));
        }
    }
}

static void check_reduced(machine_t *machine, symbol_t expected_sum, block_t block,
                          const symbol_t *output, const symbol_t *reference_output)
{
    const cartneigh_ordering_t ordering = machine->problem.ordering;
    const bool is_scan = cartneigh_collective_is_scan(machine->problem.collective);
    for (size_t i = 0; i < block.count; i++) {
        CHECK(output[i].element == 1 + block.first + i && output[i].ranks == expected_sum.ranks);
        CHECK(
            (CARTNEIGH_RANK_ORDER != ordering && !is_scan)
            || (output[i].factor == expected_sum.factor && output[i].shift == expected_sum.shift));
        CHECK(CARTNEIGH_ANY_ORDER == ordering
              || output[i].bracketing == reference_output[i].bracketing);
        machine->bracketing_hash = 31 * machine->bracketing_hash + output[i].bracketing;
        machine->max_depth
            = output[i].depth > machine->max_depth ? output[i].depth : machine->max_depth;
    }
}

void machine_run(machine_t *machine)
{
    const cartneigh_collective_t collective = machine->problem.collective;
    const int rank_count = machine->rank_count;
    size_t length;
    block_t *blocks = list_blocks(machine, &length);
    char **inputs = (char **) allocate_zeroed(2 * (size_t) rank_count, sizeof(char *)),
         **outputs = inputs + rank_count;
    symbol_t *prefixes = allocate_zeroed((size_t) rank_count, sizeof(symbol_t));
    machine->bracketing_hash = machine->max_depth = 0;
    for (int rank = 0; rank < rank_count; rank++) {
        machine_plan(machine, rank, &machine->plans[rank]);
        CHECK(machine->plans[rank].chunk_count == machine->plans[0].chunk_count);
        CHECK(machine->plans[rank].chunk_stride == machine->plans[0].chunk_stride);
        create_buffers(machine, rank, blocks[rank], length, &inputs[rank], &outputs[rank]);
        prefixes[rank] = 0 == rank ? create_symbol(0, 0)
                                   : symbol_join(prefixes[rank - 1], create_symbol(rank, 0));
    }
    for (size_t chunk = 0; chunk < machine->plans[0].chunk_count; chunk++) {
        machine_execute(machine, chunk, inputs, outputs);
    }
    for (int rank = 0; CARTNEIGH_BARRIER != collective && rank < rank_count; rank++) {
        const symbol_t *output = (symbol_t *) outputs[rank];
        if (NULL != output && cartneigh_collective_reduces(collective)) {
            const int last_rank = CARTNEIGH_SCAN == collective     ? rank
                                  : CARTNEIGH_EXSCAN == collective ? rank - 1
                                                                   : rank_count - 1;
            check_reduced(machine, prefixes[last_rank], blocks[rank], output,
                          CARTNEIGH_ALLREDUCE == collective ? (symbol_t *) outputs[0] : output);
        } else if (NULL != output) {
            check_gathered(machine, blocks, output);
        }
    }
    for (int rank = 0; rank < rank_count; rank++) {
        free(inputs[rank] == outputs[rank] ? NULL : inputs[rank]);
        free(outputs[rank]);
    }
    free((void *) inputs);
    free(blocks);
    free(prefixes);
}

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The layout of the dense reductions, bcast and allgather: a vector of doubles, which allgather and
 * reduce_scatter partition into one block per rank. Rank r's input is r + 1 times an integer, so
 * sums are exact in any order.
 */

#include "exchange.h"
#include "util.h"

#include <limits.h>

/* A range of vector elements. */
struct element_range {
    size_t first, count;
};

static bool has_blocks(enum bench_op op)
{
    return OP_ALLREDUCE != op && OP_REDUCE != op && OP_BCAST != op && OP_SCAN != op
           && OP_EXSCAN != op;
}

static int get_block_length(const struct bench_exchange *exchange, int rank)
{
    const struct bench_graph *graph = exchange->graph;
    int count = exchange->size / (int) sizeof(double);

    if (OP_BARRIER == exchange->op) {
        return 0;
    }
    if (PATTERN_TWO_BLOCKS == graph->options->pattern) {
        return rank < 2 ? count : 0;
    }
    if (OP_ALLGATHERV == exchange->op || OP_REDUCE_SCATTER == exchange->op) {
        return bench_randomize_size(graph->options, count, bench_hash(graph->options->seed, rank));
    }
    return count;
}

static struct element_range get_block_range(const struct bench_exchange *exchange, int rank)
{
    return (struct element_range) {exchange->receive.byte_displacements[rank] / sizeof(double),
                                   exchange->receive.counts[rank]};
}

static struct element_range get_vector_range(const struct bench_exchange *exchange)
{
    struct element_range last
        = get_block_range(exchange, has_blocks(exchange->op) ? exchange->graph->comm_size - 1 : 0);

    return (struct element_range) {0, last.first + last.count};
}

static struct element_range get_input_range(const struct bench_exchange *exchange)
{
    int rank = exchange->graph->rank;

    if (bench_is_allgather(exchange->op)) {
        return get_block_range(exchange, rank);
    }
    return OP_BCAST == exchange->op && exchange->root != rank ? (struct element_range) {0, 0}
                                                              : get_vector_range(exchange);
}

static struct element_range get_output_range(const struct bench_exchange *exchange)
{
    int rank = exchange->graph->rank;

    if (OP_REDUCE_SCATTER == exchange->op || OP_REDUCE_SCATTER_BLOCK == exchange->op) {
        return get_block_range(exchange, rank);
    }
    if (exchange->op == (exchange->root == rank ? OP_BCAST : OP_REDUCE)
        || (OP_EXSCAN == exchange->op && 0 == rank)) {
        return (struct element_range) {0, 0};
    }
    return get_vector_range(exchange);
}

static void init_buffer_args(const struct bench_exchange *exchange, struct bench_buffer_args *args,
                             struct element_range range)
{
    args->bytes = range.count * bench_get_stride(exchange) * sizeof(double);
    args->types[0] = bench_create_strided_type(exchange);
}

static bool init_args(struct bench_exchange *exchange)
{
    struct bench_buffer_args *receive = &exchange->receive;
    size_t total = 0;

    for (int rank = 0; rank < exchange->graph->comm_size; rank++) {
        receive->counts[rank] = get_block_length(exchange, rank);
        receive->displacements[rank] = (int) total;
        receive->byte_displacements[rank] = (MPI_Aint) (total * sizeof(double));
        total += receive->counts[rank];
    }
    exchange->send.counts[0] = receive->counts[exchange->graph->rank];
    init_buffer_args(exchange, &exchange->send, get_input_range(exchange));
    init_buffer_args(exchange, receive, get_output_range(exchange));
    return get_vector_range(exchange).count <= INT_MAX;
}

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    double *data = (double *) exchange->send.buffer;
    struct element_range range = get_input_range(exchange);

    for (size_t i = 0; i < range.count; i++) {
        data[i * bench_get_stride(exchange)]
            = bench_get_summand(range.first + i, iteration, exchange->graph->rank + 1);
    }
}

static bool check_range(const struct bench_exchange *exchange, struct element_range range,
                        int iteration, double factor)
{
    size_t index = (range.first - get_output_range(exchange).first) * bench_get_stride(exchange);

    return bench_check_doubles(exchange, index * sizeof(double), range.count, range.first,
                               iteration, factor);
}

/* Return how many ranks, from rank 0 on, contribute to this rank's result of a reduction. */
static int count_summands(const struct bench_exchange *exchange)
{
    if (OP_SCAN == exchange->op || OP_EXSCAN == exchange->op) {
        return exchange->graph->rank + (OP_SCAN == exchange->op);
    }
    return exchange->graph->comm_size;
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    int comm_size = exchange->graph->comm_size, summand_count = count_summands(exchange);

    if (!bench_is_allgather(exchange->op)) {
        return check_range(exchange, get_output_range(exchange), iteration,
                           OP_BCAST == exchange->op ? exchange->root + 1
                                                    : summand_count * (summand_count + 1.0) / 2);
    }
    for (int rank = 0; rank < comm_size; rank++) {
        if (!check_range(exchange, get_block_range(exchange, rank), iteration, rank + 1)) {
            return false;
        }
    }
    return true;
}

const struct bench_layout bench_dense_layout = {
    .init_args = init_args,
    .fill_input = fill_input,
    .check_output = check_output,
};

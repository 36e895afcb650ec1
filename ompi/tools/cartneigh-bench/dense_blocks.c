/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The layout of the dense alltoall, gather and scatter operations: a distinct block of doubles per
 * pair of ranks. Both buffers have one block per rank, which is empty if the pair exchanges no
 * data.
 */

#include "exchange.h"
#include "util.h"

#include <limits.h>

static uint64_t get_pair_key(const struct bench_exchange *exchange, int sender, int receiver)
{
    return bench_hash(bench_hash(exchange->graph->options->seed, sender), receiver);
}

static int get_block_length(const struct bench_exchange *exchange, int sender, int receiver)
{
    enum bench_op op = exchange->op;
    int count = exchange->size / (int) sizeof(double);

    if (((OP_GATHER == op || OP_GATHERV == op) && receiver != exchange->root)
        || ((OP_SCATTER == op || OP_SCATTERV == op) && sender != exchange->root)) {
        return 0;
    }
    if (OP_ALLTOALL == op || OP_GATHER == op || OP_SCATTER == op) {
        return count;
    }
    return bench_randomize_size(exchange->graph->options, count,
                                get_pair_key(exchange, sender, receiver));
}

/* Set the counts of the blocks to rank + shift and from rank - shift. */
static void set_counts_of_shift(struct bench_exchange *exchange, int shift)
{
    int rank = exchange->graph->rank, comm_size = exchange->graph->comm_size;
    int receiver = (rank + shift) % comm_size, sender = (rank + comm_size - shift) % comm_size;

    exchange->send.counts[receiver] = get_block_length(exchange, rank, receiver);
    exchange->receive.counts[sender] = get_block_length(exchange, sender, rank);
}

/*
 * Draw --peers nonzero shifts by selection sampling (Knuth, algorithm 3.4.2S). All ranks draw the
 * same shifts, so each has that many destinations and as many sources.
 */
static void set_sparse_counts(struct bench_exchange *exchange)
{
    const struct bench_graph *graph = exchange->graph;
    uint64_t remaining_count = graph->options->peer_count;

    for (int shift = 1; shift < graph->comm_size; shift++) {
        if (bench_hash(graph->options->seed, shift) % (graph->comm_size - shift)
            < remaining_count) {
            set_counts_of_shift(exchange, shift);
            remaining_count--;
        }
    }
}

/* Place the blocks of args consecutively. Returns false if their total count exceeds INT_MAX. */
static bool set_displacements(const struct bench_exchange *exchange, struct bench_buffer_args *args)
{
    size_t extent = bench_get_stride(exchange) * sizeof(double), total = 0;

    for (int rank = 0; rank < exchange->graph->comm_size; rank++) {
        args->types[rank] = bench_create_strided_type(exchange);
        args->byte_displacements[rank] = (MPI_Aint) (total * extent);
        /* MPI_Alltoallw takes its displacements in bytes, as int. */
        args->displacements[rank] = (int) (OP_ALLTOALLW == exchange->op ? total * extent : total);
        total += args->counts[rank];
    }
    args->bytes = total * extent;
    return (OP_ALLTOALLW == exchange->op ? args->bytes : total) <= INT_MAX;
}

static bool init_args(struct bench_exchange *exchange)
{
    if (PATTERN_SPARSE == exchange->graph->options->pattern) {
        set_sparse_counts(exchange);
    } else {
        for (int shift = 0; shift < exchange->graph->comm_size; shift++) {
            set_counts_of_shift(exchange, shift);
        }
    }
    return set_displacements(exchange, &exchange->send)
           && set_displacements(exchange, &exchange->receive);
}

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_buffer_args *send = &exchange->send;
    size_t stride = bench_get_stride(exchange);

    for (int receiver = 0; receiver < exchange->graph->comm_size; receiver++) {
        double *data = (double *) (send->buffer + send->byte_displacements[receiver]);
        uint64_t key = get_pair_key(exchange, exchange->graph->rank, receiver);

        for (int i = 0; i < send->counts[receiver]; i++) {
            data[i * stride] = bench_get_summand(key + i, iteration, exchange->graph->rank + 1);
        }
    }
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_buffer_args *receive = &exchange->receive;

    for (int sender = 0; sender < exchange->graph->comm_size; sender++) {
        if (!bench_check_doubles(
                exchange, receive->byte_displacements[sender], receive->counts[sender],
                get_pair_key(exchange, sender, exchange->graph->rank), iteration, sender + 1)) {
            return false;
        }
    }
    return true;
}

const struct bench_layout bench_dense_blocks_layout = {
    .init_args = init_args,
    .fill_input = fill_input,
    .check_output = check_output,
};

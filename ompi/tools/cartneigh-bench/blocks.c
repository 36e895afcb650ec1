/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The default layout: consecutive blocks of bytes or strided doubles, in two separate buffers. */

#include "exchange.h"
#include "util.h"

#include <limits.h>
#include <string.h>

/* Return a hash that identifies the block sent on edge. */
static uint64_t get_block_key(const struct bench_exchange *exchange, const struct bench_edge *edge)
{
    return bench_hash(bench_hash(exchange->graph->options->seed, edge->sender),
                      bench_is_allgather(exchange->op) ? -1 : edge->edge_id);
}

static int get_block_bytes(const struct bench_exchange *exchange, const struct bench_edge *edge)
{
    const struct bench_options *options = exchange->graph->options;
    int size = exchange->size;
    /* If size is a multiple of 8 and at least 64, randomized sizes remain multiples of 8. */
    int unit = options->strided || (size >= 64 && 0 == size % 8) ? 8 : 1;

    if (OP_ALLGATHER == exchange->op || OP_ALLTOALL == exchange->op) {
        return size;
    }
    if (bench_has_light_edges(options)) {
        return edge->light ? (int) options->light_bytes : size;
    }
    return unit * bench_randomize_size(options, size / unit, get_block_key(exchange, edge));
}

static int count_send_blocks(const struct bench_exchange *exchange)
{
    return bench_is_allgather(exchange->op) ? 1 : exchange->graph->out.count;
}

static struct bench_edge get_send_edge(const struct bench_exchange *exchange, int block)
{
    return bench_is_allgather(exchange->op) ? (struct bench_edge) {.sender = exchange->graph->rank}
                                            : exchange->graph->out.edges[block];
}

static void append_block(const struct bench_exchange *exchange, struct bench_buffer_args *args,
                         int block, int bytes)
{
    bool strided = exchange->graph->options->strided;
    size_t unit = strided ? sizeof(double) : 1;

    args->weights[block] = bytes;
    args->counts[block] = bytes / (int) unit;
    args->types[block] = strided ? bench_create_strided_type(exchange) : MPI_BYTE;
    args->displacements[block] = (int) (args->bytes / unit / bench_get_stride(exchange));
    args->byte_displacements[block] = (MPI_Aint) args->bytes;
    args->bytes += bytes * bench_get_stride(exchange);
}

static bool init_args(struct bench_exchange *exchange)
{
    const struct bench_graph *graph = exchange->graph;
    struct bench_buffer_args *send = &exchange->send, *receive = &exchange->receive;

    for (int i = 0; i < count_send_blocks(exchange); i++) {
        struct bench_edge edge = get_send_edge(exchange, i);

        append_block(exchange, send, i, get_block_bytes(exchange, &edge));
    }
    if (0 == count_send_blocks(exchange)) {
        /* calls.c reads the datatype from types[0], which must therefore be set. */
        append_block(exchange, send, 0, 0);
    }
    for (int i = count_send_blocks(exchange); i < graph->out.count; i++) {
        send->weights[i] = send->weights[0];
    }
    for (int i = 0; i < graph->in.count; i++) {
        append_block(exchange, receive, i, get_block_bytes(exchange, &graph->in.edges[i]));
    }
    return (OP_ALLGATHERV != exchange->op && OP_ALLTOALLV != exchange->op)
           || (send->bytes <= INT_MAX && receive->bytes <= INT_MAX);
}

/* A block contains the 64-bit words first, first + WORD_INCREMENT, ..., truncated to its size. */
#define WORD_INCREMENT UINT64_C(0x9e3779b97f4a7c15)

static void write_block(unsigned char *block, size_t bytes, size_t stride, uint64_t word)
{
    for (; bytes >= sizeof word;
         bytes -= sizeof word, block += stride * sizeof word, word += WORD_INCREMENT) {
        memcpy(block, &word, sizeof word);
    }
    memcpy(block, &word, bytes);
}

static bool check_block(const unsigned char *block, size_t bytes, size_t stride, uint64_t word,
                        uint64_t increment)
{
    for (; bytes >= sizeof word;
         bytes -= sizeof word, block += stride * sizeof word, word += increment) {
        if (0 != memcmp(block, &word, sizeof word)
            || (stride > 1 && BENCH_POISON != block[sizeof word])) {
            return false;
        }
    }
    return 0 == memcmp(block, &word, bytes);
}

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_buffer_args *send = &exchange->send;

    for (int i = 0; i < count_send_blocks(exchange); i++) {
        struct bench_edge edge = get_send_edge(exchange, i);

        write_block(send->buffer + send->byte_displacements[i], send->weights[i],
                    bench_get_stride(exchange),
                    bench_hash(get_block_key(exchange, &edge), iteration));
    }
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_neighbors *in = &exchange->graph->in;
    const struct bench_buffer_args *receive = &exchange->receive;

    for (int i = 0; i < in->count; i++) {
        uint64_t first = bench_hash(get_block_key(exchange, &in->edges[i]), iteration),
                 increment = WORD_INCREMENT;

        if (MPI_PROC_NULL == in->ranks[i]) {
            memset(&first, BENCH_POISON, sizeof first);
            increment = 0;
        }
        if (!check_block(receive->buffer + receive->byte_displacements[i], receive->weights[i],
                         bench_get_stride(exchange), first, increment)) {
            return false;
        }
    }
    return true;
}

const struct bench_layout bench_blocks_layout = {
    .init_args = init_args,
    .fill_input = fill_input,
    .check_output = check_output,
};

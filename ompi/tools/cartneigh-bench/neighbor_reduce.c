/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The layout of the neighbor reduction: one block of doubles is sent to all destinations, and the
 * sum is at offset 0 of the receive buffer. Without MPIX_Neighbor_reduce, the sources' blocks are
 * gathered after the sum and reduced locally.
 */

#include "exchange.h"
#include "extension.h"
#include "util.h"

#include <string.h>

/* Probes only once, because a case may have thousands of exchanges. */
static bool has_neighbor_reduce(const struct bench_exchange *exchange)
{
    static bool is_known, is_supported;

    if (!is_known) {
        MPI_Comm probe = bench_graph_create_comm(exchange->graph, exchange->receive.weights,
                                                 exchange->send.weights);

        is_supported = bench_supports_neighbor_reduce(probe);
        is_known = true;
        MPI_Comm_free(&probe);
    }
    return is_supported;
}

static bool init_args(struct bench_exchange *exchange)
{
    const struct bench_graph *graph = exchange->graph;
    struct bench_buffer_args *send = &exchange->send, *receive = &exchange->receive;

    for (int i = 0; i < graph->out.count; i++) {
        send->weights[i] = exchange->size;
    }
    for (int i = 0; i < graph->in.count; i++) {
        receive->weights[i] = exchange->size;
    }
    exchange->reduces_locally = !has_neighbor_reduce(exchange);

    send->counts[0] = exchange->size / (int) sizeof(double);
    send->bytes = exchange->size;
    receive->bytes = send->bytes * (exchange->reduces_locally ? 1 + graph->in.count : 1);
    return true;
}

static void postprocess(const struct bench_exchange *exchange)
{
    const struct bench_neighbors *in = &exchange->graph->in;
    unsigned char *sum = exchange->receive.buffer;
    bool first = true;

    for (int i = 0; exchange->reduces_locally && i < in->count; i++) {
        const unsigned char *block = sum + (i + 1) * exchange->send.bytes;

        if (MPI_PROC_NULL == in->ranks[i]) {
            continue;
        }
        if (first) {
            memcpy(sum, block, exchange->send.bytes);
        } else {
            MPI_Reduce_local(block, sum, exchange->send.counts[0], MPI_DOUBLE, MPI_SUM);
        }
        first = false;
    }
}

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    double *block = (double *) exchange->send.buffer;

    for (int i = 0; i < exchange->send.counts[0]; i++) {
        block[i] = bench_get_summand(i, iteration, exchange->graph->rank + 1);
    }
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_neighbors *in = &exchange->graph->in;
    const double *sum = (const double *) exchange->receive.buffer;
    double factor = 0, poison;

    memset(&poison, BENCH_POISON, sizeof poison);
    for (int i = 0; i < in->count; i++) {
        factor += MPI_PROC_NULL == in->ranks[i] ? 0 : in->ranks[i] + 1;
    }
    for (int i = 0; i < exchange->send.counts[0]; i++) {
        if (sum[i] != (factor > 0 ? bench_get_summand(i, iteration, factor) : poison)) {
            return false;
        }
    }
    return true;
}

const struct bench_layout bench_neighbor_reduce_layout = {
    .init_args = init_args,
    .postprocess = postprocess,
    .fill_input = fill_input,
    .check_output = check_output,
};

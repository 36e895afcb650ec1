/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Measures the intranode protocols: cartneigh's pipelined copy and the PML's single copy. */

#include "measure.h"

#include <stdlib.h>

enum {
    REQUEST_COUNT = 16,
    MIN_BYTES = 16 << 10,
    COPY_COST_BYTES = 256 << 10,
    MAX_BYTES = 4 << 20,
    CACHE_LINE = 64
};

/** The two ranks of a node that exchange blocks. */
typedef struct {
    MPI_Comm comm;
    int peer, bytes, count;
    char *send_buffer, *recv_buffer;
    MPI_Request *requests;
} pair_t;

/** Invalidate the peer's cached copy of the block, which would favor the single copy. */
static void refresh_input(const void *context)
{
    const pair_t *pair = context;
    for (int i = 0; i < pair->bytes; i += CACHE_LINE) {
        pair->send_buffer[i]++;
    }
}

static void exchange_pipelined(const void *context)
{
    const pair_t *pair = context;
    refresh_input(pair);
    MPI_Neighbor_alltoall(pair->send_buffer, pair->bytes, MPI_BYTE, pair->recv_buffer, pair->bytes,
                          MPI_BYTE, pair->comm);
}

static void exchange_single_copy(const void *context)
{
    const pair_t *pair = context;
    refresh_input(pair);
    MPI_Sendrecv(pair->send_buffer, pair->bytes, MPI_BYTE, pair->peer, 0, pair->recv_buffer,
                 pair->bytes, MPI_BYTE, pair->peer, 0, pair->comm, MPI_STATUS_IGNORE);
}

static void exchange_small(const void *context)
{
    const pair_t *pair = context;
    MPI_Startall(pair->count, pair->requests);
    MPI_Waitall(pair->count, pair->requests, MPI_STATUSES_IGNORE);
}

/** Measure the marginal cost of a message, which excludes the latency. */
static void measure_messages(pair_t pair, cartneigh_cost_params_t *measures, FILE *log)
{
    MPI_Request requests[REQUEST_COUNT];
    for (int i = 0; i < REQUEST_COUNT; i++) {
        MPI_Neighbor_alltoall_init(pair.send_buffer, 1, MPI_DOUBLE,
                                   pair.recv_buffer + i * sizeof(double), 1, MPI_DOUBLE, pair.comm,
                                   MPI_INFO_NULL, &requests[i]);
    }
    pair.requests = requests;
    pair.count = REQUEST_COUNT;
    const double all_requests_time = tune_time_step(pair.comm, exchange_small, &pair);
    pair.count = 1;
    const double one_request_time = tune_time_step(pair.comm, exchange_small, &pair);
    tune_log_progress(pair.comm, log, "in a node: 1 message in %.2f us, %d in %.2f us",
                      one_request_time / 1000, REQUEST_COUNT, all_requests_time / 1000);
    measures->values[CARTNEIGH_NODE_MESSAGE_COST] = tune_round_to_positive(
        1000 * (all_requests_time - one_request_time) / (REQUEST_COUNT - 1));
    for (int i = 0; i < REQUEST_COUNT; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void measure_copies(pair_t pair, cartneigh_cost_params_t *measures, FILE *log)
{
    int threshold = CARTNEIGH_SIZE_OFF;
    for (pair.bytes = MIN_BYTES; pair.bytes <= MAX_BYTES; pair.bytes *= 4) {
        const double pipelined_time = tune_time_step(pair.comm, exchange_pipelined, &pair);
        const double single_copy_time = tune_time_step(pair.comm, exchange_single_copy, &pair);
        tune_log_progress(pair.comm, log,
                          "in a node: %7d B pipelined in %.2f us, by point-to-point in %.2f us",
                          pair.bytes, pipelined_time / 1000, single_copy_time / 1000);
        /* The single copy must be at least 10% faster at every size from the threshold upward. */
        threshold = single_copy_time > 0.9 * pipelined_time ? CARTNEIGH_SIZE_OFF
                    : threshold < pair.bytes                ? threshold
                                                            : pair.bytes;
        if (COPY_COST_BYTES == pair.bytes) {
            measures->values[CARTNEIGH_COPY_BYTE_COST] = tune_round_to_positive(
                1000 * (pipelined_time - tune_time_step(pair.comm, refresh_input, &pair)) / 2
                / COPY_COST_BYTES);
        }
    }
    /* Without a threshold up to MAX_BYTES, store 0, which keeps the built-in value. */
    measures->values[CARTNEIGH_SINGLE_COPY_MIN] = CARTNEIGH_SIZE_OFF == threshold ? 0 : threshold;
}

void tune_measure_node(MPI_Comm node_comm, cartneigh_cost_params_t *measures, FILE *log)
{
    int rank, local_rank, local_size, is_first_node;
    MPI_Comm pair_comm;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_rank(node_comm, &local_rank);
    MPI_Comm_size(node_comm, &local_size);
    /*
     * Measure on the node of rank 0, which writes the log, between its first and last local ranks,
     * which are usually the most distant.
     */
    is_first_node = 0 == rank;
    MPI_Allreduce(MPI_IN_PLACE, &is_first_node, 1, MPI_INT, MPI_MAX, node_comm);
    MPI_Comm_split(node_comm,
                   is_first_node && local_size > 1
                           && (0 == local_rank || local_size - 1 == local_rank)
                       ? 0
                       : MPI_UNDEFINED,
                   local_rank, &pair_comm);
    if (1 == local_size) {
        tune_log_progress(MPI_COMM_WORLD, log,
                          "the first node has one rank, so nodes keep their built-in costs");
    }
    if (MPI_COMM_NULL != pair_comm) {
        const int weight = 1;
        pair_t pair = {.peer = 0 == local_rank,
                       .send_buffer = tune_allocate(MAX_BYTES),
                       .recv_buffer = tune_allocate(MAX_BYTES)};
        MPI_Dist_graph_create_adjacent(pair_comm, 1, &pair.peer, &weight, 1, &pair.peer, &weight,
                                       MPI_INFO_NULL, 0, &pair.comm);
        measure_messages(pair, measures, log);
        measure_copies(pair, measures, log);
        MPI_Comm_free(&pair.comm);
        MPI_Comm_free(&pair_comm);
        free(pair.send_buffer);
        free(pair.recv_buffer);
    }
    tune_sleeping_barrier();
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Measures the cost of internode messages by size and port count (Jocksch et al., section 2.4).
 *
 * All nodes run one step of a cyclic shift concurrently, as in a collective. With p ports of s
 * bytes, the cost model predicts latency + p (message + s byte (1 + contention (p - 1))).
 */

#include "measure.h"

#include <stdlib.h>

enum { SIZE_COUNT = 6, PORT_COUNTS = 4, MAX_PORTS = 8, MAX_BYTES = 1 << 20, SEGMENT_COUNT = 4 };
static const int sizes[SIZE_COUNT] = {8, 1 << 10, 8 << 10, 32 << 10, 256 << 10, MAX_BYTES};

typedef struct {
    MPI_Comm comm; /**< has one rank of each node */
    char *buffer;
    int ports, bytes;
    bool one_peer;
} shift_t;

static void run_shift(const void *context)
{
    const shift_t *step = context;
    MPI_Request requests[2 * MAX_PORTS];
    int rank, node_count;
    MPI_Comm_rank(step->comm, &rank);
    MPI_Comm_size(step->comm, &node_count);
    for (int i = 0; i < 2 * step->ports; i++) {
        const int distance = step->one_peer ? 1 : 1 + i % step->ports % (node_count - 1);
        char *data = step->buffer + (size_t) i * (size_t) step->bytes;
        if (i < step->ports) {
            MPI_Irecv(data, step->bytes, MPI_BYTE, (rank + distance) % node_count, 0, step->comm,
                      &requests[i]);
        } else {
            MPI_Isend(data, step->bytes, MPI_BYTE, (rank + node_count - distance) % node_count, 0,
                      step->comm, &requests[i]);
        }
    }
    MPI_Waitall(2 * step->ports, requests, MPI_STATUSES_IGNORE);
}

/** Fill times[size][port index]. Entries skipped for the step limit or the deadline stay zero. */
static void measure_time_table(shift_t step, double times[SIZE_COUNT][PORT_COUNTS], int port_counts,
                               FILE *log)
{
    for (int s = 0; s < SIZE_COUNT && (s < 2 || times[s - 1][0] < TUNE_MAX_STEP_NS); s++) {
        for (int p = 0; p < port_counts; p++) {
            if (s > 0 && p > 0
                && (times[s][p - 1] > TUNE_MAX_STEP_NS || tune_is_past_deadline(step.comm))) {
                break;
            }
            step.ports = 1 << p;
            step.bytes = sizes[s];
            times[s][p] = tune_time_step(step.comm, run_shift, &step);
            tune_log_progress(step.comm, log, "between nodes: %d x %7d B in %10.2f us", step.ports,
                              step.bytes, times[s][p] / 1000);
        }
    }
}

/** The cost of a byte with 2^p ports, from the three largest sizes that were timed. */
static double get_byte_cost(double times[SIZE_COUNT][PORT_COUNTS], int p)
{
    double sum = 0;
    int count = 0;
    for (int s = SIZE_COUNT - 1; s > 0 && count < 3; s--) {
        sum += times[s][p] > 0 ? (times[s][p] - times[0][p]) / sizes[s] / (1 << p) : 0;
        count += times[s][p] > 0;
    }
    return count > 0 ? sum / count : 0;
}

static void fit_network_costs(double times[SIZE_COUNT][PORT_COUNTS], int port_counts,
                              cartneigh_cost_params_t *measures)
{
    const int last = port_counts - 1, extra_ports = (1 << last) - 1;
    const double message_cost = (times[0][last] - times[0][0]) / extra_ports,
                 byte_cost = get_byte_cost(times, 0);
    /* Oversubscribed ranks show almost no latency, so clamp it to a positive lower bound. */
    const double latency = times[0][0] - message_cost > message_cost / 4
                               ? times[0][0] - message_cost
                               : message_cost / 4;
    measures->values[CARTNEIGH_NETWORK_MESSAGE_COST] = tune_round_to_positive(1000 * message_cost);
    measures->values[CARTNEIGH_NETWORK_LATENCY] = tune_round_to_positive(1000 * latency);
    measures->values[CARTNEIGH_NETWORK_BYTE_COST] = tune_round_to_positive(1000 * byte_cost);
    measures->values[CARTNEIGH_PORT_CONTENTION] = tune_round_to_positive(
        byte_cost > 0 ? 1000 * (get_byte_cost(times, last) / byte_cost - 1) / extra_ports : 0);
}

/** Return the largest segment size at which segmenting is over 5% faster, or CARTNEIGH_SIZE_OFF. */
static int find_eager_limit(shift_t step, FILE *log)
{
    step.one_peer = true;
    for (int segment_bytes = 63 << 10; segment_bytes > 8 << 10;
         segment_bytes = segment_bytes / 2 - 512) {
        step.ports = SEGMENT_COUNT;
        step.bytes = segment_bytes;
        const double segmented_time = tune_time_step(step.comm, run_shift, &step);
        step.ports = 1;
        step.bytes = SEGMENT_COUNT * segment_bytes;
        const double unsegmented_time = tune_time_step(step.comm, run_shift, &step);
        tune_log_progress(
            step.comm, log,
            "between nodes: %d B as one message in %.2f us, as %d segments in %.2f us", step.bytes,
            unsegmented_time / 1000, SEGMENT_COUNT, segmented_time / 1000);
        if (segmented_time < 0.95 * unsegmented_time) {
            return segment_bytes;
        }
    }
    return CARTNEIGH_SIZE_OFF;
}

/** Measure with one rank per node. Returns the largest size below TUNE_MAX_STEP_NS / 10. */
static int measure_one_rank(shift_t step, int node_count, cartneigh_cost_params_t *measures,
                            FILE *log)
{
    double times[SIZE_COUNT][PORT_COUNTS] = {};
    int port_counts = 2, s = 0;
    while (port_counts < PORT_COUNTS && 1 << port_counts < node_count) {
        port_counts++;
    }
    measure_time_table(step, times, port_counts, log);
    fit_network_costs(times, port_counts, measures);
    while (s + 1 < SIZE_COUNT && times[s + 1][0] > 0 && times[s + 1][0] < TUNE_MAX_STEP_NS / 10) {
        s++;
    }
    if (times[SIZE_COUNT - 1][0] > 0 && !tune_is_past_deadline(step.comm)) {
        measures->values[CARTNEIGH_EAGER_LIMIT] = find_eager_limit(step, log);
    }
    return sizes[s];
}

static void run_shift_on_all_senders(const void *context)
{
    const shift_t *step = context;
    if (MPI_COMM_NULL != step->comm) {
        run_shift(step);
    }
}

void tune_measure_network(MPI_Comm node_comm, cartneigh_cost_params_t *measures, FILE *log)
{
    int rank, local_rank, sender_count, node_count;
    shift_t step = {.ports = 1};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_rank(node_comm, &local_rank);
    MPI_Comm_size(node_comm, &sender_count);
    node_count = 0 == local_rank;
    MPI_Allreduce(MPI_IN_PLACE, &node_count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sender_count, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (1 == node_count) {
        tune_log_progress(MPI_COMM_WORLD, log,
                          "there is one node, so the network keeps its built-in costs");
        return;
    }
    sender_count = sender_count < MAX_PORTS ? sender_count : MAX_PORTS;
    MPI_Comm_split(MPI_COMM_WORLD, local_rank < sender_count ? local_rank : MPI_UNDEFINED, rank,
                   &step.comm);
    step.buffer = tune_allocate(0 == local_rank             ? 2 * MAX_PORTS * MAX_BYTES
                                : local_rank < sender_count ? 2 * MAX_BYTES
                                                            : 1);
    if (0 == local_rank) {
        step.bytes = measure_one_rank(step, node_count, measures, log);
    }
    tune_sleeping_barrier();
    MPI_Bcast(&step.bytes, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (sender_count > 1 && step.bytes > sizes[0] && !tune_is_past_deadline(MPI_COMM_WORLD)) {
        const double time = tune_time_step(MPI_COMM_WORLD, run_shift_on_all_senders, &step);
        const int link_cost = tune_round_to_positive(1000 * time / sender_count / step.bytes),
                  byte_cost = measures->values[CARTNEIGH_NETWORK_BYTE_COST];
        tune_log_progress(MPI_COMM_WORLD, log, "between nodes: %d ranks x %d B in %.2f us",
                          sender_count, step.bytes, time / 1000);
        measures->values[CARTNEIGH_LINK_BYTE_COST] = link_cost < byte_cost ? link_cost : byte_cost;
    }
    if (MPI_COMM_NULL != step.comm) {
        MPI_Comm_free(&step.comm);
    }
    free(step.buffer);
}

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Warms up, checks and times a collective workload. docs/benchmarking.md explains the method. */

#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "options.h"

#include <stddef.h>

/*
 * The callbacks to measure. A step is one call, the calls of --in-flight or, with --lifetime, one
 * communicator lifetime.
 */
struct bench_workload {
    void *state;
    void (*prepare)(void *state); /* modifies the input before each step */
    size_t refreshed_line_count;  /* cache lines that prepare() writes */
    void (*step)(void *state);
    bool (*checked_step)(void *state); /* false if this rank's output is incorrect */
    int extra_check_count;             /* further checked steps after the timing */
};

enum bench_status { STATUS_OK, STATUS_MISMATCH, STATUS_UNSUPPORTED, STATUS_TOO_LARGE };

/* Identical on all ranks. The times are statistics over the batches, in seconds per step. */
struct bench_result {
    enum bench_status status;
    enum bench_clock clock;
    long steps; /* 0 if nothing was timed */
    double median_time, min_time, max_time;
};

/**
 * Warm up, time and check workload. Collective over MPI_COMM_WORLD.
 * @param options Gives the warm-up count, time budget, batch count and clock.
 * @return The times, with STATUS_MISMATCH if a checked step failed on any rank.
 */
struct bench_result bench_measure_workload(const struct bench_workload *workload,
                                           const struct bench_options *options);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "computation.h"

#include "util.h"

static void emulate_computation(const struct bench_options *options, double microseconds)
{
    if (COMPUTE_SLEEP == options->compute_mode) {
        bench_sleep(1e-6 * microseconds);
        return;
    }
    for (double deadline = bench_get_time() + 1e-6 * microseconds; bench_get_time() < deadline;) {
    }
}

void bench_run_computation(const struct bench_graph *graph, uint64_t step_index, int request_count,
                           MPI_Request *requests)
{
    const struct bench_options *options = graph->options;
    double skew = bench_get_quasirandom(step_index, (double) graph->rank / graph->comm_size);
    double remaining_us = options->compute_us + skew * options->skew_us;
    double interval_us = options->poll_interval_us;
    bool polls_until_complete = 0 == options->compute_us && 0 == options->skew_us;
    int is_complete = 0;

    while (interval_us > 0 && !is_complete
           && (polls_until_complete || remaining_us > interval_us)) {
        emulate_computation(options, interval_us);
        remaining_us -= interval_us;
        MPI_Testall(request_count, requests, &is_complete, MPI_STATUSES_IGNORE);
    }
    if (remaining_us > 0) {
        emulate_computation(options, remaining_us);
    }
}

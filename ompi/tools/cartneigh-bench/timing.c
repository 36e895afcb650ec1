/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#define _POSIX_C_SOURCE 200809L

#include "timing.h"

#include "time_slice.h"
#include "util.h"

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

/* From about this many cache lines, refreshing the input costs more than two clock reads. */
#define PER_CALL_CLOCK_MIN_LINES 128

/* A median needs this many batches, even if they exceed the time budget. */
#define MIN_BATCH_COUNT 3

/* In seconds, the maximum over all ranks. */
struct batch {
    double timed, elapsed;
};

static bool is_oversubscribed(void)
{
    MPI_Comm node_comm;
    int local_size;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_comm);
    MPI_Comm_size(node_comm, &local_size);
    MPI_Comm_free(&node_comm);
    return bench_allreduce_or(local_size > sysconf(_SC_NPROCESSORS_ONLN));
}

/* The choice does not depend on measured times, so all libraries get the same clock. */
static enum bench_clock choose_clock(const struct bench_workload *workload,
                                     const struct bench_options *options)
{
    if (TIME_AUTO != options->clock) {
        return options->clock;
    }
    if (!bench_allreduce_or(options->barrier
                            || workload->refreshed_line_count >= PER_CALL_CLOCK_MIN_LINES)
        || is_oversubscribed()) {
        return TIME_BATCH;
    }
    return TIME_CALLS;
}

static bool warm_up(const struct bench_workload *workload, const struct bench_options *options)
{
    double start = bench_get_time();
    bool correct = true;

    for (int i = 0; i < options->warmup; i++) {
        correct = workload->checked_step(workload->state) && correct;
        if (options->warmup_limit > 0
            && bench_allreduce_or(bench_get_time() - start > options->warmup_limit)) {
            break;
        }
    }
    return correct;
}

static struct batch run_batch(const struct bench_workload *workload, enum bench_clock clock,
                              long steps)
{
    double start, elapsed, step_seconds = 0;

    MPI_Barrier(MPI_COMM_WORLD);
    start = bench_get_time();
    for (long i = 0; i < steps; i++) {
        workload->prepare(workload->state);
        if (TIME_CALLS == clock) {
            double step_start = bench_get_time();

            workload->step(workload->state);
            step_seconds += bench_get_time() - step_start;
        } else {
            workload->step(workload->state);
        }
    }
    elapsed = bench_get_time() - start;

    elapsed = bench_allreduce_max(elapsed);
    return (struct batch) {TIME_CALLS == clock ? bench_allreduce_max(step_seconds) : elapsed,
                           elapsed};
}

/* Return the step count of a batch that lasts the given seconds, from batches of growing size. */
static long calibrate_step_count(const struct bench_workload *workload, enum bench_clock clock,
                                 double seconds)
{
    /* Discard the first batch, which may include connection setup. */
    run_batch(workload, clock, 1);
    for (long steps = 1;; steps *= 4) {
        double elapsed = run_batch(workload, clock, steps).elapsed;

        /* A single step may be an outlier, so it has a higher threshold. */
        if (elapsed >= (1 == steps ? seconds : seconds / 4)) {
            return 1 + (long) ((double) steps * seconds / elapsed);
        }
    }
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *) a, y = *(const double *) b;

    return (x > y) - (x < y);
}

struct bench_result bench_measure_workload(const struct bench_workload *workload,
                                           const struct bench_options *options)
{
    struct bench_result result = {.clock = choose_clock(workload, options)};
    double *means = bench_allocate(options->batches, sizeof *means), total_seconds = 0;
    bool correct = warm_up(workload, options);
    long steps = calibrate_step_count(workload, result.clock, options->seconds / options->batches);
    int count = 0;

    while (count < options->batches
           && (count < MIN_BATCH_COUNT || total_seconds < 2 * options->seconds)) {
        bench_wait_for_time_slice(options->fifo_directory, SLICE_BATCH);
        struct batch batch = run_batch(workload, result.clock, steps);

        means[count++] = batch.timed / (double) steps;
        total_seconds += batch.elapsed;
    }
    /* A library may have changed its algorithm since the warm-up. */
    for (int i = 0; i <= workload->extra_check_count; i++) {
        correct = workload->checked_step(workload->state) && correct;
    }

    qsort(means, count, sizeof *means, compare_doubles);
    result.status = bench_allreduce_or(!correct) ? STATUS_MISMATCH : STATUS_OK;
    result.steps = steps * count;
    result.median_time = (means[(count - 1) / 2] + means[count / 2]) / 2;
    result.min_time = means[0];
    result.max_time = means[count - 1];
    free(means);
    return result;
}

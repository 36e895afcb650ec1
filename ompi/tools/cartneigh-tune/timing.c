/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "timing.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A measurement that starts before the deadline ends within the documented two minutes. */
#define BATCH_SECONDS 0.03
#define DEADLINE_SECONDS 80.0
enum { BATCH_COUNT = 11 };

static double start_time;

void tune_start_clock(void)
{
    start_time = MPI_Wtime();
}

static double allreduce_max(MPI_Comm comm, double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, comm);
    return value;
}

bool tune_is_past_deadline(MPI_Comm comm)
{
    return allreduce_max(comm, MPI_Wtime() - start_time) > DEADLINE_SECONDS;
}

static double run_batch(MPI_Comm comm, void (*step)(const void *context), const void *context,
                        long step_count)
{
    MPI_Barrier(comm);
    const double begin = MPI_Wtime();
    for (long i = 0; i < step_count; i++) {
        step(context);
    }
    return allreduce_max(comm, MPI_Wtime() - begin);
}

double tune_time_step(MPI_Comm comm, void (*step)(const void *context), const void *context)
{
    double elapsed, min_elapsed = INFINITY;
    long step_count = 1;
    /* Discard the first step, which includes connection setup. */
    run_batch(comm, step, context, 1);
    while ((elapsed = run_batch(comm, step, context, step_count)) < BATCH_SECONDS / 4) {
        step_count *= 4;
    }
    const int batch_count = elapsed > 10 * BATCH_SECONDS  ? 1
                            : elapsed > 2 * BATCH_SECONDS ? BATCH_COUNT / 2
                                                          : BATCH_COUNT;
    step_count = (long) ((double) step_count * BATCH_SECONDS / elapsed) + 1;
    /* Use the minimum: costs are differences of these times, and system noise only adds time. */
    for (int i = 0; i < batch_count; i++) {
        elapsed = run_batch(comm, step, context, step_count);
        min_elapsed = elapsed < min_elapsed ? elapsed : min_elapsed;
    }
    return 1e9 * min_elapsed / (double) step_count;
}

void tune_sleeping_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int completed = 0;
         MPI_SUCCESS == MPI_Test(&request, &completed, MPI_STATUS_IGNORE) && !completed;) {
        nanosleep(&(struct timespec) {.tv_nsec = 10000000}, NULL);
    }
}

void tune_log_progress(MPI_Comm comm, FILE *log, const char *format, ...)
{
    char line[200];
    int rank;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    MPI_Comm_rank(comm, &rank);
    if (0 == rank) {
        fprintf(stderr, "[%3.0f s] %s\n", MPI_Wtime() - start_time, line);
    }
    if (0 == rank && NULL != log) {
        fprintf(log, "# %s\n", line);
    }
}

void *tune_allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (NULL == memory) {
        fprintf(stderr, "cartneigh-tune: cannot allocate %zu bytes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return memset(memory, 1, bytes);
}

int tune_round_to_positive(double value)
{
    return value < 1 ? 1 : value > INT_MAX - 1 ? INT_MAX - 1 : (int) (value + 0.5);
}

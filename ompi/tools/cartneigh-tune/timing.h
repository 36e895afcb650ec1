/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Times a collective step on a subset of the ranks, and logs the progress. */

#ifndef TUNE_TIMING_H
#define TUNE_TIMING_H

#include <mpi.h>
#include <stdio.h>

/** Larger messages are not measured once a step takes this many nanoseconds. */
#define TUNE_MAX_STEP_NS 5e7

/** Record the start time, to which the deadline and the log's timestamps refer. */
void tune_start_clock(void);

/** Return whether any rank of comm is past the deadline. Collective over comm. */
bool tune_is_past_deadline(MPI_Comm comm);

/**
 * Time repeated calls of step(context). Collective over comm.
 * @return Nanoseconds per step: the maximum over the ranks, minimized over several batches.
 */
double tune_time_step(MPI_Comm comm, void (*step)(const void *context), const void *context);

/** A barrier over MPI_COMM_WORLD that sleeps between polls, so as not to disturb measurements. */
void tune_sleeping_barrier(void);

/**
 * On rank 0 of comm, print one printf-style line (truncated to 199 bytes) to stderr. Does not
 * communicate.
 * @param log Also receives the line, as a tuning-file comment. May be NULL.
 */
__attribute__((format(printf, 3, 4))) void tune_log_progress(MPI_Comm comm, FILE *log,
                                                             const char *format, ...);

/**
 * Allocate the given number of bytes and fault in their pages. Aborts the job on failure.
 * @return Memory that the caller releases with free().
 */
void *tune_allocate(size_t bytes);

/** Round value to the nearest int in [1, INT_MAX - 1], as the tuning file requires. */
int tune_round_to_positive(double value);

#endif

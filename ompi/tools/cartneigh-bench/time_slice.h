/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Time slicing between concurrent jobs (--turns). docs/benchmarking.md defines the protocol. */

#ifndef BENCH_TIME_SLICE_H
#define BENCH_TIME_SLICE_H

enum bench_slice_type { SLICE_CASE = 'c', SLICE_BATCH = 'b' };

/**
 * Block until the external scheduler grants this job a time slice. All ranks call this, and must
 * synchronize between two calls. Aborts the job on an I/O error.
 * @param fifo_directory Contains the FIFOs "done" and "go". If NULL, returns immediately.
 * @param slice_type What the job runs next; sent to the scheduler.
 */
void bench_wait_for_time_slice(const char *fifo_directory, enum bench_slice_type slice_type);

#endif

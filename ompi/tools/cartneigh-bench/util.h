/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Allocation, hashing, clocks and reductions over MPI_COMM_WORLD. */

#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include "options.h"

#include <stddef.h>
#include <stdint.h>

#define BENCH_CACHE_LINE 64

/**
 * Allocate count elements of size bytes, zeroed and page-aligned. Aborts the job on failure.
 * @return Memory that the caller releases with free().
 */
void *bench_allocate(size_t count, size_t size);

/**
 * Allocate a zeroed, page-aligned communication buffer. Aborts the job on failure.
 * @return Memory that the caller releases with bench_free_buffer() and the same allocator.
 */
void *bench_allocate_buffer(enum bench_allocator allocator, size_t bytes);

/** Release a result of bench_allocate_buffer(). */
void bench_free_buffer(enum bench_allocator allocator, void *buffer);

/** Return a hash of a and b that is identical on every rank. */
uint64_t bench_hash(uint64_t a, uint64_t b);

/**
 * Return element index of the golden ratio sequence that starts at offset, in [0, 1). Even a few
 * consecutive elements are spread evenly, so batches of different lengths have the same mean.
 */
double bench_get_quasirandom(uint64_t index, double offset);

/**
 * Return factor times a 20-bit integer derived from index and iteration. With an integer factor,
 * sums of these values are exact in any order.
 */
double bench_get_summand(size_t index, int iteration, double factor);

/**
 * Return monotonic time in seconds. Replaces MPI_Wtime, whose overhead and resolution differ
 * between MPI libraries.
 */
double bench_get_time(void);

/** Sleep for the given number of seconds, resuming after signals. Makes no MPI progress. */
void bench_sleep(double seconds);

/** Return the maximum of value over all ranks. Collective over MPI_COMM_WORLD. */
double bench_allreduce_max(double value);

/** Return whether value is true on any rank. Collective over MPI_COMM_WORLD. */
bool bench_allreduce_or(bool value);

#endif

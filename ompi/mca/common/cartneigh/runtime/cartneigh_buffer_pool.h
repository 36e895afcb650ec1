/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Scratch buffers. A scratch buffer stays with its owner while it is small. A large one
 * returns to a process-wide pool after each call, so that memory is bounded by the calls in flight
 * and not by the communicators. All functions are thread-safe for distinct scratch buffers.
 */

#ifndef CARTNEIGH_BUFFER_POOL_H
#define CARTNEIGH_BUFFER_POOL_H

#include "ompi_config.h"

#include <stddef.h>

/** The maximum capacity that cartneigh_scratch_trim() leaves with the owner. */
enum { CARTNEIGH_MAX_RETAINED_SCRATCH = 16 * 1024 };

/** A buffer that grows on demand. All zeros is an empty one; free(data) releases it. */
typedef struct {
    char *data;
    size_t capacity;
} cartneigh_scratch_t;

/** The slow path of cartneigh_scratch_reserve(), with the same parameters and result. */
char *cartneigh_scratch_grow(cartneigh_scratch_t *scratch, size_t bytes);

/** Move the memory of `scratch`, which must not be empty, to the pool, and leave it empty. */
void cartneigh_scratch_release(cartneigh_scratch_t *scratch);

/**
 * Free the pooled buffers beyond 32 MiB that recent calls have not used.
 *
 * @param call_count  The number of collective calls since the caller last called this function.
 */
void cartneigh_pool_release_idle(unsigned call_count);

/** Free everything in the pool. */
void cartneigh_pool_fini(void);

/**
 * Make `scratch` hold at least `bytes`. Its contents are undefined if it grows.
 *
 * @return The memory, which `scratch` owns; NULL only if allocation fails.
 */
static inline char *cartneigh_scratch_reserve(cartneigh_scratch_t *scratch, size_t bytes)
{
    return bytes < scratch->capacity ? scratch->data : cartneigh_scratch_grow(scratch, bytes);
}

/** Release `scratch` to the pool if its capacity exceeds CARTNEIGH_MAX_RETAINED_SCRATCH. */
static inline void cartneigh_scratch_trim(cartneigh_scratch_t *scratch)
{
    if (scratch->capacity > CARTNEIGH_MAX_RETAINED_SCRATCH) {
        cartneigh_scratch_release(scratch);
    }
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Freed blocks that keep their pages, so that a loop over temporary arrays does not fault
 * them in again.
 *
 * Each CPU has a few lock-free slots for small blocks. The shared cache behind them has a capacity,
 * which grows when the program allocates again what was evicted. The caller serializes the calls
 * on the shared cache.
 */

#ifndef NODEMEM_ARENA_CACHE_H
#define NODEMEM_ARENA_CACHE_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_block.h"

/** Which blocks nodemem_arena_evict_block() selects. Each value includes the previous ones. */
typedef enum {
    NODEMEM_ARENA_EVICT_EXCESS, /**< those beyond the capacity */
    NODEMEM_ARENA_EVICT_IDLE, /**< those beyond the initial capacity that were not reused in time */
    NODEMEM_ARENA_EVICT_ALL,
} nodemem_arena_eviction_t;

/** @return a page-aligned block of `size_class` from this CPU's slots, or NULL. Thread-safe. */
nodemem_arena_block_t *nodemem_arena_take_cpu_block(int size_class);

/**
 * Store `block` in this CPU's slots. Thread-safe.
 *
 * @return NULL, or a block for nodemem_arena_put_cached_block(), which may be `block`
 */
nodemem_arena_block_t *nodemem_arena_put_cpu_block(nodemem_arena_block_t *block);

/**
 * @param alignment  of the block's start: a power of 2
 * @return a block of `size_class` or a slightly larger one from the shared cache, or NULL
 */
nodemem_arena_block_t *nodemem_arena_take_cached_block(int size_class, size_t alignment);

/** Store `block` in the shared cache. Then evict with NODEMEM_ARENA_EVICT_EXCESS. */
void nodemem_arena_put_cached_block(nodemem_arena_block_t *block);

/** @return a block that the caller must discard and delete; NULL if `eviction` selects no more */
nodemem_arena_block_t *nodemem_arena_evict_block(nodemem_arena_eviction_t eviction);

/**
 * Reset the capacity.
 *
 * @param may_grow  whether the caller will periodically evict with NODEMEM_ARENA_EVICT_IDLE
 */
void nodemem_arena_reset_cache_capacity(bool may_grow);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Blocks: the runs of pages that hold one allocation each.
 *
 * The range allocator works on the arena's table, where one entry stands for one page, and a
 * block's descriptor is the entry of its first page. So no metadata is in shared memory, an
 * allocation populates no page, and the pages outside all blocks are zero.
 */

#ifndef NODEMEM_ARENA_BLOCK_H
#define NODEMEM_ARENA_BLOCK_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_memory.h"

#include <sys/queue.h>

/** Smaller allocations are not worth mapping. */
enum { NODEMEM_ARENA_MIN_SIZE = 16 << 10 };

/** Class 0 has NODEMEM_ARENA_MIN_SIZE bytes, and the last one `nodemem_arena_max_size`. */
enum { NODEMEM_ARENA_CLASSES_PER_DOUBLING = 4, NODEMEM_ARENA_CLASS_COUNT = 93 };

/** The data starts less than this many bytes after the start of its block. */
enum { NODEMEM_ARENA_COLOR_SPAN = 4096 };

typedef struct nodemem_arena_block_t {
    LIST_ENTRY(nodemem_arena_block_t) class_link; /**< in the cache */
    TAILQ_ENTRY(nodemem_arena_block_t) age_link;  /**< in the cache */
    void *range;                                  /**< from the range allocator */
    size_t size;                                  /**< that the program has requested */
    size_t dirty_size;                            /**< the block is zero from this offset on */
    uint32_t free_time;                           /**< in the cache; in seconds */
    uint16_t color;                               /**< the data's offset at the default alignment */
    uint8_t size_class;
} nodemem_arena_block_t;

static_assert(sizeof(nodemem_arena_block_t) <= NODEMEM_ARENA_TABLE_ENTRY_SIZE);

/** @return the capacity in bytes of the blocks of `size_class` */
static inline size_t nodemem_arena_get_class_size(int size_class)
{
    constexpr int steps = NODEMEM_ARENA_CLASSES_PER_DOUBLING;
    return ((size_t) NODEMEM_ARENA_MIN_SIZE / steps * (size_t) (steps + size_class % steps))
           << (size_class / steps);
}

/** @return the smallest class for `size`, which is from the minimum to the maximum size */
static inline int nodemem_arena_get_size_class(size_t size)
{
    constexpr int steps = NODEMEM_ARENA_CLASSES_PER_DOUBLING;
    const int doublings = 63 - __builtin_clzll(size / NODEMEM_ARENA_MIN_SIZE);
    const size_t step_size = ((size_t) NODEMEM_ARENA_MIN_SIZE / steps) << doublings;
    return steps * (doublings - 1) + (int) ((size + step_size - 1) / step_size);
}

/** @return the block whose first page contains `data` */
static inline nodemem_arena_block_t *nodemem_arena_get_block(const void *data)
{
    const nodemem_arena_memory_t *memory = &nodemem_arena_memory;
    const size_t page_index = (size_t) ((const char *) data - memory->base) >> memory->page_shift;
    return (nodemem_arena_block_t *) (memory->table + page_index * NODEMEM_ARENA_TABLE_ENTRY_SIZE);
}

/** @return the address of the first page of `block` */
static inline char *nodemem_arena_get_start(const nodemem_arena_block_t *block)
{
    const nodemem_arena_memory_t *memory = &nodemem_arena_memory;
    const size_t page_index
        = (size_t) ((const char *) block - memory->table) / NODEMEM_ARENA_TABLE_ENTRY_SIZE;
    return memory->base + (page_index << memory->page_shift);
}

/**
 * Create a block that is zero. The caller serializes this and nodemem_arena_delete_block().
 *
 * @param alignment  of the block's start: a power of 2
 * @return NULL if the arena is exhausted
 */
nodemem_arena_block_t *nodemem_arena_create_block(int size_class, size_t alignment);

/** Make the pages of `block`, which must be zero, available to other blocks. */
void nodemem_arena_delete_block(nodemem_arena_block_t *block);

#endif

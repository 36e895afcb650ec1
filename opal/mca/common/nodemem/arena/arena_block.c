/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_block.h"

#include "opal/mca/common/nodemem/arena/arena_ranges.h"

#include <sys/param.h>

/* Bounds the range allocator's search, unless the page faults of a block take longer anyway. */
enum { MAX_SMALL_BLOCK_COUNT = 8192, MAX_SMALL_SIZE = 512 << 10 };

/* Arrays with equal offsets in their pages compete for the same sets of the L1 cache. This odd
 * number of cache lines keeps the offsets of consecutive blocks far apart. */
enum { COLOR_STEP = 23 * 64 };

static size_t small_block_count;
static unsigned next_color;

static bool is_small(int size_class)
{
    return nodemem_arena_get_class_size(size_class) <= MAX_SMALL_SIZE;
}

/** Deferred to the first block, so that an unused arena costs less. */
static bool prepare_ranges(void)
{
    static bool is_prepared;
    const nodemem_arena_memory_t *memory = &nodemem_arena_memory;
    is_prepared = is_prepared
                  || (nodemem_arena_extend_memory(1)
                      && nodemem_arena_init_ranges(memory->table,
                                                   (memory->reserved_size >> memory->page_shift)
                                                       * NODEMEM_ARENA_TABLE_ENTRY_SIZE));
    return is_prepared;
}

nodemem_arena_block_t *nodemem_arena_create_block(int size_class, size_t alignment)
{
    if ((is_small(size_class) && small_block_count >= MAX_SMALL_BLOCK_COUNT) || !prepare_ranges()) {
        return NULL;
    }
    const nodemem_arena_memory_t *memory = &nodemem_arena_memory;
    const size_t page_size = (size_t) 1 << memory->page_shift;
    alignment = MAX(alignment, page_size);
    const size_t padded_size
        = nodemem_arena_round_up(
              nodemem_arena_get_class_size(size_class) + NODEMEM_ARENA_COLOR_SPAN, page_size)
          + alignment;
    char *range
        = nodemem_arena_allocate_range(padded_size / page_size * NODEMEM_ARENA_TABLE_ENTRY_SIZE);
    if (NULL == range) {
        return NULL;
    }
    const size_t offset
        = howmany((size_t) (range - memory->table), NODEMEM_ARENA_TABLE_ENTRY_SIZE) * page_size;
    /* The additional page covers the table entry that may hold the next range's header. */
    if (!nodemem_arena_extend_memory(offset + padded_size + page_size)) {
        nodemem_arena_free_range(range);
        return NULL;
    }
    const char *start = memory->base + offset;
    nodemem_arena_block_t *block
        = nodemem_arena_get_block(start + (-(uintptr_t) start & (alignment - 1)));
    *block = (nodemem_arena_block_t) {
        .range = range, .color = (uint16_t) next_color, .size_class = (uint8_t) size_class};
    next_color = (next_color + COLOR_STEP) % NODEMEM_ARENA_COLOR_SPAN;
    small_block_count += is_small(size_class);
    return block;
}

void nodemem_arena_delete_block(nodemem_arena_block_t *block)
{
    small_block_count -= is_small(block->size_class);
    nodemem_arena_free_range(block->range);
}

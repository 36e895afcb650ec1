/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Next-fit allocator for the blocks of one segment.
 *
 * Only the segment's owner allocates, and it must serialize these calls. Any process frees a block
 * by decrementing its reference count to 0; the owner coalesces free blocks while it searches.
 */

#ifndef OPAL_COMMON_NODEMEM_HEAP_H
#define OPAL_COMMON_NODEMEM_HEAP_H

#include "opal_config.h"

#include <stddef.h>

/** All offsets are in bytes from `base`. Blocks are contiguous from `start` to `top`. */
typedef struct {
    char *base;
    size_t start; /**< offset of the first block header; greater than 0 */
    size_t next;  /**< offset at which the next search starts */
    size_t top;   /**< offset after the last block */
    size_t end;   /**< upper bound of `top` */
} opal_common_nodemem_heap_t;

/**
 * Allocate from the free blocks below `heap->top`. May lower `heap->top`.
 *
 * @param size             usable bytes
 * @param reference_count  number of opal_common_nodemem_release() calls that free the block
 * @return the offset of the block's data, or 0 if the search finds no block of that size
 */
size_t opal_common_nodemem_heap_reuse_block(opal_common_nodemem_heap_t *heap, size_t size,
                                            int reference_count);

/**
 * @param size  usable bytes of a block to append
 * @return the value of `heap->top` after appending it, which may exceed `heap->end`
 */
size_t opal_common_nodemem_heap_get_required_top(const opal_common_nodemem_heap_t *heap,
                                                 size_t size);

/**
 * Allocate at `heap->top`. Cannot fail: the caller must have backed the segment with memory up to
 * opal_common_nodemem_heap_get_required_top().
 *
 * @param size             usable bytes
 * @param reference_count  number of opal_common_nodemem_release() calls that free the block
 * @return the offset of the block's data
 */
size_t opal_common_nodemem_heap_append_block(opal_common_nodemem_heap_t *heap, size_t size,
                                             int reference_count);

#endif

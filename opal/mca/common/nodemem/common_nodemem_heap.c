/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_heap.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

#include <stdatomic.h>

enum { ALIGN = OPAL_COMMON_NODEMEM_ALIGN };

/* While the heap can grow, a search takes no longer than a write to the block. */
enum { MIN_SEARCH_STEPS = 8, BYTES_PER_SEARCH_STEP = 256 };

/** Stored ALIGN bytes before a block's data. */
typedef struct {
    _Atomic int reference_count;
    size_t total_size; /**< including the ALIGN bytes of this header */
} block_header_t;

static block_header_t *get_header(const opal_common_nodemem_heap_t *heap, size_t offset)
{
    return (block_header_t *) (heap->base + offset);
}

static size_t get_total_size(size_t size)
{
    return ALIGN + (size + ALIGN - 1) / ALIGN * ALIGN;
}

static bool is_free(block_header_t *header)
{
    return 0 == atomic_load_explicit(&header->reference_count, memory_order_acquire);
}

/** @return the offset of the block's data */
static size_t write_header(const opal_common_nodemem_heap_t *heap, size_t offset, size_t total_size,
                           int reference_count)
{
    block_header_t *header = get_header(heap, offset);
    header->total_size = total_size;
    atomic_store_explicit(&header->reference_count, reference_count, memory_order_relaxed);
    return offset + ALIGN;
}

size_t opal_common_nodemem_heap_reuse_block(opal_common_nodemem_heap_t *heap, size_t size,
                                            int reference_count)
{
    const size_t total_size = get_total_size(size);
    const size_t max_steps = heap->top + total_size <= heap->end
                                 ? MIN_SEARCH_STEPS + size / BYTES_PER_SEARCH_STEP
                                 : SIZE_MAX;
    size_t searched_bytes = 0;

    for (size_t step = 0; step < max_steps && searched_bytes < heap->top - heap->start; step++) {
        const size_t offset = heap->next = heap->next < heap->top ? heap->next : heap->start;
        block_header_t *header = get_header(heap, offset);
        if (is_free(header)) {
            while (header->total_size < total_size && offset + header->total_size < heap->top
                   && is_free(get_header(heap, offset + header->total_size))) {
                header->total_size += get_header(heap, offset + header->total_size)->total_size;
            }
            if (header->total_size > total_size) {
                write_header(heap, offset + total_size, header->total_size - total_size, 0);
            }
            if (header->total_size >= total_size) {
                heap->next += total_size;
                return write_header(heap, offset, total_size, reference_count);
            }
            if (offset + header->total_size == heap->top) {
                heap->top = offset;
                continue;
            }
        }
        searched_bytes += header->total_size;
        heap->next += header->total_size;
    }
    return 0;
}

size_t opal_common_nodemem_heap_get_required_top(const opal_common_nodemem_heap_t *heap,
                                                 size_t size)
{
    return heap->top + get_total_size(size);
}

size_t opal_common_nodemem_heap_append_block(opal_common_nodemem_heap_t *heap, size_t size,
                                             int reference_count)
{
    const size_t offset = heap->top;
    heap->top += get_total_size(size);
    return write_header(heap, offset, get_total_size(size), reference_count);
}

void opal_common_nodemem_release(void *block)
{
    block_header_t *header = (block_header_t *) ((char *) block - ALIGN);
    atomic_fetch_sub_explicit(&header->reference_count, 1, memory_order_release);
}

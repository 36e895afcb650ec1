/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_opaque_region.h"

#include <assert.h>
#include <stdatomic.h>

/* Forced inlining specializes each function for a constant `is_packing`. */
#define ALWAYS_INLINE static inline __opal_attribute_always_inline__

ALWAYS_INLINE void copy_bytes(char *user_data, char *packed, size_t byte_count, bool is_packing)
{
    cartneigh_copy(is_packing ? packed : user_data, is_packing ? user_data : packed, byte_count);
}

ALWAYS_INLINE void copy_rows(char *user_data, ptrdiff_t user_stride, char *packed,
                             size_t packed_stride, size_t row_bytes, size_t row_count,
                             bool is_packing)
{
    if (is_packing) {
        cartneigh_copy_rows(packed, (ptrdiff_t) packed_stride, user_data, user_stride, row_bytes,
                            row_count);
    } else {
        cartneigh_copy_rows(user_data, user_stride, packed, (ptrdiff_t) packed_stride, row_bytes,
                            row_count);
    }
}

/** Consecutive iterations of a loop. */
typedef struct {
    char *origin, *packed; /**< of the first iteration */
    ptrdiff_t extent;
    size_t packed_stride, count;
} iterations_t;

static void copy_iterations(const dt_elem_desc_t *first_element, iterations_t iterations,
                            bool is_packing);

/**
 * Copy all of `tile`, one element of the loop's body at a time. Of the tile's iterations and an
 * element's own repetitions, the longer sequence becomes the inner loop.
 *
 * @param element  The first element of the body.
 */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is below CARTNEIGH_MAX_LOOP_DEPTH. */
static void copy_tile(const dt_elem_desc_t *element, const iterations_t *tile, bool is_packing)
{
    enum { MIN_INNER_COUNT = 16 };
    for (char *packed = tile->packed; OPAL_DATATYPE_END_LOOP != element->elem.common.type;) {
        const bool is_data = cartneigh_element_is_data(element);
        const dt_elem_desc_t *last_element = is_data ? element : element + element->loop.items;
        const iterations_t repetitions
            = is_data
                  ? (iterations_t) {tile->origin + element->elem.disp, packed, element->elem.extent,
                                    cartneigh_element_get_row_bytes(element), element->elem.count}
                  : (iterations_t) {tile->origin, packed, element->loop.extent,
                                    last_element->end_loop.size, element->loop.loops};
        const bool is_interchanged
            = repetitions.count < MIN_INNER_COUNT && repetitions.count < tile->count;
        const iterations_t *outer = is_interchanged ? &repetitions : tile;
        iterations_t inner = is_interchanged ? *tile : repetitions;

        inner.origin = repetitions.origin;
        inner.packed = packed;
        for (size_t i = 0; i < outer->count;
             i++, inner.origin += outer->extent, inner.packed += outer->packed_stride) {
            if (is_data) {
                copy_rows(inner.origin, inner.extent, inner.packed, inner.packed_stride,
                          repetitions.packed_stride, inner.count, is_packing);
            } else {
                copy_iterations(element + 1, inner, is_packing);
            }
        }
        packed += repetitions.count * repetitions.packed_stride;
        element = last_element + 1;
    }
}

/** Copy all `iterations` of the loop whose body starts at `first_element`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void copy_iterations(const dt_elem_desc_t *first_element, iterations_t iterations,
                            bool is_packing)
{
    /* A tile must stay in the L1 cache, where a large stride may map all its rows to one set. */
    enum { TILE_BYTES = 8 * 1024, MIN_TILE_COUNT = 8 };
    const size_t span = (size_t) labs(iterations.extent) + iterations.packed_stride;
    const size_t tile_count = iterations.count * span <= TILE_BYTES ? iterations.count
                              : span * MIN_TILE_COUNT < TILE_BYTES  ? TILE_BYTES / span
                                                                    : MIN_TILE_COUNT;
    for (size_t remaining_count = iterations.count; remaining_count > 0;
         remaining_count -= iterations.count) {
        iterations.count = remaining_count < tile_count ? remaining_count : tile_count;
        copy_tile(first_element, &iterations, is_packing);
        iterations.origin += (ptrdiff_t) iterations.count * iterations.extent;
        iterations.packed += iterations.count * iterations.packed_stride;
    }
}

/**
 * If `iterator` is at the start of an iteration of its innermost loop, and several iterations fit
 * in `byte_count`, copy all that fit and advance to the end of the last.
 *
 * @return The number of bytes copied.
 */
ALWAYS_INLINE size_t transfer_iterations(cartneigh_iterator_t *iterator, char *packed,
                                         size_t byte_count, bool is_packing)
{
    enum { MIN_ITERATION_COUNT = 3 };
    cartneigh_loop_t *loop = &iterator->loops[iterator->depth - 1];
    if (iterator->element != loop->first_element
        || loop->remaining_iterations < MIN_ITERATION_COUNT) {
        return 0;
    }
    const size_t iteration_bytes = loop->end_element->end_loop.size;
    if (byte_count < MIN_ITERATION_COUNT * iteration_bytes) {
        return 0;
    }
    const size_t count = loop->remaining_iterations * iteration_bytes <= byte_count
                             ? loop->remaining_iterations
                             : byte_count / iteration_bytes;
    copy_iterations(loop->first_element,
                    (iterations_t) {iterator->origin, packed, loop->extent, iteration_bytes, count},
                    is_packing);
    iterator->origin += (ptrdiff_t) (count - 1) * loop->extent;
    iterator->element = loop->end_element;
    loop->remaining_iterations -= count - 1;
    return count * iteration_bytes;
}

/**
 * Copy whole data elements while they fit in `byte_count`. An indexed type is a long list of them,
 * with one or two rows each. `iterator` must be at the start of an element.
 *
 * @return The number of bytes copied.
 */
ALWAYS_INLINE size_t transfer_elements(cartneigh_iterator_t *iterator, char *packed,
                                       size_t byte_count, bool is_packing)
{
    const dt_elem_desc_t *element = iterator->element;
    char *const origin = iterator->origin;
    size_t offset = 0;
    for (; cartneigh_element_is_data(element); element++) {
        const size_t row_bytes = cartneigh_element_get_row_bytes(element),
                     row_count = element->elem.count;
        char *const first_row = origin + element->elem.disp;
        if (row_count * row_bytes > byte_count - offset) {
            break;
        }
        if (1 == row_count) {
            copy_bytes(first_row, packed + offset, row_bytes, is_packing);
        } else if (2 == row_count) {
            char *const second_row = first_row + element->elem.extent;
            copy_bytes(first_row, packed + offset, row_bytes, is_packing);
            copy_bytes(second_row, packed + offset + row_bytes, row_bytes, is_packing);
        } else {
            copy_rows(first_row, element->elem.extent, packed + offset, row_bytes, row_bytes,
                      row_count, is_packing);
        }
        offset += row_count * row_bytes;
    }
    iterator->element = element;
    return offset;
}

/**
 * Copy up to `byte_count` bytes of `row_count` rows, resuming at the iterator's `row_index` and
 * `row_offset`.
 *
 * @return The number of bytes copied.
 */
ALWAYS_INLINE size_t transfer_rows(cartneigh_iterator_t *iterator, char *first_row,
                                   ptrdiff_t stride, size_t row_bytes, size_t row_count,
                                   char *packed, size_t byte_count, bool is_packing)
{
    size_t remaining_bytes = byte_count;
    while (remaining_bytes > 0 && iterator->row_index < row_count) {
        char *user_data = first_row + (ptrdiff_t) iterator->row_index * stride;
        size_t copied_bytes;
        if (0 == iterator->row_offset && remaining_bytes >= row_bytes) {
            const size_t remaining_rows = row_count - iterator->row_index;
            const size_t complete_rows = remaining_rows * row_bytes <= remaining_bytes
                                             ? remaining_rows
                                             : remaining_bytes / row_bytes;
            copy_rows(user_data, stride, packed, row_bytes, row_bytes, complete_rows, is_packing);
            iterator->row_index += complete_rows;
            copied_bytes = complete_rows * row_bytes;
        } else {
            copied_bytes = remaining_bytes < row_bytes - iterator->row_offset
                               ? remaining_bytes
                               : row_bytes - iterator->row_offset;
            copy_bytes(user_data + iterator->row_offset, packed, copied_bytes, is_packing);
            iterator->row_offset += copied_bytes;
            if (iterator->row_offset == row_bytes) {
                iterator->row_offset = 0;
                iterator->row_index++;
            }
        }
        packed += copied_bytes;
        remaining_bytes -= copied_bytes;
    }
    return byte_count - remaining_bytes;
}

static inline void enter_loop(cartneigh_iterator_t *iterator, const dt_elem_desc_t *first_element,
                              const dt_elem_desc_t *end_element, size_t count, ptrdiff_t extent)
{
    iterator->element = first_element;
    iterator->loops[iterator->depth++]
        = (cartneigh_loop_t) {first_element, end_element, iterator->origin, count, extent};
}

static inline void end_iteration(cartneigh_iterator_t *iterator)
{
    const int top_index = iterator->depth - 1;
    if (--iterator->loops[top_index].remaining_iterations > 0) {
        iterator->origin += iterator->loops[top_index].extent;
        iterator->element = iterator->loops[top_index].first_element;
    } else {
        iterator->origin = iterator->loops[top_index].origin;
        iterator->element++;
        iterator->depth--;
    }
}

ALWAYS_INLINE void transfer_strided(cartneigh_iterator_t *iterator, char *packed, size_t byte_count,
                                    bool is_packing)
{
    const cartneigh_region_t *region = iterator->region;
    const ompi_datatype_t *type = region->type;
    if (0 == iterator->region_offset) {
        iterator->origin = iterator->base + region->offset;
        iterator->row_index = iterator->row_offset = 0;
        iterator->depth = 0;
        const dt_type_desc_t *description = cartneigh_datatype_get_description(type);
        enter_loop(iterator, description->desc, description->desc + description->used,
                   (size_t) region->count, cartneigh_datatype_get_extent(type));
    }
    if (cartneigh_datatype_has_contiguous_elements(type)) {
        transfer_rows(iterator, iterator->origin + cartneigh_datatype_get_true_lb(type),
                      cartneigh_datatype_get_extent(type), cartneigh_datatype_get_size(type),
                      (size_t) region->count, packed, byte_count, is_packing);
        return;
    }
    for (char *const end = packed + byte_count; packed < end;) {
        if (0 == iterator->row_index && 0 == iterator->row_offset) {
            packed += transfer_iterations(iterator, packed, (size_t) (end - packed), is_packing);
            packed += transfer_elements(iterator, packed, (size_t) (end - packed), is_packing);
        }
        const dt_elem_desc_t *element = iterator->element;
        if (OPAL_DATATYPE_LOOP == element->elem.common.type) {
            enter_loop(iterator, element + 1, element + element->loop.items, element->loop.loops,
                       element->loop.extent);
        } else if (OPAL_DATATYPE_END_LOOP == element->elem.common.type) {
            end_iteration(iterator);
        } else {
            packed
                += transfer_rows(iterator, iterator->origin + element->elem.disp,
                                 element->elem.extent, cartneigh_element_get_row_bytes(element),
                                 element->elem.count, packed, (size_t) (end - packed), is_packing);
            if (iterator->row_index == element->elem.count) {
                iterator->row_index = 0;
                iterator->element++;
            }
        }
    }
}

ALWAYS_INLINE void transfer_regions(cartneigh_iterator_t *iterator, char *packed, size_t byte_count,
                                    bool is_packing)
{
    while (byte_count > 0) {
        const cartneigh_region_t *region = iterator->region;
        const size_t remaining_bytes = region->bytes - iterator->region_offset,
                     chunk_bytes = byte_count < remaining_bytes ? byte_count : remaining_bytes;
        if (CARTNEIGH_LAYOUT_CONTIGUOUS == region->layout) {
            copy_bytes(iterator->base + region->offset + iterator->region_offset, packed,
                       chunk_bytes, is_packing);
        } else if (CARTNEIGH_LAYOUT_STRIDED == region->layout) {
            transfer_strided(iterator, packed, chunk_bytes, is_packing);
        } else {
            assert(0 == iterator->region_offset);
            cartneigh_opaque_region_transfer(iterator->base, region, packed, chunk_bytes,
                                             is_packing);
        }
        packed += chunk_bytes;
        byte_count -= chunk_bytes;
        iterator->region_offset += chunk_bytes;
        if (chunk_bytes == remaining_bytes) {
            iterator->region++;
            iterator->region_offset = 0;
        }
    }
}

void cartneigh_iterator_pack(cartneigh_iterator_t *iterator, char *packed, size_t byte_count)
{
    transfer_regions(iterator, packed, byte_count, true);
}

void cartneigh_iterator_unpack(cartneigh_iterator_t *iterator, const char *packed,
                               size_t byte_count)
{
    transfer_regions(iterator, (char *) packed, byte_count, false);
}

static __opal_attribute_noinline__ void
copy_strided(cartneigh_iterator_t *writer, cartneigh_iterator_t *reader, size_t byte_count)
{
    /*
     * Large copies are up to 25% slower through `stack_bounce`, so one thread at a time uses the
     * larger `static_bounce`.
     */
    alignas(64) static char static_bounce[4096];
    static atomic_flag is_static_bounce_used;
    alignas(64) char stack_bounce[1920];
    const bool has_static_bounce
        = byte_count > sizeof(stack_bounce)
          && !atomic_flag_test_and_set_explicit(&is_static_bounce_used, memory_order_acquire);
    char *bounce = has_static_bounce ? static_bounce : stack_bounce;
    const size_t capacity = has_static_bounce ? sizeof(static_bounce) : sizeof(stack_bounce);
    for (size_t chunk_bytes; byte_count > 0; byte_count -= chunk_bytes) {
        chunk_bytes = byte_count < capacity ? byte_count : capacity;
        cartneigh_iterator_pack(reader, bounce, chunk_bytes);
        cartneigh_iterator_unpack(writer, bounce, chunk_bytes);
    }
    if (has_static_bounce) {
        atomic_flag_clear_explicit(&is_static_bounce_used, memory_order_release);
    }
}

void cartneigh_region_copy(char *destination_base, const cartneigh_region_t *destination,
                           char *source_base, const cartneigh_region_t *source, size_t byte_count)
{
    cartneigh_iterator_t reader, writer;
    cartneigh_iterator_init(&reader, source_base, source);
    cartneigh_iterator_init(&writer, destination_base, destination);
    if (0 == byte_count) {
        return;
    }
    if (CARTNEIGH_LAYOUT_CONTIGUOUS == destination->layout) {
        cartneigh_iterator_pack(&reader, destination_base + destination->offset, byte_count);
    } else if (CARTNEIGH_LAYOUT_CONTIGUOUS == source->layout) {
        cartneigh_iterator_unpack(&writer, source_base + source->offset, byte_count);
    } else if (CARTNEIGH_LAYOUT_OPAQUE == source->layout
               || CARTNEIGH_LAYOUT_OPAQUE == destination->layout) {
        cartneigh_opaque_region_copy(destination_base, destination, source_base, source,
                                     byte_count);
    } else {
        copy_strided(&writer, &reader, byte_count);
    }
}

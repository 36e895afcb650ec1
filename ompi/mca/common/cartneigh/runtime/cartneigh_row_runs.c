/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_row_runs.h"

#include "opal/util/minmax.h"

/*
 * A reader of narrow rows would fetch more cache lines from their owner's core than the packed
 * data have.
 */
enum { MIN_MEAN_ROW_BYTES = 128, MIN_MEAN_RUN_BYTES = 1024 };

typedef struct {
    uintptr_t base;
    cartneigh_row_run_t *runs;
    size_t remaining_run_count, remaining_row_count;
    cartneigh_run_summary_t summary;
} run_list_t;

/** @return The offset of the lowest byte of `run` from its first row. */
static ptrdiff_t get_lowest_offset(const cartneigh_row_run_t *run)
{
    return run->stride < 0 ? (ptrdiff_t) (run->row_count - 1) * run->stride : 0;
}

static size_t get_span_bytes(const cartneigh_row_run_t *run)
{
    return (run->row_count - 1) * (size_t) labs(run->stride) + run->row_bytes;
}

/** @return false if `list` has reached a limit. */
static bool append_run(run_list_t *list, ptrdiff_t offset, size_t row_bytes, size_t row_count,
                       ptrdiff_t stride)
{
    const cartneigh_row_run_t run = {list->base + (uintptr_t) offset, row_bytes, row_count, stride};
    const ptrdiff_t begin = offset + get_lowest_offset(&run);

    if (0 == list->remaining_run_count || row_count > list->remaining_row_count) {
        return false;
    }
    list->remaining_run_count--;
    list->remaining_row_count -= row_count;
    if (0 == row_bytes * row_count) {
        return true;
    }
    if (NULL != list->runs) {
        list->runs[list->summary.run_count] = run;
    }
    list->summary.run_count++;
    list->summary.begin = opal_min(list->summary.begin, begin);
    list->summary.end = opal_max(list->summary.end, begin + (ptrdiff_t) get_span_bytes(&run));
    return true;
}

/** Append `count` iterations of the loop whose body starts at `body`. @return As append_run(). */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is below CARTNEIGH_MAX_LOOP_DEPTH. */
static bool append_loop(run_list_t *list, const dt_elem_desc_t *body, ptrdiff_t origin,
                        size_t count, ptrdiff_t extent)
{
    for (size_t i = 0; i < count; i++, origin += extent) {
        for (const dt_elem_desc_t *element = body;
             OPAL_DATATYPE_END_LOOP != element->elem.common.type; element++) {
            const bool is_data = cartneigh_element_is_data(element);

            if (is_data ? !append_run(list, origin + element->elem.disp,
                                      cartneigh_element_get_row_bytes(element), element->elem.count,
                                      element->elem.extent)
                        : !append_loop(list, element + 1, origin, element->loop.loops,
                                       element->loop.extent)) {
                return false;
            }
            element += is_data ? 0 : element->loop.items;
        }
    }
    return true;
}

/** @return As append_run(); false also if `region` is opaque. */
static bool append_region(run_list_t *list, const cartneigh_region_t *region)
{
    const ompi_datatype_t *type = region->type;

    if (CARTNEIGH_LAYOUT_STRIDED != region->layout) {
        return CARTNEIGH_LAYOUT_CONTIGUOUS == region->layout
               && append_run(list, region->offset, region->bytes, 1, 0);
    }
    if (cartneigh_datatype_has_contiguous_elements(type)) {
        return append_run(list, region->offset + cartneigh_datatype_get_true_lb(type),
                          cartneigh_datatype_get_size(type), (size_t) region->count,
                          cartneigh_datatype_get_extent(type));
    }
    return append_loop(list, cartneigh_datatype_get_description(type)->desc, region->offset,
                       (size_t) region->count, cartneigh_datatype_get_extent(type));
}

cartneigh_run_summary_t cartneigh_list_row_runs(const char *base, const cartneigh_region_t *regions,
                                                size_t bytes, cartneigh_row_run_t *runs)
{
    run_list_t list = {.base = (uintptr_t) base,
                       .runs = runs,
                       .remaining_run_count = bytes / MIN_MEAN_RUN_BYTES,
                       .remaining_row_count = bytes / MIN_MEAN_ROW_BYTES,
                       .summary = {.begin = PTRDIFF_MAX, .end = PTRDIFF_MIN}};

    for (size_t offset = 0; offset < bytes; offset += regions++->bytes) {
        if (!append_region(&list, regions)) {
            return (cartneigh_run_summary_t) {};
        }
    }
    return list.summary;
}

/** Copy the rows of `run`, which start at `rows` in this process, to `destination`. */
static void unpack_run(cartneigh_iterator_t *destination, const char *rows,
                       const cartneigh_row_run_t *run)
{
    /* Short rows are collected in the L1 cache first, so that their misses overlap. */
    alignas(64) char tile[4096];
    const size_t tile_row_count = sizeof(tile) / run->row_bytes;

    for (size_t remaining_count = run->row_count, count; remaining_count > 0;
         remaining_count -= count, rows += (ptrdiff_t) count * run->stride) {
        count = opal_max(opal_min(tile_row_count, remaining_count), (size_t) 1);
        if (count > 1) {
            cartneigh_copy_rows(tile, (ptrdiff_t) run->row_bytes, rows, run->stride, run->row_bytes,
                                count);
        }
        cartneigh_iterator_unpack(destination, count > 1 ? tile : rows, count * run->row_bytes);
    }
}

bool cartneigh_unpack_peer_runs(cartneigh_iterator_t *destination, opal_common_nodemem_peer_t *peer,
                                const cartneigh_row_run_t *runs, size_t run_count)
{
    for (size_t i = 0; i < run_count; i++) {
        const cartneigh_row_run_t run = runs[i];
        const ptrdiff_t lowest_offset = get_lowest_offset(&run);
        void *handle;
        const char *span = opal_common_nodemem_map(peer, run.address + (uintptr_t) lowest_offset,
                                                   get_span_bytes(&run), &handle);
        if (NULL == span) {
            return false;
        }
        unpack_run(destination, span - lowest_offset, &run);
        opal_common_nodemem_unmap(handle);
    }
    return true;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_section_layout.h"

enum { CACHE_LINE = 64 };

/**
 * Store the `part_count` offsets that divide the `bytes` from `begin` evenly, at multiples of a
 * unit and if possible of a cache line.
 */
static void divide_evenly(ptrdiff_t *offsets, ptrdiff_t begin, size_t bytes, size_t unit_bytes,
                          int part_count)
{
    offsets[0] = begin;
    if (1 == part_count) {
        return;
    }
    const size_t granularity = 0 == CACHE_LINE % unit_bytes ? CACHE_LINE : unit_bytes;
    const size_t granule_count = (bytes + granularity - 1) / granularity;
    const size_t quotient = granule_count / (size_t) part_count,
                 remainder = granule_count % (size_t) part_count;

    /* Part i starts at granule ceil(i * granule_count / part_count). */
    size_t granule = 0, carry = (size_t) part_count - 1;
    for (int i = 1; i < part_count; i++) {
        carry += remainder;
        granule += quotient + (carry >= (size_t) part_count);
        carry -= carry >= (size_t) part_count ? (size_t) part_count : 0;
        offsets[i]
            = begin + (ptrdiff_t) (granule * granularity < bytes ? granule * granularity : bytes);
    }
}

static void compute_slice_offsets(const cartneigh_section_layout_t *layout, size_t bytes,
                                  size_t unit_bytes, ptrdiff_t *vector)
{
    /* The slices' offsets start at the end of the table, and move down as their lines are added. */
    ptrdiff_t *slices = vector + layout->section_count - layout->slice_count;

    divide_evenly(slices, 0, bytes, unit_bytes, layout->slice_count);
    slices[layout->slice_count] = (ptrdiff_t) bytes;
    for (int s = 0; s < layout->divided_slices.end; s++) {
        const int part_count = s < layout->divided_slices.begin ? 1 : layout->line_count;
        divide_evenly(vector, slices[s], (size_t) (slices[s + 1] - slices[s]), unit_bytes,
                      part_count);
        vector += part_count;
    }
}

/** Compute the offsets in the space with all blocks, and in that with only this rank's. */
static void compute_block_offsets(const cartneigh_section_layout_t *layout,
                                  const cartneigh_problem_t *problem, size_t chunk_count,
                                  bool is_last, ptrdiff_t *all_blocks, ptrdiff_t *own_block)
{
    const int rank_count = layout->section_count;
    const size_t equal_bytes = NULL == problem->sizes ? problem->bytes / (size_t) rank_count : 0;
    ptrdiff_t packed_offset = 0;

    for (int rank = 0; rank < rank_count; rank++) {
        const size_t block_bytes = NULL == problem->sizes ? equal_bytes : problem->sizes[rank];
        const size_t chunk_bytes
            = 1 == chunk_count ? 0
                               : cartneigh_block_get_chunk_bytes(problem, block_bytes, chunk_count);
        const size_t last_bytes = block_bytes - (chunk_count - 1) * chunk_bytes;
        const ptrdiff_t preceding_bytes = is_last ? (ptrdiff_t) (block_bytes - last_bytes) : 0;
        const ptrdiff_t bytes = (ptrdiff_t) (is_last ? last_bytes : chunk_bytes);
        ptrdiff_t *bounds = &all_blocks[cartneigh_section_layout_get_block_index(layout, rank)];

        bounds[0] = (NULL == problem->offsets ? packed_offset : problem->offsets[rank])
                    + (problem->is_staged_by_chunk ? 0 : preceding_bytes);
        bounds[1] = bounds[0] + bytes;
        packed_offset += (ptrdiff_t) (problem->is_staged_by_chunk ? last_bytes : block_bytes);
        if (rank == layout->rank) {
            own_block[0] = preceding_bytes;
            own_block[1] = preceding_bytes + bytes;
        }
    }
}

void cartneigh_section_layout_compute_offsets(const cartneigh_section_layout_t *layout,
                                              const cartneigh_problem_t *problem,
                                              cartneigh_chunking_t chunking, bool is_last,
                                              ptrdiff_t *table,
                                              cartneigh_section_offsets_t *offsets)
{
    offsets->vector = table;
    if (NULL == layout->rank_of_section) {
        compute_slice_offsets(layout,
                              is_last ? problem->bytes - (chunking.count - 1) * chunking.bytes
                                      : chunking.bytes,
                              problem->unit_bytes, table);
        offsets->input = offsets->output = table;
        offsets->has_input_stride = offsets->has_output_stride = false;
        return;
    }
    ptrdiff_t *own_block = table + layout->section_count + 1, *all_blocks = own_block + 2;
    compute_block_offsets(layout, problem, chunking.count, is_last, all_blocks, own_block);
    table[0] = 0;
    for (int i = 0; i < layout->section_count; i++) {
        const ptrdiff_t *bounds = &all_blocks[cartneigh_section_layout_get_block_index(
            layout, layout->rank_of_section[i])];
        table[i + 1] = table[i] + bounds[1] - bounds[0];
    }
    const bool is_gather = cartneigh_collective_gathers(problem->collective);
    offsets->input = is_gather ? own_block : all_blocks;
    offsets->output = is_gather ? all_blocks : own_block;
    offsets->has_input_stride = !is_last && (is_gather || !problem->is_staged_by_chunk);
    offsets->has_output_stride = !is_last && (!is_gather || !problem->is_staged_by_chunk);
}

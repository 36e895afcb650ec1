/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Computes the byte offsets of the sections that cartneigh_partition.h defines. */

#ifndef CARTNEIGH_SECTION_LAYOUT_H
#define CARTNEIGH_SECTION_LAYOUT_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_problem.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_template.h"

/** What the sections of one rank's template are. */
typedef struct {
    int section_count;
    int rank;

    /* Without blocks. */
    int slice_count, line_count;
    cartneigh_interval_t divided_slices; /**< these have a section per line, and the others one */

    /* With blocks. */
    int *rank_of_section; /**< NULL without blocks */
    bool is_packed; /**< there is one chunk, and in the user's buffer no gap between its blocks */
} cartneigh_section_layout_t;

/**
 * The space with all blocks has them in rank order, each followed by a section for the gap unless
 * `layout->is_packed`.
 * @return the index of the block of `rank` among the sections of that space.
 */
static inline int cartneigh_section_layout_get_block_index(const cartneigh_section_layout_t *layout,
                                                           int rank)
{
    return layout->is_packed ? rank : 2 * rank;
}

/** @return the entries that cartneigh_section_layout_compute_offsets() needs in its `table`. */
static inline int
cartneigh_section_layout_get_table_length(const cartneigh_section_layout_t *layout)
{
    return NULL == layout->rank_of_section ? layout->section_count + 1
                                           : 3 * layout->section_count + 3;
}

/**
 * Compute the offsets for the last chunk of `problem` if `is_last`, else for its first.
 * @param[out] table the memory that the arrays of `offsets` point into
 * @param[out] offsets all fields but `work`
 */
void cartneigh_section_layout_compute_offsets(const cartneigh_section_layout_t *layout,
                                              const cartneigh_problem_t *problem,
                                              cartneigh_chunking_t chunking, bool is_last,
                                              ptrdiff_t *table,
                                              cartneigh_section_offsets_t *offsets);

#endif

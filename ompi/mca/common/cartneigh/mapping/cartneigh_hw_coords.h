/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The position of each rank in the hardware hierarchy: its node, socket, NUMA domain and so
 * on. Level 0 is the outermost. A *slot* is an index into a sorted layout.
 */

#ifndef CARTNEIGH_HW_COORDS_H
#define CARTNEIGH_HW_COORDS_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

enum { CARTNEIGH_MAX_HW_LEVELS = 8 };

/** Consists of ints only, so that it can be gathered as MPI_INT. */
typedef struct {
    /** For each level, a non-negative identifier of the unit that contains the rank. */
    int units[CARTNEIGH_MAX_HW_LEVELS];
    int rank;
} cartneigh_hw_coords_t;

typedef struct {
    int rank_count, level_count;
    cartneigh_hw_coords_t *coords; /**< `rank_count` entries, which the caller owns */
} cartneigh_hw_layout_t;

/** Sort `layout` stably by units, level 0 first. @return false if allocation fails. */
CARTNEIGH_EXPORT bool cartneigh_hw_layout_sort(cartneigh_hw_layout_t *layout);

/**
 * @return the outermost level at which slots `a` and `b` are in different units, or
 *     `layout->level_count` if there is none.
 */
static inline int cartneigh_hw_layout_get_split_level(const cartneigh_hw_layout_t *layout, int a,
                                                      int b)
{
    int level = 0;
    while (level < layout->level_count
           && layout->coords[a].units[level] == layout->coords[b].units[level]) {
        level++;
    }
    return level;
}

/**
 * Count the levels of the sorted `layout`, from level 0 on, whose units all have equally many
 * ranks.
 * @param[out] counts for each of these levels, the units per parent unit; then one more entry, the
 *     ranks per innermost such unit
 */
CARTNEIGH_EXPORT int cartneigh_hw_layout_count_uniform_levels(const cartneigh_hw_layout_t *layout,
                                                              int *counts);

#endif

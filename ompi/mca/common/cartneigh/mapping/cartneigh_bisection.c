/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Recursive coordinate bisection.
 *
 * M. J. Berger and S. H. Bokhari: A Partitioning Strategy for Nonuniform Problems on
 * Multiprocessors. IEEE Transactions on Computers, 1987.
 *
 * Split a range of slots at the unit boundary nearest to its middle, and its cells in the same
 * proportion, across the dimension k with the smallest cut_weights[k] / range, where range is the
 * cells' extent in k. Recurse until a range is within one unit.
 *
 * Example: a non-periodic 2x4 grid with unit offsets, on nodes of 3 and 5 ranks. The split is
 * across dimension 1, whose range is 4. The first node gets cells 0, 4 and 1, which cuts 3 edges;
 * the identity cuts 4.
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_bisection.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int cell, coordinate;
} entry_t;

typedef struct {
    const cartneigh_weighted_stencil_t *stencil;
    const cartneigh_hw_layout_t *layout;
    entry_t *entries;    /**< per slot */
    double *cut_weights; /**< per dimension, the weight per cell of a cut across it */
} bisection_t;

/** Store the coordinates in dimension `k` of slots `first` to `end` - 1. @return their range. */
static int project_cells(const bisection_t *bisection, int first, int end, int k)
{
    const cartneigh_weighted_stencil_t *stencil = bisection->stencil;
    int stride = 1, low = stencil->grid.dims[k], high = 0;
    for (int inner = k + 1; inner < stencil->grid.ndims; inner++) {
        stride *= stencil->grid.dims[inner];
    }
    for (entry_t *entry = bisection->entries + first; entry < bisection->entries + end; entry++) {
        entry->coordinate = entry->cell / stride % stencil->grid.dims[k];
        low = entry->coordinate < low ? entry->coordinate : low;
        high = entry->coordinate > high ? entry->coordinate : high;
    }
    return high - low + 1;
}

static int select_cut_dimension(const bisection_t *bisection, int first, int end)
{
    int best = 0;
    double min_cost = INFINITY;
    for (int k = 0; k < bisection->stencil->grid.ndims; k++) {
        const int range
            = bisection->stencil->grid.dims[k] > 1 ? project_cells(bisection, first, end, k) : 1;
        if (range > 1 && bisection->cut_weights[k] / range < min_cost) {
            min_cost = bisection->cut_weights[k] / range;
            best = k;
        }
    }
    return best;
}

static bool bisect(const bisection_t *bisection, int first, int end)
{
    const cartneigh_hw_layout_t *layout = bisection->layout;
    const int level = cartneigh_hw_layout_get_split_level(layout, first, end - 1);
    entry_t *entries = bisection->entries + first;
    if (!CARTNEIGH_SORT(entries, end - first, entry_t, cell)) {
        return false;
    }
    if (level == layout->level_count) {
        return true;
    }
    int middle = first;
    for (int i = first + 1; i < end; i++) {
        if (cartneigh_hw_layout_get_split_level(layout, i - 1, i) == level
            && labs(2L * i - first - end) < labs(2L * middle - first - end)) {
            middle = i;
        }
    }
    project_cells(bisection, first, end, select_cut_dimension(bisection, first, end));
    return CARTNEIGH_SORT(entries, end - first, entry_t, coordinate)
           && bisect(bisection, first, middle) && bisect(bisection, middle, end);
}

bool cartneigh_map_by_bisection(const cartneigh_weighted_stencil_t *stencil,
                                const cartneigh_hw_layout_t *layout, int group_size, int *cells)
{
    const bisection_t bisection
        = {stencil, layout, calloc((size_t) layout->rank_count, sizeof(entry_t)),
           calloc((size_t) stencil->grid.ndims + 1, sizeof(double))};
    bool ok = NULL != bisection.entries && NULL != bisection.cut_weights;
    for (int k = 0; ok && k < stencil->grid.ndims; k++) {
        for (int offset = 0; offset < stencil->offset_count; offset++) {
            bisection.cut_weights[k]
                += cartneigh_weighted_stencil_get_weight(stencil, offset)
                   * (double) labs(cartneigh_weighted_stencil_get_coord(stencil, offset, k));
        }
    }
    for (int slot = 0; ok && slot < layout->rank_count; slot++) {
        bisection.entries[slot].cell = cells[slot];
    }
    for (int first = 0; ok && first < layout->rank_count; first += group_size) {
        ok = bisect(&bisection, first, first + group_size);
    }
    for (int slot = 0; ok && slot < layout->rank_count; slot++) {
        cells[slot] = bisection.entries[slot].cell;
    }
    free(bisection.entries);
    free(bisection.cut_weights);
    return ok;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A grid whose ranks all have the same weighted offsets, as the user specifies them. This is
 * the input of rank mapping. Unlike in a detected cartneigh_stencil_t, offsets may be zero,
 * repeated or longer than the grid.
 */

#ifndef CARTNEIGH_WEIGHTED_STENCIL_H
#define CARTNEIGH_WEIGHTED_STENCIL_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_grid.h"

#include <stddef.h>

/** A view of arrays that the caller owns. */
typedef struct {
    cartneigh_grid_t grid;
    int offset_count;
    const int *offsets;    /**< `grid.ndims` ints each; NULL for the `grid.ndims` unit vectors */
    const double *weights; /**< one per offset; NULL if all are 1 */
    /** Of the mappings with the smallest cut, prefer the best one without wrap-around edges. */
    bool prefers_compact_blocks;
} cartneigh_weighted_stencil_t;

/** @return coordinate `k` of the offset with index `offset`. */
static inline long cartneigh_weighted_stencil_get_coord(const cartneigh_weighted_stencil_t *stencil,
                                                        int offset, int k)
{
    return NULL == stencil->offsets ? offset == k
                                    : stencil->offsets[(size_t) offset * stencil->grid.ndims + k];
}

/** @return the weight of the offset with index `offset`. */
static inline double
cartneigh_weighted_stencil_get_weight(const cartneigh_weighted_stencil_t *stencil, int offset)
{
    return NULL == stencil->weights ? 1 : stencil->weights[offset];
}

/**
 * Add `sign` (1 or -1) times the offset with index `offset` to the coordinates of `rank`.
 * @return the resulting rank, or -1 past a non-periodic boundary.
 */
static inline int cartneigh_weighted_stencil_shift(const cartneigh_weighted_stencil_t *stencil,
                                                   int rank, int offset, int sign)
{
    const cartneigh_grid_t grid = stencil->grid;
    int shifted = 0;
    for (int k = grid.ndims - 1, stride = 1; k >= 0; stride *= grid.dims[k--]) {
        const int coord = cartneigh_grid_shift_coord(
            grid, k, rank / stride % grid.dims[k],
            sign * cartneigh_weighted_stencil_get_coord(stencil, offset, k));
        if (coord < 0) {
            return -1;
        }
        shifted += coord * stride;
    }
    return shifted;
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The Cartesian grid type and its coordinate arithmetic. Ranks are numbered in row-major
 * order, as in MPI_Cart_create.
 */

#ifndef CARTNEIGH_GRID_H
#define CARTNEIGH_GRID_H

/** A view, passed by value, of arrays that the caller owns. Any `ndims` >= 0 is valid. */
typedef struct {
    int ndims;
    const int *dims, *periods;
} cartneigh_grid_t;

/** @return whether all dimensions of `grid` are positive and their product is <= `max_size`. */
static inline bool cartneigh_grid_fits(cartneigh_grid_t grid, int max_size)
{
    for (int k = 0; k < grid.ndims && max_size > 0; k++) {
        max_size = grid.dims[k] > 0 ? max_size / grid.dims[k] : 0;
    }
    return max_size > 0;
}

/** @return the number of ranks in `grid`, which must fit an int. */
static inline int cartneigh_grid_get_size(cartneigh_grid_t grid)
{
    int size = 1;
    for (int k = 0; k < grid.ndims; k++) {
        size *= grid.dims[k];
    }
    return size;
}

/** Store the `grid.ndims` coordinates of `rank` in `coords`. */
static inline void cartneigh_grid_get_coords(cartneigh_grid_t grid, int rank, int *coords)
{
    for (int k = grid.ndims - 1; k >= 0; k--) {
        coords[k] = rank % grid.dims[k];
        rank /= grid.dims[k];
    }
}

/** @return coordinate `from` + `offset` in dimension `k`, or -1 past a non-periodic boundary. */
static inline int cartneigh_grid_shift_coord(cartneigh_grid_t grid, int k, int from, long offset)
{
    const long to = from + offset, size = grid.dims[k];
    if (to >= 0 && to < size) {
        return (int) to;
    }
    return grid.periods[k] ? (int) ((to % size + size) % size) : -1;
}

/**
 * @return the shortest offset from coordinate `from` to `to` in dimension `k`; positive on a tie.
 */
static inline int cartneigh_grid_get_shortest_offset(cartneigh_grid_t grid, int k, int from, int to)
{
    const int size = grid.dims[k];
    if (!grid.periods[k]) {
        return to - from;
    }
    const int forward = to >= from ? to - from : to - from + size;
    return forward <= size / 2 ? forward : forward - size;
}

#endif

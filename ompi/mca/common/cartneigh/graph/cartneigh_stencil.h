/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A detected stencil: a topology in which all ranks of a grid have the same neighbor offsets
 * (an isomorphic neighborhood). t, C and V are defined in cartneigh_stencil_routes.c.
 */

#ifndef CARTNEIGH_STENCIL_H
#define CARTNEIGH_STENCIL_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_grid.h"
#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

#include <stdio.h>

/** Detection handles grids with at most this many dimensions of a size greater than 1. */
enum { CARTNEIGH_MAX_DIMS = 8 };

typedef struct {
    int coords[CARTNEIGH_MAX_DIMS];
} cartneigh_offset_t;

/** Storage for the arrays of a stencil's grid, and the bounding box of its offsets. */
typedef struct {
    int ndims;
    int dims[CARTNEIGH_MAX_DIMS];
    int periods[CARTNEIGH_MAX_DIMS]; /**< 0 or 1 */
    int reach[CARTNEIGH_MAX_DIMS];   /**< the largest absolute coordinate of an offset */
} cartneigh_stencil_bounds_t;

/**
 * Every rank has an edge for each offset that stays inside the grid, and no other edge except to
 * itself. The owner frees `offsets.data`.
 */
typedef struct {
    cartneigh_stencil_bounds_t bounds;
    CARTNEIGH_ARRAY(cartneigh_offset_t) offsets; /**< shortest form, distinct and non-zero */

    /* Set by cartneigh_stencil_analyze(). */
    int dim_order[CARTNEIGH_MAX_DIMS]; /**< the dimensions, by ascending number of rounds */
    int round_count;                   /**< C */
    int volume;                        /**< V of the alltoall */
    bool
        forwarders_connected; /**< each forwarder is provably in its bundle's connected component */
} cartneigh_stencil_t;

/**
 * Copy `grid` into `bounds`, without its dimensions of size 1, and with a reach of 0.
 * @return false if more than CARTNEIGH_MAX_DIMS dimensions remain.
 */
bool cartneigh_stencil_bounds_init(cartneigh_stencil_bounds_t *bounds, cartneigh_grid_t grid);

/** @return the grid stored in `bounds`, which is valid as long as `bounds` is. */
static inline cartneigh_grid_t
cartneigh_stencil_bounds_get_grid(const cartneigh_stencil_bounds_t *bounds)
{
    return (cartneigh_grid_t) {bounds->ndims, bounds->dims, bounds->periods};
}

/**
 * Derive the other members of `stencil` from its bounds and offsets.
 * @return false if allocation fails.
 */
bool cartneigh_stencil_analyze(cartneigh_stencil_t *stencil);

/** Print, for example, "stencil of 8 offsets on a 4x4 grid (periodic, non-periodic)". */
void cartneigh_stencil_print(const cartneigh_stencil_t *stencil, FILE *file);

/** @return whether combining by dimension needs fewer messages than direct sending: C < t. */
static inline bool cartneigh_stencil_saves_messages(const cartneigh_stencil_t *stencil)
{
    return stencil->round_count < stencil->offsets.count;
}

/**
 * Check that routes along `stencil` stay within a connected component of `component_size` ranks, in
 * a communicator of `comm_size`. Ranks outside it need not call the collective at the same time.
 * @return false also if `stencil` is NULL or has no offsets.
 */
static inline bool cartneigh_stencil_is_usable(const cartneigh_stencil_t *stencil,
                                               int component_size, int comm_size)
{
    return NULL != stencil && stencil->offsets.count > 0
           && (stencil->forwarders_connected || component_size == comm_size);
}

/**
 * Compute the cut-off (t - C) / (V - t) from t = `neighbors`, C = `rounds` and V = `volume`.
 * Combining is faster for blocks of up to this ratio times the number of bytes that cost as much as
 * one message.
 * @return INFINITY if combining adds no volume.
 */
double cartneigh_stencil_get_cutoff(int neighbors, int rounds, int volume);

#endif

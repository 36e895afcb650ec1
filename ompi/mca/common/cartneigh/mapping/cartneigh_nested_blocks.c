/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Nested blocks: each hardware level splits the blocks of its parent level into equal blocks.
 *
 * After C. Niethammer and R. Rabenseifner: An MPI interface for application and hardware aware
 * Cartesian topology optimization. EuroMPI 2019, section 3.3. Here the grid is given, so the search
 * is over the block shapes that divide it. It maximizes the weight of the edges inside the blocks.
 * A block's *sides* are its extents.
 *
 * Example: a non-periodic 4x4x2 grid with unit offsets, on 4 nodes of 8 ranks. The identity gives
 * each node a 1x4x2 block and cuts 24 edges. Blocks of 2x2x2 cut 16.
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_nested_blocks.h"

#include <stdlib.h>
#include <string.h>

/* Bounds the offsets that one level's search evaluates. Only high-dimensional grids reach it. */
enum { MAX_EVALUATIONS = 1 << 22 };

typedef struct {
    const cartneigh_weighted_stencil_t *stencil;
    const int *outer; /**< the sides of the block to split */
    int *current, *best;
    double best_weight;
    long evaluation_count;
} search_t;

/** Count the coordinates in dimension `k` from which `step` stays in a block of that `side`. */
static double count_internal_steps(const cartneigh_weighted_stencil_t *stencil, int k, long step,
                                   int side)
{
    const int size = stencil->grid.dims[k], blocks = size / side;
    const long distance = stencil->grid.periods[k] ? labs(step) % size : labs(step);
    const long wrapped = stencil->grid.periods[k] ? side - (size - distance) : 0;
    return (double) blocks
           * (double) ((side > distance ? side - distance : 0) + (wrapped > 0 ? wrapped : 0));
}

static double get_internal_weight(const cartneigh_weighted_stencil_t *stencil, const int *sides)
{
    double sum = 0;
    for (int offset = 0; offset < stencil->offset_count; offset++) {
        double weight = cartneigh_weighted_stencil_get_weight(stencil, offset);
        for (int k = 0; k < stencil->grid.ndims; k++) {
            weight *= count_internal_steps(
                stencil, k, cartneigh_weighted_stencil_get_coord(stencil, offset, k), sides[k]);
        }
        sum += weight;
    }
    return sum;
}

/** Split the dimensions from `k` on, which have `volume` cells, into `block_count` blocks. */
static void search_splits(search_t *search, int k, int volume, int block_count)
{
    const int ndims = search->stencil->grid.ndims;
    for (; k < ndims && (1 == block_count || 1 == search->outer[k]); k++) {
        search->current[k] = search->outer[k];
    }
    if (k == ndims) {
        const double weight = get_internal_weight(search->stencil, search->current);
        search->evaluation_count += search->stencil->offset_count + 1;
        if (weight > search->best_weight * (1 + 1e-12) || search->best_weight < 0) {
            search->best_weight = weight;
            memcpy(search->best, search->current, (size_t) ndims * sizeof(int));
        }
        return;
    }
    const int side = search->outer[k];
    for (int n = side < block_count ? side : block_count;
         n >= 1 && search->evaluation_count < MAX_EVALUATIONS; n--) {
        if (0 == side % n && 0 == block_count % n && 0 == volume / side % (block_count / n)) {
            search->current[k] = side / n;
            search_splits(search, k + 1, volume / side, block_count / n);
        }
    }
}

/** `sides` are those of the grid, of each level's blocks, and of a cell. */
static int get_cell(const cartneigh_weighted_stencil_t *stencil, const int *counts, int level_count,
                    const int *sides, int slot)
{
    const int ndims = stencil->grid.ndims;
    int cell = 0;
    for (int level = level_count; level >= 0; slot /= counts[level--]) {
        const int *outer = sides + (size_t) level * ndims, *inner = outer + ndims;
        int block = slot % counts[level];
        for (int k = ndims - 1, stride = 1; k >= 0; stride *= stencil->grid.dims[k--]) {
            cell += block % (outer[k] / inner[k]) * inner[k] * stride;
            block /= outer[k] / inner[k];
        }
    }
    return cell;
}

bool cartneigh_map_nested_blocks(const cartneigh_weighted_stencil_t *stencil, const int *counts,
                                 int level_count, int *cells)
{
    const size_t ndims = (size_t) stencil->grid.ndims;
    const int count = cartneigh_grid_get_size(stencil->grid);
    int *sides = calloc(((size_t) level_count + 3) * ndims + 1, sizeof(int));
    if (NULL == sides) {
        return false;
    }
    for (size_t k = 0; k < ndims; k++) {
        sides[k] = stencil->grid.dims[k];
    }
    for (int level = 0, volume = count; level <= level_count; volume /= counts[level++]) {
        search_t search = {.stencil = stencil,
                           .outer = sides + level * ndims,
                           .best = sides + (level + 1) * ndims,
                           .current = sides + (level_count + 2) * ndims,
                           .best_weight = -1};
        search_splits(&search, 0, volume, counts[level]);
    }
    for (int slot = 0; slot < count; slot++) {
        cells[slot] = get_cell(stencil, counts, level_count, sides, slot);
    }
    free(sides);
    return true;
}

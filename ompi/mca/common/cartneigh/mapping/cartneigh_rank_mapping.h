/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Maps ranks to the cells of a grid so that the weight of the edges between nodes is small,
 * then that between sockets, and so on. A *cell* is a rank of the reordered communicator.
 */

#ifndef CARTNEIGH_RANK_MAPPING_H
#define CARTNEIGH_RANK_MAPPING_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_weighted_stencil.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_hw_coords.h"

/** For each hardware level, the total weight of the edges whose ends first differ at that level. */
typedef struct {
    double weights[CARTNEIGH_MAX_HW_LEVELS + 1];
} cartneigh_edge_cut_t;

typedef struct {
    int *cell_of_rank; /**< the caller frees it, also after a failure */
    bool is_identity;
    cartneigh_edge_cut_t cut, identity_cut;
} cartneigh_rank_mapping_t;

/** @return whether `a` is lexicographically smaller than `b` on the first `level_count` levels. */
bool cartneigh_edge_cut_is_smaller(const cartneigh_edge_cut_t *a, const cartneigh_edge_cut_t *b,
                                   int level_count);

/**
 * Make `mapping` the identity on the sorted `layout`, with cuts of 0.
 * @param[out] cells the cell of each slot
 * @return false if allocation fails or `cells` is NULL.
 */
bool cartneigh_rank_mapping_init_identity(cartneigh_rank_mapping_t *mapping,
                                          const cartneigh_hw_layout_t *layout, int *cells);

/** Replace `mapping` with `cells`, which has the cell of each slot of `layout`, and its `cut`. */
void cartneigh_rank_mapping_assign(cartneigh_rank_mapping_t *mapping,
                                   const cartneigh_hw_layout_t *layout, const int *cells,
                                   const cartneigh_edge_cut_t *cut);

/**
 * Store in `mapping` whichever of the identity, nested blocks and recursive bisection has the
 * lexicographically smallest cut.
 * @param layout sorted, with as many ranks as `stencil` has cells
 * @return false if allocation fails.
 */
bool cartneigh_rank_mapping_create(cartneigh_rank_mapping_t *mapping,
                                   const cartneigh_weighted_stencil_t *stencil,
                                   const cartneigh_hw_layout_t *layout);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Rank mapping for hardware levels whose units all have the same size. */

#ifndef CARTNEIGH_NESTED_BLOCKS_H
#define CARTNEIGH_NESTED_BLOCKS_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_weighted_stencil.h"

/**
 * Assign a block of the grid of `stencil` to each hardware unit.
 * @param counts,level_count the results of cartneigh_hw_layout_count_uniform_levels()
 * @param[out] cells the cell of each slot
 * @return false if allocation fails.
 */
bool cartneigh_map_nested_blocks(const cartneigh_weighted_stencil_t *stencil, const int *counts,
                                 int level_count, int *cells);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Rank mapping for hardware units of any sizes. */

#ifndef CARTNEIGH_BISECTION_H
#define CARTNEIGH_BISECTION_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_weighted_stencil.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_hw_coords.h"

/**
 * Permute `cells`, the cell of each slot of the sorted `layout`, within each group of `group_size`
 * consecutive slots.
 * @return false if allocation fails; `cells` is then unchanged.
 */
bool cartneigh_map_by_bisection(const cartneigh_weighted_stencil_t *stencil,
                                const cartneigh_hw_layout_t *layout, int group_size, int *cells);

#endif

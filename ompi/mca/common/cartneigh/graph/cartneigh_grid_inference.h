/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Infers the grid of a distributed graph that has no Cartesian parent communicator. */

#ifndef CARTNEIGH_GRID_INFERENCE_H
#define CARTNEIGH_GRID_INFERENCE_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"

enum { CARTNEIGH_MAX_GRID_CANDIDATES = 3 };

/**
 * Find the grids that are consistent with `adjacency`, which must be that of rank 0.
 * @param[out] candidates up to CARTNEIGH_MAX_GRID_CANDIDATES grids, the most likely first
 * @return their number; 0 also if allocation fails.
 */
int cartneigh_grid_infer(const cartneigh_adjacency_t *adjacency,
                         cartneigh_stencil_bounds_t *candidates);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Dimension-wise routes for a stencil. They need no communication. */

#ifndef CARTNEIGH_STENCIL_ROUTES_H
#define CARTNEIGH_STENCIL_ROUTES_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_builder.h"

/**
 * Append the hops that start or end at `rank` to `routes`, whose `allocation_failed` the caller
 * checks.
 * @param nodes NULL for the `stencil` algorithm; the node map for `node_stencil`
 */
void cartneigh_stencil_add_routes(const cartneigh_stencil_t *stencil,
                                  const cartneigh_node_map_t *nodes, int rank,
                                  cartneigh_routes_t *routes);

/**
 * Likewise under `node_stencil`, for a `rank` on `node`.
 * @param rank CARTNEIGH_ANY_RANK for the hops of all ranks on `node`, in the same time as for one
 */
void cartneigh_stencil_add_node_routes(const cartneigh_stencil_t *stencil,
                                       const cartneigh_node_map_t *nodes, int node, int rank,
                                       cartneigh_routes_t *routes);

#endif

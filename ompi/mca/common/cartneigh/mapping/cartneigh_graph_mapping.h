/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Rank mapping for a distributed graph. Here a *cell* is a vertex of the graph, and so a rank
 * of the reordered communicator.
 */

#ifndef CARTNEIGH_GRAPH_MAPPING_H
#define CARTNEIGH_GRAPH_MAPPING_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_weighted_graph.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_rank_mapping.h"

/**
 * Map an arbitrary `graph` to the sorted `layout`.
 * @param[out] cells the cell of each slot
 * @return false if there is no result.
 */
typedef bool (*cartneigh_graph_mapper_fn_t)(const cartneigh_weighted_graph_t *graph,
                                            const cartneigh_hw_layout_t *layout, int *cells);

/**
 * Store in `mapping` the candidate that has the lexicographically smallest cut in `graph`. In a tie
 * the earlier one wins:
 *
 * 1. the identity;
 * 2. if `stencil` has offsets, its cartneigh_rank_mapping_create() with each offset's mean weight;
 * 3. that of `general_mapper`, unless `stencil` has offsets and the edges of each have one weight.
 *
 * @param stencil the stencil detected in `graph`; has no offsets if there is none
 * @param layout sorted, with as many ranks as `graph`
 * @param general_mapper may be NULL
 * @return false if allocation fails.
 */
bool cartneigh_graph_mapping_create(cartneigh_rank_mapping_t *mapping,
                                    const cartneigh_weighted_graph_t *graph,
                                    const cartneigh_stencil_t *stencil,
                                    const cartneigh_hw_layout_t *layout,
                                    cartneigh_graph_mapper_fn_t general_mapper);

#endif

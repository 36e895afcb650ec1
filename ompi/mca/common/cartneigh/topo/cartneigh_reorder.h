/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Reordering of a communicator's ranks on a grid, to match the hardware hierarchy. */

#ifndef CARTNEIGH_REORDER_H
#define CARTNEIGH_REORDER_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_rank_mapping.h"

/** A mask of hardware levels has the bits node, socket and NUMA domain, from the lowest. */
enum { CARTNEIGH_ALL_HW_LEVELS = 7 };

/**
 * Get this process's hardware coordinates. Does not communicate.
 *
 * @param level_mask      The levels to include. Any nonzero mask includes the node level.
 * @param[out] hw_coords  One unit per level; a node is identified by its first rank in `comm`.
 * @return The number of levels.
 */
OMPI_DECLSPEC int cartneigh_get_own_hw_coords(ompi_communicator_t *comm, unsigned level_mask,
                                              cartneigh_hw_coords_t *hw_coords);

/**
 * Gather the hardware coordinates of all ranks of `comm`. Collective.
 *
 * @param own_coords      This process's units on `level_count` levels.
 * @param[out] hw_layout  Indexed by rank. The caller frees `hw_layout->coords`, also on failure.
 * @return An Open MPI error code.
 */
OMPI_DECLSPEC int cartneigh_gather_hw_layout(ompi_communicator_t *comm,
                                             cartneigh_hw_coords_t own_coords, int level_count,
                                             cartneigh_hw_layout_t *hw_layout);

/**
 * Map the first ranks of `comm` to the cells of the stencil's grid, one per cell. Collective.
 *
 * @param[in,out] hw_layout    From cartneigh_gather_hw_layout(); truncated to the grid's size and
 *                             sorted.
 * @param[out] reordered_comm  `comm` itself if the best mapping is the identity; otherwise a new
 *                             communicator, which the caller frees.
 * @return An Open MPI error code.
 */
OMPI_DECLSPEC int cartneigh_reorder_ranks(ompi_communicator_t *comm,
                                          const cartneigh_weighted_stencil_t *weighted_stencil,
                                          cartneigh_hw_layout_t *hw_layout,
                                          ompi_communicator_t **reordered_comm);

/** As cartneigh_reorder_ranks(), with the layout of the hardware levels in `level_mask`. */
OMPI_DECLSPEC int
cartneigh_reorder_by_hardware(ompi_communicator_t *comm,
                              const cartneigh_weighted_stencil_t *weighted_stencil,
                              unsigned level_mask, ompi_communicator_t **reordered_comm);

/**
 * Count the internode edges of the Cartesian communicator `comm`. Does not communicate.
 *
 * @param[out] current_edge_count    With the current rank order.
 * @param[out] reordered_edge_count  After reordering.
 * @return false if the nodes or the grid are unknown, or allocation fails.
 */
bool cartneigh_reorder_estimate_gain(ompi_communicator_t *comm, double *current_edge_count,
                                     double *reordered_edge_count);

#endif

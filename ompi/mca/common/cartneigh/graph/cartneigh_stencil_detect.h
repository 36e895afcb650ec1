/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Detects whether a distributed graph is a stencil.
 *
 * J. L. Träff and S. Hunold: Cartesian Collective Communication. ICPP 2019, section 2.2.
 *
 * It takes two allreduce operations over the communicator, which the caller performs:
 *
 * 1. MPI_MAX over cartneigh_stencil_candidates_t, as ints, distributes the candidate grids:
 *    variants of the parent's, or those that rank 0 infers. Most irregular graphs have none.
 * 2. MPI_BOR over a bitmap compares the offsets. Each rank marks an offset as present if it has
 *    that edge, and as absent if it has not although the offset stays inside the grid. A candidate
 *    is valid if no offset has both marks, so no rank needs to see the whole stencil. A missing
 *    source also marks its offset as absent, because an edge may be known at one end only.
 *
 * Example: on a non-periodic line of 3 ranks with the edges 0->1 and 1->2, ranks 0 and 1 mark +1 as
 * present and rank 2 leaves it unmarked: a stencil. Without 1->2, rank 1 marks +1 as absent.
 */

#ifndef CARTNEIGH_STENCIL_DETECT_H
#define CARTNEIGH_STENCIL_DETECT_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_grid_inference.h"

/** Consists of ints only, and is reduced elementwise with MPI_MAX. */
typedef struct {
    int max_peer_count; /**< distinct targets other than the rank itself */
    struct {
        int shape; /**< twice the size, plus 1 if periodic; 0 past the last dimension */
        int reach;
    } axes[CARTNEIGH_MAX_GRID_CANDIDATES][CARTNEIGH_MAX_DIMS];
} cartneigh_stencil_candidates_t;

/**
 * Store this rank's contribution to the first reduction in `candidates`.
 * @param parent the parent communicator's grid, or NULL; its reach is ignored
 */
void cartneigh_stencil_detect_get_candidates(const cartneigh_adjacency_t *adjacency,
                                             const cartneigh_stencil_bounds_t *parent,
                                             cartneigh_stencil_candidates_t *candidates);

/** @return false if no stencil on the reduced `candidates` can have fewer rounds than offsets. */
bool cartneigh_stencil_detect_may_save_messages(const cartneigh_stencil_candidates_t *candidates);

/** @return the bitmap's size in bytes for the reduced `candidates`; 0 if there is no stencil. */
size_t cartneigh_stencil_detect_get_bitmap_size(const cartneigh_stencil_candidates_t *candidates);

/** Set this rank's marks for the reduced `candidates` in `bitmap`, which the caller has zeroed. */
void cartneigh_stencil_detect_mark_offsets(const cartneigh_adjacency_t *adjacency,
                                           const cartneigh_stencil_candidates_t *candidates,
                                           unsigned char *bitmap);

/**
 * For a process that has the edges of all ranks: set marks in the zeroed `bitmap` that yield the
 * same stencil as the reduced ones. The time is linear in the edges plus the size of `bitmap`.
 * @param adjacencies per rank of the communicator; both ends list each edge
 */
void cartneigh_stencil_detect_mark_all_ranks(const cartneigh_adjacency_t *const *adjacencies,
                                             const cartneigh_stencil_candidates_t *candidates,
                                             unsigned char *bitmap);

/**
 * Build the stencil from the reduced `candidates` and `bitmap`.
 * @param[in,out] stencil zeroed by the caller, who frees `offsets.data` even after a failure; has
 *     no offsets if no candidate is valid
 * @return false if allocation fails.
 */
bool cartneigh_stencil_detect_finish(const cartneigh_stencil_candidates_t *candidates,
                                     const unsigned char *bitmap, cartneigh_stencil_t *stencil);

#endif

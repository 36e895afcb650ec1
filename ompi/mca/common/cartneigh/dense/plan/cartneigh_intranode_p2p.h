/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The intranode stages with sends and receives, for ranks without shared memory.
 *
 * A message to each reader of a publication would serialize on its writer, and connect every pair
 * of ranks. Instead, each owner is the root of a k-nomial tree over its *team*: the local ranks up
 * to the next owner, or all if there is one slice. The owners exchange their slices by recursive
 * doubling and cyclic shifts. Messages go directly from and to the user's buffers where these are
 * contiguous.
 *
 * Example: in an allreduce of 8 ranks, 2 slices and radix 2, rank 0 reduces the whole chunk from
 * ranks 1 and 2, which has that of rank 3, and rank 4 does likewise. Ranks 0 and 4 exchange a
 * slice, reduce it, exchange the results, and send the whole chunk down their trees.
 *
 * A reduction whose result depends on the bracketing keeps that of cartneigh_intranode.h.
 *
 * The functions emit this rank's instructions to `node->builder`, which records allocation
 * failures. `is_final` means that no internode stage follows.
 */

#ifndef CARTNEIGH_INTRANODE_P2P_H
#define CARTNEIGH_INTRANODE_P2P_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_collective.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_intranode.h"

/** Reduce each slice to its owner, with an operation that is exact in any order. */
void cartneigh_intranode_p2p_emit_unordered_reduce(const cartneigh_intranode_t *node,
                                                   bool is_final);

/** Gather all operands of the only slice to its owner, which reduces them as `hierarchy` does. */
void cartneigh_intranode_p2p_emit_concatenating_reduce(const cartneigh_intranode_t *node,
                                                       const cartneigh_hierarchy_t *hierarchy,
                                                       bool is_final);

/**
 * A complete single-node allreduce: each rank gets all operands, and reduces as `hierarchy` does.
 */
void cartneigh_intranode_p2p_emit_concatenating_allreduce(const cartneigh_intranode_t *node,
                                                          const cartneigh_hierarchy_t *hierarchy);

/** A complete single-node allreduce, for two ranks or an operation that is exact in any order. */
void cartneigh_intranode_p2p_emit_shift_allreduce(const cartneigh_intranode_t *node);

/**
 * Gather each block to the owner of its slice.
 * @param blocks per local rank, the interval of its input
 */
void cartneigh_intranode_p2p_emit_gather(const cartneigh_intranode_t *node,
                                         const cartneigh_interval_t *blocks);

/** Give each rank its entry of `output_intervals`, from the owners' results of `collective`. */
void cartneigh_intranode_p2p_distribute_results(const cartneigh_intranode_t *node,
                                                cartneigh_collective_t collective);

#endif

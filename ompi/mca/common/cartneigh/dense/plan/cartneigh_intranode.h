/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The intranode stages: the reduction or gather of each slice to its owner, and the
 * distribution of the results.
 *
 * These are steps I and III at the start of section 2 of Jocksch et al. (see
 * cartneigh_cyclic_shift.h). Below, x(r) is the input of local rank r.
 *
 * Example: 3 ranks, of which rank s owns slice s. With `slices`, each rank publishes the two other
 * slices, and rank 0 computes x(0) + (x(1) + x(2)) for slice 0. With `ring`, rank 1 publishes its
 * slice 0, rank 2 publishes x(1) + x(2), and rank 0 computes (x(1) + x(2)) + x(0).
 *
 * The functions emit this rank's instructions to `node->builder`, which records allocation
 * failures.
 */

#ifndef CARTNEIGH_INTRANODE_H
#define CARTNEIGH_INTRANODE_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_hierarchy.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_builder.h"

/** The slot in which the owners publish their results. The reduction uses those from 0 on. */
enum { CARTNEIGH_RESULT_SLOT = CARTNEIGH_SLOT_COUNT - 1 };

/** One rank's view of its node, for one chunk. */
typedef struct {
    cartneigh_builder_t *builder;
    int node_size, local_rank;
    const int *ranks; /**< in the communicator, per local rank */
    /** The tree and the ring send messages instead of publishing, and no result is opened. */
    bool uses_p2p;
    int tree_radix;          /**< with `uses_p2p`; see cartneigh_intranode_p2p.h */
    bool sends_single_lines; /**< with `uses_p2p`; see cartneigh_cyclic_shift_t */
    int slice_count;
    const int *slice_offsets; /**< per slice, followed by the end of the last */
    const int *owners;        /**< a local rank per slice, ascending */
    const cartneigh_interval_t
        *output_intervals; /**< per local rank, the part of the result that it gets */
} cartneigh_intranode_t;

/** @return the interval of the vector that `slice` covers. */
static inline cartneigh_interval_t cartneigh_intranode_get_slice(const cartneigh_intranode_t *node,
                                                                 int slice)
{
    return (cartneigh_interval_t) {node->slice_offsets[slice], node->slice_offsets[slice + 1]};
}

/** Open a publication of `interval` in `slot`, unless the node uses messages. */
void cartneigh_intranode_open_publication(const cartneigh_intranode_t *node, int slot,
                                          cartneigh_interval_t interval);

/** Give `local_rank` the current value of `interval`, in the open publication or in a message. */
void cartneigh_intranode_add_reader(const cartneigh_intranode_t *node, int local_rank,
                                    cartneigh_interval_t interval);

/** Append to the builder's `sources` the `interval` of `local_rank`, which may be this rank. */
void cartneigh_intranode_add_source(const cartneigh_intranode_t *node, int slot, int local_rank,
                                    cartneigh_interval_t interval);

/**
 * Reduce each slice to its owner, level by level of `hierarchy`. With a single level of reductions,
 * each byte is copied at most once.
 * @param is_final no internode stage follows. This function then calls
 *        cartneigh_intranode_open_results(), and reduces directly to the result addresses.
 */
void cartneigh_intranode_emit_tree_reduce(const cartneigh_intranode_t *node,
                                          const cartneigh_hierarchy_t *hierarchy, bool is_final);

/**
 * Reduce each slice to its owner over a ring: each rank adds its input to its predecessor's partial
 * sum. Requires a commutative operation and at most CARTNEIGH_SLOT_COUNT ranks.
 * @param is_final as for cartneigh_intranode_emit_tree_reduce()
 */
void cartneigh_intranode_emit_ring_reduce(const cartneigh_intranode_t *node, bool is_final);

/** A complete single-node allreduce: each rank reduces the inputs of all ranks to its output. */
void cartneigh_intranode_emit_redundant_reduce(const cartneigh_intranode_t *node);

/**
 * The whole allreduce of two ranks with a slice each. A rank reduces its slice into its output, and
 * only then publishes that, as a reply (cartneigh_aliasing.h).
 */
void cartneigh_intranode_emit_pair_allreduce(const cartneigh_intranode_t *node);

/**
 * Gather each block to the owner of its slice, and call cartneigh_intranode_open_results().
 * @param blocks per local rank, the interval of its input
 */
void cartneigh_intranode_emit_gather(const cartneigh_intranode_t *node,
                                     const cartneigh_interval_t *blocks);

/** Open the publication of this rank's results, so that later stages write directly into it. */
void cartneigh_intranode_open_results(const cartneigh_intranode_t *node);

/**
 * Publish the results that this rank owns, and copy its entry of `output_intervals` to its output.
 */
void cartneigh_intranode_distribute_results(const cartneigh_intranode_t *node);

#endif

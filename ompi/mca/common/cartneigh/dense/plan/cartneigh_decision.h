/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The cost model's decision for a dense call: its chunks, slices and algorithms.
 *
 * A decision depends only on inputs that are the same on every rank, so it needs no agreement; the
 * exception is `lacks_shared_memory`, which changes nothing that another node can observe. It
 * depends on the length only through the size class, and not on the unit. Of the blocks' sizes it
 * depends only on `max_line_fraction`.
 */

#ifndef CARTNEIGH_DECISION_H
#define CARTNEIGH_DECISION_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_radix_select.h"

typedef struct {
    size_t max_chunk_bytes; /**< for cartneigh_problem_get_chunking() */
    int slice_count; /**< parts of a chunk, each with its own owners and internode exchange */
    cartneigh_intranode_algorithm_t intranode_algorithm;
    int fan_in;              /**< of the intranode reduction tree */
    size_t eager_bytes;      /**< see cartneigh_program_template_t */
    bool sends_single_lines; /**< see cartneigh_cyclic_shift_t */
    bool exchanges_halves;   /**< see cartneigh_intranode_emit_pair_allreduce() */
    bool uses_p2p;           /**< inside the node; see cartneigh_intranode_p2p.h */
    int p2p_tree_radix;      /**< at least 2 if `uses_p2p` */
    /** With `uses_p2p`: one rank, or each if it is redundant, gets all operands of its node. */
    bool concatenates_operands;
    bool ignores_domains; /**< the operands of a node are reduced in the order of its ranks */
    cartneigh_factorization_t factorization;
    /** Only for a scan; see cartneigh_scan.h. */
    struct {
        int group_size;
        bool permits_carry;
    } scan;
} cartneigh_dense_decision_t;

/** @return whether a scan over `run_count` runs uses a carry. Up to 3, that saves no round. */
static inline bool cartneigh_scan_uses_carry(const cartneigh_dense_decision_t *decision,
                                             int run_count)
{
    return decision->scan.permits_carry && run_count > 3;
}

/**
 * Decide how to solve `requested`, which must not be empty. Does not allocate.
 * @param min_node_size, max_node_size the range of the rank counts of the `node_count` nodes
 */
void cartneigh_dense_decision_init(cartneigh_dense_decision_t *decision,
                                   const cartneigh_problem_t *requested,
                                   const cartneigh_tuning_t *tuning, int rank_count, int node_count,
                                   int min_node_size, int max_node_size);

/**
 * @return the nanoseconds that `decision` is predicted to take for `problem` with shared memory,
 * ignoring the overlap of chunks. Unless an algorithm is forced, `decision` has the minimum among
 * the algorithms for a predefined operation.
 */
double cartneigh_dense_decision_predict_time(const cartneigh_dense_decision_t *decision,
                                             const cartneigh_problem_t *problem,
                                             const cartneigh_costs_t *costs, int rank_count,
                                             int max_node_size);

#endif

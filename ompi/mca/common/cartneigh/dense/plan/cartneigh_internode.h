/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The internode stage for one slice: one cyclic shift per factor of the node count.
 *
 * Jocksch et al. (see cartneigh_cyclic_shift.h), sections 2.3 and 2.4.
 *
 * The slice's owners, one per node, are the *participants*. A participant's *index* has one digit
 * per group, the first group's being the most significant, and is also the number of its line. A
 * group's shift runs among the participants that differ only in that digit. Phase I is a
 * reduce_scatter in each scattered group, phase II an allreduce in each other group, and phase III
 * an allgather in the scattered groups, in reverse order. The collective's traits select the
 * phases.
 *
 * Example: an allreduce on 6 nodes with groups 3(-2) 2(1), where negative ports mark a scattered
 * group. Index 3 has the digits (1, 1). In phase I it reduces lines 2 and 3 from indices 1 and 5,
 * in phase II it exchanges them with index 2, and in phase III it sends them to indices 1 and 5.
 */

#ifndef CARTNEIGH_INTERNODE_H
#define CARTNEIGH_INTERNODE_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_port_ranks.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_radix_select.h"

typedef struct {
    const cartneigh_factorization_t *factorization;
    bool sends_single_lines; /**< see cartneigh_cyclic_shift_t */
    bool reduces_pairwise;   /**< with the bracketing of cartneigh_binary_tree.h in each group */
    bool has_single_line;    /**< the other lines are empty */
    bool is_partial;         /**< another reduction follows, so no sum goes to its result address */
    int own_index;           /**< -1 on a node that is folded into its neighbor */
    const int *ranks;        /**< per index */
    const int *line_offsets; /**< per index, followed by the end of the last line */
    int root_index;
    int fold_peer; /**< the rank that this one is folded into or that is folded into it, or -1 */
    /** For a factorization with port ranks. If `node` is NULL, the owner sends all messages. */
    const cartneigh_intranode_t *node;
    const cartneigh_node_map_t *nodes;
} cartneigh_internode_t;

/**
 * @param position a participant's position in ascending order of ranks
 * @return the index that it needs for reductions to follow that order.
 */
int cartneigh_internode_get_ordered_index(const cartneigh_factorization_t *factorization,
                                          int position);

/** Emit this rank's part in the internode phases of `collective`. `builder` records any failure. */
void cartneigh_internode_emit_exchange(cartneigh_builder_t *builder,
                                       const cartneigh_internode_t *exchange,
                                       cartneigh_collective_t collective);

#endif

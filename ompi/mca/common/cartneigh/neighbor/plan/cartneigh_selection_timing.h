/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The calls at which algorithm selection communicates. The connected ranks must get the same
 * results, so none of these depends on an MCA parameter or a clock.
 */

#ifndef CARTNEIGH_SELECTION_TIMING_H
#define CARTNEIGH_SELECTION_TIMING_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"

#include <stdint.h>

#define CARTNEIGH_NO_CALL UINT64_MAX

/** Many communicators make three calls or fewer, which cannot amortize any planning. */
enum { CARTNEIGH_EARLIEST_SELECTION_CALL = 6 };

/** The properties of one rank. A maximum over each member gives those of the graph. */
typedef struct {
    int has_shared_node;    /**< another rank of the communicator is on the node */
    int has_parallel_edges; /**< several edges lead to one rank on another node */
    int remote_target_count;
    int friend_threshold;

    /** The calls of the last freed communicator that lived long enough to select, or 0. */
    int expected_call_count;
} cartneigh_graph_summary_t;

/** @return the summary of the rank of `adjacency`. The other parameters are copied into it. */
cartneigh_graph_summary_t cartneigh_graph_summary_create(const cartneigh_adjacency_t *adjacency,
                                                         int friend_threshold,
                                                         int expected_call_count);

/**
 * @param graph the maximum over all ranks
 * @param stencil has no offsets if there is none
 * @param request_count the persistent requests that the communicator has created so far
 * @return the call before which a context first selects, if no algorithm is forced;
 *     CARTNEIGH_NO_CALL if `peer` is the only candidate.
 */
uint64_t cartneigh_selection_get_first_call(const cartneigh_graph_summary_t *graph,
                                            const cartneigh_stencil_t *stencil,
                                            unsigned request_count);

/** The steps of one rank in a selection round, in order. */
typedef enum {
    CARTNEIGH_ROUND_RECEIVE_REPORTS,
    CARTNEIGH_ROUND_SEND_REPORT, /**< the root decides instead */
    CARTNEIGH_ROUND_RECEIVE_CHOICE,
    CARTNEIGH_ROUND_SEND_CHOICE,
    CARTNEIGH_ROUND_APPLY_CHOICE
} cartneigh_round_step_t;

/**
 * A round moves one level of the tree at a time. Both ends of a message have the same level.
 * @return the level of `step` at the rank of `tree`, from 0 to twice the tree's height.
 */
int cartneigh_round_get_level(const cartneigh_tree_t *tree, cartneigh_round_step_t step);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Divides a chunk of the vector into slices, and each slice into one line per participant.
 *
 * If the vector has blocks, a chunk has the same fraction of each, and each is one section (see
 * cartneigh_program_template.h). They are ordered by slice and then by node, so that a line is
 * contiguous; this differs from their order in the user's buffer. Without blocks, a section is a
 * line of a slice that this rank owns, or else a slice.
 *
 * Example: with ranks 0 and 1 on one node, 2 and 3 on another, and two slices, the blocks are in
 * the order 0 2 1 3. Slice 0 has blocks 0 and 2, each of which is a line.
 */

#ifndef CARTNEIGH_PARTITION_H
#define CARTNEIGH_PARTITION_H

#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_section_layout.h"

/** The inputs from which one rank's template is planned. */
typedef struct {
    const cartneigh_problem_t *problem;
    const cartneigh_dense_decision_t *decision;
    const cartneigh_node_map_t *nodes;
    const int *node_of_index; /**< per participant index; see cartneigh_internode.h */
    const int *owners;        /**< a local rank per slice, ascending */
    int rank, local_rank;
    int root_index;       /**< the index of the root's node */
    bool has_single_line; /**< in each slice; the other lines are empty */
} cartneigh_plan_context_t;

/** All offsets are in sections. */
typedef struct {
    int *slice_offsets; /**< per slice, followed by the end of the last */
    int *line_offsets;  /**< per slice and index, followed by the end of the last */
    /** Per local rank: its input if the collective gathers, else its part of the result. */
    cartneigh_interval_t *blocks;
} cartneigh_partition_t;

/** @return the first local rank whose block is in `slice` or a later one; `node_size` if none. */
static inline int cartneigh_partition_get_first_local_rank(int slice, int slice_count,
                                                           int node_size)
{
    return (int) (((long) slice * node_size + slice_count - 1) / slice_count);
}

/** @return the local rank that owns `slice`, unless it is the only slice on the root's node. */
static inline int cartneigh_partition_get_owner(int slice, int slice_count, int node_size)
{
    const int first = cartneigh_partition_get_first_local_rank(slice, slice_count, node_size);
    return first < node_size ? first : node_size - 1;
}

/**
 * Partition a chunk, and enter the addresses of its parts in the user's buffers in
 * `builder->current` and `builder->output`.
 * @param[out] layout its sections. The caller frees `rank_of_section`, also on failure.
 * @return false if allocation fails. Call cartneigh_partition_fini() in either case.
 */
bool cartneigh_partition_init(cartneigh_partition_t *partition, cartneigh_section_layout_t *layout,
                              const cartneigh_plan_context_t *context,
                              cartneigh_builder_t *builder);

/** Free the arrays of `partition`. */
void cartneigh_partition_fini(cartneigh_partition_t *partition);

#endif

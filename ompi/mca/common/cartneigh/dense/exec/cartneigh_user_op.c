/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The limits are those of Open MPI 5.0's fixed decisions, rounded toward not splitting. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_user_op.h"

#include <limits.h>

enum { KIB = 1024, MIB = 1024 * KIB };

static bool splits_allreduce(const cartneigh_problem_t *problem, const cartneigh_node_map_t *nodes,
                             bool is_blocking)
{
    const int rank_count = nodes->rank_count;

    if (problem->bytes / problem->unit_bytes < (size_t) rank_count) {
        return false;
    }
    if (!is_blocking) {
        return rank_count >= 4 && !problem->in_place && problem->bytes >= 64 * KIB;
    }
    /* On several nodes coll/han splits at 64 KiB; on one, coll/tuned does so earlier. */
    return problem->bytes >= (rank_count >= 64        ? 256 * KIB
                              : nodes->node_count > 1 ? 128 * KIB
                                                      : 16 * KIB);
}

static bool splits_reduce_scatter_block(size_t block_bytes, int rank_count)
{
    /* For blocks in these ranges, coll/tuned reduces the whole vector and scatters it. */
    static const struct {
        int max_rank_count;
        size_t begin, end;
    } whole_ranges[] = {{3, 128 * KIB, SIZE_MAX},
                        {7, MIB, SIZE_MAX},
                        {15, 512 * KIB, 4 * MIB},
                        {31, 512 * KIB, 2 * MIB},
                        {INT_MAX, 64 * KIB, 256 * KIB}};
    int row = 0;

    while (rank_count > whole_ranges[row].max_rank_count) {
        row++;
    }
    return block_bytes >= 32
           && (block_bytes < whole_ranges[row].begin || block_bytes >= whole_ranges[row].end);
}

cartneigh_splitting_t cartneigh_get_user_op_splitting(const cartneigh_problem_t *problem,
                                                      const cartneigh_node_map_t *nodes,
                                                      bool is_blocking)
{
    bool splits = false;

    if (CARTNEIGH_RANK_ORDER == problem->ordering) {
        return CARTNEIGH_SPLIT_NEVER;
    }
    if (CARTNEIGH_ALLREDUCE == problem->collective) {
        splits = splits_allreduce(problem, nodes, is_blocking);
    } else if (CARTNEIGH_REDUCE_SCATTER == problem->collective && is_blocking) {
        splits = NULL != problem->sizes
                     ? problem->bytes >= KIB
                     : splits_reduce_scatter_block(problem->bytes / (size_t) nodes->rank_count,
                                                   nodes->rank_count);
    }
    return splits ? CARTNEIGH_SPLIT_USER_OP : CARTNEIGH_SPLIT_NEVER;
}

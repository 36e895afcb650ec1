/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The tables of dense algorithms: their names, help texts, applicability and parameters.
 *
 * All internode algorithms but that of cartneigh_scan.h are instances of the scheme in
 * cartneigh_internode.h. They differ in how many groups take part in the reduce_scatter and the
 * allgather, and in the sizes of the lines.
 */

#ifndef CARTNEIGH_DENSE_ALGORITHM_H
#define CARTNEIGH_DENSE_ALGORITHM_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_problem.h"
#include "ompi/mca/common/cartneigh/util/cartneigh_export.h"

/** Which groups of a factorization are scattered: they run phases I and III, not phase II. */
typedef enum {
    CARTNEIGH_SCATTER_NO_GROUP,
    CARTNEIGH_SCATTER_SOME_GROUPS, /**< at least one, and not all */
    CARTNEIGH_SCATTER_ALL_GROUPS
} cartneigh_scatter_mode_t;

typedef struct {
    const char *help;
    /** Whether the algorithm can solve `problem` on `node_count` nodes, given a suitable
     * factorization. */
    bool (*is_applicable)(const cartneigh_problem_t *problem, int node_count);
    cartneigh_scatter_mode_t scatter_mode;
    bool
        has_single_line; /**< one participant's line is the whole slice, and the others are empty */
} cartneigh_dense_algorithm_info_t;

/**
 * ROW(enumerator, name, help, applicability, parameters...). An UNLISTED_ROW is not a value of the
 * MCA parameter and must come last. Selection prefers the earlier row on a tie.
 */
/* clang-format off */
#define CARTNEIGH_DENSE_ALGORITHM_ROWS(ROW, UNLISTED_ROW)                                        \
    ROW(CARTNEIGH_DENSE_ALGORITHM_SHORT, "short", "the whole vector is exchanged in every step", \
        is_internode_allreduce, .scatter_mode = CARTNEIGH_SCATTER_NO_GROUP)                      \
    ROW(CARTNEIGH_DENSE_ALGORITHM_MEDIUM, "medium",                                              \
        "partial reduce_scatter, allreduce of each part, allgather",                             \
        is_internode_allreduce, .scatter_mode = CARTNEIGH_SCATTER_SOME_GROUPS)                   \
    ROW(CARTNEIGH_DENSE_ALGORITHM_LONG, "long",                                                  \
        "every node has a part: reduce_scatter, allgather or both",                              \
        can_divide_among_nodes, .scatter_mode = CARTNEIGH_SCATTER_ALL_GROUPS)                    \
    ROW(CARTNEIGH_DENSE_ALGORITHM_TREE, "tree",                                                  \
        "the whole vector goes over a tree to one node, from it, or both",                       \
        can_assign_to_one_node, .scatter_mode = CARTNEIGH_SCATTER_ALL_GROUPS,                    \
        .has_single_line = true)                                                                 \
    UNLISTED_ROW(CARTNEIGH_DENSE_ALGORITHM_PREFIX, "prefix",                                     \
        "partial results of a scan go to the later nodes",                                       \
        is_internode_scan, .scatter_mode = CARTNEIGH_SCATTER_NO_GROUP)                           \
    UNLISTED_ROW(CARTNEIGH_DENSE_ALGORITHM_NODE, "node", "all ranks are on one node",            \
        is_single_node, .scatter_mode = CARTNEIGH_SCATTER_NO_GROUP)

/** Likewise ROW(enumerator, name, help) for the reductions of cartneigh_intranode.h. */
#define CARTNEIGH_INTRANODE_ALGORITHM_ROWS(ROW, UNLISTED_ROW)                                    \
    ROW(CARTNEIGH_INTRANODE_SLICES, "slices", "each owner reads its slice from all local ranks") \
    ROW(CARTNEIGH_INTRANODE_RING, "ring",                                                        \
        "partial sums go from rank to rank, for up to 8 ranks and commutative operations")       \
    UNLISTED_ROW(CARTNEIGH_INTRANODE_REDUNDANT, "redundant", "each rank reduces the whole vector")
/* clang-format on */

#define CARTNEIGH_DENSE_ENUMERATOR(id, ...) id,

typedef enum {
    CARTNEIGH_DENSE_ALGORITHM_AUTO, /**< not an algorithm: the cost model selects one */
    CARTNEIGH_DENSE_ALGORITHM_ROWS(CARTNEIGH_DENSE_ENUMERATOR, CARTNEIGH_DENSE_ENUMERATOR)
        CARTNEIGH_DENSE_ALGORITHM_COUNT
} cartneigh_dense_algorithm_t;

typedef enum {
    CARTNEIGH_INTRANODE_AUTO, /**< not an algorithm: the cost model selects one */
    CARTNEIGH_INTRANODE_ALGORITHM_ROWS(CARTNEIGH_DENSE_ENUMERATOR, CARTNEIGH_DENSE_ENUMERATOR)
} cartneigh_intranode_algorithm_t;

/** The entry for CARTNEIGH_DENSE_ALGORITHM_AUTO is all zeros. */
extern const cartneigh_dense_algorithm_info_t
    cartneigh_dense_algorithm_table[CARTNEIGH_DENSE_ALGORITHM_COUNT];

/** Indexed by cartneigh_dense_algorithm_t, so the first is "auto". */
extern const char *const cartneigh_dense_algorithm_names[CARTNEIGH_DENSE_ALGORITHM_COUNT];

/** What the registration of an MCA parameter that forces an algorithm needs. */
typedef struct {
    const char *help;
    const char *const *values; /**< indexed by the enumerators, and terminated by NULL */
} cartneigh_dense_choice_t;

/** For coll_nodeaware_algorithm. */
CARTNEIGH_EXPORT extern const cartneigh_dense_choice_t cartneigh_dense_algorithm_choice;

/** For coll_nodeaware_in_node. */
CARTNEIGH_EXPORT extern const cartneigh_dense_choice_t cartneigh_intranode_algorithm_choice;

#endif

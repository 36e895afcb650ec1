/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The table of neighbor algorithms. The MCA parameter and its help, the info key, algorithm
 * selection, the report, the MPI_T variables, cartneigh-plan and the tests all derive from it.
 *
 * To add an algorithm, define its cartneigh_planner_t in a new file, list that file in Makefile.am,
 * and append a row with the stage CARTNEIGH_PLAN_DEFERRED.
 */

#ifndef CARTNEIGH_ALGORITHM_TABLE_H
#define CARTNEIGH_ALGORITHM_TABLE_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"

/** When an algorithm's schedules are planned. */
typedef enum {
    CARTNEIGH_PLAN_NEVER,       /**< CARTNEIGH_ALGORITHM_AUTO has no schedules */
    CARTNEIGH_PLAN_UNROUTED,    /**< on first use; all such algorithms share one schedule */
    CARTNEIGH_PLAN_AT_CREATION, /**< with the communicator; only `stencil` */
    CARTNEIGH_PLAN_DEFERRED,    /**< before the first selection */
    CARTNEIGH_PLAN_ON_DEMAND    /**< once a selection asks for it; only `friends` */
} cartneigh_plan_stage_t;

/** Conditions under which an algorithm applies. */
enum {
    CARTNEIGH_NEEDS_STENCIL = 1,
    CARTNEIGH_NEEDS_SHARED_NODES = 2, /**< several nodes, and several ranks on at least one */

    /* For an exchange, these hold only on a rank that has all edges of its pattern. For a topology,
     * they hold only if it is so dense that the algorithm saves messages. */
    CARTNEIGH_NEEDS_SEVERAL_STEPS = 4, /**< more nodes than the radix of `bruck` */
    CARTNEIGH_NEEDS_LEADERS = 8        /**< see cartneigh_leader_groups_get_size(); and no root */
};

/**
 * ROW(enumerator suffix, name, help, stage, conditions, planner). The position of a row is its
 * value as an MCA parameter, so append new rows. Selection prefers the earlier row on a tie.
 */
#define CARTNEIGH_ALGORITHM_ROWS(ROW)                                                           \
    ROW(DIRECT, "direct", "one message per edge", CARTNEIGH_PLAN_UNROUTED, 0,                   \
        cartneigh_unrouted_planner)                                                             \
    ROW(PEER, "peer", "one message per peer", CARTNEIGH_PLAN_UNROUTED, 0,                       \
        cartneigh_unrouted_planner)                                                             \
    ROW(STENCIL, "stencil", "messages combined dimension by dimension",                         \
        CARTNEIGH_PLAN_AT_CREATION, CARTNEIGH_NEEDS_STENCIL, cartneigh_stencil_planner)         \
    ROW(NODE_PAIRS, "node_pairs", "one message per pair of nodes", CARTNEIGH_PLAN_DEFERRED,     \
        CARTNEIGH_NEEDS_SHARED_NODES, cartneigh_node_pairs_planner)                             \
    ROW(NODE_STENCIL, "node_stencil", "messages between nodes combined dimension by dimension", \
        CARTNEIGH_PLAN_DEFERRED, CARTNEIGH_NEEDS_STENCIL | CARTNEIGH_NEEDS_SHARED_NODES,        \
        cartneigh_node_stencil_planner)                                                         \
    ROW(FRIENDS, "friends", "two ranks with common targets each serve half of them",            \
        CARTNEIGH_PLAN_ON_DEMAND, 0, cartneigh_friends_planner)                                 \
    ROW(BRUCK, "bruck", "messages between nodes combined in a logarithmic number of steps",     \
        CARTNEIGH_PLAN_DEFERRED, CARTNEIGH_NEEDS_SEVERAL_STEPS, cartneigh_bruck_planner)        \
    ROW(LEADER_GROUPS, "leader_groups", "one rank exchanges the blocks of up to 8 nodes",       \
        CARTNEIGH_PLAN_DEFERRED, CARTNEIGH_NEEDS_LEADERS, cartneigh_leader_groups_planner)

#define CARTNEIGH_ALGORITHM_ENUMERATOR(id, ...) CARTNEIGH_ALGORITHM_##id,

typedef enum {
    CARTNEIGH_ALGORITHM_AUTO, /**< not an algorithm: a selection round picks one */
    CARTNEIGH_ALGORITHM_ROWS(CARTNEIGH_ALGORITHM_ENUMERATOR) CARTNEIGH_ALGORITHM_COUNT
} cartneigh_algorithm_t;

typedef struct {
    const char *help;
    cartneigh_plan_stage_t stage;
    unsigned conditions;
    const cartneigh_planner_t *planner;
} cartneigh_algorithm_info_t;

/** The entry for CARTNEIGH_ALGORITHM_AUTO is all zeros. */
extern const cartneigh_algorithm_info_t cartneigh_algorithm_table[CARTNEIGH_ALGORITHM_COUNT];

/** Starts with "auto" and ends with NULL. */
CARTNEIGH_EXPORT extern const char *const cartneigh_algorithm_names[CARTNEIGH_ALGORITHM_COUNT + 1];

/** The help text of the `algorithm` parameter. */
extern const char cartneigh_algorithm_help[];

/**
 * @return whether `input` meets the conditions of `algorithm`. That is the same on all connected
 *     ranks, except for `bruck` and `leader_groups` in an exchange that omits empty edges.
 */
bool cartneigh_algorithm_is_applicable(cartneigh_algorithm_t algorithm,
                                       const cartneigh_planner_input_t *input);

/** @return whether exchanges may use `algorithm`. `direct` would be the same as `peer`. */
static inline bool cartneigh_algorithm_serves_exchanges(cartneigh_algorithm_t algorithm)
{
    return CARTNEIGH_ALGORITHM_PEER == algorithm || CARTNEIGH_ALGORITHM_NODE_PAIRS == algorithm
           || CARTNEIGH_ALGORITHM_BRUCK == algorithm
           || CARTNEIGH_ALGORITHM_LEADER_GROUPS == algorithm;
}

/**
 * @param input   Has an `exchange`, and its `nodes`.
 * @param forced  The user's choice, or CARTNEIGH_ALGORITHM_AUTO.
 * @param may_be_sparse  Whether the calls have a count per block.
 * @return the algorithm of the first calls. It does not depend on their sizes, since a sender
 *     forwards only short blocks.
 */
cartneigh_algorithm_t
cartneigh_algorithm_get_initial_for_exchange(const cartneigh_planner_input_t *input,
                                             cartneigh_algorithm_t forced, bool may_be_sparse);

/**
 * @param initial  The result of cartneigh_algorithm_get_initial_for_exchange() for `forced`.
 * @return whether all calls on `graph` use `initial`, so that there is no selection.
 */
bool cartneigh_algorithm_is_final_for_exchange(const cartneigh_exchange_graph_t *graph,
                                               cartneigh_algorithm_t initial,
                                               cartneigh_algorithm_t forced, bool is_blocking);

#endif

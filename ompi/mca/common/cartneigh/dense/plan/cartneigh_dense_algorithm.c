/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_algorithm.h"

static bool is_internode_allreduce(const cartneigh_problem_t *problem, int node_count)
{
    return node_count > 1
           && cartneigh_collective_has_phase(problem->collective, CARTNEIGH_INTERNODE_ALLREDUCE);
}

static bool can_divide_among_nodes(const cartneigh_problem_t *problem, int node_count)
{
    return node_count > 1 && !cartneigh_is_short_bcast(problem);
}

/** With blocks, a node's line is given: it consists of the blocks of the node's ranks. */
static bool can_assign_to_one_node(const cartneigh_problem_t *problem, int node_count)
{
    return node_count > 1 && !cartneigh_collective_has_blocks(problem->collective);
}

static bool is_internode_scan(const cartneigh_problem_t *problem, int node_count)
{
    return node_count > 1 && cartneigh_collective_is_scan(problem->collective);
}

static bool is_single_node(const cartneigh_problem_t *, int node_count)
{
    return 1 == node_count;
}

#define INFO(id, name, ...) [id] = {__VA_ARGS__},
#define NAME(id, name, ...) name,
#define HELP(id, name, help, ...) "; " name ": " help
#define OMIT(...)

const cartneigh_dense_algorithm_info_t
    cartneigh_dense_algorithm_table[CARTNEIGH_DENSE_ALGORITHM_COUNT]
    = {CARTNEIGH_DENSE_ALGORITHM_ROWS(INFO, INFO)};

const char *const cartneigh_dense_algorithm_names[CARTNEIGH_DENSE_ALGORITHM_COUNT]
    = {"auto", CARTNEIGH_DENSE_ALGORITHM_ROWS(NAME, NAME)};

const cartneigh_dense_choice_t cartneigh_dense_algorithm_choice = {
    .help = "Internode algorithm, for the collectives and node counts that it applies to. "
            "auto: selected by the cost model" CARTNEIGH_DENSE_ALGORITHM_ROWS(HELP, OMIT),
    .values = (const char *const[]) {"auto", CARTNEIGH_DENSE_ALGORITHM_ROWS(NAME, OMIT) NULL},
};

const cartneigh_dense_choice_t cartneigh_intranode_algorithm_choice = {
    .help = "Intranode reduction algorithm. "
            "auto: selected by the cost model" CARTNEIGH_INTRANODE_ALGORITHM_ROWS(HELP, OMIT),
    .values = (const char *const[]) {"auto", CARTNEIGH_INTRANODE_ALGORITHM_ROWS(NAME, OMIT) NULL},
};

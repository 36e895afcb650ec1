/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The planner of dense collectives, which are those over all ranks of a communicator.
 *
 * The data of a call form a *vector*, which is divided into *chunks* for pipelining. A chunk is
 * divided into *slices*, each with one *owner* per node, and goes through three stages: a reduction
 * or gather to the owners (cartneigh_intranode.h), an exchange among the owners of each slice
 * (cartneigh_internode.h), and the distribution of the results inside each node. Each rank plans
 * only its own part, without communication. The result is a *template*, which serves every count in
 * a size class; cartneigh_dense_plan.h instantiates it.
 */

#ifndef CARTNEIGH_DENSE_TEMPLATE_H
#define CARTNEIGH_DENSE_TEMPLATE_H

#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_hierarchy.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_section_layout.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_aliasing.h"

#include <stdint.h>

/** One rank's view of the communicator. The planner retains none of the pointers. */
typedef struct {
    /** Covers all ranks. Nodes are in ascending order of their first ranks. */
    const cartneigh_node_map_t *nodes;
    const cartneigh_domain_t *domains; /**< per local rank of this node, or NULL */
    const cartneigh_tuning_t *tuning;
    int rank;
} cartneigh_cluster_t;

typedef struct {
    cartneigh_program_template_t program; /**< for any chunk */
    cartneigh_section_layout_t layout;
    cartneigh_read_pattern_t read_pattern;
    size_t max_chunk_bytes;
    cartneigh_dense_algorithm_t algorithm;
} cartneigh_dense_template_t;

/** The key of a problem whose template is valid only for that problem. */
enum { CARTNEIGH_NO_TEMPLATE_KEY = 0 };

/**
 * On one `cluster`, problems with equal keys have equal templates. Does not allocate.
 * @param problem not empty
 * @return its key, whose low 32 bits are the root; CARTNEIGH_NO_TEMPLATE_KEY if the order of the
 * nodes depends on its block sizes.
 */
uint64_t cartneigh_dense_template_get_key(const cartneigh_cluster_t *cluster,
                                          const cartneigh_problem_t *problem);

/**
 * Plan `problem`, which must not be empty and is not retained, for `cluster->rank`.
 * @return false if allocation fails. Call cartneigh_dense_template_fini() in either case.
 */
bool cartneigh_dense_template_init(cartneigh_dense_template_t *template,
                                   const cartneigh_cluster_t *cluster,
                                   const cartneigh_problem_t *problem);

/**
 * Like cartneigh_dense_template_init(), but follow `decision`. For CARTNEIGH_RANK_ORDER, the ranks
 * of each node must be consecutive.
 */
bool cartneigh_dense_template_init_with_decision(cartneigh_dense_template_t *template,
                                                 const cartneigh_cluster_t *cluster,
                                                 const cartneigh_problem_t *problem,
                                                 const cartneigh_dense_decision_t *decision);

/** Free and zero `template`, which may be all zeros. */
void cartneigh_dense_template_fini(cartneigh_dense_template_t *template);

/** Store in `decision` the one that cartneigh_dense_template_init() follows. Does not allocate. */
void cartneigh_cluster_decide(cartneigh_dense_decision_t *decision,
                              const cartneigh_cluster_t *cluster,
                              const cartneigh_problem_t *problem);

/**
 * Like cartneigh_cluster_decide(), with `algorithm` overriding `cluster->tuning->algorithm`.
 * @return false if `algorithm` does not apply; `decision` then has another one.
 */
bool cartneigh_cluster_try_algorithm(cartneigh_dense_decision_t *decision,
                                     const cartneigh_cluster_t *cluster,
                                     const cartneigh_problem_t *problem,
                                     cartneigh_dense_algorithm_t algorithm);

/** @return whether the rank order forbids reducing by node, so that each rank counts as a node. */
bool cartneigh_needs_flat_layout(const cartneigh_node_map_t *nodes,
                                 const cartneigh_problem_t *problem);

/**
 * Store the node of each participant of `factorization` in `node_of_index`. If there are fewer
 * participants than nodes, the first nodes are folded in pairs, of which the even one participates.
 * @return false if allocation fails.
 */
bool cartneigh_cluster_order_nodes(const cartneigh_cluster_t *cluster,
                                   const cartneigh_problem_t *problem,
                                   const cartneigh_factorization_t *factorization,
                                   int *node_of_index);

/** @return cartneigh_dense_decision_predict_time() for `problem` on `cluster`. */
double cartneigh_cluster_predict_time(const cartneigh_dense_decision_t *decision,
                                      const cartneigh_cluster_t *cluster,
                                      const cartneigh_problem_t *problem);

#endif

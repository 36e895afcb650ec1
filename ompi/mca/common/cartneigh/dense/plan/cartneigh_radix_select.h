/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Selects the internode algorithm, the factors of the node count and the ports of each step.
 *
 * Jocksch et al. (see cartneigh_cyclic_shift.h), sections 2.4 and 3.
 *
 * For each radix r, the candidates are the node count's factors up to r, followed by its larger
 * prime factors. If there are such primes, an allreduce also tries the largest smaller count that
 * has none, and *folds* each surplus node into a neighbor. A last candidate is one cyclic shift
 * over all nodes. Each candidate is evaluated under each applicable row of the algorithm table, and
 * the one with the minimum predicted time is selected. An operation that is exact in any order also
 * tries a partial reduce_scatter in that one shift.
 *
 * Example: for 39 nodes and r = 4, the candidates are 3 x 13, 4 x 3 x 3 with 3 nodes folded,
 * and 39.
 */

#ifndef CARTNEIGH_RADIX_SELECT_H
#define CARTNEIGH_RADIX_SELECT_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_cyclic_shift.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_algorithm.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_tuning.h"

typedef struct {
    cartneigh_dense_algorithm_t algorithm;
    double time;           /**< predicted nanoseconds for one slice */
    int participant_count; /**< the nodes that are not folded; the product of the groups' sizes */
    int scattered_group_count; /**< the first groups run phases I and III, the others phase II */
    int group_count;
    /** If not 0, the only group runs cartneigh_cyclic_shift_emit_partial_allreduce(). */
    int reversed_step_count;
    cartneigh_shift_group_t groups[CARTNEIGH_MAX_STEPS];
} cartneigh_factorization_t;

/** @return whether all groups have port ranks; otherwise none has. */
static inline bool
cartneigh_factorization_has_port_ranks(const cartneigh_factorization_t *factorization)
{
    return factorization->group_count > 0 && factorization->groups[0].port_rank_count > 0;
}

/**
 * Select the factorization for a slice of `slice_bytes` on `node_count` nodes. Does not allocate.
 * @param[out] factorization has `tuning->algorithm` if any candidate permits that algorithm
 */
void cartneigh_select_factorization(cartneigh_factorization_t *factorization,
                                    const cartneigh_problem_t *problem,
                                    const cartneigh_tuning_t *tuning, int node_count,
                                    double slice_bytes);

/**
 * Like cartneigh_select_factorization(), among the factorizations with up to `max_port_rank_count`
 * port ranks (cartneigh_port_ranks.h) in each group.
 * @return false if none applies; `*factorization` is then unchanged.
 */
bool cartneigh_select_port_ranks(cartneigh_factorization_t *factorization,
                                 const cartneigh_problem_t *problem,
                                 const cartneigh_tuning_t *tuning, int node_count,
                                 double slice_bytes, int max_port_rank_count);

/**
 * Divide `participant_count` into its prime factors, with one port in each step. Zeroes
 * `algorithm` and `time`.
 * @param is_scattered whether all groups are scattered, or none
 */
void cartneigh_factorize_single_ported(cartneigh_factorization_t *factorization,
                                       int participant_count, bool is_scattered);

#endif

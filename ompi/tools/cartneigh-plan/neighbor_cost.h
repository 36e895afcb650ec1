/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The cost model of a neighbor or exchange plan, over all its ranks. Exits if allocation
 * fails. */

#ifndef PLAN_NEIGHBOR_COST_H
#define PLAN_NEIGHBOR_COST_H

#include "neighbor_plan.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"

/** Ranks whose estimates are equal if all blocks have one size. */
typedef struct {
    int rank; /**< one of them */
    int rank_count;
} rank_class_t;

/** A plan reduced to one rank per class, for evaluating it at many block sizes. */
typedef struct {
    neighbor_plan_t plan;
    CARTNEIGH_ARRAY(rank_class_t) classes;
} cost_profile_t;

/** @return the input of a selection, in which no algorithm is available yet. */
cartneigh_algorithm_select_t create_selection(const schedules_t *schedules);

/** Make the algorithm of `plan` available in `selection`, with the sizes of the input. */
void add_to_selection(cartneigh_algorithm_select_t *selection, const neighbor_plan_t *plan);

/** Move `*plan` into `profile`, and zero it. */
void cost_profile_init(cost_profile_t *profile, neighbor_plan_t *plan);

/** Free everything that `profile` owns, which may be all zeros. */
void cost_profile_fini(cost_profile_t *profile);

/** @return as find_cutoff(), the block size up to which `profile` beats `reference`. */
double cost_profile_find_cutoff(const cost_profile_t *profile, const cost_profile_t *reference);

#endif

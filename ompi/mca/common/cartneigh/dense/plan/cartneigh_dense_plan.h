/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file One rank's programs for one dense call: an instance of cartneigh_dense_template.h. */

#ifndef CARTNEIGH_DENSE_PLAN_H
#define CARTNEIGH_DENSE_PLAN_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_template.h"

/** All zeros is the plan of an empty problem. */
typedef struct {
    cartneigh_program_t body; /**< for each chunk but the last; not used if there is only one */
    cartneigh_program_t last;
    size_t chunk_count;
    size_t chunk_stride; /**< bytes by which the input and output spaces advance per chunk */
    cartneigh_dense_algorithm_t algorithm;
    CARTNEIGH_ARRAY(ptrdiff_t) offset_table; /**< temporary memory for the instantiation */
} cartneigh_dense_plan_t;

/**
 * Overwrite `plan`, which is all zeros or an earlier result, with the programs for `problem`. The
 * time is linear in their length and the number of blocks. Allocates only if the arrays of `plan`
 * are too short. Retains neither argument.
 * @param template planned for `problem`, or for one with the same key
 * @return false if allocation fails. Call cartneigh_dense_plan_fini() in either case.
 */
bool cartneigh_dense_plan_instantiate(cartneigh_dense_plan_t *plan,
                                      const cartneigh_dense_template_t *template,
                                      const cartneigh_problem_t *problem);

/**
 * Plan a template for `problem`, which must not be empty and is not retained, and instantiate it.
 * @return false if allocation fails. Call cartneigh_dense_plan_fini() in either case.
 */
bool cartneigh_dense_plan_init(cartneigh_dense_plan_t *plan, const cartneigh_cluster_t *cluster,
                               const cartneigh_problem_t *problem);

/** Free and zero `plan`, which may be all zeros. */
void cartneigh_dense_plan_fini(cartneigh_dense_plan_t *plan);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Where a user-defined operation may be applied to parts of a vector.
 *
 * MPI allows that everywhere, but some programs' operations treat the vector as one record. They
 * work wherever Open MPI's default algorithms keep it whole, so we split it only where those do.
 */
#ifndef CARTNEIGH_USER_OP_H
#define CARTNEIGH_USER_OP_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"

/**
 * Decide whether the operation of `problem` may be applied to parts of its vector.
 *
 * @param problem      A reduction with a user-defined operation; `splitting` is not read.
 * @param nodes        The communicator's node map.
 * @param is_blocking  Whether the call is blocking; libnbc splits less than coll/tuned.
 * @return CARTNEIGH_SPLIT_USER_OP or CARTNEIGH_SPLIT_NEVER, the same on all ranks.
 */
cartneigh_splitting_t cartneigh_get_user_op_splitting(const cartneigh_problem_t *problem,
                                                      const cartneigh_node_map_t *nodes,
                                                      bool is_blocking);

#endif

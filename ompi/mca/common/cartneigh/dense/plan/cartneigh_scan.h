/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The programs of scan and exscan. Every operation is applied in rank order.
 *
 * A *run* is a maximal range of consecutive ranks on one node. Its prefixes are bracketed from the
 * left, as ((x0 + x1) + x2), however they are computed. A run is divided into *groups*, of which
 * the first has one rank. The last rank of a group publishes its inclusive prefix for the next
 * group, and the others publish their inputs for their own. Each rank reduces what precedes it, so
 * the groups form a chain. Without shared memory each rank is a group.
 *
 * Either the chain continues from run to run, or each run gets a *carry*: the runs' last ranks
 * compute an exscan of their runs' totals, and each rank of a run adds the result to its prefix.
 *
 * Example: in a run of 6 ranks with groups of 3, rank 3 publishes p = ((x0 + x1) + x2) + x3, and
 * rank 5 computes (p + x4) + x5.
 */

#ifndef CARTNEIGH_SCAN_H
#define CARTNEIGH_SCAN_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_builder.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"

/**
 * Emit the program of `rank` for a vector of one section. `builder` records any failure.
 * @param is_inclusive whether a rank's result includes its own input
 */
void cartneigh_scan_emit(cartneigh_builder_t *builder, const cartneigh_dense_decision_t *decision,
                         const cartneigh_node_map_t *nodes, int rank, bool is_inclusive);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The reduction tree over a node's local ranks: NUMA domains, then sockets, then the node.
 *
 * Each *level* partitions the ranks into *units*, and each unit is a union of units of the level
 * below. Level 0 has one unit per rank, and the top level a single unit.
 *
 * Example: 8 ranks that are bound alternately to 2 sockets have the order 0 2 4 6 1 3 5 7. The
 * bounds of level 1 are 0 4 8, and those of level 2 are 0 8.
 */

#ifndef CARTNEIGH_HIERARCHY_H
#define CARTNEIGH_HIERARCHY_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"

typedef struct {
    int *order; /**< the local ranks, such that each unit is a range */
    int level_count;
    /** Unit u of level l is the range of `order` from bounds[l].data[u] to the next entry. */
    cartneigh_int_array_t bounds[CARTNEIGH_SLOT_COUNT];
} cartneigh_hierarchy_t;

/**
 * Build the tree over `node_size` local ranks.
 * @param domains per local rank, or NULL; not retained
 * @param fan_in the maximum number of children of a unit, at least 2. The top level exceeds it if
 *        there would otherwise be more than `max_level_count` levels.
 * @param max_level_count from 2 to CARTNEIGH_SLOT_COUNT
 * @param keep_order make `order` the identity, as a non-commutative operation requires
 * @return false if allocation fails. Call cartneigh_hierarchy_fini() in either case.
 */
bool cartneigh_hierarchy_init(cartneigh_hierarchy_t *hierarchy, int node_size,
                              const cartneigh_domain_t *domains, int fan_in, int max_level_count,
                              bool keep_order);

/** Free the arrays of `hierarchy`, which may be all zeros. */
void cartneigh_hierarchy_fini(cartneigh_hierarchy_t *hierarchy);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file An allreduce of one step in a group of nodes, whose ports are divided among several ranks.
 *
 * The physical ports of Jocksch et al. (see cartneigh_cyclic_shift.h), section 3. A short message
 * costs mostly processor time, so k *port ranks* serve k times as many ports as one.
 *
 * The port ranks are a node's first ranks, and local rank 0 owns the only slice. The group's
 * participants are divided into k consecutive ranges, one for each port rank. The owner publishes
 * the node's sum; each port rank exchanges that with the nodes of its range, and reduces theirs;
 * the owner reduces these k results. So all nodes have the same bracketing, in the order of the
 * participants.
 *
 * Example: with 6 participants and 2 port ranks, rank 1 of participant 0 exchanges with rank 0 of
 * participants 3, 4 and 5.
 */

#ifndef CARTNEIGH_PORT_RANKS_H
#define CARTNEIGH_PORT_RANKS_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_cyclic_shift.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_intranode.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"

/** Each group takes a slot from those of the intranode reduction. */
enum { CARTNEIGH_MAX_PORT_RANK_GROUPS = 4 };

/**
 * Emit the part of any local rank to `node->builder`, which records allocation failures. The sum
 * becomes the owner's current value of the slice. No publication may be open.
 * @param shift has the owners as its ranks, and 1 to `shift->group->size` port ranks
 * @param group_index less than CARTNEIGH_MAX_PORT_RANK_GROUPS
 */
void cartneigh_port_ranks_emit_allreduce(const cartneigh_intranode_t *node,
                                         const cartneigh_node_map_t *nodes,
                                         const cartneigh_cyclic_shift_t *shift, int group_index);

#endif

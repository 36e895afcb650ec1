/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Finds the ranks that are connected to this one, and their nodes, with messages along the
 * topology's edges only. Other components need not take part.
 */

#ifndef CARTNEIGH_CONNECTED_COMPONENT_H
#define CARTNEIGH_CONNECTED_COMPONENT_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_control_queue.h"

/** Zero-initialized before the first advance. */
typedef struct {
    bool started;
    cartneigh_int_array_t peers, children;
    int node;          /**< the lowest rank on this rank's node */
    int root, parent;  /**< of the highest-priority wave so far; `root` is -1 before the first */
    int pending_count; /**< peers that have not yet answered that wave */
    bool echo_sent;
    int own_bundle_count; /**< from this rank to other nodes */

    /** A result: the component's bundles between nodes, or INT_MAX if there are more. */
    int remote_bundle_count;
    CARTNEIGH_ARRAY(cartneigh_rank_location_t) locations; /**< of this rank's subtree */
} cartneigh_connected_component_t;

/**
 * Advance the state machine; see cartneigh_control_queue.h.
 * @param[out] nodes initialized on completion; the caller calls cartneigh_node_map_fini()
 * @return whether it has finished.
 */
bool cartneigh_connected_component_advance(cartneigh_connected_component_t *state,
                                           const cartneigh_adjacency_t *adjacency,
                                           cartneigh_control_queue_t *queue,
                                           cartneigh_node_map_t *nodes);

/** Free the arrays of `state` and zero it. */
void cartneigh_connected_component_fini(cartneigh_connected_component_t *state);

#endif

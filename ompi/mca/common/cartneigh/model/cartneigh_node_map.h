/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Which ranks of a communicator are on which node, and a spanning tree that follows the
 * nodes.
 *
 * A map covers all ranks for dense collectives, and one connected component of the topology for
 * neighbor collectives.
 */

#ifndef CARTNEIGH_NODE_MAP_H
#define CARTNEIGH_NODE_MAP_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

/** The binding of a rank, as arbitrary non-negative identifiers. Unbound ranks all have the same.
 */
typedef struct {
    int socket, numa;
} cartneigh_domain_t;

typedef struct {
    int rank;
    int node; /**< any non-negative identifier that the ranks of one node share */
} cartneigh_rank_location_t;

/** Nodes are numbered from 0, in ascending order of their identifiers. */
typedef struct {
    int rank_count, node_count;
    int *node_of_rank; /**< for each rank of the communicator; -1 if the map does not cover it */
    int *node_offsets; /**< node n has ranks[node_offsets[n]] to ranks[node_offsets[n + 1] - 1] */
    int *ranks;        /**< ascending within each node */
} cartneigh_node_map_t;

/** One rank's neighbors in a spanning tree that enters each node once. */
typedef struct {
    int parent; /**< -1 at the root */
    int depth;  /**< 0 at the root */
    int height; /**< the largest depth of any rank */
    int child_count;
    int children[16];
} cartneigh_tree_t;

/**
 * Build `nodes` from `rank_count` `locations`, which are sorted in place and not retained.
 * @param comm_size an upper bound, exclusive, of the ranks
 * @return false if allocation fails. Call cartneigh_node_map_fini() in either case.
 */
bool cartneigh_node_map_init(cartneigh_node_map_t *nodes, cartneigh_rank_location_t *locations,
                             int rank_count, int comm_size);

/**
 * Give each of `rank_count` ranks its own node. All arrays of `nodes` are the same, so the caller
 * frees `nodes->ranks` instead of calling cartneigh_node_map_fini().
 * @return false if allocation fails.
 */
bool cartneigh_node_map_init_flat(cartneigh_node_map_t *nodes, int rank_count);

/** Free the arrays of `nodes` and zero it. */
void cartneigh_node_map_fini(cartneigh_node_map_t *nodes);

/** @return the parent and the children of `rank`, which `nodes` must cover. */
cartneigh_tree_t cartneigh_node_map_get_tree(const cartneigh_node_map_t *nodes, int rank);

/** @return the number of ranks on `node`. */
static inline int cartneigh_node_map_get_node_size(const cartneigh_node_map_t *nodes, int node)
{
    return nodes->node_offsets[node + 1] - nodes->node_offsets[node];
}

/** @return the ranks on `node` in ascending order, in an array that `nodes` owns. */
static inline const int *cartneigh_node_map_get_ranks(const cartneigh_node_map_t *nodes, int node)
{
    return nodes->ranks + nodes->node_offsets[node];
}

#endif

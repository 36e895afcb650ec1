/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"

#include <stdlib.h>

enum { FAN_OUT = sizeof((cartneigh_tree_t) {}.children) / sizeof(int) / 2 };

bool cartneigh_node_map_init(cartneigh_node_map_t *nodes, cartneigh_rank_location_t *locations,
                             int rank_count, int comm_size)
{
    *nodes
        = (cartneigh_node_map_t) {.rank_count = rank_count,
                                  .node_of_rank = malloc((size_t) comm_size * sizeof(int)),
                                  .node_offsets = malloc(((size_t) rank_count + 1) * sizeof(int)),
                                  .ranks = malloc((size_t) rank_count * sizeof(int))};
    if (NULL == nodes->node_of_rank || NULL == nodes->node_offsets || NULL == nodes->ranks
        || !CARTNEIGH_SORT(locations, rank_count, cartneigh_rank_location_t, rank)
        || !CARTNEIGH_SORT(locations, rank_count, cartneigh_rank_location_t, node)) {
        return false;
    }
    for (int rank = 0; rank < comm_size; rank++) {
        nodes->node_of_rank[rank] = -1;
    }
    for (int i = 0; i < rank_count; i++) {
        if (0 == i || locations[i].node != locations[i - 1].node) {
            nodes->node_offsets[nodes->node_count++] = i;
        }
        nodes->ranks[i] = locations[i].rank;
        nodes->node_of_rank[locations[i].rank] = nodes->node_count - 1;
    }
    nodes->node_offsets[nodes->node_count] = rank_count;
    return true;
}

bool cartneigh_node_map_init_flat(cartneigh_node_map_t *nodes, int rank_count)
{
    int *identity = malloc(((size_t) rank_count + 1) * sizeof(int));
    for (int i = 0; NULL != identity && i <= rank_count; i++) {
        identity[i] = i;
    }
    *nodes = (cartneigh_node_map_t) {rank_count, rank_count, identity, identity, identity};
    return NULL != identity;
}

void cartneigh_node_map_fini(cartneigh_node_map_t *nodes)
{
    free(nodes->node_of_rank);
    free(nodes->node_offsets);
    free(nodes->ranks);
    *nodes = (cartneigh_node_map_t) {};
}

/** @return the depth of entry `index` in a complete tree that is numbered level by level. */
static int get_depth(int index)
{
    int depth = 0;
    for (; index > 0; index = (index - 1) / FAN_OUT) {
        depth++;
    }
    return depth;
}

cartneigh_tree_t cartneigh_node_map_get_tree(const cartneigh_node_map_t *nodes, int rank)
{
    const int node = nodes->node_of_rank[rank],
              node_size = cartneigh_node_map_get_node_size(nodes, node);
    const int *local_ranks = cartneigh_node_map_get_ranks(nodes, node);
    const int local_rank = cartneigh_search_by_key(local_ranks, node_size, sizeof(int), rank);
    cartneigh_tree_t tree = {.parent = -1, .depth = get_depth(node) + get_depth(local_rank)};

    for (int i = 0; i < nodes->node_count; i++) {
        const int depth = get_depth(i) + get_depth(cartneigh_node_map_get_node_size(nodes, i) - 1);
        tree.height = depth > tree.height ? depth : tree.height;
    }

    if (local_rank > 0) {
        tree.parent = local_ranks[(local_rank - 1) / FAN_OUT];
    } else if (node > 0) {
        tree.parent = cartneigh_node_map_get_ranks(nodes, (node - 1) / FAN_OUT)[0];
    }
    for (int i = 1; 0 == local_rank && i <= FAN_OUT && node * FAN_OUT + i < nodes->node_count;
         i++) {
        tree.children[tree.child_count++]
            = cartneigh_node_map_get_ranks(nodes, node * FAN_OUT + i)[0];
    }
    for (int i = 1; i <= FAN_OUT && local_rank * FAN_OUT + i < node_size; i++) {
        tree.children[tree.child_count++] = local_ranks[local_rank * FAN_OUT + i];
    }
    return tree;
}

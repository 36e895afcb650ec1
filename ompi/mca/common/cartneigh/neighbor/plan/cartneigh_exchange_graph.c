/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_exchange_graph.h"

#include <stdlib.h>

const char *const cartneigh_exchange_names[CARTNEIGH_EXCHANGE_COUNT]
    = {"alltoall", "alltoallv", "alltoallw", "gather", "gatherv", "scatter", "scatterv"};

void cartneigh_exchange_set_call(cartneigh_exchange_graph_t *graph, cartneigh_exchange_t collective,
                                 int root, bool is_persistent)
{
    graph->pattern = cartneigh_exchange_get_pattern(collective);
    graph->root = root;
    graph->omits_empty_edges = is_persistent && !cartneigh_exchange_is_regular(collective)
                               && !cartneigh_exchange_is_rooted(graph);
}

/** @return whether this rank has a block for each rank in that direction. */
static bool has_all_ranks(const cartneigh_exchange_graph_t *graph, int rank, bool is_outgoing)
{
    return !cartneigh_exchange_is_rooted(graph)
           || (rank == graph->root && is_outgoing == (CARTNEIGH_PATTERN_SCATTER == graph->pattern));
}

/** Store the rank of each block of one buffer in `peers`. @return the number of blocks. */
static int list_peers(const cartneigh_exchange_graph_t *graph, int rank, bool is_outgoing,
                      cartneigh_is_empty_fn_t *is_empty, const void *context, int *peers)
{
    if (!has_all_ranks(graph, rank, is_outgoing)) {
        peers[0] = graph->root;
        return is_outgoing == (CARTNEIGH_PATTERN_GATHER == graph->pattern);
    }
    for (int peer = 0; peer < graph->nodes->rank_count; peer++) {
        peers[peer] = graph->omits_empty_edges && is_empty(context, is_outgoing, peer) ? -1 : peer;
    }
    return graph->nodes->rank_count;
}

bool cartneigh_exchange_init_adjacency(const cartneigh_exchange_graph_t *graph,
                                       cartneigh_adjacency_t *adjacency,
                                       cartneigh_is_empty_fn_t *is_empty, const void *context)
{
    const int rank = adjacency->rank;
    int *sources = malloc(2 * (size_t) adjacency->comm_size * sizeof(int));
    if (NULL == sources) {
        return false;
    }
    int *targets = sources + adjacency->comm_size;
    const int indegree = list_peers(graph, rank, false, is_empty, context, sources);
    const int outdegree = list_peers(graph, rank, true, is_empty, context, targets);
    const bool ok
        = cartneigh_adjacency_init(adjacency, indegree, sources, outdegree, targets, false);
    free(sources);
    return ok;
}

static int count_other_peers(const cartneigh_adjacency_list_t *list, int rank)
{
    return list->bundle_count - (cartneigh_adjacency_find_bundle(list, rank) >= 0);
}

bool cartneigh_exchange_is_complete(const cartneigh_exchange_graph_t *graph,
                                    const cartneigh_adjacency_t *adjacency)
{
    return !graph->omits_empty_edges
           || (count_other_peers(&adjacency->in, adjacency->rank) == adjacency->comm_size - 1
               && count_other_peers(&adjacency->out, adjacency->rank) == adjacency->comm_size - 1);
}

size_t cartneigh_exchange_get_merge_limit(const cartneigh_exchange_graph_t *graph,
                                          size_t merge_limit)
{
    enum { MAX_BYTES_PER_HOP = 4 << 20 };
    const cartneigh_node_map_t *nodes = graph->nodes;
    size_t block_count = (size_t) nodes->rank_count;

    /* On a few large nodes, one gateway has all blocks between two of them. */
    for (int node = 0; !cartneigh_exchange_is_rooted(graph) && node < nodes->node_count; node++) {
        const size_t node_size = (size_t) cartneigh_node_map_get_node_size(nodes, node);
        block_count = node_size * node_size > block_count ? node_size * node_size : block_count;
    }
    return MAX_BYTES_PER_HOP / block_count < merge_limit ? MAX_BYTES_PER_HOP / block_count
                                                         : merge_limit;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    int peer, block;
} edge_t;

static bool group_by_peer(const cartneigh_adjacency_t *adjacency,
                          cartneigh_adjacency_list_t *neighbors, int degree, const int *peers,
                          int index_xor)
{
    const size_t capacity = (size_t) degree + 1;
    edge_t *edges = malloc(capacity * sizeof(*edges));
    *neighbors = (cartneigh_adjacency_list_t) {
        .degree = degree,
        .block_indices = malloc(capacity * sizeof(*neighbors->block_indices)),
        .bundles = malloc(capacity * sizeof(*neighbors->bundles))};
    bool ok = NULL != edges && NULL != neighbors->block_indices && NULL != neighbors->bundles;

    for (int i = 0; ok && i < degree; i++) {
        if (peers[i ^ index_xor] >= 0) {
            edges[neighbors->edge_count++] = (edge_t) {peers[i ^ index_xor], i ^ index_xor};
        }
    }
    ok = ok && CARTNEIGH_SORT(edges, neighbors->edge_count, edge_t, peer);
    for (int i = 0; ok && i < neighbors->edge_count; i++) {
        const int peer = edges[i].peer;
        if (0 == i || edges[i - 1].peer != peer) {
            neighbors->bundles[neighbors->bundle_count++]
                = (cartneigh_bundle_t) {.peer = peer,
                                        .first_edge = i,
                                        .is_local = adjacency->is_local(adjacency->context, peer)};
        }
        neighbors->bundles[neighbors->bundle_count - 1].edge_count++;
        neighbors->block_indices[i] = edges[i].block;
    }
    free(edges);
    return ok;
}

bool cartneigh_adjacency_init(cartneigh_adjacency_t *adjacency, int indegree, const int *sources,
                              int outdegree, const int *targets, bool cartesian)
{
    const bool in = group_by_peer(adjacency, &adjacency->in, indegree, sources, cartesian ? 1 : 0);
    const bool out = group_by_peer(adjacency, &adjacency->out, outdegree, targets, 0);
    return in && out;
}

void cartneigh_adjacency_fini(cartneigh_adjacency_t *adjacency)
{
    free(adjacency->in.block_indices);
    free(adjacency->in.bundles);
    free(adjacency->out.block_indices);
    free(adjacency->out.bundles);
    adjacency->in = adjacency->out = (cartneigh_adjacency_list_t) {};
}

bool cartneigh_adjacency_is_asymmetric(const cartneigh_adjacency_t *adjacency)
{
    bool same = adjacency->in.bundle_count == adjacency->out.bundle_count;
    for (int i = 0; same && i < adjacency->in.bundle_count; i++) {
        same = adjacency->in.bundles[i].peer == adjacency->out.bundles[i].peer;
    }
    return !same;
}

void cartneigh_adjacency_get_peers(const cartneigh_adjacency_t *adjacency,
                                   cartneigh_int_array_t *peers)
{
    for (int i = 0, o = 0; i < adjacency->in.bundle_count || o < adjacency->out.bundle_count;) {
        const int source = i < adjacency->in.bundle_count ? adjacency->in.bundles[i].peer : INT_MAX;
        const int target
            = o < adjacency->out.bundle_count ? adjacency->out.bundles[o].peer : INT_MAX;
        const int peer = source < target ? source : target;
        i += source == peer;
        o += target == peer;
        if (peer != adjacency->rank) {
            CARTNEIGH_PUSH(*peers, peer);
        }
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file One rank's edges in the topology, grouped by peer.
 *
 * All blocks that one rank sends to another form a *bundle*, and planners route bundles. This
 * module resolves duplicate edges, offsets that coincide on a small grid, MPI_PROC_NULL neighbors
 * and the order of the user's neighbor lists, so that no planner has to.
 */

#ifndef CARTNEIGH_ADJACENCY_H
#define CARTNEIGH_ADJACENCY_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

/** The edges to, or from, one peer. */
typedef struct {
    int peer;
    int first_edge, edge_count; /**< its range in cartneigh_adjacency_list_t.block_indices */
    int color;                  /**< of an outgoing bundle: see cartneigh_send_order.h */
    bool is_local;              /**< the peer is on this rank's node */
} cartneigh_bundle_t;

/** The incoming or the outgoing edges. */
typedef struct {
    int degree;         /**< blocks in the user's buffer, including those of MPI_PROC_NULL */
    int edge_count;     /**< blocks that are transferred */
    int *block_indices; /**< each edge's block in the user's buffer; by peer, in matching order */
    int bundle_count;
    cartneigh_bundle_t *bundles; /**< sorted by peer */
} cartneigh_adjacency_list_t;

/** Return whether `rank` is on the calling rank's node. Must be an equivalence relation. */
typedef bool (*cartneigh_is_local_fn_t)(const void *context, int rank);

typedef struct {
    int rank, comm_size;
    cartneigh_is_local_fn_t is_local;
    const void *context; /**< passed to `is_local`; not owned */
    cartneigh_adjacency_list_t in, out;
} cartneigh_adjacency_t;

/**
 * Build `adjacency->in` and `adjacency->out`. The caller has set the other members.
 * @param sources,targets `indegree` and `outdegree` ranks, not retained; negative for no neighbor
 * @param cartesian if true, send block s matches receive block s xor 1; otherwise the k-th edge to
 *     a peer matches that peer's k-th edge from this rank
 * @return false if allocation fails. Call cartneigh_adjacency_fini() in either case.
 */
bool cartneigh_adjacency_init(cartneigh_adjacency_t *adjacency, int indegree, const int *sources,
                              int outdegree, const int *targets, bool cartesian);

/** Free and zero `adjacency->in` and `adjacency->out`. */
CARTNEIGH_EXPORT void cartneigh_adjacency_fini(cartneigh_adjacency_t *adjacency);

/** @return whether some peer is a source but not a target, or a target but not a source. */
bool cartneigh_adjacency_is_asymmetric(const cartneigh_adjacency_t *adjacency);

/**
 * Append every source and target other than this rank to `peers`, once and in ascending order. The
 * caller checks `peers->allocation_failed`.
 */
void cartneigh_adjacency_get_peers(const cartneigh_adjacency_t *adjacency,
                                   cartneigh_int_array_t *peers);

/** @return the number of bundles of `list` whose peer is on another node. */
static inline int cartneigh_adjacency_count_remote_bundles(const cartneigh_adjacency_list_t *list)
{
    int count = 0;
    for (int b = 0; b < list->bundle_count; b++) {
        count += !list->bundles[b].is_local;
    }
    return count;
}

/** @return the index in `list->bundles` of the bundle exchanged with `peer`, or -1. */
static inline int cartneigh_adjacency_find_bundle(const cartneigh_adjacency_list_t *list, int peer)
{
    /* In a complete graph, a bundle's index is its peer. */
    if (peer >= 0 && peer < list->bundle_count && list->bundles[peer].peer == peer) {
        return peer;
    }
    return cartneigh_search_by_key(list->bundles, list->bundle_count, sizeof(list->bundles[0]),
                                   peer);
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The graph of an *exchange*: an alltoall, a gather or a scatter, which the neighbor executor
 * runs. The graph is *implicit*: a rank computes its edges and routes from the node map.
 */

#ifndef CARTNEIGH_EXCHANGE_GRAPH_H
#define CARTNEIGH_EXCHANGE_GRAPH_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"

typedef enum {
    CARTNEIGH_EXCHANGE_ALLTOALL,
    CARTNEIGH_EXCHANGE_ALLTOALLV,
    CARTNEIGH_EXCHANGE_ALLTOALLW,
    CARTNEIGH_EXCHANGE_GATHER,
    CARTNEIGH_EXCHANGE_GATHERV,
    CARTNEIGH_EXCHANGE_SCATTER,
    CARTNEIGH_EXCHANGE_SCATTERV,
    CARTNEIGH_EXCHANGE_COUNT
} cartneigh_exchange_t;

extern const char *const cartneigh_exchange_names[CARTNEIGH_EXCHANGE_COUNT];

typedef enum {
    CARTNEIGH_PATTERN_ALLTOALL, /**< an edge from each rank to each rank */
    CARTNEIGH_PATTERN_GATHER,   /**< from each rank to the root */
    CARTNEIGH_PATTERN_SCATTER   /**< from the root to each rank */
} cartneigh_exchange_pattern_t;

/** The same on all ranks. It does not own what it points to. */
typedef struct {
    cartneigh_exchange_pattern_t pattern;
    int root;

    /**
     * The graph is not implicit: it has only the edges with nonempty blocks, as for a persistent
     * alltoallv. It is then planned like a topology.
     */
    bool omits_empty_edges;

    bool shared_cores;
    const cartneigh_node_map_t *nodes; /**< of the communicator */
    const cartneigh_costs_t *costs;
} cartneigh_exchange_graph_t;

/** @return whether the block of `rank` is empty, in the send buffer if `is_outgoing`. */
typedef bool cartneigh_is_empty_fn_t(const void *context, bool is_outgoing, int rank);

/** @return the pattern of `collective`. */
static inline cartneigh_exchange_pattern_t
cartneigh_exchange_get_pattern(cartneigh_exchange_t collective)
{
    return collective < CARTNEIGH_EXCHANGE_GATHER    ? CARTNEIGH_PATTERN_ALLTOALL
           : collective < CARTNEIGH_EXCHANGE_SCATTER ? CARTNEIGH_PATTERN_GATHER
                                                     : CARTNEIGH_PATTERN_SCATTER;
}

/** @return whether all blocks of `collective` have one size. */
static inline bool cartneigh_exchange_is_regular(cartneigh_exchange_t collective)
{
    return CARTNEIGH_EXCHANGE_ALLTOALL == collective || CARTNEIGH_EXCHANGE_GATHER == collective
           || CARTNEIGH_EXCHANGE_SCATTER == collective;
}

/** Set the `pattern`, `root` and `omits_empty_edges` of `graph` for calls of `collective`. */
void cartneigh_exchange_set_call(cartneigh_exchange_graph_t *graph, cartneigh_exchange_t collective,
                                 int root, bool is_persistent);

/** @return whether `graph` has a root. */
static inline bool cartneigh_exchange_is_rooted(const cartneigh_exchange_graph_t *graph)
{
    return CARTNEIGH_PATTERN_ALLTOALL != graph->pattern;
}

/**
 * As cartneigh_adjacency_init(), for the edges of `graph`.
 *
 * @param is_empty  Called with `context`, and only if `graph->omits_empty_edges`.
 */
bool cartneigh_exchange_init_adjacency(const cartneigh_exchange_graph_t *graph,
                                       cartneigh_adjacency_t *adjacency,
                                       cartneigh_is_empty_fn_t *is_empty, const void *context);

/** @return whether `adjacency` has all edges of the pattern, other than a self edge. */
bool cartneigh_exchange_is_complete(const cartneigh_exchange_graph_t *graph,
                                    const cartneigh_adjacency_t *adjacency);

/**
 * @param merge_limit  The parameter, in bytes.
 * @return the size of the largest block that may be forwarded, which bounds a gateway's memory.
 */
size_t cartneigh_exchange_get_merge_limit(const cartneigh_exchange_graph_t *graph,
                                          size_t merge_limit);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file A whole distributed graph in one process: the input of rank mapping if it is irregular. */

#ifndef CARTNEIGH_WEIGHTED_GRAPH_H
#define CARTNEIGH_WEIGHTED_GRAPH_H

/** Consists of ints only, so that it can be gathered as MPI_INT. */
typedef struct {
    int target; /**< a rank of the graph */
    int weight; /**< not negative */
} cartneigh_weighted_edge_t;

/** A view of arrays that the caller owns. Parallel edges and self edges are allowed. */
typedef struct {
    int rank_count;
    /** `rank_count` + 1 entries. Rank r is the source of the edges from entry r to entry r + 1. */
    const int *first_edges;
    const cartneigh_weighted_edge_t *edges;
} cartneigh_weighted_graph_t;

#endif

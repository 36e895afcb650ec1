/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Builds this rank's edges for each communication pattern, and the topology communicator. */

#ifndef BENCH_PATTERN_H
#define BENCH_PATTERN_H

#include "options.h"

#include <mpi.h>

/* Identical on sender and receiver, so both compute the block's size and contents locally. */
struct bench_edge {
    int sender;
    int edge_id;                /* unique among the sender's edges */
    int offset[BENCH_MAX_DIMS]; /* from sender to receiver, on a grid */
    bool light;
};

/* The sources or the destinations, in the order of their blocks. */
struct bench_neighbors {
    int count;
    int *ranks; /* MPI_PROC_NULL at a non-periodic Cartesian boundary */
    struct bench_edge *edges;
};

struct bench_graph {
    const struct bench_options *options;
    int rank, comm_size;
    int grid[BENCH_MAX_DIMS];
    struct bench_neighbors in, out;
};

/**
 * Compute this rank's edges in options->pattern. Does not communicate; aborts if allocation fails.
 * @param[out] graph Release it with bench_graph_destroy().
 * @param options Borrowed; must outlive graph.
 * @param comm Gives the rank: MPI_COMM_WORLD, or a reordering of it.
 */
void bench_graph_init(struct bench_graph *graph, const struct bench_options *options,
                      MPI_Comm comm);

/** Free the arrays of graph, but not the structure itself. */
void bench_graph_destroy(struct bench_graph *graph);

/**
 * Create a communicator for graph, with new ranks only under --reorder. Collective over
 * MPI_COMM_WORLD.
 * @param in_weights, out_weights One per edge; used only with --weights.
 * @return A communicator that the caller frees.
 */
MPI_Comm bench_graph_create_comm(const struct bench_graph *graph, const int *in_weights,
                                 const int *out_weights);

#endif

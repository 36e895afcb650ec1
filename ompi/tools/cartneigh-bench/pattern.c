/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "pattern.h"

#include "util.h"

#include <stdlib.h>

static void allocate_neighbors(struct bench_neighbors *neighbors, int capacity)
{
    neighbors->ranks = bench_allocate(capacity, sizeof *neighbors->ranks);
    neighbors->edges = bench_allocate(capacity, sizeof *neighbors->edges);
}

static void append_neighbor(struct bench_neighbors *neighbors, int rank, struct bench_edge edge)
{
    neighbors->ranks[neighbors->count] = rank;
    neighbors->edges[neighbors->count++] = edge;
}

/* Ranks are in row-major order, as on a Cartesian communicator. */
static int get_coordinate(const struct bench_graph *graph, int rank, int dim)
{
    for (int d = graph->options->dims - 1; d > dim; d--) {
        rank /= graph->grid[d];
    }
    return rank % graph->grid[dim];
}

/* Return the rank at sign * offset, or MPI_PROC_NULL beyond a non-periodic boundary. */
static int get_shifted_rank(const struct bench_graph *graph, const int *offset, int sign)
{
    int rank = 0;

    for (int d = 0; d < graph->options->dims; d++) {
        int length = graph->grid[d];
        int position = get_coordinate(graph, graph->rank, d) + sign * offset[d];

        if (graph->options->non_periodic && (position < 0 || position >= length)) {
            return MPI_PROC_NULL;
        }
        rank = rank * length + (position % length + length) % length;
    }
    return rank;
}

/*
 * The patterns of Hoefler and Traeff, "Sparse collective operations for MPI", figure 6. Every rank
 * has two heavy neighbors: those in its row, or those in its 2 x 2 square of the grid.
 */
static bool is_light(const struct bench_graph *graph, const struct bench_edge *edge)
{
    int dim = 0 != edge->offset[0] ? 0 : 1, from, to;

    if (!bench_has_light_edges(graph->options)) {
        return false;
    }
    if (PATTERN_HORIZONTAL == graph->options->pattern) {
        return 0 == dim;
    }
    from = get_coordinate(graph, edge->sender, dim);
    to = from + edge->offset[dim];
    return to != (from ^ 1) || to >= graph->grid[dim];
}

static void append_grid_edge(struct bench_graph *graph, struct bench_edge edge, bool outgoing)
{
    int peer = get_shifted_rank(graph, edge.offset, outgoing ? 1 : -1);

    if (MPI_PROC_NULL == peer && PATTERN_CART != graph->options->pattern) {
        return;
    }
    edge.sender = outgoing ? graph->rank : peer;
    edge.light = is_light(graph, &edge);
    append_neighbor(outgoing ? &graph->out : &graph->in, peer, edge);
}

/* Traeff and Hunold, section 4.1: all offsets from f to f + n - 1 in d dimensions, except 0. */
static void add_stencil_edges(struct bench_graph *graph)
{
    const struct bench_options *options = graph->options;
    int points = 1;

    for (int d = 0; d < options->dims; d++) {
        points *= options->width;
    }
    allocate_neighbors(&graph->in, points);
    allocate_neighbors(&graph->out, points);
    for (int point = 0; point < points; point++) {
        struct bench_edge edge = {.edge_id = point};
        bool is_zero_offset = true;

        for (int d = options->dims - 1, rest = point; d >= 0; d--, rest /= options->width) {
            edge.offset[d] = options->first + rest % options->width;
            is_zero_offset = is_zero_offset && 0 == edge.offset[d];
        }
        if (!is_zero_offset) {
            append_grid_edge(graph, edge, true);
            append_grid_edge(graph, edge, false);
        }
    }
}

static struct bench_edge make_star_edge(int edge_id)
{
    struct bench_edge edge = {.edge_id = edge_id};

    edge.offset[edge_id / 2] = 0 == edge_id % 2 ? -1 : 1;
    return edge;
}

static void add_star_edges(struct bench_graph *graph)
{
    int degree = 2 * graph->options->dims;
    bool cartesian = PATTERN_CART == graph->options->pattern;

    allocate_neighbors(&graph->in, degree);
    allocate_neighbors(&graph->out, degree);
    for (int block = 0; block < degree; block++) {
        append_grid_edge(graph, make_star_edge(block), true);
        /* On a Cartesian communicator, send block s matches receive block s xor 1. */
        append_grid_edge(graph, make_star_edge(cartesian ? block ^ 1 : block), false);
    }
}

static bool has_random_edge(const struct bench_options *options, int from, int to)
{
    uint64_t hash = bench_hash(bench_hash(options->seed, from), to);

    return from != to && (double) (hash >> 11) * 0x1p-53 < options->density;
}

static void add_random_edges(struct bench_graph *graph)
{
    allocate_neighbors(&graph->in, graph->comm_size);
    allocate_neighbors(&graph->out, graph->comm_size);
    for (int peer = 0; peer < graph->comm_size; peer++) {
        if (has_random_edge(graph->options, graph->rank, peer)) {
            append_neighbor(&graph->out, peer,
                            (struct bench_edge) {.sender = graph->rank, .edge_id = peer});
        }
        if (has_random_edge(graph->options, peer, graph->rank)) {
            append_neighbor(&graph->in, peer,
                            (struct bench_edge) {.sender = peer, .edge_id = graph->rank});
        }
    }
}

void bench_graph_init(struct bench_graph *graph, const struct bench_options *options, MPI_Comm comm)
{
    *graph = (struct bench_graph) {.options = options};
    MPI_Comm_rank(comm, &graph->rank);
    MPI_Comm_size(comm, &graph->comm_size);
    MPI_Dims_create(graph->comm_size, options->dims, graph->grid);

    switch (options->pattern) {
    case PATTERN_STENCIL:
    case PATTERN_HALO:
        add_stencil_edges(graph);
        break;
    case PATTERN_STAR:
    case PATTERN_CART:
    case PATTERN_HORIZONTAL:
    case PATTERN_CIRCULAR:
        add_star_edges(graph);
        break;
    case PATTERN_RANDOM:
        add_random_edges(graph);
        break;
    case PATTERN_DENSE:
    case PATTERN_TWO_BLOCKS:
    case PATTERN_SPARSE:
    case PATTERN_TRANSPOSE:
    case PATTERN_MESH:
        break;
    }
}

void bench_graph_destroy(struct bench_graph *graph)
{
    free(graph->in.ranks);
    free(graph->in.edges);
    free(graph->out.ranks);
    free(graph->out.edges);
}

MPI_Comm bench_graph_create_comm(const struct bench_graph *graph, const int *in_weights,
                                 const int *out_weights)
{
    const struct bench_options *options = graph->options;
    /* Volatile, because GCC otherwise treats this sentinel as an array of size 0 and warns. */
    const int *volatile unweighted = MPI_UNWEIGHTED;
    MPI_Comm comm;

    if (bench_is_dense(options)) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        return comm;
    }
    if (PATTERN_CART == options->pattern) {
        int periodic[BENCH_MAX_DIMS];

        for (int d = 0; d < BENCH_MAX_DIMS; d++) {
            periodic[d] = !options->non_periodic;
        }
        MPI_Cart_create(MPI_COMM_WORLD, options->dims, graph->grid, periodic, 0, &comm);
        return comm;
    }
    /* The parent is MPI_COMM_WORLD: Open MPI 5.0 fails if a graph's parent is Cartesian. */
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, graph->in.count, graph->in.ranks,
                                   options->weights ? in_weights : unweighted, graph->out.count,
                                   graph->out.ranks, options->weights ? out_weights : unweighted,
                                   MPI_INFO_NULL, options->reorder, &comm);
    return comm;
}

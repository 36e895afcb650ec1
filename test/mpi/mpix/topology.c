/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "topology.h"

const char *const topology_names[TOPOLOGY_KINDS]
    = {"cart", "cart_walls", "graph", "dist_graph", "stencil", "stencil_walls", "stencil_dup"};

static void append_edge(struct edges *edges, int rank)
{
    int edge_id = 0;
    for (int i = 0; i < edges->count; i++) {
        edge_id += rank == edges->ranks[i];
    }
    edges->edge_ids[edges->count] = edge_id;
    edges->ranks[edges->count++] = rank;
}

static void create_cart(struct topology *self, int periodic)
{
    MPI_Cart_create(MPI_COMM_WORLD, 3, INTS(3, 2, 1), INTS(periodic, periodic, periodic), 0,
                    &self->comm);
    self->in.count = self->out.count = 6;
    for (int block = 0; block < 6; block++) {
        int from;
        MPI_Cart_shift(self->comm, block / 2, block % 2 ? 1 : -1, &from, &self->out.ranks[block]);
        self->in.ranks[block] = self->out.ranks[block];
        self->out.edge_ids[block] = block;
        self->in.edge_ids[block] = block ^ 1;
    }
}

/* A ring, with two edges to the opposite rank. */
static void create_graph(struct topology *self)
{
    static const int steps[4] = {3, 1, 5, 3};
    int index[6], edges[6][4];
    for (int rank = 0; rank < 6; rank++) {
        index[rank] = 4 * (rank + 1);
        for (int i = 0; i < 4; i++) {
            edges[rank][i] = (rank + steps[i]) % 6;
        }
    }
    MPI_Graph_create(MPI_COMM_WORLD, 6, index, &edges[0][0], 0, &self->comm);
    for (int i = 0; i < 4; i++) {
        append_edge(&self->out, edges[self->rank][i]);
    }
    self->in = self->out;
}

/* Rank 0 has no source, rank 1 only MPI_PROC_NULL and rank 5 no target. */
static void create_dist_graph(struct topology *self)
{
    enum { NONE = MPI_PROC_NULL };
    static const int edges[][2]
        = {{NONE, 1}, {NONE, 4}, {2, 4}, {0, 4}, {3, 4}, {0, 4}, {4, 4}, {1, 2},    {4, 2}, {0, 2},
           {NONE, 2}, {1, 5},    {4, 5}, {0, 5}, {1, 3}, {2, 3}, {3, 2}, {2, NONE}, {1, 5}};
    for (int i = 0; i < LENGTH(edges); i++) {
        if (self->rank == edges[i][0]) {
            append_edge(&self->out, edges[i][1]);
        }
        if (self->rank == edges[i][1]) {
            append_edge(&self->in, edges[i][0]);
        }
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, self->in.count, self->in.ranks, unweighted,
                                   self->out.count, self->out.ranks, unweighted, MPI_INFO_NULL, 0,
                                   &self->comm);
}

/* The 9-point stencil with its center, and one offset twice. */
static void create_stencil(struct topology *self, int periodic)
{
    static const int offsets[][2]
        = {{0, 1}, {0, -1}, {-1, 0}, {1, 0}, {0, 0}, {-1, 1}, {1, 1}, {1, -1}, {-1, -1}, {1, 0}};
    const int count = self->in.count = self->out.count = LENGTH(offsets);
    MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 2, INTS(3, 2), INTS(periodic, periodic), count,
                                  &offsets[0][0], unweighted, MPI_INFO_NULL, 0, &self->comm);
    MPI_Dist_graph_neighbors(self->comm, count, self->in.ranks, unweighted, count, self->out.ranks,
                             unweighted);
    for (int block = 0; block < count; block++) {
        self->in.edge_ids[block] = self->out.edge_ids[block] = block;
    }
}

struct topology create_topology(enum topology_kind topology_kind)
{
    struct topology self = {.rank = get_rank(MPI_COMM_WORLD)};
    if (CART == topology_kind || CART_NONPERIODIC == topology_kind) {
        create_cart(&self, CART == topology_kind);
    } else if (GRAPH == topology_kind) {
        create_graph(&self);
    } else if (DIST_GRAPH == topology_kind) {
        create_dist_graph(&self);
    } else {
        create_stencil(&self, STENCIL_NONPERIODIC != topology_kind);
    }
    if (STENCIL_DUP == topology_kind) {
        MPI_Comm original = self.comm;
        MPI_Comm_dup(original, &self.comm);
        MPI_Comm_free(&original);
    }
    MPI_Comm_set_name(self.comm, test_name);
    return self;
}

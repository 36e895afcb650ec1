/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The five queries, on Cartesian and stencil communicators and their duplicates. */

#include "check.h"
#include "cases.h"

#include <stdio.h>

enum { DIMS = 2, MAX_NEIGHBORS = 8, UNTOUCHED = -77 };

struct grid {
    int dims[DIMS], periods[DIMS];
};

struct stencil {
    int count, offsets[MAX_NEIGHBORS][DIMS];
    const int *weights;
};

static int get_rank_at_offset(const struct grid *grid, int from, const int *offset, int sign)
{
    const int coords[DIMS] = {from / grid->dims[1], from % grid->dims[1]};
    int rank = 0;
    for (int d = 0; d < DIMS; d++) {
        const int size = grid->dims[d], position = coords[d] + sign * offset[d];
        if (!grid->periods[d] && (position < 0 || position >= size)) {
            return MPI_PROC_NULL;
        }
        rank = rank * size + (position % size + size) % size;
    }
    return rank;
}

static void check_relative_ranks(MPI_Comm comm, const struct grid *grid)
{
    for (int i = 0; i < 15 * 15; i++) {
        const int offset[DIMS] = {i / 15 - 7, i % 15 - 7};
        int rank, source, target;
        MPIX_Cart_relative_rank(comm, offset, &rank);
        MPIX_Cart_relative_shift(comm, offset, &source, &target);
        EXPECT(rank, get_rank_at_offset(grid, get_rank(comm), offset, 1));
        EXPECT(target, rank);
        EXPECT(source, get_rank_at_offset(grid, get_rank(comm), offset, -1));
    }
}

static void check_relative_coords(MPI_Comm comm, const struct grid *grid)
{
    for (int rank = 0; rank < get_size(comm); rank++) {
        int offset[DIMS];
        MPIX_Cart_relative_coord(comm, rank, offset);
        EXPECT(get_rank_at_offset(grid, get_rank(comm), offset, 1), rank);
        for (int d = 0; d < DIMS; d++) {
            const bool shortest = -grid->dims[d] < 2 * offset[d] && 2 * offset[d] <= grid->dims[d];
            EXPECT(shortest || !grid->periods[d], true);
        }
    }
}

/* Source i is at minus offset i, but a Cartesian communicator's sources are its targets. */
static void check_lists(MPI_Comm comm, const struct grid *grid, const struct stencil *stencil,
                        int maxin, int maxout)
{
    int kind, actual[2][MAX_NEIGHBORS], weights[2][MAX_NEIGHBORS];
    for (int i = 0; i < MAX_NEIGHBORS; i++) {
        actual[0][i] = actual[1][i] = weights[0][i] = weights[1][i] = UNTOUCHED;
    }
    MPI_Topo_test(comm, &kind);
    MPIX_Cart_neighbor_get(comm, maxin, actual[0], unweighted, maxout, actual[1], unweighted);
    MPIX_Cart_neighbor_get(comm, maxin, actual[0], weights[0], maxout, actual[1], weights[1]);
    for (int out = 0; out < 2; out++) {
        const int sign = out || MPI_CART == kind ? 1 : -1;
        for (int i = 0; i < MAX_NEIGHBORS; i++) {
            const bool is_written = i < stencil->count && i < (out ? maxout : maxin);
            EXPECT(actual[out][i],
                   is_written ? get_rank_at_offset(grid, get_rank(comm), stencil->offsets[i], sign)
                              : UNTOUCHED);
            EXPECT(weights[out][i],
                   is_written && unweighted != stencil->weights ? stencil->weights[i] : UNTOUCHED);
        }
    }
}

/* The standard calls agree with the lists. */
static void check_standard_calls(MPI_Comm comm, const struct stencil *stencil)
{
    int kind, rank = get_rank(comm), sources[MAX_NEIGHBORS], targets[MAX_NEIGHBORS],
              received[MAX_NEIGHBORS];
    for (int i = 0; i < MAX_NEIGHBORS; i++) {
        received[i] = MPI_PROC_NULL;
    }
    MPIX_Cart_neighbor_get(comm, MAX_NEIGHBORS, sources, unweighted, MAX_NEIGHBORS, targets,
                           unweighted);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, received, 1, MPI_INT, comm);
    EXPECT_INTS(received, sources, stencil->count);
    MPI_Topo_test(comm, &kind);
    if (MPI_CART != kind) {
        int in, out, weighted;
        MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
        EXPECT(in, stencil->count);
        EXPECT(out, stencil->count);
        EXPECT(0 != weighted, unweighted != stencil->weights);
    }
}

/* Checks comm and then, after freeing it, its duplicate. */
static void check_and_free(MPI_Comm comm, const struct grid *grid, const struct stencil *stencil)
{
    const int size = grid->dims[0] * grid->dims[1];
    MPI_Comm comms[2] = {comm};
    EXPECT(MPI_COMM_NULL == comm, get_rank(MPI_COMM_WORLD) >= size);
    if (MPI_COMM_NULL == comm) {
        return;
    }
    EXPECT(get_size(comm), size);
    MPI_Comm_dup(comm, &comms[1]);
    for (int i = 0; i < 2; i++) {
        int count;
        MPIX_Cart_neighbor_count(comms[i], &count);
        EXPECT(count, stencil->count);
        check_relative_ranks(comms[i], grid);
        check_relative_coords(comms[i], grid);
        check_lists(comms[i], grid, stencil, MAX_NEIGHBORS, MAX_NEIGHBORS);
        check_lists(comms[i], grid, stencil, 1, 3);
        check_lists(comms[i], grid, stencil, 2, 0);
        check_standard_calls(comms[i], stencil);
        MPI_Comm_free(&comms[i]);
    }
}

void test_queries(void)
{
    const struct grid grids[] = {{{3, 2}, {1, 1}}, {{2, 3}, {0, 0}}, {{1, 6}, {1, 1}},
                                 {{2, 2}, {0, 1}}, {{5, 1}, {1, 0}}, {{1, 1}, {1, 1}}};
    const struct stencil star = {4, {{-1, 0}, {1, 0}, {0, -1}, {0, 1}}, unweighted};
    const struct stencil stencils[] = {
        star,
        {7, {{1, 1}, {0, 0}, {-1, 2}, {1, 1}, {0, -7}, {3, 0}, {0, 1}}, INTS(5, 0, 7, 1, 2, 3, 9)},
        {0, {{0}}, unweighted},
    };
    for (int g = 0; g < LENGTH(grids); g++) {
        const struct grid *grid = &grids[g];
        MPI_Comm comm;
        snprintf(test_name, sizeof test_name, "Cartesian grid %d", g);
        MPI_Cart_create(MPI_COMM_WORLD, DIMS, grid->dims, grid->periods, 0, &comm);
        check_and_free(comm, grid, &star);
        for (int i = 0; i < 2 * LENGTH(stencils); i++) {
            const struct stencil *stencil = &stencils[i / 2];
            snprintf(test_name, sizeof test_name, "grid %d, stencil %d, reorder %d", g, i / 2,
                     i % 2);
            MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, DIMS, grid->dims, grid->periods,
                                          stencil->count, &stencil->offsets[0][0], stencil->weights,
                                          MPI_INFO_NULL, i % 2, &comm);
            check_and_free(comm, grid, stencil);
        }
    }
}

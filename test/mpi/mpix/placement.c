/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Creates a 3-D grid, checks that it uses its new ranks, and prints their hosts. A request is
 * CALL:DIMS:PERIODS:WEIGHTS:OPTION, such as cart:4,4,2:0,0,0:1,1,1:1.
 *
 *     CALL      OPTION
 *     cart      reorder
 *     idle      reorder; as cart, but nothing is called on the grid
 *     stencil   reorder; the offsets are the six nearest
 *     weighted  cartneigh_levels, or "default"
 *     comms     a letter per level: split by h(ost) or by p(arity of the old rank)
 *
 * The line has the request, the dimensions and, for each old rank, NEW_RANK@HOST.
 */

#include "check.h"
#include "cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIMS = 3, DEGREE = 2 * DIMS, MAX_LEVELS = 8 };

struct request {
    char call[16], option[32];
    int dims[DIMS], periods[DIMS];
    double weights[DIMS];
};

static MPI_Comm create_stencil(const struct request *r)
{
    int offsets[DEGREE][DIMS] = {}, weights[DEGREE];
    MPI_Comm grid;
    for (int i = 0; i < DEGREE; i++) {
        offsets[i][i / 2] = i % 2 ? 1 : -1;
        weights[i] = (int) r->weights[i / 2];
    }
    MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, DIMS, r->dims, r->periods, DEGREE, &offsets[0][0],
                                  weights, MPI_INFO_NULL, '1' == r->option[0], &grid);
    return grid;
}

static MPI_Comm create_weighted(struct request *r)
{
    MPI_Info info = create_info("cartneigh_levels", r->option);
    MPI_Comm grid;
    MPIX_Cart_create_weighted(MPI_COMM_WORLD, DIMS, r->weights, r->periods,
                              0 == strcmp(r->option, "default") ? MPI_INFO_NULL : info, r->dims,
                              &grid);
    MPI_Info_free(&info);
    return grid;
}

static MPI_Comm create_from_comms(struct request *r)
{
    const int count = (int) strlen(r->option);
    MPI_Comm levels[MAX_LEVELS], parent = MPI_COMM_WORLD, grid;
    for (int i = 0; i < count; parent = levels[i++]) {
        if ('h' == r->option[i]) {
            MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &levels[i]);
        } else {
            MPI_Comm_split(parent, get_rank(MPI_COMM_WORLD) % 2, 0, &levels[i]);
        }
    }
    MPIX_Cart_create_weighted_from_comms(MPI_COMM_WORLD, count, levels, DIMS, r->weights,
                                         r->periods, r->dims, &grid);
    for (int i = 0; i < count; i++) {
        MPI_Comm_free(&levels[i]);
    }
    return grid;
}

static MPI_Comm create_grid(struct request *r)
{
    MPI_Comm grid;
    if (0 == strcmp(r->call, "stencil")) {
        return create_stencil(r);
    }
    if (0 == strcmp(r->call, "weighted")) {
        return create_weighted(r);
    }
    if (0 == strcmp(r->call, "comms")) {
        return create_from_comms(r);
    }
    MPI_Cart_create(MPI_COMM_WORLD, DIMS, r->dims, r->periods, '1' == r->option[0], &grid);
    return grid;
}

static int get_stride(const struct request *r, int dim)
{
    return dim + 1 < DIMS ? r->dims[dim + 1] * get_stride(r, dim + 1) : 1;
}

static int get_coordinate(const struct request *r, int rank, int dim)
{
    return rank / get_stride(r, dim) % r->dims[dim];
}

static int get_neighbor(const struct request *r, int rank, int dim, int step)
{
    const int from = get_coordinate(r, rank, dim), to = (from + step + r->dims[dim]) % r->dims[dim];
    return r->periods[dim] || to == from + step ? rank + (to - from) * get_stride(r, dim)
                                                : MPI_PROC_NULL;
}

/* The first source is below on a Cartesian communicator, and above for the stencil. */
static void check_sources(const struct request *r, MPI_Comm grid, int first_step)
{
    const int rank = get_rank(grid);
    for (int call = 0; call < 10; call++) {
        int sources[DEGREE];
        for (int i = 0; i < DEGREE; i++) {
            sources[i] = MPI_PROC_NULL;
        }
        MPI_Neighbor_allgather(&rank, 1, MPI_INT, sources, 1, MPI_INT, grid);
        for (int i = 0; i < DEGREE; i++) {
            EXPECT(sources[i], get_neighbor(r, rank, i / 2, i % 2 ? -first_step : first_step));
        }
    }
}

static void check_cartesian(const struct request *r, MPI_Comm grid)
{
    const int rank = get_rank(grid);
    int dims[DIMS], periods[DIMS], local[DIMS], coords[DIMS], below, above, first = rank;
    MPI_Comm line;
    MPI_Cart_get(grid, DIMS, dims, periods, local);
    MPI_Cart_coords(grid, rank, DIMS, coords);
    EXPECT_INTS(dims, r->dims, DIMS);
    EXPECT_INTS(periods, r->periods, DIMS);
    EXPECT_INTS(local, coords, DIMS);
    for (int d = 0; d < DIMS; d++) {
        EXPECT(coords[d], get_coordinate(r, rank, d));
        MPI_Cart_shift(grid, d, 1, &below, &above);
        EXPECT(below, get_neighbor(r, rank, d, -1));
        EXPECT(above, get_neighbor(r, rank, d, 1));
    }
    MPI_Cart_sub(grid, INTS(0, 1, 0), &line);
    EXPECT(get_rank(line), coords[1]);
    MPI_Bcast(&first, 1, MPI_INT, 0, line);
    EXPECT(first, rank - coords[1] * get_stride(r, 1));
    MPI_Comm_free(&line);
}

static void print_locations(const char *text, const struct request *r, MPI_Comm grid)
{
    struct location {
        int rank;
        char host[MPI_MAX_PROCESSOR_NAME];
    } local = {MPI_COMM_NULL == grid ? -1 : get_rank(grid), ""};
    struct location *locations = calloc(get_size(MPI_COMM_WORLD), sizeof local);
    int length;
    MPI_Get_processor_name(local.host, &length);
    MPI_Gather(&local, sizeof local, MPI_BYTE, locations, sizeof local, MPI_BYTE, 0,
               MPI_COMM_WORLD);
    if (0 == get_rank(MPI_COMM_WORLD)) {
        printf("%s %d,%d,%d", text, r->dims[0], r->dims[1], r->dims[2]);
        for (int i = 0; i < get_size(MPI_COMM_WORLD); i++) {
            printf(" %d@%s", locations[i].rank, locations[i].host);
        }
        putchar('\n');
    }
    free(locations);
}

void test_placement(const char *request)
{
    struct request r;
    EXPECT(sscanf(request, "%15[a-z]:%d,%d,%d:%d,%d,%d:%lf,%lf,%lf:%31s", r.call, &r.dims[0],
                  &r.dims[1], &r.dims[2], &r.periods[0], &r.periods[1], &r.periods[2],
                  &r.weights[0], &r.weights[1], &r.weights[2], r.option),
           11);
    MPI_Comm grid = create_grid(&r);
    print_locations(request, &r, grid);
    if (MPI_COMM_NULL == grid) {
        return;
    }
    MPI_Comm_set_name(grid, request);
    if (0 == strcmp(r.call, "stencil")) {
        check_sources(&r, grid, 1);
    } else if (0 != strcmp(r.call, "idle")) {
        check_cartesian(&r, grid);
        check_sources(&r, grid, -1);
    }
    MPI_Comm_free(&grid);
}

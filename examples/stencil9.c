/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * A 9-point stencil on a torus, after Listing 3 of Traeff and Hunold, "Cartesian Collective
 * Communication". Each step replaces a cell by the mean of the nine around it, which damps a wave
 * by a known factor.
 *
 *     mpicc stencil9.c -o stencil9 -lm && mpirun -n 6 ./stencil9
 *
 * With the plugin, add $(pkg-config --cflags --libs mpix-cartneigh).
 */

#include <mpi.h>

#include <math.h>
#include <mpi-ext.h>
#include <stdio.h>
#include <string.h>

enum { N = 16, NEIGHBORS = 8, STEPS = 20 };

static const int offsets[NEIGHBORS][2]
    = {{0, 1}, {0, -1}, {-1, 0}, {1, 0}, {-1, 1}, {1, 1}, {1, -1}, {-1, -1}};

/* N x N cells inside a halo of depth 1. */
static double matrix[N + 2][N + 2];

struct blocks {
    int counts[NEIGHBORS];
    MPI_Aint send_displs[NEIGHBORS], recv_displs[NEIGHBORS];
    MPI_Datatype types[NEIGHBORS];
};

/* Block i is the row, column or corner in direction offsets[i], received in the opposite halo. */
static void init_blocks(struct blocks *blocks)
{
    for (int i = 0; i < NEIGHBORS; i++) {
        int row_offset = offsets[i][0], column_offset = offsets[i][1];
        int first = (row_offset > 0 ? N : 1) * (N + 2) + (column_offset > 0 ? N : 1);

        blocks->counts[i] = 1;
        blocks->send_displs[i] = first * (MPI_Aint) sizeof(double);
        blocks->recv_displs[i]
            = (first - N * (row_offset * (N + 2) + column_offset)) * (MPI_Aint) sizeof(double);
        MPI_Type_vector(row_offset ? 1 : N, column_offset ? 1 : N, N + 2, MPI_DOUBLE,
                        &blocks->types[i]);
        MPI_Type_commit(&blocks->types[i]);
    }
}

static void apply_stencil(void)
{
    double old[N + 2][N + 2];

    memcpy(old, matrix, sizeof old);
    for (int i = 1; i <= N; i++) {
        for (int j = 1; j <= N; j++) {
            double sum = old[i][j];

            for (int k = 0; k < NEIGHBORS; k++) {
                sum += old[i + offsets[k][0]][j + offsets[k][1]];
            }
            matrix[i][j] = sum / 9;
        }
    }
}

int main(int argc, char **argv)
{
    int comm_size, rank, dims[2] = {0, 0}, periods[2] = {1, 1}, weights[NEIGHBORS];
    struct blocks blocks;
    MPI_Comm cart;
    MPI_Request request;

    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    MPIX_Dims_create_weighted(comm_size, 2, MPIX_WEIGHTS_EQUAL, MPI_INFO_NULL, dims);
    init_blocks(&blocks);
    for (int i = 0; i < NEIGHBORS; i++) {
        MPI_Type_size(blocks.types[i], &weights[i]);
    }
    MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 2, dims, periods, NEIGHBORS, &offsets[0][0],
                                  weights, MPI_INFO_NULL, 1, &cart);
    /* Ranks were reordered, so the grid position follows from the rank in cart. */
    MPI_Comm_rank(cart, &rank);

    const int first_row = rank / dims[1] * N, first_column = rank % dims[1] * N;
    const double a = 2 * acos(-1) / (N * dims[0]), b = 2 * acos(-1) / (N * dims[1]);
    double wave[N + 2][N + 2];

    for (int i = 1; i <= N; i++) {
        for (int j = 1; j <= N; j++) {
            matrix[i][j] = wave[i][j] = sin(a * (first_row + i) + b * (first_column + j));
        }
    }

    MPI_Neighbor_alltoallw_init(matrix, blocks.counts, blocks.send_displs, blocks.types, matrix,
                                blocks.counts, blocks.recv_displs, blocks.types, cart,
                                MPI_INFO_NULL, &request);
    for (int step = 0; step < STEPS; step++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        apply_stencil();
    }

    const double damping = pow((1 + 2 * cos(a)) * (1 + 2 * cos(b)) / 9, STEPS);
    int error_count = 0;

    for (int i = 1; i <= N; i++) {
        for (int j = 1; j <= N; j++) {
            error_count += !(fabs(matrix[i][j] - damping * wave[i][j]) < 1e-12);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &error_count, 1, MPI_INT, MPI_SUM, cart);
    if (0 == rank) {
        printf("9-point stencil on %d x %d processes: %s\n", dims[0], dims[1],
               error_count ? "WRONG" : "correct");
    }

    MPI_Request_free(&request);
    for (int i = 0; i < NEIGHBORS; i++) {
        MPI_Type_free(&blocks.types[i]);
    }
    MPI_Comm_free(&cart);
    MPI_Finalize();
    return error_count ? 1 : 0;
}

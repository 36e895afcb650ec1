/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* A neighbor reduction in which rank 0's count is too small, on each route, with multi-edges. */

#include <mpi.h>

#include <mpi-ext.h>
#include <stdio.h>

enum { MAX_COUNT = 40000, MAX_RANKS = 8, UNTOUCHED = -1 };

static int rank, comm_size, send_buffer[MAX_COUNT], sum[MAX_COUNT];

static void test_reduction(MPI_Comm comm, int degree, int count, int missing, int use_reducev)
{
    int counts[2 * MAX_RANKS], displacements[2 * MAX_RANKS] = {}, class;
    const int send_count = count - (0 == rank ? missing : 0);
    for (int i = 0; i < degree; i++) {
        counts[i] = send_count;
    }
    sum[0] = sum[count - 1] = UNTOUCHED;
    MPI_Error_class(use_reducev ? MPIX_Neighbor_reducev(send_buffer, counts, displacements, MPI_INT,
                                                        sum, count, MPI_INT, MPI_SUM, comm)
                                : MPIX_Neighbor_reduce(send_buffer, send_count, MPI_INT, sum, count,
                                                       MPI_INT, MPI_SUM, comm),
                    &class);
    const int expected = missing > 0 ? UNTOUCHED : degree;
    if (class != (missing > 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS) || sum[0] != expected
        || sum[count - 1] != expected) {
        fprintf(stderr, "rank %d, count %d, missing %d: class %d, sum %d\n", rank, count, missing,
                class, sum[count - 1]);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    for (int i = 0; i < MAX_COUNT; i++) {
        send_buffer[i] = 1;
    }
    for (int degree = comm_size; degree <= 2 * comm_size; degree += comm_size) {
        int peers[2 * MAX_RANKS];
        MPI_Comm comm;
        for (int i = 0; i < degree; i++) {
            peers[i] = i % comm_size;
        }
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, degree, peers, send_buffer, degree, peers,
                                       send_buffer, MPI_INFO_NULL, 0, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        MPI_Comm_set_name(comm, "all");
        for (int call = 0; call < 48; call++) {
            test_reduction(comm, degree, call / 4 % 3 ? 4 : MAX_COUNT, call % 2, call / 2 % 2);
        }
        MPI_Comm_free(&comm);
    }
    MPI_Finalize();
    return 0;
}

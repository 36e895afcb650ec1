/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Rank 0's nonblocking call fails, as its first, second, ... allocation does. Only then do the
 * other ranks send. Their data must not reach the buffer, which rank 0 has got back. Prints how
 * many calls failed after they had begun. Usage: failed_call neighbor|allgather
 */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEGREE = 40, COUNT = 16 };

void *__libc_realloc(void *memory, size_t bytes);

static thread_local int countdown;

/** The arrays of a call's transfers grow by this, and Open MPI's free lists do not. */
void *realloc(void *ptr, size_t size)
{
    const bool fails = 1 == countdown;
    countdown -= countdown > 0;
    return fails ? NULL : __libc_realloc(ptr, size);
}

static int start_call(bool is_neighbor, const int *input, int *output, MPI_Comm comm,
                      MPI_Request *request)
{
    return is_neighbor
               ? MPI_Ineighbor_alltoall(input, COUNT, MPI_INT, output, COUNT, MPI_INT, comm,
                                        request)
               : MPI_Iallgather(input, COUNT, MPI_INT, output, COUNT, MPI_INT, comm, request);
}

/** On rank 0, returns whether the request ended with an error. */
static bool fail_call(bool is_neighbor, int allocation_number, int rank, int rank_count)
{
    static int input[DEGREE * COUNT];
    int *output = calloc(DEGREE * COUNT, sizeof(int)), peers[DEGREE], is_complete = 0,
        has_failed = 0;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Info info;

    for (int i = 0; i < DEGREE; i++) {
        peers[i] = rank ^ 1;
    }
    memset(input, 1, sizeof(input));
    MPI_Info_create(&info);
    MPI_Info_set(info, "cartneigh_algorithm", "direct");
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, DEGREE, peers, input, DEGREE, peers, input, info,
                                   0, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    /* The plan is then made and `direct` in use, but no array is long enough for a second call. */
    for (int call = 0; is_neighbor && call < 8; call++) {
        start_call(is_neighbor, input, output, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request earlier;
    if (is_neighbor) {
        start_call(is_neighbor, input, calloc(DEGREE * COUNT, sizeof(int)), comm, &earlier);
    }
    if (0 == rank) {
        countdown = allocation_number;
        const int rc = start_call(is_neighbor, input, output, comm, &request);
        countdown = 0;
        for (int poll = 0; MPI_SUCCESS == rc && !is_complete && poll < 100; poll++) {
            has_failed = MPI_SUCCESS != MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
        }
        memset(output, 0, DEGREE * COUNT * sizeof(int));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (0 != rank) {
        start_call(is_neighbor, input, output, comm, &request);
    }
    for (int repeat = 0; repeat < 3; repeat++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; has_failed && i < (is_neighbor ? DEGREE : rank_count) * COUNT; i++) {
        if (0 != output[i]) {
            fprintf(stderr, "element %d was written after allocation %d failed\n", i,
                    allocation_number);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    return has_failed;
}

int main(int argc, char **argv)
{
    int rank, rank_count, failure_count = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    /* The process keeps this call's plan, so that the allocations to fail are those of the
     * transfers. */
    int input[COUNT] = {}, output[DEGREE * COUNT];
    MPI_Request request;
    start_call(false, input, output, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int allocation_number = 1; allocation_number <= 25; allocation_number++) {
        failure_count
            += fail_call(0 == strcmp(argv[1], "neighbor"), allocation_number, rank, rank_count);
    }
    if (0 == rank) {
        printf("%d calls failed\n", failure_count);
        fflush(stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Our calls and point-to-point traffic keep each other moving. On two ranks. */

#include "hazards.h"

#include <unistd.h>

enum { LONG_COUNT = 1 << 20 };

static int long_message[LONG_COUNT];

/** Rank 1's `flag` reaches rank 0. The persistent `request` is made on the first call. */
static void spread_flag(int variant, MPI_Comm ring, int *flag, int results[2], MPI_Request *request)
{
    if (variant < 2) {
        CALL_IN_FORM(variant, Allreduce, allreduce, flag, results, 1, MPI_INT, MPI_LOR, ring);
    } else if (variant < 4) {
        CALL_IN_FORM(variant - 2, Neighbor_allgather, neighbor_allgather, flag, 1, MPI_INT, results,
                     1, MPI_INT, ring);
    } else {
        if (MPI_REQUEST_NULL == *request) {
            MPI_Allreduce_init(flag, results, 1, MPI_INT, MPI_LOR, ring, MPI_INFO_NULL, request);
        }
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
}

/** Rank 0 always arrives last, so its calls never wait. It must acknowledge a send all the same. */
static void test_late_rank(void)
{
    enum { SEND_ITERATION = 10, MAX_ITERATIONS = 60 };
    for (int variant = 0; variant < 5; variant++) {
        MPI_Comm ring = create_ring();
        MPI_Request transfer = MPI_REQUEST_NULL, request = MPI_REQUEST_NULL;
        int is_sent = 0, results[2] = {};
        if (0 == rank) {
            MPI_Irecv(long_message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &transfer);
        }
        for (int iteration = 0; !is_sent && !results[0]; iteration++) {
            CHECK(iteration < MAX_ITERATIONS);
            if (0 == rank) {
                usleep(10000);
            } else if (SEND_ITERATION == iteration) {
                MPI_Issend(long_message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &transfer);
            } else if (iteration > SEND_ITERATION) {
                MPI_Test(&transfer, &is_sent, MPI_STATUS_IGNORE);
            }
            spread_flag(variant, ring, &is_sent, results, &request);
        }
        MPI_Wait(&transfer, MPI_STATUS_IGNORE);
        if (MPI_REQUEST_NULL != request) {
            MPI_Request_free(&request);
        }
        MPI_Comm_free(&ring);
    }
}

/** Rank 0 is in a long blocking send, which rank 1 receives only after the collective. */
static void test_blocking_send(void)
{
    static int input[2 * LONG_COUNT / 4], output[2 * LONG_COUNT / 4];
    MPI_Comm ring = create_ring();
    for (int call = 0; call < 24; call++) {
        const int count = call < 12 ? 2 : LONG_COUNT / 4;
        MPI_Request request;
        input[count] = output[0] = 0 == rank ? call : -1;
        usleep(1 == rank ? 10000 : 0);
        if (0 == call % 2) {
            MPI_Ibcast(output, count, MPI_INT, 0, ring, &request);
        } else {
            MPI_Ineighbor_alltoall(input, count, MPI_INT, output, count, MPI_INT, ring, &request);
        }
        if (0 == rank) {
            (call % 4 < 2 ? MPI_Send : MPI_Ssend)(long_message, LONG_COUNT, MPI_INT, 1, 0,
                                                  MPI_COMM_WORLD);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (1 == rank) {
            CHECK(call == output[0]);
            MPI_Recv(long_message, LONG_COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Comm_free(&ring);
}

const test_case_t progress_cases[] = {TEST_CASE(late_rank), TEST_CASE(blocking_send), {}};

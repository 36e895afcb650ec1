/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Rank 1 kills itself inside a collective.
 *
 *     mpirun -n 4 killed neighbor|dense blocking|nonblocking|persistent [survive]
 *
 * Rank 1 first prints the number of cartneigh segments that it has mapped. "survive" requires
 * ULFM: the other ranks continue without rank 1, and rank 0 prints their count.
 */

#include <mpi.h>

#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "driver/case.h"
#include "driver/form.h"
#include "driver/usage.h"

enum { KILLED_RANK = 1, COUNT = 20000, WARMUP_CALLS = 10 };

static bool dense;
static enum form form;
static int send_buffer[COUNT], received[2 * COUNT];

static MPI_Comm create_ring(MPI_Comm parent)
{
    int size, periodic = 1;
    MPI_Comm ring;
    MPI_Comm_size(parent, &size);
    MPI_Cart_create(parent, 1, &size, &periodic, 0, &ring);
    MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
    return ring;
}

#define DENSE send_buffer, received, COUNT, MPI_INT, MPI_SUM, ring
#define NEIGHBOR send_buffer, COUNT, MPI_INT, received, COUNT, MPI_INT, ring

/** Run one call. The persistent form creates *request if it is MPI_REQUEST_NULL. */
static int run_collective(MPI_Comm ring, MPI_Request *request)
{
    if (BLOCKING == form) {
        return dense ? MPI_Allreduce(DENSE) : MPI_Neighbor_allgather(NEIGHBOR);
    }
    int error = MPI_SUCCESS;
    if (NONBLOCKING == form) {
        error = dense ? MPI_Iallreduce(DENSE, request) : MPI_Ineighbor_allgather(NEIGHBOR, request);
    } else {
        if (MPI_REQUEST_NULL == *request) {
            error = dense ? MPI_Allreduce_init(DENSE, MPI_INFO_NULL, request)
                          : MPI_Neighbor_allgather_init(NEIGHBOR, MPI_INFO_NULL, request);
        }
        error = MPI_SUCCESS == error ? MPI_Start(request) : error;
    }
    return MPI_SUCCESS == error ? MPI_Wait(request, MPI_STATUS_IGNORE) : error;
}

static void run_checked_calls(MPI_Comm ring, MPI_Request *request)
{
    int size;
    MPI_Comm_size(ring, &size);
    for (int iteration = 1; iteration <= WARMUP_CALLS; iteration++) {
        send_buffer[COUNT - 1] = iteration;
        if (MPI_SUCCESS != run_collective(ring, request)
            || received[COUNT - 1] != iteration * (dense ? size : 1)) {
            die("wrong result", form_names[form]);
        }
    }
}

/** Rank 0 is delayed, so KILLED_RANK is still inside the call when its timer fires. */
static int run_fatal_call(MPI_Comm ring, MPI_Request *request, int rank)
{
    MPI_Barrier(ring);
    if (KILLED_RANK == rank) {
        timer_t timer;
        printf("segments %ld\n", read_usage().segments);
        fflush(stdout);
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
        struct itimerspec kill_delay = {.it_value = {.tv_nsec = 50 * 1000 * 1000}};
        if (0 != timer_create(CLOCK_MONOTONIC, &event, &timer)
            || 0 != timer_settime(timer, 0, &kill_delay, NULL)) {
            die("cannot set", "a timer");
        }
    }
    usleep(0 == rank ? 300 * 1000 : 0);
    const int error = run_collective(ring, request);
    /* If it was descheduled for longer than that delay, it must not exit before the timer fires. */
    if (KILLED_RANK == rank) {
        pause();
    }
    return error;
}

static void recover_with_ulfm(MPI_Comm ring, int error, int rank)
{
#ifdef MPIX_ERR_PROC_FAILED
    int size;
    MPI_Comm survivors;
    MPI_Request request = MPI_REQUEST_NULL;
    /* Other ranks may be blocked on a rank that has already returned an error. */
    if (MPI_SUCCESS != error) {
        MPIX_Comm_revoke(ring);
    }
    MPIX_Comm_shrink(ring, &survivors);
    MPI_Comm_size(survivors, &size);
    run_checked_calls(create_ring(survivors), &request);
    if (0 == rank) {
        printf("%d ranks went on\n", size);
    }
#else
    (void) ring, (void) error, (void) rank;
    die("not built", "ULFM");
#endif
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    dense = 0 == strcmp(argv[1], "dense");
    while (form < PERSISTENT && 0 != strcmp(argv[2], form_names[form])) {
        form++;
    }
    MPI_Comm ring = create_ring(MPI_COMM_WORLD);
    run_checked_calls(ring, &request);
    int error = run_fatal_call(ring, &request, rank);
    if (argc > 3) {
        recover_with_ulfm(ring, error, rank);
    }
    MPI_Finalize();
    return 0;
}

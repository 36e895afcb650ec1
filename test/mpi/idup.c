/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Communicator creations that overlap an MPI_Comm_idup of the same parent.
 *
 *     mpirun -n 4 idup intra|inter idup|dup|split|free [threads]
 *
 * The first argument is the kind of parent, the second the call that follows the idup. With
 * "threads", several threads run the test at once, each on its own parent.
 */

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { ITERATION_COUNT = 256, THREAD_COUNT = 2, POLL_COUNT_BITS = 2 };

static int world_rank, world_size;
static const char *second_call;

static void expect_equal(int actual, int expected, const char *description)
{
    if (actual != expected) {
        fprintf(stderr, "rank %d: %s is %d, expected %d\n", world_rank, description, actual,
                expected);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The groups of an intercommunicator are the even and the odd ranks. */
static MPI_Comm create_parent(bool is_inter)
{
    MPI_Comm local, parent;
    MPI_Comm_split(MPI_COMM_WORLD, is_inter ? world_rank % 2 : 0, world_rank, &local);
    if (!is_inter) {
        return local;
    }
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 0, &parent);
    MPI_Comm_free(&local);
    return parent;
}

/* Fails or hangs unless all ranks gave comm the same context ID. */
static void check_and_free(MPI_Comm *comm, int value)
{
    int is_inter, peer_count, sum;
    MPI_Comm_test_inter(*comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(*comm, &peer_count);
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, *comm);
    expect_equal(sum, value * peer_count, "the sum on a new communicator");
    MPI_Comm_free(comm);
}

/* Advances the idup by a number of steps that differs between ranks. On 4 ranks, the iterations
 * cover every combination of 0 to 3 polls. */
static void poll_request(MPI_Request *request, int iteration)
{
    const int poll_count = (iteration >> (POLL_COUNT_BITS * world_rank)) % (1 << POLL_COUNT_BITS);
    for (int poll = 0, is_complete = 0; poll < poll_count && !is_complete; poll++) {
        MPI_Test(request, &is_complete, MPI_STATUS_IGNORE);
    }
}

static void overlap_creations(MPI_Comm parent, int iteration)
{
    MPI_Comm first, second;
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Comm_idup(parent, &first, &requests[0]);
    poll_request(&requests[0], iteration);
    if (0 == strcmp(second_call, "idup")) {
        MPI_Comm_idup(parent, &second, &requests[1]);
    } else if (0 == strcmp(second_call, "dup")) {
        MPI_Comm_dup(parent, &second);
    } else {
        expect_equal(strcmp(second_call, "split"), 0, "the comparison of argv[2] with \"split\"");
        MPI_Comm_split(parent, 0, -world_rank, &second);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_and_free(&first, 2 * iteration + 1);
    check_and_free(&second, 2 * iteration + 2);
}

static void free_parent_during_idup(MPI_Comm original, int iteration)
{
    MPI_Comm parent, duplicate;
    MPI_Request request;
    MPI_Comm_dup(original, &parent);
    MPI_Comm_idup(parent, &duplicate, &request);
    poll_request(&request, iteration);
    MPI_Comm_free(&parent);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_and_free(&duplicate, iteration + 1);
}

/* Open MPI frees an intercommunicator differently if its context ID is below its parent's. */
static void free_intercommunicator_with_low_id(void)
{
    enum { COMM_COUNT = 8 };
    MPI_Comm others[COMM_COUNT], local, parent, duplicate;
    MPI_Request request;
    for (int index = 0; index < COMM_COUNT; index++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &others[index]);
    }
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &local);
    for (int index = 0; index < COMM_COUNT; index++) {
        MPI_Comm_free(&others[index]);
    }
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 0, &parent);
    MPI_Comm_idup(parent, &duplicate, &request);
    MPI_Comm_free(&parent);
    for (int index = 0; index < COMM_COUNT; index++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &others[index]);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < COMM_COUNT; index++) {
        check_and_free(&others[index], index);
    }
    check_and_free(&duplicate, 1);
    MPI_Comm_free(&local);
}

static void *run_iterations(void *argument)
{
    MPI_Comm *parent = argument;
    const bool frees_parent = 0 == strcmp(second_call, "free");
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        (frees_parent ? free_parent_during_idup : overlap_creations)(*parent, iteration);
    }
    if (frees_parent) {
        free_intercommunicator_with_low_id();
    }
    MPI_Comm_free(parent);
    return NULL;
}

int main(int argc, char **argv)
{
    const bool is_threaded = argc > 3;
    const int required_level = is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided_level;
    MPI_Init_thread(&argc, &argv, required_level, &provided_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    expect_equal(argc, is_threaded ? 4 : 3, "argc");
    expect_equal(provided_level, required_level, "the thread level");
    second_call = argv[2];

    const int thread_count = is_threaded ? THREAD_COUNT : 1;
    MPI_Comm parents[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (int index = 0; index < thread_count; index++) {
        parents[index] = create_parent(0 == strcmp(argv[1], "inter"));
    }
    for (int index = 1; index < thread_count; index++) {
        expect_equal(pthread_create(&threads[index], NULL, run_iterations, &parents[index]), 0,
                     "the result of pthread_create");
    }
    run_iterations(&parents[0]);
    for (int index = 1; index < thread_count; index++) {
        pthread_join(threads[index], NULL);
    }
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * varying CALLS: runs CALLS checked calls of each dense collective, with another root and other
 * counts in every call. That sequence runs three times on one communicator, and then on a
 * duplicate. Prints "OPERATION PASS PLANS ALLOCATIONS" for each rank and pass.
 */

#include <stdio.h>
#include <stdlib.h>

#include "dense/operations.h"

enum { MAX_COUNT = 1000, MAX_RANKS = 8, PASS_COUNT = 4 };

static int rank, comm_size;
static thread_local long allocation_count;

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator. */
void *__libc_malloc(size_t bytes), *__libc_realloc(void *data, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier) */

void *malloc(size_t size)
{
    allocation_count++;
    return __libc_malloc(size);
}

void *realloc(void *ptr, size_t size)
{
    allocation_count++;
    return __libc_realloc(ptr, size);
}

static int get_input(int owner, int index, int iteration)
{
    return (owner + 1) * (index + 1) + iteration;
}

static void check_elements(const int *actual, int count, int first_index, int first_owner,
                           int owner_count, int iteration)
{
    for (int i = 0; i < count; i++) {
        int expected = 0;
        for (int owner = first_owner; owner < first_owner + owner_count; owner++) {
            expected += get_input(owner, first_index + i, iteration);
        }
        if (actual[i] != expected) {
            fprintf(stderr, "rank %d: element %d is %d, not %d, in iteration %d\n", rank, i,
                    actual[i], expected, iteration);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

static void run_checked_call(enum op op, int iteration, MPI_Comm comm)
{
    static int send[MAX_COUNT * MAX_RANKS], receive[MAX_COUNT * MAX_RANKS];
    const int root = iteration % comm_size, count = MAX_COUNT / 2 + iteration * 7 % (MAX_COUNT / 2);
    int counts[MAX_RANKS], displacements[MAX_RANKS] = {};

    for (int peer = 0, offset = 0; peer < comm_size; offset += counts[peer++]) {
        const int own_count = 0 == (iteration + peer) % 11 ? 0 : count - iteration * peer % 97;
        counts[peer] = ALLGATHERV == op || REDUCE_SCATTER == op ? own_count : count;
        displacements[peer] = offset;
    }
    for (int i = 0; i < count * comm_size; i++) {
        send[i] = get_input(rank, i, iteration);
        receive[i] = BCAST == op && rank == root ? send[i] : -1;
    }
    dense_run_once(op, BLOCKING,
                   &(struct arguments) {send, receive, counts[rank], count, counts, displacements,
                                        root, MPI_INT, MPI_INT, MPI_SUM},
                   comm);
    for (int peer = 0; gathers(op) && peer < comm_size; peer++) {
        check_elements(receive + displacements[peer], counts[peer], 0, peer, 1, iteration);
    }
    const int contributor_count = count_contributors(op, rank, root, comm_size);
    if (BCAST == op) {
        check_elements(receive, count, 0, root, 1, iteration);
    } else if (reduces(op) && contributor_count > 0) {
        check_elements(receive, counts[rank], scatters(op) ? displacements[rank] : 0, 0,
                       contributor_count, iteration);
    }
}

int main(int argc, char **argv)
{
    int provided, index, value_count;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("coll_nodeaware_plans", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &value_count);
    MPI_T_pvar_start(session, handle);

    for (enum op op = 0; op < OPS; op++) {
        MPI_Comm comms[2];
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
        for (int pass = 0; pass < PASS_COUNT; pass++) {
            unsigned long long plans_before = 0, plans_after = 0;
            MPI_T_pvar_read(session, handle, &plans_before);
            allocation_count = 0;
            for (int iteration = 0; iteration < atoi(argv[1]); iteration++) {
                run_checked_call(op, iteration, comms[PASS_COUNT - 1 == pass]);
                /* A rank that runs ahead of a stalled reader allocates more buffers. */
                MPI_Barrier(MPI_COMM_WORLD);
            }
            const long pass_allocation_count = allocation_count;
            MPI_T_pvar_read(session, handle, &plans_after);
            printf("%s %d %llu %ld\n", dense_names[op], pass, plans_after - plans_before,
                   pass_allocation_count);
            fflush(stdout);
        }
        MPI_Comm_free(&comms[0]);
        MPI_Comm_free(&comms[1]);
    }

    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * tiny CALLS [gaps]: after a warm-up, runs CALLS checked blocking calls of each dense collective on
 * two integers per rank. Prints "OPERATION RANK N", where N calls took the fast path. With "gaps",
 * rank 1 uses a noncontiguous type in the operations other than reductions.
 */

#include <stdio.h>
#include <stdlib.h>

#include "dense/operations.h"

enum { COUNT = 2, MAX_RANKS = 8, WARMUP_CALLS = 10 };

static int rank, comm_size;

static int get_input(int owner, int index, int iteration)
{
    return (owner + 1) * (index + 1) + 100 * iteration;
}

static int get_expected(enum op op, int index, int iteration, int root)
{
    if (!reduces(op)) {
        return get_input(gathers(op) ? index / COUNT : root, index % COUNT, iteration);
    }
    int sum = 0;
    for (int owner = 0; owner < count_contributors(op, rank, root, comm_size); owner++) {
        sum += get_input(owner, index + (scatters(op) ? COUNT * rank : 0), iteration);
    }
    return sum;
}

/* Received elements of `type` lie `stride` integers apart. */
static void run_checked_call(enum op op, int iteration, MPI_Datatype type, int stride)
{
    int send[COUNT * MAX_RANKS], receive[2 * COUNT * MAX_RANKS] = {};
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    const int root = iteration % comm_size;
    for (int i = 0; i < COUNT * comm_size; i++) {
        send[i] = receive[(size_t) i * stride] = get_input(rank, i, iteration);
        counts[i / COUNT] = COUNT;
        displacements[i / COUNT] = i / COUNT * COUNT;
    }
    dense_run_once(op, BLOCKING,
                   &(struct arguments) {send, receive, COUNT, COUNT, counts, displacements, root,
                                        MPI_INT, type, MPI_SUM},
                   MPI_COMM_WORLD);
    const int result_count = gathers(op)                                         ? COUNT * comm_size
                             : count_contributors(op, rank, root, comm_size) > 0 ? COUNT
                                                                                 : 0;
    for (int i = 0; i < result_count; i++) {
        if (receive[(size_t) i * stride] != get_expected(op, i, iteration, root)) {
            fprintf(stderr, "rank %d: %s is incorrect in iteration %d\n", rank, dense_names[op],
                    iteration);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

int main(int argc, char **argv)
{
    int provided, index, values;
    MPI_Datatype strided_type;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &strided_type);
    MPI_Type_commit(&strided_type);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("coll_nodeaware_calls_tiny", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &values);
    MPI_T_pvar_start(session, handle);

    for (enum op op = 0; op < OPS; op++) {
        const bool gaps = argc > 2 && 1 == rank && !reduces(op);
        unsigned long long before = 0, after = 0;
        for (int iteration = 0; iteration < WARMUP_CALLS + atoi(argv[1]); iteration++) {
            if (WARMUP_CALLS == iteration) {
                MPI_T_pvar_read(session, handle, &before);
            }
            run_checked_call(op, iteration, gaps ? strided_type : MPI_INT, gaps ? 2 : 1);
        }
        MPI_T_pvar_read(session, handle, &after);
        printf("%s %d %llu\n", dense_names[op], rank, after - before);
        fflush(stdout);
    }

    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    MPI_Type_free(&strided_type);
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * counters CALLS BYTES [tool|exchanges]: after a warm-up, runs CALLS allreduces and CALLS neighbor
 * alltoalls per form on a complete graph. Prints "RANK NAME VALUE" for each cartneigh performance
 * variable. With "tool", MPI_T is initialized before MPI and finalized after it. With "exchanges",
 * each iteration also has an alltoall and a gather.
 */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VARIABLES = 100, MAX_NAME_LENGTH = 100, MAX_RANKS = 16, WARMUP_CALLS = 10 };

static struct {
    char name[MAX_NAME_LENGTH];
    MPI_T_pvar_handle handle;
} variables[MAX_VARIABLES];

static void check_mpi_t(int result)
{
    if (MPI_SUCCESS != result) {
        fprintf(stderr, "MPI_T error %d\n", result);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static int start_pvars(MPI_T_pvar_session session)
{
    int pvar_count, found = 0;
    check_mpi_t(MPI_T_pvar_get_num(&pvar_count));
    for (int i = 0; i < pvar_count; i++) {
        char *name = variables[found].name;
        int length = MAX_NAME_LENGTH, description_length = 0, unused, count;
        MPI_Datatype type;
        MPI_T_enum values;
        if (MPI_SUCCESS
                == MPI_T_pvar_get_info(i, name, &length, &unused, &unused, &type, &values, NULL,
                                       &description_length, &unused, &unused, &unused, &unused)
            && (name == strstr(name, "coll_cartneigh_")
                || name == strstr(name, "coll_nodeaware_"))) {
            check_mpi_t(
                MPI_T_pvar_handle_alloc(session, i, NULL, &variables[found].handle, &count));
            check_mpi_t(MPI_T_pvar_start(session, variables[found++].handle));
        }
    }
    return found;
}

/* Blocks of this size are also broadcast. */
enum { LONG_BLOCK = 4096 };

static bool has_exchanges;

static void run_collectives(MPI_Comm comm, MPI_Request *persistent, char *send_buffer,
                            char *recv_buffer, int bytes, int call_count)
{
    for (int i = 0; i < call_count; i++) {
        double sum = 1;
        MPI_Request request;
        MPI_Neighbor_alltoall(send_buffer, bytes, MPI_BYTE, recv_buffer, bytes, MPI_BYTE, comm);
        MPI_Ineighbor_alltoall(send_buffer, bytes, MPI_BYTE, recv_buffer, bytes, MPI_BYTE, comm,
                               &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Start(persistent);
        MPI_Wait(persistent, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        if (has_exchanges) {
            MPI_Alltoall(send_buffer, bytes, MPI_BYTE, recv_buffer, bytes, MPI_BYTE, comm);
            MPI_Gather(send_buffer, bytes, MPI_BYTE, recv_buffer, bytes, MPI_BYTE, 0, comm);
        }
        if (bytes >= LONG_BLOCK) {
            MPI_Bcast(send_buffer, bytes, MPI_BYTE, 0, comm);
        }
    }
}

int main(int argc, char **argv)
{
    int rank, comm_size, provided, peers[MAX_RANKS], weights[MAX_RANKS];
    MPI_Comm comm;
    MPI_Request persistent;
    MPI_T_pvar_session session;
    const bool is_tool = argc > 3 && 0 == strcmp(argv[3], "tool");
    has_exchanges = argc > 3 && 0 == strcmp(argv[3], "exchanges");
    check_mpi_t(is_tool ? MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) : MPI_SUCCESS);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    for (int i = 0; i < comm_size - 1; i++) {
        peers[i] = i + (i >= rank);
        weights[i] = 1;
    }
    const int call_count = atoi(argv[1]), bytes = atoi(argv[2]);
    char *send_buffer = calloc(2 * (size_t) comm_size, (size_t) bytes),
         *recv_buffer = send_buffer + (size_t) comm_size * bytes;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, comm_size - 1, peers, weights, comm_size - 1,
                                   peers, weights, MPI_INFO_NULL, 0, &comm);
    MPI_Comm_set_name(comm, "counted");
    MPI_Neighbor_alltoall_init(send_buffer, bytes, MPI_BYTE, recv_buffer, bytes, MPI_BYTE, comm,
                               MPI_INFO_NULL, &persistent);
    run_collectives(comm, &persistent, send_buffer, recv_buffer, bytes, WARMUP_CALLS);

    check_mpi_t(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    check_mpi_t(MPI_T_pvar_session_create(&session));
    const int count = start_pvars(session);
    run_collectives(comm, &persistent, send_buffer, recv_buffer, bytes, call_count);
    for (int i = 0; i < count; i++) {
        unsigned long long value;
        check_mpi_t(MPI_T_pvar_read(session, variables[i].handle, &value));
        printf("%d %s %llu\n", rank, variables[i].name, value);
        fflush(stdout);
        check_mpi_t(MPI_T_pvar_handle_free(session, &variables[i].handle));
    }
    check_mpi_t(MPI_T_pvar_session_free(&session));
    check_mpi_t(MPI_T_finalize());

    MPI_Request_free(&persistent);
    MPI_Finalize();
    check_mpi_t(is_tool ? MPI_T_finalize() : MPI_SUCCESS);
    free(send_buffer);
    return 0;
}

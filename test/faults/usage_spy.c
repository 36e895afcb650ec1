/*
 * Preloaded into cartneigh-bench, to record how it uses MPI_Iallreduce. With CORRUPT_CALL=N the Nth
 * call in flight gets the previous call's input. With CORRUPT_COUNT=N a call of N elements omits
 * one.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_COUNT = 1024 };

static bool has_count[MAX_COUNT + 1];
static int distinct_counts, in_flight, max_in_flight, comms, tests;

static int get_setting(const char *name)
{
    const char *text = getenv(name);
    return NULL == text ? -1 : (int) strtol(text, NULL, 10);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    static const void *previous_input;

    if (count <= MAX_COUNT && !has_count[count]) {
        has_count[count] = true;
        distinct_counts++;
    }
    max_in_flight = ++in_flight > max_in_flight ? in_flight : max_in_flight;
    previous_input = in_flight == get_setting("CORRUPT_CALL") ? previous_input : sendbuf;
    count -= count == get_setting("CORRUPT_COUNT");
    return PMPI_Iallreduce(previous_input, recvbuf, count, datatype, op, comm, request);
}

int MPI_Testall(int count, MPI_Request *array_of_requests, int *flag, MPI_Status *array_of_statuses)
{
    tests++;
    return PMPI_Testall(count, array_of_requests, flag, array_of_statuses);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    in_flight = 0;
    return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request *array_of_requests, MPI_Status *array_of_statuses)
{
    in_flight = 0;
    return PMPI_Waitall(count, array_of_requests, array_of_statuses);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    comms++;
    return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Finalize(void)
{
    (void) fprintf(stderr, "spy: counts %d, in_flight %d, comms %d, polls %d\n", distinct_counts,
                   max_in_flight, comms, tests > 0);
    return PMPI_Finalize();
}

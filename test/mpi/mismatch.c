/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Dense calls with mismatched counts or aliased buffers, for which stock succeeds or returns
 * MPI_ERR_TRUNCATE.
 */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/allocator.h"
#include "driver/case.h"
#include "driver/form.h"
#include "driver/mapping_counters.h"

enum { CAPACITY = 700000, GUARD = 0x55, ITERATIONS = 4 * FORMS };

static int rank, comm_size, handled_class;
static char *buffer, *send_buffer;

static void expect(int condition, const char *description, int bytes)
{
    if (!condition) {
        fprintf(stderr, "rank %d, %d bytes: %s\n", rank, bytes, description);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static int get_error_class(int error)
{
    int class;
    MPI_Error_class(error, &class);
    return class;
}

static void record_error(MPI_Comm *, int *error, ...)
{
    handled_class = get_error_class(*error);
}

static int is_filled_with(const char *bytes, int count, int value)
{
    while (count > 0 && bytes[count - 1] == (char) value) {
        count--;
    }
    return 0 == count;
}

/** Complete a call in the iteration's form, given its error and request. Returns the class. */
static int complete_call(int error, MPI_Request request, int iteration)
{
    if (MPI_SUCCESS == error && PERSISTENT == iteration % FORMS) {
        error = MPI_Start(&request);
    }
    error = MPI_SUCCESS == error ? MPI_Wait(&request, MPI_STATUS_IGNORE) : error;
    if (MPI_REQUEST_NULL != request) {
        MPI_Request_free(&request);
    }
    expect(handled_class == get_error_class(error),
           "the handled error class differs from the returned one", 0);
    handled_class = MPI_SUCCESS;
    return get_error_class(error);
}

#define IN_FORM(blocking, nonblocking, ...)                                \
    (BLOCKING == iteration % FORMS ? blocking(__VA_ARGS__, MPI_COMM_WORLD) \
     : NONBLOCKING == iteration % FORMS                                    \
         ? nonblocking(__VA_ARGS__, MPI_COMM_WORLD, &request)              \
         : blocking##_init(__VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &request))

static int run_bcast(int count, int iteration)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const int error = IN_FORM(MPI_Bcast, MPI_Ibcast, buffer, count, MPI_BYTE, 0);
    return complete_call(error, request, iteration);
}

static int run_allgather(const char *input, int count, int bytes, int iteration)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const int error
        = IN_FORM(MPI_Allgather, MPI_Iallgather, input, count, MPI_BYTE, buffer, bytes, MPI_BYTE);
    return complete_call(error, request, iteration);
}

static int uses_pml_ucx(void)
{
    const char *pml_name = getenv("OMPI_MCA_pml");
    return NULL != pml_name && 0 == strcmp(pml_name, "ucx");
}

/** In the second call, the count is too small on the last rank, which forwards no data. */
static void test_bcast(int bytes, int iteration)
{
    const int value = 1 + iteration, is_last_rank = rank == comm_size - 1;
    for (int truncating = 0; truncating <= 1; truncating++) {
        const int short_count = iteration < ITERATIONS / 2 ? bytes - 1 : 2;
        const int sufficient_count
            = (rank + iteration / FORMS) % 3 ? CAPACITY - rank : bytes + rank % 2;
        const int count = 0 == rank                    ? bytes
                          : truncating && is_last_rank ? short_count
                                                       : sufficient_count;
        const int received_bytes = count < bytes ? count : bytes;
        memset(buffer, GUARD, CAPACITY);
        memset(buffer, value, 0 == rank ? (size_t) bytes : 0);
        expect(run_bcast(count, iteration) == (count < bytes ? MPI_ERR_TRUNCATE : MPI_SUCCESS),
               "bcast returned an unexpected error class", bytes);
        /* UCX delivers nothing of a truncated message. */
        expect((count < bytes && uses_pml_ucx()) || is_filled_with(buffer, received_bytes, value),
               "bcast delivered incorrect data", bytes);
        expect(is_filled_with(buffer + received_bytes, CAPACITY - received_bytes, GUARD),
               "bcast overwrote the guard bytes", bytes);
    }
}

/** Rank 1 sends one byte too many or too few. */
static void test_allgather(int bytes, int excess, int iteration)
{
    const int count = bytes + (1 == rank ? excess : 0);
    memset(buffer, GUARD, CAPACITY);
    memset(send_buffer, 1 + rank, CAPACITY);
    expect(run_allgather(send_buffer, count, bytes, iteration)
               == (count > bytes ? MPI_ERR_TRUNCATE : MPI_SUCCESS),
           "allgather returned an unexpected error class", bytes);
    for (int source = 0; source < comm_size; source++) {
        const int received_bytes = bytes - (1 == source && excess < 0);
        expect(is_filled_with(buffer + source * bytes, received_bytes, 1 + source),
               "allgather delivered incorrect data", bytes);
    }
    expect(is_filled_with(buffer + comm_size * bytes, CAPACITY - comm_size * bytes, GUARD),
           "allgather overwrote the guard bytes", bytes);
}

/** Each rank's send buffer is the first block of its receive buffer. */
static void test_aliased_allgather(int bytes, int iteration)
{
    memset(buffer, GUARD, CAPACITY);
    memset(buffer, 1 + rank, bytes);
    expect(MPI_SUCCESS == run_allgather(buffer, bytes, bytes, iteration),
           "an aliased allgather returned an error", bytes);
    for (int source = 0; source < comm_size; source++) {
        expect(is_filled_with(buffer + source * bytes, bytes, 1 + source),
               "an aliased allgather delivered incorrect data", bytes);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    world = MPI_COMM_WORLD;
    buffer = allocate_buffer(CAPACITY);
    send_buffer = allocate_buffer(CAPACITY);
    start_mapping_counters();
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int bytes = 6; bytes < CAPACITY; bytes *= 10) {
            test_bcast(bytes, iteration);
            test_bcast(bytes + bytes / 8, iteration);
        }
        test_allgather(2 + 500 * iteration, iteration % 2 ? 1 : -1, iteration);
        test_aliased_allgather(CAPACITY / comm_size, iteration);
    }
    print_mapping_counters("mismatch");
    stop_mapping_counters();
    free_buffer(buffer);
    free_buffer(send_buffer);
    MPI_Finalize();
    return 0;
}

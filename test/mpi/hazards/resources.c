/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The stack, the work space that calls leave behind, and receive buffers that are too short. */

#include "hazards.h"

#include <pthread.h>
#include <unistd.h>

static void add_doubles(void *in, void *inout, int *count, MPI_Datatype *)
{
    for (int i = 0; i < *count; i++) {
        ((double *) inout)[i] += ((double *) in)[i];
    }
}

static void *run_collectives(void *)
{
    enum { MAX_COUNT = 20000 };
    static double input[4 * MAX_COUNT], output[4 * MAX_COUNT];
    MPI_Comm ring = create_ring();
    MPI_Datatype strided;
    MPI_Op op;
    MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &strided);
    MPI_Type_commit(&strided);
    MPI_Op_create(add_doubles, 1, &op);
    for (int call = 0; call < 240; call++) {
        const int count = call < 120 ? 2048 : MAX_COUNT, form = call % 2;
        MPI_Datatype type = call % 4 < 2 ? MPI_DOUBLE : strided;
        input[0] = output[0] = call;
        CALL_IN_FORM(form, Allreduce, allreduce, MPI_IN_PLACE, output, count, MPI_DOUBLE,
                     call % 3 ? MPI_SUM : op, ring);
        CHECK(output[0] == call * rank_count);
        CALL_IN_FORM(form, Neighbor_allgather, neighbor_allgather, input, count, type, output,
                     count, type, ring);
        CHECK(output[0] == call);
    }
    MPI_Op_free(&op);
    MPI_Type_free(&strided);
    MPI_Comm_free(&ring);
    return NULL;
}

static void test_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    pthread_attr_setguardsize(&attributes, 1 << 20);
    CHECK(0 == pthread_create(&thread, &attributes, run_collectives, NULL));
    pthread_join(thread, NULL);
}

static long get_private_mebibytes(void)
{
    long total_pages, resident_pages = 0, shared_pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(NULL != file
          && 3 == fscanf(file, "%ld %ld %ld", &total_pages, &resident_pages, &shared_pages));
    fclose(file);
    return (resident_pages - shared_pages) * getpagesize() >> 20;
}

/** Work space goes back after further collectives, and also if only point-to-point calls follow. */
static void test_work_space_released(void)
{
    enum { BLOCK_BYTES = 80 << 20, LIMIT_MEBIBYTES = 40 };
    const long before = get_private_mebibytes();
    for (int has_collectives = 0; has_collectives <= 1; has_collectives++) {
        char *data = calloc((size_t) rank_count, BLOCK_BYTES);
        int value = 0;
        MPI_Reduce_scatter_block(MPI_IN_PLACE, data, BLOCK_BYTES, MPI_BYTE, MPI_BOR,
                                 MPI_COMM_WORLD);
        free(data);
        CHECK(get_private_mebibytes() - before > LIMIT_MEBIBYTES);
        for (int call = 0; has_collectives && call < 1000; call++) {
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        }
        for (int poll = 0;
             !has_collectives && poll < 5000 && get_private_mebibytes() - before > LIMIT_MEBIBYTES;
             poll++) {
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &value, MPI_STATUS_IGNORE);
            usleep(1000);
        }
        CHECK(get_private_mebibytes() - before <= LIMIT_MEBIBYTES);
    }
}

enum { MAX_BYTES = 3 << 20, UNTOUCHED = 0x55 };

static void check_truncated(int rc, const char *buffer, int capacity, int sent_bytes, char value)
{
    int error_class;
    MPI_Error_class(rc, &error_class);
    CHECK(error_class == (sent_bytes > capacity ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    for (int i = 0; i < sent_bytes + 64; i++) {
        CHECK(buffer[i] == (i < capacity && i < sent_bytes ? value : UNTOUCHED));
    }
}

/** Two calls are in flight, so a receive that overtook another would get its data. */
static void test_truncation(void)
{
    static char input[2][MAX_BYTES], output[2][MAX_BYTES + 64];
    const int sizes[] = {0, 1, 100, 5000, 50000, 200000, MAX_BYTES}, size_count = 7;
    const int left = (rank + rank_count - 1) % rank_count, right = (rank + 1) % rank_count,
              zero = 0;
    MPI_Comm graph = create_graph(1, &left, 1, &right);
    MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN);
    for (int index = 0; index < size_count * size_count; index++) {
        const int longest_first = size_count * size_count - 1 - index;
        const int sent[] = {sizes[longest_first / size_count], 100};
        const int capacities[] = {sizes[longest_first % size_count], 100};
        MPI_Request requests[2];
        for (int i = 0; i < 2; i++) {
            memset(input[i], i, (size_t) sent[i]);
            memset(output[i], UNTOUCHED, (size_t) sent[i] + 64);
            MPI_Ineighbor_alltoallv(input[i], &sent[i], &zero, MPI_BYTE, output[i], &capacities[i],
                                    &zero, MPI_BYTE, graph, &requests[i]);
        }
        for (int i = 0; i < 2; i++) {
            check_truncated(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), output[i], capacities[i],
                            sent[i], (char) i);
        }

        /* The last rank forwards nothing of a bcast among two. */
        if (2 == rank_count && sent[0] > 0 && capacities[0] > 0) {
            memset(output[0], UNTOUCHED, (size_t) sent[0] + 64);
            const int rc = MPI_Bcast(0 == rank ? input[0] : output[0],
                                     0 == rank ? sent[0] : capacities[0], MPI_BYTE, 0, graph);
            if (1 == rank) {
                check_truncated(rc, output[0], capacities[0], sent[0], 0);
            }
        }
    }
    MPI_Comm_free(&graph);
}

const test_case_t resource_cases[]
    = {TEST_CASE(small_stack), TEST_CASE(work_space_released), TEST_CASE(truncation), {}};

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Application usage patterns around collectives. argv[1] selects one. */

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int rank, comm_size;

static void expect_equal(int actual, int expected, const char *description)
{
    if (actual != expected) {
        fprintf(stderr, "rank %d: %s is %d, expected %d\n", rank, description, actual, expected);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void exchange_on_ring(MPI_Info info, int calls)
{
    const int peers[] = {(rank + comm_size - 1) % comm_size, (rank + 1) % comm_size};
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, peers, (int[]) {1, 1}, 2, peers,
                                   (int[]) {1, 1}, info, 0, &ring);
    MPI_Comm_set_name(ring, "ring");
    for (int call = 0; call < calls; call++) {
        int local = 100 * call + rank, actual[2];
        MPI_Neighbor_allgather(&local, 1, MPI_INT, actual, 1, MPI_INT, ring);
        expect_equal(actual[0], 100 * call + peers[0], "the left block");
        expect_equal(actual[1], 100 * call + peers[1], "the right block");
    }
    MPI_Comm_free(&ring);
}

static void test_no_any_source(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_source", "true");
    exchange_on_ring(info, 60);
    MPI_Info_free(&info);
}

/** One rank is delayed in each iteration, so the idup progresses further on the others. */
static void run_during_idup(void (*callback)(int iteration))
{
    for (int iteration = 0; iteration < 300; iteration++) {
        MPI_Comm copy;
        MPI_Request request;
        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
        usleep(iteration % comm_size == rank ? 200 : 0);
        callback(iteration);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
}

static void create_and_use_graph(int iteration)
{
    exchange_on_ring(MPI_INFO_NULL, iteration % 2);
}

static void run_bcast_and_allreduce(int iteration)
{
    int value = iteration, sum;
    MPI_Request request;
    MPI_Bcast(&value, 1, MPI_INT, iteration / 7 % comm_size, MPI_COMM_WORLD);
    MPI_Iallreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_equal(sum, comm_size * iteration, "the sum");
}

/** Neither graph is valid for a neighbor collective, because no rank lists its source. */
static void test_unmatched_edges(void)
{
    enum { RANKS = 4 };
    MPI_Comm torus, graphs[2];
    expect_equal(comm_size, RANKS, "the number of ranks");
    MPI_Cart_create(MPI_COMM_WORLD, 1, &comm_size, (int[]) {1}, 0, &torus);
    MPI_Graph_create(torus, RANKS, (int[]) {1, 2, 3, 4}, (int[]) {1, 2, 3, 0}, 0, &graphs[0]);
    MPI_Dist_graph_create_adjacent(torus, 0, &rank, &rank, 1, (int[]) {(rank + 1) % comm_size},
                                   (int[]) {1}, MPI_INFO_NULL, 0, &graphs[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_set_name(graphs[i], 0 == i ? "general" : "adjacent");
        MPI_Comm_free(&graphs[i]);
    }
    MPI_Comm_free(&torus);
}

enum { RECORD_LENGTH = 1000 };

/** Keeps the record with the higher first element. */
static void keep_max_record(void *in, void *inout, int *count, MPI_Datatype *)
{
    expect_equal(*count, RECORD_LENGTH, "the count passed to the user op");
    if (*(int *) in > *(int *) inout) {
        memcpy(inout, in, RECORD_LENGTH * sizeof(int));
    }
}

static void test_record_op(void)
{
    MPI_Op op;
    MPI_Op_create(keep_max_record, 1, &op);
    for (int iteration = 0; iteration < 8; iteration++) {
        int local[RECORD_LENGTH] = {rank}, max_record[RECORD_LENGTH];
        local[RECORD_LENGTH - 1] = iteration + 10 * rank;
        MPI_Allreduce(local, max_record, RECORD_LENGTH, MPI_INT, op, MPI_COMM_WORLD);
        expect_equal(max_record[RECORD_LENGTH - 1], iteration + 10 * (comm_size - 1),
                     "the last element of the maximum record");
        MPI_Reduce(local, max_record, RECORD_LENGTH, MPI_INT, op, iteration % comm_size,
                   MPI_COMM_WORLD);
        expect_equal(max_record[RECORD_LENGTH - 1], iteration + 10 * (comm_size - 1),
                     "the last element of the maximum record");
    }
    MPI_Op_free(&op);
}

/** Print the permissions of each open shared-memory segment, created with umask 0. */
static void list_segments(void)
{
    enum { MAX_DESCRIPTORS = 1024 };
    umask(0);
    exchange_on_ring(MPI_INFO_NULL, 10);
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        char path[32], target[64] = "";
        struct stat status;
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof(target) - 1) > 0 && NULL != strstr(target, "nodemem")
            && NULL == strstr(target, "arena.") && 0 == fstat(fd, &status)) {
            printf("mode %o, links %d\n", status.st_mode & 07777, (int) status.st_nlink);
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    if (0 == strcmp(argv[1], "no_any_source")) {
        test_no_any_source();
    } else if (0 == strcmp(argv[1], "graph_beside_idup")) {
        run_during_idup(create_and_use_graph);
    } else if (0 == strcmp(argv[1], "reduction_beside_idup")) {
        run_during_idup(run_bcast_and_allreduce);
    } else if (0 == strcmp(argv[1], "unmatched_edges")) {
        test_unmatched_edges();
    } else if (0 == strcmp(argv[1], "list_segments")) {
        list_segments();
    } else {
        expect_equal(strcmp(argv[1], "records"), 0,
                     "strcmp() of argv[1] with the last known pattern");
        test_record_op();
    }
    MPI_Finalize();
    return 0;
}

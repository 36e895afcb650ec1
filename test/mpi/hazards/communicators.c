/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Creating communicators: beside other calls, with attributes, and with erroneous graphs. */

#include "hazards.h"

static void poll_request(MPI_Request request, int poll_count)
{
    for (int is_complete; poll_count > 0; poll_count--) {
        MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE);
    }
}

/** The arguments are those of Open MPI's own reductions, down to the distance of the buffers. */
static void test_idup_beside_allreduce(void)
{
    for (int call = 0; call < 60; call++) {
        int values[2], *input = &values[1 - call % 2], *output = &values[call % 2];
        MPI_Comm copy;
        MPI_Request requests[2];
        *input = 1000 + rank;
        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &requests[0]);
        poll_request(requests[0], call % rank_count == rank ? call : 0);
        MPI_Iallreduce(input, output, 1, MPI_INT, call % 2 ? MPI_MIN : MPI_MAX, MPI_COMM_WORLD,
                       &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(*output == (call % 2 ? 1000 : 999 + rank_count));
        MPI_Comm_free(&copy);
    }
}

static void test_several_idups(void)
{
    enum { COPY_COUNT = 3 };
    for (int call = 0; call < 60; call++) {
        MPI_Comm copies[COPY_COUNT];
        MPI_Request requests[COPY_COUNT];
        for (int i = 0; i < COPY_COUNT; i++) {
            MPI_Comm_idup(MPI_COMM_WORLD, &copies[i], &requests[i]);
            poll_request(requests[i], (call + i) % rank_count == rank ? call : 0);
        }
        MPI_Waitall(COPY_COUNT, requests, MPI_STATUSES_IGNORE);

        /* Each copy is the same communicator on all ranks. */
        int values[COPY_COUNT];
        for (int step = 0; step < COPY_COUNT; step++) {
            const int i = (step + rank) % COPY_COUNT;
            values[i] = 0 == rank ? i : -1;
            MPI_Ibcast(&values[i], 1, MPI_INT, 0, copies[i], &requests[i]);
        }
        MPI_Waitall(COPY_COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < COPY_COUNT; i++) {
            CHECK(i == values[i]);
            MPI_Comm_free(&copies[i]);
        }
    }
}

static int count_copy(MPI_Comm, int, void *copy_count, void *value, void *copy, int *is_copied)
{
    ++*(int *) copy_count;
    *(void **) copy = value;
    *is_copied = 1;
    return MPI_SUCCESS;
}

static void test_graph_attributes(void)
{
    int key, copy_count = 0, is_present;
    void *value;
    MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, &copy_count);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &key);
    MPI_Comm graph = create_graph(1, &rank, 1, &rank);
    MPI_Comm_get_attr(graph, key, (void *) &value, &is_present);
    CHECK(!is_present && 0 == copy_count);
    MPI_Comm_free(&graph);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Comm_free_keyval(&key);
}

static void test_graph_hints(void)
{
    static const char key[] = "mpi_assert_no_any_source";
    const int one = 1;
    MPI_Info hints, used_hints;
    MPI_Comm graphs[2];
    MPI_Info_create(&hints);
    MPI_Info_set(hints, key, "true");
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &one, &rank, &one, hints, 0, &graphs[0]);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, &one, 1, &rank, &one, hints, 0,
                                   &graphs[1]);
    for (int i = 0; i < 2; i++) {
        char value[8];
        int is_present;
        MPI_Comm_get_info(graphs[i], &used_hints);
        MPI_Info_get(used_hints, key, sizeof(value) - 1, value, &is_present);
        CHECK(is_present && 0 == strcmp(value, "true"));
        MPI_Info_free(&used_hints);
        MPI_Comm_free(&graphs[i]);
    }
    MPI_Info_free(&hints);
}

/** The other ranks need the root's progress while it waits for them in PMIx. */
static void test_ibcast_during_create_from_group(void)
{
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    for (int call = 0; call < 8; call++) {
        int value = 0 == rank ? call : -1;
        const char tag[] = {(char) ('a' + call), 0};
        MPI_Request request;
        MPI_Comm created;
        for (const double end = MPI_Wtime() + 0.01 * rank; MPI_Wtime() < end;) {
        }
        MPI_Ibcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
        if (0 != rank) {
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &created);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(value == call);
        MPI_Comm_free(&created);
    }
    MPI_Group_free(&group);
}

/** A ring whose rank 0 lists one more target, which does not list it. Stock buffers those sends. */
static void test_unmatched_edge(void)
{
    const int left = (rank + rank_count - 1) % rank_count,
              targets[] = {(rank + 1) % rank_count, left};
    MPI_Comm graph = create_graph(1, &left, 0 == rank ? 2 : 1, targets);
    for (int call = 0; call < 150 * FORM_COUNT; call++) {
        int input[2] = {call * rank_count + rank}, output = -1;
        CALL_IN_FORM(call / 150, Neighbor_alltoall, neighbor_alltoall, input, 1, MPI_INT, &output,
                     1, MPI_INT, graph);
        CHECK(output == call * rank_count + left);
    }
    /* It is not freed, as a later communicator would get the messages that nobody received. */
}

const test_case_t communicator_cases[] = {TEST_CASE(idup_beside_allreduce),
                                          TEST_CASE(several_idups),
                                          TEST_CASE(graph_attributes),
                                          TEST_CASE(graph_hints),
                                          TEST_CASE(ibcast_during_create_from_group),
                                          TEST_CASE(unmatched_edge),
                                          {}};

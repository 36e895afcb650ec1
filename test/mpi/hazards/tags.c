/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Long-lived persistent requests beside more calls than there are tags. Ranks 0 and 1 start two
 * requests in opposite orders, so that a shared tag swaps their data.
 */

#include "hazards.h"

typedef enum { ALLREDUCE, NEIGHBOR, ALLTOALL } collective_t;

typedef struct {
    collective_t collective;
    int input[2], output[2];
    MPI_Request request;
} exchange_t;

static void init_exchange(exchange_t *exchange, collective_t collective, int value, MPI_Comm comm)
{
    *exchange = (exchange_t) {collective, {value, value}, {}, MPI_REQUEST_NULL};
    if (ALLREDUCE == collective) {
        MPI_Allreduce_init(exchange->input, exchange->output, 1, MPI_INT, MPI_MAX, comm,
                           MPI_INFO_NULL, &exchange->request);
    } else {
        (NEIGHBOR == collective ? MPI_Neighbor_alltoall_init : MPI_Alltoall_init)(
            exchange->input, 1, MPI_INT, exchange->output, 1, MPI_INT, comm, MPI_INFO_NULL,
            &exchange->request);
    }
}

static void run_in_opposite_orders(exchange_t *first, exchange_t *second)
{
    exchange_t *const exchanges[] = {first, second};
    for (int i = 0; i < 2; i++) {
        exchanges[(i + rank) % 2]->output[0] = exchanges[(i + rank) % 2]->output[1] = 0;
        MPI_Start(&exchanges[(i + rank) % 2]->request);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&exchanges[i]->request, MPI_STATUS_IGNORE);
        CHECK(exchanges[i]->input[0]
              == exchanges[i]->output[ALLTOALL == exchanges[i]->collective ? 1 - rank : 0]);
    }
}

/** Ranks 0 and 1 are neighbors. Any others are isolated. */
static MPI_Comm create_pair(void)
{
    return create_graph(rank < 2, (int[]) {1 - rank}, rank < 2, (int[]) {1 - rank});
}

static void reuse_tags(collective_t collective, int request_count)
{
    MPI_Comm comm = create_pair();
    exchange_t lasting, brief;
    /* Isolated ranks may skip even the creation of a neighbor request. */
    if (rank < 2 || ALLREDUCE == collective) {
        init_exchange(&lasting, collective, 1, comm);
        for (int index = 0; index < request_count; index++) {
            init_exchange(&brief, collective, 2 + index, comm);
            run_in_opposite_orders(&lasting, &brief);
            MPI_Request_free(&brief.request);
        }
        MPI_Request_free(&lasting.request);
    }
    MPI_Comm_free(&comm);
}

/** More than twice UCX's tag sets. */
static void test_reuse_many_tags(void)
{
    reuse_tags(ALLREDUCE, 101000);
    reuse_tags(NEIGHBOR, 101000);
}

/** Likewise for OFI with 20 tag bits. */
static void test_reuse_few_tags(void)
{
    reuse_tags(ALLREDUCE, 7000);
    reuse_tags(NEIGHBOR, 7000);
}

/** More live requests than OFI with 20 tag bits has sets. Rank 0 frees some that rank 1 still
 * holds. */
static void test_exhaust_tags(void)
{
    enum { REQUEST_COUNT = 1400, FREED_COUNT = 50 };
    static exchange_t exchanges[REQUEST_COUNT];
    MPI_Comm comm = create_pair();
    for (collective_t collective = ALLREDUCE; collective <= NEIGHBOR; collective++) {
        for (int i = 0; i < REQUEST_COUNT; i++) {
            init_exchange(&exchanges[i], collective, 1 + i, comm);
            if (0 == rank && i < FREED_COUNT) {
                MPI_Request_free(&exchanges[i].request);
            }
        }
        for (int i = FREED_COUNT; i < REQUEST_COUNT - 1; i++) {
            run_in_opposite_orders(&exchanges[i], &exchanges[REQUEST_COUNT - 1]);
        }
        for (int i = 0 == rank ? FREED_COUNT : 0; i < REQUEST_COUNT; i++) {
            MPI_Request_free(&exchanges[i].request);
        }
    }
    MPI_Comm_free(&comm);
}

/** libnbc takes one tag per request. Checks it around each quarter of UCX's 24 bits, up to a half.
 */
static void test_libnbc_tags(void)
{
    enum { QUARTER = 1 << 22, MARGIN = 500 };
    MPI_Comm comm = create_pair();
    exchange_t lasting[2], brief;
    init_exchange(&lasting[0], ALLREDUCE, -1, comm);
    init_exchange(&lasting[1], NEIGHBOR, -2, comm);
    for (int index = 0; index < 2 * QUARTER + MARGIN; index++) {
        init_exchange(&brief, ALLTOALL, 1 + index, comm);
        for (int i = 0; i < 2 && (index + MARGIN) % QUARTER < 2 * MARGIN; i++) {
            run_in_opposite_orders(&lasting[i], &brief);
        }
        MPI_Request_free(&brief.request);
    }
    MPI_Request_free(&lasting[0].request);
    MPI_Request_free(&lasting[1].request);
    MPI_Comm_free(&comm);
}

const test_case_t tag_cases[] = {TEST_CASE(reuse_many_tags),
                                 TEST_CASE(reuse_few_tags),
                                 TEST_CASE(exhaust_tags),
                                 TEST_CASE(libnbc_tags),
                                 {}};

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Allgatherw, reduce and reducev on every topology. */

#include "exchange.h"
#include "cases.h"

#include <stdio.h>

/* Enough for the routes between nodes to be planned and used. */
#define CALLS 12

static const char *const operation_names[OPERATIONS] = {"allgatherw", "reduce", "reducev"};
static const char *const form_names[FORMS] = {"blocking", "nonblocking", "persistent"};

static const struct reduction *const all_derived = &reductions[REDUCTIONS - 1];

/* Gives each shape, operation and form its own communicator, and so its own report. */
static void for_each_combination(const char *prefix, void (*test)(struct topology *, struct spec))
{
    for (enum topology_kind topology_kind = 0; topology_kind < TOPOLOGY_KINDS; topology_kind++) {
        for (int i = 0; i < OPERATIONS * FORMS; i++) {
            const struct spec spec = {i / FORMS, i % FORMS, all_derived, 3};
            snprintf(test_name, sizeof test_name, "%s/%s/%s/%s", prefix,
                     topology_names[topology_kind], operation_names[spec.operation],
                     form_names[spec.form]);
            struct topology topology = create_topology(topology_kind);
            test(&topology, spec);
            if (MPI_COMM_NULL != topology.comm) {
                MPI_Comm_free(&topology.comm);
            }
        }
    }
}

static void run_exchanges(const struct topology *topology, struct spec spec, int calls)
{
    struct exchange *exchange = exchange_new(topology, spec);
    for (int call = 0; call < calls; call++) {
        exchange_start(exchange);
        exchange_finish(exchange);
    }
    exchange_free(exchange);
}

static void run_every_reduction(struct topology *topology, struct spec spec)
{
    static const int pairs[REDUCTIONS] = {1, 0, 9, 2, 70, 3};
    for (int i = 0; i < REDUCTIONS; i++) {
        spec.reduction = &reductions[i];
        spec.pairs = pairs[i];
        run_exchanges(topology, spec, 0 == i ? CALLS : 3);
    }
}

void test_small_blocks(void)
{
    for_each_combination("small", run_every_reduction);
}

/* Blocks above the merge limit and the ring size, after small blocks have completed the setup. */
static void run_large_blocks(struct topology *topology, struct spec spec)
{
    run_exchanges(topology, spec, CALLS);
    spec.pairs = 20000;
    spec.reduction = &reductions[(spec.operation + 2 * spec.form) % REDUCTIONS];
    run_exchanges(topology, spec, 1);
}

void test_large_blocks(void)
{
    for_each_combination("large", run_large_blocks);
}

/* Free the arguments as early as allowed; the persistent form also frees the communicator. */
static void run_with_freed_arguments(struct topology *topology, struct spec spec)
{
    const bool persistent = PERSISTENT == spec.form;
    struct exchange *exchange = exchange_new(topology, spec);
    if (persistent) {
        exchange_free_arguments(exchange);
        MPI_Comm_free(&topology->comm);
    }
    for (int call = 0; call < (persistent ? CALLS : 1); call++) {
        exchange_start(exchange);
        exchange_free_arguments(exchange);
        exchange_finish(exchange);
    }
    exchange_free(exchange);
}

void test_freed_arguments(void)
{
    for_each_combination("freed", run_with_freed_arguments);
}

static void check_edge_ids(const struct edges *in, const int *received)
{
    for (int i = 0; i < in->count; i++) {
        if (MPI_PROC_NULL != in->ranks[i]) {
            EXPECT(received[i], 100 * in->ranks[i] + in->edge_ids[i]);
        }
    }
}

/* All operations and forms at once, among standard calls. Odd ranks wait in reverse order. */
static void run_overlapping_calls(const struct topology *topology)
{
    enum { KINDS = OPERATIONS * FORMS };
    struct exchange *exchanges[KINDS];
    int edge_ids[MAX_DEGREE], nonblocking_result[MAX_DEGREE], blocking_result[MAX_DEGREE];
    for (int i = 0; i < topology->out.count; i++) {
        edge_ids[i] = 100 * topology->rank + topology->out.edge_ids[i];
    }
    for (int i = 0; i < KINDS; i++) {
        const struct spec spec = {i / FORMS, i % FORMS, &reductions[i % REDUCTIONS], i * i * i};
        exchanges[i] = exchange_new(topology, spec);
    }
    for (int call = 0; call < CALLS; call++) {
        MPI_Request request;
        MPI_Ineighbor_alltoall(edge_ids, 1, MPI_INT, nonblocking_result, 1, MPI_INT, topology->comm,
                               &request);
        for (int i = 0; i < KINDS; i++) {
            exchange_start(exchanges[i]);
        }
        MPI_Neighbor_alltoall(edge_ids, 1, MPI_INT, blocking_result, 1, MPI_INT, topology->comm);
        for (int i = 0; i < KINDS; i++) {
            exchange_finish(exchanges[topology->rank % 2 ? KINDS - 1 - i : i]);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_edge_ids(&topology->in, nonblocking_result);
        check_edge_ids(&topology->in, blocking_result);
    }
    for (int i = 0; i < KINDS; i++) {
        exchange_free(exchanges[i]);
    }
}

void test_in_flight(void)
{
    for (enum topology_kind topology_kind = 0; topology_kind < TOPOLOGY_KINDS; topology_kind++) {
        snprintf(test_name, sizeof test_name, "in_flight/%s", topology_names[topology_kind]);
        struct topology topology = create_topology(topology_kind);
        run_overlapping_calls(&topology);
        MPI_Comm_free(&topology.comm);
    }
}

/* MPI_DOUBLE_INT is predefined, yet its extent is more than its size. */
void test_padded_type(void)
{
    struct topology topology = create_topology(GRAPH);
    struct {
        double value;
        int rank;
    } local[6], minima[6];
    for (int i = 0; i < 6; i++) {
        local[i].value = (topology.rank + i) % 6;
        local[i].rank = topology.rank;
    }
    MPIX_Neighbor_reduce(local, 6, MPI_DOUBLE_INT, minima, 6, MPI_DOUBLE_INT, MPI_MINLOC,
                         topology.comm);
    /* The sources are the three ranks of the other parity. */
    for (int i = 0; i < 6; i++) {
        const int minimum = (topology.rank + 1 + i) % 2;
        EXPECT((int) minima[i].value, minimum);
        EXPECT(minima[i].rank, (6 + minimum - i) % 6);
    }
    MPI_Comm_free(&topology.comm);
}

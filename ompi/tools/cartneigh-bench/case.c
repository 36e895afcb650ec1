/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "case.h"

#include "calls.h"
#include "computation.h"
#include "util.h"

#include <stdlib.h>

struct bench_case {
    const struct bench_graph *graph;
    enum bench_form form;
    MPI_Comm comm;
    struct bench_exchange *exchanges;
    MPI_Request *requests; /* one per exchange */
    int exchange_count, calls_in_flight;
    int next_exchange; /* the index of the first exchange of the next calls */
    bool has_computation;
    double arrival_delay_seconds, sleep_seconds; /* of this rank */
    uint64_t computation_count;
    int iteration; /* checked calls so far */
};

static bool is_delayed(const struct bench_graph *graph)
{
    switch (graph->options->delayed) {
    case DELAYED_LAST:
        return graph->rank == graph->comm_size - 1;
    case DELAYED_ODD:
        return 1 == graph->rank % 2;
    default:
        return true;
    }
}

static MPI_Comm create_comm(const struct bench_case *self)
{
    return bench_graph_create_comm(self->graph, self->exchanges->receive.weights,
                                   self->exchanges->send.weights);
}

static void init_requests(struct bench_case *self)
{
    for (int i = 0; FORM_PERSISTENT == self->form && i < self->exchange_count; i++) {
        bench_call_init(&self->exchanges[i], self->comm, &self->requests[i]);
    }
}

static void free_requests(struct bench_case *self)
{
    for (int i = 0; i < self->exchange_count; i++) {
        if (MPI_REQUEST_NULL != self->requests[i]) {
            MPI_Request_free(&self->requests[i]);
        }
    }
}

static void run_optional_barrier(const struct bench_case *self)
{
    if (self->graph->options->barrier) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void prepare_calls(void *state)
{
    struct bench_case *self = state;

    for (int i = 1; self->graph->options->read_output && i <= self->calls_in_flight; i++) {
        int previous = (self->next_exchange + self->exchange_count - i) % self->exchange_count;

        bench_exchange_read_output(&self->exchanges[previous]);
    }
    for (int i = 0; i < self->calls_in_flight; i++) {
        bench_exchange_refresh(&self->exchanges[self->next_exchange + i]);
    }
    run_optional_barrier(self);
}

/* Start and complete the next --in-flight calls. */
static void run_calls(void *state)
{
    struct bench_case *self = state;
    const struct bench_exchange *exchanges = &self->exchanges[self->next_exchange];
    MPI_Request *requests = &self->requests[self->next_exchange];
    int count = self->calls_in_flight;

    if (self->arrival_delay_seconds > 0) {
        bench_sleep(self->arrival_delay_seconds);
    }
    for (int i = 0; i < count; i++) {
        switch (self->form) {
        case FORM_BLOCKING:
            bench_call_blocking(&exchanges[i], self->comm);
            break;
        case FORM_NONBLOCKING:
            bench_call_nonblocking(&exchanges[i], self->comm, &requests[i]);
            break;
        case FORM_PERSISTENT:
            MPI_Start(&requests[i]);
            break;
        }
    }
    /* A blocking call is followed by the same delays, as the baseline without overlap. */
    if (self->sleep_seconds > 0) {
        bench_sleep(self->sleep_seconds);
    }
    if (self->has_computation) {
        bench_run_computation(self->graph, self->computation_count++, count, requests);
    }
    if (count > 1) {
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else if (FORM_BLOCKING != self->form) {
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    for (int i = 0; NULL != exchanges->layout->postprocess && i < count; i++) {
        exchanges->layout->postprocess(&exchanges[i]);
    }
    self->next_exchange += count;
    if (self->next_exchange == self->exchange_count) {
        self->next_exchange = 0;
    }
}

/* Each call in flight has different data, so that a result in another call's buffer is detected. */
static bool run_checked_calls(void *state)
{
    struct bench_case *self = state;
    const struct bench_exchange *exchanges = &self->exchanges[self->next_exchange];
    int first_iteration = self->iteration + 1;
    bool correct = true;

    for (int i = 0; i < self->calls_in_flight; i++) {
        bench_exchange_fill(&exchanges[i], ++self->iteration);
    }
    run_optional_barrier(self);
    run_calls(self);
    for (int i = 0; i < self->calls_in_flight; i++) {
        correct = correct && exchanges->layout->check_output(&exchanges[i], first_iteration + i);
    }
    return correct;
}

/*
 * Create self->comm and call run_calls() repeat_count times on it, checked from first_checked on.
 * The caller frees self->comm. Returns false after a mismatch.
 */
static bool run_on_new_comm(struct bench_case *self, int repeat_count, int first_checked)
{
    bool correct = true;

    self->comm = create_comm(self);
    if (repeat_count > 0) {
        init_requests(self);
    }
    for (int i = 0; i < repeat_count; i++) {
        if (i >= first_checked) {
            correct = run_checked_calls(self) && correct;
            continue;
        }
        if (i > 0) {
            prepare_calls(self);
        }
        run_calls(self);
    }
    free_requests(self);
    return correct;
}

/* Create a communicator, make --lifetime calls and free it. Returns false after a mismatch. */
static bool run_comm_lifetime(struct bench_case *self, bool checked)
{
    int lifetime = self->graph->options->lifetime;
    bool correct = run_on_new_comm(self, lifetime, checked ? 0 : lifetime);

    MPI_Comm_free(&self->comm);
    return correct;
}

static void run_unchecked_lifetime(void *state)
{
    run_comm_lifetime(state, false);
}

static bool run_checked_lifetime(void *state)
{
    return run_comm_lifetime(state, true);
}

static struct bench_result measure_case(struct bench_case *self, MPI_Comm *comm)
{
    const struct bench_options *options = self->graph->options;
    struct bench_workload workload = {
        .state = self,
        .prepare = prepare_calls,
        .step = options->lifetime >= 0 ? run_unchecked_lifetime : run_calls,
        .checked_step = options->lifetime >= 0 ? run_checked_lifetime : run_checked_calls,
        .extra_check_count = self->exchange_count / self->calls_in_flight - 1,
    };
    struct bench_result result;

    for (int i = 0; i < self->calls_in_flight; i++) {
        workload.refreshed_line_count += bench_exchange_count_sent_lines(&self->exchanges[i]);
    }
    if (options->lifetime < 0) {
        if (MPI_COMM_NULL == *comm) {
            *comm = create_comm(self);
        }
        self->comm = *comm;
        init_requests(self);
    }
    result = bench_measure_workload(&workload, options);
    free_requests(self);
    return result;
}

/* The idle communicators are used first, so that they hold whatever a library allocates lazily. */
static struct bench_result measure_with_idle_comms(struct bench_case *self, MPI_Comm *comm)
{
    const struct bench_options *options = self->graph->options;
    MPI_Comm *idle_comms = bench_allocate(options->idle_comm_count, sizeof(MPI_Comm));
    bool correct = true;

    for (int i = 0; i < options->idle_comm_count; i++) {
        correct = run_on_new_comm(self, options->warmup, options->warmup - 1) && correct;
        idle_comms[i] = self->comm;
    }
    struct bench_result result = measure_case(self, comm);

    if (bench_allreduce_or(!correct)) {
        result.status = STATUS_MISMATCH;
    }
    for (int i = 0; i < options->idle_comm_count; i++) {
        MPI_Comm_free(&idle_comms[i]);
    }
    free(idle_comms);
    return result;
}

static struct bench_result run_case(const struct bench_graph *graph, enum bench_op op,
                                    enum bench_form form, int size, MPI_Comm *comm)
{
    const struct bench_options *options = graph->options;
    struct bench_case self = {
        .graph = graph,
        .form = form,
        .exchange_count = bench_count_exchange_rows(graph, op) * options->calls_in_flight,
        .calls_in_flight = options->calls_in_flight,
        .has_computation = bench_has_computation(options),
    };

    if (FORM_PERSISTENT == form && !BENCH_HAVE_PERSISTENT) {
        return (struct bench_result) {.status = STATUS_UNSUPPORTED};
    }
    if (is_delayed(graph)) {
        self.arrival_delay_seconds = 1e-6 * options->arrival_delay_us;
        self.sleep_seconds = 1e-6 * options->sleep_us;
    }
    self.exchanges = bench_exchanges_create(graph, op, size);
    if (NULL == self.exchanges) {
        return (struct bench_result) {.status = STATUS_TOO_LARGE};
    }
    self.requests = bench_allocate(self.exchange_count, sizeof(MPI_Request));
    for (int i = 0; i < self.exchange_count; i++) {
        self.requests[i] = MPI_REQUEST_NULL;
    }
    struct bench_result result = measure_with_idle_comms(&self, comm);

    free(self.requests);
    bench_exchanges_free(self.exchanges);
    return result;
}

struct bench_result bench_run_case(const struct bench_graph *graph, enum bench_op op,
                                   enum bench_form form, int size, MPI_Comm *comm)
{
    if (!graph->options->reorder) {
        return run_case(graph, op, form, size, comm);
    }
    /* The old rank's blocks give the weights, and the case then runs with those of the new rank. */
    struct bench_exchange *exchanges = bench_exchanges_create(graph, op, size);
    struct bench_graph reordered_graph;

    if (NULL == exchanges) {
        return (struct bench_result) {.status = STATUS_TOO_LARGE};
    }
    *comm = bench_graph_create_comm(graph, exchanges->receive.weights, exchanges->send.weights);
    bench_exchanges_free(exchanges);
    bench_graph_init(&reordered_graph, graph->options, *comm);
    struct bench_result result = run_case(&reordered_graph, op, form, size, comm);

    bench_graph_destroy(&reordered_graph);
    return result;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "dense_trace.h"

#include <math.h>
#include <stdlib.h>

/* A publication's tag is its slot. Messages match in order, as ranks may number rounds differently.
 */
enum { MESSAGE_TAG = CARTNEIGH_SLOT_COUNT };

/** Append a wait for each receive among the instructions from `begin` to `end`, exclusive. */
static void append_waits(event_array_t *events, const cartneigh_program_t *program, int begin,
                         int end)
{
    for (int i = begin; i < end; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        if (CARTNEIGH_OP_RECEIVE == instruction->opcode) {
            CARTNEIGH_PUSH(*events, (event_t) {EVENT_WAIT, instruction->peer, MESSAGE_TAG, 0, 0});
        }
    }
}

/** Translate `program` to events. A publication becomes empty messages, as its readers copy it. */
static void append_events(event_array_t *events, const cartneigh_program_t *program,
                          const int *node_ranks, const cartneigh_costs_t *costs)
{
    int first_pending = 0;

    for (int i = 0; i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        const int peer = instruction->peer, slot = instruction->slot, round = instruction->round;
        const double bytes = (double) instruction->bytes;

        switch (instruction->opcode) {
        case CARTNEIGH_OP_COPY:
        case CARTNEIGH_OP_REDUCE: {
            const int pass_count = instruction->count > 1 ? instruction->count - 1 : 1;
            CARTNEIGH_PUSH(*events, (event_t) {EVENT_COMPUTE,
                                               .amount = bytes * pass_count * costs->copy_byte});
            break;
        }
        case CARTNEIGH_OP_SEND:
        case CARTNEIGH_OP_RECEIVE: {
            const event_type_t type
                = CARTNEIGH_OP_SEND == instruction->opcode ? EVENT_SEND : EVENT_RECEIVE;
            CARTNEIGH_PUSH(*events, (event_t) {type, peer, MESSAGE_TAG, round, bytes});
            break;
        }
        case CARTNEIGH_OP_AWAIT:
            append_waits(events, program, first_pending, i);
            first_pending = i;
            break;
        case CARTNEIGH_OP_PUBLISH:
            for (int r = 0; r < instruction->count; r++) {
                const int reader = program->readers.data[instruction->first_index + r].local_rank;
                CARTNEIGH_PUSH(*events, (event_t) {EVENT_SEND, node_ranks[reader], slot, 0, 0});
            }
            break;
        case CARTNEIGH_OP_FETCH:
            CARTNEIGH_PUSH(*events, (event_t) {EVENT_RECEIVE, node_ranks[peer], slot, 0, 0});
            CARTNEIGH_PUSH(*events, (event_t) {EVENT_WAIT, node_ranks[peer], slot, 0, 0});
            break;
        case CARTNEIGH_OP_FLUSH:
        case CARTNEIGH_OP_OPEN:
            break;
        }
    }
    CARTNEIGH_PUSH(*events, (event_t) {.type = EVENT_WAIT_ALL});
}

budget_t estimate_dense_rank(const dense_call_t *call, int rank)
{
    const cartneigh_node_map_t *nodes = call->cluster.nodes;
    const cartneigh_factorization_t *factorization = &call->decision.factorization;
    const double slice_count = call->decision.slice_count,
                 node_count = factorization->participant_count;
    const double node_size
        = cartneigh_needs_flat_layout(nodes, &call->problem)
              ? 1
              : cartneigh_node_map_get_node_size(nodes, nodes->node_of_rank[rank]);
    const bool has_blocks = cartneigh_collective_has_blocks(call->problem.collective);
    const double line_count = slice_count * node_count, owned_slice_count = slice_count / node_size;

    if (cartneigh_collective_is_scan(call->problem.collective)) {
        return (budget_t) {7.0 * nodes->rank_count, 0};
    }
    return (budget_t) {(has_blocks ? 80.0 : 1.0) * nodes->rank_count
                           + (5 + 5 * factorization->group_count) * node_count
                           + (has_blocks ? 8 : 1) * line_count
                           + (8 + has_blocks * slice_count / 2) * node_size
                           + owned_slice_count * (10 * node_count + 25 * count_port_visits(call)),
                       4 * line_count + owned_slice_count * 400 * count_port_visits(call)};
}

/** @return the resources for the events of `trace`, and for printing them. */
static budget_t estimate_trace(const dense_call_t *call, const trace_t *trace)
{
    const double event_count = trace->body.count + trace->last.count;
    const double line_count
        = FORMAT_DOT == call->input->options->format
              ? event_count / 3
              : (double) (call->chunking.count - 1) * trace->body.count + trace->last.count;
    return (budget_t) {EVENT_NANOSECONDS * event_count + OUTPUT_LINE_NANOSECONDS * line_count,
                       sizeof(event_t) * event_count};
}

static void shrink_events(event_array_t *events)
{
    events->data
        = cartneigh_array_resize(events->data, &events->capacity, events->count, sizeof(event_t));
}

/** @return the resources that it took. */
static budget_t trace_rank(const dense_call_t *call, int rank, trace_t *trace)
{
    cartneigh_cluster_t cluster = call->cluster;
    const int *node_ranks
        = cartneigh_node_map_get_ranks(cluster.nodes, cluster.nodes->node_of_rank[rank]);
    cartneigh_dense_plan_t plan;

    cluster.rank = rank;
    check_allocation(cartneigh_dense_plan_init(&plan, &cluster, &call->problem));
    append_events(&trace->body, &plan.body, node_ranks, &cluster.tuning->costs);
    append_events(&trace->last, &plan.last, node_ranks, &cluster.tuning->costs);
    cartneigh_dense_plan_fini(&plan);
    check_allocation(!trace->body.allocation_failed && !trace->last.allocation_failed);
    shrink_events(&trace->body);
    shrink_events(&trace->last);
    return estimate_trace(call, trace);
}

trace_t *create_dense_traces(const dense_call_t *call)
{
    enum { MIN_SAMPLE_COUNT = 128 };
    static const char advice[] = "Use --format text or json, fewer ranks or a smaller --size";
    const int rank_count = call->input->job.size;
    trace_t *traces = allocate_zeroed((size_t) rank_count, sizeof(*traces));
    cartneigh_int_array_t ranks = {};
    budget_t planning = {}, total = {}, largest = {};

    for (int rank = 0; rank < rank_count; rank++) {
        if (is_rank_traced(call->input, rank)) {
            const budget_t required = estimate_dense_rank(call, rank);
            planning = (budget_t) {planning.nanoseconds + required.nanoseconds,
                                   fmax(planning.bytes, required.bytes)};
            CARTNEIGH_PUSH(ranks, rank);
            check_allocation(!ranks.allocation_failed);
        }
    }
    check_budget(call->input->options, planning, advice);
    /* A pseudorandom order makes the first ranks a sample. The root may be an outlier. */
    for (int i = 0; i < ranks.count; i++) {
        const int remaining_count = ranks.count - i - 1;
        int *selected = &ranks.data[(unsigned) i * 2654435761U % (unsigned) (remaining_count + 1)];
        const budget_t used = trace_rank(call, *selected, &traces[*selected]);
        *selected = ranks.data[remaining_count];
        total = (budget_t) {total.nanoseconds + used.nanoseconds, total.bytes + used.bytes};
        largest = (budget_t) {fmax(largest.nanoseconds, used.nanoseconds),
                              fmax(largest.bytes, used.bytes)};

        const double scale = i < MIN_SAMPLE_COUNT ? 0 : (double) remaining_count / (i + 1);
        check_budget(
            call->input->options,
            (budget_t) {planning.nanoseconds + total.nanoseconds
                            + scale * (total.nanoseconds - largest.nanoseconds),
                        planning.bytes + total.bytes + scale * (total.bytes - largest.bytes)},
            advice);
    }
    free(ranks.data);
    return traces;
}

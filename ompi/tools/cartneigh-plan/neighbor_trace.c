/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "neighbor_trace.h"

#include <stdlib.h>

/* The tag of the bundles that are sent separately from the scheduled messages. */
enum { TAG_DIRECT = CARTNEIGH_PHASE_COUNT, LENGTH_BYTES = sizeof(uint64_t) };

typedef struct {
    int sender;
    int first; /**< index in tracer_t.sizes of its first bundle */
} message_t;

typedef struct {
    size_t
        *inline_bytes; /**< per outgoing bundle, its bytes in a scheduled message; 0 if skipped */
    size_t *transit;
    size_t *step_bytes;
    int next_step;  /**< the first whose size is not yet known */
    int next_phase; /**< at most that step's phase */
    CARTNEIGH_ARRAY(message_t) inbox;
} rank_state_t;

typedef struct {
    const schedules_t *schedules;
    cartneigh_algorithm_t algorithm;
    cartneigh_schedule_t *const *by_rank;
    rank_state_t *states;
    trace_t *traces;               /**< either these are created, */
    traffic_t *traffic;            /**< or this is counted */
    CARTNEIGH_ARRAY(size_t) sizes; /**< of the bundles in this phase's messages */
    int *first_from;               /**< per sender */
} tracer_t;

static const cartneigh_schedule_t *get_schedule(const tracer_t *tracer, int rank)
{
    return tracer->by_rank[rank];
}

static void add_event(const tracer_t *tracer, int rank, event_t event)
{
    const input_t *input = tracer->schedules->input;
    if (NULL == tracer->traffic) {
        if (is_rank_traced(input, rank)) {
            CARTNEIGH_PUSH(tracer->traces[rank].last, event);
            check_allocation(!tracer->traces[rank].last.allocation_failed);
        }
    } else if (EVENT_SEND == event.type
               && input->job.node_of_rank[event.peer] != input->job.node_of_rank[rank]) {
        traffic_add_messages(tracer->traffic, event.round, 1, event.amount);
    }
}

static void add_copy(const tracer_t *tracer, int rank, size_t bytes)
{
    add_event(tracer, rank,
              (event_t) {EVENT_COMPUTE,
                         .amount = (double) bytes
                                   * tracer->schedules->input->options->tuning.costs.copy_byte});
}

/** Select each bundle's protocol, for contiguous blocks, and send those that are not inline. */
static void start_bundles(const tracer_t *tracer, int rank)
{
    const cartneigh_adjacency_t *adjacency = &tracer->schedules->input->job.ranks[rank].adjacency;
    const cartneigh_schedule_t *schedule = get_schedule(tracer, rank);
    const options_t *options = tracer->schedules->input->options;
    const cartneigh_protocol_limits_t limits = cartneigh_cost_model_get_limits(
        &options->tuning.costs, tracer->schedules->merge_limit, tracer->algorithm, schedule->kind,
        &tracer->schedules->stencil);
    cartneigh_send_protocol_t *planned
        = allocate_zeroed((size_t) adjacency->out.bundle_count, sizeof(*planned));
    cartneigh_protocol_get_planned(schedule, tracer->algorithm, adjacency, CARTNEIGH_STEP_SEND,
                                   planned);
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        const cartneigh_bundle_t *bundle = &adjacency->out.bundles[b];
        const size_t bytes = schedules_get_bundle_bytes(tracer->schedules, rank, b, INPUT_SIZES);
        const int blocks = cartneigh_bundle_count_blocks(bundle, schedule->kind);
        if (tracer->schedules->skips_empty && 0 == bytes
            && CARTNEIGH_PROTOCOL_MERGED != planned[b]) {
            continue;
        }
        const cartneigh_send_protocol_t protocol
            = bundle->is_local && CARTNEIGH_PROTOCOL_INLINE == planned[b]
                  ? cartneigh_protocol_select_shm(&limits, true, bytes, blocks)
                  : cartneigh_protocol_select(&limits, planned[b], bytes, blocks);
        const int direct_count = CARTNEIGH_PROTOCOL_INLINE == protocol   ? 0
                                 : CARTNEIGH_PROTOCOL_PACKED == protocol ? 1
                                                                         : blocks;
        tracer->states[rank].inline_bytes[b]
            = CARTNEIGH_WORD_SIZE
              + (0 == direct_count                       ? bytes
                 : CARTNEIGH_PROTOCOL_PACKED == protocol ? CARTNEIGH_WORD_SIZE
                                                         : 0);
        for (int i = 0; i < direct_count; i++) {
            const double size = (double) bytes / direct_count
                                + (CARTNEIGH_PROTOCOL_PACKED == protocol ? CARTNEIGH_WORD_SIZE : 0);
            add_event(tracer, rank, (event_t) {EVENT_SEND, bundle->peer, TAG_DIRECT, 0, size});
            add_event(tracer, bundle->peer, (event_t) {EVENT_RECEIVE, rank, TAG_DIRECT, 0, size});
        }
    }
    free(planned);
}

static void propagate_sizes(tracer_t *tracer, int rank, int phase, cartneigh_step_type_t action)
{
    rank_state_t *state = &tracer->states[rank];
    if (phase < state->next_phase) {
        return;
    }
    const cartneigh_schedule_t *schedule = get_schedule(tracer, rank);
    /* The steps are sorted by phase, sends first. */
    for (; state->next_step < schedule->steps.count; state->next_step++) {
        const int s = state->next_step;
        const cartneigh_step_t *step = &schedule->steps.data[s];
        if (CARTNEIGH_STEP_COPY == step->type) {
            continue;
        }
        if (step->type != action || step->phase != phase) {
            state->next_phase = step->phase;
            return;
        }
        if (CARTNEIGH_STEP_SEND == action
            && (CARTNEIGH_PHASE_DIRECT != phase
                || is_rank_traced(tracer->schedules->input, step->peer))) {
            CARTNEIGH_PUSH(tracer->states[step->peer].inbox,
                           (message_t) {rank, tracer->sizes.count});
            check_allocation(!tracer->states[step->peer].inbox.allocation_failed);
        }
        const cartneigh_range_t *range = cartneigh_step_get_ranges(schedule, step);
        int next
            = CARTNEIGH_STEP_SEND == action ? tracer->sizes.count : tracer->first_from[step->peer];
        for (const cartneigh_range_t *end = range + step->range_count; range < end; range++) {
            for (int i = range->first; i < range->first + range->count; i++, next++) {
                const bool transit = CARTNEIGH_SPACE_TRANSIT == range->space;
                if (CARTNEIGH_STEP_SEND == action) {
                    CARTNEIGH_PUSH(tracer->sizes,
                                   transit ? state->transit[i] : state->inline_bytes[i]);
                    check_allocation(!tracer->sizes.allocation_failed);
                } else if (transit) {
                    state->transit[i] = tracer->sizes.data[next];
                }
                state->step_bytes[s] += tracer->sizes.data[next];
            }
        }
    }
}

static void propagate_phase(tracer_t *tracer, int phase)
{
    const cartneigh_node_map_t *nodes = &tracer->schedules->nodes;
    tracer->sizes.count = 0;
    for (int i = 0; i < nodes->rank_count; i++) {
        propagate_sizes(tracer, nodes->ranks[i], phase, CARTNEIGH_STEP_SEND);
    }
    for (int i = 0; i < nodes->rank_count && tracer->sizes.count > 0; i++) {
        rank_state_t *state = &tracer->states[nodes->ranks[i]];
        if (0 == state->inbox.count) {
            continue;
        }
        for (; state->inbox.count > 0; state->inbox.count--) {
            const message_t *message = &state->inbox.data[state->inbox.count - 1];
            tracer->first_from[message->sender] = message->first;
        }
        propagate_sizes(tracer, nodes->ranks[i], phase, CARTNEIGH_STEP_RECEIVE);
    }
}

/** Whether `step` sends or receives a scheduled message; an unannounced bundle has none. */
static bool is_message(const tracer_t *tracer, const cartneigh_adjacency_t *adjacency,
                       const cartneigh_step_t *step)
{
    const cartneigh_schedule_t *schedule = get_schedule(tracer, adjacency->rank);
    const cartneigh_adjacency_list_t *list
        = CARTNEIGH_STEP_SEND == step->type ? &adjacency->out : &adjacency->in;
    return CARTNEIGH_STEP_COPY != step->type
           && (CARTNEIGH_PHASE_DIRECT != step->phase
               || CARTNEIGH_PROTOCOL_UNANNOUNCED
                      != cartneigh_protocol_get_unrouted(
                          &list->bundles[cartneigh_step_get_ranges(schedule, step)->first],
                          schedule->kind, tracer->algorithm));
}

/**
 * Post all receives, start each send after its dependencies, and wait for the rest. An internode
 * message adds a pack and an unpack; the cost of an intranode message already includes both.
 */
static void add_step_events(const tracer_t *tracer, int rank)
{
    const cartneigh_adjacency_t *adjacency = &tracer->schedules->input->job.ranks[rank].adjacency;
    const cartneigh_schedule_t *schedule = get_schedule(tracer, rank);
    const size_t *bytes = tracer->states[rank].step_bytes;
    bool *is_awaited = allocate_zeroed((size_t) schedule->steps.count, sizeof(bool));
    size_t unpacked = 0;
    for (int pass = 0; pass < 3; pass++) {
        for (int s = 0; s < schedule->steps.count; s++) {
            const cartneigh_step_t *step = &schedule->steps.data[s];
            const bool send = CARTNEIGH_STEP_SEND == step->type,
                       direct = CARTNEIGH_PHASE_DIRECT == step->phase;
            /*
             * Sends without dependencies precede all waits, because the executor never blocks on a
             * step.
             */
            if (pass != (send ? 1 + (step->dependency_count > 0) : 0) || 0 == bytes[s]
                || !is_message(tracer, adjacency, step)) {
                continue;
            }
            for (int n = step->first_dependency;
                 n < step->first_dependency + step->dependency_count; n++) {
                const cartneigh_step_t *dependency
                    = &schedule->steps.data[schedule->dependencies.data[n]];
                if (!is_awaited[schedule->dependencies.data[n]]) {
                    add_event(tracer, rank,
                              (event_t) {EVENT_WAIT, dependency->peer, dependency->phase, 0, 0});
                }
                is_awaited[schedule->dependencies.data[n]] = true;
            }
            const bool local = adjacency->is_local(adjacency->context, step->peer);
            if (send && !local) {
                add_copy(tracer, rank, bytes[s]);
            }
            unpacked += send || local || step->uses_transit ? 0 : bytes[s];
            add_event(tracer, rank,
                      (event_t) {send ? EVENT_SEND : EVENT_RECEIVE, step->peer, step->phase,
                                 direct ? 0 : step->phase, (double) (bytes[s] + LENGTH_BYTES)});
        }
    }
    add_event(tracer, rank, (event_t) {.type = EVENT_WAIT_ALL});
    add_copy(tracer, rank, unpacked);
    free(is_awaited);
}

static void trace_plan(const neighbor_plan_t *plan, trace_t *traces, traffic_t *traffic)
{
    const job_t *job = &plan->schedules->input->job;
    const cartneigh_node_map_t *nodes = &plan->schedules->nodes;
    const size_t size = (size_t) job->size;
    tracer_t tracer = {plan->schedules,
                       plan->algorithm,
                       plan->by_rank,
                       allocate_zeroed(size, sizeof(rank_state_t)),
                       traces,
                       traffic,
                       .first_from = allocate_zeroed(size, sizeof(int))};
    for (int i = 0; i < nodes->rank_count; i++) {
        const int rank = nodes->ranks[i];
        const cartneigh_schedule_t *schedule = get_schedule(&tracer, rank);
        const size_t bundles = (size_t) job->ranks[rank].adjacency.out.bundle_count,
                     transits = (size_t) schedule->transit_count;
        size_t *all
            = allocate_zeroed(bundles + transits + (size_t) schedule->steps.count, sizeof(size_t));
        tracer.states[rank]
            = (rank_state_t) {all, all + bundles, all + bundles + transits, 0, 0, {}};
        start_bundles(&tracer, rank);
    }
    for (int phase = 0; phase < CARTNEIGH_PHASE_COUNT; phase++) {
        propagate_phase(&tracer, phase);
    }
    for (int i = 0; i < nodes->rank_count; i++) {
        add_step_events(&tracer, nodes->ranks[i]);
        free(tracer.states[nodes->ranks[i]].inline_bytes);
        free(tracer.states[nodes->ranks[i]].inbox.data);
    }
    free(tracer.states);
    free(tracer.sizes.data);
    free(tracer.first_from);
}

traffic_t count_neighbor_traffic(const neighbor_plan_t *plan)
{
    traffic_t traffic = {};
    trace_plan(plan, NULL, &traffic);
    return traffic;
}

trace_t *create_neighbor_traces(const neighbor_plan_t *plan)
{
    trace_t *traces = allocate_zeroed((size_t) plan->schedules->input->job.size, sizeof(trace_t));
    trace_plan(plan, traces, NULL);
    return traces;
}

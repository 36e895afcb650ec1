/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "checker.h"

typedef struct {
    int source, target; /**< the target is -1 in an allgather; the source is -1 for no bundle */
} symbol_t;

typedef struct {
    int sender, phase;
    CARTNEIGH_ARRAY(symbol_t) symbols;
    bool received;
} message_t;

typedef struct {
    const cartneigh_schedule_t *schedule;
    const cartneigh_adjacency_t *adjacency;
    bool *done;
    symbol_t *transit;
    int *arrivals;
    int remote_messages;
    CARTNEIGH_ARRAY(message_t) inbox;
} rank_state_t;

static symbol_t make_symbol(const rank_state_t *state, int source, int target)
{
    return (symbol_t) {source, CARTNEIGH_NEIGHBOR_ALLGATHER == state->schedule->kind ? -1 : target};
}

static symbol_t load_symbol(const rank_state_t *state, cartneigh_space_t space, int index)
{
    if (CARTNEIGH_SPACE_TRANSIT == space) {
        CHECK(index >= 0 && index < state->schedule->transit_count);
        CHECK(state->transit[index].source >= 0);
        return state->transit[index];
    }
    CHECK(CARTNEIGH_SPACE_SEND == space && index >= 0
          && index < state->adjacency->out.bundle_count);
    return make_symbol(state, state->adjacency->rank, state->adjacency->out.bundles[index].peer);
}

static void store_symbol(rank_state_t *state, cartneigh_space_t space, int index, symbol_t symbol)
{
    if (CARTNEIGH_SPACE_TRANSIT == space) {
        CHECK(index >= 0 && index < state->schedule->transit_count);
        CHECK(state->transit[index].source < 0);
        state->transit[index] = symbol;
        return;
    }
    CHECK(CARTNEIGH_SPACE_RECEIVE == space && index >= 0
          && index < state->adjacency->in.bundle_count);
    const symbol_t expected
        = make_symbol(state, state->adjacency->in.bundles[index].peer, state->adjacency->rank);
    CHECK(expected.source == symbol.source && expected.target == symbol.target);
    state->arrivals[index]++;
}

static message_t *find_message(const rank_state_t *state, int sender, int phase)
{
    for (int i = 0; i < state->inbox.count; i++) {
        if (state->inbox.data[i].sender == sender && state->inbox.data[i].phase == phase) {
            return &state->inbox.data[i];
        }
    }
    return NULL;
}

static void send_message(const job_t *job, rank_state_t *states, int rank,
                         const cartneigh_step_t *step, traffic_t *traffic)
{
    const cartneigh_range_t *ranges = cartneigh_step_get_ranges(states[rank].schedule, step);
    const bool remote = job->ranks[rank].node != job->ranks[step->peer].node;
    message_t message = {.sender = rank, .phase = step->phase};
    CHECK(step->peer != rank && job->ranks[step->peer].component == job->ranks[rank].component);
    CHECK(step->phase >= 0 && step->phase < CARTNEIGH_PHASE_COUNT);
    CHECK(NULL == find_message(&states[step->peer], rank, step->phase));
    for (int r = 0; r < step->range_count; r++) {
        for (int i = 0; i < ranges[r].count; i++) {
            CARTNEIGH_PUSH(message.symbols,
                           load_symbol(&states[rank], ranges[r].space, ranges[r].first + i));
        }
    }
    CHECK(message.symbols.count == step->bundle_count && step->bundle_count > 0);
    CHECK(CARTNEIGH_PHASE_DIRECT != step->phase
          || (1 == step->bundle_count && !step->uses_transit));
    CARTNEIGH_PUSH(states[step->peer].inbox, message);
    traffic->messages++;
    traffic->bundles += step->bundle_count;
    traffic->remote_messages += remote;
    traffic->remote_bundles += remote ? step->bundle_count : 0;
    states[rank].remote_messages += remote;
}

static bool receive_message(rank_state_t *state, const cartneigh_step_t *step)
{
    const cartneigh_range_t *ranges = cartneigh_step_get_ranges(state->schedule, step);
    message_t *message = find_message(state, step->peer, step->phase);
    if (NULL == message) {
        return false;
    }
    CHECK(!message->received && message->symbols.count == step->bundle_count);
    message->received = true;
    for (int r = 0, next = 0; r < step->range_count; r++) {
        CHECK(step->uses_transit || CARTNEIGH_SPACE_TRANSIT != ranges[r].space);
        for (int i = 0; i < ranges[r].count; i++) {
            store_symbol(state, ranges[r].space, ranges[r].first + i,
                         message->symbols.data[next++]);
        }
    }
    return true;
}

static bool run_step(const job_t *job, rank_state_t *states, int rank, int s, traffic_t *traffic)
{
    rank_state_t *state = &states[rank];
    const cartneigh_step_t *step = &state->schedule->steps.data[s];
    const cartneigh_range_t *ranges = cartneigh_step_get_ranges(state->schedule, step);
    for (int n = 0; n < step->dependency_count; n++) {
        const int dependency = state->schedule->dependencies.data[step->first_dependency + n];
        CHECK(dependency >= 0 && dependency < s);
        if (!state->done[dependency]) {
            return false;
        }
    }
    if (CARTNEIGH_STEP_RECEIVE == step->type) {
        return receive_message(state, step);
    }
    if (CARTNEIGH_STEP_SEND == step->type) {
        send_message(job, states, rank, step, traffic);
    }
    for (int r = 0; CARTNEIGH_STEP_COPY == step->type && r < step->range_count; r += 2) {
        CHECK(1 == ranges[r].count && 1 == ranges[r + 1].count);
        store_symbol(state, ranges[r + 1].space, ranges[r + 1].first,
                     load_symbol(state, ranges[r].space, ranges[r].first));
    }
    return true;
}

static void check_finished(rank_state_t *state)
{
    for (int s = 0; s < state->schedule->steps.count; s++) {
        if (!state->done[s]) {
            cartneigh_schedule_print(state->schedule, stderr);
        }
        CHECK(state->done[s]);
    }
    for (int b = 0; b < state->adjacency->in.bundle_count; b++) {
        CHECK(1 == state->arrivals[b]);
    }
    for (int i = 0; i < state->inbox.count; i++) {
        CHECK(state->inbox.data[i].received);
        free(state->inbox.data[i].symbols.data);
    }
    free(state->inbox.data);
    free(state->done);
    free(state->transit);
    free(state->arrivals);
}

traffic_t check_schedules(const job_t *job, const cartneigh_schedule_set_t *schedules,
                          cartneigh_neighbor_kind_t kind)
{
    rank_state_t *states = allocate_zeroed((size_t) job->size, sizeof(*states));
    traffic_t traffic = {};
    for (int r = 0; r < job->size; r++) {
        const cartneigh_schedule_t *schedule = schedules[r].by_kind[kind];
        const cartneigh_adjacency_t *adjacency = &job->ranks[r].adjacency;
        states[r] = (rank_state_t) {
            schedule, adjacency, allocate_zeroed((size_t) schedule->steps.count, 1),
            allocate_zeroed((size_t) schedule->transit_count, sizeof(symbol_t)),
            .arrivals = allocate_zeroed((size_t) adjacency->in.bundle_count, sizeof(int))};
        for (int t = 0; t < schedule->transit_count; t++) {
            states[r].transit[t].source = -1;
        }
    }
    /* Last step first, so that a missing dependency shows. */
    for (bool progressed = true; progressed;) {
        progressed = false;
        for (int r = 0; r < job->size; r++) {
            for (int s = states[r].schedule->steps.count - 1; s >= 0; s--) {
                if (!states[r].done[s] && run_step(job, states, r, s, &traffic)) {
                    states[r].done[s] = progressed = true;
                }
            }
        }
    }
    for (int r = 0; r < job->size; r++) {
        check_finished(&states[r]);
        if (states[r].remote_messages > traffic.max_remote_messages) {
            traffic.max_remote_messages = states[r].remote_messages;
        }
    }
    free(states);
    return traffic;
}

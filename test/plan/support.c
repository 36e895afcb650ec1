/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "support.h"

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil_detect.h"

#include <stdint.h>
#include <string.h>

unsigned seed;
static uint64_t random_state;

void set_seed(unsigned value)
{
    seed = value;
    random_state = 0x9e3779b97f4a7c15U * (value + 1U);
}

int get_random_int(int low, int high)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return low + (int) ((random_state >> 33) % (uint64_t) (high - low + 1));
}

cartneigh_stencil_t job_reduce_stencil(const job_t *job, const cartneigh_stencil_bounds_t *parent,
                                       int *reductions)
{
    const cartneigh_stencil_candidates_t candidates = job_get_stencil_candidates(job, parent);
    const size_t bytes = cartneigh_stencil_detect_get_bitmap_size(&candidates);
    unsigned char *bitmap = allocate_zeroed(bytes, 2), *rank_bitmap = bitmap + bytes;
    for (int r = 0; r < job->size; r++) {
        memset(rank_bitmap, 0, bytes);
        cartneigh_stencil_detect_mark_offsets(&job->ranks[r].adjacency, &candidates, rank_bitmap);
        for (size_t i = 0; i < bytes; i++) {
            bitmap[i] |= rank_bitmap[i];
        }
    }
    cartneigh_stencil_t stencil = {};
    CHECK(cartneigh_stencil_detect_finish(&candidates, bitmap, &stencil));
    free(bitmap);
    *reductions = 0 == bytes ? 1 : 2;

    const cartneigh_stencil_t central = job_detect_stencil(job, &candidates);
    CHECK(central.offsets.count == stencil.offsets.count);
    for (int i = 0; i < stencil.offsets.count; i++) {
        CHECK(0
              == memcmp(&central.offsets.data[i], &stencil.offsets.data[i],
                        sizeof(cartneigh_offset_t)));
    }
    free(central.offsets.data);
    return stencil;
}

void job_fill_nodes(job_t *job, int per_node)
{
    for (int r = 0; r < job->size; r++) {
        job->ranks[r].node = r / per_node;
    }
}

void job_assign_random_nodes(job_t *job, int max_per_node)
{
    const int per_node = get_random_int(1, max_per_node),
              nodes = (job->size + per_node - 1) / per_node;
    const int style = get_random_int(0, 2);
    job_fill_nodes(job, per_node);
    for (int r = 0; style > 0 && r < job->size; r++) {
        job->ranks[r].node = 1 == style ? r % nodes : get_random_int(0, nodes - 1);
    }
}

static void shuffle(cartneigh_int_array_t *list)
{
    for (int i = list->count - 1; i > 0; i--) {
        const int j = get_random_int(0, i), saved = list->data[i];
        list->data[i] = list->data[j];
        list->data[j] = saved;
    }
}

void job_shuffle_and_build(job_t *job)
{
    for (int r = 0; r < job->size; r++) {
        shuffle(&job->ranks[r].sources);
        shuffle(&job->ranks[r].targets);
    }
    job_build_adjacency(job);
}

typedef struct {
    cartneigh_control_queue_t queue;
    CARTNEIGH_ARRAY(cartneigh_control_message_t) in_flight; /**< to this rank, oldest first */
    bool started, finished;
} rank_state_t;

/** Deliver the oldest message of a random sender. */
static void deliver_message(rank_state_t *state)
{
    cartneigh_control_message_t *messages = state->in_flight.data;
    const int sender = messages[get_random_int(0, state->in_flight.count - 1)].peer;
    int i = 0;
    while (messages[i].peer != sender) {
        i++;
    }
    CARTNEIGH_PUSH(state->queue.incoming, messages[i]);
    memmove(&messages[i], &messages[i + 1],
            (size_t) (--state->in_flight.count - i) * sizeof(*messages));
}

long job_run_state_machines(const job_t *job,
                            bool (*advance)(void *context, int rank,
                                            cartneigh_control_queue_t *queue),
                            void *context)
{
    rank_state_t *states = allocate_zeroed((size_t) job->size, sizeof(*states));
    long message_count = 0;
    for (bool active = true; active;) {
        active = false;
        for (int r = 0; r < job->size; r++) {
            rank_state_t *state = &states[r];
            if (state->started && 0 == state->in_flight.count) {
                continue;
            }
            active = true;
            for (int repeat_count = get_random_int(0, 8); repeat_count > 0; repeat_count--) {
                if (state->started && 0 == state->in_flight.count) {
                    break;
                }
                CHECK(!state->finished);
                if (state->started) {
                    deliver_message(state);
                }
                state->started = true;
                state->finished = advance(context, r, &state->queue);
                CHECK(!state->queue.allocation_failed);
            }
            for (int i = 0; i < state->queue.outgoing.count; i++, message_count++) {
                cartneigh_control_message_t message = state->queue.outgoing.data[i];
                const int to = message.peer;
                CHECK(job->ranks[to].component == job->ranks[r].component);
                message.peer = r;
                CARTNEIGH_PUSH(states[to].in_flight, message);
            }
            state->queue.outgoing.count = 0;
        }
    }
    for (int r = 0; r < job->size; r++) {
        CHECK(states[r].finished);
        cartneigh_control_queue_fini(&states[r].queue);
        free(states[r].in_flight.data);
    }
    free(states);
    return message_count;
}

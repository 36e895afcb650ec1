/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_executor.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_direct_transfer.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_long_message.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_step_message.h"

#include <assert.h>

typedef struct {
    const cartneigh_neighbor_call_t *call;
    const cartneigh_step_t *step;
} message_source_t;

static void pack_from_source(void *context, char *destination, size_t)
{
    const message_source_t *source = context;
    cartneigh_message_pack(source->call, source->step, destination);
}

static void pack_large_message(const cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                               cartneigh_link_writer_t *writer, char *record, size_t size)
{
    cartneigh_write_shared_memory(
        &writer->store_policy, record, size,
        &(cartneigh_write_source_t) {.pack = pack_from_source,
                                     .context = &(message_source_t) {call, step}},
        &cartneigh_neighbor_counters, CARTNEIGH_BYTES_BYPASSED);
}

static void send_through_pml(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                             int step_index)
{
    const size_t size = cartneigh_message_get_size(call, step);
    char *destination
        = cartneigh_p2p_reserve_scratch(cartneigh_neighbor_call_get_step_scratch(call, step_index),
                                        CARTNEIGH_HEADROOM + size, &call->p2p);
    if (NULL != destination) {
        cartneigh_message_pack(call, step, destination + CARTNEIGH_HEADROOM);
        const mca_pml_base_send_mode_t mode
            = CARTNEIGH_PHASE_DIRECT != step->phase
                  ? call->p2p.mode
                  : cartneigh_neighbor_call_set_bundle_mode(
                        call, cartneigh_step_get_ranges(call->binding->schedule, step)->first);
        cartneigh_neighbor_call_count_pml_sends(call, 1, size);
        cartneigh_channel_send(&call->binding->channels[step_index], &call->p2p,
                               destination + CARTNEIGH_HEADROOM, size);
        call->p2p.mode = mode;
    }
}

/** Advance a send step within the node, with its link locked. @return Whether it is complete. */
static inline bool send_locally(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                                int step_index, cartneigh_channel_t *channel)
{
    cartneigh_link_writer_t *writer = &channel->links->writer;
    if (NULL != call->streams[step_index]) {
        return cartneigh_long_message_send(call, step_index);
    }
    if (OPAL_UNLIKELY(!cartneigh_link_is_active(writer)) && !cartneigh_link_activate(writer)) {
        if (call->has_request && !cartneigh_progress_is_polled_rarely()
            && cartneigh_channel_defer_send(channel)) {
            return false;
        }
        send_through_pml(call, step, step_index);
        return true;
    }
    const size_t size = cartneigh_message_get_size(call, step);
    if (size > CARTNEIGH_MAX_INLINE_RECORD
        && cartneigh_long_message_is_mapped(call, step, writer)) {
        return cartneigh_long_message_begin_send(call, step, step_index, size, false)
               && cartneigh_long_message_send(call, step_index);
    }
    cartneigh_link_reserve(writer, size);
    if (size > cartneigh_link_get_max_record(writer) || cartneigh_link_is_congested(writer)) {
        return cartneigh_long_message_begin_send(call, step, step_index, size, false)
               && cartneigh_long_message_send(call, step_index);
    }
    char *record = cartneigh_link_claim(writer, size);
    if (NULL == record) {
        /* Other calls have filled the data buffer, and this one must not depend on more polls. */
        return call->has_request && size > CARTNEIGH_MAX_EAGER_RECORD
               && cartneigh_long_message_begin_send(call, step, step_index, size, true)
               && cartneigh_long_message_send(call, step_index);
    }
    if (size < CARTNEIGH_MIN_NONTEMPORAL_BYTES) {
        cartneigh_message_pack(call, step, record);
    } else {
        pack_large_message(call, step, writer, record, size);
    }
    const cartneigh_message_key_t key = cartneigh_message_get_key(call, channel);
    cartneigh_link_publish(writer, &key, CARTNEIGH_RECORD_WHOLE, size);
    return true;
}

/** Advance a send step. @return Whether it is complete. */
static inline bool run_send(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                            int step_index, cartneigh_channel_t *channel)
{
    if (NULL == channel->links) {
        send_through_pml(call, step, step_index);
        return true;
    }
    if (!cartneigh_link_try_lock(&channel->links->writer.lock)) {
        return false;
    }
    const bool is_complete = send_locally(call, step, step_index, channel);
    cartneigh_link_unlock(&channel->links->writer.lock);
    return is_complete;
}

static bool receive_from_pml(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                             int step_index)
{
    const char *message
        = cartneigh_channel_receive(&call->binding->channels[step_index], &call->p2p,
                                    cartneigh_neighbor_call_get_step_scratch(call, step_index));
    if (NULL != message) {
        cartneigh_message_unpack(call, step, message);
    }
    call->awaits_pml |= NULL == message;
    return NULL != message;
}

/** Advance a receive step within the node, with its link locked. @return Whether it is complete. */
static inline bool receive_locally(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                                   int step_index, cartneigh_channel_t *channel)
{
    cartneigh_link_reader_t *reader = &channel->links->reader;
    if (NULL != call->streams[step_index]) {
        return cartneigh_long_message_receive(call, step, step_index);
    }
    const cartneigh_message_key_t key = cartneigh_message_get_key(call, channel);
    cartneigh_record_t record;
    const cartneigh_record_search_t result = NULL == reader->control
                                                 ? CARTNEIGH_RECORD_MISSING
                                                 : cartneigh_link_find(reader, &key, &record);
    if (CARTNEIGH_RECORD_MISSING == result) {
        return cartneigh_link_expects_pml(reader) && receive_from_pml(call, step, step_index);
    }
    if (OPAL_UNLIKELY(CARTNEIGH_RECORD_OUT_OF_MEMORY == result)) {
        cartneigh_p2p_set_error(&call->p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    if (OPAL_UNLIKELY(NULL != channel->receive_request)) {
        cartneigh_channel_cancel_receive(channel);
    }
    if (CARTNEIGH_RECORD_LONG == record.kind) {
        const bool has_begun
            = cartneigh_long_message_begin_receive(call, step, step_index, &record);
        cartneigh_link_consume(reader, &record);
        return has_begun && cartneigh_long_message_receive(call, step, step_index);
    }
    const char *message = record.data;
    if (step->uses_transit) {
        char *copy = cartneigh_p2p_reserve_scratch(
            cartneigh_neighbor_call_get_step_scratch(call, step_index), record.size, &call->p2p);
        if (NULL == copy) {
            return false;
        }
        message = memcpy(copy, message, record.size);
    }
    cartneigh_message_unpack(call, step, message);
    cartneigh_link_consume(reader, &record);
    return true;
}

/** Advance a receive step. @return Whether it is complete. */
static inline bool run_receive(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                               int step_index, cartneigh_channel_t *channel)
{
    if (NULL == channel->links) {
        return receive_from_pml(call, step, step_index);
    }
    if (!cartneigh_link_try_lock(&channel->links->reader.lock)) {
        return false;
    }
    const bool is_complete = receive_locally(call, step, step_index, channel);
    cartneigh_link_unlock(&channel->links->reader.lock);
    return is_complete;
}

static inline void run_copy(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step)
{
    const cartneigh_range_t *pair = cartneigh_step_get_ranges(call->binding->schedule, step);
    for (const cartneigh_range_t *end = pair + step->range_count; pair < end; pair += 2) {
        if (CARTNEIGH_SPACE_TRANSIT == pair[0].space) {
            cartneigh_message_deliver_bundle(call, pair[1].first,
                                             call->transit_bundles[pair[0].first]);
        } else if (!call->skips_self) {
            call->p2p.is_truncated |= !cartneigh_bundle_copy(&call->receive, pair[1].first,
                                                             &call->send, pair[0].first);
        }
    }
}

static inline bool is_step_skipped(const cartneigh_neighbor_call_t *call,
                                   const cartneigh_step_t *step)
{
    if (OPAL_LIKELY(!call->skips_empty) || CARTNEIGH_PHASE_DIRECT != step->phase) {
        return false;
    }
    const cartneigh_range_t *range = cartneigh_step_get_ranges(call->binding->schedule, step);
    return cartneigh_neighbor_call_skips_bundle(call, range->space, range->first);
}

/** Advance a step if its dependencies and its channel are ready. @return Whether it is complete. */
static inline bool run_step(cartneigh_neighbor_call_t *call, int step_index)
{
    const cartneigh_schedule_t *schedule = call->binding->schedule;
    const cartneigh_step_t *step = &schedule->steps.data[step_index];
    /* Iterate backward, as the last dependency is the most likely to be incomplete. */
    for (int n = step->first_dependency + step->dependency_count - 1; n >= step->first_dependency;
         n--) {
        if (call->completion_stamps[schedule->dependencies.data[n]] != 1 + call->number) {
            return false;
        }
    }
    if (CARTNEIGH_STEP_COPY == step->type) {
        run_copy(call, step);
        return true;
    }
    cartneigh_channel_t *channel = &call->binding->channels[step_index];
    /* A later call may already have begun to send while the stream of this one is incomplete. */
    assert(channel->next_call_number <= call->number || NULL != call->streams[step_index]);
    if (channel->next_call_number < call->number
        || !(is_step_skipped(call, step)
             || (CARTNEIGH_STEP_SEND == step->type
                     ? run_send(call, step, step_index, channel)
                     : run_receive(call, step, step_index, channel)))) {
        return false;
    }
    channel->next_call_number += channel->next_call_number == call->number;
    call->completion_stamps[step_index] = 1 + call->number;
    return true;
}

enum { MIN_PREFETCH_STEP_COUNT = 4 };

void cartneigh_neighbor_call_start(cartneigh_neighbor_call_t *call, uint64_t number)
{
    const cartneigh_int_array_t *steps = &call->binding->active_steps;
    call->number = number;
    call->p2p.is_truncated = false;
    call->p2p.messages = call->p2p.bytes = call->eager_cost_bytes = call->mapped_bytes = 0;
    call->pending_count = steps->count;
    for (int i = 0; i < steps->count; i++) {
        call->pending_steps[i] = steps->data[i];
    }
    /* Overlap the cache misses on the links, which the steps would take one at a time. */
    for (int i = 0; steps->count >= MIN_PREFETCH_STEP_COUNT && i < steps->count; i++) {
        const cartneigh_link_pair_t *links = call->binding->channels[steps->data[i]].links;
        if (NULL != links) {
            __builtin_prefetch(&links->reader);
            __builtin_prefetch(&links->writer);
        }
    }
    cartneigh_direct_transfer_start(call);
}

/**
 * Prefetch the next cell of each pending step, so that the cache and TLB misses overlap instead of
 * occurring one per step. Must be inlined: GCC otherwise treats it as free of side effects and
 * removes the call.
 */
static inline __opal_attribute_always_inline__ void
prefetch_cells(const cartneigh_neighbor_call_t *call)
{

    /* Another thread may be changing the rings. */
    if (call->pending_count < MIN_PREFETCH_STEP_COUNT || opal_using_threads()) {
        return;
    }
    for (int i = 0; i < call->pending_count; i++) {
        const int step_index = call->pending_steps[i];
        const cartneigh_link_pair_t *links = call->binding->channels[step_index].links;
        if (NULL != links) {
            __builtin_prefetch(cartneigh_ring_get_cell(
                CARTNEIGH_STEP_SEND == call->binding->schedule->steps.data[step_index].type
                    ? &links->writer.ring
                    : &links->reader.ring));
        }
    }
}

/** Return all scratch buffers to the pool, so that an idle communicator or request holds none. */
static void release_scratch(cartneigh_neighbor_call_t *call)
{
    for (int i = 0; i < call->scratch_count; i++) {
        if (NULL != call->scratch[i].data) {
            cartneigh_scratch_release(&call->scratch[i]);
        }
    }
    call->has_scratch = false;
}

static inline void run_pending_steps(cartneigh_neighbor_call_t *call)
{
    int pending_count = 0;
    for (int i = 0; i < call->pending_count; i++) {
        if (OMPI_SUCCESS != call->p2p.error || !run_step(call, call->pending_steps[i])) {
            call->pending_steps[pending_count++] = call->pending_steps[i];
        }
    }
    call->pending_count = pending_count;
}

void cartneigh_neighbor_call_advance(cartneigh_neighbor_call_t *call,
                                     cartneigh_activity_t *activity)
{
    const int previous_pending_count = call->pending_count;
    int previous_event_count;
    call->event_count = 0;
    call->awaits_pml = false;
    prefetch_cells(call);
    /* Repeat while chunks move, as the program may not poll again soon. */
    do {
        previous_event_count = call->event_count;
        run_pending_steps(call);
    } while (call->has_request && call->event_count > previous_event_count);
    if (!cartneigh_p2p_is_idle(&call->p2p)) {
        cartneigh_direct_transfer_poll(call);
    }
    if (call->has_scratch && 0 == call->pending_count && cartneigh_p2p_is_idle(&call->p2p)
        && OMPI_SUCCESS == call->p2p.error) {
        release_scratch(call);
    }
    activity->event_count += call->event_count + previous_pending_count - call->pending_count;
    activity->is_streaming |= call->event_count > 0;
    activity->is_long |= call->event_count > 0;
    activity->awaits_pml |= call->awaits_pml || !cartneigh_p2p_is_idle(&call->p2p);
}

bool cartneigh_neighbor_call_cancel(cartneigh_neighbor_call_t *call)
{
    bool is_drained = cartneigh_p2p_cancel(&call->p2p);
    for (int i = 0; i < call->pending_count; i++) {
        const int step_index = call->pending_steps[i];
        if (NULL != call->streams[step_index]) {
            is_drained &= cartneigh_long_message_cancel(call, step_index);
        }
    }
    return is_drained;
}

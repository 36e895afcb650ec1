/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_long_message.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_step_message.h"

/**
 * @return The index of the only bundle of `step` if its data can be copied between `buffer` and a
 *     link without staging; otherwise -1.
 */
static int find_streamable_bundle(const cartneigh_neighbor_call_t *call,
                                  const cartneigh_step_t *step,
                                  const cartneigh_user_buffer_t *buffer)
{
    if (CARTNEIGH_PHASE_DIRECT != step->phase) {
        return -1;
    }
    const int bundle_index = cartneigh_step_get_ranges(call->binding->schedule, step)->first;
    return buffer->bundles[bundle_index].is_opaque ? -1 : bundle_index;
}

/** @return A stream of the data of a bundle of `buffer`; NULL if allocation fails. */
static cartneigh_stream_t *create_bundle_stream(const cartneigh_user_buffer_t *buffer,
                                                int bundle_index)
{
    const cartneigh_bundle_layout_t *layout = &buffer->bundles[bundle_index];
    return cartneigh_stream_create(buffer->base, &buffer->regions[layout->first_edge],
                                   layout->bytes);
}

static cartneigh_pull_policy_t get_pull_policy(const cartneigh_neighbor_call_t *call)
{
    return !call->has_request                      ? CARTNEIGH_PULL_NEVER
           : cartneigh_progress_is_polled_rarely() ? CARTNEIGH_PULL_NOW
                                                   : CARTNEIGH_PULL_IF_STALLED;
}

bool cartneigh_long_message_is_mapped(const cartneigh_neighbor_call_t *call,
                                      const cartneigh_step_t *step,
                                      const cartneigh_link_writer_t *writer)
{
    const int bundle_index = find_streamable_bundle(call, step, &call->send);

    return bundle_index >= 0 && CARTNEIGH_PROTOCOL_INLINE == call->protocols[bundle_index]
           && cartneigh_neighbor_call_maps_bundle(call, bundle_index, writer);
}

bool cartneigh_long_message_begin_send(cartneigh_neighbor_call_t *call,
                                       const cartneigh_step_t *step, int step_index, size_t size,
                                       bool prefers_pull)
{
    cartneigh_channel_t *channel = &call->binding->channels[step_index];
    cartneigh_link_writer_t *writer = &channel->links->writer;
    int bundle_index = find_streamable_bundle(call, step, &call->send);
    cartneigh_stream_header_t header;
    size_t record_size
        = sizeof(header) + (bundle_index < 0 ? 0 : call->send.bundles[bundle_index].prefix_bytes);

    cartneigh_link_reserve(writer, record_size);
    if (record_size > cartneigh_link_get_max_record(writer)
        || (bundle_index >= 0 && CARTNEIGH_PROTOCOL_INLINE != call->protocols[bundle_index])) {
        bundle_index = -1;
        record_size = sizeof(header);
    }
    char *record = cartneigh_link_claim(writer, record_size);
    if (NULL == record) {
        return false;
    }
    if (bundle_index >= 0) {
        cartneigh_bundle_pack_prefix(&call->send, bundle_index, record + sizeof(header));
        call->streams[step_index] = create_bundle_stream(&call->send, bundle_index);
    } else if (NULL
               != cartneigh_scratch_reserve(
                   cartneigh_neighbor_call_get_step_scratch(call, step_index), size)) {
        cartneigh_message_pack(call, step, call->scratch[step_index].data);
        call->streams[step_index]
            = cartneigh_stream_create(call->scratch[step_index].data, NULL, size);
    }
    if (NULL == call->streams[step_index]) {
        cartneigh_p2p_set_error(&call->p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    header
        = bundle_index >= 0 && cartneigh_neighbor_call_maps_bundle(call, bundle_index, writer)
              ? cartneigh_stream_begin_mapped_send(call->streams[step_index], writer,
                                                   call->send.bundles[bundle_index].runs.run_count)
              : cartneigh_stream_begin_send(call->streams[step_index], writer,
                                            prefers_pull ? CARTNEIGH_PULL_NOW
                                                         : get_pull_policy(call));
    memcpy(record, &header, sizeof(header));
    const cartneigh_message_key_t key = cartneigh_message_get_key(call, channel);
    cartneigh_link_publish(writer, &key, CARTNEIGH_RECORD_LONG, record_size);
    channel->next_call_number++;
    return true;
}

bool cartneigh_long_message_send(cartneigh_neighbor_call_t *call, int step_index)
{
    const cartneigh_channel_t *channel = &call->binding->channels[step_index];
    const cartneigh_message_key_t key = cartneigh_message_get_key(call, channel);
    if (!cartneigh_stream_send(call->streams[step_index], &channel->links->writer, &key,
                               get_pull_policy(call), &call->event_count)) {
        return false;
    }
    call->mapped_bytes
        += call->streams[step_index]->run_count > 0 ? call->streams[step_index]->size : 0;
    cartneigh_stream_free_send(call->streams[step_index], &channel->links->writer);
    call->streams[step_index] = NULL;
    return true;
}

bool cartneigh_long_message_begin_receive(cartneigh_neighbor_call_t *call,
                                          const cartneigh_step_t *step, int step_index,
                                          const cartneigh_record_t *record)
{
    cartneigh_channel_t *channel = &call->binding->channels[step_index];
    const int bundle_index = find_streamable_bundle(call, step, &call->receive);
    cartneigh_stream_header_t header;
    const char *prefix = record->data + sizeof(header);
    const size_t prefix_bytes = record->size - sizeof(header);

    memcpy(&header, record->data, sizeof(header));
    if (bundle_index >= 0 && prefix_bytes == call->receive.bundles[bundle_index].prefix_bytes
        && cartneigh_bundle_matches_layout(&call->receive, bundle_index, prefix)) {
        call->streams[step_index] = create_bundle_stream(&call->receive, bundle_index);
    } else if (NULL
               != cartneigh_scratch_reserve(
                   cartneigh_neighbor_call_get_step_scratch(call, step_index),
                   prefix_bytes + header.size)) {
        char *staging_buffer = memcpy(call->scratch[step_index].data, prefix, prefix_bytes);
        call->streams[step_index]
            = cartneigh_stream_create(staging_buffer + prefix_bytes, NULL, header.size);
    }
    if (NULL == call->streams[step_index]) {
        cartneigh_p2p_set_error(&call->p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    cartneigh_stream_begin_receive(call->streams[step_index], &channel->links->reader, &header,
                                   call->p2p.comm, channel->peer);
    return true;
}

bool cartneigh_long_message_receive(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                                    int step_index)
{
    cartneigh_channel_t *channel = &call->binding->channels[step_index];
    cartneigh_link_reader_t *reader = &channel->links->reader;
    cartneigh_stream_t *stream = call->streams[step_index];
    const cartneigh_message_key_t key = cartneigh_message_get_key(call, channel);
    const int chunk_count = cartneigh_stream_receive(stream, reader, &key);

    if (chunk_count < 0) {
        cartneigh_p2p_set_error(&call->p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    call->event_count += chunk_count;
    if (0 == chunk_count && stream->remaining_bytes > 0 && call->has_request) {
        cartneigh_stream_pull(stream, reader, call->p2p.comm, channel->peer,
                              cartneigh_progress_is_polled_rarely());
    }
    if (stream->remaining_bytes > 0) {
        return false;
    }
    if (stream->regions == &stream->staging_region) {
        cartneigh_message_unpack(call, step, call->scratch[step_index].data);
        /* Only merged messages have a bounded size. Return this buffer to the pool now, so that
         * the next step can reuse it. */
        if (CARTNEIGH_PHASE_DIRECT == step->phase) {
            cartneigh_scratch_trim(&call->scratch[step_index]);
        }
    } else if (CARTNEIGH_NEIGHBOR_ALLGATHER == call->receive.kind) {
        const int bundle_index = cartneigh_step_get_ranges(call->binding->schedule, step)->first;
        call->p2p.is_truncated
            |= !cartneigh_bundle_replicate(&call->receive, bundle_index, SIZE_MAX);
    }
    cartneigh_stream_free_receive(stream, reader);
    call->streams[step_index] = NULL;
    return true;
}

bool cartneigh_long_message_cancel(cartneigh_neighbor_call_t *call, int step_index)
{
    const cartneigh_channel_t *channel = &call->binding->channels[step_index];
    if (CARTNEIGH_STEP_RECEIVE == call->binding->schedule->steps.data[step_index].type) {
        cartneigh_stream_free_receive(call->streams[step_index], &channel->links->reader);
    } else if (cartneigh_stream_abort_send(call->streams[step_index])) {
        cartneigh_stream_free_send(call->streams[step_index], &channel->links->writer);
    } else {
        return false;
    }
    call->streams[step_index] = NULL;
    return true;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_direct_transfer.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"

/* A receive's cookie is bundle_index * ACTION_COUNT + the action to take on its completion. */
enum { ACTION_UNPACK, ACTION_REPLICATE, ACTION_CHECK_SIZE, ACTION_COUNT };

static void post_receive(cartneigh_neighbor_call_t *call, int bundle_index, void *buffer,
                         size_t count, ompi_datatype_t *type, int cookie)
{
    const cartneigh_receive_t receive
        = {buffer, count, type, call->receive.neighbors->bundles[bundle_index].peer,
           call->binding->tag + CARTNEIGH_TAG_DIRECT_TRANSFER};

    cartneigh_p2p_receive_guarded(&call->p2p, &receive,
                                  &call->binding->receive_orders[bundle_index], cookie);
}

static void receive_blocks(cartneigh_neighbor_call_t *call, int bundle_index)
{
    const cartneigh_user_buffer_t *buffer = &call->receive;
    const cartneigh_bundle_t *bundle = &buffer->neighbors->bundles[bundle_index];
    const int block_count = cartneigh_bundle_count_blocks(bundle, buffer->kind);
    for (int i = 0; i < block_count; i++) {
        const cartneigh_region_t *block = &buffer->blocks[bundle->first_edge + i];
        post_receive(call, bundle_index, cartneigh_block_get_address(buffer, block),
                     (size_t) block->count, block->type,
                     block_count < bundle->edge_count
                         ? bundle_index * ACTION_COUNT + ACTION_REPLICATE
                     : buffer->requires_exact_size ? ACTION_CHECK_SIZE
                                                   : -1);
    }
}

void cartneigh_direct_transfer_receive(cartneigh_neighbor_call_t *call, int bundle_index,
                                       const char *header)
{
    if (CARTNEIGH_PROTOCOL_BLOCKWISE
        == cartneigh_header_get_protocol(cartneigh_word_load(header))) {
        receive_blocks(call, bundle_index);
        return;
    }
    const size_t size = cartneigh_word_load(header + CARTNEIGH_WORD_SIZE);
    char *packed = cartneigh_p2p_reserve_scratch(
        cartneigh_neighbor_call_get_bundle_scratch(call, CARTNEIGH_SPACE_RECEIVE, bundle_index),
        size, &call->p2p);
    post_receive(call, bundle_index, packed, size, MPI_BYTE,
                 bundle_index * ACTION_COUNT + ACTION_UNPACK);
}

static void send_bundle(cartneigh_neighbor_call_t *call, int bundle_index)
{
    const cartneigh_user_buffer_t *buffer = &call->send;
    const cartneigh_bundle_t *bundle = &buffer->neighbors->bundles[bundle_index];
    const int tag = call->binding->tag + CARTNEIGH_TAG_DIRECT_TRANSFER;

    cartneigh_neighbor_call_count_pml_sends(call,
                                            cartneigh_bundle_count_blocks(bundle, buffer->kind),
                                            buffer->bundles[bundle_index].bytes);
    if (CARTNEIGH_PROTOCOL_PACKED == call->protocols[bundle_index]) {
        const size_t size = cartneigh_bundle_get_packed_size(buffer, bundle_index);
        char *packed = cartneigh_p2p_reserve_scratch(
            cartneigh_neighbor_call_get_bundle_scratch(call, CARTNEIGH_SPACE_SEND, bundle_index),
            size, &call->p2p);
        if (NULL != packed) {
            cartneigh_bundle_pack(buffer, bundle_index, packed);
            cartneigh_p2p_send(&call->p2p, packed, size, MPI_BYTE, bundle->peer, tag,
                               bundle->is_local);
        }
        return;
    }
    for (int i = 0; i < cartneigh_bundle_count_blocks(bundle, buffer->kind); i++) {
        const cartneigh_region_t *block = &buffer->blocks[bundle->first_edge + i];
        cartneigh_p2p_send(&call->p2p, cartneigh_block_get_address(buffer, block),
                           (size_t) block->count, block->type, bundle->peer, tag, bundle->is_local);
    }
}

static inline cartneigh_send_protocol_t select_protocol(const cartneigh_neighbor_call_t *call,
                                                        int bundle_index)
{
    const cartneigh_binding_t *binding = call->binding;
    const cartneigh_bundle_layout_t *layout = &call->send.bundles[bundle_index];
    const cartneigh_send_protocol_t planned_protocol = binding->planned_protocols[bundle_index];
    const int block_count = cartneigh_bundle_count_blocks(
        &call->send.neighbors->bundles[bundle_index], call->send.kind);
    /* Opaque bundles avoid the link, as the PML may have a device-to-device path. */
    if (CARTNEIGH_PROTOCOL_INLINE != planned_protocol || layout->is_opaque
        || !cartneigh_channel_has_link(binding->direct_channels[bundle_index])) {
        return cartneigh_protocol_select(&binding->limits, planned_protocol, layout->bytes,
                                         block_count);
    }
    if (cartneigh_neighbor_call_maps_bundle(
            call, bundle_index, &binding->direct_channels[bundle_index]->links->writer)) {
        return CARTNEIGH_PROTOCOL_INLINE;
    }
    const cartneigh_send_protocol_t protocol = cartneigh_protocol_select_shm(
        &binding->limits, layout->is_contiguous, layout->bytes, block_count);
    const size_t size = cartneigh_bundle_get_packed_size(&call->send, bundle_index);
    if (CARTNEIGH_PROTOCOL_INLINE != protocol || size <= CARTNEIGH_MAX_INLINE_RECORD
        || cartneigh_link_ensure_buffer(&binding->direct_channels[bundle_index]->links->writer,
                                        size)) {
        return protocol;
    }
    /* The segment is full, so the link only announces the bundle. */
    return block_count > 1
                   && layout->bytes <= binding->limits.max_packed_block * (size_t) block_count
               ? CARTNEIGH_PROTOCOL_PACKED
               : CARTNEIGH_PROTOCOL_BLOCKWISE;
}

/** Start sends as far as the limit allows. A program that polls rarely could not start the rest. */
static void start_sends(cartneigh_neighbor_call_t *call)
{
    const int limit = call->has_request && cartneigh_progress_is_polled_rarely()
                          ? 0
                          : call->binding->max_active_sends;

    while (call->started_send_count < call->send_count
           && !(limit > 0 && call->started_send_count >= limit
                && cartneigh_p2p_is_send_active(&call->p2p, limit))) {
        const int bundle_index = call->send_order[call->started_send_count++].bundle;
        const mca_pml_base_send_mode_t mode
            = cartneigh_neighbor_call_set_bundle_mode(call, bundle_index);
        send_bundle(call, bundle_index);
        call->p2p.mode = mode;
    }
    call->binding->has_waiting_sends = call->started_send_count < call->send_count;
}

void cartneigh_direct_transfer_start(cartneigh_neighbor_call_t *call)
{
    const cartneigh_binding_t *binding = call->binding;
    const cartneigh_adjacency_list_t *out = call->send.neighbors;
    int count = 0;

    for (int i = 0; i < binding->unannounced_bundles.count; i++) {
        const int bundle_index = binding->unannounced_bundles.data[i];
        if (!cartneigh_neighbor_call_skips_bundle(call, CARTNEIGH_SPACE_RECEIVE, bundle_index)) {
            receive_blocks(call, bundle_index);
        }
    }
    for (int bundle_index = 0; bundle_index < out->bundle_count; bundle_index++) {
        call->protocols[bundle_index]
            = cartneigh_neighbor_call_skips_bundle(call, CARTNEIGH_SPACE_SEND, bundle_index)
                  ? CARTNEIGH_PROTOCOL_INLINE
                  : select_protocol(call, bundle_index);
        if (CARTNEIGH_PROTOCOL_INLINE != call->protocols[bundle_index]) {
            call->send_order[count++]
                = (cartneigh_send_order_entry_t) {.bundle = bundle_index,
                                                  .color = out->bundles[bundle_index].color,
                                                  .bytes = call->send.bundles[bundle_index].bytes};
        }
    }
    if (count > 1) {
        (void) cartneigh_send_order_sort(call->send_order, count);
    }
    call->send_count = count;
    call->started_send_count = 0;
    if (count > 0) {
        start_sends(call);
    }
}

void cartneigh_direct_transfer_poll(cartneigh_neighbor_call_t *call)
{
    size_t bytes;
    for (int cookie; (cookie = cartneigh_p2p_poll(&call->p2p, &bytes)) >= 0; call->event_count++) {
        const int bundle_index = cookie / ACTION_COUNT;
        if (ACTION_UNPACK == cookie % ACTION_COUNT) {
            call->p2p.is_truncated
                |= !cartneigh_bundle_unpack(&call->receive, bundle_index,
                                            cartneigh_neighbor_call_get_bundle_scratch(
                                                call, CARTNEIGH_SPACE_RECEIVE, bundle_index)
                                                ->data);
        } else if (ACTION_REPLICATE == cookie % ACTION_COUNT) {
            call->p2p.is_truncated
                |= !cartneigh_bundle_replicate(&call->receive, bundle_index, bytes);
        } else {
            call->p2p.is_truncated |= bytes != call->reduction.result.bytes;
        }
    }
    if (call->started_send_count < call->send_count) {
        start_sends(call);
    }
}

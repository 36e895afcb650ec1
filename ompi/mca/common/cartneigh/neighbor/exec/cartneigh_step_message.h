/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Packs and unpacks the message of one step of a started call; see cartneigh_wire_format.h.
 */

#ifndef CARTNEIGH_STEP_MESSAGE_H
#define CARTNEIGH_STEP_MESSAGE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_direct_transfer.h"

#define CARTNEIGH_FOR_EACH_BUNDLE(range, index, call, step)            \
    for (const cartneigh_range_t *range                                \
         = cartneigh_step_get_ranges((call)->binding->schedule, step), \
         *range##_end = (range) + (step)->range_count;                 \
         (range) < range##_end; (range)++)                             \
        for (int index = (range)->first; (index) < (range)->first + (range)->count; (index)++)

/** @return The size in bytes of the message of the send step `step`. */
static inline size_t cartneigh_message_get_size(const cartneigh_neighbor_call_t *call,
                                                const cartneigh_step_t *step)
{
    size_t size = 0;
    CARTNEIGH_FOR_EACH_BUNDLE(range, bundle_index, call, step)
    {
        if (CARTNEIGH_SPACE_TRANSIT == range->space) {
            const char *encoded = call->transit_bundles[bundle_index];
            size += cartneigh_header_get_bundle_size(cartneigh_word_load(encoded));
        } else if (CARTNEIGH_PROTOCOL_INLINE == call->protocols[bundle_index]) {
            size += cartneigh_bundle_get_packed_size(&call->send, bundle_index);
        } else {
            size += CARTNEIGH_PROTOCOL_PACKED == call->protocols[bundle_index]
                        ? 2 * CARTNEIGH_WORD_SIZE
                        : CARTNEIGH_WORD_SIZE;
        }
    }
    return size;
}

/** Write the message of the send step `step` to `destination`, which has space for its size. */
static inline void cartneigh_message_pack(const cartneigh_neighbor_call_t *call,
                                          const cartneigh_step_t *step, char *destination)
{
    CARTNEIGH_FOR_EACH_BUNDLE(range, bundle_index, call, step)
    {
        if (CARTNEIGH_SPACE_TRANSIT == range->space) {
            const char *encoded = call->transit_bundles[bundle_index];
            const size_t size = cartneigh_header_get_bundle_size(cartneigh_word_load(encoded));
            cartneigh_copy(destination, encoded, size);
            destination += size;
        } else if (CARTNEIGH_PROTOCOL_INLINE == call->protocols[bundle_index]) {
            destination = cartneigh_bundle_pack(&call->send, bundle_index, destination);
        } else if (CARTNEIGH_PROTOCOL_PACKED == call->protocols[bundle_index]) {
            destination = cartneigh_word_store(
                destination,
                cartneigh_header_encode(CARTNEIGH_PROTOCOL_PACKED, CARTNEIGH_WORD_SIZE));
            destination = cartneigh_word_store(
                destination,
                (uint32_t) cartneigh_bundle_get_packed_size(&call->send, bundle_index));
        } else {
            destination = cartneigh_word_store(
                destination, cartneigh_header_encode(CARTNEIGH_PROTOCOL_BLOCKWISE, 0));
        }
    }
}

/** Unpack the encoded `bundle` if it is inline, or post the direct transfer that it announces. */
static inline void cartneigh_message_deliver_bundle(cartneigh_neighbor_call_t *call,
                                                    int bundle_index, const char *bundle)
{
    if (cartneigh_header_get_protocol(cartneigh_word_load(bundle))
        <= CARTNEIGH_PROTOCOL_INLINE_VARIED) {
        call->p2p.is_truncated |= !cartneigh_bundle_unpack(&call->receive, bundle_index, bundle);
    } else {
        cartneigh_direct_transfer_receive(call, bundle_index, bundle);
    }
}

/**
 * Deliver the bundles in the `message` of the receive step `step`. If some are in transit,
 * `message` must stay valid until the call completes.
 */
static inline void cartneigh_message_unpack(cartneigh_neighbor_call_t *call,
                                            const cartneigh_step_t *step, const char *message)
{
    CARTNEIGH_FOR_EACH_BUNDLE(range, bundle_index, call, step)
    {
        if (CARTNEIGH_SPACE_TRANSIT == range->space) {
            call->transit_bundles[bundle_index] = message;
        } else {
            cartneigh_message_deliver_bundle(call, bundle_index, message);
        }
        message += cartneigh_header_get_bundle_size(cartneigh_word_load(message));
    }
}

/** @return The key on a link of the message of `call` on `channel`. */
static inline cartneigh_message_key_t
cartneigh_message_get_key(const cartneigh_neighbor_call_t *call, const cartneigh_channel_t *channel)
{
    return (cartneigh_message_key_t) {{call->comm_id[0], call->comm_id[1]},
                                      call->number << 32 | (uint32_t) channel->tag};
}

#endif

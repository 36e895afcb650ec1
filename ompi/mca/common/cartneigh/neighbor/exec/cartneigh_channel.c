/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_channel.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/util/minmax.h"

/* Within a node a preceding size costs little, and the first calls may post many receives. */
enum { INITIAL_REMOTE_CAPACITY = 8 * 1024, INITIAL_LOCAL_CAPACITY = 384 };

/** Precedes a message on the PML. Between nodes only `size` is sent. */
typedef struct {
    cartneigh_link_address_t link_address;
    uint64_t size;
} pml_header_t;

static_assert(sizeof(pml_header_t) <= CARTNEIGH_HEADROOM,
              "pml_header_t exceeds CARTNEIGH_HEADROOM");

static size_t get_header_size(const cartneigh_channel_t *channel)
{
    return NULL != channel->links ? sizeof(pml_header_t) : sizeof(uint64_t);
}

static size_t compute_capacity(size_t size)
{
    return size + size / 2;
}

bool cartneigh_channel_init(cartneigh_channel_t *channel, const ompi_communicator_t *comm, int peer,
                            int tag, bool is_local, uint64_t first_call)
{
    *channel = (cartneigh_channel_t) {
        .next_call_number = first_call,
        .links = is_local ? cartneigh_link_table_get(comm, peer) : NULL,
        .peer = peer,
        .tag = tag,
        .capacity = is_local ? INITIAL_LOCAL_CAPACITY : INITIAL_REMOTE_CAPACITY};
    return !is_local || NULL != channel->links;
}

bool cartneigh_channel_defer_send(cartneigh_channel_t *channel)
{
    enum { BURST_MESSAGE_COUNT = 16, MAX_DEFERRAL_COUNT = 8 };
    const cartneigh_link_writer_t *writer = &channel->links->writer;

    /* The first message whose wait expires raises the count, which ends all waits on this link. */
    return NULL != writer->control && BURST_MESSAGE_COUNT == writer->pml_message_count
           && channel->deferral_count++ < MAX_DEFERRAL_COUNT;
}

/** @return The size of the fragments of a message of `size` bytes to another node. */
static size_t get_fragment_size(size_t size)
{
    /* The rendezvous of a longer message costs less than the fragments would. */
    enum { MAX_FRAGMENTED_BYTES = 1 << 20 };
    const size_t eager_bytes = cartneigh_settings.costs.eager_bytes;
    if (eager_bytes < CARTNEIGH_HEADROOM || size > MAX_FRAGMENTED_BYTES) {
        return size;
    }
    return opal_min(size, eager_bytes);
}

void cartneigh_channel_send(cartneigh_channel_t *channel, cartneigh_p2p_t *p2p, char *message,
                            size_t size)
{
    pml_header_t *header = (pml_header_t *) message - 1;
    const size_t header_size = get_header_size(channel);
    const bool is_local = NULL != channel->links;
    *header = (pml_header_t) {.size = size};
    channel->pml_calls_end = 1 + channel->next_call_number;
    if (is_local) {
        header->link_address = cartneigh_link_propose(&channel->links->writer);
    }
    if (size > channel->capacity) {
        channel->capacity = compute_capacity(size);
        cartneigh_p2p_send(p2p, &header->size, sizeof(header->size), MPI_BYTE, channel->peer,
                           channel->tag, is_local);
    }
    const size_t total_size = header_size + size, message_count = p2p->messages + !is_local;
    const size_t fragment_size = is_local ? total_size : get_fragment_size(total_size);
    for (size_t offset = 0; offset < total_size; offset += fragment_size) {
        cartneigh_p2p_send(p2p, message - header_size + offset,
                           opal_min(fragment_size, total_size - offset), MPI_BYTE, channel->peer,
                           channel->tag, is_local);
    }
    p2p->messages = message_count;
}

const char *cartneigh_channel_receive(cartneigh_channel_t *channel, cartneigh_p2p_t *p2p,
                                      cartneigh_scratch_t *scratch)
{
    const size_t header_size = get_header_size(channel);
    while (OMPI_SUCCESS == p2p->error) {
        if (NULL == channel->receive_request) {
            if (NULL
                != cartneigh_p2p_reserve_scratch(scratch, CARTNEIGH_HEADROOM + channel->capacity,
                                                 p2p)) {
                p2p->error = cartneigh_pml.pml_irecv(
                    scratch->data + CARTNEIGH_HEADROOM - header_size + channel->received_bytes,
                    header_size + channel->capacity - channel->received_bytes, MPI_BYTE,
                    channel->peer, channel->tag, p2p->comm, &channel->receive_request);
            }
            continue;
        }
        if (!REQUEST_COMPLETE(channel->receive_request)) {
            break;
        }
        const char *message = scratch->data + CARTNEIGH_HEADROOM;
        const pml_header_t *header = (const pml_header_t *) message - 1;
        channel->received_bytes += cartneigh_p2p_free_request(p2p, &channel->receive_request);
        /* No message is empty, so 8 bytes can only be the size that precedes a large message. */
        if (sizeof(uint64_t) == channel->received_bytes) {
            channel->received_bytes = 0;
            channel->capacity = compute_capacity(*(const uint64_t *) (message - header_size));
        } else if (OMPI_SUCCESS == p2p->error
                   && channel->received_bytes == header_size + header->size) {
            channel->received_bytes = 0;
            if (NULL != channel->links) {
                cartneigh_link_accept(&channel->links->reader, &header->link_address);
            }
            return message;
        }
    }
    return NULL;
}

/* The sender never returns to the PML, so no message can match, however late this takes effect. */
void cartneigh_channel_cancel_receive(cartneigh_channel_t *channel)
{
    (void) ompi_request_cancel(channel->receive_request);
    ompi_request_free(&channel->receive_request);
    channel->receive_request = NULL;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_control_transport.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"

/** A short payload is sent inline in the header; a longer one follows as a separate message. */
typedef struct cartneigh_control_header_t {
    int type;
    size_t bytes;
    char inline_payload[2032];
} control_header_t;

void cartneigh_control_transport_init(cartneigh_control_transport_t *transport,
                                      ompi_communicator_t *comm, int tag)
{
    *transport = (cartneigh_control_transport_t) {
        .p2p = {.comm = comm, .mode = MCA_PML_BASE_SEND_STANDARD}, .tag = tag};
}

static void free_send_buffers(cartneigh_control_transport_t *transport)
{
    for (; transport->send_buffers.count > 0; transport->send_buffers.count--) {
        free(transport->send_buffers.data[transport->send_buffers.count - 1]);
    }
}

void cartneigh_control_transport_fini(cartneigh_control_transport_t *transport)
{
    /* After an error, the PML may still be using these buffers. */
    if (OMPI_SUCCESS == transport->p2p.error) {
        free_send_buffers(transport);
        free(transport->header);
    }
    cartneigh_control_queue_fini(&transport->queue);
    free(transport->p2p.transfers.data);
    free((void *) transport->send_buffers.data);
}

static void send_message(cartneigh_control_transport_t *transport,
                         const cartneigh_control_message_t *message)
{
    const size_t separate_bytes
        = message->bytes <= sizeof(transport->header->inline_payload) ? 0 : message->bytes;
    const size_t size
        = offsetof(control_header_t, inline_payload) + message->bytes - separate_bytes;
    CARTNEIGH_PUSH(transport->send_buffers, message->payload);
    CARTNEIGH_PUSH(transport->send_buffers, NULL);
    char *header = transport->send_buffers.allocation_failed || transport->queue.allocation_failed
                       ? NULL
                       : calloc(1, size);
    if (NULL == header) {
        transport->queue.allocation_failed = true;
        return;
    }
    transport->send_buffers.data[transport->send_buffers.count - 1] = header;
    memcpy(header + offsetof(control_header_t, type), &message->type, sizeof(message->type));
    memcpy(header + offsetof(control_header_t, bytes), &message->bytes, sizeof(message->bytes));
    memcpy(header + offsetof(control_header_t, inline_payload), message->payload,
           message->bytes - separate_bytes);
    cartneigh_p2p_send(&transport->p2p, header, size, MPI_BYTE, message->peer,
                       transport->tag + CARTNEIGH_TAG_CONTROL_HEADER, true);
    if (separate_bytes > 0) {
        cartneigh_p2p_send(&transport->p2p, message->payload, separate_bytes, MPI_BYTE,
                           message->peer, transport->tag + CARTNEIGH_TAG_CONTROL_PAYLOAD, true);
    }
}

static void post_receive(cartneigh_control_transport_t *transport, void *buffer, size_t bytes,
                         int peer, int tag)
{
    cartneigh_p2p_set_error(&transport->p2p,
                            NULL == buffer
                                ? OMPI_ERR_OUT_OF_RESOURCE
                                : cartneigh_pml.pml_irecv(buffer, bytes, MPI_BYTE, peer,
                                                          transport->tag + tag, transport->p2p.comm,
                                                          &transport->receive_request));
}

/**
 * Handle the completed receive: append its message to `queue.incoming`, or post the receive of a
 * separate payload.
 */
static void complete_receive(cartneigh_control_transport_t *transport)
{
    const control_header_t *header = transport->header;
    cartneigh_control_message_t *message = &transport->message;
    opal_atomic_rmb();
    const int peer = cartneigh_request_get_status(transport->receive_request)->MPI_SOURCE;
    const bool is_canceled
        = cartneigh_status_is_canceled(cartneigh_request_get_status(transport->receive_request));
    cartneigh_p2p_free_request(&transport->p2p, &transport->receive_request);
    if (OMPI_SUCCESS != transport->p2p.error || is_canceled) {
        return;
    }
    if (NULL == message->payload) {
        *message = (cartneigh_control_message_t) {peer, header->type, header->bytes,
                                                  malloc(header->bytes + 1)};
        if (NULL == message->payload || message->bytes > sizeof(header->inline_payload)) {
            post_receive(transport, message->payload, message->bytes, peer,
                         CARTNEIGH_TAG_CONTROL_PAYLOAD);
            return;
        }
        memcpy(message->payload, header->inline_payload, message->bytes);
    }
    CARTNEIGH_PUSH(transport->queue.incoming, *message);
    transport->queue.allocation_failed |= transport->queue.incoming.allocation_failed;
    message->payload = NULL;
}

bool cartneigh_control_transport_drive(cartneigh_control_transport_t *transport,
                                       bool (*advance)(void *state_machine,
                                                       cartneigh_control_queue_t *queue),
                                       void *state_machine)
{
    cartneigh_control_queue_t *queue = &transport->queue;
    bool is_finished = false;
    size_t unused;

    while (OMPI_SUCCESS == transport->p2p.error && !is_finished) {
        if (NULL == transport->receive_request) {
            is_finished = advance(state_machine, queue);
            for (int i = 0; i < queue->outgoing.count; i++) {
                send_message(transport, &queue->outgoing.data[i]);
            }
            queue->outgoing.count = 0;
            if (queue->allocation_failed) {
                cartneigh_p2p_set_error(&transport->p2p, OMPI_ERR_OUT_OF_RESOURCE);
            } else if (!is_finished) {
                if (NULL == transport->header) {
                    transport->header = malloc(sizeof(control_header_t));
                }
                post_receive(transport, transport->header, sizeof(control_header_t), MPI_ANY_SOURCE,
                             CARTNEIGH_TAG_CONTROL_HEADER);
            }
        } else if (REQUEST_COMPLETE(transport->receive_request)) {
            complete_receive(transport);
        } else {
            /* With mpi_assert_no_any_source, MPI_ANY_SOURCE matches only messages that have
             * arrived when the receive is posted. So cancel it and post it again. */
            if (OMPI_COMM_CHECK_ASSERT_NO_ANY_SOURCE(transport->p2p.comm)
                && NULL == transport->message.payload) {
                ompi_request_cancel(transport->receive_request);
            }
            break;
        }
    }
    cartneigh_p2p_poll(&transport->p2p, &unused);
    if (OMPI_SUCCESS != transport->p2p.error) {
        return true;
    }
    if (cartneigh_p2p_is_idle(&transport->p2p)) {
        free_send_buffers(transport);
    }
    return is_finished && cartneigh_p2p_is_idle(&transport->p2p);
}

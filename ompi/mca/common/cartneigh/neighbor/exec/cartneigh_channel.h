/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file One end of an ordered sequence of messages between two ranks, one message per call.
 *
 * Between nodes a channel uses the PML. Within a node it does so until the link between the two
 * processes is active; its messages propose that link to the receiver. The sender switches without
 * notice, so the receiver polls both transports until it has had all messages of the PML.
 *
 * On the PML the receiver does not know a message's size. Both ends track a capacity, and a message
 * that exceeds it is preceded by its size, which raises the capacity. Between nodes, one that would
 * need a rendezvous is sent as several eager fragments, of which the first has the total size.
 *
 * Functions with a `p2p` parameter report errors in `p2p->error`. Within a node, their caller holds
 * the lock of its end of the link.
 */

#ifndef CARTNEIGH_CHANNEL_H
#define CARTNEIGH_CHANNEL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_table.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"

typedef struct {
    uint64_t next_call_number;    /**< the call whose message is next */
    cartneigh_link_pair_t *links; /**< NULL if `peer` is on another node */

    int peer, tag;

    ompi_request_t *receive_request;
    int deferral_count;     /**< see cartneigh_channel_defer_send() */
    size_t capacity;        /**< of a PML receive, in bytes and without the header */
    size_t received_bytes;  /**< of the next message, with its header */
    uint64_t pml_calls_end; /**< 1 + the number of the last call whose message used the PML */
} cartneigh_channel_t;

/** The writable bytes that must precede a message for the PML; they hold the channel's header. */
enum { CARTNEIGH_HEADROOM = 64 };

/**
 * Initialize either end of a channel, which needs no cleanup. Does not communicate.
 *
 * @param peer A rank of `comm`.
 * @param is_local Whether `peer` is on this node.
 * @param first_call The number of the first call that uses the channel.
 * @return false if allocation fails.
 */
bool cartneigh_channel_init(cartneigh_channel_t *channel, const ompi_communicator_t *comm, int peer,
                            int tag, bool is_local, uint64_t first_call);

/** @return Whether the sender's next message uses shared memory instead of the PML. */
static inline bool cartneigh_channel_has_link(const cartneigh_channel_t *channel)
{
    return NULL != channel->links && cartneigh_link_is_active(&channel->links->writer);
}

/**
 * Decide whether the next message waits for the acceptance of the proposed link. A burst of first
 * messages would overflow the PML's own rings, which costs more than that wait. The wait is limited
 * to a few polls, as the receiver may be unable to accept.
 *
 * @return Whether the caller should retry in its next advance, instead of using the PML.
 */
bool cartneigh_channel_defer_send(cartneigh_channel_t *channel);

/**
 * Start sending a message through the PML.
 *
 * @param message `size` bytes, at least 1, preceded by CARTNEIGH_HEADROOM writable bytes. The
 *     caller keeps it valid until `p2p` is idle.
 */
void cartneigh_channel_send(cartneigh_channel_t *channel, cartneigh_p2p_t *p2p, char *message,
                            size_t size);

/**
 * Post or test the PML receive of the next message. Does not block.
 *
 * @param scratch The receive buffer; the same one until the message has arrived.
 * @return The message, which `scratch` owns; NULL if it has not arrived, or on an error.
 */
const char *cartneigh_channel_receive(cartneigh_channel_t *channel, cartneigh_p2p_t *p2p,
                                      cartneigh_scratch_t *scratch);

/** Cancel the posted PML receive, as its message has arrived on the link. */
void cartneigh_channel_cancel_receive(cartneigh_channel_t *channel);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Control messages between the state machines of planning.
 *
 * A state machine's advance function consumes the messages that it can from `incoming`, appends to
 * `outgoing`, and returns whether it has finished. It never blocks. The caller transports the
 * messages, in order between any two ranks, and stops if `allocation_failed` is set. A state
 * machine that has not finished is waiting for a message, and none is in flight to one that has
 * finished.
 */

#ifndef CARTNEIGH_CONTROL_QUEUE_H
#define CARTNEIGH_CONTROL_QUEUE_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

/** Message types. */
enum {
    CARTNEIGH_MESSAGE_WAVE,
    CARTNEIGH_MESSAGE_ECHO,
    CARTNEIGH_MESSAGE_RANK_LIST,
    CARTNEIGH_MESSAGE_FIRST_PLANNER /**< each planner has a range of types from here on */
};

typedef struct {
    int peer; /**< the sender of an incoming message, the receiver of an outgoing one */
    int type;
    size_t bytes;
    void *payload; /**< from malloc(); owned by whoever holds the message */
} cartneigh_control_message_t;

/** Zero-initialized, it is empty. */
typedef struct {
    CARTNEIGH_ARRAY(cartneigh_control_message_t) incoming, outgoing;
    int first_incoming;     /**< the entries of `incoming` before it have been received */
    bool allocation_failed; /**< in the queue or in its state machine, which cannot continue */
} cartneigh_control_queue_t;

/**
 * Append a message of `type` for `peer` to `queue->outgoing`, with a copy of the `bytes` at
 * `payload`. Sets `queue->allocation_failed` on failure.
 */
void cartneigh_control_queue_send(cartneigh_control_queue_t *queue, int peer, int type,
                                  const void *payload, size_t bytes);

/**
 * Move the oldest incoming message of `type` to `message`. The caller frees its payload.
 * @return false if there is none.
 */
bool cartneigh_control_queue_receive(cartneigh_control_queue_t *queue, int type,
                                     cartneigh_control_message_t *message);

/** Free all messages in `queue`, and leave it empty. */
void cartneigh_control_queue_fini(cartneigh_control_queue_t *queue);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_control_queue.h"

#include <stdlib.h>
#include <string.h>

void cartneigh_control_queue_send(cartneigh_control_queue_t *queue, int peer, int type,
                                  const void *payload, size_t bytes)
{
    void *copy = malloc(bytes + 1);
    if (NULL != copy && bytes > 0) {
        memcpy(copy, payload, bytes);
    }
    CARTNEIGH_PUSH(queue->outgoing, (cartneigh_control_message_t) {peer, type, 0, NULL});
    if (NULL == copy || queue->outgoing.allocation_failed) {
        queue->allocation_failed = true;
        free(copy);
        return;
    }
    queue->outgoing.data[queue->outgoing.count - 1]
        = (cartneigh_control_message_t) {peer, type, bytes, copy};
}

bool cartneigh_control_queue_receive(cartneigh_control_queue_t *queue, int type,
                                     cartneigh_control_message_t *message)
{
    for (int i = queue->first_incoming; i < queue->incoming.count; i++) {
        if (queue->incoming.data[i].type == type) {
            cartneigh_control_message_t *first = &queue->incoming.data[queue->first_incoming];
            *message = queue->incoming.data[i];
            /* Move only the skipped messages, so that draining the queue takes linear time. */
            memmove(first + 1, first, (size_t) (i - queue->first_incoming) * sizeof(*message));
            if (++queue->first_incoming == queue->incoming.count) {
                queue->first_incoming = queue->incoming.count = 0;
            }
            return true;
        }
    }
    return false;
}

void cartneigh_control_queue_fini(cartneigh_control_queue_t *queue)
{
    for (int i = queue->first_incoming; i < queue->incoming.count; i++) {
        free(queue->incoming.data[i].payload);
    }
    for (int i = 0; i < queue->outgoing.count; i++) {
        free(queue->outgoing.data[i].payload);
    }
    free(queue->incoming.data);
    free(queue->outgoing.data);
    *queue = (cartneigh_control_queue_t) {};
}

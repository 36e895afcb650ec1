/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The call queue of the neighbor executor: a sequence of calls that all connected ranks make
 * in the same order, and the selection of their algorithm.
 *
 * A communicator has one context for the blocking calls of each kind, one for the nonblocking calls
 * of each kind, and one per persistent request. Each context has its own tags and channels, so none
 * waits for another.
 */

#ifndef CARTNEIGH_NEIGHBOR_CONTEXT_H
#define CARTNEIGH_NEIGHBOR_CONTEXT_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_selection_round.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_call_cache.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_in_place.h"

typedef struct cartneigh_neighbor_context_t {
    cartneigh_call_queue_t queue;
    cartneigh_binding_t binding;
    uint64_t call_count; /**< the number of the next call to start */

    cartneigh_call_cache_t free_calls;

    cartneigh_neighborhood_t *neighborhood;
    cartneigh_neighbor_kind_t kind;
    int tag;                                /**< the first of the context's tag set */
    cartneigh_selection_round_t *selection; /**< NULL if the algorithm never changes */

    /** An owned context with the same tags, whose calls must complete first; or NULL. */
    struct cartneigh_neighbor_context_t *predecessor;
} cartneigh_neighbor_context_t;

/**
 * Create a context. Does not communicate. Free it with cartneigh_call_queue_free().
 *
 * @param neighborhood  If it is an exchange's, the context owns it. It is then freed if this fails.
 * @param options       Its tag set is released if this fails.
 * @return NULL if allocation fails.
 */
cartneigh_neighbor_context_t *
cartneigh_neighbor_context_create(cartneigh_neighborhood_t *neighborhood,
                                  const cartneigh_context_options_t *options);

/**
 * Take a call from the cache of `context`, or create one, and bind it to `send` and `receive`.
 * Afterwards the caller may free their arrays and datatypes.
 *
 * @param send  NULL for an alltoall with MPI_IN_PLACE.
 * @return The call, to be run and then retired through `context->queue`; NULL if allocation fails.
 */
static inline cartneigh_neighbor_call_t *
cartneigh_neighbor_context_prepare_call(cartneigh_neighbor_context_t *context,
                                        const cartneigh_neighbor_arguments_t *send,
                                        const cartneigh_neighbor_arguments_t *receive)
{
    cartneigh_neighbor_call_t *call = cartneigh_call_cache_take(&context->free_calls);
    if (NULL == call
        && NULL
               == (call = cartneigh_neighbor_call_create(context->neighborhood->comm,
                                                         &context->neighborhood->adjacency,
                                                         context->kind))) {
        return NULL;
    }
    call->receive.requires_exact_size = NULL != receive->op;
    if (NULL == receive->op) {
        cartneigh_user_buffer_bind(&call->receive, receive);
    } else if (!cartneigh_neighbor_reduce_bind(&call->reduction, &call->receive, receive)) {
        cartneigh_neighbor_call_free(call);
        return NULL;
    }
    call->in_place.is_used = NULL == send;
    if (OPAL_LIKELY(NULL != send)) {
        cartneigh_user_buffer_bind(&call->send, send);
    } else {
        cartneigh_in_place_bind(call);
    }
    return call;
}

/** Run `call`, which is prepared, to completion and retire it. @return Its error code. */
static inline int cartneigh_neighbor_context_run_blocking(cartneigh_neighbor_context_t *context,
                                                          cartneigh_neighbor_call_t *call)
{
    cartneigh_call_queue_t *queue = &context->queue;
    cartneigh_call_start_timer(&call->super, CARTNEIGH_BLOCKING);
    cartneigh_call_run_blocking(queue, &call->super);
    const int rc = cartneigh_call_get_result(queue, &call->super);
    queue->ops->retire(queue, &call->super);
    cartneigh_progress_note_call(&queue->throttle);
    return rc;
}

/**
 * Create the request for `call`, and start it unless it is persistent. Otherwise the caller holds
 * cartneigh_progress_lock.
 *
 * @param call           Prepared with `send` and `receive`; or NULL if that failed.
 * @return As cartneigh_call_queue_create_request().
 */
int cartneigh_neighbor_context_create_request(cartneigh_neighbor_context_t *context,
                                              cartneigh_neighbor_call_t *call,
                                              const cartneigh_neighbor_arguments_t *send,
                                              const cartneigh_neighbor_arguments_t *receive,
                                              ompi_request_t **handle);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_exchange_coll.h"

/** The significant arguments of one rank. */
typedef struct {
    const cartneigh_neighbor_arguments_t *send; /**< NULL for an alltoall in place */
    const cartneigh_neighbor_arguments_t *receive;
    const cartneigh_neighbor_arguments_t *own_block; /**< the one of them that has its size */
    bool is_in_place;
} buffers_t;

/** One buffer as both arguments is erroneous, but coll/libnbc takes it for MPI_IN_PLACE. */
static inline bool is_aliased(const cartneigh_exchange_arguments_t *arguments)
{
    return arguments->send.base == arguments->receive.base
           && CARTNEIGH_EXCHANGE_ALLTOALL == arguments->collective
           && arguments->send.type == arguments->receive.type;
}

static inline buffers_t get_buffers(const cartneigh_exchange_comm_t *exchange_comm,
                                    const cartneigh_exchange_arguments_t *arguments)
{
    static const cartneigh_neighbor_arguments_t empty = {.type = MPI_BYTE};
    const cartneigh_neighbor_arguments_t *send = &arguments->send, *receive = &arguments->receive;
    const bool is_root = ompi_comm_rank(exchange_comm->comm) == arguments->root;

    switch (cartneigh_exchange_get_pattern(arguments->collective)) {
    case CARTNEIGH_PATTERN_GATHER:
        return is_root && MPI_IN_PLACE == send->base
                   ? (buffers_t) {&empty, receive, receive, true}
                   : (buffers_t) {send, is_root ? receive : &empty, send, false};
    case CARTNEIGH_PATTERN_SCATTER:
        return is_root && MPI_IN_PLACE == receive->base
                   ? (buffers_t) {send, &empty, send, true}
                   : (buffers_t) {is_root ? send : &empty, receive, receive, false};
    default:
        return MPI_IN_PLACE == send->base || is_aliased(arguments)
                   ? (buffers_t) {NULL, receive, receive, true}
                   : (buffers_t) {send, receive, receive, false};
    }
}

/** @return NULL if allocation fails. */
static inline cartneigh_neighbor_call_t *prepare_call(cartneigh_neighbor_context_t *context,
                                                      cartneigh_exchange_t collective,
                                                      const buffers_t *buffers)
{
    cartneigh_neighbor_call_t *call
        = cartneigh_neighbor_context_prepare_call(context, buffers->send, buffers->receive);

    if (NULL != call) {
        call->exchange = collective;
        call->skips_empty = !cartneigh_exchange_is_regular(collective) || NULL == buffers->send;
        call->skips_self = buffers->is_in_place;
    }
    return call;
}

/** Run a blocking call, or start a nonblocking one. */
static inline int run_shared(cartneigh_exchange_comm_t *exchange_comm,
                             const cartneigh_exchange_arguments_t *arguments,
                             const buffers_t *buffers, cartneigh_call_mode_t call_mode,
                             ompi_request_t **request)
{
    cartneigh_exchange_entry_t *entry
        = cartneigh_exchange_comm_get_entry(exchange_comm, arguments, call_mode);
    cartneigh_neighbor_call_t *call
        = NULL == entry ? NULL : prepare_call(entry->context, arguments->collective, buffers);

    if (NULL == call) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    entry->call_count++;
    return CARTNEIGH_BLOCKING == call_mode
               ? cartneigh_neighbor_context_run_blocking(entry->context, call)
               : cartneigh_neighbor_context_create_request(entry->context, call, buffers->send,
                                                           buffers->receive, request);
}

static int create_persistent(cartneigh_exchange_comm_t *exchange_comm,
                             const cartneigh_exchange_arguments_t *arguments,
                             const buffers_t *buffers, ompi_request_t **request)
{
    cartneigh_neighbor_context_t *context;
    const int rc
        = cartneigh_exchange_comm_create_persistent_context(exchange_comm, arguments, &context);

    return OMPI_SUCCESS != rc ? rc
                              : cartneigh_neighbor_context_create_request(
                                    context, prepare_call(context, arguments->collective, buffers),
                                    buffers->send, buffers->receive, request);
}

int cartneigh_exchange_run(cartneigh_exchange_comm_t *exchange_comm,
                           const cartneigh_exchange_arguments_t *arguments,
                           cartneigh_call_mode_t call_mode, ompi_request_t **request)
{
    const buffers_t buffers = get_buffers(exchange_comm, arguments);

    /* An empty call takes no number: the bindings skip some of them, possibly on some ranks only.
     */
    if (cartneigh_exchange_is_regular(arguments->collective)
        && OPAL_UNLIKELY(0 == buffers.own_block->count
                         || 0 == cartneigh_datatype_get_size(buffers.own_block->type))) {
        if (CARTNEIGH_NONBLOCKING == call_mode) {
            *request = &ompi_request_empty;
        }
        return CARTNEIGH_PERSISTENT == call_mode ? ompi_request_persistent_noop_create(request)
                                                 : OMPI_SUCCESS;
    }
    if (CARTNEIGH_BLOCKING == call_mode) {
        return run_shared(exchange_comm, arguments, &buffers, CARTNEIGH_BLOCKING, NULL);
    }
    if (CARTNEIGH_PERSISTENT == call_mode) {
        return create_persistent(exchange_comm, arguments, &buffers, request);
    }
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    const int rc = run_shared(exchange_comm, arguments, &buffers, CARTNEIGH_NONBLOCKING, request);
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return rc;
}

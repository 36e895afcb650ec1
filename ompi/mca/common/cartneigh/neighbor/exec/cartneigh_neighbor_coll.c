/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_coll.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_context.h"

/** @param info That of a persistent request, or NULL. @return NULL if allocation fails. */
static cartneigh_neighbor_context_t *create_context(cartneigh_neighborhood_t *neighborhood,
                                                    int tag_set, cartneigh_call_mode_t call_mode,
                                                    cartneigh_neighbor_kind_t kind,
                                                    opal_info_t *info)
{
    const cartneigh_topo_info_t *topo_info = neighborhood->topo_info;
    const cartneigh_context_options_t options
        = {.call_mode = call_mode,
           .kind = kind,
           .tag_set = tag_set,
           .tag = cartneigh_get_neighbor_tag(tag_set),
           .initial = cartneigh_neighborhood_get_initial_algorithm(neighborhood),
           .forced = cartneigh_info_get_algorithm(
               info, topo_info->is_analyzed ? topo_info->forced
                                            : (cartneigh_algorithm_t) cartneigh_settings.algorithm),
           .first_selection_call = cartneigh_neighborhood_get_first_selection_call(
               neighborhood, CARTNEIGH_PERSISTENT == call_mode)};

    return cartneigh_neighbor_context_create(neighborhood, &options);
}

/** @return The context of the communicator's calls in `call_mode`; NULL if allocation fails. */
static inline cartneigh_neighbor_context_t *
get_shared_context(cartneigh_neighborhood_t *neighborhood, cartneigh_call_mode_t call_mode,
                   cartneigh_neighbor_kind_t kind)
{
    cartneigh_call_queue_t **queue = &neighborhood->queues[call_mode][kind];

    if (OPAL_UNLIKELY(NULL == *queue)) {
        const int tag_set = CARTNEIGH_TAG_SET_SHARED_CONTEXTS
                            + (int) call_mode * CARTNEIGH_NEIGHBOR_KIND_COUNT + (int) kind;
        *queue = (cartneigh_call_queue_t *) create_context(neighborhood, tag_set, call_mode, kind,
                                                           NULL);
    }
    return (cartneigh_neighbor_context_t *) *queue;
}

static int create_request(cartneigh_neighbor_context_t *context,
                          const cartneigh_neighbor_arguments_t *send,
                          const cartneigh_neighbor_arguments_t *receive, ompi_request_t **handle)
{
    return NULL == context
               ? OMPI_ERR_OUT_OF_RESOURCE
               : cartneigh_neighbor_context_create_request(
                     context, cartneigh_neighbor_context_prepare_call(context, send, receive), send,
                     receive, handle);
}

int cartneigh_neighbor_run_blocking(cartneigh_neighborhood_t *neighborhood,
                                    cartneigh_neighbor_kind_t kind,
                                    const cartneigh_neighbor_arguments_t *send,
                                    const cartneigh_neighbor_arguments_t *receive)
{
    cartneigh_neighbor_context_t *context
        = get_shared_context(neighborhood, CARTNEIGH_BLOCKING, kind);
    cartneigh_neighbor_call_t *call
        = NULL == context ? NULL : cartneigh_neighbor_context_prepare_call(context, send, receive);

    return NULL == call ? OMPI_ERR_OUT_OF_RESOURCE
                        : cartneigh_neighbor_context_run_blocking(context, call);
}

int cartneigh_neighbor_start_nonblocking(cartneigh_neighborhood_t *neighborhood,
                                         cartneigh_neighbor_kind_t kind,
                                         const cartneigh_neighbor_arguments_t *send,
                                         const cartneigh_neighbor_arguments_t *receive,
                                         ompi_request_t **handle)
{
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    const int rc = create_request(get_shared_context(neighborhood, CARTNEIGH_NONBLOCKING, kind),
                                  send, receive, handle);
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return rc;
}

int cartneigh_neighbor_create_persistent(cartneigh_neighborhood_t *neighborhood,
                                         cartneigh_neighbor_kind_t kind,
                                         const cartneigh_neighbor_arguments_t *send,
                                         const cartneigh_neighbor_arguments_t *receive,
                                         opal_info_t *info, ompi_request_t **handle)
{
    int tag_set;
    const int rc
        = cartneigh_tag_set_acquire(&neighborhood->queue_group->tag_allocator,
                                    cartneigh_neighborhood_reduce_bits, neighborhood, &tag_set);

    if (OMPI_SUCCESS != rc) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, neighborhood->comm,
                      "no tag set for a persistent neighbor request: %s",
                      cartneigh_get_error_string(rc));
        return rc;
    }
    return create_request(create_context(neighborhood, tag_set, CARTNEIGH_PERSISTENT, kind, info),
                          send, receive, handle);
}

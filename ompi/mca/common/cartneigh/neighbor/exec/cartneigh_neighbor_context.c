/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_context.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_executor.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_statistics.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/util/minmax.h"

enum {
    /* The state of more persistent requests is unlikely to stay in the processor's cache. */
    MAX_CACHED_REQUEST_COUNT = 64,

    /* An exchange may have thousands of targets, whose transfers would congest the network. */
    MAX_ACTIVE_EXCHANGE_SENDS = 32,

    /* For flow control. Large messages wait for their receives anyway. */
    MAX_CALL_COST_BYTES = CARTNEIGH_MAX_UNSYNCHRONIZED_BYTES / 128,
};

static int bind_algorithm(cartneigh_neighbor_context_t *context, cartneigh_algorithm_t algorithm)
{
    const cartneigh_neighborhood_t *neighborhood = context->neighborhood;
    cartneigh_binding_fini(&context->binding);
    context->binding = (cartneigh_binding_t) {
        .schedule = cartneigh_neighborhood_get_schedule(neighborhood, algorithm, context->kind),
        .adjacency = &neighborhood->adjacency,
        .algorithm = algorithm,
        .limits = cartneigh_neighborhood_get_limits(neighborhood, algorithm, context->kind),
        .tag = context->tag,
        .first_call = context->call_count,
        .max_active_sends
        = cartneigh_neighborhood_is_exchange(neighborhood) ? MAX_ACTIVE_EXCHANGE_SENDS : 0};
    return cartneigh_binding_init(&context->binding);
}

static void destroy_context(cartneigh_call_queue_t *queue)
{
    cartneigh_neighbor_context_t *context = (cartneigh_neighbor_context_t *) queue;

    cartneigh_call_cache_fini(&context->free_calls);
    if (NULL != context->selection && CARTNEIGH_ALGORITHM_AUTO == context->selection->forced
        && context->call_count > CARTNEIGH_EARLIEST_SELECTION_CALL) {
        context->neighborhood->call_count += context->call_count;
    }
    cartneigh_selection_round_free(context->selection);
    cartneigh_binding_fini(&context->binding);
    cartneigh_call_queue_free((cartneigh_call_queue_t *) context->predecessor);
    if (cartneigh_neighborhood_is_exchange(context->neighborhood)) {
        cartneigh_neighborhood_free(context->neighborhood);
    }
    free(context);
}

static void retire_call(cartneigh_call_queue_t *queue, cartneigh_call_t *base)
{
    cartneigh_neighbor_context_t *context = (cartneigh_neighbor_context_t *) queue;
    cartneigh_neighbor_call_t *call = (cartneigh_neighbor_call_t *) base;

    if (cartneigh_call_queue_is_persistent(queue) || OMPI_SUCCESS != call->p2p.error) {
        cartneigh_neighbor_call_free(call);
        return;
    }
    if (!call->send.is_reusable) {
        cartneigh_user_buffer_unbind(&call->send);
    }
    if (!call->receive.is_reusable) {
        cartneigh_user_buffer_unbind(&call->receive);
    }
    if (NULL != call->reduction.reducer.op) {
        cartneigh_neighbor_reduce_unbind(&call->reduction);
        cartneigh_scratch_trim(&call->reduction.scratch);
    }
    cartneigh_call_cache_put(&context->free_calls, call);
}

/** Advance the selection round that the next call waits for. @return Whether the call may start. */
static bool admit_gated_call(cartneigh_neighbor_context_t *context, bool is_oldest)
{
    cartneigh_selection_round_t *selection = context->selection;
    if (!cartneigh_selection_round_admit_call(selection, is_oldest, &context->queue.error)) {
        return false;
    }
    if (selection->current != context->binding.algorithm) {
        context->queue.error = bind_algorithm(context, selection->current);
    }
    const cartneigh_protocol_limits_t limits = cartneigh_neighborhood_get_limits(
        context->neighborhood, selection->current, context->kind);
    context->binding.limits.max_merged_bundle
        = opal_min(limits.max_merged_bundle, selection->max_merged_bundle);
    return OMPI_SUCCESS == context->queue.error;
}

static inline void start_call(cartneigh_neighbor_context_t *context,
                              cartneigh_neighbor_call_t *call)
{
    cartneigh_binding_t *binding = &context->binding;
    call->is_started = true;
    if (!cartneigh_neighbor_call_is_bound_to(call, binding)
        && !cartneigh_neighbor_call_bind_schedule(call, binding)) {
        return;
    }
    if (OPAL_UNLIKELY(call->in_place.is_used) && !cartneigh_in_place_pack(call)) {
        return;
    }
    if (NULL != context->selection) {
        cartneigh_selection_round_note_start(context->selection, call, context->call_count);
    }
    call->p2p.mode = cartneigh_call_queue_select_send_mode(&context->queue, 0);
    binding->synchronous_count += MCA_PML_BASE_SEND_SYNCHRONOUS == call->p2p.mode;
    cartneigh_neighbor_call_start(call, context->call_count++);
}

static inline void finish_call(cartneigh_neighbor_context_t *context,
                               cartneigh_neighbor_call_t *call)
{
    call->is_started = false;
    if (NULL != context->selection) {
        cartneigh_selection_round_note_completion(context->selection, call);
    }
    call->super.is_truncated = call->p2p.is_truncated;
    context->queue.unsynchronized_bytes
        += opal_min(call->eager_cost_bytes, (size_t) MAX_CALL_COST_BYTES);
    if (NULL != call->reduction.reducer.op && !call->p2p.is_truncated
        && !cartneigh_neighbor_reduce_apply(&call->reduction)) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
    } else if (context->neighborhood->is_reported || cartneigh_counters_are_observed()) {
        cartneigh_neighbor_statistics_add_call(context->neighborhood->statistics, call);
    }
}

/** Free the predecessor of `context` once it has no calls. @return Whether a call may start. */
static bool release_predecessor(cartneigh_neighbor_context_t *context)
{
    cartneigh_call_queue_t *queue = &context->predecessor->queue;

    if (NULL != queue->first) {
        return false;
    }
    context->queue.error = queue->error;
    context->queue.unsynchronized_bytes = queue->unsynchronized_bytes;
    context->predecessor = NULL;
    cartneigh_call_queue_free(queue);
    return OMPI_SUCCESS == context->queue.error;
}

static cartneigh_call_state_t advance_call(cartneigh_call_queue_t *queue, cartneigh_call_t *base,
                                           bool is_oldest, cartneigh_activity_t *activity)
{
    cartneigh_neighbor_context_t *context = (cartneigh_neighbor_context_t *) queue;
    cartneigh_neighbor_call_t *call = (cartneigh_neighbor_call_t *) base;

    cartneigh_selection_round_t *selection = context->selection;

    if (!call->is_started) {
        if (queue->group->persistent_count > MAX_CACHED_REQUEST_COUNT) {
            cartneigh_neighbor_call_prefetch(call, &context->binding);
        }
        if (OPAL_UNLIKELY(context->binding.has_waiting_sends)
            || (OPAL_UNLIKELY(NULL != context->predecessor) && !release_predecessor(context))
            || (NULL != selection && context->call_count == selection->gated_call
                && !admit_gated_call(context, is_oldest))) {
            activity->awaits_pml = true;
            return CARTNEIGH_CALL_BLOCKED;
        }
        start_call(context, call);
        /* The selection needs the unpolled time of every call, not of a sample. */
        activity->is_long |= NULL != selection;
    }
    if (OMPI_SUCCESS == call->p2p.error) {
        cartneigh_neighbor_call_advance(call, activity);
    }
    queue->error = call->p2p.error;
    if (NULL != selection && OMPI_SUCCESS == queue->error && call->number >= selection->due_call
        && !cartneigh_selection_round_advance(selection, call->number, &queue->error)) {
        activity->awaits_pml = true;
        return CARTNEIGH_CALL_RUNNING;
    }
    if (OMPI_SUCCESS != queue->error || call->pending_count > 0
        || !cartneigh_p2p_is_idle(&call->p2p)) {
        return CARTNEIGH_CALL_RUNNING;
    }
    if (OPAL_UNLIKELY(call->in_place.is_used) && !cartneigh_in_place_advance(call, is_oldest)) {
        activity->awaits_pml = true;
        return CARTNEIGH_CALL_RUNNING;
    }
    finish_call(context, call);
    return CARTNEIGH_CALL_COMPLETE;
}

static bool cancel_call(cartneigh_call_queue_t *queue, cartneigh_call_t *base)
{
    cartneigh_neighbor_call_t *call = (cartneigh_neighbor_call_t *) base;

    cartneigh_p2p_set_error(&call->p2p, queue->error);
    return cartneigh_neighbor_call_cancel(call);
}

cartneigh_neighbor_context_t *
cartneigh_neighbor_context_create(cartneigh_neighborhood_t *neighborhood,
                                  const cartneigh_context_options_t *options)
{
    static const cartneigh_call_queue_ops_t ops
        = {INT_MAX, advance_call, cancel_call, retire_call, destroy_context};
    const bool is_exchange = cartneigh_neighborhood_is_exchange(neighborhood);
    const bool selects = CARTNEIGH_NO_CALL != options->first_selection_call;
    cartneigh_schedule_t **unrouted = &neighborhood->unrouted.by_kind[options->kind];
    if (NULL == *unrouted) {
        *unrouted = cartneigh_schedule_build(&(cartneigh_routes_t) {}, &neighborhood->adjacency,
                                             options->kind);
    }
    cartneigh_neighbor_context_t *context = NULL == *unrouted ? NULL : malloc(sizeof(*context));
    if (NULL == context) {
        cartneigh_tag_set_release(&neighborhood->queue_group->tag_allocator, options->tag_set);
        if (is_exchange) {
            cartneigh_neighborhood_free(neighborhood);
        }
        return NULL;
    }
    *context = (cartneigh_neighbor_context_t) {.call_count = options->first_call,
                                               .neighborhood = neighborhood,
                                               .kind = options->kind,
                                               .tag = options->tag};
    cartneigh_call_cache_init(&context->free_calls, &neighborhood->adjacency);
    cartneigh_call_queue_init(&context->queue, &ops, neighborhood->comm, neighborhood->queue_group,
                              options->tag_set);
    context->selection = selects ? cartneigh_selection_round_create(neighborhood, options) : NULL;
    if ((selects && NULL == context->selection)
        || OMPI_SUCCESS != bind_algorithm(context, options->initial)) {
        cartneigh_call_queue_free(&context->queue);
        return NULL;
    }
    /* Nothing is known yet about the sizes of an exchange. */
    if (is_exchange && options->initial != options->forced) {
        context->binding.limits.max_merged_bundle
            = opal_min(context->binding.limits.max_merged_bundle,
                       cartneigh_cost_model_get_safe_merge_size(&cartneigh_settings.costs));
    }
    CARTNEIGH_LOG(CARTNEIGH_LOG_DECISION, neighborhood->comm,
                  "%s calls with tag set %d start with %s%s", is_exchange ? "exchange" : "neighbor",
                  options->tag_set, cartneigh_algorithm_names[context->binding.algorithm],
                  neighborhood->is_on_one_node ? ", as all ranks share a node" : "");
    return context;
}

int cartneigh_neighbor_context_create_request(cartneigh_neighbor_context_t *context,
                                              cartneigh_neighbor_call_t *call,
                                              const cartneigh_neighbor_arguments_t *send,
                                              const cartneigh_neighbor_arguments_t *receive,
                                              ompi_request_t **handle)
{
    cartneigh_call_queue_t *queue = &context->queue;
    cartneigh_type_arrays_t type_arrays
        = {.arguments = {NULL == send ? NULL : send->types, receive->types}};

    if (NULL != call) {
        call->has_request = true;
        type_arrays.copies[0] = call->send.arguments.types;
        type_arrays.copies[1] = call->receive.arguments.types;
    }
    const int rc = cartneigh_call_queue_create_request(queue, (cartneigh_call_t *) call,
                                                       &type_arrays, handle);
    if (OMPI_SUCCESS == rc && !cartneigh_call_queue_is_persistent(queue)) {
        cartneigh_call_queue_submit(queue, &call->super);
        cartneigh_progress_note_call(&queue->throttle);
    }
    return rc;
}

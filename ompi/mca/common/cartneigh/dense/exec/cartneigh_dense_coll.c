/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_coll.h"

#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_allgather.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_bcast.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_phases.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_staging.h"
#include "opal/util/minmax.h"

int cartneigh_dense_raise_if_fatal(ompi_communicator_t *comm, int error)
{
    if (OMPI_ERR_OUT_OF_RESOURCE == error && cartneigh_comm_has_fatal_errors(comm)) {
        (void) OMPI_ERRHANDLER_INVOKE(comm, MPI_ERR_NO_MEM, "coll/nodeaware");
    }
    return error;
}

static inline cartneigh_lead_t select_lead(const cartneigh_dense_context_t *context, bool is_oldest)
{
    return CARTNEIGH_BLOCKING_CONTEXT != context->queue.tag_set
                   && cartneigh_progress_is_polled_rarely()
               ? CARTNEIGH_LEAD_UNBOUNDED
           : is_oldest ? CARTNEIGH_LEAD_SHORT
                       : CARTNEIGH_LEAD_LONG;
}

static inline bool has_fast_path(const cartneigh_dense_call_t *call,
                                 const cartneigh_shm_control_t *shm)
{
    return call->cached->has_fast_path && NULL != shm && !call->cached->problem.lacks_shared_memory
           && NULL == call->own_block.type;
}

/** Finish the `number_count` sequence numbers of `call`, which has run on the fast path. */
static inline void finish_fast_path(const cartneigh_dense_context_t *context,
                                    cartneigh_pipeline_t *pipeline,
                                    const cartneigh_dense_call_t *call, uint64_t first_number,
                                    size_t number_count)
{
    for (size_t i = 0; i < number_count; i++) {
        cartneigh_pipeline_finish_chunk(pipeline, first_number + i);
    }
    if (call->synchronizes && !context->is_concurrent) {
        cartneigh_shm_control_note_all_completed(pipeline->shm, first_number);
    }
}

/** @return As cartneigh_advance_fast_path(); OMPI_ERR_NOT_SUPPORTED for the general path. */
static inline int try_resumable_fast_path(cartneigh_dense_context_t *context,
                                          cartneigh_dense_call_t *call, size_t number_count)
{
    const cartneigh_call_position_t *position = &call->position;
    const cartneigh_program_t *program = &call->cached->plan.last;

    if (CARTNEIGH_BLOCKING_CONTEXT == context->queue.tag_set || !has_fast_path(call, position->shm)
        || !cartneigh_dense_call_is_unstaged(call) || !cartneigh_fast_path_is_resumable(program)
        || NULL != call->first_chunk || NULL != call->phases) {
        return OMPI_ERR_NOT_SUPPORTED;
    }
    if (!cartneigh_pipeline_has_room(&context->pipeline, position->first_number, 0, SIZE_MAX)) {
        return OMPI_ERR_WOULD_BLOCK;
    }
    cartneigh_dense_context_configure(context, call, position->shm);
    position->shm->lead = context->lead;
    const int rc
        = cartneigh_advance_fast_path(&context->exec, program, position->first_number,
                                      call->input.base, call->output.base, &call->fast_state);
    if (OMPI_SUCCESS == rc) {
        call->super.is_truncated = false;
        finish_fast_path(context, &context->pipeline, call, position->first_number, number_count);
    }
    return rc;
}

static cartneigh_call_state_t advance_call(cartneigh_call_queue_t *queue, cartneigh_call_t *base,
                                           bool is_oldest, cartneigh_activity_t *activity)
{
    cartneigh_dense_context_t *context = (cartneigh_dense_context_t *) queue;
    cartneigh_dense_call_t *call = (cartneigh_dense_call_t *) base;
    const cartneigh_problem_t *problem = &call->cached->problem;
    const size_t chunk_count = call->cached->plan.chunk_count;
    const bool uses_root_count
        = cartneigh_collective_get_traits(problem->collective)->uses_root_count;

    if (!is_oldest && !context->is_concurrent) {
        return CARTNEIGH_CALL_BLOCKED;
    }
    cartneigh_dense_context_sync_pvar_state(context);
    /* Empty calls take no number: the bindings skip some of them, possibly on some ranks only. */
    if (chunk_count > 0) {
        const bool needs_agreement
            = cartneigh_allgather_needs_agreement(context->dense_comm, problem);
        const size_t number_count = uses_root_count   ? cartneigh_bcast_get_number_count(context)
                                    : needs_agreement ? 1
                                                      : chunk_count;

        if (!cartneigh_dense_context_admit(context, &context->pipeline, call,
                                           uses_root_count || needs_agreement ? 0 : problem->bytes,
                                           number_count, activity)) {
            return CARTNEIGH_CALL_BLOCKED;
        }
        context->lead = select_lead(context, is_oldest);
        activity->is_long |= chunk_count > 1;
        const int rc = try_resumable_fast_path(context, call, number_count);
        if (OMPI_ERR_NOT_SUPPORTED != rc) {
            if (OMPI_ERR_WOULD_BLOCK == rc) {
                return CARTNEIGH_CALL_RUNNING;
            }
            queue->error = rc;
        } else if (!(uses_root_count   ? cartneigh_bcast_advance
                     : needs_agreement ? cartneigh_allgather_advance
                                       : cartneigh_dense_context_run)(context, call, activity)) {
            return CARTNEIGH_CALL_RUNNING;
        }
        call->position.pipeline = NULL;
    }
    cartneigh_dense_context_count_call(context, call);
    return CARTNEIGH_CALL_COMPLETE;
}

static bool cancel_call(cartneigh_call_queue_t *queue, cartneigh_call_t *call)
{
    (void) cartneigh_dense_raise_if_fatal(queue->comm, queue->error);
    return cartneigh_phases_cancel((cartneigh_dense_call_t *) call);
}

/* The user may free the datatypes and the operation before the request. */
static void retain_arguments(cartneigh_dense_call_t *call,
                             const cartneigh_dense_arguments_t *arguments)
{
    call->retained_types[0] = arguments->type;
    call->retained_types[1] = MPI_IN_PLACE == arguments->send ? NULL : arguments->send_type;
    for (int i = 0; i < 2; i++) {
        if (NULL != call->retained_types[i]) {
            OMPI_DATATYPE_RETAIN(call->retained_types[i]);
        }
    }
    if (NULL != call->reducer.op) {
        cartneigh_reducer_retain(&call->reducer);
    }
}

static void retire_call(cartneigh_call_queue_t *queue, cartneigh_call_t *base)
{
    cartneigh_dense_context_t *context = (cartneigh_dense_context_t *) queue;
    cartneigh_dense_call_t *call = (cartneigh_dense_call_t *) base;

    for (int i = 0; i < 2; i++) {
        if (NULL != call->retained_types[i]) {
            OMPI_DATATYPE_RELEASE(call->retained_types[i]);
        }
    }
    if (NULL != call->reducer.op) {
        cartneigh_reducer_release(&call->reducer);
    }
    cartneigh_dense_call_unbind(call);
    cartneigh_spares_return_call(context->spares, call);
}

static const cartneigh_call_queue_ops_t queue_ops
    = {.max_running_count = CARTNEIGH_MAX_DENSE_TAG_COUNT,
       .advance = advance_call,
       .cancel = cancel_call,
       .retire = retire_call,
       .destroy = cartneigh_dense_context_destroy};

/** @return NULL if allocation fails. */
static inline cartneigh_dense_context_t *get_shared_context(cartneigh_dense_comm_t *dense_comm,
                                                            cartneigh_dense_context_index_t index)
{
    if (OPAL_UNLIKELY(NULL == dense_comm->queues[index])) {
        dense_comm->queues[index] = (cartneigh_call_queue_t *) cartneigh_dense_context_create(
            dense_comm, &queue_ops, index);
    }
    return (cartneigh_dense_context_t *) dense_comm->queues[index];
}

static inline bool bind_call(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                             const cartneigh_dense_arguments_t *arguments, bool is_blocking)
{
    cartneigh_dense_context_sync_pvar_state(context);
    cartneigh_dense_statistics_begin_call(&context->queue, call, arguments);
    return cartneigh_dense_call_bind(
        call, arguments, &context->plan_cache, &context->dense_comm->cluster,
        &context->block_arrays, is_blocking,
        (is_blocking || 0 != context->pipeline.bootstrap_work)
            && cartneigh_dense_context_lacks_shm(context, context->pipeline.shm));
}

/** cartneigh_run_fast_path() with the staged buffers of `call` on the stack. */
static __opal_attribute_noinline__ int run_staged_fast_path(cartneigh_exec_context_t *exec,
                                                            const cartneigh_dense_call_t *call,
                                                            uint64_t sequence_number)
{
    alignas(64) char input[CARTNEIGH_SLOT_INLINE_BYTES], output[CARTNEIGH_SLOT_INLINE_BYTES];
    if (NULL != call->input.regions) {
        cartneigh_staging_convert_buffer(&call->input, input, call->input.bytes, true);
    }
    const int rc
        = cartneigh_run_fast_path(exec, &call->cached->plan.last, sequence_number,
                                  NULL != call->input.regions ? input : call->input.base,
                                  NULL != call->output.regions ? output : call->output.base);
    if (OMPI_SUCCESS == rc && NULL != call->output.regions) {
        cartneigh_staging_convert_buffer(&call->output, output, call->output.bytes, false);
    }
    return rc;
}

/** @return false if the call has not started and must take the general path. */
static inline bool try_fast_path(cartneigh_dense_context_t *context,
                                 const cartneigh_dense_call_t *call)
{
    cartneigh_pipeline_t *pipeline = &context->pipeline;

    if (!has_fast_path(call, pipeline->shm) || OMPI_SUCCESS != context->queue.error) {
        return false;
    }
    const uint64_t sequence_number = pipeline->issued_count;
    cartneigh_dense_context_configure(context, call, pipeline->shm);
    const int rc
        = cartneigh_dense_call_is_unstaged(call)
              ? cartneigh_run_fast_path(&context->exec, &call->cached->plan.last, sequence_number,
                                        call->input.base, call->output.base)
              : run_staged_fast_path(&context->exec, call, sequence_number);
    if (OPAL_UNLIKELY(OMPI_ERR_NOT_SUPPORTED == rc)) {
        return false;
    }
    finish_fast_path(context, pipeline, call, cartneigh_pipeline_issue_numbers(pipeline, 1), 1);
    context->queue.error = rc;
    cartneigh_dense_context_count_call(context, call);
    return true;
}

int cartneigh_dense_run_blocking(cartneigh_dense_comm_t *dense_comm,
                                 const cartneigh_dense_arguments_t *arguments)
{
    cartneigh_dense_context_t *context = get_shared_context(dense_comm, CARTNEIGH_BLOCKING_CONTEXT);
    cartneigh_dense_call_t call;
    if (NULL == context || !bind_call(context, &call, arguments, true)) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    if (!try_fast_path(context, &call)) {
        cartneigh_call_run_blocking(&context->queue, &call.super);
    }
    cartneigh_dense_call_unbind(&call);
    /*
     * Programs expect to find the messages that were sent before a barrier, and on stock they do
     * inside a node, since its barrier goes through the same queues.
     */
    if (!cartneigh_collective_has_payload(arguments->collective) && NULL != context->pipeline.shm) {
        cartneigh_progress_drain();
    } else {
        cartneigh_progress_note_call(&context->queue.throttle);
    }
    return cartneigh_call_get_result(&context->queue, &call.super);
}

/** @param[out] base The request's call, if this succeeds. */
static int create_request(cartneigh_dense_context_t *context,
                          const cartneigh_dense_arguments_t *arguments, cartneigh_call_t **base,
                          ompi_request_t **handle)
{
    if (NULL == context) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    cartneigh_dense_call_t *call = cartneigh_spares_take_call(context->spares);

    if (NULL != call && bind_call(context, call, arguments, false)) {
        retain_arguments(call, arguments);
        call->fast_state.next = NULL;
        *base = &call->super;
    } else {
        free(call);
        *base = NULL;
    }
    return cartneigh_call_queue_create_request(&context->queue, *base, NULL, handle);
}

/*
 * False if there are `counts`: the Fortran bindings then store more in the request than a no-op
 * request can hold.
 */
static bool needs_no_request(const cartneigh_dense_arguments_t *arguments)
{
    return cartneigh_collective_has_payload(arguments->collective)
           && !cartneigh_count_array_exists(arguments->counts)
           && (0 == arguments->count || 0 == cartneigh_datatype_get_size(arguments->type));
}

static int reduce_bits(void *dense_comm, uint64_t *words, int word_count)
{
    return cartneigh_dense_run_blocking(
        dense_comm, &(cartneigh_dense_arguments_t) {.collective = CARTNEIGH_ALLREDUCE,
                                                    .send = MPI_IN_PLACE,
                                                    .receive = words,
                                                    .count = word_count,
                                                    .type = MPI_UINT64_T,
                                                    .op = MPI_BOR});
}

/** Collective: give the communicator a bootstrap that has a block for one more persistent request.
 */
static int reserve_control_block(cartneigh_dense_comm_t *dense_comm)
{
    enum { MIN_BLOCK_COUNT = 4, MAX_BLOCK_COUNT = 32 };
    cartneigh_tag_allocator_t *allocator = &dense_comm->queue_group.tag_allocator;
    cartneigh_shm_bootstrap_t *previous = dense_comm->persistent_bootstrap;
    int tag_set;

    if (NULL != previous && previous->assigned_count < previous->block_count) {
        return OMPI_SUCCESS;
    }
    const int rc = cartneigh_tag_set_acquire(allocator, reduce_bits, dense_comm, &tag_set);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    dense_comm->persistent_bootstrap = cartneigh_shm_bootstrap_create(
        &dense_comm->local_group, allocator, tag_set,
        NULL == previous ? MIN_BLOCK_COUNT
                         : opal_min(2 * previous->block_count, (int) MAX_BLOCK_COUNT));
    dense_comm->has_many_requests = NULL != previous;
    cartneigh_shm_bootstrap_release(previous);
    return NULL == dense_comm->persistent_bootstrap ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
}

int cartneigh_dense_create_persistent(cartneigh_dense_comm_t *dense_comm,
                                      const cartneigh_dense_arguments_t *arguments,
                                      ompi_request_t **handle)
{
    cartneigh_tag_allocator_t *allocator = &dense_comm->queue_group.tag_allocator;
    cartneigh_call_t *call;
    int tag_set;

    /* An empty request takes a block and a tag set too: the counts of a bcast may differ by rank.
     */
    int rc = reserve_control_block(dense_comm);
    rc = OMPI_SUCCESS != rc
             ? rc
             : cartneigh_tag_set_acquire(allocator, reduce_bits, dense_comm, &tag_set);
    if (OMPI_SUCCESS != rc) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, dense_comm->comm,
                      "no tag set for a persistent dense request: %s",
                      cartneigh_get_error_string(rc));
        return rc;
    }
    if (needs_no_request(arguments)) {
        dense_comm->persistent_bootstrap->assigned_count++;
        cartneigh_tag_set_release(allocator, tag_set);
        return ompi_request_persistent_noop_create(handle);
    }
    cartneigh_dense_context_t *context
        = cartneigh_dense_context_create(dense_comm, &queue_ops, tag_set);
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    if (NULL != context) {
        /* Many requests amortize a bootstrap together, but it must not make a bcast or reduce wait.
         */
        cartneigh_pipeline_share_bootstrap(
            &context->pipeline, dense_comm->persistent_bootstrap,
            dense_comm->has_many_requests
                && cartneigh_collective_get_traits(arguments->collective)->synchronizes);
    }
    rc = create_request(context, arguments, &call, handle);
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return rc;
}

int cartneigh_dense_start_nonblocking(cartneigh_dense_comm_t *dense_comm,
                                      const cartneigh_dense_arguments_t *arguments,
                                      bool is_creation_round, ompi_request_t **handle)
{
    cartneigh_call_t *call;

    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    cartneigh_dense_context_t *context = get_shared_context(
        dense_comm, is_creation_round ? CARTNEIGH_CREATION_CONTEXT : CARTNEIGH_NONBLOCKING_CONTEXT);
    const int rc = create_request(context, arguments, &call, handle);
    if (OMPI_SUCCESS == rc && is_creation_round) {
        cartneigh_call_queue_submit(&context->queue,
                                    cartneigh_admit_creation_round(&dense_comm->creations, call));
    } else if (OMPI_SUCCESS == rc) {
        cartneigh_call_queue_submit(&context->queue, call);
        cartneigh_progress_note_call(&context->queue.throttle);
    }
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return rc;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_context.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_staging.h"

/* For flow control, a call costs its data and this overhead. */
enum { CALL_OVERHEAD_BYTES = 4096 };

/* The chunks in flight should fit the caches, unless they have to last until the next poll. */
enum { MAX_ACTIVE_BYTES = 1 << 20, MAX_RARELY_POLLED_BYTES = 64 << 20 };

cartneigh_dense_context_t *cartneigh_dense_context_create(cartneigh_dense_comm_t *dense_comm,
                                                          const cartneigh_call_queue_ops_t *ops,
                                                          int tag_set)
{
    cartneigh_dense_context_t *context = malloc(sizeof(*context));

    if (NULL == context) {
        cartneigh_tag_set_release(&dense_comm->queue_group.tag_allocator, tag_set);
        return NULL;
    }
    *context = (cartneigh_dense_context_t) {
        .dense_comm = dense_comm,
        .exec = {.local_ranks = dense_comm->local_group.local_ranks,
                 .local_rank = dense_comm->local_group.local_rank},
        .plan_cache = {.comm = dense_comm->comm, .shape_id = dense_comm->shape_id},
        .spares = CARTNEIGH_BLOCKING_CONTEXT == tag_set ? &dense_comm->blocking_spares
                                                        : &dense_comm->request_spares,
        .is_concurrent = CARTNEIGH_NONBLOCKING_CONTEXT == tag_set};
    cartneigh_call_queue_init(&context->queue, ops, dense_comm->comm, &dense_comm->queue_group,
                              tag_set);
    cartneigh_pipeline_init(&context->pipeline, &dense_comm->local_group, tag_set);
    return context;
}

static void transfer_counts(cartneigh_dense_context_t *context)
{
    size_t *counts = context->exec.counts;

    counts[CARTNEIGH_DENSE_PLANS] = context->plan_cache.miss_count;
    context->plan_cache.miss_count = 0;
    cartneigh_statistics_add(&context->dense_comm->statistics, counts, context->is_observed);
    memset(counts, 0, sizeof(context->exec.counts));
}

void cartneigh_dense_context_flush_counts(cartneigh_dense_context_t *context)
{
    transfer_counts(context);
    context->is_observed = cartneigh_counters_are_observed();
}

void cartneigh_dense_context_destroy(cartneigh_call_queue_t *queue)
{
    cartneigh_dense_context_t *context = (cartneigh_dense_context_t *) queue;

    transfer_counts(context);

    cartneigh_pipeline_fini(&context->pipeline);
    if (NULL != context->data_pipeline) {
        cartneigh_pipeline_fini(context->data_pipeline);
        free(context->data_pipeline);
    }
    cartneigh_plan_cache_fini(&context->plan_cache);
    free(context->block_arrays.data);
    free(context);
}

/** The binding has predicted whether `call` gets shared memory. @return false if allocation fails.
 */
static bool switch_plan(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call)
{
    cartneigh_problem_t problem = call->cached->problem;

    problem.lacks_shared_memory = !problem.lacks_shared_memory;
    cartneigh_cached_plan_t *cached
        = cartneigh_plan_cache_get(&context->plan_cache, &context->dense_comm->cluster, &problem);
    if (NULL != cached) {
        cartneigh_cached_plan_release(call->cached);
        call->cached = cached;
    }
    return NULL != cached;
}

/** @param p2p Receives an allocation failure. */
static inline void begin_call(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                              cartneigh_p2p_t *p2p)
{
    if (call->synchronizes) {
        context->queue.unsynchronized_bytes = 0;
    }
    call->send_mode = cartneigh_call_queue_select_send_mode(
        &context->queue,
        call->synchronizes ? 0 : call->cached->problem.bytes + CALL_OVERHEAD_BYTES);
    call->super.is_truncated = false;
    if (!cartneigh_dense_call_is_unstaged(call)) {
        cartneigh_staging_begin(call, p2p);
    }
}

/** @return The next chunk of `call`; NULL if that cannot start yet, or the queue has failed. */
static inline cartneigh_chunk_t *begin_chunk(cartneigh_dense_context_t *context,
                                             cartneigh_dense_call_t *call)
{
    const cartneigh_dense_plan_t *plan = &call->cached->plan;
    const size_t index = call->started_chunk_count;
    const cartneigh_program_t *program = index + 1 == plan->chunk_count ? &plan->last : &plan->body;
    const uint64_t sequence_number = call->position.first_number + index;
    const bool is_unbounded = CARTNEIGH_LEAD_UNBOUNDED == context->lead;
    cartneigh_pipeline_t *pipeline = call->position.pipeline;

    if (index == plan->chunk_count
        || (index - call->completed_chunk_count >= CARTNEIGH_MAX_ACTIVE_CHUNKS
            && (!is_unbounded || cartneigh_dense_call_is_staged_by_chunk(call)))
        || !cartneigh_pipeline_has_room(pipeline, sequence_number, program->bytes,
                                        is_unbounded ? MAX_RARELY_POLLED_BYTES
                                                     : MAX_ACTIVE_BYTES)) {
        return NULL;
    }
    cartneigh_chunk_t *chunk = cartneigh_spares_take_chunk(context->spares, context->queue.comm);
    if (NULL == chunk) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
        return NULL;
    }
    if (0 == call->started_chunk_count++) {
        begin_call(context, call, &chunk->sends);
    }
    pipeline->active_bytes += program->bytes;
    chunk->next_chunk = NULL;
    chunk->index = index;
    chunk->alias.is_allowed = cartneigh_dense_call_is_unstaged(call)
                              && (call->synchronizes
                                  || call->cached->problem.bytes >= cartneigh_get_min_mapped_bytes(
                                         CARTNEIGH_MAPPING_ENDS_LEAD));
    chunk->iterator = call->iterator;
    chunk->iterator_offset = index * plan->chunk_stride;
    chunk->max_bytes = call->max_bytes;
    chunk->sequence_number = sequence_number;
    chunk->tag = cartneigh_pipeline_get_tag(pipeline, sequence_number);
    chunk->sends.mode
        = 0 == index % CARTNEIGH_MAX_ACTIVE_CHUNKS ? call->send_mode : MCA_PML_BASE_SEND_STANDARD;
    if (OMPI_SUCCESS == chunk->sends.error) {
        cartneigh_chunk_begin(chunk, program,
                              cartneigh_staging_get_address(call, &call->input, index),
                              cartneigh_staging_get_address(call, &call->output, index));
    }
    return chunk;
}

/** Complete the oldest chunk of `call`. */
static inline void complete_chunk(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call)
{
    cartneigh_chunk_t *chunk = call->first_chunk;

    call->position.pipeline->active_bytes -= chunk->program->bytes;
    cartneigh_pipeline_finish_chunk(call->position.pipeline, chunk->sequence_number);
    call->first_chunk = chunk->next_chunk;
    call->completed_chunk_count++;
    call->read_chunks_end
        = chunk->alias.has_readers ? chunk->sequence_number + 1 : call->read_chunks_end;
    call->received_bytes = chunk->max_bytes;
    call->super.is_truncated |= chunk->sends.is_truncated;
    if (!cartneigh_dense_call_is_unstaged(call)) {
        cartneigh_staging_finish_chunk(call, chunk->index, chunk->max_bytes);
    }
    cartneigh_dense_context_recycle_chunk(context, chunk);
}

/** @return Whether all readers of the publications of `program` have completed `chunk_count`
 * chunks. */
static bool have_readers_completed(const cartneigh_shm_control_t *shm,
                                   const cartneigh_program_t *program, uint64_t chunk_count)
{
    for (int i = 0; i < program->readers.count; i++) {
        if (cartneigh_shm_control_read_completed(shm, program->readers.data[i].local_rank)
            < chunk_count) {
            return false;
        }
    }
    return true;
}

/** @return Whether no other rank reads the buffers of `call` any more. Its chunks are complete. */
static bool are_buffers_released(const cartneigh_dense_call_t *call)
{
    const cartneigh_dense_plan_t *plan = &call->cached->plan;

    return have_readers_completed(call->position.shm, &plan->last, call->read_chunks_end)
           && (1 == plan->chunk_count
               || have_readers_completed(call->position.shm, &plan->body, call->read_chunks_end));
}

/*
 * Advances the chunks oldest first, and starts another only if all active chunks are blocked. With
 * few chunks, it returns to the oldest after any has advanced.
 */
bool cartneigh_dense_context_run(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 cartneigh_activity_t *activity)
{
    cartneigh_shm_control_t *shm = call->position.shm;

    if (OPAL_UNLIKELY(call->cached->problem.lacks_shared_memory
                      != cartneigh_dense_context_lacks_shm(context, shm))
        && !switch_plan(context, call)) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
        return true;
    }
    cartneigh_dense_context_configure(context, call, shm);
    context->exec.spill_reason = 0 == call->position.pipeline->attempt_count
                                         || (NULL == shm && NULL != call->position.pipeline->shm)
                                     ? CARTNEIGH_DENSE_FIRST_CALLS
                                     : CARTNEIGH_DENSE_NO_SHARED_MEMORY;
    context->exec.defers_reductions = context->queue.is_delegated && NULL != call->reducer.op
                                      && !ompi_op_is_intrinsic(call->reducer.op);
    if (NULL != shm) {
        shm->lead = context->lead;
    }
    for (cartneigh_chunk_t **link = &call->first_chunk;
         call->completed_chunk_count < call->cached->plan.chunk_count;) {
        if (NULL == *link && NULL == (*link = begin_chunk(context, call))) {
            return OMPI_SUCCESS != context->queue.error;
        }
        cartneigh_chunk_t *chunk = *link;
        const cartneigh_instruction_t *previous_instruction = chunk->next;
        const bool is_complete = cartneigh_chunk_advance(chunk, &context->exec);
        const bool has_advanced = chunk->next != previous_instruction;

        if (OMPI_SUCCESS != (context->queue.error = chunk->sends.error)) {
            return true;
        }
        activity->event_count += has_advanced || cartneigh_chunk_has_deferred_reduction(chunk);
        activity->awaits_pml
            |= !cartneigh_p2p_is_idle(&chunk->sends) || !cartneigh_p2p_is_idle(&chunk->receives);
        /*
         * A message from this node, or from a rank that is calls ahead in a scan, may have arrived.
         * So poll the PML before yielding the core.
         */
        activity->is_streaming
            |= has_advanced && chunk->next != chunk->end
               && CARTNEIGH_OP_AWAIT == chunk->next->opcode
               && (chunk->next->is_intranode
                   || cartneigh_collective_is_scan(call->cached->problem.collective));
        if (is_complete && chunk == call->first_chunk) {
            complete_chunk(context, call);
            activity->event_count++;
        } else if (has_advanced && chunk != call->first_chunk
                   && chunk->index < call->completed_chunk_count + CARTNEIGH_MAX_ACTIVE_CHUNKS) {
            link = &call->first_chunk;
        } else {
            link = &chunk->next_chunk;
        }
    }
    if (0 != call->read_chunks_end && !are_buffers_released(call)) {
        return false;
    }
    call->read_chunks_end = 0;
    /* All ranks have started this call, and so have completed the earlier ones. */
    if (NULL != shm && call->synchronizes && !context->is_concurrent) {
        cartneigh_shm_control_note_all_completed(shm, call->position.first_number);
    }
    call->started_chunk_count = call->completed_chunk_count = 0;
    return true;
}

bool cartneigh_dense_call_cancel(cartneigh_dense_call_t *call)
{
    bool is_drained = NULL == call->first_chunk || NULL == call->position.shm
                      || cartneigh_shm_control_forbid_peer_writes(call->position.shm);

    for (cartneigh_chunk_t *chunk = call->first_chunk; NULL != chunk; chunk = chunk->next_chunk) {
        is_drained &= cartneigh_p2p_cancel(&chunk->receives);
        is_drained &= cartneigh_p2p_cancel(&chunk->sends);
    }
    for (cartneigh_chunk_t *chunk; is_drained && NULL != (chunk = call->first_chunk);) {
        call->first_chunk = chunk->next_chunk;
        cartneigh_chunk_free(chunk);
    }
    return is_drained;
}

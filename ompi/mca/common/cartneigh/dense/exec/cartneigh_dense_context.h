/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The context of an ordered sequence of dense calls. It runs their chunks on its pipeline.
 *
 * Each context has its own tags and shared control blocks, so no context waits for another. The
 * calls of a communicator's nonblocking context run concurrently, and all others one at a time.
 */

#ifndef CARTNEIGH_DENSE_CONTEXT_H
#define CARTNEIGH_DENSE_CONTEXT_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_comm.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_statistics.h"

typedef struct cartneigh_dense_context_t {
    cartneigh_call_queue_t queue;
    cartneigh_dense_comm_t *dense_comm;
    cartneigh_exec_context_t exec;
    cartneigh_plan_cache_t plan_cache;
    cartneigh_scratch_t block_arrays; /**< see cartneigh_dense_call_bind() */
    bool is_observed;      /**< the unflushed counts also go to the performance variables */
    bool is_concurrent;    /**< its calls run concurrently */
    cartneigh_lead_t lead; /**< of the call that is being advanced */
    cartneigh_spares_t *spares;
    cartneigh_pipeline_t *data_pipeline; /**< see cartneigh_phases.h; NULL until it is needed */
    cartneigh_pipeline_t pipeline;
} cartneigh_dense_context_t;

/**
 * Create a context. Does not communicate. Free it with cartneigh_call_queue_free().
 *
 * @param dense_comm  Must outlive the context.
 * @param ops         The queue's functions; must outlive the context.
 * @param tag_set     A cartneigh_dense_context_index_t or an allocated set, released on failure.
 * @return NULL if allocation fails.
 */
cartneigh_dense_context_t *cartneigh_dense_context_create(cartneigh_dense_comm_t *dense_comm,
                                                          const cartneigh_call_queue_ops_t *ops,
                                                          int tag_set);

/** The `destroy` function of a context's `queue`: flush the counts and free the context. */
void cartneigh_dense_context_destroy(cartneigh_call_queue_t *queue);

/**
 * Give `call` its position in `pipeline`, unless it has one. Does not block. Calls must be admitted
 * in their order.
 *
 * @param bytes         The size of its vector, if that is the same on all ranks; else 0.
 * @param number_count  The sequence numbers that it needs.
 * @return false if the caller must retry, or if `context->queue.error` is set.
 */
static inline bool cartneigh_dense_context_admit(cartneigh_dense_context_t *context,
                                                 cartneigh_pipeline_t *pipeline,
                                                 cartneigh_dense_call_t *call, size_t bytes,
                                                 size_t number_count,
                                                 cartneigh_activity_t *activity)
{
    if (NULL != call->position.pipeline) {
        return true;
    }
    if (NULL == pipeline->shm
        && !cartneigh_pipeline_prepare_call(pipeline, &context->dense_comm->local_group, call,
                                            bytes, activity, &context->queue.error)) {
        return false;
    }
    call->position = (cartneigh_call_position_t) {
        pipeline, pipeline->shm, cartneigh_pipeline_issue_numbers(pipeline, number_count)};
    return true;
}

/**
 * Advance the chunks of `call`, which has a position, without blocking, and add to `*activity`.
 *
 * @return true if it is complete, and can be run again at a new position; or if
 *         `context->queue.error` is set.
 */
bool cartneigh_dense_context_run(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 cartneigh_activity_t *activity);

/**
 * After a failure, cancel the transfers of `call`.
 *
 * @return Whether none can write to the user's buffers any more. Repeat the call until then.
 */
bool cartneigh_dense_call_cancel(cartneigh_dense_call_t *call);

/** @return Whether a call of `context` that uses `shm` needs the plan without shared memory. */
static inline bool cartneigh_dense_context_lacks_shm(const cartneigh_dense_context_t *context,
                                                     const cartneigh_shm_control_t *shm)
{
    return NULL == shm && context->dense_comm->local_group.local_rank_count > 1;
}

/** Set up `context->exec` for the chunks of `call`, which use `shm`. */
static inline void cartneigh_dense_context_configure(cartneigh_dense_context_t *context,
                                                     const cartneigh_dense_call_t *call,
                                                     cartneigh_shm_control_t *shm)
{
    context->exec.shm = shm;
    context->exec.reducer = call->reducer;
    context->exec.is_short_bcast = cartneigh_is_short_bcast(&call->cached->problem);
    context->exec.is_unidirectional = !call->synchronizes;
}

/** Count the messages of `chunk`, which has completed without an error, and keep or free it. */
static inline void cartneigh_dense_context_recycle_chunk(cartneigh_dense_context_t *context,
                                                         cartneigh_chunk_t *chunk)
{
    context->exec.counts[CARTNEIGH_DENSE_MESSAGES] += chunk->sends.messages;
    context->exec.counts[CARTNEIGH_DENSE_BYTES] += chunk->sends.bytes;
    chunk->sends.messages = chunk->sends.bytes = 0;
    cartneigh_spares_return_chunk(context->spares, chunk);
}

/** Move the counts of `context` to the communicator's statistics, and update `is_observed`. */
void cartneigh_dense_context_flush_counts(cartneigh_dense_context_t *context);

/** Flush the counts if observation has started or stopped. Call this before counting an event. */
static inline void cartneigh_dense_context_sync_pvar_state(cartneigh_dense_context_t *context)
{
    if (OPAL_UNLIKELY(context->is_observed != cartneigh_counters_are_observed())) {
        cartneigh_dense_context_flush_counts(context);
    }
}

/** Count `call`, which has just completed. */
static inline void cartneigh_dense_context_count_call(cartneigh_dense_context_t *context,
                                                      const cartneigh_dense_call_t *call)
{
    const cartneigh_cached_plan_t *cached = call->cached;

    if (cached->plan.chunk_count > 0) {
        context->exec.counts[CARTNEIGH_DENSE_ALGORITHM_CALLS + cached->plan.algorithm]++;
    }
    context->exec.counts[CARTNEIGH_DENSE_CALLS + cached->problem.collective]++;
    if (OPAL_UNLIKELY(context->is_observed)) {
        cartneigh_dense_statistics_add_call(call);
        cartneigh_dense_context_flush_counts(context);
    }
}

#endif

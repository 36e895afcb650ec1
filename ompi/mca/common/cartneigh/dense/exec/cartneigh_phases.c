/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_phases.h"

bool cartneigh_phases_begin(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                            cartneigh_phase_t phase, uint64_t word)
{
    cartneigh_phases_t *state = call->phases = malloc(sizeof(*state));

    if (NULL == state) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    state->phase = phase;
    state->word = word;
    state->scratch = (cartneigh_scratch_t) {};
    cartneigh_dense_call_init(&state->subcall, NULL, NULL, NULL);
    return true;
}

void cartneigh_phases_end(cartneigh_dense_call_t *call)
{
    cartneigh_scratch_trim(&call->phases->scratch);
    free(call->phases->scratch.data);
    free(call->phases);
    call->phases = NULL;
}

bool cartneigh_phases_bind_subcall(cartneigh_dense_context_t *context,
                                   const cartneigh_dense_call_t *call, cartneigh_problem_t problem,
                                   void *buffer)
{
    cartneigh_phases_t *state = call->phases;

    if (NULL == state->subcall.cached) {
        problem.lacks_shared_memory
            = cartneigh_dense_context_lacks_shm(context, call->position.shm);
        buffer
            = NULL != buffer ? buffer : cartneigh_scratch_reserve(&state->scratch, problem.bytes);
        cartneigh_dense_call_init(
            &state->subcall,
            NULL == buffer ? NULL
                           : cartneigh_plan_cache_get(&context->plan_cache,
                                                      &context->dense_comm->cluster, &problem),
            buffer, buffer);
    }
    if (NULL == state->subcall.cached) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
    }
    return NULL != state->subcall.cached;
}

bool cartneigh_phases_run_subcall(cartneigh_dense_context_t *context,
                                  const cartneigh_dense_call_t *call,
                                  cartneigh_activity_t *activity)
{
    cartneigh_dense_call_t *subcall = &call->phases->subcall;

    subcall->position = call->position;
    if (!cartneigh_dense_context_run(context, subcall, activity)
        || OMPI_SUCCESS != context->queue.error) {
        return false;
    }
    cartneigh_dense_call_unbind(subcall);
    subcall->cached = NULL;
    return true;
}

bool cartneigh_phases_admit_data(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 size_t bytes, size_t number_count, cartneigh_activity_t *activity)
{
    if (CARTNEIGH_PHASE_DATA == call->phases->phase) {
        return true;
    }
    /* Once the earlier chunks are complete, so are the agreements of the earlier calls. */
    if (context->pipeline.completed_count <= call->position.first_number) {
        return false;
    }
    if (context->is_concurrent && NULL == context->data_pipeline) {
        if (NULL == (context->data_pipeline = malloc(sizeof(cartneigh_pipeline_t)))) {
            context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
            return false;
        }
        cartneigh_pipeline_init(context->data_pipeline, &context->dense_comm->local_group,
                                CARTNEIGH_DATA_TAG_SET);
    }
    const cartneigh_call_position_t previous = call->position;
    call->position.pipeline = NULL;
    if (!cartneigh_dense_context_admit(
            context, context->is_concurrent ? context->data_pipeline : &context->pipeline, call,
            bytes, number_count, activity)) {
        call->position = previous;
        return false;
    }
    call->phases->phase = CARTNEIGH_PHASE_DATA;
    return true;
}

bool cartneigh_phases_cancel(cartneigh_dense_call_t *call)
{
    const bool is_drained = cartneigh_dense_call_cancel(call);

    return (NULL == call->phases || cartneigh_dense_call_cancel(&call->phases->subcall))
           && is_drained;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_bcast.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_device_path.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_staging.h"

/* The word of a long bcast is the root's length, with this bit if the data take the device path. */
static const uint64_t DEVICE_PATH_BIT = UINT64_C(1) << 63;

/** cartneigh_phases_bind_subcall() for an internal bcast of `bytes` from the root of `call`. */
static bool bind_subcall(cartneigh_dense_context_t *context, const cartneigh_dense_call_t *call,
                         void *buffer, size_t bytes)
{
    return cartneigh_phases_bind_subcall(context, call,
                                         (cartneigh_problem_t) {.collective = CARTNEIGH_BCAST,
                                                                .root = call->cached->problem.root,
                                                                .unit_bytes = 1,
                                                                .bytes = bytes},
                                         buffer);
}

/** Move `call` from its short phase to the next number, which it uses only if `is_long`. */
static void leave_short_phase(const cartneigh_dense_context_t *context,
                              cartneigh_dense_call_t *call, bool is_long)
{
    call->position.first_number++;
    if (is_long && !context->is_concurrent) {
        (void) cartneigh_pipeline_issue_numbers(call->position.pipeline, 1);
    } else if (!is_long && context->is_concurrent) {
        cartneigh_pipeline_finish_chunk(call->position.pipeline, call->position.first_number);
    }
}

/** Move the root's `length` bytes. @return Whether `call` has completed successfully. */
static bool advance_data(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                         size_t length, cartneigh_activity_t *activity)
{
    const cartneigh_phases_t *state = call->phases;

    if (length == call->cached->problem.bytes) {
        return cartneigh_phases_admit_data(context, call, length, call->cached->plan.chunk_count,
                                           activity)
               && cartneigh_dense_context_run(context, call, activity)
               && OMPI_SUCCESS == context->queue.error;
    }
    if (!bind_subcall(context, call, NULL, length)
        || !cartneigh_phases_admit_data(context, call, length,
                                        state->subcall.cached->plan.chunk_count, activity)
        || !cartneigh_phases_run_subcall(context, call, activity)) {
        return false;
    }
    call->super.is_truncated = false;
    cartneigh_staging_unpack_vector(call, state->scratch.data, length);
    return true;
}

/** @return Whether `call` has completed successfully. */
static bool advance_phases(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                           cartneigh_activity_t *activity)
{
    cartneigh_phases_t *state = call->phases;

    if (CARTNEIGH_PHASE_SHORT_BCAST == state->phase) {
        const bool is_root = call->cached->problem.root == context->dense_comm->cluster.rank;

        if (!bind_subcall(context, call, is_root ? &state->word : NULL,
                          is_root ? sizeof(state->word) : CARTNEIGH_MAX_SHORT_BCAST_BYTES)) {
            return false;
        }
        state->subcall.max_bytes = is_root ? 0 : SIZE_MAX;
        if (!cartneigh_phases_run_subcall(context, call, activity)) {
            return false;
        }
        leave_short_phase(context, call, 0 == state->subcall.received_bytes);
        if (state->subcall.received_bytes > 0) {
            call->super.is_truncated = false;
            cartneigh_staging_unpack_vector(call, state->scratch.data,
                                            state->subcall.received_bytes);
            return true;
        }
        state->phase = CARTNEIGH_PHASE_AGREEMENT;
    }
    if (CARTNEIGH_PHASE_AGREEMENT == state->phase) {
        if (!bind_subcall(context, call, &state->word, sizeof(state->word))
            || !cartneigh_phases_run_subcall(context, call, activity)) {
            return false;
        }
        state->phase = CARTNEIGH_PHASE_ADMISSION;
    }
    return (0 != (state->word & DEVICE_PATH_BIT) ? cartneigh_device_path_advance : advance_data)(
        context, call, state->word & ~DEVICE_PATH_BIT, activity);
}

bool cartneigh_bcast_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                             cartneigh_activity_t *activity)
{
    if (NULL == call->phases) {
        const bool is_short = cartneigh_is_short_bcast(&call->cached->problem);

        if (is_short) {
            if (!cartneigh_dense_context_run(context, call, activity)
                || OMPI_SUCCESS != context->queue.error) {
                return OMPI_SUCCESS != context->queue.error;
            }
            leave_short_phase(context, call, 0 == call->received_bytes);
            if (call->received_bytes > 0) {
                return true;
            }
        }
        if (!cartneigh_phases_begin(
                context, call, is_short ? CARTNEIGH_PHASE_AGREEMENT : CARTNEIGH_PHASE_SHORT_BCAST,
                call->cached->problem.bytes
                    | (cartneigh_device_path_accepts(&call->input) ? DEVICE_PATH_BIT : 0))) {
            return true;
        }
    }
    if (!advance_phases(context, call, activity)) {
        return OMPI_SUCCESS != context->queue.error;
    }
    cartneigh_phases_end(call);
    return true;
}

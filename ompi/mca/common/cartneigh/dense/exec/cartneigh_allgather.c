/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_allgather.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_device_path.h"

/** @return Whether `call` has completed successfully. */
static bool advance_phases(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                           cartneigh_activity_t *activity)
{
    cartneigh_phases_t *state = call->phases;

    if (CARTNEIGH_PHASE_AGREEMENT == state->phase) {
        const cartneigh_problem_t sum = {.collective = CARTNEIGH_ALLREDUCE,
                                         .in_place = true,
                                         .unit_bytes = sizeof(state->word),
                                         .bytes = sizeof(state->word)};

        if (!cartneigh_phases_bind_subcall(context, call, sum, &state->word)) {
            return false;
        }
        state->subcall.reducer = (cartneigh_reducer_t) {MPI_SUM, MPI_UINT64_T};
        state->subcall.synchronizes = true;
        if (!cartneigh_phases_run_subcall(context, call, activity)) {
            return false;
        }
        state->phase = CARTNEIGH_PHASE_ADMISSION;
    }
    const size_t bytes = call->cached->problem.bytes;
    if (state->word >= 2) {
        return cartneigh_device_path_advance(context, call, bytes, activity);
    }
    return cartneigh_phases_admit_data(context, call, bytes, call->cached->plan.chunk_count,
                                       activity)
           && cartneigh_dense_context_run(context, call, activity)
           && OMPI_SUCCESS == context->queue.error;
}

bool cartneigh_allgather_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 cartneigh_activity_t *activity)
{
    if ((NULL == call->phases
         && !cartneigh_phases_begin(context, call, CARTNEIGH_PHASE_AGREEMENT,
                                    cartneigh_device_path_accepts(&call->output)))
        || !advance_phases(context, call, activity)) {
        return OMPI_SUCCESS != context->queue.error;
    }
    cartneigh_phases_end(call);
    return true;
}

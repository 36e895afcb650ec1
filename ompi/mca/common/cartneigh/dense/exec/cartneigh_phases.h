/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The state of a call whose ranks first agree, in internal *subcalls*, on how to move its
 * data: a long bcast, or an allgather(v) that may have device buffers.
 *
 * Concurrent calls take their sequence numbers before they know how many the data need. So their
 * data go through a second pipeline, in the order of the calls.
 */

#ifndef CARTNEIGH_PHASES_H
#define CARTNEIGH_PHASES_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_context.h"

typedef enum {
    CARTNEIGH_PHASE_SHORT_BCAST,
    CARTNEIGH_PHASE_AGREEMENT,
    CARTNEIGH_PHASE_ADMISSION,
    CARTNEIGH_PHASE_DATA
} cartneigh_phase_t;

typedef struct cartneigh_phases_t {
    cartneigh_phase_t phase;
    uint64_t word;                  /**< what the ranks agree on */
    cartneigh_scratch_t scratch;    /**< for a subcall's data */
    cartneigh_dense_call_t subcall; /**< has a plan only while it runs */
} cartneigh_phases_t;

/**
 * Allocate `call->phases` with the initial `phase` and `word`.
 *
 * @return false if that fails, which sets `context->queue.error`.
 */
bool cartneigh_phases_begin(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                            cartneigh_phase_t phase, uint64_t word);

/** Free `call->phases` after success. After a failure, pending transfers may still access it. */
void cartneigh_phases_end(cartneigh_dense_call_t *call);

/**
 * Bind the subcall of `call`, unless it is bound.
 *
 * @param problem  Its `lacks_shared_memory` is ignored.
 * @param buffer   The input and output, in host memory; NULL for the scratch buffer.
 * @return false if allocation fails, which sets `context->queue.error`.
 */
bool cartneigh_phases_bind_subcall(cartneigh_dense_context_t *context,
                                   const cartneigh_dense_call_t *call, cartneigh_problem_t problem,
                                   void *buffer);

/**
 * Advance the bound subcall at the position of `call`, and unbind it when it is complete.
 *
 * @return Whether it has completed successfully.
 */
bool cartneigh_phases_run_subcall(cartneigh_dense_context_t *context,
                                  const cartneigh_dense_call_t *call,
                                  cartneigh_activity_t *activity);

/**
 * Move `call` from the position of its agreement to that of its data, unless it is there. The other
 * parameters and the result are as for cartneigh_dense_context_admit().
 */
bool cartneigh_phases_admit_data(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 size_t bytes, size_t number_count, cartneigh_activity_t *activity);

/** Like cartneigh_dense_call_cancel(), for any call; includes its subcall. */
bool cartneigh_phases_cancel(cartneigh_dense_call_t *call);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A bcast whose plan depends only on the root's length, since some programs pass different
 * counts on the other ranks.
 *
 * Every bcast starts as a short bcast, which has one plan for all lengths. A root with more than
 * CARTNEIGH_MAX_SHORT_BCAST_BYTES sends that short bcast empty, then broadcasts its length, and
 * then the data (see cartneigh_phases.h). These take the device path if the root's buffer suits it.
 *
 * Concurrent calls take their sequence numbers before they know the root's length, so there each
 * bcast takes two.
 */

#ifndef CARTNEIGH_BCAST_H
#define CARTNEIGH_BCAST_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_context.h"

/** @return The sequence numbers with which a bcast is admitted to the pipeline of `context`. */
static inline size_t cartneigh_bcast_get_number_count(const cartneigh_dense_context_t *context)
{
    return context->is_concurrent ? 2 : 1;
}

/**
 * Like cartneigh_dense_context_run(), for a bcast whose root may have a different count than this
 * rank. If the root's data is longer, sets `call->super.is_truncated`.
 *
 * @return true if `call` is complete, or if `context->queue.error` is set.
 */
bool cartneigh_bcast_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                             cartneigh_activity_t *activity);

#endif

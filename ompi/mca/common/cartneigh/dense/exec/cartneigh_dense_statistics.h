/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Describes dense calls to the profile. */

#ifndef CARTNEIGH_DENSE_STATISTICS_H
#define CARTNEIGH_DENSE_STATISTICS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"

/** The slow path of cartneigh_dense_statistics_begin_call(). */
[[gnu::cold]]
void cartneigh_dense_statistics_set_sample(const cartneigh_call_queue_t *queue,
                                           cartneigh_dense_call_t *call,
                                           const cartneigh_dense_arguments_t *arguments);

/**
 * If the process is profiled, fill the sample of `call` on `queue` from `arguments`, and start its
 * timer. Submitting a request restarts that.
 */
static inline void
cartneigh_dense_statistics_begin_call(const cartneigh_call_queue_t *queue,
                                      cartneigh_dense_call_t *call,
                                      const cartneigh_dense_arguments_t *arguments)
{
    if (OPAL_UNLIKELY(cartneigh_settings.is_profiled)) {
        cartneigh_dense_statistics_set_sample(queue, call, arguments);
    }
}

/** If the process is profiled, add `call`, which has just completed, to the profile. */
[[gnu::cold]]
void cartneigh_dense_statistics_add_call(const cartneigh_dense_call_t *call);

#endif

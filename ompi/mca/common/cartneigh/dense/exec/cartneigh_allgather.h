/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A large allgather(v) in a job that can have device buffers. Any ranks may pass them, so the
 * ranks first count those that do. They take the device path if there are at least two.
 */

#ifndef CARTNEIGH_ALLGATHER_H
#define CARTNEIGH_ALLGATHER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_context.h"

/** @return Whether `problem` is such a call; the same on all ranks. It takes one sequence number.
 */
static inline bool cartneigh_allgather_needs_agreement(const cartneigh_dense_comm_t *dense_comm,
                                                       const cartneigh_problem_t *problem)
{
    enum { MIN_MEAN_BLOCK_BYTES = 64 * 1024 };

    /* With unknown nodes, the ranks may belong to jobs that differ in their settings. */
    return cartneigh_settings.job_expects_device_memory && !dense_comm->has_unknown_nodes
           && CARTNEIGH_ALLGATHERV == problem->collective
           && problem->bytes >= (size_t) dense_comm->nodes.rank_count * MIN_MEAN_BLOCK_BYTES;
}

/** Like cartneigh_dense_context_run(), for a `call` that needs the agreement. */
bool cartneigh_allgather_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                 cartneigh_activity_t *activity);

#endif

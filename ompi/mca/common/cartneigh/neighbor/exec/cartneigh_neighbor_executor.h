/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The neighbor executor, which runs the steps of a schedule for one call.
 *
 * It never blocks. Several calls may run on one binding at once; each channel serves them in the
 * order of their numbers. Errors are reported in `call->p2p.error`, and truncation in
 * `call->p2p.is_truncated`.
 */

#ifndef CARTNEIGH_NEIGHBOR_EXECUTOR_H
#define CARTNEIGH_NEIGHBOR_EXECUTOR_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

/**
 * Start `call`, whose buffers and schedule must be bound, and post its direct transfers.
 *
 * @param number The sequence number: consecutive from `first_call` for the calls on a binding.
 */
void cartneigh_neighbor_call_start(cartneigh_neighbor_call_t *call, uint64_t number);

/**
 * Run the steps of `call` that are ready, poll its transfers, and add the progress to `*activity`.
 * The call is complete once `call->pending_count` is 0 and `call->p2p` is idle.
 */
void cartneigh_neighbor_call_advance(cartneigh_neighbor_call_t *call,
                                     cartneigh_activity_t *activity);

/**
 * Cancel the transfers of `call` after a failure.
 *
 * @return Whether no receive or pull accesses the user's buffers. Repeat the call until it is true.
 */
bool cartneigh_neighbor_call_cancel(cartneigh_neighbor_call_t *call);

#endif

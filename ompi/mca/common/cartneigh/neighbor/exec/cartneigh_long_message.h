/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Transfers the message of one step as a stream (see cartneigh_stream.h): between the user's
 * buffers if it is a single bundle, and otherwise through the step's scratch buffer.
 *
 * `step` is the step with `step_index` in the schedule of `call`. The caller holds the lock of the
 * step's end of the link, except to cancel. Errors are reported in `call->p2p.error`.
 */

#ifndef CARTNEIGH_LONG_MESSAGE_H
#define CARTNEIGH_LONG_MESSAGE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

/** @return Whether the receiver of the send step `step` reads its message in the user's buffer. */
bool cartneigh_long_message_is_mapped(const cartneigh_neighbor_call_t *call,
                                      const cartneigh_step_t *step,
                                      const cartneigh_link_writer_t *writer);

/**
 * Publish the first record of a message of `size` bytes, and create the stream of the step. The
 * channel then serves the next call.
 *
 * @param prefers_pull Whether the receiver should pull, however often this rank polls.
 * @return false if the link is full, or on an error.
 */
bool cartneigh_long_message_begin_send(cartneigh_neighbor_call_t *call,
                                       const cartneigh_step_t *step, int step_index, size_t size,
                                       bool prefers_pull);

/** Advance the stream of the step, and free it once it is complete. @return Whether it is. */
bool cartneigh_long_message_send(cartneigh_neighbor_call_t *call, int step_index);

/**
 * Create the stream of the step from the first `record` of a message.
 *
 * @return false if allocation fails.
 */
bool cartneigh_long_message_begin_receive(cartneigh_neighbor_call_t *call,
                                          const cartneigh_step_t *step, int step_index,
                                          const cartneigh_record_t *record);

/** Advance the stream of the step, and free it once it is complete. @return Whether it is. */
bool cartneigh_long_message_receive(cartneigh_neighbor_call_t *call, const cartneigh_step_t *step,
                                    int step_index);

/**
 * Free the stream of the step, whose call has failed.
 *
 * @return false if the peer is pulling from the user's buffer; the caller must retry.
 */
bool cartneigh_long_message_cancel(cartneigh_neighbor_call_t *call, int step_index);

#endif

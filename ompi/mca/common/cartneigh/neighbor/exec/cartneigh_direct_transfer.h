/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Transfers bundles directly from source to target through the PML, outside the scheduled
 * messages.
 *
 * The source posts the sends when its call starts, or else within `binding->max_active_sends`.
 * The target posts the receives when its call
 * starts, or when it reads the bundle's header in a scheduled message. Both do so in the order of
 * the calls, so one tag serves all calls. Errors are reported in `call->p2p.error`, and truncation
 * in `call->p2p.is_truncated`.
 */

#ifndef CARTNEIGH_DIRECT_TRANSFER_H
#define CARTNEIGH_DIRECT_TRANSFER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

/**
 * Set `call->protocols`, post the receives of the unannounced bundles, and start the sends of all
 * bundles that are not inline.
 */
void cartneigh_direct_transfer_start(cartneigh_neighbor_call_t *call);

/**
 * Post the receives of the incoming bundle `bundle_index`.
 *
 * @param header The bundle's entry in a scheduled message, with CARTNEIGH_PROTOCOL_PACKED or
 *     CARTNEIGH_PROTOCOL_BLOCKWISE. Not used after the return.
 */
void cartneigh_direct_transfer_receive(cartneigh_neighbor_call_t *call, int bundle_index,
                                       const char *header);

/** Retire the completed transfers of `call`, and unpack, replicate or check the received data. */
void cartneigh_direct_transfer_poll(cartneigh_neighbor_call_t *call);

#endif

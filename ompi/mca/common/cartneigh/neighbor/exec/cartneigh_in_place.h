/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file An alltoall with MPI_IN_PLACE, in bounded memory.
 *
 * The call sends packed copies of its short blocks, and treats the long ones as empty. Then each
 * pair of ranks swaps its long block, one pair at a time. Both know that block's size.
 */

#ifndef CARTNEIGH_IN_PLACE_H
#define CARTNEIGH_IN_PLACE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

/** Bind the send buffer of `call` to the copies. Its receive buffer is bound. Cannot fail. */
void cartneigh_in_place_bind(cartneigh_neighbor_call_t *call);

/** Make the copies, before `call` starts. @return false on failure; `call->p2p.error` is then set.
 */
bool cartneigh_in_place_pack(cartneigh_neighbor_call_t *call);

/**
 * Start the next swap of `call`, whose steps and transfers are complete.
 *
 * @param is_oldest  Whether all earlier calls are complete. They use the same tag.
 * @return Whether all swaps are complete. Errors are reported in `call->p2p.error`.
 */
bool cartneigh_in_place_advance(cartneigh_neighbor_call_t *call, bool is_oldest);

#endif

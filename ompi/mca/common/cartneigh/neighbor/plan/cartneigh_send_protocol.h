/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Selects the send protocol of a bundle from its size. The sender decides alone, in each
 * call, and the bundle's header tells the receiver. The executor, the cost model and cartneigh-plan
 * all use these functions.
 */

#ifndef CARTNEIGH_SEND_PROTOCOL_H
#define CARTNEIGH_SEND_PROTOCOL_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_wire_format.h"

/** Size limits in bytes. Those for blocks apply to the mean block of a bundle. */
typedef struct {
    size_t max_merged_bundle; /**< for taking a merged route */
    size_t max_packed_block;  /**< for packing the blocks into one PML message */
    size_t max_shm_block;     /**< for copying contiguous blocks through a shared-memory ring */
} cartneigh_protocol_limits_t;

/** @return the number of blocks that `bundle` carries in a collective of `kind`. */
static inline int cartneigh_bundle_count_blocks(const cartneigh_bundle_t *bundle,
                                                cartneigh_neighbor_kind_t kind)
{
    return CARTNEIGH_NEIGHBOR_ALLGATHER == kind ? 1 : bundle->edge_count;
}

/** @return the planned protocol of a `bundle` that has no route. Both ends get the same result. */
static inline cartneigh_send_protocol_t
cartneigh_protocol_get_unrouted(const cartneigh_bundle_t *bundle, cartneigh_neighbor_kind_t kind,
                                cartneigh_algorithm_t algorithm)
{
    const bool is_blockwise = CARTNEIGH_ALGORITHM_DIRECT == algorithm
                              || 1 == cartneigh_bundle_count_blocks(bundle, kind);
    return is_blockwise && !bundle->is_local ? CARTNEIGH_PROTOCOL_UNANNOUNCED
                                             : CARTNEIGH_PROTOCOL_INLINE;
}

/**
 * Store the planned protocol of each bundle under `schedule`, which `algorithm` produced.
 * @param direction CARTNEIGH_STEP_SEND for `adjacency->out`, CARTNEIGH_STEP_RECEIVE for
 *     `adjacency->in`
 * @param[out] protocols one entry per bundle of that list
 */
void cartneigh_protocol_get_planned(const cartneigh_schedule_t *schedule,
                                    cartneigh_algorithm_t algorithm,
                                    const cartneigh_adjacency_t *adjacency,
                                    cartneigh_step_type_t direction,
                                    cartneigh_send_protocol_t *protocols);

/**
 * Resolve the `planned` protocol of a bundle of `block_count` blocks and `bytes` in total, if its
 * scheduled message goes through the PML.
 * @return CARTNEIGH_PROTOCOL_INLINE, CARTNEIGH_PROTOCOL_PACKED or CARTNEIGH_PROTOCOL_BLOCKWISE.
 */
static inline cartneigh_send_protocol_t
cartneigh_protocol_select(const cartneigh_protocol_limits_t *limits,
                          cartneigh_send_protocol_t planned, size_t bytes, int block_count)
{
    if (CARTNEIGH_PROTOCOL_SELF == planned) {
        return CARTNEIGH_PROTOCOL_INLINE;
    }
    if (CARTNEIGH_PROTOCOL_UNANNOUNCED == planned
        || bytes + CARTNEIGH_WORD_SIZE * (size_t) block_count > CARTNEIGH_MAX_BUNDLE_SIZE) {
        return CARTNEIGH_PROTOCOL_BLOCKWISE;
    }
    const bool is_packable = bytes <= limits->max_packed_block * (size_t) block_count;
    if (CARTNEIGH_PROTOCOL_MERGED == planned ? bytes <= limits->max_merged_bundle : is_packable) {
        return CARTNEIGH_PROTOCOL_INLINE;
    }
    return is_packable && block_count > 1 ? CARTNEIGH_PROTOCOL_PACKED
                                          : CARTNEIGH_PROTOCOL_BLOCKWISE;
}

/**
 * cartneigh_protocol_select() for a bundle that is planned as CARTNEIGH_PROTOCOL_INLINE and has a
 * shared-memory ring. Large blocks bypass the ring only if `is_contiguous`, because the PML copies
 * no others in a single copy.
 */
static inline cartneigh_send_protocol_t
cartneigh_protocol_select_shm(const cartneigh_protocol_limits_t *limits, bool is_contiguous,
                              size_t bytes, int block_count)
{
    const cartneigh_protocol_limits_t shm_limits
        = {.max_packed_block = is_contiguous ? limits->max_shm_block : CARTNEIGH_MAX_BUNDLE_SIZE};
    return cartneigh_protocol_select(&shm_limits, CARTNEIGH_PROTOCOL_INLINE, bytes, block_count);
}

#endif

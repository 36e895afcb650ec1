/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Neighbor reductions. The call receives all blocks into a scratch buffer, and then reduces
 * them in the order of the sources.
 */

#ifndef CARTNEIGH_NEIGHBOR_REDUCE_H
#define CARTNEIGH_NEIGHBOR_REDUCE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_user_buffer.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_reducer.h"

/** Zero-initialized; `reducer.op` is NULL unless the call is a reduction. */
typedef struct {
    cartneigh_reducer_t reducer; /**< retained */
    char *base;                  /**< the user's receive buffer */
    cartneigh_region_t result;   /**< relative to `base` */
    int source_count;

    /** A table of the addresses of the sources' blocks, then the blocks; free(data) releases it. */
    cartneigh_scratch_t scratch;
} cartneigh_neighbor_reduce_t;

/**
 * Bind `receive` to scratch memory with one block per source, and retain the operation and the
 * datatype of `arguments`.
 *
 * @param arguments Describes the result, of at most INT_MAX bytes.
 * @return false if allocation fails; nothing is then retained.
 */
bool cartneigh_neighbor_reduce_bind(cartneigh_neighbor_reduce_t *reduction,
                                    cartneigh_user_buffer_t *receive,
                                    const cartneigh_neighbor_arguments_t *arguments);

/**
 * Reduce the blocks, which must all have arrived, into the user's receive buffer. Leaves that
 * unchanged if there are no sources.
 *
 * @return false if allocation fails.
 */
bool cartneigh_neighbor_reduce_apply(const cartneigh_neighbor_reduce_t *reduction);

/** Release the operation and the datatype, if any. Keeps `reduction->scratch` for reuse. */
void cartneigh_neighbor_reduce_unbind(cartneigh_neighbor_reduce_t *reduction);

#endif

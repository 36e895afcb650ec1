/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Staging of the user buffers of a dense call.
 *
 * Programs access contiguous host memory. Any other buffer is packed to or unpacked from scratch
 * memory: per chunk if a datatype iterator can follow the chunk boundaries, and otherwise as a
 * whole. Where the chunks of a bcast only copy the buffer to or from a publication, they get the
 * iterator instead.
 */

#ifndef CARTNEIGH_STAGING_H
#define CARTNEIGH_STAGING_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"

/** Pack or unpack the first `bytes` of the staged `buffer`, to or from the host memory `packed`. */
void cartneigh_staging_convert_buffer(const cartneigh_dense_buffer_t *buffer, char *packed,
                                      size_t bytes, bool is_pack);

/**
 * Unpack a vector of `bytes` to the output of `call`, which must be staged if it has blocks. If the
 * vector is longer than the output, truncate it and set `call->super.is_truncated`.
 */
void cartneigh_staging_unpack_vector(cartneigh_dense_call_t *call, char *packed, size_t bytes);

/** Copy the input of `call` to `call->own_block`, if it has one; that sets `is_truncated`. */
void cartneigh_staging_copy_own_block(cartneigh_dense_call_t *call);

/**
 * Before the first chunk of `call`: allocate its scratch memory, and pack an input that is staged
 * as a whole. If allocation fails, sets `p2p->error`.
 */
void cartneigh_staging_begin(cartneigh_dense_call_t *call, cartneigh_p2p_t *p2p);

/**
 * The slow path of cartneigh_staging_get_address(), for a staged `buffer`. Packs chunk `index` if
 * `buffer` is the input and is staged per chunk.
 */
char *cartneigh_staging_prepare_chunk(cartneigh_dense_call_t *call,
                                      cartneigh_dense_buffer_t *buffer, size_t index);

/**
 * After chunk `index` of `call`, in order: unpack the output that is complete. After the last
 * chunk, also free the scratch memory.
 *
 * @param max_bytes  The maximum number of bytes to unpack from an output staged as a whole.
 */
void cartneigh_staging_finish_chunk(cartneigh_dense_call_t *call, size_t index, size_t max_bytes);

/** @return Whether `call` needs neither staging nor a copy of a mismatched input. */
static inline bool cartneigh_dense_call_is_unstaged(const cartneigh_dense_call_t *call)
{
    return NULL == call->input.regions && NULL == call->output.regions
           && NULL == call->own_block.type;
}

/** @return Whether a started `call` has scratch memory for only CARTNEIGH_MAX_ACTIVE_CHUNKS chunks.
 */
static inline bool cartneigh_dense_call_is_staged_by_chunk(const cartneigh_dense_call_t *call)
{
    return !cartneigh_dense_call_is_unstaged(call)
           && (call->input.chunk_capacity > 0 || call->output.chunk_capacity > 0);
}

/**
 * Call this once per chunk and buffer, in order of `index`.
 *
 * @param buffer  `&call->input` or `&call->output`.
 * @return The base address of the space of `buffer` in chunk `index`.
 */
static inline char *cartneigh_staging_get_address(cartneigh_dense_call_t *call,
                                                  cartneigh_dense_buffer_t *buffer, size_t index)
{
    return NULL == buffer->regions ? buffer->base + index * call->cached->plan.chunk_stride
                                   : cartneigh_staging_prepare_chunk(call, buffer, index);
}

#endif

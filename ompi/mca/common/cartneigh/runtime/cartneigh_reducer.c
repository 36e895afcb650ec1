/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_reducer.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_pair_reduction.h"

/* A partial result of this size stays in the L1 cache while the operands pass through it. Up to 32
 * KiB are no faster: memcpy() and the operation dominate. */
enum { TILE_BYTES = 8 * 1024 };

/** Temporary memory for one reduction: on the stack if it is small, otherwise from the pool. */
typedef struct {
    alignas(64) char stack_buffer[512];
    cartneigh_scratch_t scratch;
} temporary_t;

/** @return `bytes` of memory, valid until release_temporary(); NULL if allocation fails. */
static inline char *acquire_temporary(temporary_t *temporary, size_t bytes)
{
    temporary->scratch = (cartneigh_scratch_t) {};
    return bytes <= sizeof(temporary->stack_buffer)
               ? temporary->stack_buffer
               : cartneigh_scratch_reserve(&temporary->scratch, bytes);
}

static inline void release_temporary(temporary_t *temporary)
{
    if (NULL != temporary->scratch.data) {
        cartneigh_scratch_release(&temporary->scratch);
    }
}

void cartneigh_reducer_fix_narrow_sums(void)
{
    static const int types[] = {OMPI_OP_BASE_TYPE_INT8_T, OMPI_OP_BASE_TYPE_UINT8_T,
                                OMPI_OP_BASE_TYPE_INT16_T, OMPI_OP_BASE_TYPE_UINT16_T};

    for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
        cartneigh_op_use_base_sum(types[i]);
    }
}

/**
 * Apply a predefined operation to `element_count` gap-free elements at `offset` of each operand.
 */
static inline void reduce_tile(const cartneigh_reducer_t *reducer, char *result,
                               char *const *operands, int operand_count, size_t offset,
                               size_t element_count, bool accumulates)
{
    ompi_datatype_t *type = reducer->type;
    const ptrdiff_t lb = cartneigh_datatype_get_true_lb(type);
    int index = operand_count - 1;

    if (!accumulates && ompi_datatype_is_predefined(type)) {
        index--;
        ompi_3buff_op_reduce(reducer->op, operands[index] + offset, operands[index + 1] + offset,
                             result, (int) element_count, type);
    } else if (!accumulates) {
        cartneigh_copy(result, operands[index] + offset,
                       element_count * cartneigh_datatype_get_size(type));
    }
    while (index-- > 0) {
        ompi_op_reduce(reducer->op, operands[index] + offset - lb, result - lb, element_count,
                       type);
    }
}

/** Apply a predefined operation to a type without gaps. @return false if allocation fails. */
static bool reduce_in_tiles(const cartneigh_reducer_t *reducer, char *result, char *const *operands,
                            int operand_count, size_t bytes, bool accumulates, bool is_aliased)
{
    const size_t size = cartneigh_datatype_get_size(reducer->type);
    const size_t tile_bytes = bytes <= TILE_BYTES ? bytes
                              : size < TILE_BYTES ? TILE_BYTES / size * size
                                                  : size;
    temporary_t temporary;
    char *tile = acquire_temporary(&temporary, is_aliased ? tile_bytes : 0);

    for (size_t offset = 0; NULL != tile && offset < bytes; offset += tile_bytes) {
        const size_t part_bytes = bytes - offset < tile_bytes ? bytes - offset : tile_bytes;

        reduce_tile(reducer, is_aliased ? tile : result + offset, operands, operand_count, offset,
                    part_bytes / size, accumulates);
        if (is_aliased) {
            cartneigh_copy(result + offset, tile, part_bytes);
        }
    }
    release_temporary(&temporary);
    return NULL != tile;
}

/**
 * Apply a user-defined operation to a type without gaps. `result` may alias only the last operand.
 * The operation may write to its first operand, so it gets a private copy.
 *
 * @return false if allocation fails.
 */
static bool reduce_with_user_op(const cartneigh_reducer_t *reducer, char *result,
                                char *const *operands, int operand_count, size_t bytes)
{
    const ompi_datatype_t *type = reducer->type;
    const size_t element_count = bytes / cartneigh_datatype_get_size(type);
    temporary_t temporary;
    char *copy = acquire_temporary(&temporary, bytes);

    if (NULL == copy) {
        return false;
    }
    if (result != operands[operand_count - 1]) {
        cartneigh_copy(result, operands[operand_count - 1], bytes);
    }
    for (int index = operand_count - 2; index >= 0; index--) {
        cartneigh_copy(copy, operands[index], bytes);
        ompi_op_reduce(reducer->op, copy - cartneigh_datatype_get_true_lb(type),
                       result - cartneigh_datatype_get_true_lb(type), element_count, reducer->type);
    }
    release_temporary(&temporary);
    return true;
}

/**
 * Unpack the operands first, since the operation expects the datatype's layout and may access the
 * full extent of each element.
 *
 * @return false if allocation fails.
 */
static bool reduce_unpacked(const cartneigh_reducer_t *reducer, char *result, char *const *operands,
                            int operand_count, size_t bytes)
{
    const ompi_datatype_t *type = reducer->type;
    const ptrdiff_t signed_extent = cartneigh_datatype_get_extent(type);
    const size_t extent = (size_t) labs(signed_extent), size = cartneigh_datatype_get_size(type);
    const size_t max_element_count = 0 == extent                          ? 1
                                     : !ompi_op_is_intrinsic(reducer->op) ? SIZE_MAX
                                     : extent < size                      ? 1
                                                                          : TILE_BYTES / extent + 1;
    const size_t tile_element_count
        = bytes / size < max_element_count ? bytes / size : max_element_count;
    /* The elements ascend or descend from an origin that is aligned as malloc() aligns. */
    const ptrdiff_t span = (ptrdiff_t) (tile_element_count * extent);
    const ptrdiff_t aligned_lb
        = (cartneigh_datatype_get_true_lb(type) - (signed_extent < 0 ? span : 0)) & ~(ptrdiff_t) 63;
    const ptrdiff_t ub
        = cartneigh_datatype_get_true_ub(type) + (signed_extent < 0 ? (ptrdiff_t) extent : span);
    const size_t buffer_bytes = ((size_t) (ub - aligned_lb) + 63) / 64 * 64;
    temporary_t temporary;
    char *memory = acquire_temporary(&temporary, 2 * buffer_bytes);
    if (NULL == memory) {
        return false;
    }
    char *accumulator = memory - aligned_lb, *operand = accumulator + buffer_bytes;
    for (size_t offset = 0; offset < bytes; offset += tile_element_count * size) {
        const size_t element_count = (bytes - offset) / size < tile_element_count
                                         ? (bytes - offset) / size
                                         : tile_element_count;
        const cartneigh_region_t region
            = cartneigh_region_make(0, (cartneigh_count_t) element_count, reducer->type, false);
        cartneigh_iterator_t iterator;
        for (int i = operand_count - 1; i >= 0; i--) {
            cartneigh_iterator_init(&iterator, i == operand_count - 1 ? accumulator : operand,
                                    &region);
            cartneigh_iterator_unpack(&iterator, operands[i] + offset, region.bytes);
            if (i < operand_count - 1) {
                ompi_op_reduce(reducer->op, operand, accumulator, element_count, reducer->type);
            }
        }
        cartneigh_iterator_init(&iterator, accumulator, &region);
        cartneigh_iterator_pack(&iterator, result + offset, region.bytes);
    }
    release_temporary(&temporary);
    return true;
}

static __opal_attribute_noinline__ bool reduce_general(const cartneigh_reducer_t *reducer,
                                                       char *result, char *const *operands,
                                                       int operand_count, size_t bytes,
                                                       bool accumulates, bool is_aliased)
{
    const bool has_gaps = cartneigh_datatype_has_gaps(reducer->type);

    if (!has_gaps && ompi_op_is_intrinsic(reducer->op)) {
        return reduce_in_tiles(reducer, result, operands, operand_count, bytes, accumulates,
                               is_aliased);
    }
    if (cartneigh_reduce_packed_pairs(reducer->op, reducer->type, result, operands, operand_count,
                                      bytes)) {
        return true;
    }
    return has_gaps || (is_aliased && result != operands[operand_count - 1])
               ? reduce_unpacked(reducer, result, operands, operand_count, bytes)
               : reduce_with_user_op(reducer, result, operands, operand_count, bytes);
}

bool cartneigh_reduce(const cartneigh_reducer_t *reducer, char *result, char *const *operands,
                      int operand_count, size_t bytes, bool accumulates)
{
    const ompi_datatype_t *type = reducer->type;
    bool is_aliased = false;

    for (int i = 0; i < operand_count && !accumulates; i++) {
        is_aliased |= result == operands[i];
    }
    if (bytes != cartneigh_datatype_get_size(type) || is_aliased
        || cartneigh_datatype_has_gaps(type) || !ompi_op_is_intrinsic(reducer->op)) {
        return reduce_general(reducer, result, operands, operand_count, bytes, accumulates,
                              is_aliased);
    }
    reduce_tile(reducer, result, operands, operand_count, 0, 1, accumulates);
    return true;
}

bool cartneigh_reduce_consuming(const cartneigh_reducer_t *reducer, char *result, char *operand,
                                size_t bytes)
{
    ompi_datatype_t *type = reducer->type;
    const ptrdiff_t lb = cartneigh_datatype_get_true_lb(type);

    if (cartneigh_datatype_has_gaps(type)) {
        return cartneigh_reduce(reducer, result, (char *[]) {operand, result}, 2, bytes, true);
    }
    ompi_op_reduce(reducer->op, operand - lb, result - lb,
                   bytes / cartneigh_datatype_get_size(type), type);
    return true;
}

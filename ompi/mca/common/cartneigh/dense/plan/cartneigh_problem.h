/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The arguments of a dense call that its plan depends on. */

#ifndef CARTNEIGH_PROBLEM_H
#define CARTNEIGH_PROBLEM_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_collective.h"

#include <stddef.h>

/** The constraint that an operation puts on the order of its operands. */
typedef enum {
    CARTNEIGH_ANY_ORDER,        /**< the result is exact in any order, or there is no operation */
    CARTNEIGH_CONSISTENT_ORDER, /**< any order is valid, if all ranks get the result of the same */
    CARTNEIGH_RANK_ORDER        /**< the operation is not commutative */
} cartneigh_ordering_t;

/**
 * Whether the operation may be applied to parts of the vector. The two values for user-defined
 * operations give plans with the same bracketing, and so bitwise identical results.
 */
typedef enum {
    CARTNEIGH_SPLIT_PREDEFINED_OP, /**< anywhere between units; also if there is no operation */
    CARTNEIGH_SPLIT_USER_OP, /**< an allreduce between units, a reduce_scatter between blocks */
    CARTNEIGH_SPLIT_NEVER    /**< a user-defined operation gets the whole vector at once */
} cartneigh_splitting_t;

/**
 * All fields but `in_place`, `is_staged_by_chunk`, `lacks_shared_memory` and `offsets` are the same
 * on every rank.
 */
typedef struct {
    cartneigh_collective_t collective;
    cartneigh_ordering_t ordering;
    cartneigh_splitting_t splitting;
    int root;      /**< 0 if the collective is not rooted */
    bool in_place; /**< in a reduce_scatter, the input and output spaces must still be disjoint */
    /**
     * The space with all blocks holds only one chunk: cartneigh_block_get_last_chunk_bytes() each.
     */
    bool is_staged_by_chunk;
    /**
     * The node's ranks exchange messages instead of publications. The same on the ranks of a node.
     * The chunks, the internode messages and the bits of the result do not depend on it.
     */
    bool lacks_shared_memory;
    size_t unit_bytes;   /**< the vector is divided only at multiples of this */
    size_t bytes;        /**< of the whole vector */
    const size_t *sizes; /**< bytes of each rank's block; NULL if equal, or without blocks */
    /** Of the blocks in the user's buffer; requires `sizes`. NULL if they are packed. */
    const ptrdiff_t *offsets;
    /**
     * The longest line's part of the vector, if the lines are so unequal that the call has no
     * cached template; otherwise 0. Only cartneigh_cluster_decide() sets it, in its own copy.
     */
    double max_line_fraction;
} cartneigh_problem_t;

/**
 * @return the bytes that a block of `block_bytes` has in each of `chunk_count` chunks but the last.
 */
static inline size_t cartneigh_block_get_chunk_bytes(const cartneigh_problem_t *problem,
                                                     size_t block_bytes, size_t chunk_count)
{
    return block_bytes / problem->unit_bytes / chunk_count * problem->unit_bytes;
}

/** @return the bytes that it has in the last chunk, which are at least as many. */
static inline size_t cartneigh_block_get_last_chunk_bytes(const cartneigh_problem_t *problem,
                                                          size_t block_bytes, size_t chunk_count)
{
    return block_bytes
           - (chunk_count - 1) * cartneigh_block_get_chunk_bytes(problem, block_bytes, chunk_count);
}

enum { CARTNEIGH_MAX_SHORT_BCAST_BYTES = 60 * 1024 };

/**
 * All short bcasts from one root have the same tree and one message per edge, so that they match
 * even if the ranks' counts differ.
 * @return whether `problem` is one.
 */
static inline bool cartneigh_is_short_bcast(const cartneigh_problem_t *problem)
{
    return cartneigh_collective_get_traits(problem->collective)->uses_root_count
           && problem->bytes <= CARTNEIGH_MAX_SHORT_BCAST_BYTES;
}

enum { CARTNEIGH_SIZE_CLASS_COUNT = 256 };

/**
 * Decisions depend on the length of the vector only through its *size class*. Each doubling of the
 * length has four classes, which end at 1.25, 1.5, 1.75 and 2 times a power of 2. The short bcasts
 * are one class.
 * @param problem not empty
 * @param[out] class_bytes the greatest length in the class
 * @return the index of the class, below CARTNEIGH_SIZE_CLASS_COUNT.
 */
static inline unsigned cartneigh_problem_get_size_class(const cartneigh_problem_t *problem,
                                                        size_t *class_bytes)
{
    if (cartneigh_is_short_bcast(problem)) {
        *class_bytes = CARTNEIGH_MAX_SHORT_BCAST_BYTES;
        return 0;
    }
    const unsigned long long last_offset = problem->bytes - 1;
    const unsigned shift = 61 - (unsigned) __builtin_clzll(last_offset | 4);
    *class_bytes = (size_t) ((last_offset >> shift) + 1) << shift;
    return 4 * shift + (unsigned) (last_offset >> shift);
}

/** The division of a vector into chunks. */
typedef struct {
    size_t count;
    size_t bytes; /**< the mean if the vector has blocks, else the maximum */
} cartneigh_chunking_t;

/** @return the fewest chunks of `problem`, which is not empty, of `max_bytes` or one unit each. */
static inline cartneigh_chunking_t
cartneigh_problem_get_chunking(const cartneigh_problem_t *problem, size_t max_bytes)
{
    if (problem->bytes <= max_bytes) {
        return (cartneigh_chunking_t) {1, problem->bytes};
    }
    const size_t unit_count = problem->bytes / problem->unit_bytes;
    const size_t max_unit_count
        = max_bytes > problem->unit_bytes ? max_bytes / problem->unit_bytes : 1;
    const size_t count = (unit_count + max_unit_count - 1) / max_unit_count;
    return (cartneigh_chunking_t) {count,
                                   problem->unit_bytes
                                       * (cartneigh_collective_has_blocks(problem->collective)
                                              ? (unit_count + count - 1) / count
                                              : max_unit_count)};
}

/** @return whether each of the `rank_count` blocks of `problem` starts where the previous ends. */
static inline bool cartneigh_problem_has_packed_blocks(const cartneigh_problem_t *problem,
                                                       int rank_count)
{
    if (NULL == problem->offsets || NULL == problem->sizes) {
        return true;
    }
    for (int rank = 1; rank < rank_count; rank++) {
        if (problem->offsets[rank]
            != problem->offsets[rank - 1] + (ptrdiff_t) problem->sizes[rank - 1]) {
            return false;
        }
    }
    return true;
}

#endif

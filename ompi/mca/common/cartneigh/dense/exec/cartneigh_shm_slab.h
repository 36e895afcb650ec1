/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A slab: shared control blocks that the ranks of a node set up and free together.
 *
 * Each rank has its own slab, with the same number of blocks. One pipeline uses the block with the
 * same index on all ranks; see cartneigh_shm_control.h for the protocol. A rank's slab is freed
 * only after all ranks have closed theirs, since they may still read it.
 */

#ifndef CARTNEIGH_SHM_SLAB_H
#define CARTNEIGH_SHM_SLAB_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

#include <stdatomic.h>

enum {
    CARTNEIGH_SLOT_INLINE_BYTES = OPAL_COMMON_NODEMEM_ALIGN - 2 * sizeof(uint64_t),
    CARTNEIGH_INITIAL_RING_DEPTH = 2,
};

typedef struct {
    /**
     * 1 + the chunk's sequence number. It has all 64 bits because a slot may be unused for any
     * number of chunks, and a wraparound would make it appear current.
     */
    _Atomic uint64_t sequence_number;
    /**
     * The offset of the vector's first byte in the segment, above a cartneigh_slot_flags_t
     * and the length; or CARTNEIGH_SLOT_SPILLED.
     */
    int64_t offset_and_length;
    char data[CARTNEIGH_SLOT_INLINE_BYTES];
} cartneigh_slot_t;

/** Locates a ring of slots. From the high bits: a generation, the offset, and log2 of the depth. */
typedef uint64_t cartneigh_ring_descriptor_t;

enum { CARTNEIGH_RING_GENERATION_SHIFT = 44 };

typedef struct {
    alignas(OPAL_COMMON_NODEMEM_ALIGN) _Atomic uint64_t completed_chunk_count;
    alignas(OPAL_COMMON_NODEMEM_ALIGN / 2) atomic_bool is_writing_to_peer;
    alignas(
        OPAL_COMMON_NODEMEM_ALIGN) _Atomic cartneigh_ring_descriptor_t rings[CARTNEIGH_SLOT_COUNT];
    atomic_bool forbids_peer_writes;
    alignas(OPAL_COMMON_NODEMEM_ALIGN)
        cartneigh_slot_t initial_rings[CARTNEIGH_SLOT_COUNT][CARTNEIGH_INITIAL_RING_DEPTH];
} cartneigh_control_block_t;

/** The blocks are followed by a byte per local rank: see cartneigh_shm_slab_get_providers(). */
typedef struct {
    _Atomic int closed_rank_count;
    cartneigh_control_block_t blocks[];
} cartneigh_slab_memory_t;

typedef struct {
    char *segment;
    cartneigh_slab_memory_t *memory;
    opal_common_nodemem_peer_t *peer; /**< NULL until that rank has a mappable buffer */
} cartneigh_slab_mapping_t;

typedef struct cartneigh_shm_slab_t {
    _Atomic int reference_count;
    int block_count, local_rank_count;
    bool is_connected; /**< set by the owner once all local ranks have connected */
    struct cartneigh_shm_slab_t *next_closed;
    cartneigh_slab_mapping_t own_mapping;
    cartneigh_slab_mapping_t mappings[]; /**< indexed by local rank */
} cartneigh_shm_slab_t;

/** The address by which other local ranks attach a slab. An `offset` of 0 means none. */
typedef struct {
    opal_common_nodemem_address_t segment;
    uint64_t offset;
    bool is_attached; /**< all of them have the segment mapped already */
} cartneigh_slab_address_t;

/**
 * Allocate this rank's slab, with one reference.
 *
 * @param[out] address  For the other local ranks; all zeros on failure.
 * @return NULL if private or shared memory cannot be allocated.
 */
cartneigh_shm_slab_t *cartneigh_shm_slab_create(int block_count, int local_rank_count,
                                                cartneigh_slab_address_t *address);

/**
 * Map the slab of every local rank.
 *
 * @param addresses   One per local rank, each with an offset; not retained.
 * @param local_rank  This rank's index in `addresses`.
 * @return false if a segment cannot be attached.
 */
bool cartneigh_shm_slab_connect(cartneigh_shm_slab_t *slab,
                                const cartneigh_slab_address_t *addresses, int local_rank);

/** Drop a reference, and close `slab` if it was the last. Accepts NULL. Thread-safe; never blocks.
 */
void cartneigh_shm_slab_release(cartneigh_shm_slab_t *slab);

/** Free some closed slabs that all local ranks have closed; if `force`, all closed slabs. */
void cartneigh_shm_slab_sweep(bool force);

/**
 * @param memory  The part of `slab` that belongs to any local rank.
 * @return The providers through which the local rank `reader` can map the buffers of that rank.
 */
static inline _Atomic uint8_t *cartneigh_shm_slab_get_providers(const cartneigh_shm_slab_t *slab,
                                                                cartneigh_slab_memory_t *memory,
                                                                int reader)
{
    return (_Atomic uint8_t *) (memory->blocks + slab->block_count) + reader;
}

/** @return The descriptor of the `depth` slots at `slots` in `segment`. `depth` is a power of 2. */
static inline cartneigh_ring_descriptor_t cartneigh_describe_ring(const char *segment,
                                                                  const cartneigh_slot_t *slots,
                                                                  unsigned depth,
                                                                  uint64_t generation)
{
    return generation << CARTNEIGH_RING_GENERATION_SHIFT
           | (uint64_t) ((const char *) slots - segment) | (uint64_t) __builtin_ctz(depth);
}

/** @return The slot of the chunk `sequence_number` in the `ring` of `segment`. */
static inline cartneigh_slot_t *
cartneigh_get_ring_slot(char *segment, cartneigh_ring_descriptor_t ring, uint64_t sequence_number)
{
    const uint64_t offset
        = ring & ((UINT64_C(1) << CARTNEIGH_RING_GENERATION_SHIFT) - OPAL_COMMON_NODEMEM_ALIGN);
    return (cartneigh_slot_t *) (segment + offset)
           + (sequence_number & ((UINT64_C(1) << ring % 64) - 1));
}

#endif

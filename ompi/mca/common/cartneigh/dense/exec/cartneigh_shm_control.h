/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file One pipeline's publications in shared memory.
 *
 * A chunk has the same *sequence number* on all local ranks. A slot in one of the writer's rings
 * announces a chunk's publication and its location: inline in the slot, in a buffer, in a user's
 * buffer, or spilled to point-to-point. The ranks therefore need to agree only on the control
 * blocks. Each writer takes buffers, and deeper rings if it leads its readers, from its segment
 * independently. It returns the idle ones when any allocation in the process finds the segment
 * full.
 *
 * Readers send no acknowledgment. Each rank counts its completed chunks, and a writer reads those
 * counts only if it cannot otherwise infer that a slot or buffer is free.
 *
 * In all functions, `sequence_number` identifies the chunk and `slot_index`, which is less than
 * CARTNEIGH_SLOT_COUNT, one of its publications. One thread at a time may use a control.
 */

#ifndef CARTNEIGH_SHM_CONTROL_H
#define CARTNEIGH_SHM_CONTROL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_slab.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_problem.h"
#include "opal/class/opal_list.h"
#include "opal/mca/timer/base/base.h"

#include <assert.h>

enum {
    CARTNEIGH_SLOT_PREFETCH_DISTANCE = 4, /**< in chunks, for a reader that lags */
    /** Greater lengths saturate to this value. */
    CARTNEIGH_SLOT_LENGTH_BITS = 16,
    CARTNEIGH_MAX_SLOT_LENGTH = (1 << CARTNEIGH_SLOT_LENGTH_BITS) - 1,
    CARTNEIGH_SLOT_OFFSET_SHIFT = CARTNEIGH_SLOT_LENGTH_BITS + 4,
};

static_assert(CARTNEIGH_MAX_SHORT_BCAST_BYTES < (int) CARTNEIGH_MAX_SLOT_LENGTH,
              "a short bcast needs its length");

#define CARTNEIGH_SLOT_SPILLED INT64_MIN

/** See cartneigh_publication_alias.h. */
typedef enum : uint8_t {
    CARTNEIGH_SLOT_PROVIDER_MASK = 3, /**< the provider of the buffer that it could alias */
    CARTNEIGH_SLOT_IS_ALIAS = 4,      /**< the slot has the address of that buffer */
    CARTNEIGH_SLOT_IS_REPLY = 8,      /**< the data are where the reader expects them */
} cartneigh_slot_flags_t;

/** @return Whether a publication with `flags` needs no shared buffer of its writer. */
static inline bool cartneigh_slot_flags_locate_data(cartneigh_slot_flags_t flags)
{
    return flags > CARTNEIGH_SLOT_PROVIDER_MASK;
}

/** How far a writer may lead its readers. A short lead keeps the data in the caches. */
typedef enum {
    CARTNEIGH_LEAD_SHORT,    /**< a few chunks, and more small ones once a reader has stalled it */
    CARTNEIGH_LEAD_LONG,     /**< many small chunks; for calls that are in flight together */
    CARTNEIGH_LEAD_UNBOUNDED /**< it spills rather than waits; for a rank that polls rarely */
} cartneigh_lead_t;

/** The writer's state for one slot index. */
typedef struct {
    cartneigh_slot_t *ring;
    unsigned depth;
    unsigned refresh_count;  /**< how often it has had to read the readers' counts */
    uint64_t required_count; /**< the ring is idle once all have completed this many chunks */
    struct cartneigh_shm_buffer_t *ring_buffer; /**< NULL for the initial ring */
    struct cartneigh_shm_buffer_t *first_busy, *last_busy, *first_idle;
    size_t busy_count, busy_bytes;
} cartneigh_slot_writer_t;

typedef struct {
    opal_list_item_t super; /**< in a list while `is_listed`, and after it is closed */
    cartneigh_shm_slab_t *slab;
    int block_index;
    cartneigh_lead_t lead; /**< the user may change it between any two calls */
    char *segment;
    cartneigh_control_block_t *block;
    uint64_t min_completed_count; /**< a lower bound of all local ranks' completed_chunk_count */
    /** While it holds memory outside its block, another thread may reclaim that. */
    atomic_bool is_listed, is_locked;
    bool has_stalled;
    uint64_t ring_generation;
    uint64_t stalled_count;   /**< 1 + `min_completed_count` at the last wait */
    opal_timer_t stall_start; /**< the first wait at that count, in cycles */
    cartneigh_slot_writer_t writers[CARTNEIGH_SLOT_COUNT];
} cartneigh_shm_control_t;

/** Register the reclaimer. Call this after opal_common_nodemem_init(). */
void cartneigh_shm_control_init(void);

/** Free all closed controls and slabs, including those that other local ranks may still read. */
void cartneigh_shm_control_fini(void);

/**
 * Create the control for a block of the connected `slab`, which it retains.
 *
 * @param first_number  The first chunk that uses it.
 * @return NULL if allocation fails.
 */
cartneigh_shm_control_t *cartneigh_shm_control_create(cartneigh_shm_slab_t *slab, int block_index,
                                                      uint64_t first_number);

/** Free `shm` once its publications have been read. Accepts NULL. Does not block. */
void cartneigh_shm_control_close(cartneigh_shm_control_t *shm);

/** The slow path of cartneigh_shm_control_open_slot(), with the same parameters and result. */
bool cartneigh_shm_control_acquire(cartneigh_shm_control_t *shm, uint64_t sequence_number,
                                   int slot_index, size_t bytes, char **data);

/** @return The chunk's slot in the current ring of `writer`. */
static inline cartneigh_slot_t *
cartneigh_slot_writer_get_slot(const cartneigh_slot_writer_t *writer, uint64_t sequence_number)
{
    return &writer->ring[sequence_number & (writer->depth - 1)];
}

/**
 * Reserve the chunk's slot, and memory for a publication of `bytes`, until all local ranks have
 * completed the chunk. If `bytes` fit in the slot, a repeated call has no further effect.
 *
 * @param[out] data  Where to write the publication; NULL if it must spill.
 * @return false if earlier chunks still use the slot or the buffers; the caller must retry.
 */
static inline bool cartneigh_shm_control_open_slot(cartneigh_shm_control_t *shm,
                                                   uint64_t sequence_number, int slot_index,
                                                   size_t bytes, char **data)
{
    cartneigh_slot_writer_t *writer = &shm->writers[slot_index];

    if (bytes > CARTNEIGH_SLOT_INLINE_BYTES
        || (opal_using_threads() && atomic_load_explicit(&shm->is_listed, memory_order_acquire))
        || sequence_number >= shm->min_completed_count + writer->depth
        || sequence_number < writer->required_count) {
        return cartneigh_shm_control_acquire(shm, sequence_number, slot_index, bytes, data);
    }
    writer->required_count = sequence_number + 1;
    *data = cartneigh_slot_writer_get_slot(writer, sequence_number)->data;
    return true;
}

/**
 * Make the publication of `bytes` in an open slot visible to its readers.
 *
 * @param is_spilled  Whether the data is sent by point-to-point instead.
 * @param origin      The address that the first byte of the vector would have.
 */
static inline void cartneigh_shm_control_publish(cartneigh_shm_control_t *shm,
                                                 uint64_t sequence_number, int slot_index,
                                                 bool is_spilled, uintptr_t origin, size_t bytes,
                                                 cartneigh_slot_flags_t flags)
{
    const uint64_t offset = origin - (uintptr_t) shm->segment;
    const uint64_t length = bytes < CARTNEIGH_MAX_SLOT_LENGTH ? bytes : CARTNEIGH_MAX_SLOT_LENGTH;
    cartneigh_slot_t *slot
        = cartneigh_slot_writer_get_slot(&shm->writers[slot_index], sequence_number);

    slot->offset_and_length
        = is_spilled ? CARTNEIGH_SLOT_SPILLED
                     : (int64_t) (offset << CARTNEIGH_SLOT_OFFSET_SHIFT
                                  | (uint64_t) flags << CARTNEIGH_SLOT_LENGTH_BITS | length);
    assert(atomic_load_explicit(&slot->sequence_number, memory_order_relaxed) <= sequence_number);
    atomic_store_explicit(&slot->sequence_number, sequence_number + 1, memory_order_release);
}

/**
 * @param prefetches  Whether the writer may be ahead, so that a later chunk's slot is prefetched.
 * @return The chunk's slot if the writer `local_rank` has published it, or else NULL.
 */
static inline const cartneigh_slot_t *
cartneigh_shm_control_poll_slot(const cartneigh_shm_control_t *shm, int local_rank,
                                uint64_t sequence_number, int slot_index, bool prefetches)
{
    const cartneigh_slab_mapping_t *mapping = &shm->slab->mappings[local_rank];
    _Atomic cartneigh_ring_descriptor_t *current_ring
        = &mapping->memory->blocks[shm->block_index].rings[slot_index];
    const cartneigh_ring_descriptor_t ring
        = atomic_load_explicit(current_ring, memory_order_acquire);
    cartneigh_slot_t *slot = cartneigh_get_ring_slot(mapping->segment, ring, sequence_number);

    /* If the ring has been replaced meanwhile, its memory may hold anything. */
    if (sequence_number + 1 != atomic_load_explicit(&slot->sequence_number, memory_order_acquire)
        || ring != atomic_load_explicit(current_ring, memory_order_relaxed)) {
        return NULL;
    }
    if (prefetches) {
        __builtin_prefetch(cartneigh_get_ring_slot(
            mapping->segment, ring, sequence_number + CARTNEIGH_SLOT_PREFETCH_DISTANCE));
    }
    return slot;
}

/**
 * For a writer that may be ahead: prefetch a later chunk's slot for exclusive access, if its
 * previous readers are known to have finished with it. The chunk's own slot is open.
 */
static inline __opal_attribute_always_inline__ void
cartneigh_shm_control_prefetch_for_write(const cartneigh_shm_control_t *shm,
                                         uint64_t sequence_number, int slot_index)
{
    const cartneigh_slot_writer_t *writer = &shm->writers[slot_index];
    const uint64_t later_number = sequence_number + 2 * CARTNEIGH_SLOT_PREFETCH_DISTANCE;

    if (later_number < shm->min_completed_count + writer->depth) {
#ifdef __x86_64__
        /* The builtin gives a read prefetch, unless the whole build requires PRFCHW. */
        __asm__ volatile("prefetchw %0"
                         :
                         : "m"(*(char *) cartneigh_slot_writer_get_slot(writer, later_number)));
#else
        __builtin_prefetch(cartneigh_slot_writer_get_slot(writer, later_number), 1);
#endif
    }
}

/**
 * @param slot  A slot that `local_rank` has published, and that is not spilled.
 * @return The publication's origin in this rank's address space.
 */
static inline uintptr_t cartneigh_shm_control_get_origin(const cartneigh_shm_control_t *shm,
                                                         int local_rank,
                                                         const cartneigh_slot_t *slot)
{
    return (uintptr_t) shm->slab->mappings[local_rank].segment
           + (uintptr_t) (slot->offset_and_length >> CARTNEIGH_SLOT_OFFSET_SHIFT);
}

/** @return The flags in `slot`, which is not spilled. */
static inline cartneigh_slot_flags_t cartneigh_slot_get_flags(const cartneigh_slot_t *slot)
{
    return (cartneigh_slot_flags_t) (slot->offset_and_length >> CARTNEIGH_SLOT_LENGTH_BITS
                                     & (CARTNEIGH_SLOT_PROVIDER_MASK | CARTNEIGH_SLOT_IS_ALIAS
                                        | CARTNEIGH_SLOT_IS_REPLY));
}

/** @return The number of chunks that `local_rank` has completed, without a gap. */
static inline uint64_t cartneigh_shm_control_read_completed(const cartneigh_shm_control_t *shm,
                                                            int local_rank)
{
    return atomic_load_explicit(
        &shm->slab->mappings[local_rank].memory->blocks[shm->block_index].completed_chunk_count,
        memory_order_acquire);
}

/** @return The saturated length in `slot`, which is not spilled. It is exact in a short bcast. */
static inline size_t cartneigh_slot_get_length(const cartneigh_slot_t *slot)
{
    return (size_t) (slot->offset_and_length & CARTNEIGH_MAX_SLOT_LENGTH);
}

/** End the write that cartneigh_shm_control_begin_peer_write() has begun. */
static inline void cartneigh_shm_control_end_peer_write(cartneigh_shm_control_t *shm)
{
    atomic_store_explicit(&shm->block->is_writing_to_peer, false, memory_order_release);
}

/** Begin a write to the user's buffer of `local_rank`. @return false if that has forbidden it. */
bool cartneigh_shm_control_begin_peer_write(cartneigh_shm_control_t *shm, int local_rank);

/** After a failure, forbid writes to this rank's buffers. @return false while one is in progress.
 */
bool cartneigh_shm_control_forbid_peer_writes(cartneigh_shm_control_t *shm);

/** Record that all local ranks are known to have completed the first `chunk_count` chunks. */
static inline void cartneigh_shm_control_note_all_completed(cartneigh_shm_control_t *shm,
                                                            uint64_t chunk_count)
{
    shm->min_completed_count
        = chunk_count > shm->min_completed_count ? chunk_count : shm->min_completed_count;
}

/** Announce that this rank no longer reads the publications of the first `chunk_count` chunks. */
static inline void cartneigh_shm_control_set_completed(cartneigh_shm_control_t *shm,
                                                       uint64_t chunk_count)
{
    assert(atomic_load_explicit(&shm->block->completed_chunk_count, memory_order_relaxed)
           <= chunk_count);
    atomic_store_explicit(&shm->block->completed_chunk_count, chunk_count, memory_order_release);
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A single-producer, single-consumer queue of cells in shared memory.
 *
 * A cell begins with a 64-bit header that holds its sequence number and 32 bits for the ring's
 * user. So the reader polls one cache line, and finds a small message in that same line. The reader
 * publishes its count of consumed cells in a separate cache line, which the writer loads only when
 * it runs out of cells. No function here blocks.
 */

#ifndef CARTNEIGH_RING_H
#define CARTNEIGH_RING_H

#include "ompi_config.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

#include <assert.h>
#include <stdatomic.h>

/** The location and geometry of a ring in the writer's segment. */
typedef struct {
    uint64_t offset;
    uint32_t stride, cell_count;
} cartneigh_ring_address_t;

/** The private state of the writer or the reader. Zero-initialized, it means no ring. */
typedef struct {
    char *first_cell;
    uint32_t stride, cell_count; /**< `stride` is in bytes; `cell_count` is a power of 2 */
    uint32_t position;           /**< the count of cells written or read, which wraps */
    uint32_t limit;              /**< the writer's cached position at which the ring is full */
} cartneigh_ring_t;

enum {
    CARTNEIGH_CELL_HEADER_BYTES = sizeof(uint64_t),
    /* Cells are returned in batches, so that both ends seldom access the consumed count. */
    CARTNEIGH_RING_BATCH_SIZE = 8,
    CARTNEIGH_MIN_CELL_COUNT = 2 * CARTNEIGH_RING_BATCH_SIZE,
};

/**
 * Create the writer's end of a ring. Close it with cartneigh_ring_close().
 *
 * @param stride The size of a cell with its header; a multiple of the cache line size.
 * @param cell_count A power of 2, at least CARTNEIGH_MIN_CELL_COUNT.
 * @param[out] address For the reader's cartneigh_ring_open().
 * @return false if the segment lacks space; `ring` is then unchanged.
 */
bool cartneigh_ring_create(cartneigh_ring_t *ring, uint32_t stride, uint32_t cell_count,
                           cartneigh_ring_address_t *address);

/**
 * Open the reader's end of the ring at `address`. Close it with cartneigh_ring_close().
 *
 * @param segment The base of the reader's mapping of the writer's segment.
 */
void cartneigh_ring_open(cartneigh_ring_t *ring, char *segment,
                         const cartneigh_ring_address_t *address);

/** Release this end's reference. The writer reuses the memory once both ends have done so. */
void cartneigh_ring_close(const cartneigh_ring_t *ring);

/** @return The address of the reader's published position in shared memory. */
static inline _Atomic uint32_t *cartneigh_ring_get_consumed_count(const cartneigh_ring_t *ring)
{
    return (_Atomic uint32_t *) (ring->first_cell - OPAL_COMMON_NODEMEM_ALIGN);
}

/** @return The address of the header of the cell at `ring->position`. */
static inline char *cartneigh_ring_get_cell(const cartneigh_ring_t *ring)
{
    return ring->first_cell + (size_t) (ring->position & (ring->cell_count - 1)) * ring->stride;
}

/** Writer only. @return The number of cells that are known to be free. */
static inline uint32_t cartneigh_ring_get_free_count(const cartneigh_ring_t *ring)
{
    return ring->limit - ring->position;
}

/** Writer only. Add the cells that the reader has returned to the free count. */
static inline void cartneigh_ring_update_free_count(cartneigh_ring_t *ring)
{
    ring->limit
        = ring->cell_count
          + atomic_load_explicit(cartneigh_ring_get_consumed_count(ring), memory_order_acquire);
}

/**
 * Writer only. Make the free cell at `ring->position` visible to the reader, with release ordering.
 *
 * @param descriptor The value for cartneigh_ring_peek() to return.
 */
static inline void cartneigh_ring_publish(cartneigh_ring_t *ring, uint32_t descriptor)
{
    _Atomic uint64_t *header = (_Atomic uint64_t *) cartneigh_ring_get_cell(ring);
    assert(cartneigh_ring_get_free_count(ring) > 0);
    atomic_store_explicit(header, ++ring->position | (uint64_t) descriptor << 32,
                          memory_order_release);
}

/**
 * Reader only. Poll the next cell without consuming it.
 *
 * @param[out] descriptor As published; undefined if `ring` is empty.
 * @return The cell, valid until cartneigh_ring_consume(); NULL if `ring` is empty.
 */
static inline const char *cartneigh_ring_peek(const cartneigh_ring_t *ring, uint32_t *descriptor)
{
    char *cell = cartneigh_ring_get_cell(ring);
    const uint64_t header = atomic_load_explicit((_Atomic uint64_t *) cell, memory_order_acquire);
    *descriptor = (uint32_t) (header >> 32);
    return (uint32_t) header == ring->position + 1 ? cell : NULL;
}

/** Reader only. Advance past the peeked cell, which returns to the writer with its batch. */
static inline void cartneigh_ring_consume(cartneigh_ring_t *ring)
{
    if (0 == ++ring->position % CARTNEIGH_RING_BATCH_SIZE) {
        atomic_store_explicit(cartneigh_ring_get_consumed_count(ring), ring->position,
                              memory_order_release);
    }
}

#endif

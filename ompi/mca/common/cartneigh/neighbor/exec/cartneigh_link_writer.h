/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The writing end of a link (see cartneigh_link_format.h).
 *
 * The ring and the data buffer grow with the size of the records and with the reader's lag. If the
 * segment is full they stay as they are, so the writer never waits for another user's memory. No
 * function blocks. Unless stated otherwise, the caller holds `writer->lock`.
 */

#ifndef CARTNEIGH_LINK_WRITER_H
#define CARTNEIGH_LINK_WRITER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_format.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_nontemporal_copy.h"

enum {
    CARTNEIGH_MAX_INLINE_RECORD = 512 - CARTNEIGH_CELL_DATA_OFFSET,
    /* The PML sends a block of 4 KiB eagerly, so its sender can run far ahead. */
    CARTNEIGH_MAX_EAGER_RECORD = 4 * 1024 + 64,
    /* From 8 to 64 KiB the two copies dominate, not this size. */
    CARTNEIGH_MAX_CHUNK_BYTES = 32 * 1024,
};

/** Initially zero. */
typedef struct {
    cartneigh_ring_t ring;
    atomic_bool lock;
    atomic_bool is_active; /**< messages use the link, and never again the PML */
    bool is_congested;     /**< as last read from `control` */
    int retry_countdown;   /**< allocations to skip after one has failed */

    /* The data buffer. Positions count bytes, and continue from one buffer to the next. */
    _Atomic size_t max_buffered_record; /**< 0 without a buffer */
    size_t growth_threshold;            /**< a longer message needs a larger buffer */
    char *buffer;
    size_t buffer_offset, capacity;
    uint64_t first_position, position, consumed_position;

    cartneigh_link_control_t *control; /**< NULL until the link is proposed */
    size_t control_offset;
    uint64_t pml_message_count;
    atomic_int stream_count; /**< incomplete streams */
    cartneigh_store_policy_t store_policy;
    atomic_bool is_segment_full; /**< the last cartneigh_link_ensure_buffer() could not allocate */
    atomic_bool has_mapping_failed; /**< the reader could not map a buffer of this process */
} cartneigh_link_writer_t;

/** Needs no lock. @return Whether messages use the link. */
static inline bool cartneigh_link_is_active(const cartneigh_link_writer_t *writer)
{
    return atomic_load_explicit(&writer->is_active, memory_order_relaxed);
}

/** Activate the inactive `writer` if its reader has accepted the link. @return Whether it has. */
bool cartneigh_link_activate(cartneigh_link_writer_t *writer);

/**
 * Count a message that the inactive `writer` leaves to the PML, and create the link if it is due.
 *
 * @return The address to send with that message, for cartneigh_link_accept().
 */
cartneigh_link_address_t cartneigh_link_propose(cartneigh_link_writer_t *writer);

/** The slow path of cartneigh_link_reserve(). */
void cartneigh_link_grow(cartneigh_link_writer_t *writer, size_t size);

/** Enlarge the cells or the data buffer for a message of `size` bytes, as far as possible. */
static inline void cartneigh_link_reserve(cartneigh_link_writer_t *writer, size_t size)
{
    if (OPAL_UNLIKELY(size > (size <= CARTNEIGH_MAX_INLINE_RECORD
                                  ? cartneigh_link_get_cell_capacity(&writer->ring)
                                  : writer->growth_threshold))) {
        cartneigh_link_grow(writer, size);
    }
}

/** Needs no lock. @return Whether `writer` has a data buffer. */
static inline bool cartneigh_link_has_buffer(const cartneigh_link_writer_t *writer)
{
    return 0 != atomic_load_explicit(&writer->max_buffered_record, memory_order_relaxed);
}

/**
 * Allocate a data buffer for messages of `size` bytes if the active `writer` has none. Acquires the
 * lock itself.
 *
 * @return Whether `writer` has a data buffer.
 */
bool cartneigh_link_ensure_buffer(cartneigh_link_writer_t *writer, size_t size);

/** @return The size of the largest record that `writer` can claim; at least 96. */
static inline size_t cartneigh_link_get_max_record(const cartneigh_link_writer_t *writer)
{
    const size_t size = atomic_load_explicit(&writer->max_buffered_record, memory_order_relaxed);
    return 0 != size ? size : cartneigh_link_get_cell_capacity(&writer->ring);
}

/** @return Whether the data buffer has at least `size` free bytes. */
bool cartneigh_link_has_space(cartneigh_link_writer_t *writer, size_t size);

/** @return Whether the reader asks for no data before their receive has started. */
static inline bool cartneigh_link_is_congested(cartneigh_link_writer_t *writer)
{
    if (OPAL_UNLIKELY(writer->is_congested)) {
        writer->is_congested
            = atomic_load_explicit(&writer->control->is_congested, memory_order_relaxed);
    }
    return writer->is_congested;
}

/** The slow path of cartneigh_link_claim(). */
char *cartneigh_link_claim_slowly(cartneigh_link_writer_t *writer, size_t size);

/**
 * Find memory for the next record. A claim that is not published has no effect.
 *
 * @param size At most cartneigh_link_get_max_record().
 * @return `size` writable bytes; NULL until the reader has consumed earlier records.
 */
static inline char *cartneigh_link_claim(cartneigh_link_writer_t *writer, size_t size)
{
    /* The last cell is reserved for CARTNEIGH_RECORD_REDIRECT. */
    if (cartneigh_ring_get_free_count(&writer->ring) > 1
        && size <= cartneigh_link_get_cell_capacity(&writer->ring)) {
        return cartneigh_ring_get_cell(&writer->ring) + CARTNEIGH_CELL_DATA_OFFSET;
    }
    return cartneigh_link_claim_slowly(writer, size);
}

/** Store the location of the claimed `size` bytes of the data buffer in `cell`, and take them. */
void cartneigh_link_commit_buffer(cartneigh_link_writer_t *writer, cartneigh_cell_t *cell,
                                  size_t size);

/**
 * Take ownership of the lines of the next cell that a record with `size` inline bytes would use.
 * Its stores then do not wait for them, unless the reader has polled that cell in between.
 */
static inline __opal_attribute_always_inline__ void
cartneigh_link_prefetch_next_cell(const cartneigh_link_writer_t *writer, size_t size)
{
    const char *cell = cartneigh_ring_get_cell(&writer->ring);
    for (size_t offset = 0; offset < CARTNEIGH_CELL_DATA_OFFSET + size;
         offset += CARTNEIGH_LINK_LINE_BYTES) {
#ifdef __x86_64__
        /* The built-in function emits this only with -mprfchw. Older processors ignore it. */
        __asm__ volatile("prefetchw %a0" : : "p"(cell + offset));
#else
        __builtin_prefetch(cell + offset, 1);
#endif
    }
}

/** Make the claimed record of `size` bytes visible to the reader. */
static inline void cartneigh_link_publish(cartneigh_link_writer_t *writer,
                                          const cartneigh_message_key_t *key,
                                          cartneigh_record_kind_t kind, size_t size)
{
    cartneigh_cell_t *cell = (cartneigh_cell_t *) cartneigh_ring_get_cell(&writer->ring);
    const bool is_inline = size <= cartneigh_link_get_cell_capacity(&writer->ring);
    if (!is_inline) {
        cartneigh_link_commit_buffer(writer, cell, size);
    }
    cell->key.comm_id[0] = key->comm_id[0];
    cell->key.comm_id[1] = key->comm_id[1];
    cell->key.message_id = key->message_id;
    cartneigh_ring_publish(&writer->ring, (uint32_t) size * CARTNEIGH_RECORD_KIND_COUNT + kind);
    cartneigh_link_prefetch_next_cell(writer, is_inline ? size : 0);
}

/** Return the data buffer to the segment if it holds no record. @return Whether it did. */
bool cartneigh_link_release_idle_buffer(cartneigh_link_writer_t *writer);

#endif

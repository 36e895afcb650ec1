/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file What the writer and the reader of a link share.
 *
 * A link carries the records of all communicators and requests from one process to another on its
 * node. It consists of a control block, a ring with one cell per record and, while records are too
 * large for a cell, a circular data buffer. All three are in the writer's segment.
 */

#ifndef CARTNEIGH_LINK_FORMAT_H
#define CARTNEIGH_LINK_FORMAT_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_ring.h"
#include "opal/mca/threads/thread_usage.h"

/** Identifies the message that a record belongs to. Records with equal keys stay in order. */
typedef struct {
    uint64_t comm_id[2];
    uint64_t message_id; /**< the tag and the call's number; 0 in the link's own records */
} cartneigh_message_key_t;

/*
 * Keys are accessed word by word. A wider load of a key that was just built would wait for all
 * earlier stores, including those to shared memory that miss the cache.
 */
static inline bool cartneigh_message_key_equals(const cartneigh_message_key_t *first,
                                                const cartneigh_message_key_t *second)
{
    return first->message_id == second->message_id && first->comm_id[1] == second->comm_id[1]
           && first->comm_id[0] == second->comm_id[0];
}

typedef enum {
    CARTNEIGH_RECORD_WHOLE,         /**< a complete message */
    CARTNEIGH_RECORD_LONG,          /**< begins a message that is sent as a stream */
    CARTNEIGH_RECORD_CHUNK,         /**< a part of a stream */
    CARTNEIGH_RECORD_MATCHED_CHUNK, /**< likewise, if the receiver is known to be reading it */
    CARTNEIGH_RECORD_REDIRECT,      /**< the link's own: the address of the next ring */
    CARTNEIGH_RECORD_RELEASE,       /**< the link's own: a data buffer for the reader to release */
    CARTNEIGH_RECORD_KIND_COUNT = 8 /* a cell's descriptor is size * this value + kind */
} cartneigh_record_kind_t;

typedef struct {
    uint64_t ring_header;
    cartneigh_message_key_t key;
    union {
        char data[16]; /**< up to the end of the cell */
        cartneigh_ring_address_t next_ring;
        struct {
            uint64_t offset;       /**< in the segment */
            uint64_t end_position; /**< in the sequence of all bytes of the data buffers */
        } buffered;
    };
} cartneigh_cell_t;

enum {
    CARTNEIGH_CELL_DATA_OFFSET = offsetof(cartneigh_cell_t, data),
    CARTNEIGH_LINK_LINE_BYTES = 64 /**< a cache line */
};

/** Lives as long as the writer's segment. */
typedef struct {
    cartneigh_ring_address_t first_ring;
    atomic_bool is_accepted;  /**< the reader polls the ring */
    atomic_bool is_congested; /**< the reader holds too many unexpected records */
    /** 0 until the writer stops using the PML; then 1 + the number of messages that it sent. */
    _Atomic uint64_t pml_message_end;

    /** The `end_position` of the last buffered record that the reader has consumed. */
    alignas(OPAL_COMMON_NODEMEM_ALIGN) _Atomic uint64_t consumed_position;
} cartneigh_link_control_t;

/** Proposes a link to its reader. `segment.pid` is 0 if there is none. */
typedef struct {
    opal_common_nodemem_address_t segment;
    uint64_t control_offset;
} cartneigh_link_address_t;

/** @return The size of the largest record that a cell of `ring` holds itself. */
static inline size_t cartneigh_link_get_cell_capacity(const cartneigh_ring_t *ring)
{
    return ring->stride - (size_t) CARTNEIGH_CELL_DATA_OFFSET;
}

/**
 * Try to acquire one end of a link. This also fails in a call that opal_progress() has nested in
 * the holder, so it is needed without threads too.
 *
 * @return Whether the caller now holds `lock`.
 */
static inline bool cartneigh_link_try_lock(atomic_bool *lock)
{
    if (OPAL_UNLIKELY(atomic_load_explicit(lock, memory_order_relaxed))) {
        return false;
    }
    if (opal_using_threads()) {
        return !atomic_exchange_explicit(lock, true, memory_order_acquire);
    }
    atomic_store_explicit(lock, true, memory_order_relaxed);
    return true;
}

/** Release `lock`, which the caller holds. */
static inline void cartneigh_link_unlock(atomic_bool *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The reading end of a link (see cartneigh_link_format.h).
 *
 * A receiver asks for a record by its key. Records with other keys that precede it are copied to
 * private memory as *unexpected* records, so that no call waits for another. No function blocks.
 * Unless stated otherwise, the caller holds `reader->lock`.
 */

#ifndef CARTNEIGH_LINK_READER_H
#define CARTNEIGH_LINK_READER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_format.h"
#include "opal/mca/smsc/smsc.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

struct cartneigh_unexpected_record_t;
struct cartneigh_record_list_t;

/** Initially zero. */
typedef struct {
    cartneigh_ring_t ring;
    atomic_bool lock;
    bool is_pml_drained; /**< all further messages arrive on the link */
    bool is_congested;
    bool lacks_single_copy;
    atomic_bool has_abandoned_stream; /**< so a matched chunk may never be asked for */
    size_t unexpected_bytes;
    char *segment;
    cartneigh_link_control_t *control;                  /**< NULL until the link is accepted */
    struct cartneigh_record_list_t *unexpected_records; /**< a hash table, or NULL */
    uint64_t pml_message_count;
    mca_smsc_endpoint_t *smsc_endpoint; /**< NULL until the first single copy */
    opal_common_nodemem_peer_t *peer;   /**< NULL until the first mapped stream */
} cartneigh_link_reader_t;

/** A record that is valid until it is consumed, or the lock is released. */
typedef struct {
    const char *data;
    size_t size;
    cartneigh_record_kind_t kind;
    uint64_t end_position; /**< 0 unless the record is in the data buffer */
    struct cartneigh_unexpected_record_t **unexpected; /**< its link in a list, or NULL */
} cartneigh_record_t;

typedef enum {
    CARTNEIGH_RECORD_FOUND,
    CARTNEIGH_RECORD_MISSING,
    CARTNEIGH_RECORD_OUT_OF_MEMORY /**< an unexpected record could not be stored */
} cartneigh_record_search_t;

/**
 * Count a message that has arrived through the PML, and accept the link that it proposes, if its
 * segment can be mapped.
 */
void cartneigh_link_accept(cartneigh_link_reader_t *reader,
                           const cartneigh_link_address_t *address);

/** @return Whether a message that is not on the link may still arrive through the PML. */
static inline bool cartneigh_link_expects_pml(cartneigh_link_reader_t *reader)
{
    if (OPAL_UNLIKELY(!reader->is_pml_drained) && NULL != reader->control) {
        reader->is_pml_drained
            = 1 + reader->pml_message_count
              == atomic_load_explicit(&reader->control->pml_message_end, memory_order_relaxed);
    }
    return !reader->is_pml_drained;
}

/** @return The record in `cell`, which cartneigh_ring_peek() has returned with `descriptor`. */
static inline cartneigh_record_t cartneigh_link_decode_cell(const cartneigh_link_reader_t *reader,
                                                            const cartneigh_cell_t *cell,
                                                            uint32_t descriptor)
{
    enum { MAX_PREFETCH_BYTES = 1024 };
    cartneigh_record_t record
        = {.data = (const char *) cell + CARTNEIGH_CELL_DATA_OFFSET,
           .size = descriptor / CARTNEIGH_RECORD_KIND_COUNT,
           .kind = (cartneigh_record_kind_t) (descriptor % CARTNEIGH_RECORD_KIND_COUNT)};
    if (record.size > cartneigh_link_get_cell_capacity(&reader->ring)) {
        record.data = reader->segment + cell->buffered.offset;
        record.end_position = cell->buffered.end_position;
    }
    /* Overlap the first cache misses. The hardware's prefetcher follows the rest. */
    for (size_t offset = CARTNEIGH_LINK_LINE_BYTES / 2;
         offset < record.size && offset < MAX_PREFETCH_BYTES; offset += CARTNEIGH_LINK_LINE_BYTES) {
        __builtin_prefetch(record.data + offset);
    }
    return record;
}

/** The slow path of cartneigh_link_find(). */
cartneigh_record_search_t cartneigh_link_search(cartneigh_link_reader_t *reader,
                                                const cartneigh_message_key_t *key,
                                                cartneigh_record_t *record);

/**
 * Find the oldest record with `key` on the accepted link of `reader`.
 *
 * @param[out] record Set if the result is CARTNEIGH_RECORD_FOUND.
 */
static inline cartneigh_record_search_t cartneigh_link_find(cartneigh_link_reader_t *reader,
                                                            const cartneigh_message_key_t *key,
                                                            cartneigh_record_t *record)
{
    if (OPAL_LIKELY(0 == reader->unexpected_bytes)) {
        uint32_t descriptor;
        const cartneigh_cell_t *cell
            = (const cartneigh_cell_t *) cartneigh_ring_peek(&reader->ring, &descriptor);
        if (NULL == cell) {
            return CARTNEIGH_RECORD_MISSING;
        }
        if (OPAL_LIKELY(cartneigh_message_key_equals(&cell->key, key))) {
            *record = cartneigh_link_decode_cell(reader, cell, descriptor);
            return CARTNEIGH_RECORD_FOUND;
        }
    }
    return cartneigh_link_search(reader, key, record);
}

/** The slow path of cartneigh_link_consume(). */
void cartneigh_link_remove_unexpected(cartneigh_link_reader_t *reader,
                                      struct cartneigh_unexpected_record_t **link);

/** Remove `record`, the result of the last cartneigh_link_find(). */
static inline void cartneigh_link_consume(cartneigh_link_reader_t *reader,
                                          const cartneigh_record_t *record)
{
    if (OPAL_UNLIKELY(NULL != record->unexpected)) {
        cartneigh_link_remove_unexpected(reader, record->unexpected);
        return;
    }
    if (0 != record->end_position) {
        atomic_store_explicit(&reader->control->consumed_position, record->end_position,
                              memory_order_release);
    }
    cartneigh_ring_consume(&reader->ring);
}

/** Drop the records that have arrived for the communicator `comm_id`; for all if it is NULL. */
void cartneigh_link_discard_records(cartneigh_link_reader_t *reader, const uint64_t *comm_id);

/** Free the private memory of `reader`, which no call may be using. Needs no lock. */
void cartneigh_link_reader_fini(cartneigh_link_reader_t *reader);

#endif

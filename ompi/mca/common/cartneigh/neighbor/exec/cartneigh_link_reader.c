/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_reader.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "opal/util/proc.h"

#include <stdlib.h>
#include <string.h>

/* Beyond MAX_UNEXPECTED_BYTES the writer waits for each receive, which bounds the lists too. */
enum { BUCKET_BITS = 9, BUCKET_COUNT = 1 << BUCKET_BITS, MAX_UNEXPECTED_BYTES = 1024 * 1024 };

typedef struct cartneigh_unexpected_record_t {
    struct cartneigh_unexpected_record_t *next;
    cartneigh_message_key_t key;
    size_t capacity; /**< of the pooled buffer that begins with this structure */
    uint32_t size;
    cartneigh_record_kind_t kind;
    char data[];
} unexpected_record_t;

/** Oldest first. */
typedef struct cartneigh_record_list_t {
    unexpected_record_t *first, **last; /**< `last` is valid if `first` is not NULL */
} record_list_t;

void cartneigh_link_accept(cartneigh_link_reader_t *reader, const cartneigh_link_address_t *address)
{
    reader->pml_message_count++;
    if (NULL != reader->control || 0 == address->segment.pid) {
        return;
    }
    reader->segment = opal_common_nodemem_attach(&address->segment, OPAL_PROC_MY_NAME.vpid);
    if (NULL != reader->segment) {
        atomic_thread_fence(memory_order_acquire);
        reader->control = (cartneigh_link_control_t *) (reader->segment + address->control_offset);
        cartneigh_ring_open(&reader->ring, reader->segment, &reader->control->first_ring);
        atomic_store_explicit(&reader->control->is_accepted, true, memory_order_relaxed);
    }
}

static record_list_t *get_list(const cartneigh_link_reader_t *reader,
                               const cartneigh_message_key_t *key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    const uint64_t hash
        = ((key->comm_id[0] ^ key->comm_id[1]) * golden_ratio + key->message_id) * golden_ratio;

    return &reader->unexpected_records[hash >> (64 - BUCKET_BITS)];
}

static void set_unexpected_bytes(cartneigh_link_reader_t *reader, size_t bytes)
{
    const bool is_congested = bytes > MAX_UNEXPECTED_BYTES / (reader->is_congested ? 2 : 1);

    reader->unexpected_bytes = bytes;
    if (is_congested != reader->is_congested) {
        reader->is_congested = is_congested;
        atomic_store_explicit(&reader->control->is_congested, is_congested, memory_order_relaxed);
    }
}

/** Copy `record` to private memory. @return false if allocation fails. */
static bool add_unexpected(cartneigh_link_reader_t *reader, const cartneigh_message_key_t *key,
                           const cartneigh_record_t *record)
{
    cartneigh_scratch_t memory = {};

    if (NULL == reader->unexpected_records) {
        reader->unexpected_records = calloc(BUCKET_COUNT, sizeof(record_list_t));
    }
    if (NULL == reader->unexpected_records
        || NULL == cartneigh_scratch_grow(&memory, sizeof(unexpected_record_t) + record->size)) {
        return false;
    }
    unexpected_record_t *copy = (unexpected_record_t *) memory.data;
    record_list_t *list = get_list(reader, key);
    *copy = (unexpected_record_t) {.key = *key,
                                   .capacity = memory.capacity,
                                   .size = (uint32_t) record->size,
                                   .kind = record->kind};
    memcpy(copy->data, record->data, record->size);
    *(NULL == list->first ? &list->first : list->last) = copy;
    list->last = &copy->next;
    set_unexpected_bytes(reader, reader->unexpected_bytes + memory.capacity);
    if (cartneigh_counters_are_observed()) {
        cartneigh_counter_set_add(&cartneigh_neighbor_counters, CARTNEIGH_BYTES_UNEXPECTED,
                                  record->size);
    }
    return true;
}

void cartneigh_link_remove_unexpected(cartneigh_link_reader_t *reader, unexpected_record_t **link)
{
    unexpected_record_t *record = *link;

    *link = record->next;
    if (NULL == record->next) {
        get_list(reader, &record->key)->last = link;
    }
    set_unexpected_bytes(reader, reader->unexpected_bytes - record->capacity);
    cartneigh_scratch_release(&(cartneigh_scratch_t) {(char *) record, record->capacity});
}

static bool find_unexpected(const cartneigh_link_reader_t *reader,
                            const cartneigh_message_key_t *key, cartneigh_record_t *record)
{
    for (unexpected_record_t **link = &get_list(reader, key)->first; NULL != *link;
         link = &(*link)->next) {
        if (cartneigh_message_key_equals(&(*link)->key, key)) {
            *record = (cartneigh_record_t) {.data = (*link)->data,
                                            .size = (*link)->size,
                                            .kind = (*link)->kind,
                                            .unexpected = link};
            return true;
        }
    }
    return false;
}

static void follow_redirect(cartneigh_link_reader_t *reader, const cartneigh_cell_t *cell)
{
    const cartneigh_ring_address_t address = cell->next_ring;

    cartneigh_ring_close(&reader->ring);
    cartneigh_ring_open(&reader->ring, reader->segment, &address);
}

cartneigh_record_search_t cartneigh_link_search(cartneigh_link_reader_t *reader,
                                                const cartneigh_message_key_t *key,
                                                cartneigh_record_t *record)
{
    const cartneigh_cell_t *cell;
    uint32_t descriptor;

    if (reader->unexpected_bytes > 0 && find_unexpected(reader, key, record)) {
        return CARTNEIGH_RECORD_FOUND;
    }
    while (NULL
           != (cell = (const cartneigh_cell_t *) cartneigh_ring_peek(&reader->ring, &descriptor))) {
        *record = cartneigh_link_decode_cell(reader, cell, descriptor);
        if (CARTNEIGH_RECORD_REDIRECT == record->kind) {
            follow_redirect(reader, cell);
            continue;
        }
        if (CARTNEIGH_RECORD_RELEASE == record->kind) {
            opal_common_nodemem_release(reader->segment + cell->buffered.offset);
        } else if (cartneigh_message_key_equals(&cell->key, key)) {
            return CARTNEIGH_RECORD_FOUND;
        } else if (CARTNEIGH_RECORD_MATCHED_CHUNK == record->kind
                   && !atomic_load_explicit(&reader->has_abandoned_stream, memory_order_relaxed)) {
            /* Its call is running, and will consume it without the additional copy. */
            break;
        } else if (!add_unexpected(reader, &cell->key, record)) {
            return CARTNEIGH_RECORD_OUT_OF_MEMORY;
        }
        cartneigh_link_consume(reader, record);
    }
    return CARTNEIGH_RECORD_MISSING;
}

void cartneigh_link_discard_records(cartneigh_link_reader_t *reader, const uint64_t *comm_id)
{
    if (NULL != reader->control && NULL != comm_id) {
        (void) cartneigh_link_search(reader, &(cartneigh_message_key_t) {},
                                     &(cartneigh_record_t) {});
    }
    for (int i = 0; reader->unexpected_bytes > 0 && i < BUCKET_COUNT; i++) {
        for (unexpected_record_t **link = &reader->unexpected_records[i].first; NULL != *link;) {
            if (NULL == comm_id
                || 0 == memcmp((*link)->key.comm_id, comm_id, sizeof((*link)->key.comm_id))) {
                cartneigh_link_remove_unexpected(reader, link);
            } else {
                link = &(*link)->next;
            }
        }
    }
}

void cartneigh_link_reader_fini(cartneigh_link_reader_t *reader)
{
    cartneigh_link_discard_records(reader, NULL);
    free(reader->unexpected_records);
    if (NULL != reader->smsc_endpoint) {
        MCA_SMSC_CALL(return_endpoint, reader->smsc_endpoint);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_writer.h"

#include "opal/align.h"
#include "opal/util/minmax.h"

enum {
    /* Processors prefetch cache lines in pairs, so two cells never share a pair. */
    CELL_ALIGNMENT = OPAL_COMMON_NODEMEM_ALIGN,
    MAX_RING_BYTES = 128 * 1024,
    RING_GROWTH_FACTOR = 4,
    MIN_BUFFER_BYTES = 8 * 1024,
    MAX_STREAM_BUFFER_BYTES = 256 * 1024,
    MAX_EAGER_BUFFER_BYTES = 1024 * 1024,
    /* With this many, the writer seldom waits for the reader. */
    MIN_RECORDS_PER_BUFFER = 4,
    RETRY_INTERVAL = 64,
    CONGESTION_POLL_INTERVAL = 256, /* in cells */
};

/** A failed allocation has searched the whole segment, so the next ones are skipped. */
static bool may_allocate(cartneigh_link_writer_t *writer)
{
    if (0 == writer->retry_countdown) {
        return true;
    }
    writer->retry_countdown--;
    return false;
}

bool cartneigh_link_activate(cartneigh_link_writer_t *writer)
{
    if (NULL == writer->control
        || !atomic_load_explicit(&writer->control->is_accepted, memory_order_relaxed)) {
        return false;
    }
    atomic_store_explicit(&writer->control->pml_message_end, 1 + writer->pml_message_count,
                          memory_order_relaxed);
    atomic_store_explicit(&writer->is_active, true, memory_order_relaxed);
    return true;
}

static void create_link(cartneigh_link_writer_t *writer)
{
    cartneigh_link_control_t *control
        = opal_common_nodemem_alloc(sizeof(*control), 0, &writer->control_offset);
    cartneigh_ring_address_t address;

    if (NULL != control
        && cartneigh_ring_create(&writer->ring, CELL_ALIGNMENT, CARTNEIGH_MIN_CELL_COUNT,
                                 &address)) {
        *control = (cartneigh_link_control_t) {.first_ring = address};
        writer->control = control;
        /* The link's address reaches the reader by a transport that may not order these stores. */
        atomic_thread_fence(memory_order_release);
        return;
    }
    if (NULL != control) {
        opal_common_nodemem_release(control);
    }
    writer->retry_countdown = RETRY_INTERVAL;
}

cartneigh_link_address_t cartneigh_link_propose(cartneigh_link_writer_t *writer)
{
    /* A single message cannot amortize the reader's mapping of the segment. */
    if (++writer->pml_message_count > 1 && NULL == writer->control && may_allocate(writer)) {
        create_link(writer);
    }
    return NULL == writer->control ? (cartneigh_link_address_t) {}
                                   : (cartneigh_link_address_t) {opal_common_nodemem_get_address(),
                                                                 writer->control_offset};
}

/** Publish the next cell as one of the link's own records. */
static void publish_own_record(cartneigh_link_writer_t *writer, cartneigh_record_kind_t kind)
{
    cartneigh_link_publish(writer, &(cartneigh_message_key_t) {}, kind, 0);
}

static void replace_ring(cartneigh_link_writer_t *writer, uint32_t stride, uint32_t cell_count)
{
    cartneigh_cell_t *cell = (cartneigh_cell_t *) cartneigh_ring_get_cell(&writer->ring);
    cartneigh_ring_t ring;

    while (stride * cell_count > MAX_RING_BYTES) {
        cell_count /= 2;
    }
    if ((stride == writer->ring.stride && cell_count == writer->ring.cell_count)
        || !may_allocate(writer)) {
        return;
    }
    if (!cartneigh_ring_create(&ring, stride, cell_count, &cell->next_ring)) {
        writer->retry_countdown = RETRY_INTERVAL;
        return;
    }
    publish_own_record(writer, CARTNEIGH_RECORD_REDIRECT);
    cartneigh_ring_close(&writer->ring);
    writer->ring = ring;
}

static void update_congestion(cartneigh_link_writer_t *writer)
{
    writer->is_congested
        = atomic_load_explicit(&writer->control->is_congested, memory_order_relaxed);
}

/** @return Whether a cell other than the reserved one is free, if necessary in a longer ring. */
static bool ensure_free_cell(cartneigh_link_writer_t *writer)
{
    cartneigh_ring_t *ring = &writer->ring;

    if (cartneigh_ring_get_free_count(ring) > 1) {
        return true;
    }
    cartneigh_ring_update_free_count(ring);
    /* The flag is in another cache line, so a short ring reads it only in some of its passes. */
    if (ring->position % CONGESTION_POLL_INTERVAL < ring->cell_count) {
        update_congestion(writer);
    }
    if (1 == cartneigh_ring_get_free_count(ring)) {
        replace_ring(writer, ring->stride, RING_GROWTH_FACTOR * ring->cell_count);
    }
    return cartneigh_ring_get_free_count(ring) > 1;
}

bool cartneigh_link_has_space(cartneigh_link_writer_t *writer, size_t size)
{
    if (writer->position + size - writer->consumed_position <= writer->capacity) {
        return true;
    }
    const uint64_t consumed_position
        = atomic_load_explicit(&writer->control->consumed_position, memory_order_acquire);
    writer->consumed_position = opal_max(consumed_position, writer->first_position);
    update_congestion(writer);
    return writer->position + size - writer->consumed_position <= writer->capacity;
}

static void set_buffer(cartneigh_link_writer_t *writer, char *buffer, size_t offset,
                       size_t capacity)
{
    const size_t max_record = capacity / MIN_RECORDS_PER_BUFFER;

    writer->buffer = buffer;
    writer->buffer_offset = offset;
    writer->capacity = capacity;
    writer->first_position = writer->consumed_position = writer->position;
    writer->growth_threshold = capacity < MAX_STREAM_BUFFER_BYTES ? max_record : SIZE_MAX;
    /* The extra line lets a block of the chunk size fit with its prefix. */
    atomic_store_explicit(
        &writer->max_buffered_record,
        opal_min(max_record, (size_t) CARTNEIGH_MAX_CHUNK_BYTES + CARTNEIGH_LINK_LINE_BYTES),
        memory_order_relaxed);
}

bool cartneigh_link_release_idle_buffer(cartneigh_link_writer_t *writer)
{
    if (NULL == writer->buffer || !cartneigh_link_has_space(writer, writer->capacity)) {
        return false;
    }
    opal_common_nodemem_release(writer->buffer);
    set_buffer(writer, NULL, 0, 0);
    return true;
}

/** Switch to a data buffer of `capacity` bytes, or to the largest smaller one that is available. */
static void replace_buffer(cartneigh_link_writer_t *writer, size_t capacity)
{
    char *buffer = NULL;
    size_t offset;

    if (!ensure_free_cell(writer) || !may_allocate(writer)) {
        return;
    }
    while (capacity > writer->capacity && capacity >= MIN_BUFFER_BYTES
           && NULL == (buffer = opal_common_nodemem_alloc(capacity, 0, &offset))) {
        writer->retry_countdown = RETRY_INTERVAL;
        capacity /= 2;
    }
    if (NULL == buffer) {
        return;
    }
    if (NULL != writer->buffer && !cartneigh_link_release_idle_buffer(writer)) {
        cartneigh_cell_t *cell = (cartneigh_cell_t *) cartneigh_ring_get_cell(&writer->ring);
        cell->buffered.offset = writer->buffer_offset;
        publish_own_record(writer, CARTNEIGH_RECORD_RELEASE);
    }
    set_buffer(writer, buffer, offset, capacity);
}

void cartneigh_link_grow(cartneigh_link_writer_t *writer, size_t size)
{
    size_t capacity = MIN_BUFFER_BYTES;

    if (size <= CARTNEIGH_MAX_INLINE_RECORD) {
        replace_ring(writer,
                     OPAL_ALIGN(CARTNEIGH_CELL_DATA_OFFSET + size, CELL_ALIGNMENT, uint32_t),
                     writer->ring.cell_count);
        return;
    }
    while (capacity < MAX_STREAM_BUFFER_BYTES && capacity / MIN_RECORDS_PER_BUFFER < size) {
        capacity *= 2;
    }
    replace_buffer(writer, capacity);
}

bool cartneigh_link_ensure_buffer(cartneigh_link_writer_t *writer, size_t size)
{
    if (!cartneigh_link_has_buffer(writer) && cartneigh_link_try_lock(&writer->lock)) {
        cartneigh_link_reserve(writer, size);
        writer->is_segment_full = !cartneigh_link_has_buffer(writer);
        cartneigh_link_unlock(&writer->lock);
    }
    return cartneigh_link_has_buffer(writer);
}

static size_t get_buffer_index(const cartneigh_link_writer_t *writer)
{
    return (size_t) (writer->position - writer->first_position) & (writer->capacity - 1);
}

/** @return The bytes to skip, so that a record of `size` bytes does not wrap. */
static size_t get_padding(const cartneigh_link_writer_t *writer, size_t size)
{
    const size_t remaining_bytes = writer->capacity - get_buffer_index(writer);
    return size > remaining_bytes ? remaining_bytes : 0;
}

char *cartneigh_link_claim_slowly(cartneigh_link_writer_t *writer, size_t size)
{
    const bool is_inline = size <= cartneigh_link_get_cell_capacity(&writer->ring);

    assert(size <= cartneigh_link_get_max_record(writer));
    if (!is_inline && !cartneigh_link_has_space(writer, get_padding(writer, size) + size)) {
        if (size <= CARTNEIGH_MAX_EAGER_RECORD && writer->capacity < MAX_EAGER_BUFFER_BYTES) {
            replace_buffer(writer, 2 * writer->capacity);
        }
        if (!cartneigh_link_has_space(writer, get_padding(writer, size) + size)) {
            return NULL;
        }
    }
    if (!ensure_free_cell(writer)) {
        return NULL;
    }
    return is_inline
               ? cartneigh_ring_get_cell(&writer->ring) + CARTNEIGH_CELL_DATA_OFFSET
               : writer->buffer + (0 == get_padding(writer, size) ? get_buffer_index(writer) : 0);
}

void cartneigh_link_commit_buffer(cartneigh_link_writer_t *writer, cartneigh_cell_t *cell,
                                  size_t size)
{
    writer->position += get_padding(writer, size);
    cell->buffered.offset = writer->buffer_offset + get_buffer_index(writer);
    writer->position += OPAL_ALIGN(size, CARTNEIGH_LINK_LINE_BYTES, size_t);
    cell->buffered.end_position = writer->position;
}

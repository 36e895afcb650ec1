/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_stream.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "opal/mca/timer/base/base.h"
#include "opal/util/minmax.h"

enum {
    /* Limits one advance, so that this rank reads the peer's chunks before the peer's link fills.
     */
    MAX_CHUNKS_PER_ADVANCE = 4,
    /* Each contiguous extent costs a system call. */
    MIN_MEAN_PULL_BYTES = 4096,
    /* A sender inside MPI may pause for a local copy, whose time grows with the sizes. */
    MIN_STALL_MICROSECONDS = 50,
    STALL_BYTES_PER_MICROSECOND = 8192,
};

/* The status word is CLAIMED_BYTE times the bytes that the sender has claimed, plus these flags. */
enum {
    MATCHED = 1,        /**< the receive has started */
    PULL_FORBIDDEN = 2, /**< by either end; final */
    PULL_REQUESTED = 4, /**< the sender writes no more chunks, unless PULL_FORBIDDEN is set */
    PULLING = 8,        /**< the receiver has claimed the remaining data */
    PULLED = 16,
    CLAIMED_BYTE = 32
};

typedef struct cartneigh_stream_status_t {
    _Atomic uint64_t word;
    cartneigh_row_run_t runs[]; /**< the sender's data, unless it has forbidden pulls */
} stream_status_t;

cartneigh_stream_t *cartneigh_stream_create(char *base, const cartneigh_region_t *regions,
                                            size_t size)
{
    cartneigh_scratch_t memory = {};
    cartneigh_stream_t *stream
        = (cartneigh_stream_t *) cartneigh_scratch_grow(&memory, sizeof(*stream));

    if (NULL != stream) {
        memset(stream, 0, offsetof(cartneigh_stream_t, iterator));
        stream->size = stream->remaining_bytes = stream->staging_region.bytes = size;
        stream->base = base;
        stream->regions = NULL == regions ? &stream->staging_region : regions;
        stream->capacity = memory.capacity;
        cartneigh_iterator_init(&stream->iterator, base, stream->regions);
    }
    return stream;
}

static void free_stream(cartneigh_stream_t *stream)
{
    if (NULL != stream->status) {
        opal_common_nodemem_release(stream->status);
    }
    cartneigh_scratch_release(&(cartneigh_scratch_t) {(char *) stream, stream->capacity});
}

/** @return The number of regions of `stream` if this end's data suit a pull; otherwise 0. */
static size_t count_pullable_regions(const cartneigh_stream_t *stream)
{
    size_t count = 0;

    /* Across PID namespaces, smsc/cma may take a peer's PID for another process, such as this one.
     */
    if (NULL == mca_smsc || cartneigh_settings.has_isolated_peer
        || mca_smsc_base_has_feature(MCA_SMSC_FEATURE_REQUIRE_REGISTRATION)
        || CARTNEIGH_SIZE_OFF == cartneigh_settings.costs.single_copy_min) {
        return 0;
    }
    for (size_t bytes = 0; bytes < stream->size; bytes += stream->regions[count++].bytes) {
        if (CARTNEIGH_LAYOUT_CONTIGUOUS != stream->regions[count].layout
            || count >= stream->size / MIN_MEAN_PULL_BYTES) {
            return 0;
        }
    }
    return count;
}

/**
 * Give `stream` a status with `word`, and with its data's `run_count` runs unless that is 0.
 *
 * @return The header, which has no status if the segment is full.
 */
static cartneigh_stream_header_t create_status(cartneigh_stream_t *stream, size_t run_count,
                                               uint64_t word)
{
    size_t offset;

    stream->status = opal_common_nodemem_alloc(
        sizeof(stream_status_t) + run_count * sizeof(cartneigh_row_run_t), 1, &offset);
    if (NULL != stream->status) {
        if (run_count > 0) {
            cartneigh_list_row_runs(stream->base, stream->regions, stream->size,
                                    stream->status->runs);
        }
        atomic_store_explicit(&stream->status->word, word, memory_order_relaxed);
    }
    return (cartneigh_stream_header_t) {.size = stream->size, .status_offset = offset};
}

cartneigh_stream_header_t cartneigh_stream_begin_send(cartneigh_stream_t *stream,
                                                      cartneigh_link_writer_t *writer,
                                                      cartneigh_pull_policy_t policy)
{
    /* Interleaved chunks of several streams would often have to be stored as unexpected. */
    const bool is_link_busy
        = atomic_fetch_add_explicit(&writer->stream_count, 1, memory_order_relaxed) > 0;

    if (cartneigh_link_has_space(writer, stream->size + cartneigh_link_get_max_record(writer))
        && !cartneigh_link_is_congested(writer)) {
        return (cartneigh_stream_header_t) {.size = stream->size};
    }
    const size_t run_count = CARTNEIGH_PULL_NEVER == policy ? 0 : count_pullable_regions(stream);
    const cartneigh_stream_header_t header
        = create_status(stream, run_count,
                        0 == run_count                                 ? PULL_FORBIDDEN
                        : is_link_busy || CARTNEIGH_PULL_NOW == policy ? PULL_REQUESTED
                                                                       : 0);
    stream->awaits_match
        = NULL != stream->status && (is_link_busy || cartneigh_link_is_congested(writer));
    return header;
}

cartneigh_stream_header_t cartneigh_stream_begin_mapped_send(cartneigh_stream_t *stream,
                                                             cartneigh_link_writer_t *writer,
                                                             int run_count)
{
    cartneigh_stream_header_t header = create_status(stream, (size_t) run_count, PULL_REQUESTED);

    atomic_fetch_add_explicit(&writer->stream_count, 1, memory_order_relaxed);
    stream->run_count = NULL == stream->status ? 0 : run_count;
    header.run_count = (uint64_t) stream->run_count;
    return header;
}

static void pack_chunk(void *iterator, char *destination, size_t bytes)
{
    cartneigh_iterator_pack(iterator, destination, bytes);
}

static void write_chunk(cartneigh_stream_t *stream, cartneigh_link_writer_t *writer,
                        char *destination, size_t bytes)
{
    if (bytes < CARTNEIGH_MIN_NONTEMPORAL_BYTES) {
        cartneigh_iterator_pack(&stream->iterator, destination, bytes);
        return;
    }
    cartneigh_write_shared_memory(&writer->store_policy, destination, bytes,
                                  &(cartneigh_write_source_t) {.pack = pack_chunk,
                                                               .context = &stream->iterator,
                                                               .is_resumable = true},
                                  &cartneigh_neighbor_counters, CARTNEIGH_BYTES_BYPASSED);
}

/** @return Whether the sender of `stream` with the status `word` may write a chunk. */
static bool may_write(const cartneigh_stream_t *stream, cartneigh_link_writer_t *writer,
                      uint64_t word)
{
    return 0 == (word & (PULLING | PULLED))
           && PULL_REQUESTED != (word & (PULL_REQUESTED | PULL_FORBIDDEN))
           && (0 != (word & MATCHED)
               || !(stream->awaits_match || cartneigh_link_is_congested(writer)));
}

bool cartneigh_stream_send(cartneigh_stream_t *stream, cartneigh_link_writer_t *writer,
                           const cartneigh_message_key_t *key, cartneigh_pull_policy_t policy,
                           int *event_count)
{
    _Atomic uint64_t *shared_word = NULL == stream->status ? NULL : &stream->status->word;
    uint64_t word
        = NULL == shared_word ? 0 : atomic_load_explicit(shared_word, memory_order_acquire);

    if (stream->run_count > 0 && 0 != (word & PULL_FORBIDDEN)) {
        atomic_store_explicit(&writer->has_mapping_failed, true, memory_order_relaxed);
        stream->run_count = 0;
    }
    if (NULL != shared_word && CARTNEIGH_PULL_NOW == policy && 0 == (word & PULL_REQUESTED)) {
        word = PULL_REQUESTED | atomic_fetch_or(shared_word, PULL_REQUESTED);
    }
    for (int i = 0; i < MAX_CHUNKS_PER_ADVANCE && stream->remaining_bytes > 0
                    && (NULL == shared_word || may_write(stream, writer, word));
         i++) {
        /* The data buffer may have been reclaimed since the last chunk. */
        cartneigh_link_reserve(writer, stream->size);
        const size_t max_bytes
            = opal_min(cartneigh_link_get_max_record(writer), (size_t) CARTNEIGH_MAX_CHUNK_BYTES);
        const size_t bytes = opal_min(stream->remaining_bytes, max_bytes);
        char *destination = cartneigh_link_claim(writer, bytes);
        if (NULL == destination) {
            break;
        }
        if (NULL != shared_word
            && !atomic_compare_exchange_strong(shared_word, &word, word + bytes * CLAIMED_BYTE)) {
            continue;
        }
        word += bytes * CLAIMED_BYTE;
        write_chunk(stream, writer, destination, bytes);
        cartneigh_link_publish(
            writer, key,
            0 != (word & MATCHED) ? CARTNEIGH_RECORD_MATCHED_CHUNK : CARTNEIGH_RECORD_CHUNK, bytes);
        stream->remaining_bytes -= bytes;
        ++*event_count;
    }
    return 0 != (word & PULLED)
           || (0 == stream->remaining_bytes && (!stream->awaits_match || 0 != (word & MATCHED)));
}

bool cartneigh_stream_abort_send(cartneigh_stream_t *stream)
{
    return NULL == stream->status
           || 0 == (PULLING & atomic_fetch_or(&stream->status->word, PULL_FORBIDDEN));
}

void cartneigh_stream_free_send(cartneigh_stream_t *stream, cartneigh_link_writer_t *writer)
{
    atomic_fetch_sub_explicit(&writer->stream_count, 1, memory_order_relaxed);
    free_stream(stream);
}

/** End a pull that has claimed the data from `first_offset` on. */
static void end_pull(cartneigh_stream_t *stream, size_t first_offset, bool has_succeeded)
{
    if (has_succeeded) {
        atomic_fetch_xor(&stream->status->word, PULLING | PULLED);
        stream->remaining_bytes -= stream->size - first_offset;
    } else {
        atomic_fetch_or(&stream->status->word, PULL_FORBIDDEN);
        atomic_fetch_xor(&stream->status->word, PULLING);
    }
}

static void receive_mapped(cartneigh_stream_t *stream, opal_common_nodemem_peer_t *sender,
                           size_t run_count)
{
    const uint64_t word = atomic_fetch_or(&stream->status->word, MATCHED | PULLING);
    const bool has_succeeded
        = 0 == (word & PULL_FORBIDDEN) && NULL != sender
          && cartneigh_unpack_peer_runs(&stream->iterator, sender, stream->status->runs, run_count);

    end_pull(stream, 0, has_succeeded);
    cartneigh_iterator_init(&stream->iterator, stream->base, stream->regions);
}

void cartneigh_stream_begin_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                                    const cartneigh_stream_header_t *header,
                                    ompi_communicator_t *comm, int peer)
{
    if (0 == header->status_offset) {
        return;
    }
    stream->status = (stream_status_t *) (reader->segment + header->status_offset);
    if (0 == header->run_count) {
        const bool can_pull = !reader->lacks_single_copy && count_pullable_regions(stream) > 0;
        atomic_fetch_or(&stream->status->word, MATCHED | (can_pull ? 0 : PULL_FORBIDDEN));
        return;
    }
    if (NULL == reader->peer) {
        reader->peer = opal_common_nodemem_get_peer(cartneigh_comm_get_proc(comm, peer));
    }
    receive_mapped(stream, reader->peer, header->run_count);
}

int cartneigh_stream_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                             const cartneigh_message_key_t *key)
{
    int chunk_count = 0;

    for (; stream->remaining_bytes > 0 && chunk_count < MAX_CHUNKS_PER_ADVANCE; chunk_count++) {
        cartneigh_record_t record;
        const cartneigh_record_search_t result = cartneigh_link_find(reader, key, &record);
        if (CARTNEIGH_RECORD_FOUND != result) {
            return CARTNEIGH_RECORD_MISSING == result ? chunk_count : -1;
        }
        assert(record.kind >= CARTNEIGH_RECORD_CHUNK && record.size <= stream->remaining_bytes);
        cartneigh_iterator_unpack(&stream->iterator, record.data, record.size);
        cartneigh_link_consume(reader, &record);
        stream->remaining_bytes -= record.size;
        stream->pull_deadline = 0;
    }
    return chunk_count;
}

/** Copy the sender's data from `first_offset` on. @return false if the single copy fails. */
static bool copy_from_sender(const cartneigh_stream_t *stream, mca_smsc_endpoint_t *endpoint,
                             size_t first_offset)
{
    const cartneigh_row_run_t *source = stream->status->runs;
    const cartneigh_region_t *destination = stream->regions;
    size_t source_start = 0, destination_start = 0;

    for (size_t offset = first_offset, end; offset < stream->size; offset = end) {
        for (; source_start + source->row_bytes <= offset; source++) {
            source_start += source->row_bytes;
        }
        for (; destination_start + destination->bytes <= offset; destination++) {
            destination_start += destination->bytes;
        }
        end = opal_min(source_start + source->row_bytes, destination_start + destination->bytes);
        if (OPAL_SUCCESS
            != MCA_SMSC_CALL(copy_from, endpoint,
                             stream->base + destination->offset + (offset - destination_start),
                             (char *) source->address + (offset - source_start), end - offset,
                             NULL)) {
            return false;
        }
    }
    return true;
}

static bool has_stalled(cartneigh_stream_t *stream)
{
    const uint64_t now = opal_timer_base_get_usec();

    if (0 == stream->pull_deadline) {
        stream->pull_deadline
            = now + MIN_STALL_MICROSECONDS + stream->size / STALL_BYTES_PER_MICROSECOND;
    }
    return now >= stream->pull_deadline;
}

void cartneigh_stream_pull(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                           ompi_communicator_t *comm, int peer, bool is_urgent)
{
    if (NULL == stream->status) {
        return;
    }
    _Atomic uint64_t *shared_word = &stream->status->word;
    uint64_t word = atomic_load_explicit(shared_word, memory_order_relaxed);
    do {
        if (0 != (word & (PULL_FORBIDDEN | PULLED)) || word / CLAIMED_BYTE == stream->size
            || !(is_urgent || 0 != (word & PULL_REQUESTED) || has_stalled(stream))) {
            return;
        }
    } while (!atomic_compare_exchange_weak(shared_word, &word, word | PULLING));

    const size_t first_offset = (size_t) (word / CLAIMED_BYTE);
    if (NULL == reader->smsc_endpoint && !reader->lacks_single_copy) {
        reader->smsc_endpoint = MCA_SMSC_CALL(get_endpoint, cartneigh_comm_get_proc(comm, peer));
    }
    reader->lacks_single_copy = NULL == reader->smsc_endpoint || reader->lacks_single_copy
                                || !copy_from_sender(stream, reader->smsc_endpoint, first_offset);
    end_pull(stream, first_offset, !reader->lacks_single_copy);
    if (!reader->lacks_single_copy && cartneigh_counters_are_observed()) {
        cartneigh_counter_set_add(&cartneigh_neighbor_counters, CARTNEIGH_BYTES_PULLED,
                                  stream->size - first_offset);
    }
}

void cartneigh_stream_free_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader)
{
    if (stream->remaining_bytes > 0) {
        atomic_store_explicit(&reader->has_abandoned_stream, true, memory_order_relaxed);
    }
    free_stream(stream);
}

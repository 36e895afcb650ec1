/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"

#include "opal/mca/threads/mutex.h"
#include "opal/mca/threads/threads.h"
#include "opal/util/minmax.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, MIB = 1024 * KIB };

enum {
    /* A writer that leads by this depth reads its readers' counts rarely enough. */
    STREAMING_DEPTH = 64,
    MAX_RING_DEPTH = 4096,
    RING_GROWTH_FACTOR = 8,
    /* Rings grow to STREAMING_DEPTH without need after so many reads, within so many bytes. */
    REFRESHES_BEFORE_STREAMING = 8,
    MAX_STREAMING_RING_BYTES = 2 * MIB,
    /* Stock's root leads without bound for messages up to about this size. */
    MAX_SMALL_BYTES = 8 * KIB,
    SMALL_BUFFER_COUNT = 8,
    MAX_DOUBLED_BYTES = 128 * KIB,
    MAX_BUSY_BYTES = 4 * MIB,
    MAX_CACHED_BUSY_BYTES = 512 * KIB,
    /* A wait of at least the reciprocal, in seconds, means that a reader is outside the call. */
    STALLS_PER_SECOND = 20000,
    /* A sweep stops after it has found this many closed controls that are still in use. */
    MAX_BUSY_PER_SWEEP = 2,
    MIN_RETRY_INTERVAL = 16,
};

/** Describes a buffer or a ring. In private memory, where the readers' prefetches cannot reach it.
 */
typedef struct cartneigh_shm_buffer_t {
    struct cartneigh_shm_buffer_t *next;
    void *data;
    size_t capacity;
    uint64_t required_count; /**< it is idle once all have completed this many chunks */
} buffer_t;

static opal_mutex_t list_lock = OPAL_MUTEX_STATIC_INIT;
static opal_list_t open_controls, closed_controls; /**< those that hold buffers or rings */
static _Atomic size_t ring_bytes;
static _Atomic long retry_countdown; /**< allocations that fail without a search */

static bool try_lock_control(cartneigh_shm_control_t *shm)
{
    if (opal_using_threads()) {
        return !atomic_exchange_explicit(&shm->is_locked, true, memory_order_acquire);
    }
    const bool was_locked = atomic_load_explicit(&shm->is_locked, memory_order_relaxed);
    atomic_store_explicit(&shm->is_locked, true, memory_order_relaxed);
    return !was_locked;
}

static void unlock_control(cartneigh_shm_control_t *shm)
{
    atomic_store_explicit(&shm->is_locked, false, memory_order_release);
}

/** @return The minimum of the local ranks' completed_chunk_count, but at least `lower_bound`. */
static uint64_t read_completed_count(const cartneigh_shm_control_t *shm, uint64_t lower_bound)
{
    uint64_t min_count = UINT64_MAX;

    for (int i = 0; i < shm->slab->local_rank_count && min_count > lower_bound; i++) {
        const uint64_t count = cartneigh_shm_control_read_completed(shm, i);
        min_count = opal_min(count, min_count);
    }
    return opal_max(min_count, lower_bound);
}

static void free_buffer(buffer_t *buffer)
{
    opal_common_nodemem_release(buffer->data);
    free(buffer);
}

static void append_busy(cartneigh_slot_writer_t *writer, buffer_t *buffer, uint64_t required_count)
{
    buffer->next = NULL;
    buffer->required_count = required_count;
    *(NULL == writer->first_busy ? &writer->first_busy : &writer->last_busy->next) = buffer;
    writer->last_busy = buffer;
    writer->busy_count++;
    writer->busy_bytes += buffer->capacity;
}

static void collect_idle(cartneigh_slot_writer_t *writer, uint64_t completed_count)
{
    while (NULL != writer->first_busy && writer->first_busy->required_count <= completed_count) {
        buffer_t *buffer = writer->first_busy;

        writer->first_busy = buffer->next;
        writer->busy_count--;
        writer->busy_bytes -= buffer->capacity;
        buffer->next = writer->first_idle;
        writer->first_idle = buffer;
    }
}

/**
 * Switch to the ring in `buffer`, or to the initial one if that is NULL. The old ring becomes a
 * busy buffer, as it may hold inline publications.
 */
static void replace_ring(cartneigh_shm_control_t *shm, int slot_index, buffer_t *buffer)
{
    cartneigh_slot_writer_t *writer = &shm->writers[slot_index];

    if (NULL != writer->ring_buffer) {
        ring_bytes -= writer->ring_buffer->capacity;
        append_busy(writer, writer->ring_buffer, writer->required_count);
    }
    ring_bytes += NULL == buffer ? 0 : buffer->capacity;
    writer->ring_buffer = buffer;
    writer->ring = NULL == buffer ? shm->block->initial_rings[slot_index] : buffer->data;
    writer->depth = NULL == buffer ? CARTNEIGH_INITIAL_RING_DEPTH
                                   : (unsigned) (buffer->capacity / sizeof(cartneigh_slot_t));
    writer->refresh_count = 0;
    atomic_store_explicit(
        &shm->block->rings[slot_index],
        cartneigh_describe_ring(shm->segment, writer->ring, writer->depth, ++shm->ring_generation),
        memory_order_release);
}

/**
 * Return the memory that no chunk from `completed_count` on uses to the segment.
 *
 * @param[out] has_released  Set if there was any.
 * @return Whether `shm` holds no more.
 */
static bool release_idle_memory(cartneigh_shm_control_t *shm, uint64_t completed_count,
                                bool includes_rings, bool *has_released)
{
    bool is_empty = true;

    for (int i = 0; i < CARTNEIGH_SLOT_COUNT; i++) {
        cartneigh_slot_writer_t *writer = &shm->writers[i];

        if (includes_rings && NULL != writer->ring_buffer
            && writer->required_count <= completed_count) {
            replace_ring(shm, i, NULL);
        }
        collect_idle(writer, completed_count);
        while (NULL != writer->first_idle) {
            buffer_t *buffer = writer->first_idle;

            writer->first_idle = buffer->next;
            free_buffer(buffer);
            *has_released = true;
        }
        is_empty &= NULL == writer->first_busy && NULL == writer->ring_buffer;
    }
    return is_empty;
}

static void destroy_control(cartneigh_shm_control_t *shm)
{
    cartneigh_shm_slab_release(shm->slab);
    OBJ_DESTRUCT(&shm->super);
    free(shm);
}

/** @return Whether memory was released. The caller holds `list_lock`. */
static bool sweep_closed_controls(size_t max_busy_count, bool force)
{
    bool has_released = false;

    for (size_t busy_count = 0;
         busy_count < opal_min(max_busy_count, opal_list_get_size(&closed_controls));) {
        cartneigh_shm_control_t *shm
            = (cartneigh_shm_control_t *) opal_list_remove_first(&closed_controls);

        if (release_idle_memory(shm, force ? UINT64_MAX : read_completed_count(shm, 0), true,
                                &has_released)) {
            destroy_control(shm);
        } else {
            opal_list_append(&closed_controls, &shm->super);
            busy_count++;
        }
    }
    return has_released;
}

static bool release_idle_blocks(void)
{
    cartneigh_shm_control_t *shm, *next;

    OPAL_THREAD_LOCK(&list_lock);
    bool has_released = sweep_closed_controls(SIZE_MAX, false);
    OPAL_LIST_FOREACH_SAFE (shm, next, &open_controls, cartneigh_shm_control_t) {
        if (!try_lock_control(shm)) {
            continue;
        }
        if (release_idle_memory(shm, read_completed_count(shm, 0), true, &has_released)) {
            opal_list_remove_item(&open_controls, &shm->super);
            atomic_store_explicit(&shm->is_listed, false, memory_order_release);
        }
        unlock_control(shm);
    }
    OPAL_THREAD_UNLOCK(&list_lock);
    return has_released;
}

/** @return NULL if the segment is full, or was at a recent attempt. */
static buffer_t *allocate_buffer(cartneigh_shm_control_t *shm, size_t capacity)
{
    size_t offset;
    bool has_released = false;

    if (atomic_load_explicit(&retry_countdown, memory_order_relaxed) > 0) {
        retry_countdown--;
        return NULL;
    }
    OPAL_THREAD_LOCK(&list_lock);
    (void) sweep_closed_controls(MAX_BUSY_PER_SWEEP, false);
    if (!atomic_load_explicit(&shm->is_listed, memory_order_relaxed)) {
        atomic_store_explicit(&shm->is_listed, true, memory_order_relaxed);
        opal_list_append(&open_controls, &shm->super);
    }
    const size_t control_count
        = opal_list_get_size(&open_controls) + opal_list_get_size(&closed_controls);
    OPAL_THREAD_UNLOCK(&list_lock);

    buffer_t *buffer = malloc(sizeof(*buffer));
    void *data = NULL == buffer ? NULL : opal_common_nodemem_alloc(capacity, 0, &offset);
    if (NULL != buffer && NULL == data) {
        /* The reclaimer has skipped this control, which is locked. */
        (void) release_idle_memory(shm, shm->min_completed_count, false, &has_released);
        data = has_released ? opal_common_nodemem_alloc(capacity, 0, &offset) : NULL;
    }
    if (NULL == data) {
        /* An attempt has visited every control, so this amortizes it to constant time. */
        retry_countdown = MIN_RETRY_INTERVAL + (long) control_count;
        free(buffer);
        return NULL;
    }
    *buffer = (buffer_t) {.data = data, .capacity = capacity};
    return buffer;
}

/** Switch to a ring of `depth` with the same publications, unless allocation fails. */
static void grow_ring(cartneigh_shm_control_t *shm, int slot_index, unsigned depth)
{
    const cartneigh_slot_writer_t *writer = &shm->writers[slot_index];
    buffer_t *buffer = allocate_buffer(shm, depth * sizeof(cartneigh_slot_t));

    if (NULL == buffer) {
        return;
    }
    cartneigh_slot_t *ring = buffer->data;
    for (unsigned i = 0; i < depth; i++) {
        atomic_init(&ring[i].sequence_number, 0);
    }
    for (cartneigh_slot_t *old = writer->ring; old < writer->ring + writer->depth; old++) {
        const uint64_t number = atomic_load_explicit(&old->sequence_number, memory_order_relaxed);

        if (number > shm->min_completed_count) {
            ring[(number - 1) % depth].offset_and_length = old->offset_and_length;
            atomic_init(&ring[(number - 1) % depth].sequence_number, number);
        }
    }
    replace_ring(shm, slot_index, buffer);
}

static void refresh_completed_count(cartneigh_shm_control_t *shm, cartneigh_slot_writer_t *writer)
{
    shm->min_completed_count = read_completed_count(shm, shm->min_completed_count);
    writer->refresh_count++;
}

/** A chunk is about to wait. @return Whether the writer should rather extend its lead. */
static bool should_extend_lead(cartneigh_shm_control_t *shm)
{
    if (CARTNEIGH_LEAD_SHORT != shm->lead) {
        return true;
    }
    const opal_timer_t now = opal_timer_base_get_cycles();
    if (shm->stalled_count != shm->min_completed_count + 1) {
        shm->stalled_count = shm->min_completed_count + 1;
        shm->stall_start = now;
    }
    return now - shm->stall_start >= opal_timer_base_get_freq() / STALLS_PER_SECOND;
}

static bool acquire_slot(cartneigh_shm_control_t *shm, uint64_t sequence_number, int slot_index)
{
    cartneigh_slot_writer_t *writer = &shm->writers[slot_index];
    unsigned depth = writer->depth;

    /* Also while it waits, so that the old ring outlives the readers' polls for this chunk. */
    writer->required_count = opal_max(writer->required_count, sequence_number + 1);
    if (sequence_number >= shm->min_completed_count + depth) {
        refresh_completed_count(shm, writer);
    }
    while (sequence_number >= shm->min_completed_count + depth && depth < MAX_RING_DEPTH
           && (depth < STREAMING_DEPTH || should_extend_lead(shm))) {
        depth = CARTNEIGH_INITIAL_RING_DEPTH == depth ? RING_GROWTH_FACTOR
                                                      : RING_GROWTH_FACTOR * depth;
    }
    if (depth < STREAMING_DEPTH && writer->refresh_count >= REFRESHES_BEFORE_STREAMING
        && atomic_load_explicit(&ring_bytes, memory_order_relaxed) < MAX_STREAMING_RING_BYTES) {
        depth = STREAMING_DEPTH;
    }
    if (depth != writer->depth) {
        grow_ring(shm, slot_index, depth);
    }
    return sequence_number < shm->min_completed_count + writer->depth;
}

/** @return Whether `writer` may have one more busy buffer, of `bytes`. */
static bool may_add_buffer(const cartneigh_shm_control_t *shm,
                           const cartneigh_slot_writer_t *writer, size_t bytes)
{
    const bool is_small = bytes <= MAX_SMALL_BYTES;

    if (writer->busy_count < (is_small ? SMALL_BUFFER_COUNT : CARTNEIGH_MAX_ACTIVE_CHUNKS)) {
        return true;
    }
    if (is_small) {
        return shm->has_stalled && writer->busy_bytes < MAX_BUSY_BYTES;
    }
    return CARTNEIGH_LEAD_SHORT != shm->lead
           && writer->busy_bytes
                  < (CARTNEIGH_LEAD_LONG == shm->lead ? MAX_CACHED_BUSY_BYTES : MAX_BUSY_BYTES);
}

/** @return An idle or a new buffer of at least `bytes`, or NULL. */
static buffer_t *take_buffer(cartneigh_shm_control_t *shm, cartneigh_slot_writer_t *writer,
                             size_t bytes)
{
    buffer_t *buffer = writer->first_idle;

    if (NULL == buffer) {
        return allocate_buffer(shm, bytes);
    }
    writer->first_idle = buffer->next;
    /* A much larger buffer would shorten the lead. */
    if (buffer->capacity >= bytes
        && (buffer->capacity <= MAX_SMALL_BYTES || bytes > MAX_SMALL_BYTES
            || writer->busy_count < SMALL_BUFFER_COUNT)) {
        return buffer;
    }
    const size_t doubled_capacity
        = buffer->capacity < bytes ? opal_min(2 * buffer->capacity, (size_t) MAX_DOUBLED_BYTES) : 0;
    free_buffer(buffer);
    return allocate_buffer(shm, opal_max(bytes, doubled_capacity));
}

static bool acquire_buffer(cartneigh_shm_control_t *shm, uint64_t sequence_number,
                           cartneigh_slot_writer_t *writer, size_t bytes, char **data)
{
    const bool is_small = bytes <= MAX_SMALL_BYTES;

    collect_idle(writer, shm->min_completed_count);
    /* For a streaming writer, a few more small buffers are cheaper than frequent refreshes. */
    if (NULL != writer->first_busy
        && (!is_small || !may_add_buffer(shm, writer, bytes)
            || (NULL == writer->first_idle
                && (writer->depth < STREAMING_DEPTH
                    || writer->busy_count >= SMALL_BUFFER_COUNT)))) {
        refresh_completed_count(shm, writer);
        collect_idle(writer, shm->min_completed_count);
        shm->has_stalled
            = shm->has_stalled
              || (is_small && !may_add_buffer(shm, writer, bytes) && should_extend_lead(shm));
    }
    /* A chunk must never wait for a later one, which may be waiting for it. */
    const bool holds_earlier_chunk
        = NULL != writer->first_busy && writer->first_busy->required_count <= sequence_number;
    buffer_t *buffer = !holds_earlier_chunk || may_add_buffer(shm, writer, bytes)
                           ? take_buffer(shm, writer, bytes)
                           : NULL;

    *data = NULL == buffer ? NULL : buffer->data;
    if (NULL != buffer) {
        append_busy(writer, buffer, sequence_number + 1);
    } else if (holds_earlier_chunk && is_small && may_add_buffer(shm, writer, bytes)) {
        /* Allocation has failed, so the retry needs a buffer that has become idle. */
        refresh_completed_count(shm, writer);
    }
    return NULL != buffer || !holds_earlier_chunk || CARTNEIGH_LEAD_UNBOUNDED == shm->lead;
}

bool cartneigh_shm_control_acquire(cartneigh_shm_control_t *shm, uint64_t sequence_number,
                                   int slot_index, size_t bytes, char **data)
{
    cartneigh_slot_writer_t *writer = &shm->writers[slot_index];

    /* Only the reclaimer competes for the lock, and it waits for nothing meanwhile. */
    while (!try_lock_control(shm)) {
        opal_thread_yield();
    }
    bool is_open = acquire_slot(shm, sequence_number, slot_index);
    *data = cartneigh_slot_writer_get_slot(writer, sequence_number)->data;
    if (is_open && bytes > CARTNEIGH_SLOT_INLINE_BYTES) {
        is_open = acquire_buffer(shm, sequence_number, writer, bytes, data);
    }
    unlock_control(shm);
    return is_open;
}

bool cartneigh_shm_control_begin_peer_write(cartneigh_shm_control_t *shm, int local_rank)
{
    atomic_store(&shm->block->is_writing_to_peer, true);
    if (atomic_load(&shm->slab->mappings[local_rank]
                         .memory->blocks[shm->block_index]
                         .forbids_peer_writes)) {
        cartneigh_shm_control_end_peer_write(shm);
        return false;
    }
    return true;
}

bool cartneigh_shm_control_forbid_peer_writes(cartneigh_shm_control_t *shm)
{
    atomic_store(&shm->block->forbids_peer_writes, true);
    for (int i = 0; i < shm->slab->local_rank_count; i++) {
        if (atomic_load(
                &shm->slab->mappings[i].memory->blocks[shm->block_index].is_writing_to_peer)) {
            return false;
        }
    }
    return true;
}

cartneigh_shm_control_t *cartneigh_shm_control_create(cartneigh_shm_slab_t *slab, int block_index,
                                                      uint64_t first_number)
{
    cartneigh_shm_control_t *shm = malloc(sizeof(*shm));

    if (NULL == shm) {
        return NULL;
    }
    *shm = (cartneigh_shm_control_t) {.slab = slab,
                                      .block_index = block_index,
                                      .segment = slab->own_mapping.segment,
                                      .block = &slab->own_mapping.memory->blocks[block_index],
                                      .min_completed_count = first_number};
    OBJ_CONSTRUCT(&shm->super, opal_list_item_t);
    for (int i = 0; i < CARTNEIGH_SLOT_COUNT; i++) {
        shm->writers[i].ring = shm->block->initial_rings[i];
        shm->writers[i].depth = CARTNEIGH_INITIAL_RING_DEPTH;
    }
    slab->reference_count++;
    return shm;
}

void cartneigh_shm_control_close(cartneigh_shm_control_t *shm)
{
    if (NULL == shm) {
        return;
    }
    OPAL_THREAD_LOCK(&list_lock);
    if (atomic_load_explicit(&shm->is_listed, memory_order_relaxed)) {
        opal_list_remove_item(&open_controls, &shm->super);
        opal_list_append(&closed_controls, &shm->super);
    } else {
        destroy_control(shm);
    }
    (void) sweep_closed_controls(MAX_BUSY_PER_SWEEP, false);
    OPAL_THREAD_UNLOCK(&list_lock);
}

void cartneigh_shm_control_init(void)
{
    static opal_common_nodemem_reclaimer_t reclaimer = {.release_idle_blocks = release_idle_blocks};

    OBJ_CONSTRUCT(&open_controls, opal_list_t);
    OBJ_CONSTRUCT(&closed_controls, opal_list_t);
    opal_common_nodemem_add_reclaimer(&reclaimer);
}

void cartneigh_shm_control_fini(void)
{
    /* The controls of requests that the program has not freed stay allocated. */
    while (NULL != opal_list_remove_first(&open_controls)) {
    }
    (void) sweep_closed_controls(SIZE_MAX, true);
    cartneigh_shm_slab_sweep(true);
    OBJ_DESTRUCT(&open_controls);
    OBJ_DESTRUCT(&closed_controls);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_allocator.h"

#include "opal/mca/common/nodemem/arena/arena_cache.h"
#include "opal/mca/common/nodemem/arena/arena_huge_pages.h"
#include "opal/mca/common/nodemem/arena/arena_thread.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

/* A smaller arena has neither a huge page to collapse nor much to evict. */
enum { MIN_SIZE_FOR_THREAD = 2 * NODEMEM_ARENA_HUGE_PAGE_SIZE };

/* Keeps the search for populated huge pages below 1% of a core. */
enum { PROBES_PER_MS = 8 };

/* A larger allocation moves in steps of this size. */
enum { MOVE_STEP_SIZE = 32 << 20 };

/* Shrinking an allocation by less keeps its pages. */
enum { MIN_SHRINK_SIZE = 1 << 20 };

static const nodemem_arena_memory_t *const memory = &nodemem_arena_memory;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static enum { NOT_CREATED, HAS_FILE, AVAILABLE, UNAVAILABLE } _Atomic state;

/** malloc() and free() are no cancellation points, and free() preserves errno. */
typedef struct {
    int error_number, cancel_state;
} caller_state_t;

static caller_state_t save_caller_state(void)
{
    caller_state_t caller = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancel_state);
    return caller;
}

static void restore_caller_state(caller_state_t caller)
{
    pthread_setcancelstate(caller.cancel_state, NULL);
    errno = caller.error_number;
}

static caller_state_t acquire_lock(void)
{
    const caller_state_t caller = save_caller_state();
    pthread_mutex_lock(&lock);
    return caller;
}

static void release_lock(caller_state_t caller)
{
    pthread_mutex_unlock(&lock);
    restore_caller_state(caller);
}

static caller_state_t forking_caller;

static void prepare_fork(void)
{
    forking_caller = acquire_lock();
    nodemem_arena_create_snapshot();
}

static void resume_parent(void)
{
    nodemem_arena_delete_snapshot();
    release_lock(forking_caller);
}

static void resume_child(void)
{
    nodemem_arena_install_snapshot();
    nodemem_arena_reset_thread();
    nodemem_arena_reset_cache_capacity(false);
    state = NOT_CREATED == state ? NOT_CREATED : UNAVAILABLE;
    release_lock(forking_caller);
}

void nodemem_arena_register_fork_handlers(void)
{
    /* Not pthread_once(), as the heap calls this from within pthread_atfork(). */
    static atomic_flag is_registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_registered)
        && 0 != pthread_atfork(prepare_fork, resume_parent, resume_child)) {
        state = UNAVAILABLE;
    }
}

static void prepare_file(void)
{
    if (NOT_CREATED == state) {
        nodemem_arena_register_fork_handlers();
        const caller_state_t caller = acquire_lock();
        if (NOT_CREATED == state) {
            state = nodemem_arena_create_file() ? HAS_FILE : UNAVAILABLE;
        }
        release_lock(caller);
    }
}

/** @return whether the arena exists and accepts allocations */
static bool prepare_arena(void)
{
    prepare_file();
    if (HAS_FILE == state) {
        const caller_state_t caller = acquire_lock();
        if (HAS_FILE == state) {
            state = nodemem_arena_reserve_addresses() ? AVAILABLE : UNAVAILABLE;
        }
        release_lock(caller);
    }
    return AVAILABLE == state;
}

static size_t round_up_to_page(size_t size)
{
    return nodemem_arena_round_up(size, (size_t) 1 << memory->page_shift);
}

/** Return the pages of `block` from the offset `retained_size` on to the system. */
static void discard_tail(nodemem_arena_block_t *block, size_t retained_size)
{
    const size_t offset = round_up_to_page(retained_size);
    const size_t end = round_up_to_page(block->dirty_size);
    if (offset < end) {
        char *start = nodemem_arena_get_start(block) + offset;
        nodemem_arena_remove_huge_page_candidates(start, end - offset);
        nodemem_arena_discard_pages(start, end - offset);
        block->dirty_size = offset;
    }
}

/** Evict blocks from the cache. The caller holds the lock. @return whether there were any */
static bool evict_blocks(nodemem_arena_eviction_t eviction)
{
    bool has_evicted = false;
    for (nodemem_arena_block_t *block; NULL != (block = nodemem_arena_evict_block(eviction));) {
        /* This may take long, and calls the memory hooks of registration caches. */
        pthread_mutex_unlock(&lock);
        discard_tail(block, 0);
        pthread_mutex_lock(&lock);
        nodemem_arena_delete_block(block);
        has_evicted = true;
    }
    return has_evicted;
}

static bool lock_and_evict_blocks(nodemem_arena_eviction_t eviction)
{
    const caller_state_t caller = acquire_lock();
    const bool has_evicted = evict_blocks(eviction);
    release_lock(caller);
    return has_evicted;
}

static void wake_thread(void)
{
    if (memory->mapped_size >= MIN_SIZE_FOR_THREAD) {
        const int error_number = errno;
        nodemem_arena_wake_thread();
        errno = error_number;
    }
}

static nodemem_arena_block_t *obtain_block(int size_class, size_t alignment)
{
    nodemem_arena_block_t *block
        = alignment <= NODEMEM_ARENA_COLOR_SPAN ? nodemem_arena_take_cpu_block(size_class) : NULL;
    if (NULL != block) {
        return block;
    }
    const caller_state_t caller = acquire_lock();
    block = nodemem_arena_take_cached_block(size_class, alignment);
    const bool is_new = NULL == block;
    if (is_new) {
        block = nodemem_arena_create_block(size_class, alignment);
    }
    release_lock(caller);
    if (is_new && NULL != block) {
        wake_thread();
    }
    return block;
}

static void set_size(nodemem_arena_block_t *block, const char *data, size_t size)
{
    const char *start = nodemem_arena_get_start(block);
    const size_t end = (size_t) (data - start) + size;
    block->size = size;
    if (end > block->dirty_size) {
        /* Include the huge page that the previous end is in. */
        const size_t offset
            = block->dirty_size - MIN(block->dirty_size, (size_t) NODEMEM_ARENA_HUGE_PAGE_SIZE - 1);
        nodemem_arena_add_huge_page_candidates(start + offset, end - offset);
        block->dirty_size = end;
    }
}

/** Set `size` bytes at `data` in `block` to zero. */
static void clear_data(const nodemem_arena_block_t *block, char *data, size_t size)
{
    const char *dirty_end = nodemem_arena_get_start(block) + block->dirty_size;
    if (data < dirty_end) {
        const int error_number = errno;
        nodemem_arena_clear_range(data, MIN(size, (size_t) (dirty_end - data)));
        errno = error_number;
    }
}

void *nodemem_arena_allocate(size_t size, size_t alignment, unsigned options)
{
    if (size < NODEMEM_ARENA_MIN_SIZE || size > nodemem_arena_max_size || 0 == alignment
        || !powerof2(alignment) || alignment > nodemem_arena_max_size || !prepare_arena()) {
        return NULL;
    }
    const size_t capacity
        = 0 != (options & NODEMEM_ARENA_GROWING) ? MIN(2 * size, nodemem_arena_max_size) : size;
    nodemem_arena_block_t *block = obtain_block(nodemem_arena_get_size_class(capacity), alignment);
    if (NULL == block) {
        return NULL;
    }
    char *data = nodemem_arena_get_start(block) + (block->color & ~(alignment - 1));
    if (0 != (options & NODEMEM_ARENA_ZEROED)) {
        clear_data(block, data, size);
    }
    set_size(block, data, size);
    return data;
}

void nodemem_arena_free(void *data)
{
    nodemem_arena_block_t *block = nodemem_arena_put_cpu_block(nodemem_arena_get_block(data));
    if (NULL != block) {
        const caller_state_t caller = acquire_lock();
        nodemem_arena_put_cached_block(block);
        evict_blocks(AVAILABLE == state ? NODEMEM_ARENA_EVICT_EXCESS : NODEMEM_ARENA_EVICT_ALL);
        release_lock(caller);
    }
}

size_t nodemem_arena_get_size(const void *data)
{
    return nodemem_arena_get_block(data)->size;
}

bool nodemem_arena_resize(void *data, size_t size)
{
    nodemem_arena_block_t *block = nodemem_arena_get_block(data);
    if (size < NODEMEM_ARENA_MIN_SIZE || size > nodemem_arena_get_class_size(block->size_class)) {
        return false;
    }
    if (size + MIN_SHRINK_SIZE <= block->size) {
        const caller_state_t caller = save_caller_state();
        discard_tail(block, (size_t) ((char *) data - nodemem_arena_get_start(block)) + size);
        restore_caller_state(caller);
    }
    set_size(block, data, size);
    return true;
}

void nodemem_arena_move(void *destination, void *data, size_t size)
{
    if (size <= MOVE_STEP_SIZE || !nodemem_arena_contains(destination)) {
        memcpy(destination, data, size);
    } else {
        const caller_state_t caller = save_caller_state();
        nodemem_arena_block_t *block = nodemem_arena_get_block(data);
        const size_t data_offset = (size_t) ((char *) data - nodemem_arena_get_start(block));
        nodemem_arena_clear_range(destination, size);
        while (size > 0) {
            const size_t step_size = MIN(size, (size_t) MOVE_STEP_SIZE);
            size -= step_size;
            nodemem_arena_copy_sparse_range((char *) destination + size, (char *) data + size,
                                            step_size);
            discard_tail(block, data_offset + size);
        }
        restore_caller_state(caller);
    }
    nodemem_arena_free(data);
}

bool nodemem_arena_trim(void)
{
    return lock_and_evict_blocks(NODEMEM_ARENA_EVICT_ALL);
}

void nodemem_arena_release_address_space(void)
{
    const caller_state_t caller = acquire_lock();
    if (AVAILABLE == state) {
        nodemem_arena_release_reservation();
    }
    release_lock(caller);
}

static opal_common_nodemem_arena_t publish_arena(void)
{
    prepare_file();
    return UNAVAILABLE != state && nodemem_arena_has_file()
               ? (opal_common_nodemem_arena_t) {memory->file, memory->bounds}
               : (opal_common_nodemem_arena_t) {};
}

static bool maintain_arena(int interval_ms)
{
    lock_and_evict_blocks(NODEMEM_ARENA_EVICT_IDLE);
    return nodemem_arena_collapse_huge_pages(PROBES_PER_MS * interval_ms);
}

static void allow_thread(bool is_allowed)
{
    if (is_allowed) {
        nodemem_arena_enable_thread(maintain_arena);
        wake_thread();
    } else {
        nodemem_arena_disable_thread();
    }
    const caller_state_t caller = acquire_lock();
    nodemem_arena_reset_cache_capacity(is_allowed);
    evict_blocks(NODEMEM_ARENA_EVICT_EXCESS);
    release_lock(caller);
}

const nodemem_arena_allocator_t nodemem_arena_allocator = {
    .allocate = nodemem_arena_allocate,
    .free = nodemem_arena_free,
    .contains = nodemem_arena_contains,
    .publish = publish_arena,
    .allow_thread = allow_thread,
};

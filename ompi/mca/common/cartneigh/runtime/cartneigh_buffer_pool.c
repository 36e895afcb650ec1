/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"

#include "opal/align.h"
#include "opal/mca/threads/mutex.h"
#include "opal/mca/timer/base/base.h"
#include "opal/util/sys_limits.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Capacities are rounded up to size classes: four for each power of two, from 64 bytes on. */
enum { MIN_CAPACITY = 64, CLASSES_PER_DOUBLING = 4, CLASS_COUNT = 48 * CLASSES_PER_DOUBLING };

/* A request may take a pooled buffer of up to four times its size. */
enum { SEARCHED_CLASS_COUNT = 2 * CLASSES_PER_DOUBLING };

/*
 * Beyond MAX_IDLE_BYTES, a buffer is freed once it has been unused for a whole epoch. It is not
 * freed immediately, because faulting in new pages would take several times as long as a call.
 */
enum { MAX_IDLE_BYTES = 32 << 20, CALLS_PER_EPOCH = 256, MICROSECONDS_PER_EPOCH = 1000000 };

/** The first bytes of a pooled buffer. */
typedef struct pooled_buffer_t {
    struct pooled_buffer_t *next;
    uint64_t epoch; /**< in which it was released */
} pooled_buffer_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static pooled_buffer_t *free_lists[CLASS_COUNT]; /**< most recently released first */
static size_t pooled_bytes;
static atomic_bool is_over_limit;
static uint64_t epoch;
static unsigned epoch_call_count;
static opal_timer_t epoch_start;

static size_t get_capacity(int size_class)
{
    const size_t step = (size_t) (MIN_CAPACITY / CLASSES_PER_DOUBLING)
                        << (size_class / CLASSES_PER_DOUBLING);
    return step * (size_t) (CLASSES_PER_DOUBLING + size_class % CLASSES_PER_DOUBLING);
}

/** @return The first size class whose capacity exceeds `bytes`. */
static int get_size_class(size_t bytes)
{
    if (bytes < MIN_CAPACITY) {
        return 0;
    }
    const int doublings = 63 - __builtin_clzll(bytes / MIN_CAPACITY);
    const size_t step = (size_t) (MIN_CAPACITY / CLASSES_PER_DOUBLING) << doublings;
    return (doublings - 1) * CLASSES_PER_DOUBLING + (int) (bytes / step) + 1;
}

static void set_pooled_bytes(size_t bytes)
{
    pooled_bytes = bytes;
    atomic_store_explicit(&is_over_limit, bytes > MAX_IDLE_BYTES, memory_order_relaxed);
}

static char *unlink_buffer(pooled_buffer_t **link, int size_class)
{
    pooled_buffer_t *buffer = *link;

    *link = buffer->next;
    set_pooled_bytes(pooled_bytes - get_capacity(size_class));
    return (char *) buffer;
}

/** free() alone may leave the pages resident in the C library's heap. */
static void free_pages(char *buffer, size_t capacity)
{
    const size_t page_size = (size_t) opal_getpagesize();
    char *first_page = OPAL_ALIGN_PTR(buffer, page_size, char *);

    if (first_page + page_size <= buffer + capacity) {
        (void) madvise(first_page,
                       (size_t) (buffer + capacity - first_page) / page_size * page_size,
                       MADV_DONTNEED);
    }
    free(buffer);
}

/** Free buffers released before `end_epoch`, the largest first, down to `max_bytes`. */
static void evict_buffers(size_t max_bytes, uint64_t end_epoch)
{
    for (int size_class = CLASS_COUNT - 1; size_class >= 0 && pooled_bytes > max_bytes;
         size_class--) {
        for (pooled_buffer_t **link = &free_lists[size_class];
             NULL != *link && pooled_bytes > max_bytes;) {
            if ((*link)->epoch < end_epoch) {
                free_pages(unlink_buffer(link, size_class), get_capacity(size_class));
            } else {
                link = &(*link)->next;
            }
        }
    }
}

char *cartneigh_scratch_grow(cartneigh_scratch_t *scratch, size_t bytes)
{
    const int size_class = get_size_class(bytes);
    /* A small request must not take a buffer that cartneigh_scratch_trim() would then release. */
    const int end_class
        = size_class + (bytes < CARTNEIGH_MAX_RETAINED_SCRATCH ? 1 : SEARCHED_CLASS_COUNT);

    free(scratch->data);
    *scratch = (cartneigh_scratch_t) {};
    if (end_class > CLASS_COUNT) {
        return NULL;
    }
    OPAL_THREAD_LOCK(&lock);
    for (int candidate = size_class; NULL == scratch->data && candidate < end_class; candidate++) {
        if (NULL != free_lists[candidate]) {
            *scratch = (cartneigh_scratch_t) {unlink_buffer(&free_lists[candidate], candidate),
                                              get_capacity(candidate)};
        }
    }
    /* Evict first, so that pooled buffers of other sizes do not raise peak memory use. */
    if (NULL == scratch->data && bytes >= CARTNEIGH_MAX_RETAINED_SCRATCH) {
        evict_buffers(MAX_IDLE_BYTES, UINT64_MAX);
    }
    OPAL_THREAD_UNLOCK(&lock);

    if (NULL == scratch->data && NULL != (scratch->data = malloc(get_capacity(size_class)))) {
        scratch->capacity = get_capacity(size_class);
    }
    return scratch->data;
}

void cartneigh_scratch_release(cartneigh_scratch_t *scratch)
{
    pooled_buffer_t **free_list = &free_lists[get_size_class(scratch->capacity - 1)];
    pooled_buffer_t *buffer = (pooled_buffer_t *) scratch->data;

    OPAL_THREAD_LOCK(&lock);
    *buffer = (pooled_buffer_t) {*free_list, epoch};
    *free_list = buffer;
    set_pooled_bytes(pooled_bytes + scratch->capacity);
    OPAL_THREAD_UNLOCK(&lock);
    *scratch = (cartneigh_scratch_t) {};
}

void cartneigh_pool_release_idle(unsigned call_count)
{
    if (!atomic_load_explicit(&is_over_limit, memory_order_relaxed)) {
        return;
    }
    const opal_timer_t now = opal_timer_base_get_usec();

    OPAL_THREAD_LOCK(&lock);
    epoch_call_count += call_count;
    if (epoch_call_count >= CALLS_PER_EPOCH || now >= epoch_start + MICROSECONDS_PER_EPOCH) {
        evict_buffers(MAX_IDLE_BYTES, epoch++);
        epoch_call_count = 0;
        epoch_start = now;
    }
    OPAL_THREAD_UNLOCK(&lock);
}

void cartneigh_pool_fini(void)
{
    evict_buffers(0, UINT64_MAX);
}

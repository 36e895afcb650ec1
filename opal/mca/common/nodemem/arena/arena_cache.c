/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_cache.h"

#include <sched.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { INITIAL_CAPACITY = 32 << 20, IDLE_TIMEOUT_SECONDS = 3 };

/* The capacity is at most the memory per CPU divided by this. */
enum { MEMORY_DIVISOR = 4 };

enum { CPU_COUNT = 256, SLOTS_PER_CPU = 7, MAX_SLOT_BLOCK_SIZE = 256 << 10 };

/* A slot has 0, or a descriptor's address plus its size class, which fits in the low bits. */
enum { SLOT_CLASS_MASK = NODEMEM_ARENA_TABLE_ENTRY_SIZE - 1 };

typedef struct {
    alignas(OPAL_COMMON_NODEMEM_ALIGN) char *_Atomic slots[SLOTS_PER_CPU];
    _Atomic unsigned next_victim;
} cpu_cache_t;

static cpu_cache_t cpu_caches[CPU_COUNT];

static LIST_HEAD(, nodemem_arena_block_t) blocks_by_class[NODEMEM_ARENA_CLASS_COUNT];
static TAILQ_HEAD(, nodemem_arena_block_t) blocks_by_age = TAILQ_HEAD_INITIALIZER(blocks_by_age);
static size_t cached_size, capacity = INITIAL_CAPACITY;
static size_t evicted_size; /**< for lack of capacity, and not yet allocated again */
static bool may_capacity_grow;

static cpu_cache_t *get_cpu_cache(void)
{
    return &cpu_caches[(unsigned) sched_getcpu() % CPU_COUNT];
}

static nodemem_arena_block_t *get_slot_block(char *slot)
{
    return NULL == slot ? NULL
                        : (nodemem_arena_block_t *) (slot - ((uintptr_t) slot & SLOT_CLASS_MASK));
}

nodemem_arena_block_t *nodemem_arena_take_cpu_block(int size_class)
{
    cpu_cache_t *cache = get_cpu_cache();
    for (int i = 0; i < SLOTS_PER_CPU; i++) {
        char *slot = atomic_load_explicit(&cache->slots[i], memory_order_relaxed);
        if (NULL != slot && (int) ((uintptr_t) slot & SLOT_CLASS_MASK) == size_class
            && atomic_compare_exchange_strong(&cache->slots[i], &slot, NULL)) {
            return get_slot_block(slot);
        }
    }
    return NULL;
}

nodemem_arena_block_t *nodemem_arena_put_cpu_block(nodemem_arena_block_t *block)
{
    if (nodemem_arena_get_class_size(block->size_class) > MAX_SLOT_BLOCK_SIZE) {
        return block;
    }
    cpu_cache_t *cache = get_cpu_cache();
    unsigned index = 0;
    while (index < SLOTS_PER_CPU
           && NULL != atomic_load_explicit(&cache->slots[index], memory_order_relaxed)) {
        index++;
    }
    if (SLOTS_PER_CPU == index) {
        index = cache->next_victim++ % SLOTS_PER_CPU;
    }
    return get_slot_block(
        atomic_exchange(&cache->slots[index], (char *) block + block->size_class));
}

static uint32_t get_time_in_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t) now.tv_sec;
}

/** Counts the whole class size, so that a block's share of the capacity does not vary. */
static size_t get_size(const nodemem_arena_block_t *block)
{
    return nodemem_arena_get_class_size(block->size_class);
}

static nodemem_arena_block_t *remove_block(nodemem_arena_block_t *block)
{
    LIST_REMOVE(block, class_link);
    TAILQ_REMOVE(&blocks_by_age, block, age_link);
    cached_size -= get_size(block);
    return block;
}

static void grow_capacity(size_t missed_size)
{
    static size_t max_capacity;
    const size_t increment = MIN(missed_size, evicted_size);
    if (!may_capacity_grow || 0 == increment) {
        return;
    }
    if (0 == max_capacity) {
        const size_t memory_per_cpu
            = (size_t) (sysconf(_SC_PHYS_PAGES) / sysconf(_SC_NPROCESSORS_ONLN))
              << nodemem_arena_memory.page_shift;
        max_capacity = MAX(memory_per_cpu / MEMORY_DIVISOR, (size_t) INITIAL_CAPACITY);
    }
    evicted_size -= increment;
    capacity = MIN(capacity + increment, max_capacity);
}

nodemem_arena_block_t *nodemem_arena_take_cached_block(int size_class, size_t alignment)
{
    const int end
        = MIN(size_class + NODEMEM_ARENA_CLASSES_PER_DOUBLING + 1, NODEMEM_ARENA_CLASS_COUNT);
    for (int i = size_class; i < end; i++) {
        nodemem_arena_block_t *block = LIST_FIRST(&blocks_by_class[i]);
        if (NULL != block && 0 == ((uintptr_t) nodemem_arena_get_start(block) & (alignment - 1))) {
            return remove_block(block);
        }
    }
    grow_capacity(nodemem_arena_get_class_size(size_class));
    return NULL;
}

void nodemem_arena_put_cached_block(nodemem_arena_block_t *block)
{
    block->free_time = get_time_in_seconds();
    cached_size += get_size(block);
    LIST_INSERT_HEAD(&blocks_by_class[block->size_class], block, class_link);
    /* A block that cannot stay must not displace the others. */
    if (get_size(block) > capacity) {
        TAILQ_INSERT_HEAD(&blocks_by_age, block, age_link);
    } else {
        TAILQ_INSERT_TAIL(&blocks_by_age, block, age_link);
    }
}

nodemem_arena_block_t *nodemem_arena_evict_block(nodemem_arena_eviction_t eviction)
{
    nodemem_arena_block_t *oldest = TAILQ_FIRST(&blocks_by_age);
    if (NULL == oldest) {
        return NULL;
    }
    if (cached_size > capacity) {
        evicted_size += get_size(oldest);
        return remove_block(oldest);
    }
    if (NODEMEM_ARENA_EVICT_ALL == eviction
        || (NODEMEM_ARENA_EVICT_IDLE == eviction && cached_size > INITIAL_CAPACITY
            && get_time_in_seconds() - oldest->free_time >= IDLE_TIMEOUT_SECONDS)) {
        return remove_block(oldest);
    }
    return NULL;
}

void nodemem_arena_reset_cache_capacity(bool may_grow)
{
    may_capacity_grow = may_grow;
    capacity = INITIAL_CAPACITY;
    evicted_size = 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The malloc() family under the heap. */

#define _GNU_SOURCE

#include "inspect.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An older C library lacks these. */
[[gnu::weak]] void free_sized(void *data, size_t size);
[[gnu::weak]] void free_aligned_sized(void *data, size_t alignment, size_t size);

static _Atomic size_t removed_size;

/** Stands in for a registration cache's memory hook. */
int madvise(void *addr, size_t len, int advice)
{
    removed_size += MADV_REMOVE == advice ? len : 0;
    return (int) syscall(SYS_madvise, addr, len, advice);
}

static void *check_allocation(void *data, size_t size, size_t alignment)
{
    CHECK(NULL != data && 0 == (uintptr_t) data % alignment);
    CHECK(is_shared(data) == (size >= THRESHOLD) && malloc_usable_size(data) >= size);
    return fill_pattern(data, malloc_usable_size(data), 0);
}

static void test_family(void)
{
    const size_t sizes[] = {1, THRESHOLD / 4, THRESHOLD, THRESHOLD + 1, 300 * KIB, 3 * MIB};
    const size_t page_size = (size_t) getpagesize();
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        const size_t size = sizes[i];
        free(check_allocation(malloc(size), size, alignof(max_align_t)));
        free(check_allocation(realloc(NULL, size), size, alignof(max_align_t)));
        free(check_allocation(reallocarray(NULL, size, 1), size, alignof(max_align_t)));
        free(check_allocation(valloc(size), size, page_size));
        const size_t rounded_size = (size + page_size - 1) / page_size * page_size;
        free(check_allocation(pvalloc(size), rounded_size, page_size));
        free_sized(check_allocation(calloc(1, size), size, alignof(max_align_t)), size);
        for (size_t alignment = sizeof(void *); alignment <= 16 * MIB; alignment *= 8) {
            void *data;
            CHECK(0 == posix_memalign(&data, alignment, size));
            free(check_allocation(data, size, alignment));
            free(check_allocation(memalign(alignment, size), size, alignment));
            if (0 == size % alignment) {
                data = check_allocation(aligned_alloc(alignment, size), size, alignment);
                free_aligned_sized(data, alignment, size);
            }
        }
    }
    free(check_allocation(malloc(THRESHOLD - 1), THRESHOLD - 1, alignof(max_align_t)));
}

static void test_errors(void)
{
    const volatile size_t huge_size = SIZE_MAX - 100;
    void *data = fill_pattern(malloc(MIB), MIB, 1), *result = NULL;
    errno = 0;
    CHECK(NULL == malloc(huge_size) && ENOMEM == errno);
    CHECK(NULL == calloc(huge_size / 2 + MIB, 2) && NULL == pvalloc(huge_size));
    CHECK(NULL == reallocarray(data, huge_size / 2 + MIB, 2) && NULL == realloc(data, huge_size));
    CHECK(has_pattern(data, MIB, 1));
    CHECK(EINVAL == posix_memalign(&result, 24, MIB) && EINVAL == posix_memalign(&result, 4, MIB));
    errno = EDOM;
    free(data);
    free(calloc(1, MIB));
    CHECK(EDOM == errno);
}

static void test_realloc(void)
{
    const size_t sizes[] = {100,     THRESHOLD, 100,      THRESHOLD - 1, THRESHOLD + 1, 40 * KIB,
                            5 * MIB, 40 * KIB,  36 * MIB, 73 * MIB,      2 * MIB,       8};
    void *data = NULL;
    for (size_t i = 0, old_size = 0; i < sizeof(sizes) / sizeof(*sizes); old_size = sizes[i++]) {
        data = reallocate(data, sizes[i]);
        CHECK(has_pattern(data, old_size < sizes[i] ? old_size : sizes[i], (unsigned) i));
        CHECK(is_shared(data) == (sizes[i] >= THRESHOLD));
        CHECK(2 * MIB != sizes[i] || get_resident_size() < 16 * MIB);
        fill_pattern(data, sizes[i], (unsigned) i + 1);
    }
    /* Growth in small steps moves the data a logarithmic number of times. */
    int move_count = 0;
    for (size_t size = THRESHOLD; size <= 4 * MIB; size += KIB) {
        const uintptr_t old_address = (uintptr_t) data;
        data = reallocate(data, size);
        move_count += (uintptr_t) data != old_address;
    }
    CHECK(move_count <= 10);
    free(data);
}

static void test_calloc_after_reuse(void)
{
    const size_t sizes[] = {THRESHOLD, 300 * KIB, 3 * MIB, 40 * MIB};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        for (size_t size = sizes[i]; size < sizes[i] + 10'000; size += 4999) {
            void *data = calloc(1, size);
            CHECK(is_shared(data) && is_zero(data, size));
            free(fill_pattern(data, size, 1));
        }
    }
    /* The system cannot take back locked pages. */
    void *data = fill_pattern(malloc(THRESHOLD * 20), THRESHOLD * 20, 1);
    CHECK(0 == mlock(data, THRESHOLD));
    free(data);
    malloc_trim(0);
    data = calloc(1, 40 * MIB);
    CHECK(is_zero(data, 40 * MIB));
    free(data);
}

static void test_untouched_memory_is_not_resident(void)
{
    char *data = calloc(1, GIB / 2);
    CHECK(is_shared(data) && get_resident_size() <= (size_t) getpagesize());
    data[100 * MIB] = 1;
    data = reallocate(data, GIB);
    CHECK(1 == data[100 * MIB]);
    const pid_t pid = fork();
    if (0 == pid) {
        _exit(1 != data[100 * MIB]);
    }
    wait_for_child(pid);
    CHECK(get_resident_size() <= 4 * MIB);
    free(data);
}

static void test_freed_memory_is_returned(void)
{
    free(fill_pattern(malloc(40 * MIB), 40 * MIB, 1));
    CHECK(get_resident_size() <= 4 * MIB && removed_size >= 40 * MIB);
    enum { BLOCK_COUNT = 64 };
    void *blocks[BLOCK_COUNT];
    for (int i = 0; i < BLOCK_COUNT; i++) {
        blocks[i] = fill_pattern(malloc(MIB), MIB, 1);
    }
    for (int i = 0; i < BLOCK_COUNT; i++) {
        free(blocks[i]);
    }
    CHECK(get_resident_size() <= 40 * MIB);
    CHECK(1 == malloc_trim(0) && get_resident_size() <= 4 * MIB);
}

static void test_temporaries_keep_their_pages(void)
{
    for (size_t size = THRESHOLD; size <= 4 * MIB; size *= 4) {
        free(fill_pattern(malloc(size), size, 1));
        void *data = malloc(size - size / THRESHOLD + 1);
        CHECK(is_shared(data) && has_pattern(data, THRESHOLD, 1) && 0 == removed_size);
        free(data);
    }
}

static void test_arrays_start_in_different_cache_sets(void)
{
    enum { ARRAY_COUNT = 16, SET_COUNT = 64, LINE_SIZE = 64 };
    void *arrays[ARRAY_COUNT];
    bool is_set_used[SET_COUNT] = {};
    for (int i = 0; i < ARRAY_COUNT; i++) {
        arrays[i] = malloc(MIB);
        const size_t set = (uintptr_t) arrays[i] / LINE_SIZE % SET_COUNT;
        CHECK(!is_set_used[set]);
        is_set_used[set] = true;
    }
    for (int i = 0; i < ARRAY_COUNT; i++) {
        free(arrays[i]);
    }
}

/** Allocate until the C library serves `size`, and check that freeing makes space again. */
static void exhaust_arena(size_t size, size_t max_count)
{
    char **blocks = calloc(max_count, sizeof(*blocks));
    for (size_t i = 0; i < max_count; i++) {
        CHECK(NULL != (blocks[i] = malloc(size)));
    }
    CHECK(is_shared(blocks[0]) && !is_shared(blocks[max_count - 1]));
    for (size_t i = max_count; i-- > 0;) {
        blocks[i][size - 1] = 1;
        free(blocks[i]);
    }
    CHECK(is_shared(blocks[0] = malloc(size)));
    free(blocks[0]);
    free((void *) blocks);
}

static void test_exhaustion(void)
{
    const size_t memory_size = (size_t) sysconf(_SC_PHYS_PAGES) * (size_t) getpagesize();
    exhaust_arena(GIB, (memory_size < 128 * GIB ? memory_size / GIB : 128) + 1);
    exhaust_arena(THRESHOLD, 8200);
}

enum { THREAD_COUNT = 4, SLOT_COUNT = 32 };
static size_t *_Atomic slots[SLOT_COUNT];

/** Blocks start with their size, which also seeds their pattern, and move between threads. */
static void *exchange_blocks(void *argument)
{
    unsigned *seed = argument;
    for (int i = 0; i < 1500; i++) {
        const size_t size = 4 * KIB + (size_t) rand_r(seed) % (THRESHOLD << rand_r(seed) % 7);
        size_t *block = atomic_exchange(&slots[rand_r(seed) % SLOT_COUNT], NULL);
        if (NULL != block && 0 == i % 2) {
            block = reallocate(block, sizeof(*block) + size);
            CHECK(has_pattern(block + 1, size < *block ? size : *block, (unsigned) *block));
        } else {
            CHECK(NULL == block || has_pattern(block + 1, *block, (unsigned) *block));
            free(block);
            block = calloc(1, sizeof(*block) + size);
            CHECK(is_zero(block, sizeof(*block) + size));
        }
        *block = size;
        fill_pattern(block + 1, size, (unsigned) size);
        free(atomic_exchange(&slots[rand_r(seed) % SLOT_COUNT], block));
        if (0 == i % 100) {
            malloc_trim(0);
        }
    }
    return NULL;
}

static void test_threads(void)
{
    pthread_t threads[THREAD_COUNT];
    unsigned seeds[THREAD_COUNT];
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        seeds[i] = i;
        CHECK(0 == pthread_create(&threads[i], NULL, exchange_blocks, &seeds[i]));
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK(get_resident_size() > (size_t) getpagesize());
}

const test_case_t allocation_cases[] = {
    TEST_CASE(family),
    TEST_CASE(errors),
    TEST_CASE(realloc),
    TEST_CASE(calloc_after_reuse),
    TEST_CASE(untouched_memory_is_not_resident),
    TEST_CASE(freed_memory_is_returned),
    TEST_CASE(temporaries_keep_their_pages),
    TEST_CASE(arrays_start_in_different_cache_sets),
    TEST_CASE(exhaustion),
    TEST_CASE(threads),
    {},
};

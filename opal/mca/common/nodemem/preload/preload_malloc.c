/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file libcartneigh_heap.so: the malloc() family with large allocations in the arena.
 *
 * Whatever the arena declines goes to the next allocator in the lookup order with its arguments
 * unchanged, so that one also reports all errors.
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_allocator.h"
#include "opal/mca/common/nodemem/arena/arena_block.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The next allocator resizes its larger allocations itself, usually without copying them. */
enum { MAX_MIGRATED_SIZE = 1 << 20 };

#define FOR_EACH_NEXT_FUNCTION(apply)                                            \
    apply(malloc) apply(calloc) apply(realloc) apply(free) apply(posix_memalign) \
        apply(aligned_alloc) apply(memalign) apply(valloc) apply(pvalloc)        \
            apply(malloc_usable_size) apply(malloc_trim)
#define DECLARE_POINTER(name) typeof(name) *(name);
#define RESOLVE_POINTER(name) next.name = (typeof(name) *) dlsym(RTLD_NEXT, #name);

static struct {
    FOR_EACH_NEXT_FUNCTION(DECLARE_POINTER)
} next;

static enum { UNRESOLVED, RESOLVING, RESOLVED } state;

[[gnu::cold]] static void resolve_next_functions(void)
{
    state = RESOLVING;
    FOR_EACH_NEXT_FUNCTION(RESOLVE_POINTER)
    state = RESOLVED;
}

/**
 * The first call precedes any second thread, as pthread_create() allocates.
 *
 * @return false in an allocation by dlsym() itself, which tolerates its failure
 */
static inline bool prepare_next_functions(void)
{
    if (UNRESOLVED == state) {
        resolve_next_functions();
    }
    return RESOLVED == state;
}

/** @return NULL if the next allocator must serve the request */
static inline void *try_allocate(size_t size, size_t alignment, unsigned options)
{
    return prepare_next_functions() && size >= NODEMEM_ARENA_MIN_SIZE
               ? nodemem_arena_allocate(size, alignment, options)
               : NULL;
}

static void *reallocate_own(void *data, size_t size)
{
    if (0 == size) {
        nodemem_arena_free(data);
        return NULL;
    }
    if (nodemem_arena_resize(data, size)) {
        return data;
    }
    void *moved = try_allocate(size, 1, NODEMEM_ARENA_GROWING);
    moved = NULL != moved ? moved : malloc(size);
    if (NULL != moved) {
        nodemem_arena_move(moved, data, MIN(size, nodemem_arena_get_size(data)));
    }
    return moved;
}

static void *reallocate_foreign(void *data, size_t size)
{
    if (size >= NODEMEM_ARENA_MIN_SIZE) {
        const size_t old_size = next.malloc_usable_size(data);
        void *moved = old_size <= MAX_MIGRATED_SIZE ? try_allocate(size, 1, 0) : NULL;
        if (NULL != moved) {
            memcpy(moved, data, MIN(size, old_size));
            next.free(data);
            return moved;
        }
    }
    return next.realloc(data, size);
}

#pragma GCC visibility push(default)

/* The C library's headers have other parameter names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *malloc(size_t size)
{
    void *data = try_allocate(size, 1, 0);
    return NULL != data || RESOLVED != state ? data : next.malloc(size);
}

void *calloc(size_t count, size_t element_size)
{
    size_t size;
    void *data
        = try_allocate(ckd_mul(&size, count, element_size) ? 0 : size, 1, NODEMEM_ARENA_ZEROED);
    return NULL != data || RESOLVED != state ? data : next.calloc(count, element_size);
}

void free(void *data)
{
    if (NULL == data) {
        return;
    }
    if (nodemem_arena_contains(data)) {
        nodemem_arena_free(data);
    } else if (prepare_next_functions()) {
        next.free(data);
    }
}

void *realloc(void *data, size_t size)
{
    if (NULL == data || !prepare_next_functions()) {
        return malloc(size);
    }
    return nodemem_arena_contains(data) ? reallocate_own(data, size)
                                        : reallocate_foreign(data, size);
}

void *reallocarray(void *data, size_t count, size_t element_size)
{
    size_t size;
    if (ckd_mul(&size, count, element_size)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(data, size);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *data = try_allocate(alignment < sizeof(void *) ? 0 : size, alignment, 0);
    if (NULL == data) {
        return next.posix_memalign(result, alignment, size);
    }
    *result = data;
    return 0;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    void *data = try_allocate(size, alignment, 0);
    return NULL != data ? data : next.aligned_alloc(alignment, size);
}

void *memalign(size_t alignment, size_t size)
{
    void *data = try_allocate(size, alignment, 0);
    return NULL != data ? data : next.memalign(alignment, size);
}

void *valloc(size_t size)
{
    void *data = try_allocate(size, (size_t) getpagesize(), 0);
    return NULL != data ? data : next.valloc(size);
}

void *pvalloc(size_t size)
{
    /* An overflow gives 0, which the arena declines. */
    const size_t page_size = (size_t) getpagesize();
    void *data = try_allocate(nodemem_arena_round_up(size, page_size), page_size, 0);
    return NULL != data ? data : next.pvalloc(size);
}

/* The C library declares these from version 2.43 on. */
void free_sized(void *data, size_t size);
void free_aligned_sized(void *data, size_t alignment, size_t size);

void free_sized(void *data, [[maybe_unused]] size_t size)
{
    free(data);
}

void free_aligned_sized(void *data, [[maybe_unused]] size_t alignment, [[maybe_unused]] size_t size)
{
    free(data);
}

size_t malloc_usable_size(void *data)
{
    if (nodemem_arena_contains(data)) {
        return nodemem_arena_get_size(data);
    }
    return prepare_next_functions() ? next.malloc_usable_size(data) : 0;
}

int malloc_trim(size_t padding)
{
    const bool has_trimmed = nodemem_arena_trim();
    return (prepare_next_functions() && 0 != next.malloc_trim(padding)) || has_trimmed;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

const nodemem_arena_allocator_t *cartneigh_heap_get_allocator_v1(void)
{
    return RESOLVED == state ? &nodemem_arena_allocator : NULL;
}

#pragma GCC visibility pop

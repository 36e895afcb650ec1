/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Allocation in the arena.
 *
 * This directory is compiled twice: into common/nodemem for MPI_Alloc_mem, and into
 * libcartneigh_heap.so. It calls nothing but the C library. If the heap serves malloc(),
 * common/nodemem uses the heap's copy, so that a process has one arena.
 *
 * All functions are thread-safe and preserve errno. `data` is a result of `allocate`.
 */

#ifndef NODEMEM_ARENA_ALLOCATOR_H
#define NODEMEM_ARENA_ALLOCATOR_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_arena.h"

/** Options of nodemem_arena_allocate(), as bits. */
enum {
    NODEMEM_ARENA_ZEROED = 1,
    NODEMEM_ARENA_GROWING = 2, /**< reserve addresses for nodemem_arena_resize() to twice the size
                                */
};

/**
 * Allocate memory that is aligned to a cache line at least. Creates the arena if there is none.
 *
 * @return NULL if `size` is below NODEMEM_ARENA_MIN_SIZE, `alignment` is no power of 2, there is no
 *         arena, or it is exhausted. The caller then uses another allocator.
 */
void *nodemem_arena_allocate(size_t size, size_t alignment, unsigned options);

void nodemem_arena_free(void *data);

/** @return the size of the allocation at `data` */
size_t nodemem_arena_get_size(const void *data);

/** Change the size of an allocation in place. @return false if it must move */
bool nodemem_arena_resize(void *data, size_t size);

/**
 * Copy an allocation and free it. A large one is not populated, nor resident twice.
 *
 * @param destination  a new allocation, which may be of another allocator
 * @param size         bytes to copy; at most the size of either allocation
 */
void nodemem_arena_move(void *destination, void *data, size_t size);

/** Return the cached blocks to the system. @return whether there were any */
bool nodemem_arena_trim(void);

/** Give up the unused address space. Later allocations may fail. */
void nodemem_arena_release_address_space(void);

/**
 * Register the fork handlers, once. The earlier, the better: the child's copy lacks the writes of
 * the prepare handlers that were registered before.
 */
void nodemem_arena_register_fork_handlers(void);

/** What common/nodemem calls in either copy. */
typedef struct {
    typeof(nodemem_arena_allocate) *allocate;
    typeof(nodemem_arena_free) *free;
    bool (*contains)(const void *address);
    /** As opal_common_nodemem_get_arena().  */
    opal_common_nodemem_arena_t (*publish)(void);
    /** Whether a thread may collapse huge pages and evict idle blocks. Initially false. */
    void (*allow_thread)(bool is_allowed);
} nodemem_arena_allocator_t;

extern const nodemem_arena_allocator_t nodemem_arena_allocator;

/**
 * Defined by libcartneigh_heap.so. Change the name's version with nodemem_arena_allocator_t.
 *
 * @return the heap's allocator, or NULL if another library serves malloc()
 */
[[gnu::weak, gnu::visibility("default")]] const nodemem_arena_allocator_t *
cartneigh_heap_get_allocator_v1(void);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The arena: the address range of a process in which the shared heap and MPI_Alloc_mem
 * allocate.
 *
 * The byte at `base + n` is the byte at offset n of one memfd, for the lifetime of the process. So
 * a peer's mapping of that file never becomes stale.
 */

#ifndef OPAL_COMMON_NODEMEM_ARENA_H
#define OPAL_COMMON_NODEMEM_ARENA_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

/** The start of an arena's file. Addresses are reserved only for the first allocation. */
typedef struct {
    _Atomic uint64_t base; /**< an address in the owner; valid once `size` is not 0 */
    _Atomic uint64_t size; /**< of the reserved range; it can only decrease from its first value */
} opal_common_nodemem_arena_bounds_t;

typedef struct {
    opal_common_nodemem_address_t file; /**< for opal_common_nodemem_file_open() */
    const opal_common_nodemem_arena_bounds_t
        *bounds; /**< a permanent mapping; NULL without a file */
} opal_common_nodemem_arena_t;

/**
 * Create the file of this process's arena if it has none. Thread-safe, and independent of
 * opal_common_nodemem_init().
 *
 * @return the arena; all zeros if the creation failed, or if neither the heap nor MPI_Alloc_mem
 *         would use it
 */
OPAL_DECLSPEC opal_common_nodemem_arena_t opal_common_nodemem_get_arena(void);

/** @return whether libcartneigh_heap.so serves this process's malloc() */
OPAL_DECLSPEC bool opal_common_nodemem_is_heap_preloaded(void);

/**
 * Let the arena start its background thread. Call this before opal_common_nodemem_get_arena().
 *
 * @param will_allocate  whether the caller needs an arena for opal_common_nodemem_arena_allocate()
 */
OPAL_DECLSPEC void opal_common_nodemem_arena_open(bool will_allocate);

/** Stop the background thread. The arena and its allocations remain valid. */
OPAL_DECLSPEC void opal_common_nodemem_arena_close(void);

/**
 * Allocate in the arena, or from the C library if `size` is below 16 KiB, there is no arena, or it
 * is exhausted. Thread-safe.
 *
 * @param alignment  0 or a power of 2
 * @return memory for opal_common_nodemem_arena_free(), or NULL
 */
OPAL_DECLSPEC void *opal_common_nodemem_arena_allocate(size_t size, size_t alignment);

/** Free a result of opal_common_nodemem_arena_allocate(). Thread-safe. */
OPAL_DECLSPEC void opal_common_nodemem_arena_free(void *data);

#endif

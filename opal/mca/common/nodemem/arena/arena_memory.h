/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The arena's virtual memory: a reserved address range whose start maps a growing memfd, and
 * a private table with one entry per page.
 *
 * The caller serializes the functions, except those that are marked as thread-safe.
 */

#ifndef NODEMEM_ARENA_MEMORY_H
#define NODEMEM_ARENA_MEMORY_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_arena.h"

#include <stdatomic.h>

enum { NODEMEM_ARENA_TABLE_ENTRY_SIZE = 64, NODEMEM_ARENA_HUGE_PAGE_SIZE = 2 << 20 };

static constexpr size_t nodemem_arena_max_size = (size_t) 128 << 30;

typedef struct {
    char *_Atomic base;         /**< aligned to a huge page */
    _Atomic size_t mapped_size; /**< accessible bytes, and the file's size; never decreases */
    size_t reserved_size;       /**< upper bound of `mapped_size` */
    char *table;                /**< accessible for at least one entry beyond `mapped_size` */
    int page_shift;
    bool is_private;         /**< after fork(), in the child: a copy that no file backs */
    bool may_use_huge_pages; /**< whether the system has transparent huge pages enabled */
    opal_common_nodemem_address_t file;
    opal_common_nodemem_arena_bounds_t *bounds; /**< in the first page, which no block uses */
} nodemem_arena_memory_t;

/** Read-only for other modules. */
extern nodemem_arena_memory_t nodemem_arena_memory;

/** @return whether `address` is in the arena. Thread-safe, also before the arena exists. */
static inline bool nodemem_arena_contains(const void *address)
{
    const size_t size
        = atomic_load_explicit(&nodemem_arena_memory.mapped_size, memory_order_acquire);
    const char *base = atomic_load_explicit(&nodemem_arena_memory.base, memory_order_relaxed);
    return (uintptr_t) address - (uintptr_t) base < size;
}

/** @return `value` rounded up to a multiple of `alignment`, which is a power of 2 */
static inline size_t nodemem_arena_round_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

/**
 * Create the file. Call this once.
 *
 * @return false on failure, and if the arena could take resources that the program needs
 */
bool nodemem_arena_create_file(void);

/** Reserve the address range for the file. Call this once. @return as above */
bool nodemem_arena_reserve_addresses(void);

/** @return false if the program has closed the file's descriptor. Thread-safe. */
bool nodemem_arena_has_file(void);

/** Make at least the first `size` bytes accessible. @return false on failure */
bool nodemem_arena_extend_memory(size_t size);

/** Unmap the reserved addresses beyond `mapped_size`, which then cannot increase. */
void nodemem_arena_release_reservation(void);

/** Return whole pages to the system. They then read as zeros. Thread-safe. */
void nodemem_arena_discard_pages(char *start, size_t size);

/** Set a range of the arena to zero, without populating a large one. Thread-safe. */
void nodemem_arena_clear_range(char *start, size_t size);

/**
 * Copy a range of the arena, without populating the pages that were never accessed. Thread-safe.
 *
 * @param destination  `size` bytes that are zero, and do not overlap the source
 */
void nodemem_arena_copy_sparse_range(char *destination, const char *source, size_t size);

/** Before fork(): copy the arena's contents to private memory. */
void nodemem_arena_create_snapshot(void);

/** After fork(), in the parent: free the copy. */
void nodemem_arena_delete_snapshot(void);

/** After fork(), in the child: replace the arena by the copy. Aborts if there is none. */
void nodemem_arena_install_snapshot(void);

#endif

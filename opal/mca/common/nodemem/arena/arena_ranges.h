/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Open MPI's first-fit allocator, opal/mca/allocator/basic, on one region of memory. The
 * caller serializes all calls, whose time is linear in the number of free ranges.
 */

#ifndef NODEMEM_ARENA_RANGES_H
#define NODEMEM_ARENA_RANGES_H

#include "opal_config.h"

#include <stddef.h>

/**
 * Call this once. The allocator accesses only the word before each range that it returns.
 *
 * @param start, size  the region
 * @return false if memory is exhausted
 */
bool nodemem_arena_init_ranges(void *start, size_t size);

/** @return a range of `size` bytes at the lowest possible address, or NULL */
void *nodemem_arena_allocate_range(size_t size);

/** @param range  from nodemem_arena_allocate_range() */
void nodemem_arena_free_range(void *range);

#endif

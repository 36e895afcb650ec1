/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Huge pages for large blocks.
 *
 * Most systems give a memfd no huge pages at a page fault, and creating them at allocation would
 * populate the block on the wrong NUMA node. So they are collapsed from the small pages that the
 * program has touched, on the node of those pages. All functions are thread-safe, but only one
 * thread may collapse.
 */

#ifndef NODEMEM_ARENA_HUGE_PAGES_H
#define NODEMEM_ARENA_HUGE_PAGES_H

#include "opal_config.h"

#include <stddef.h>

/** Make the huge pages that lie entirely in a range of the arena candidates for collapsing. */
void nodemem_arena_add_huge_page_candidates(const char *start, size_t size);

/** Undo nodemem_arena_add_huge_page_candidates() for the huge pages that overlap a range. */
void nodemem_arena_remove_huge_page_candidates(const char *start, size_t size);

/**
 * Collapse the candidates that are populated, continuing where the previous call has stopped.
 *
 * @param max_probe_count  stop after this many other candidates, which cost a system call each
 * @return whether any was collapsed
 */
bool nodemem_arena_collapse_huge_pages(int max_probe_count);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_huge_pages.h"

#include "opal/mca/common/nodemem/arena/arena_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

/* Since Linux 6.1. An older kernel returns EINVAL. */
#ifndef MADV_COLLAPSE
#    define MADV_COLLAPSE 25
#endif

enum { HUGE_SIZE = NODEMEM_ARENA_HUGE_PAGE_SIZE, SMALL_SHIFT = 12, SMALL_SIZE = 1 << SMALL_SHIFT };

/* Collapsing fails while a page is locked or pinned. */
enum { MAX_ATTEMPTS = 4 };

/* Collapsing copies the page and stalls its users, which a short-lived buffer never amortizes. */
enum { DELAY_SECONDS = 2 };

/**
 * For each huge page; 0 if it is no candidate. An excess over MAX_ATTEMPTS counts down the delay.
 * A race costs at most one needless collapse.
 */
static _Atomic uint8_t remaining_attempts[nodemem_arena_max_size / HUGE_SIZE];

static void set_attempts(size_t first_index, size_t end_index, uint8_t count)
{
    for (size_t i = first_index; i < end_index; i++) {
        atomic_store_explicit(&remaining_attempts[i], count, memory_order_relaxed);
    }
}

void nodemem_arena_add_huge_page_candidates(const char *start, size_t size)
{
    /* With another page size, huge pages have another size too. */
    if (nodemem_arena_memory.may_use_huge_pages && SMALL_SHIFT == nodemem_arena_memory.page_shift) {
        const size_t offset = (size_t) (start - nodemem_arena_memory.base);
        set_attempts(howmany(offset, HUGE_SIZE), (offset + size) / HUGE_SIZE,
                     MAX_ATTEMPTS + DELAY_SECONDS);
    }
}

void nodemem_arena_remove_huge_page_candidates(const char *start, size_t size)
{
    const size_t offset = (size_t) (start - nodemem_arena_memory.base);
    set_attempts(offset / HUGE_SIZE, howmany(offset + size, HUGE_SIZE), 0);
}

/** @return whether `page_count` small pages at `start` are all resident */
static bool is_populated(char *start, size_t page_count)
{
    unsigned char residency[HUGE_SIZE / SMALL_SIZE];
    bool is_resident = 0 == mincore(start, page_count * SMALL_SIZE, residency);
    for (size_t i = 0; is_resident && i < page_count; i++) {
        is_resident = 0 != (residency[i] & 1);
    }
    return is_resident;
}

/** Count down the delays of the first `page_count` huge pages, at most once per second. */
static void count_down_delays(size_t page_count)
{
    static time_t last_time;
    const time_t now = time(NULL);
    for (size_t i = 0; now != last_time && i < page_count; i++) {
        uint8_t attempts = remaining_attempts[i];
        if (attempts > MAX_ATTEMPTS) {
            atomic_compare_exchange_strong(&remaining_attempts[i], &attempts, attempts - 1);
        }
    }
    last_time = now;
}

bool nodemem_arena_collapse_huge_pages(int max_probe_count)
{
    static size_t index;
    const size_t page_count = nodemem_arena_memory.mapped_size / HUGE_SIZE;
    bool has_collapsed = false;
    count_down_delays(page_count);
    for (size_t i = 0; i < page_count && max_probe_count > 0; i++) {
        index = index + 1 < page_count ? index + 1 : 0;
        uint8_t attempts = remaining_attempts[index];
        char *start = nodemem_arena_memory.base + index * HUGE_SIZE;
        if (0 == attempts || attempts > MAX_ATTEMPTS) {
            continue;
        }
        /* Testing one page first keeps an untouched block cheap. */
        if (!is_populated(start + HUGE_SIZE - SMALL_SIZE, 1)
            || !is_populated(start, HUGE_SIZE / SMALL_SIZE)) {
            max_probe_count--;
            continue;
        }
        const bool is_collapsed = 0 == madvise(start, HUGE_SIZE, MADV_COLLAPSE);
        atomic_compare_exchange_strong(&remaining_attempts[index], &attempts,
                                       !is_collapsed && EAGAIN == errno ? attempts - 1 : 0);
        has_collapsed |= is_collapsed;
    }
    return has_collapsed;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_copy.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#    include <emmintrin.h>
#endif

enum : size_t {
    LINE_SIZE = 64,
    /** Addresses that differ by a multiple of this compete for one set of an L1 cache. */
    CACHE_WAY_SIZE = 4096,
    STREAM_COUNT = 4,
    PIECE_SIZE = 256,
    /** Shorter streams end before the prefetcher has adapted to them. */
    MIN_INTERLEAVED_SIZE = 16 << 10,
    /** A longer result leaves the cache before it is read, so fetching its lines is useless. */
    MIN_NONTEMPORAL_SIZE = 8 << 20,
};

void opal_common_nodemem_copy(void *destination, const void *source, size_t size)
{
    /* glibc changes its method above the size of a core's cache, which can halve its speed. */
    enum { MAX_MEMCPY_SIZE = 128 << 10, MIN_FAST_DISTANCE = 32 };
    /*
     * On AMD's Zen 3 the string instruction is 15 times slower if the destination is just after the
     * source within their pages, as it is for consecutive allocations of a power of 2.
     */
    const size_t distance = ((uintptr_t) destination - (uintptr_t) source) % CACHE_WAY_SIZE;
    const size_t chunk_size = distance > 0 && distance < MIN_FAST_DISTANCE
                                  ? OPAL_COMMON_NODEMEM_MAX_VECTOR_COPY_SIZE
                                  : MAX_MEMCPY_SIZE;

    for (size_t offset = 0; offset < size; offset += chunk_size) {
        memcpy((char *) destination + offset, (const char *) source + offset,
               size - offset < chunk_size ? size - offset : chunk_size);
    }
}

/** Copy PIECE_SIZE bytes to a `destination` that is aligned to LINE_SIZE. */
static inline void copy_piece(char *destination, const char *source,
                              [[maybe_unused]] bool is_nontemporal)
{
#ifdef __SSE2__
    if (is_nontemporal) {
        for (size_t offset = 0; offset < PIECE_SIZE; offset += sizeof(__m128i)) {
            _mm_stream_si128((__m128i *) (destination + offset),
                             _mm_loadu_si128((const __m128i *) (source + offset)));
        }
        return;
    }
#endif
    /* The C library uses this processor's widest vectors, and an inlined memcpy() would not. */
    static void *(*const volatile library_memcpy)(void *, const void *, size_t) = memcpy;
    library_memcpy(destination, source, PIECE_SIZE);
}

void opal_common_nodemem_copy_interleaved(void *destination, const void *source, size_t size)
{
    if (size < MIN_INTERLEAVED_SIZE) {
        opal_common_nodemem_copy(destination, source, size);
        return;
    }
    char *to = destination;
    const char *from = source;
    const size_t head_size = -(uintptr_t) to % LINE_SIZE;
    memcpy(to, from, head_size);

    /* An odd multiple of `stagger`, which spreads the streams evenly over the cache's sets. */
    constexpr size_t stagger = CACHE_WAY_SIZE / STREAM_COUNT;
    const size_t max_multiple = (size - head_size) / STREAM_COUNT / stagger;
    const size_t stream_size = ((max_multiple - 1) | 1) * stagger;
    const bool is_nontemporal = size >= MIN_NONTEMPORAL_SIZE;
    for (size_t piece = head_size; piece < head_size + stream_size; piece += PIECE_SIZE) {
        for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
            const size_t offset = piece + stream * stream_size;
            copy_piece(to + offset, from + offset, is_nontemporal);
        }
    }
#ifdef __SSE2__
    if (is_nontemporal) {
        _mm_sfence();
    }
#endif
    const size_t copied_size = head_size + STREAM_COUNT * stream_size;
    opal_common_nodemem_copy(to + copied_size, from + copied_size, size - copied_size);
}

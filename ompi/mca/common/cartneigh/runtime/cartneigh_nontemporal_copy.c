/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_nontemporal_copy.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"

#include <string.h>

#ifdef __x86_64__

#    include <x86intrin.h>

enum { CACHE_LINE_BYTES = 64, MAX_CONFIDENCE = 3 };

/*
 * The thresholds exceed 1 because the writer measures only its own cost, and reading from memory is
 * slower for the readers than reading from a shared cache.
 */
static const float MIN_SPEEDUP_TO_ENABLE = 2, MIN_SPEEDUP_TO_KEEP = 1.5F;

static bool prefers_nontemporal(const cartneigh_store_policy_t *policy)
{
    return 2 * policy->confidence > MAX_CONFIDENCE;
}

/**
 * The last two writes of a period are timed, and the last one uses the kind of stores that is not
 * preferred. Periods are short while `confidence` is not saturated.
 *
 * @return The number of writes that remain in this period.
 */
static int get_remaining_writes(const cartneigh_store_policy_t *policy)
{
    return (0 == policy->confidence || MAX_CONFIDENCE == policy->confidence ? 64 : 8)
           - policy->write_count;
}

static void update_confidence(cartneigh_store_policy_t *policy)
{
    const float min_speedup
        = prefers_nontemporal(policy) ? MIN_SPEEDUP_TO_KEEP : MIN_SPEEDUP_TO_ENABLE;
    const bool is_faster
        = policy->cycles_per_byte[false] > min_speedup * policy->cycles_per_byte[true];
    policy->confidence
        += is_faster ? policy->confidence < MAX_CONFIDENCE : -(policy->confidence > 0);
    policy->write_count = 0;
}

/** @return Whether the write that begins uses non-temporal stores. */
static bool begin_write(cartneigh_store_policy_t *policy)
{
    if (CARTNEIGH_BYPASS_AUTO != cartneigh_settings.cache_bypass) {
        policy->is_nontemporal = CARTNEIGH_BYPASS_ALWAYS == cartneigh_settings.cache_bypass;
        return policy->is_nontemporal;
    }
    policy->write_count++;
    const int remaining_writes = get_remaining_writes(policy);
    policy->is_nontemporal = prefers_nontemporal(policy) != (0 == remaining_writes);
    if (remaining_writes <= 1) {
        policy->start_cycles = __rdtsc();
    }
    return policy->is_nontemporal;
}

static void end_write(cartneigh_store_policy_t *policy, size_t bytes)
{
    const int remaining_writes = get_remaining_writes(policy);
    if (remaining_writes <= 1) {
        _mm_mfence();
        /* Sizes may differ, and the fixed cost of a write is about that of a minimum-size one. */
        policy->cycles_per_byte[policy->is_nontemporal]
            = (float) (__rdtsc() - policy->start_cycles)
              / (float) (bytes + CARTNEIGH_MIN_NONTEMPORAL_BYTES);
    }
    if (remaining_writes <= 0) {
        update_confidence(policy);
    }
    if (policy->is_nontemporal) {
        _mm_sfence();
    }
}

/* Streams only whole cache lines, since a partial line needs a read-modify-write in memory. */
static void copy_nontemporal(char *destination, const char *source, size_t bytes)
{
    const size_t unaligned_bytes = -(uintptr_t) destination % CACHE_LINE_BYTES;
    size_t offset = unaligned_bytes < bytes ? unaligned_bytes : bytes;
    memcpy(destination, source, offset);
    for (; bytes - offset >= CACHE_LINE_BYTES; offset += CACHE_LINE_BYTES) {
        for (size_t i = 0; i < CACHE_LINE_BYTES / sizeof(__m128i); i++) {
            _mm_stream_si128((__m128i *) (destination + offset) + i,
                             _mm_loadu_si128((const __m128i_u *) (source + offset) + i));
        }
    }
    memcpy(destination + offset, source + offset, bytes - offset);
}

#else

static bool begin_write(cartneigh_store_policy_t *)
{
    return false;
}

static void end_write(cartneigh_store_policy_t *, size_t)
{
}

#    define copy_nontemporal memcpy

#endif

/**
 * Pack into a private staging buffer, so that whole cache lines can be streamed.
 *
 * @return false if allocation fails.
 */
static bool pack_nontemporal(char *destination, size_t bytes,
                             const cartneigh_write_source_t *source)
{
    alignas(64) char tile[2048];
    cartneigh_scratch_t scratch = {};
    char *staging_buffer = source->is_resumable ? tile : cartneigh_scratch_reserve(&scratch, bytes);

    if (NULL == staging_buffer) {
        return false;
    }
    for (size_t part_bytes; bytes > 0; destination += part_bytes, bytes -= part_bytes) {
        part_bytes = source->is_resumable && bytes > sizeof(tile) ? sizeof(tile) : bytes;
        source->pack(source->context, staging_buffer, part_bytes);
        copy_nontemporal(destination, staging_buffer, part_bytes);
    }
    if (!source->is_resumable) {
        cartneigh_scratch_release(&scratch);
    }
    return true;
}

void cartneigh_write_shared_memory(cartneigh_store_policy_t *policy, char *destination,
                                   size_t bytes, const cartneigh_write_source_t *source,
                                   cartneigh_counter_set_t *counters, int counter)
{
    const bool is_nontemporal = begin_write(policy);

    if (NULL != source->pack) {
        if (!is_nontemporal || !pack_nontemporal(destination, bytes, source)) {
            source->pack(source->context, destination, bytes);
        }
    } else if (is_nontemporal) {
        copy_nontemporal(destination, source->data, bytes);
    } else {
        cartneigh_copy(destination, source->data, bytes);
    }
    end_write(policy, bytes);
    if (is_nontemporal && cartneigh_counters_are_observed()) {
        cartneigh_counter_set_add(counters, counter, bytes);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Adaptive non-temporal writes to shared memory.
 *
 * Between cores that share no cache, such as those of two EPYC dies, a cache-to-cache transfer of a
 * line takes over twice as long as a transfer through memory. Between cores that share a cache it
 * takes half as long.
 *
 * With unbound ranks or virtual machines the cache topology is unknown, so the writer periodically
 * times one write with regular stores and one with non-temporal stores. Readers are unaffected.
 */

#ifndef CARTNEIGH_NONTEMPORAL_COPY_H
#define CARTNEIGH_NONTEMPORAL_COPY_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"

/** A writer's measurements for one set of readers. Initially zero. */
typedef struct {
    int confidence;      /**< saturating counter; above its midpoint, stores are non-temporal */
    int write_count;     /**< since the last update of `confidence` */
    bool is_nontemporal; /**< of the write in progress */
    uint64_t start_cycles;
    float cycles_per_byte[2]; /**< indexed by `is_nontemporal` */
} cartneigh_store_policy_t;

/** Non-temporal stores do not speed up shorter writes enough. */
enum { CARTNEIGH_MIN_NONTEMPORAL_BYTES = 4096 };

/** The data of one write: either `data`, or what `pack` produces. */
typedef struct {
    const char *data;
    /** Stores the next `bytes` of the data at `destination`. */
    void (*pack)(void *context, char *destination, size_t bytes);
    void *context;
    bool is_resumable; /**< `pack` may be called repeatedly, for consecutive parts */
} cartneigh_write_source_t;

/**
 * Write at least CARTNEIGH_MIN_NONTEMPORAL_BYTES to shared memory, with the kind of stores that
 * `policy` has measured to be faster. A later release store orders the write. Cannot fail.
 *
 * @param counters, counter  The performance variable for bytes written with non-temporal stores.
 */
void cartneigh_write_shared_memory(cartneigh_store_policy_t *policy, char *destination,
                                   size_t bytes, const cartneigh_write_source_t *source,
                                   cartneigh_counter_set_t *counters, int counter);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The profile: this process's collective calls, summed over all its communicators, for the
 * summary. Its tables have a fixed size.
 *
 * The functions that add to it are thread-safe. They do not allocate or communicate, and do nothing
 * unless `cartneigh_settings.is_profiled` is set.
 */

#ifndef CARTNEIGH_PROFILE_H
#define CARTNEIGH_PROFILE_H

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"

enum {
    /* Each exceeds the number of combinations that can occur. */
    CARTNEIGH_MAX_PROFILE_ENTRIES = 640,
    CARTNEIGH_MAX_PROFILE_FALLBACKS = 256,
};

typedef struct {
    uint64_t call_count, nanoseconds;
    size_t min_bytes, max_bytes; /**< over the calls, of each call's largest block */
} cartneigh_call_totals_t;

/** The calls of one collective in one mode with one algorithm. The strings are static. */
typedef struct {
    const char *collective, *algorithm;
    cartneigh_call_mode_t mode;
    cartneigh_call_totals_t totals;
} cartneigh_profile_entry_t;

/** The calls of one slot that went to one component for one reason. */
typedef struct {
    /* Copies, since a component may be unloaded before the summary is printed. */
    char slot[32], component[32], reason[96];
    uint64_t call_count;
    uint64_t nanoseconds; /**< only if `is_blocking` */
    bool is_blocking;
} cartneigh_profile_fallback_t;

/** A Cartesian grid, with its edges between nodes before and after reordering. */
typedef struct {
    int rank_count; /**< 0 if there is no grid */
    char dims[64];  /**< as in "4x4x2" */
    bool allows_reordering;
    double current_edge_count, reordered_edge_count;
} cartneigh_profile_grid_t;

typedef struct {
    cartneigh_profile_entry_t entries[CARTNEIGH_MAX_PROFILE_ENTRIES];
    cartneigh_profile_fallback_t fallbacks[CARTNEIGH_MAX_PROFILE_FALLBACKS];
    int entry_count, fallback_count;
    uint64_t intercomm_count;

    /** The components that take collectives from nodeaware on MPI_COMM_WORLD, as in "ucc, han". */
    char preferred_components[96];

    /** Of the grids with the most ranks, the one that reordering improves most. */
    cartneigh_profile_grid_t grid;
    int grid_count; /**< of those grids */
} cartneigh_profile_t;

/** Empty the profile. Not thread-safe. */
void cartneigh_profile_reset(void);

/**
 * Sort the entries by collective, mode and algorithm, and the fallbacks by slot. Not thread-safe.
 *
 * @return The profile, in static storage.
 */
const cartneigh_profile_t *cartneigh_profile_get_sorted(void);

/** Add `addend` to `sum`, which may be zeroed. */
void cartneigh_call_totals_add(cartneigh_call_totals_t *sum, const cartneigh_call_totals_t *addend);

/** Add the call that `sample` describes, which has just completed with the static `algorithm`. */
void cartneigh_profile_add_call(const cartneigh_call_sample_t *sample, const char *algorithm);

/** @return The `start_time` for a call of a fallback component that begins now. */
static inline uint64_t cartneigh_profile_get_start_time(void)
{
    return cartneigh_settings.is_profiled ? cartneigh_get_nanoseconds() : 0;
}

/** A call from which a fallback component has just returned. */
typedef struct {
    const ompi_communicator_t *comm;
    const mca_coll_base_module_t *module; /**< the fallback component's */
    const char *slot, *reason;
    cartneigh_call_mode_t mode;
    uint64_t start_time;
} cartneigh_fallback_call_t;

/** The `reason` of a persistent request for which cartneigh_tag_set_acquire() has failed. */
#define CARTNEIGH_REASON_NO_TAG_SET "the communicator has too many persistent requests"

/** Add `call`, whose strings are copied. */
OMPI_DECLSPEC void cartneigh_profile_add_fallback(const cartneigh_fallback_call_t *call);

/**
 * Record which calls nodeaware will not see: those on `comm` if it is an intercommunicator, and
 * those of components with a higher priority. Call this while the modules of `comm` are selected.
 */
OMPI_DECLSPEC void cartneigh_profile_add_comm(const ompi_communicator_t *comm);

/**
 * Decide whether a grid of `rank_count` ranks is worth an estimate for
 * cartneigh_profile_add_grid(). One that is smaller than an earlier one is not: it may come from
 * MPI_Cart_sub, which cannot reorder. Only the first grids of each size are, which bounds the time.
 */
bool cartneigh_profile_admit_grid(int rank_count);

/** Add `grid`, which has been admitted. */
void cartneigh_profile_add_grid(const cartneigh_profile_grid_t *grid);

#endif

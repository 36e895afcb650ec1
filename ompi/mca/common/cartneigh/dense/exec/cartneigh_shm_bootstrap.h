/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Sets up a slab of control blocks, on all ranks of the node or on none.
 *
 * The ranks allgather their slabs' addresses through the PML, in log2 of their number of rounds,
 * and attach them. Unless all segments were attached before, they allgather again to confirm that
 * all have succeeded. Several pipelines may share a bootstrap; whichever needs it first runs it.
 *
 * Ranks may wait for persistent requests in different orders, and so need different bootstraps. To
 * prevent that deadlock, a rank whose requests are stalled joins any *watched* bootstrap that a
 * peer has started. It would have to run that attempt at a later start anyway.
 */

#ifndef CARTNEIGH_SHM_BOOTSTRAP_H
#define CARTNEIGH_SHM_BOOTSTRAP_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_slab.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"

/** The ranks of a communicator on this node. */
typedef struct {
    ompi_communicator_t *comm;
    int local_rank_count, local_rank;
    const int *local_ranks; /**< the rank in `comm` of each local rank */
} cartneigh_local_group_t;

typedef struct cartneigh_shm_bootstrap_t {
    _Atomic int reference_count;
    const cartneigh_local_group_t *group;
    cartneigh_tag_allocator_t *tag_allocator;
    int tag_set;
    int block_count, assigned_count; /**< the blocks of the slab, and those given to pipelines */
    int attempt_count; /**< finished attempts; the last has succeeded if `slab` is set */
    cartneigh_shm_slab_t *slab;
    struct cartneigh_bootstrap_attempt_t *attempt; /**< NULL unless one is in progress */
    int watcher_count;
    /** A circular list of those that have watchers and no slab; otherwise NULL. */
    struct cartneigh_shm_bootstrap_t *previous_watched, *next_watched;
} cartneigh_shm_bootstrap_t;

/**
 * Create a bootstrap with one reference. Does not communicate or allocate shared memory.
 *
 * @param group, tag_allocator  Must outlive it.
 * @param tag_set               Its last dense tag is used. Released with the bootstrap, or on
 * failure.
 * @return NULL if allocation fails.
 */
cartneigh_shm_bootstrap_t *cartneigh_shm_bootstrap_create(const cartneigh_local_group_t *group,
                                                          cartneigh_tag_allocator_t *tag_allocator,
                                                          int tag_set, int block_count);

/** Drop a reference to `bootstrap`. Accepts NULL. Thread-safe. */
void cartneigh_shm_bootstrap_release(cartneigh_shm_bootstrap_t *bootstrap);

/**
 * Add or remove a watcher of `bootstrap`. The caller holds cartneigh_progress_lock. A watcher keeps
 * the bootstrap and its communicator alive, and advances it only with that lock.
 */
void cartneigh_shm_bootstrap_add_watcher(cartneigh_shm_bootstrap_t *bootstrap);
void cartneigh_shm_bootstrap_remove_watcher(cartneigh_shm_bootstrap_t *bootstrap);

/** Forget all watched bootstraps, which belong to requests that the program has not freed. */
void cartneigh_shm_bootstrap_fini(void);

/**
 * Advance `bootstrap`, without blocking, unless it has succeeded or finished `attempt_count`
 * attempts. That shared memory is unavailable is not an error.
 *
 * @param[out] error  Set if allocation or a transfer fails.
 * @return false if the caller must retry.
 */
bool cartneigh_shm_bootstrap_advance(cartneigh_shm_bootstrap_t *bootstrap, int attempt_count,
                                     cartneigh_activity_t *activity, int *error);

#endif

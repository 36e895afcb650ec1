/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The cache of a dense context's plans, which are reference-counted. Not thread-safe.
 *
 * It is set-associative, and indexed by the template's key. For a new count, a plan that no call
 * references is overwritten with another instance of its template, which needs neither planning nor
 * allocation. The templates come from cartneigh_template_cache.h.
 */

#ifndef CARTNEIGH_PLAN_CACHE_H
#define CARTNEIGH_PLAN_CACHE_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_template_cache.h"

typedef struct cartneigh_cached_plan_t {
    cartneigh_problem_t problem; /**< its arrays are in `block_arrays` */
    cartneigh_dense_plan_t plan;
    bool has_fast_path;  /**< see cartneigh_plan_has_fast_path() */
    int reference_count; /**< one per call, and one while the plan is in the cache */

    cartneigh_cached_template_t *source; /**< a reference; NULL before the first instantiation */
    CARTNEIGH_ARRAY(size_t) block_arrays;
    struct cartneigh_cached_plan_t *next; /**< in the ring of displaced plans */
} cartneigh_cached_plan_t;

enum { CARTNEIGH_PLAN_CACHE_SET_COUNT = 32 };

/** An empty cache has `comm` and `shape_id` set, and the rest zero. */
typedef struct {
    const ompi_communicator_t *comm;      /**< for the log */
    uint64_t shape_id;                    /**< see cartneigh_template_cache_get_shape_id() */
    cartneigh_cached_plan_t *most_recent; /**< or NULL */
    size_t miss_count;                    /**< templates that had to be planned */
    size_t bytes;                         /**< of the plans in `sets` */
    /**
     * Two plans per set, the more recent first, so that two counts can alternate. NULL until there
     * is a second plan, as a persistent request has only one; `most_recent` then has the reference.
     */
    cartneigh_cached_plan_t *(*sets)[2];
    /** The newest of a ring of plans that calls referenced when they left `sets`, for reuse. */
    cartneigh_cached_plan_t *displaced;
} cartneigh_plan_cache_t;

/**
 * The slow path of cartneigh_plan_cache_get(): find or create the plan for `problem`, and make it
 * the most recently used. May evict or overwrite the plans that no call references.
 *
 * @return The plan, with no reference added for the caller; NULL if allocation fails.
 */
cartneigh_cached_plan_t *cartneigh_plan_cache_search(cartneigh_plan_cache_t *plan_cache,
                                                     const cartneigh_cluster_t *cluster,
                                                     const cartneigh_problem_t *problem);

/** Free `cached` regardless of its reference count. See cartneigh_cached_plan_release(). */
void cartneigh_cached_plan_free(cartneigh_cached_plan_t *cached);

/** Empty `plan_cache`. A plan that a call references remains valid until it is released. */
void cartneigh_plan_cache_fini(cartneigh_plan_cache_t *plan_cache);

/** @return Whether `a` and `b` are equal, ignoring the contents of their arrays. */
static inline bool cartneigh_problem_scalars_are_equal(const cartneigh_problem_t *a,
                                                       const cartneigh_problem_t *b)
{
    /*
     * With == the compiler merges the loads of two members. The merged load must wait for the
     * stores that set them, and so for all earlier stores, including the last publication.
     */
    return 0
               == ((a->collective ^ b->collective) | (a->ordering ^ b->ordering)
                   | (a->splitting ^ b->splitting) | (unsigned) (a->root ^ b->root)
                   | (unsigned) (a->in_place ^ b->in_place)
                   | (unsigned) (a->lacks_shared_memory ^ b->lacks_shared_memory)
                   | (unsigned) (a->is_staged_by_chunk ^ b->is_staged_by_chunk))
           && a->bytes == b->bytes && a->unit_bytes == b->unit_bytes
           && (NULL == a->sizes) == (NULL == b->sizes)
           && (NULL == a->offsets) == (NULL == b->offsets);
}

/**
 * Get the plan for `problem`, which is not retained.
 *
 * @param cluster  Must be the same in all calls on `plan_cache`.
 * @return A reference that the caller must release; NULL if allocation fails.
 */
static inline cartneigh_cached_plan_t *cartneigh_plan_cache_get(cartneigh_plan_cache_t *plan_cache,
                                                                const cartneigh_cluster_t *cluster,
                                                                const cartneigh_problem_t *problem)
{
    cartneigh_cached_plan_t *cached = plan_cache->most_recent;
    if (NULL == cached || NULL != problem->sizes
        || !cartneigh_problem_scalars_are_equal(&cached->problem, problem)) {
        cached = cartneigh_plan_cache_search(plan_cache, cluster, problem);
    }
    if (NULL != cached) {
        cached->reference_count++;
    }
    return cached;
}

/** Release a reference to `cached`, and free it if that was the last. */
static inline void cartneigh_cached_plan_release(cartneigh_cached_plan_t *cached)
{
    if (0 == --cached->reference_count) {
        cartneigh_cached_plan_free(cached);
    }
}

#endif

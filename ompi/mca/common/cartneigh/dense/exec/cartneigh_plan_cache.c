/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_plan_cache.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_interpreter.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"

#include <stdlib.h>
#include <string.h>

/* Only plans with thousands of blocks reach this. */
enum { MAX_CACHE_BYTES = 1 << 20 };

static_assert(sizeof(size_t) == sizeof(ptrdiff_t), "block_arrays holds both");

static bool arrays_are_equal(const void *a, const void *b, int rank_count)
{
    return NULL == a || 0 == memcmp(a, b, (size_t) rank_count * sizeof(size_t));
}

static inline bool solves_problem(const cartneigh_cached_plan_t *cached,
                                  const cartneigh_problem_t *problem, int rank_count)
{
    return NULL != cached && cartneigh_problem_scalars_are_equal(&cached->problem, problem)
           && arrays_are_equal(cached->problem.sizes, problem->sizes, rank_count)
           && arrays_are_equal(cached->problem.offsets, problem->offsets, rank_count);
}

static size_t get_program_bytes(const cartneigh_program_t *program)
{
    return CARTNEIGH_ARRAY_BYTES(program->instructions) + CARTNEIGH_ARRAY_BYTES(program->operands)
           + CARTNEIGH_ARRAY_BYTES(program->readers);
}

static inline size_t get_plan_bytes(const cartneigh_cached_plan_t *cached)
{
    return NULL == cached
               ? 0
               : get_program_bytes(&cached->plan.body) + get_program_bytes(&cached->plan.last)
                     + CARTNEIGH_ARRAY_BYTES(cached->plan.offset_table)
                     + CARTNEIGH_ARRAY_BYTES(cached->block_arrays);
}

/** Consecutive roots get consecutive sets. */
static size_t get_set_index(uint64_t key)
{
    return (key + ((key >> 32) * 0x9e3779b97f4a7c15 >> 56)) % CARTNEIGH_PLAN_CACHE_SET_COUNT;
}

/** @return false if allocation fails. */
static bool copy_problem(cartneigh_cached_plan_t *cached, const cartneigh_problem_t *problem,
                         int rank_count)
{
    const size_t array_bytes = (size_t) rank_count * sizeof(size_t);

    cached->problem = *problem;
    if (NULL == problem->sizes) {
        return true;
    }
    if (!CARTNEIGH_RESERVE(cached->block_arrays, 2 * rank_count)) {
        return false;
    }
    cached->problem.sizes = memcpy(cached->block_arrays.data, problem->sizes, array_bytes);
    if (NULL != problem->offsets) {
        cached->problem.offsets
            = memcpy(cached->block_arrays.data + rank_count, problem->offsets, array_bytes);
    }
    return true;
}

/** Make `cached` the plan for `problem`, whose key is `key`. @return false if allocation fails. */
static bool overwrite_plan(cartneigh_plan_cache_t *plan_cache, cartneigh_cached_plan_t *cached,
                           const cartneigh_cluster_t *cluster, const cartneigh_problem_t *problem,
                           uint64_t key)
{
    if (!copy_problem(cached, problem, cluster->nodes->rank_count)) {
        return false;
    }
    if (0 == problem->bytes) {
        cached->plan.chunk_count = 0;
        cached->has_fast_path = false;
        return true;
    }
    const bool has_template
        = NULL != cached->source && cached->source->key == key && CARTNEIGH_NO_TEMPLATE_KEY != key;
    if (!has_template) {
        cartneigh_cached_template_release(cached->source);
        cached->source = cartneigh_template_cache_get(cluster, plan_cache->shape_id, problem, key,
                                                      &plan_cache->miss_count);
    }
    if (NULL == cached->source
        || !cartneigh_dense_plan_instantiate(&cached->plan, &cached->source->template, problem)) {
        return false;
    }
    cached->has_fast_path = cartneigh_plan_has_fast_path(&cached->plan, problem);
    if (!has_template) {
        CARTNEIGH_LOG(
            CARTNEIGH_LOG_DECISION, plan_cache->comm, "%s of %zu bytes: algorithm %s, %zu chunks%s",
            cartneigh_collective_names[problem->collective], problem->bytes,
            cartneigh_dense_algorithm_names[cached->plan.algorithm], cached->plan.chunk_count,
            cached->has_fast_path ? ", fast path if blocking" : "");
    }
    return true;
}

/** Unlink the oldest displaced plan; there must be one. @return it, with the cache's reference. */
static cartneigh_cached_plan_t *remove_displaced(cartneigh_plan_cache_t *plan_cache)
{
    cartneigh_cached_plan_t *oldest = plan_cache->displaced->next;

    plan_cache->displaced->next = oldest->next;
    plan_cache->displaced = oldest == plan_cache->displaced ? NULL : plan_cache->displaced;
    return oldest;
}

static void append_displaced(cartneigh_plan_cache_t *plan_cache, cartneigh_cached_plan_t *cached)
{
    cached->next = cached;
    if (NULL != plan_cache->displaced) {
        cached->next = plan_cache->displaced->next;
        plan_cache->displaced->next = cached;
    }
    plan_cache->displaced = cached;
}

/**
 * @param victim  A plan that has left the sets, with the cache's reference; or NULL.
 * @return A plan that only the cache references, preferably `victim`; NULL if allocation fails.
 */
static cartneigh_cached_plan_t *acquire_unused_plan(cartneigh_plan_cache_t *plan_cache,
                                                    cartneigh_cached_plan_t *victim)
{
    if (NULL != victim && 1 == victim->reference_count) {
        return victim;
    }
    /* Calls mostly complete in order. The second attempt gets past one that does not. */
    cartneigh_cached_plan_t *unused = NULL;
    for (int attempt = 0; attempt < 2 && NULL == unused && NULL != plan_cache->displaced;
         attempt++) {
        if (1 == plan_cache->displaced->next->reference_count) {
            unused = remove_displaced(plan_cache);
        } else if (0 == attempt) {
            plan_cache->displaced = plan_cache->displaced->next;
        }
    }
    if (NULL != victim) {
        append_displaced(plan_cache, victim);
    }
    if (NULL == unused && NULL != (unused = malloc(sizeof(*unused)))) {
        *unused = (cartneigh_cached_plan_t) {.reference_count = 1};
    }
    return unused;
}

/** Release every plan, and keep the memory of the sets. */
static void release_plans(cartneigh_plan_cache_t *plan_cache)
{
    if (NULL == plan_cache->sets && NULL != plan_cache->most_recent) {
        cartneigh_cached_plan_release(plan_cache->most_recent);
    }
    for (int i = 0; NULL != plan_cache->sets && i < 2 * CARTNEIGH_PLAN_CACHE_SET_COUNT; i++) {
        cartneigh_cached_plan_t **entry = &plan_cache->sets[i / 2][i % 2];
        if (NULL != *entry) {
            cartneigh_cached_plan_release(*entry);
            *entry = NULL;
        }
    }
    while (NULL != plan_cache->displaced) {
        cartneigh_cached_plan_release(remove_displaced(plan_cache));
    }
    plan_cache->most_recent = NULL;
    plan_cache->bytes = 0;
}

/** Allocate the sets, and move the only plan into them. @return false if allocation fails. */
static bool create_sets(cartneigh_plan_cache_t *plan_cache)
{
    cartneigh_cached_plan_t *cached = plan_cache->most_recent;

    plan_cache->sets = calloc(CARTNEIGH_PLAN_CACHE_SET_COUNT, sizeof(plan_cache->sets[0]));
    if (NULL != plan_cache->sets) {
        plan_cache->sets[get_set_index(NULL == cached->source ? CARTNEIGH_NO_TEMPLATE_KEY
                                                              : cached->source->key)][0] = cached;
    }
    return NULL != plan_cache->sets;
}

cartneigh_cached_plan_t *cartneigh_plan_cache_search(cartneigh_plan_cache_t *plan_cache,
                                                     const cartneigh_cluster_t *cluster,
                                                     const cartneigh_problem_t *problem)
{
    const int rank_count = cluster->nodes->rank_count;

    if (NULL != problem->sizes && solves_problem(plan_cache->most_recent, problem, rank_count)) {
        return plan_cache->most_recent;
    }
    if (NULL == plan_cache->sets && NULL != plan_cache->most_recent && !create_sets(plan_cache)) {
        return NULL;
    }
    const uint64_t key = 0 == problem->bytes ? CARTNEIGH_NO_TEMPLATE_KEY
                                             : cartneigh_dense_template_get_key(cluster, problem);
    cartneigh_cached_plan_t *no_set[2] = {}, **set = NULL == plan_cache->sets
                                                         ? no_set
                                                         : plan_cache->sets[get_set_index(key)];

    if (solves_problem(set[0], problem, rank_count)) {
        return plan_cache->most_recent = set[0];
    }
    cartneigh_cached_plan_t *cached = set[1];
    if (!solves_problem(cached, problem, rank_count)) {
        if (plan_cache->bytes > MAX_CACHE_BYTES) {
            release_plans(plan_cache);
        }
        plan_cache->bytes -= get_plan_bytes(set[1]);
        cached = acquire_unused_plan(plan_cache, set[1]);
        if (NULL != cached && !overwrite_plan(plan_cache, cached, cluster, problem, key)) {
            cartneigh_cached_plan_free(cached);
            cached = NULL;
        }
        plan_cache->bytes += get_plan_bytes(cached);
    }
    set[1] = set[0];
    set[0] = cached;
    return plan_cache->most_recent = cached;
}

void cartneigh_cached_plan_free(cartneigh_cached_plan_t *cached)
{
    cartneigh_dense_plan_fini(&cached->plan);
    cartneigh_cached_template_release(cached->source);
    free(cached->block_arrays.data);
    free(cached);
}

void cartneigh_plan_cache_fini(cartneigh_plan_cache_t *plan_cache)
{
    release_plans(plan_cache);
    free((void *) plan_cache->sets);
    plan_cache->sets = NULL;
}

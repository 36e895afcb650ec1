/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_call_cache.h"

#include "opal/util/minmax.h"

enum { MAX_LISTED_CACHES = 128, MAX_CACHE_BYTES = 1024 * 1024, MIN_CALL_COUNT = 8 };

/* A circular list, guarded by cartneigh_progress_lock. */
static cartneigh_call_cache_t *listed_caches[MAX_LISTED_CACHES];
static int next_index;

void cartneigh_call_cache_init(cartneigh_call_cache_t *cache,
                               const cartneigh_adjacency_t *adjacency)
{
    enum { APPROXIMATE_BYTES_PER_EDGE = 200 };
    const size_t call_bytes
        = sizeof(cartneigh_neighbor_call_t)
          + APPROXIMATE_BYTES_PER_EDGE * ((size_t) adjacency->in.degree + adjacency->out.degree);

    *cache = (cartneigh_call_cache_t) {
        .max_count = opal_max((int) (MAX_CACHE_BYTES / call_bytes), (int) MIN_CALL_COUNT),
        .list_index = -1};
    OBJ_CONSTRUCT(&cache->lock, opal_mutex_t);
}

/** Empty and unlist the cache at `index`, if any. The caller holds cartneigh_progress_lock. */
static void evict_cache(int index)
{
    cartneigh_call_cache_t *cache = listed_caches[index];

    if (NULL == cache) {
        return;
    }
    listed_caches[index] = NULL;
    OPAL_THREAD_LOCK(&cache->lock);
    cartneigh_neighbor_call_t *call = cache->calls;
    cache->calls = NULL;
    cache->count = 0;
    cache->is_listed = false;
    OPAL_THREAD_UNLOCK(&cache->lock);
    while (NULL != call) {
        cartneigh_neighbor_call_t *next = (cartneigh_neighbor_call_t *) call->super.next;
        cartneigh_neighbor_call_free(call);
        call = next;
    }
}

void cartneigh_call_cache_list(cartneigh_call_cache_t *cache)
{
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    cache->list_index = next_index;
    next_index = (next_index + 1) % MAX_LISTED_CACHES;
    evict_cache(cache->list_index);
    listed_caches[cache->list_index] = cache;
    cache->is_listed = true;
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
}

void cartneigh_call_cache_fini(cartneigh_call_cache_t *cache)
{
    if (cache->list_index >= 0) {
        OPAL_THREAD_LOCK(&cartneigh_progress_lock);
        if (cache == listed_caches[cache->list_index]) {
            evict_cache(cache->list_index);
        }
        OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    }
    OBJ_DESTRUCT(&cache->lock);
}

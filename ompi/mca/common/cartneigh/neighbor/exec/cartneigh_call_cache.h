/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The retired calls of one context, which later calls reuse with their cached layouts.
 *
 * Only a limited number of the process's caches hold calls, so that an idle communicator loses its
 * calls to the busy ones. One thread at a time uses a cache, but any thread may empty it.
 */

#ifndef CARTNEIGH_CALL_CACHE_H
#define CARTNEIGH_CALL_CACHE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

typedef struct {
    cartneigh_neighbor_call_t *calls; /**< linked by `super.next` */
    int count, max_count;
    bool is_listed; /**< among the caches that may hold calls */
    opal_mutex_t lock;
    int list_index; /**< -1 until it is first listed; accessed only by the cache's user */
} cartneigh_call_cache_t;

/** Initialize an empty cache for calls on `adjacency`, whose size limits their number. */
void cartneigh_call_cache_init(cartneigh_call_cache_t *cache,
                               const cartneigh_adjacency_t *adjacency);

/** Free the calls of `cache`, and invalidate it. */
void cartneigh_call_cache_fini(cartneigh_call_cache_t *cache);

/** @return The call that was put last, which the caller now owns; NULL if `cache` is empty. */
static inline cartneigh_neighbor_call_t *cartneigh_call_cache_take(cartneigh_call_cache_t *cache)
{
    OPAL_THREAD_LOCK(&cache->lock);
    cartneigh_neighbor_call_t *call = cache->calls;
    if (NULL != call) {
        cache->calls = (cartneigh_neighbor_call_t *) call->super.next;
        cache->count--;
    }
    OPAL_THREAD_UNLOCK(&cache->lock);
    return call;
}

/** The slow path of cartneigh_call_cache_put(). It may empty the cache that was listed first. */
void cartneigh_call_cache_list(cartneigh_call_cache_t *cache);

/** Take ownership of `call`, which is not running: keep it, or free it if `cache` is full. */
static inline void cartneigh_call_cache_put(cartneigh_call_cache_t *cache,
                                            cartneigh_neighbor_call_t *call)
{
    OPAL_THREAD_LOCK(&cache->lock);
    const bool is_full = cache->count == cache->max_count, is_listed = cache->is_listed;
    if (OPAL_LIKELY(!is_full)) {
        call->super.next = (cartneigh_call_t *) cache->calls;
        cache->calls = call;
        cache->count++;
    }
    OPAL_THREAD_UNLOCK(&cache->lock);
    if (OPAL_UNLIKELY(is_full)) {
        cartneigh_neighbor_call_free(call);
    } else if (OPAL_UNLIKELY(!is_listed)) {
        cartneigh_call_cache_list(cache);
    }
}

#endif

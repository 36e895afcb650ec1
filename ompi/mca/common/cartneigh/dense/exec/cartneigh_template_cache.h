/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The process's cache of dense templates. All functions are thread-safe.
 *
 * A template is immutable, and depends on its communicator only through the *shape*: the contents
 * of the cartneigh_cluster_t. So the contexts of a communicator share their templates, as do
 * communicators of equal shape, and a short-lived one does not plan.
 */

#ifndef CARTNEIGH_TEMPLATE_CACHE_H
#define CARTNEIGH_TEMPLATE_CACHE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_template.h"

#include <stdatomic.h>

typedef struct {
    cartneigh_dense_template_t template;
    uint64_t key;               /**< see cartneigh_dense_template_get_key() */
    atomic_int reference_count; /**< one per user, and one while the template is in the cache */
} cartneigh_cached_template_t;

/**
 * Identify the shape of `cluster`, which is not retained, in time linear in its ranks.
 *
 * @return A number that no other shape has or had in this process; 0 if allocation fails.
 */
uint64_t cartneigh_template_cache_get_shape_id(const cartneigh_cluster_t *cluster);

/**
 * Find or plan the template for `problem`, which must not be empty and is not retained.
 *
 * @param shape_id  That of `cluster`; if it is 0, the template is not shared.
 * @param key       cartneigh_dense_template_get_key() of `cluster` and `problem`.
 * @param[in,out] miss_count  Incremented if the template has to be planned.
 * @return A reference that the caller must release; NULL if allocation fails.
 */
cartneigh_cached_template_t *cartneigh_template_cache_get(const cartneigh_cluster_t *cluster,
                                                          uint64_t shape_id,
                                                          const cartneigh_problem_t *problem,
                                                          uint64_t key, size_t *miss_count);

/** Release a reference to `cached`, and free it if that was the last. Accepts NULL. */
void cartneigh_cached_template_release(cartneigh_cached_template_t *cached);

/** Empty the cache. A template remains valid until its other references are released. */
void cartneigh_template_cache_fini(void);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_hierarchy.h"

#include <stdlib.h>

/* A separate level is not profitable if its domains have fewer ranks than this on average. */
enum { MIN_RANKS_PER_DOMAIN = 4 };

typedef enum { SCOPE_NUMA, SCOPE_SOCKET, SCOPE_NODE } scope_t;

typedef struct {
    cartneigh_domain_t domain;
    int local_rank;
} binding_t;

static bool share_scope(const binding_t *a, const binding_t *b, scope_t scope)
{
    return SCOPE_NODE == scope
           || (a->domain.socket == b->domain.socket
               && (SCOPE_SOCKET == scope || a->domain.numa == b->domain.numa));
}

static int count_domains(const binding_t *bindings, int node_size, scope_t scope)
{
    int count = 1;
    for (int i = 1; i < node_size; i++) {
        count += !share_scope(&bindings[i - 1], &bindings[i], scope);
    }
    return count;
}

/**
 * Add a level that merges the units within each `scope`, in equal batches of at most `fan_in`.
 * @return false if no units merge or allocation fails; no level is added then.
 */
static bool add_level(cartneigh_hierarchy_t *hierarchy, const binding_t *bindings, scope_t scope,
                      int fan_in)
{
    const cartneigh_int_array_t *lower_level = &hierarchy->bounds[hierarchy->level_count - 1];
    cartneigh_int_array_t *level = &hierarchy->bounds[hierarchy->level_count];
    const int unit_count = lower_level->count - 1;
    for (int first = 0, end = 0; first < unit_count; first = end) {
        while (end < unit_count
               && share_scope(&bindings[lower_level->data[first]],
                              &bindings[lower_level->data[end]], scope)) {
            end++;
        }
        const int batch_count = (end - first + fan_in - 1) / fan_in;
        for (int b = 0; b < batch_count; b++) {
            CARTNEIGH_PUSH(*level, lower_level->data[first + (end - first) * b / batch_count]);
        }
    }
    CARTNEIGH_PUSH(*level, lower_level->data[unit_count]);
    if (level->allocation_failed || level->count == lower_level->count) {
        level->count = 0;
        return false;
    }
    hierarchy->level_count++;
    return true;
}

static bool build_levels(cartneigh_hierarchy_t *hierarchy, const binding_t *bindings, int node_size,
                         int fan_in, int max_level_count)
{
    for (int i = 0; i <= node_size; i++) {
        CARTNEIGH_PUSH(hierarchy->bounds[0], i);
    }
    if (hierarchy->bounds[0].allocation_failed) {
        return false;
    }
    hierarchy->level_count = 1;
    for (scope_t scope = SCOPE_NUMA; scope <= SCOPE_NODE; scope++) {
        bool can_merge
            = SCOPE_NODE == scope
              || count_domains(bindings, node_size, scope) * MIN_RANKS_PER_DOMAIN <= node_size;
        while (can_merge && hierarchy->level_count < max_level_count - 1) {
            can_merge = add_level(hierarchy, bindings, scope, fan_in);
        }
    }
    add_level(hierarchy, bindings, SCOPE_NODE, node_size);
    return 2 == hierarchy->bounds[hierarchy->level_count - 1].count;
}

bool cartneigh_hierarchy_init(cartneigh_hierarchy_t *hierarchy, int node_size,
                              const cartneigh_domain_t *domains, int fan_in, int max_level_count,
                              bool keep_order)
{
    binding_t *bindings = calloc((size_t) node_size, sizeof(*bindings));
    *hierarchy = (cartneigh_hierarchy_t) {.order = malloc((size_t) node_size * sizeof(int))};
    bool ok = NULL != bindings && NULL != hierarchy->order;
    for (int i = 0; ok && i < node_size; i++) {
        bindings[i] = (binding_t) {NULL == domains ? (cartneigh_domain_t) {} : domains[i], i};
    }
    if (ok && NULL != domains && !keep_order) {
        ok = CARTNEIGH_SORT(bindings, node_size, binding_t, domain.numa)
             && CARTNEIGH_SORT(bindings, node_size, binding_t, domain.socket);
    }
    for (int i = 0; ok && i < node_size; i++) {
        hierarchy->order[i] = bindings[i].local_rank;
    }
    ok = ok && build_levels(hierarchy, bindings, node_size, fan_in, max_level_count);
    free(bindings);
    return ok;
}

void cartneigh_hierarchy_fini(cartneigh_hierarchy_t *hierarchy)
{
    free(hierarchy->order);
    for (int l = 0; l < CARTNEIGH_SLOT_COUNT; l++) {
        free(hierarchy->bounds[l].data);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_template_cache.h"

#include "opal/class/opal_hash_table.h"
#include "opal/mca/threads/mutex.h"

#include <stdlib.h>
#include <string.h>

/*
 * A full cache is emptied: in a cycle over more templates than it holds, evicting the least
 * recently used would miss as often. The limit suffices for a reduce to each of 256 roots in
 * several sizes.
 */
enum { MAX_CACHE_BYTES = 4 << 20, INITIAL_CAPACITY = 64, ENTRY_OVERHEAD_BYTES = 128 };

/** The start of a shape's key, which has no padding. The ranks' nodes and the domains follow. */
typedef struct {
    cartneigh_tuning_t tuning;
    int rank, rank_count;
} shape_header_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static bool has_tables;
static opal_hash_table_t shape_ids; /**< keyed by the serialized shape */
static opal_hash_table_t templates; /**< keyed by the shape's ID and the template's key */
static size_t cache_bytes;
static uintptr_t last_shape_id;

static void destroy_tables(void)
{
    void *key, *cached, *position = NULL;
    size_t key_bytes;

    if (!has_tables) {
        return;
    }
    while (OPAL_SUCCESS
           == opal_hash_table_get_next_key_ptr(&templates, &key, &key_bytes, &cached, position,
                                               &position)) {
        cartneigh_cached_template_release(cached);
    }
    OBJ_DESTRUCT(&templates);
    OBJ_DESTRUCT(&shape_ids);
    has_tables = false;
    cache_bytes = 0;
}

/** Make sure that the tables exist and are not full. @return false if allocation fails. */
static bool prepare_insertion(void)
{
    if (cache_bytes > MAX_CACHE_BYTES) {
        destroy_tables();
    }
    if (!has_tables) {
        OBJ_CONSTRUCT(&templates, opal_hash_table_t);
        OBJ_CONSTRUCT(&shape_ids, opal_hash_table_t);
        has_tables = true;
        if (OPAL_SUCCESS != opal_hash_table_init(&templates, INITIAL_CAPACITY)
            || OPAL_SUCCESS != opal_hash_table_init(&shape_ids, INITIAL_CAPACITY)) {
            destroy_tables();
        }
    }
    return has_tables;
}

/** @return The value of `key` in `table`, or NULL. */
static void *find_value(opal_hash_table_t *table, const void *key, size_t key_bytes)
{
    void *value;
    return has_tables
                   && OPAL_SUCCESS == opal_hash_table_get_value_ptr(table, key, key_bytes, &value)
               ? value
               : NULL;
}

/** @return false if allocation fails. */
static bool insert_value(opal_hash_table_t *table, const void *key, size_t key_bytes, void *value,
                         size_t value_bytes)
{
    if (!prepare_insertion()) {
        return false;
    }
    /* The table reports a failure to grow after it has inserted the value. */
    (void) opal_hash_table_set_value_ptr(table, key, key_bytes, value);
    cache_bytes += key_bytes + value_bytes + ENTRY_OVERHEAD_BYTES;
    return NULL != find_value(table, key, key_bytes);
}

uint64_t cartneigh_template_cache_get_shape_id(const cartneigh_cluster_t *cluster)
{
    const cartneigh_node_map_t *nodes = cluster->nodes;
    const shape_header_t header = {*cluster->tuning, cluster->rank, nodes->rank_count};
    const size_t nodes_bytes = (size_t) nodes->rank_count * sizeof(int);
    const size_t domains_bytes
        = NULL == cluster->domains
              ? 0
              : (size_t) cartneigh_node_map_get_node_size(nodes, nodes->node_of_rank[cluster->rank])
                    * sizeof(cartneigh_domain_t);
    const size_t key_bytes = sizeof(header) + nodes_bytes + domains_bytes;
    char *key = malloc(key_bytes);

    if (NULL == key) {
        return 0;
    }
    memcpy(key, &header, sizeof(header));
    memcpy(key + sizeof(header), nodes->node_of_rank, nodes_bytes);
    if (NULL != cluster->domains) {
        memcpy(key + sizeof(header) + nodes_bytes, cluster->domains, domains_bytes);
    }
    OPAL_THREAD_LOCK(&lock);
    uintptr_t shape_id = (uintptr_t) find_value(&shape_ids, key, key_bytes);
    if (0 == shape_id) {
        shape_id = ++last_shape_id;
        (void) insert_value(&shape_ids, key, key_bytes, (void *) shape_id, 0);
    }
    OPAL_THREAD_UNLOCK(&lock);
    free(key);
    return shape_id;
}

static size_t get_template_bytes(const cartneigh_cached_template_t *cached)
{
    const cartneigh_program_template_t *program = &cached->template.program;
    return sizeof(*cached) + CARTNEIGH_ARRAY_BYTES(program->instructions)
           + CARTNEIGH_ARRAY_BYTES(program->operands) + CARTNEIGH_ARRAY_BYTES(program->readers)
           + CARTNEIGH_ARRAY_BYTES(program->work_buffers)
           + (size_t) program->section_count * sizeof(int);
}

/** @return NULL if allocation fails. */
static cartneigh_cached_template_t *create_template(const cartneigh_cluster_t *cluster,
                                                    const cartneigh_problem_t *problem,
                                                    uint64_t key)
{
    cartneigh_cached_template_t *cached = malloc(sizeof(*cached));

    if (NULL == cached) {
        return NULL;
    }
    cached->key = key;
    atomic_init(&cached->reference_count, 1);
    if (!cartneigh_dense_template_init(&cached->template, cluster, problem)) {
        cartneigh_cached_template_release(cached);
        return NULL;
    }
    return cached;
}

cartneigh_cached_template_t *cartneigh_template_cache_get(const cartneigh_cluster_t *cluster,
                                                          uint64_t shape_id,
                                                          const cartneigh_problem_t *problem,
                                                          uint64_t key, size_t *miss_count)
{
    const uint64_t table_key[] = {shape_id, key};

    if (CARTNEIGH_NO_TEMPLATE_KEY == key || 0 == shape_id) {
        ++*miss_count;
        return create_template(cluster, problem, key);
    }
    OPAL_THREAD_LOCK(&lock);
    cartneigh_cached_template_t *cached = find_value(&templates, table_key, sizeof(table_key));
    bool is_in_table = NULL != cached;
    if (!is_in_table) {
        ++*miss_count;
        cached = create_template(cluster, problem, key);
        is_in_table = NULL != cached
                      && insert_value(&templates, table_key, sizeof(table_key), cached,
                                      get_template_bytes(cached));
    }
    if (is_in_table) {
        atomic_fetch_add_explicit(&cached->reference_count, 1, memory_order_relaxed);
    }
    OPAL_THREAD_UNLOCK(&lock);
    return cached;
}

void cartneigh_cached_template_release(cartneigh_cached_template_t *cached)
{
    if (NULL != cached
        && 1 == atomic_fetch_sub_explicit(&cached->reference_count, 1, memory_order_acq_rel)) {
        cartneigh_dense_template_fini(&cached->template);
        free(cached);
    }
}

void cartneigh_template_cache_fini(void)
{
    OPAL_THREAD_LOCK(&lock);
    destroy_tables();
    OPAL_THREAD_UNLOCK(&lock);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_job_map.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_modex.h"
#include "opal/class/opal_hash_table.h"
#include "opal/mca/pmix/pmix-internal.h"

#include <stdlib.h>
#include <string.h>

#define MODEX_KEY "cartneigh.node_map"

/**
 * From `first_vpid` up to that of the next range, consecutive nodes from `first_node` get
 * `procs_per_node` consecutive processes each. A block mapping is one range, and a round-robin
 * mapping one range per round.
 */
typedef struct {
    uint32_t first_vpid;
    int32_t first_node; /**< -1 if the nodes are unknown */
    uint32_t procs_per_node;
} range_t;

static const range_t single_node = {0, 0, UINT32_MAX}, unknown_nodes = {0, -1, UINT32_MAX};

static range_t *job_ranges; /**< NULL in a job of one process */
static size_t job_range_count;

static int get_node_in_range(const range_t *range, opal_vpid_t vpid)
{
    return range->first_node + (int) ((vpid - range->first_vpid) / range->procs_per_node);
}

/** Append process `vpid` on `node` to `ranges`. @return The new value of `count`. */
static size_t append_process(range_t *ranges, size_t count, opal_vpid_t vpid, int node)
{
    if (count > 0) {
        range_t *last = &ranges[count - 1];
        if (node == last->first_node && vpid == last->first_vpid + last->procs_per_node) {
            last->procs_per_node++;
        }
        if (node == get_node_in_range(last, vpid)) {
            return count;
        }
    }
    ranges[count] = (range_t) {vpid, node, 1};
    return count + 1;
}

/**
 * Look up the process `vpid` by the launcher's `key`, whose value is a string or a uint32_t.
 *
 * @param node_indices  Maps each value seen so far to its node index, and is extended.
 * @return The node index, or -1 if the lookup fails.
 */
static int query_node(const char *key, opal_vpid_t vpid, opal_hash_table_t *node_indices)
{
    opal_process_name_t name = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = vpid};
    char *host_name = NULL;
    uint32_t node_id = 0, *node_id_pointer = &node_id;
    int rc;
    if (0 == strcmp(key, PMIX_HOSTNAME)) {
        OPAL_MODEX_RECV_VALUE_OPTIONAL(rc, key, &name, &host_name, PMIX_STRING);
    } else {
        OPAL_MODEX_RECV_VALUE_OPTIONAL(rc, key, &name, &node_id_pointer, PMIX_UINT32);
    }
    const void *value = NULL != host_name ? (const void *) host_name : &node_id;
    const size_t size = NULL != host_name ? strlen(host_name) + 1 : sizeof(node_id);
    void *entry = NULL;
    if (PMIX_SUCCESS == rc
        && OPAL_SUCCESS != opal_hash_table_get_value_ptr(node_indices, value, size, &entry)) {
        entry = (void *) opal_hash_table_get_size(node_indices); // NOLINT(*-int-to-ptr)
        rc = opal_hash_table_set_value_ptr(node_indices, value, size, entry);
    }
    free(host_name);
    return PMIX_SUCCESS == rc ? (int) (uintptr_t) entry : -1;
}

/**
 * Build the map from the launcher's `key`.
 *
 * @param[out] ranges  Has capacity for one range per process.
 * @return The number of ranges; 0 if a value is missing, or the values contradict PMIX_LOCAL_SIZE.
 */
static size_t query_ranges(const char *key, range_t *ranges)
{
    enum { INITIAL_CAPACITY = 64 };
    opal_hash_table_t node_indices;
    OBJ_CONSTRUCT(&node_indices, opal_hash_table_t);
    const char *error = OPAL_SUCCESS == opal_hash_table_init(&node_indices, INITIAL_CAPACITY)
                            ? NULL
                            : "out of memory";
    size_t range_count = 0;
    uint32_t local_count = 0;
    for (opal_vpid_t vpid = 0; NULL == error && vpid < opal_process_info.num_procs; vpid++) {
        const int node = query_node(key, vpid, &node_indices);
        if (node < 0) {
            error = "a lookup failed";
        } else if (0 == node && ++local_count > 1 + opal_process_info.num_local_peers) {
            error = "more ranks than PMIX_LOCAL_SIZE have the value of rank 0";
        } else {
            range_count = append_process(ranges, range_count, vpid, node);
        }
    }
    OBJ_DESTRUCT(&node_indices);
    if (NULL != error) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, NULL, "cannot build the node map from key %s: %s",
                      key, error);
        return 0;
    }
    return range_count;
}

void cartneigh_job_map_publish(void)
{
    if (0 != OPAL_PROC_MY_NAME.vpid || opal_process_info.num_procs <= 1) {
        return;
    }
    if (1 + opal_process_info.num_local_peers == opal_process_info.num_procs) {
        cartneigh_modex_send(MODEX_KEY, &single_node, sizeof(single_node));
        return;
    }
    range_t *ranges = calloc(opal_process_info.num_procs, sizeof(*ranges));
    /* Slurm before 25.05 returns the caller's PMIX_NODEID for every process. */
    size_t count = NULL == ranges ? 0 : query_ranges(PMIX_HOSTNAME, ranges);
    if (NULL != ranges && 0 == count) {
        count = query_ranges(PMIX_NODEID, ranges);
    }
    if (0 == count) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, NULL,
                      "the nodes are unknown, so each rank counts as one node");
        cartneigh_modex_send(MODEX_KEY, &unknown_nodes, sizeof(unknown_nodes));
    } else {
        cartneigh_modex_send(MODEX_KEY, ranges, count * sizeof(*ranges));
    }
    free(ranges);
}

void cartneigh_job_map_init(void)
{
    if (opal_process_info.num_procs > 1) {
        job_ranges = cartneigh_modex_receive_array(MODEX_KEY, 0, sizeof(range_t), &job_range_count);
    }
}

void cartneigh_job_map_fini(void)
{
    free(job_ranges);
    job_ranges = NULL;
}

int cartneigh_job_map_get_node(opal_vpid_t vpid)
{
    if (NULL == job_ranges) {
        return 0;
    }
    size_t low = 0, high = job_range_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (job_ranges[middle].first_vpid <= vpid) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return get_node_in_range(&job_ranges[low], vpid);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_table.h"

#include "opal/mca/threads/mutex.h"

#include <stdlib.h>

/* A prime, as the ranks of a node may be any arithmetic sequence. */
enum { BUCKET_COUNT = 61 };

/* Lists only grow, at their heads, so only insertion needs the lock. */
static opal_mutex_t insertion_lock = OPAL_MUTEX_STATIC_INIT;
static _Atomic(cartneigh_link_pair_t *) buckets[BUCKET_COUNT];

#define FOR_EACH_LINK_PAIR(pair)                                               \
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)                      \
        for (cartneigh_link_pair_t * (pair) = buckets[bucket]; NULL != (pair); \
             (pair) = (pair)->next)

static bool release_idle_buffers(void)
{
    bool has_released = false;

    FOR_EACH_LINK_PAIR(pair)
    {
        if (cartneigh_link_try_lock(&pair->writer.lock)) {
            has_released |= cartneigh_link_release_idle_buffer(&pair->writer);
            cartneigh_link_unlock(&pair->writer.lock);
        }
    }
    return has_released;
}

void cartneigh_link_table_init(void)
{
    static opal_common_nodemem_reclaimer_t reclaimer
        = {.release_idle_blocks = release_idle_buffers};

    opal_common_nodemem_add_reclaimer(&reclaimer);
}

void cartneigh_link_table_fini(void)
{
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        for (cartneigh_link_pair_t *pair; NULL != (pair = buckets[bucket]); free(pair)) {
            buckets[bucket] = pair->next;
            cartneigh_link_reader_fini(&pair->reader);
        }
    }
}

cartneigh_link_pair_t *cartneigh_link_table_get(const ompi_communicator_t *comm, int rank)
{
    /* Only processes of this job count as local, so the VPID is unique. */
    const uint32_t peer_id = cartneigh_comm_get_proc_name(comm, rank).vpid;
    _Atomic(cartneigh_link_pair_t *) *bucket = &buckets[peer_id % BUCKET_COUNT];

    OPAL_THREAD_LOCK(&insertion_lock);
    cartneigh_link_pair_t *pair = *bucket;
    while (NULL != pair && pair->peer_id != peer_id) {
        pair = pair->next;
    }
    if (NULL == pair
        && NULL != (pair = aligned_alloc(alignof(cartneigh_link_pair_t), sizeof(*pair)))) {
        *pair = (cartneigh_link_pair_t) {.next = *bucket, .peer_id = peer_id};
        *bucket = pair;
    }
    OPAL_THREAD_UNLOCK(&insertion_lock);
    return pair;
}

void cartneigh_link_table_discard_records(const ompi_communicator_t *comm)
{
    uint64_t comm_id[2];

    cartneigh_comm_get_id(comm, comm_id);
    FOR_EACH_LINK_PAIR(pair)
    {
        if (cartneigh_link_try_lock(&pair->reader.lock)) {
            cartneigh_link_discard_records(&pair->reader, comm_id);
            cartneigh_link_unlock(&pair->reader.lock);
        }
    }
}

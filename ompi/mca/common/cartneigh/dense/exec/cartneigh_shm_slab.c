/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_slab.h"

#include "opal/mca/threads/mutex.h"
#include "opal/util/proc.h"

#include <stdlib.h>
#include <string.h>

/* A sweep stops after it has found this many closed slabs that are still in use. */
enum { MAX_BUSY_PER_SWEEP = 4 };

/* Slabs cannot be reclaimed, so they leave half of the segment to the data. */
enum { MAX_SEGMENT_SHARE_DIVISOR = 2 };

static opal_mutex_t closed_list_lock = OPAL_MUTEX_STATIC_INIT;
static cartneigh_shm_slab_t *closed_head, **closed_tail = &closed_head; /**< oldest first */
static _Atomic size_t total_bytes;

static size_t get_memory_bytes(int block_count, int local_rank_count)
{
    return sizeof(cartneigh_slab_memory_t) + (size_t) local_rank_count
           + (size_t) block_count * sizeof(cartneigh_control_block_t);
}

static void destroy_slab(cartneigh_shm_slab_t *slab)
{
    total_bytes -= get_memory_bytes(slab->block_count, slab->local_rank_count);
    opal_common_nodemem_release(slab->own_mapping.memory);
    free(slab);
}

static void append_closed(cartneigh_shm_slab_t *slab)
{
    slab->next_closed = NULL;
    *closed_tail = slab;
    closed_tail = &slab->next_closed;
}

void cartneigh_shm_slab_sweep(bool force)
{
    OPAL_THREAD_LOCK(&closed_list_lock);
    for (int busy_count = 0; NULL != closed_head && busy_count < MAX_BUSY_PER_SWEEP;) {
        cartneigh_shm_slab_t *slab = closed_head;

        closed_head = slab->next_closed;
        closed_tail = NULL == closed_head ? &closed_head : closed_tail;
        if (force
            || slab->local_rank_count
                   == atomic_load_explicit(&slab->own_mapping.memory->closed_rank_count,
                                           memory_order_acquire)) {
            destroy_slab(slab);
        } else {
            append_closed(slab);
            busy_count++;
        }
    }
    OPAL_THREAD_UNLOCK(&closed_list_lock);
}

cartneigh_shm_slab_t *cartneigh_shm_slab_create(int block_count, int local_rank_count,
                                                cartneigh_slab_address_t *address)
{
    const size_t bytes = get_memory_bytes(block_count, local_rank_count);
    size_t offset;

    cartneigh_shm_slab_sweep(false);
    *address = (cartneigh_slab_address_t) {};
    if (total_bytes + bytes > opal_common_nodemem_get_segment_size() / MAX_SEGMENT_SHARE_DIVISOR) {
        opal_common_nodemem_note_limit_reached();
        return NULL;
    }
    cartneigh_shm_slab_t *slab
        = malloc(sizeof(*slab) + (size_t) local_rank_count * sizeof(slab->own_mapping));
    cartneigh_slab_memory_t *memory
        = NULL == slab ? NULL : opal_common_nodemem_alloc(bytes, 0, &offset);
    if (NULL == memory) {
        free(slab);
        return NULL;
    }
    total_bytes += bytes;
    *slab = (cartneigh_shm_slab_t) {.reference_count = 1,
                                    .block_count = block_count,
                                    .local_rank_count = local_rank_count,
                                    .own_mapping
                                    = {(char *) memory - offset, memset(memory, 0, bytes), NULL}};
    for (cartneigh_control_block_t *block = memory->blocks; block < memory->blocks + block_count;
         block++) {
        for (int i = 0; i < CARTNEIGH_SLOT_COUNT; i++) {
            atomic_init(&block->rings[i],
                        cartneigh_describe_ring(slab->own_mapping.segment, block->initial_rings[i],
                                                CARTNEIGH_INITIAL_RING_DEPTH, 0));
        }
    }
    address->segment = opal_common_nodemem_get_address();
    address->offset = offset;
    /* The transport that carries the address to the other ranks does not order these stores. */
    atomic_thread_fence(memory_order_release);
    return slab;
}

bool cartneigh_shm_slab_connect(cartneigh_shm_slab_t *slab,
                                const cartneigh_slab_address_t *addresses, int local_rank)
{
    atomic_thread_fence(memory_order_acquire);
    for (int i = 0; i < slab->local_rank_count; i++) {
        char *segment = i == local_rank ? slab->own_mapping.segment
                                        : opal_common_nodemem_attach(&addresses[i].segment,
                                                                     OPAL_PROC_MY_NAME.vpid);
        if (NULL == segment) {
            return false;
        }
        slab->mappings[i] = (cartneigh_slab_mapping_t) {
            segment, (cartneigh_slab_memory_t *) (segment + addresses[i].offset), NULL};
    }
    return true;
}

void cartneigh_shm_slab_release(cartneigh_shm_slab_t *slab)
{
    if (NULL == slab || 0 != --slab->reference_count) {
        return;
    }
    if (!slab->is_connected) {
        destroy_slab(slab);
        return;
    }
    for (int i = 0; i < slab->local_rank_count; i++) {
        atomic_fetch_add_explicit(&slab->mappings[i].memory->closed_rank_count, 1,
                                  memory_order_release);
    }
    OPAL_THREAD_LOCK(&closed_list_lock);
    append_closed(slab);
    OPAL_THREAD_UNLOCK(&closed_list_lock);
}

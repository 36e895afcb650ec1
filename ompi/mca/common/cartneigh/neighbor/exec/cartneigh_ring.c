/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_ring.h"

/*
 * Positions wrap after some minutes of traffic. They start just before the wraparound, so that
 * every run exercises it.
 */
#define INITIAL_POSITION ((uint32_t) -CARTNEIGH_RING_BATCH_SIZE)

static void init_ring(cartneigh_ring_t *ring, char *block, const cartneigh_ring_address_t *address)
{
    ring->first_cell = block + OPAL_COMMON_NODEMEM_ALIGN;
    ring->stride = address->stride;
    ring->cell_count = address->cell_count;
    ring->position = INITIAL_POSITION;
    ring->limit = INITIAL_POSITION + address->cell_count;
}

bool cartneigh_ring_create(cartneigh_ring_t *ring, uint32_t stride, uint32_t cell_count,
                           cartneigh_ring_address_t *address)
{
    size_t offset;
    char *block = opal_common_nodemem_alloc(
        OPAL_COMMON_NODEMEM_ALIGN + (size_t) stride * cell_count, 1, &offset);
    if (NULL == block) {
        return false;
    }
    *address = (cartneigh_ring_address_t) {offset, stride, cell_count};
    init_ring(ring, block, address);
    atomic_store_explicit(cartneigh_ring_get_consumed_count(ring), INITIAL_POSITION,
                          memory_order_relaxed);
    for (size_t i = 0; i < cell_count; i++) {
        atomic_store_explicit((_Atomic uint64_t *) (ring->first_cell + i * stride),
                              INITIAL_POSITION, memory_order_relaxed);
    }
    return true;
}

void cartneigh_ring_open(cartneigh_ring_t *ring, char *segment,
                         const cartneigh_ring_address_t *address)
{
    init_ring(ring, segment + address->offset, address);
}

void cartneigh_ring_close(const cartneigh_ring_t *ring)
{
    opal_common_nodemem_release(ring->first_cell - OPAL_COMMON_NODEMEM_ALIGN);
}

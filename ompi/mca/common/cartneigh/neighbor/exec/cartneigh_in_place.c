/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_in_place.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"
#include "opal/util/minmax.h"

void cartneigh_in_place_bind(cartneigh_neighbor_call_t *call)
{
    /* All ranks must agree on these, so they are not parameters. */
    enum { MAX_PACKED_BYTES = 8 << 20, MIN_LONG_BLOCK_BYTES = 4096 };
    const int max_block_bytes
        = opal_max(MAX_PACKED_BYTES / ompi_comm_size(call->p2p.comm), (int) MIN_LONG_BLOCK_BYTES);

    call->in_place.packed_bytes = cartneigh_user_buffer_bind_packed(
        &call->send, &call->receive, ompi_comm_rank(call->p2p.comm), (size_t) max_block_bytes);
}

static bool is_long(const cartneigh_neighbor_call_t *call, int edge)
{
    return call->send.blocks[edge].bytes != call->receive.blocks[edge].bytes
           && call->receive.neighbors->bundles[edge].peer != call->binding->adjacency->rank;
}

bool cartneigh_in_place_pack(cartneigh_neighbor_call_t *call)
{
    bool has_long_block = false;

    call->send.base = cartneigh_p2p_reserve_scratch(&call->in_place.scratch,
                                                    call->in_place.packed_bytes, &call->p2p);
    if (OMPI_SUCCESS != call->p2p.error) {
        return false;
    }
    for (int edge = 0; edge < call->send.neighbors->edge_count; edge++) {
        const cartneigh_region_t *copy = &call->send.blocks[edge];
        if (copy->bytes > 0) {
            cartneigh_region_copy(call->send.base, copy, call->receive.base,
                                  &call->receive.blocks[edge], copy->bytes);
        }
        has_long_block |= is_long(call, edge);
    }
    call->in_place.next_step = has_long_block ? 0 : call->binding->adjacency->comm_size;
    return true;
}

static void start_swap(cartneigh_neighbor_call_t *call, int edge)
{
    const cartneigh_bundle_t *bundle = &call->receive.neighbors->bundles[edge];
    const cartneigh_region_t *block = &call->receive.blocks[edge];
    const int tag = call->binding->tag + CARTNEIGH_TAG_IN_PLACE;
    char *copy = cartneigh_p2p_reserve_scratch(&call->in_place.scratch, block->bytes, &call->p2p);

    if (OMPI_SUCCESS != call->p2p.error) {
        return;
    }
    cartneigh_region_copy(copy, &(cartneigh_region_t) {.bytes = block->bytes}, call->receive.base,
                          block, block->bytes);
    cartneigh_p2p_receive_guarded(
        &call->p2p,
        &(cartneigh_receive_t) {cartneigh_block_get_address(&call->receive, block),
                                (size_t) block->count, block->type, bundle->peer, tag},
        &call->in_place.receive_order, -1);
    cartneigh_p2p_send(&call->p2p, copy, block->bytes, MPI_BYTE, bundle->peer, tag,
                       bundle->is_local);
}

bool cartneigh_in_place_advance(cartneigh_neighbor_call_t *call, bool is_oldest)
{
    const cartneigh_adjacency_t *adjacency = call->binding->adjacency;
    cartneigh_in_place_t *state = &call->in_place;

    /* In step s, the ranks whose sum is s modulo the rank count are partners. */
    while (is_oldest && state->next_step < adjacency->comm_size) {
        const int peer
            = (state->next_step++ - adjacency->rank + adjacency->comm_size) % adjacency->comm_size;
        const int edge = cartneigh_adjacency_find_bundle(&adjacency->in, peer);
        if (edge >= 0 && is_long(call, edge)) {
            start_swap(call, edge);
            return false;
        }
    }
    if (state->next_step < adjacency->comm_size) {
        return false;
    }
    cartneigh_scratch_release(&state->scratch);
    return true;
}

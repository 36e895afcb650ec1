/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_port_ranks.h"

enum { OWNER = 0 };

/** @return the first participant in the range of `port_rank`. */
static int get_range_begin(const cartneigh_shift_group_t *group, int port_rank)
{
    return (int) ((long) port_rank * group->size / group->port_rank_count);
}

/** Exchange the node's sum with the participants of this rank's range, and push their sums. */
static void exchange_with_range(const cartneigh_intranode_t *node,
                                const cartneigh_node_map_t *nodes,
                                const cartneigh_cyclic_shift_t *shift)
{
    cartneigh_builder_t *builder = node->builder;
    const cartneigh_interval_t slice = cartneigh_intranode_get_slice(node, 0);
    int peer_local_rank = 0;

    while (get_range_begin(shift->group, peer_local_rank + 1) <= shift->own_index) {
        peer_local_rank++;
    }
    builder->is_intranode = false;
    for (int sends = 0; sends <= 1; sends++) {
        for (int i = get_range_begin(shift->group, node->local_rank);
             i < get_range_begin(shift->group, node->local_rank + 1); i++) {
            const int peer_node = nodes->node_of_rank[cartneigh_cyclic_shift_get_rank(shift, i)];
            const int peer = cartneigh_node_map_get_ranks(nodes, peer_node)[peer_local_rank];
            if (!sends) {
                CARTNEIGH_PUSH(builder->sources,
                               i == shift->own_index
                                   ? CARTNEIGH_OWN_OPERAND
                                   : cartneigh_builder_receive_operand(builder, peer, slice));
            } else if (i != shift->own_index) {
                cartneigh_builder_send_current(builder, peer, slice);
            }
        }
    }
    cartneigh_builder_end_round(builder);
    builder->is_intranode = true;
}

void cartneigh_port_ranks_emit_allreduce(const cartneigh_intranode_t *node,
                                         const cartneigh_node_map_t *nodes,
                                         const cartneigh_cyclic_shift_t *shift, int group_index)
{
    cartneigh_builder_t *builder = node->builder;
    const cartneigh_interval_t slice = cartneigh_intranode_get_slice(node, 0);
    const int port_rank_count = shift->group->port_rank_count;
    const int slot = CARTNEIGH_RESULT_SLOT - 1 - group_index;
    const bool was_intranode = builder->is_intranode;

    builder->is_intranode = true;
    if (OWNER == node->local_rank) {
        if (port_rank_count > 1) {
            cartneigh_intranode_open_publication(node, slot, slice);
        }
        for (int reader = 1; reader < port_rank_count; reader++) {
            cartneigh_intranode_add_reader(node, reader, slice);
        }
        cartneigh_builder_emit_publish(builder);
        exchange_with_range(node, nodes, shift);
        cartneigh_builder_consume_sources(builder, slice, false);
        for (int writer = 0; writer < port_rank_count; writer++) {
            cartneigh_intranode_add_source(node, slot, writer, slice);
        }
        cartneigh_builder_consume_sources(builder, slice, false);
    } else if (node->local_rank < port_rank_count) {
        cartneigh_intranode_add_source(node, slot, OWNER, slice);
        cartneigh_builder_consume_sources(builder, slice, false);
        exchange_with_range(node, nodes, shift);
        cartneigh_intranode_open_publication(node, slot, slice);
        cartneigh_builder_consume_sources(builder, slice, !node->uses_p2p);
        cartneigh_intranode_add_reader(node, OWNER, slice);
        cartneigh_builder_emit_publish(builder);
    }
    builder->is_intranode = was_intranode;
}

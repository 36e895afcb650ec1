/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_binary_tree.h"

/** Consecutive participants. */
typedef struct {
    int first, count;
} subtree_t;

/**
 * Find the subtree at `depth` that has this rank, and divide it into this rank's half and the
 * other.
 * @return false if it has no other participant.
 */
static bool find_halves(const cartneigh_cyclic_shift_t *shift, int depth, subtree_t *own,
                        subtree_t *other)
{
    *own = (subtree_t) {0, shift->group->size};
    for (int i = 0; i <= depth; i++) {
        const subtree_t left = {own->first, own->count / 2};
        const subtree_t right = {own->first + left.count, own->count - left.count};
        *own = shift->own_index < right.first ? left : right;
        *other = shift->own_index < right.first ? right : left;
    }
    return other->count > 0;
}

static int get_height(const cartneigh_cyclic_shift_t *shift)
{
    int height = 0;
    while (1 << height < shift->group->size) {
        height++;
    }
    return height;
}

static void reduce_with_received(cartneigh_builder_t *builder, cartneigh_address_t received,
                                 bool is_received_first, cartneigh_interval_t interval,
                                 bool is_result)
{
    CARTNEIGH_PUSH(builder->sources, is_received_first ? received : CARTNEIGH_OWN_OPERAND);
    CARTNEIGH_PUSH(builder->sources, is_received_first ? CARTNEIGH_OWN_OPERAND : received);
    cartneigh_builder_consume_sources(builder, interval, is_result);
}

static bool contains_index(subtree_t subtree, int index)
{
    return index >= subtree.first && index < subtree.first + subtree.count;
}

/** @return the participant that holds the result of `subtree`. */
static int get_holder(subtree_t subtree, int root_index)
{
    return contains_index(subtree, root_index) ? root_index : subtree.first;
}

void cartneigh_binary_tree_emit_reduce(cartneigh_builder_t *builder,
                                       const cartneigh_cyclic_shift_t *shift,
                                       cartneigh_interval_t interval, int root_index, bool is_last)
{
    for (int depth = get_height(shift) - 1; depth >= 0; depth--) {
        subtree_t own, other;
        if (find_halves(shift, depth, &own, &other)
            && get_holder(own, root_index) == shift->own_index) {
            const int peer = cartneigh_cyclic_shift_get_rank(shift, get_holder(other, root_index));
            const bool is_other_first = other.first < own.first;
            if (contains_index(other, root_index)
                || (is_other_first && shift->own_index != root_index)) {
                cartneigh_builder_send_current(builder, peer, interval);
            } else {
                reduce_with_received(builder,
                                     cartneigh_builder_receive_operand(builder, peer, interval),
                                     is_other_first, interval, is_last && 0 == depth);
            }
        }
        cartneigh_builder_end_round(builder);
    }
}

void cartneigh_binary_tree_emit_allreduce(cartneigh_builder_t *builder,
                                          const cartneigh_cyclic_shift_t *shift,
                                          cartneigh_interval_t interval, bool is_last)
{
    for (int depth = get_height(shift) - 1; depth >= 0; depth--) {
        subtree_t own, other;
        if (find_halves(shift, depth, &own, &other)) {
            /* The first participant of the shorter half also serves the last one of the longer. */
            const int position = shift->own_index - own.first;
            const cartneigh_address_t received = cartneigh_builder_receive_operand(
                builder,
                cartneigh_cyclic_shift_get_rank(shift, other.first + position % other.count),
                interval);
            for (int i = position; i < other.count; i += own.count) {
                cartneigh_builder_send_current(
                    builder, cartneigh_cyclic_shift_get_rank(shift, other.first + i), interval);
            }
            /* Otherwise each level would need new work space. */
            cartneigh_builder_await_receives(builder);
            cartneigh_builder_flush_sends(builder);
            reduce_with_received(builder, received, other.first < own.first, interval,
                                 is_last && 0 == depth);
        }
        cartneigh_builder_end_round(builder);
    }
}

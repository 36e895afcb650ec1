/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_internode.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_binary_tree.h"

enum { NO_RANK = -1 };

int cartneigh_internode_get_ordered_index(const cartneigh_factorization_t *factorization,
                                          int position)
{
    int index = 0;
    for (int g = 0; g < factorization->group_count; position /= factorization->groups[g++].size) {
        index = index * factorization->groups[g].size + position % factorization->groups[g].size;
    }
    return index;
}

/** @return the shift among the participants whose indices differ only in the digit of group `g`. */
static cartneigh_cyclic_shift_t get_group_shift(const cartneigh_internode_t *exchange, int g)
{
    const cartneigh_factorization_t *factorization = exchange->factorization;
    const int size = factorization->groups[g].size, own_index = exchange->own_index;
    int stride = 1;
    for (int later = g + 1; later < factorization->group_count; later++) {
        stride *= factorization->groups[later].size;
    }
    const int digit = own_index / stride % size;
    return (cartneigh_cyclic_shift_t) {.group = &factorization->groups[g],
                                       .own_index = digit,
                                       .ranks = exchange->ranks + own_index - digit * stride,
                                       .line_offsets = exchange->line_offsets + own_index
                                                       - own_index % (stride * size),
                                       .stride = stride,
                                       .sends_single_lines = exchange->sends_single_lines,
                                       .reduces_pairwise = exchange->reduces_pairwise};
}

static cartneigh_interval_t get_slice_interval(const cartneigh_internode_t *exchange)
{
    return (cartneigh_interval_t) {
        exchange->line_offsets[0],
        exchange->line_offsets[exchange->factorization->participant_count]};
}

static void emit_reduce_scatter(cartneigh_builder_t *builder, const cartneigh_internode_t *exchange)
{
    const cartneigh_factorization_t *factorization = exchange->factorization;
    for (int g = 0; g < factorization->scattered_group_count; g++) {
        const cartneigh_cyclic_shift_t shift = get_group_shift(exchange, g);
        const bool is_last = !exchange->is_partial && g == factorization->group_count - 1;
        if (!exchange->reduces_pairwise || !exchange->has_single_line) {
            cartneigh_cyclic_shift_emit_reduce_scatter(builder, &shift, is_last);
            continue;
        }
        for (int i = 0; i < shift.group->size; i++) {
            const cartneigh_interval_t line = cartneigh_cyclic_shift_get_lines(&shift, i, i + 1);
            if (cartneigh_interval_get_length(line) > 0) {
                cartneigh_binary_tree_emit_reduce(builder, &shift, line, i, is_last);
            }
        }
    }
}

static void emit_allgather(cartneigh_builder_t *builder, const cartneigh_internode_t *exchange,
                           int complete_rank)
{
    for (int g = exchange->factorization->scattered_group_count - 1; g >= 0; g--) {
        const cartneigh_cyclic_shift_t shift = get_group_shift(exchange, g);
        cartneigh_cyclic_shift_emit_allgather(builder, &shift, complete_rank);
    }
}

/** Send each line directly from the root to its participant if `from_root`, else to the root. */
static void exchange_with_root(cartneigh_builder_t *builder, const cartneigh_internode_t *exchange,
                               bool from_root)
{
    const bool is_root = exchange->own_index == exchange->root_index;
    const int end = is_root ? exchange->factorization->participant_count : exchange->own_index + 1;
    for (int i = is_root ? 0 : exchange->own_index; i < end; i++) {
        const cartneigh_interval_t line
            = {exchange->line_offsets[i], exchange->line_offsets[i + 1]};
        const int peer = exchange->ranks[is_root ? i : exchange->root_index];
        if (is_root == (i == exchange->own_index)) {
            continue;
        }
        if (is_root == from_root) {
            cartneigh_builder_send_current(builder, peer, line);
        } else {
            cartneigh_builder_receive_result(builder, peer, (cartneigh_interval_pair_t) {{line}});
        }
    }
    cartneigh_builder_end_round(builder);
}

/** Reduce the data of the folded rank `peer`, whose node follows this one in rank order. */
static void reduce_folded_node(cartneigh_builder_t *builder, int peer,
                               cartneigh_interval_t interval)
{
    const cartneigh_address_t received = cartneigh_builder_receive_operand(builder, peer, interval);
    cartneigh_builder_end_round(builder);
    CARTNEIGH_PUSH(builder->sources, CARTNEIGH_OWN_OPERAND);
    CARTNEIGH_PUSH(builder->sources, received);
    cartneigh_builder_reduce_sources(builder, interval, received);
}

static void emit_allreduce(cartneigh_builder_t *builder, const cartneigh_internode_t *exchange)
{
    const cartneigh_factorization_t *factorization = exchange->factorization;
    cartneigh_interval_t shared = {};
    for (int g = factorization->scattered_group_count; g < factorization->group_count; g++) {
        const cartneigh_cyclic_shift_t shift = get_group_shift(exchange, g);
        if (NULL != exchange->node) {
            cartneigh_port_ranks_emit_allreduce(exchange->node, exchange->nodes, &shift, g);
            continue;
        }
        if (g == factorization->scattered_group_count) {
            shared = cartneigh_cyclic_shift_get_lines(&shift, 0, shift.group->size);
        }
        (exchange->reduces_pairwise ? cartneigh_binary_tree_emit_allreduce
                                    : cartneigh_cyclic_shift_emit_allreduce)(
            builder, &shift, shared, g == factorization->group_count - 1);
    }
}

static void emit_phases(cartneigh_builder_t *builder, const cartneigh_internode_t *exchange,
                        cartneigh_collective_t collective)
{
    int complete_rank = NO_RANK;

    if (exchange->factorization->reversed_step_count > 0) {
        const cartneigh_cyclic_shift_t shift = get_group_shift(exchange, 0);
        cartneigh_cyclic_shift_emit_partial_allreduce(builder, &shift,
                                                      exchange->factorization->reversed_step_count);
        return;
    }
    if (cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_SCATTER)) {
        exchange_with_root(builder, exchange, true);
        complete_rank = exchange->ranks[exchange->root_index];
    }
    if (cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_REDUCE_SCATTER)) {
        emit_reduce_scatter(builder, exchange);
    }
    if (cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_ALLREDUCE)) {
        emit_allreduce(builder, exchange);
    }
    if (cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_ALLGATHER)) {
        emit_allgather(builder, exchange, complete_rank);
    }
    if (cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_GATHER)) {
        exchange_with_root(builder, exchange, false);
    }
}

void cartneigh_internode_emit_exchange(cartneigh_builder_t *builder,
                                       const cartneigh_internode_t *exchange,
                                       cartneigh_collective_t collective)
{
    const cartneigh_interval_t slice = get_slice_interval(exchange);

    /* Only the owner takes part in folding. */
    if (NULL != exchange->node && exchange->node->local_rank != exchange->node->owners[0]) {
        if (exchange->own_index >= 0) {
            emit_allreduce(builder, exchange);
        }
        return;
    }
    if (exchange->own_index < 0) {
        cartneigh_builder_send_current(builder, exchange->fold_peer, slice);
        cartneigh_builder_receive_result(builder, exchange->fold_peer,
                                         (cartneigh_interval_pair_t) {{slice}});
        cartneigh_builder_end_round(builder);
        return;
    }
    if (exchange->fold_peer >= 0) {
        reduce_folded_node(builder, exchange->fold_peer, slice);
    }
    emit_phases(builder, exchange, collective);
    if (exchange->fold_peer >= 0) {
        cartneigh_builder_send_current(builder, exchange->fold_peer, slice);
    }
}

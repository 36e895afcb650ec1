/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_intranode_p2p.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_internode.h"

#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

/**
 * This rank's team. Its members are numbered cyclically from the owner, and a subtree is a range of
 * them. A member's children are at the distances below `subtree_size` that have one nonzero digit
 * in the tree's radix.
 */
typedef struct {
    const cartneigh_intranode_t *node;
    int first, size; /**< a range of local ranks */
    int owner;
    int own_member, subtree_size;
} team_t;

/** @return the weight of the lowest nonzero digit of `number`, which is positive. */
static int get_lowest_digit_weight(const team_t *team, int number)
{
    int weight = 1;
    while (0 == number / weight % team->node->tree_radix) {
        weight *= team->node->tree_radix;
    }
    return weight;
}

static int get_next_distance(const team_t *team, int distance)
{
    return distance + get_lowest_digit_weight(team, distance);
}

/** The inverse of get_next_distance(). */
static int get_previous_distance(const team_t *team, int distance)
{
    const int weight = get_lowest_digit_weight(team, distance);
    return distance - (weight == distance ? weight / team->node->tree_radix : weight);
}

static int get_subtree_size(const team_t *team, int member)
{
    return 0 == member ? team->size
                       : MIN(get_lowest_digit_weight(team, member), team->size - member);
}

static team_t get_team(const cartneigh_intranode_t *node)
{
    team_t team = {.node = node, .owner = node->owners[0]};
    int end = node->node_size;

    for (int s = 1; s < node->slice_count; s++) {
        if (node->owners[s] <= node->local_rank) {
            team.first = team.owner = node->owners[s];
        } else {
            end = MIN(end, node->owners[s]);
        }
    }
    team.size = end - team.first;
    team.own_member = (node->local_rank - team.owner + team.size) % team.size;
    team.subtree_size = get_subtree_size(&team, team.own_member);
    return team;
}

static int get_local_rank(const team_t *team, int member)
{
    return team->first + (team->owner - team->first + member) % team->size;
}

static int get_child_rank(const team_t *team, int distance)
{
    return team->node->ranks[get_local_rank(team, team->own_member + distance)];
}

static int get_parent_rank(const team_t *team)
{
    const int member = team->own_member;
    const int distance = member % (get_lowest_digit_weight(team, member) * team->node->tree_radix);
    return team->node->ranks[get_local_rank(team, member - distance)];
}

/** @return the hull of `intervals`, which are per local rank, over the subtree of `member`. */
static cartneigh_interval_t get_subtree_hull(const team_t *team, int member,
                                             const cartneigh_interval_t *intervals)
{
    cartneigh_interval_t hull = {};
    for (int i = member; i < member + get_subtree_size(team, member); i++) {
        hull = cartneigh_interval_get_hull(hull, intervals[get_local_rank(team, i)]);
    }
    return hull;
}

static cartneigh_interval_t get_chunk(const cartneigh_intranode_t *node)
{
    return (cartneigh_interval_t) {0, node->slice_offsets[node->slice_count]};
}

/**
 * Run the internode phases of `collective` among local ranks: an allreduce among all of them, and
 * another collective among the owners, whose lines are their slices.
 */
static void emit_exchange(const cartneigh_intranode_t *node, cartneigh_collective_t collective,
                          bool is_final)
{
    const bool is_scattered = CARTNEIGH_ALLREDUCE != collective;
    int *ranks = calloc(2 * (size_t) node->node_size + 1, sizeof(int));
    if (NULL == ranks) {
        node->builder->allocation_failed = true;
        return;
    }
    int *line_offsets = ranks + node->node_size, participant_count = 0;
    cartneigh_factorization_t factorization;
    cartneigh_internode_t exchange = {.factorization = &factorization,
                                      .sends_single_lines = node->sends_single_lines,
                                      .is_partial = !is_final,
                                      .ranks = ranks,
                                      .line_offsets = line_offsets,
                                      .fold_peer = -1};

    for (int i = 0; i < (is_scattered ? node->slice_count : node->node_size); i++) {
        const int local_rank = is_scattered ? node->owners[i] : i;
        if (0 == participant_count || ranks[participant_count - 1] != node->ranks[local_rank]) {
            exchange.own_index
                = local_rank == node->local_rank ? participant_count : exchange.own_index;
            line_offsets[participant_count] = is_scattered ? node->slice_offsets[i] : 0;
            ranks[participant_count++] = node->ranks[local_rank];
        }
    }
    line_offsets[participant_count] = get_chunk(node).end;
    cartneigh_factorize_single_ported(&factorization, participant_count, is_scattered);
    cartneigh_internode_emit_exchange(node->builder, &exchange, collective);
    free(ranks);
}

void cartneigh_intranode_p2p_emit_unordered_reduce(const cartneigh_intranode_t *node, bool is_final)
{
    cartneigh_builder_t *builder = node->builder;
    const team_t team = get_team(node);
    const cartneigh_interval_t chunk = get_chunk(node);

    for (int distance = 1; distance < team.subtree_size;
         distance = get_next_distance(&team, distance)) {
        const cartneigh_address_t received
            = cartneigh_builder_receive_operand(builder, get_child_rank(&team, distance), chunk);
        CARTNEIGH_PUSH(builder->sources, CARTNEIGH_OWN_OPERAND);
        CARTNEIGH_PUSH(builder->sources, received);
        cartneigh_builder_consume_sources(builder, chunk,
                                          is_final && team.subtree_size == node->node_size
                                              && get_next_distance(&team, distance)
                                                     >= team.subtree_size);
    }
    if (team.own_member > 0) {
        cartneigh_builder_send_current(builder, get_parent_rank(&team), chunk);
    } else {
        emit_exchange(node, CARTNEIGH_REDUCE_SCATTER, is_final);
    }
}

/**
 * @return work space for `operand_count` operands of the chunk, of which this rank's is the first.
 */
static cartneigh_address_t allocate_operands(const cartneigh_intranode_t *node, int operand_count)
{
    const cartneigh_interval_pair_t chunk = {{get_chunk(node)}};
    const cartneigh_address_t own = cartneigh_builder_make_contiguous(node->builder, chunk);

    if (1 == operand_count) {
        return own;
    }
    const cartneigh_address_t operands
        = cartneigh_builder_allocate_copies(node->builder, chunk, operand_count);
    cartneigh_builder_emit_copy(node->builder, operands, own, get_chunk(node).end);
    return operands;
}

/** Reduce the `operands` of all local ranks, in cyclic order from this one, as `hierarchy` does. */
static void reduce_operands(const cartneigh_intranode_t *node,
                            const cartneigh_hierarchy_t *hierarchy, cartneigh_address_t operands,
                            bool is_final)
{
    cartneigh_builder_t *builder = node->builder;
    const cartneigh_interval_t chunk = get_chunk(node);
    /* The sum of each unit, at the position of its first rank. */
    cartneigh_address_t *sums = calloc((size_t) node->node_size, sizeof(*sums));

    if (NULL == sums) {
        builder->allocation_failed = true;
        return;
    }
    for (int position = 0; position < node->node_size; position++) {
        const int distance
            = (hierarchy->order[position] - node->local_rank + node->node_size) % node->node_size;
        sums[position] = cartneigh_address_add_offset(operands, distance * chunk.end);
    }
    for (int level = 1; level < hierarchy->level_count; level++) {
        const cartneigh_int_array_t *bounds = &hierarchy->bounds[level];
        const int *child_position = hierarchy->bounds[level - 1].data;
        for (int unit = 0; unit < bounds->count - 1; unit++) {
            for (; *child_position < bounds->data[unit + 1]; child_position++) {
                CARTNEIGH_PUSH(builder->sources, sums[*child_position]);
            }
            sums[bounds->data[unit]] = cartneigh_builder_consume_sources(
                builder, chunk, is_final && level == hierarchy->level_count - 1);
        }
    }
    free(sums);
}

void cartneigh_intranode_p2p_emit_concatenating_reduce(const cartneigh_intranode_t *node,
                                                       const cartneigh_hierarchy_t *hierarchy,
                                                       bool is_final)
{
    cartneigh_builder_t *builder = node->builder;
    const team_t team = get_team(node);
    const int length = get_chunk(node).end;
    const cartneigh_address_t operands = allocate_operands(node, team.subtree_size);

    for (int distance = 1; distance < team.subtree_size;
         distance = get_next_distance(&team, distance)) {
        cartneigh_builder_emit_receive(builder, get_child_rank(&team, distance),
                                       cartneigh_address_add_offset(operands, distance * length),
                                       get_subtree_size(&team, team.own_member + distance)
                                           * length);
    }
    cartneigh_builder_await_receives(builder);
    if (team.own_member > 0) {
        cartneigh_builder_emit_send(builder, get_parent_rank(&team), operands,
                                    team.subtree_size * length);
    } else {
        reduce_operands(node, hierarchy, operands, is_final);
    }
}

void cartneigh_intranode_p2p_emit_concatenating_allreduce(const cartneigh_intranode_t *node,
                                                          const cartneigh_hierarchy_t *hierarchy)
{
    const int size = node->node_size, length = get_chunk(node).end;
    const cartneigh_address_t operands = allocate_operands(node, size);

    for (int held_count = 1; held_count < size; held_count *= 2) {
        const int message_length = MIN(held_count, size - held_count) * length;
        cartneigh_builder_emit_receive(
            node->builder, node->ranks[(node->local_rank + held_count) % size],
            cartneigh_address_add_offset(operands, held_count * length), message_length);
        cartneigh_builder_emit_send(node->builder,
                                    node->ranks[(node->local_rank - held_count + size) % size],
                                    operands, message_length);
        cartneigh_builder_await_receives(node->builder);
    }
    reduce_operands(node, hierarchy, operands, true);
}

void cartneigh_intranode_p2p_emit_shift_allreduce(const cartneigh_intranode_t *node)
{
    emit_exchange(node, CARTNEIGH_ALLREDUCE, true);
}

void cartneigh_intranode_p2p_emit_gather(const cartneigh_intranode_t *node,
                                         const cartneigh_interval_t *blocks)
{
    cartneigh_builder_t *builder = node->builder;
    const team_t team = get_team(node);
    const cartneigh_interval_t own = blocks[node->local_rank];

    for (int distance = 1; distance < team.subtree_size;
         distance = get_next_distance(&team, distance)) {
        cartneigh_builder_receive_result(builder, get_child_rank(&team, distance),
                                         (cartneigh_interval_pair_t) {{get_subtree_hull(
                                             &team, team.own_member + distance, blocks)}});
    }
    /*
     * In the output, the block is contiguous with the received ones. The whole result may later
     * arrive over them, as the parent sends it only after it has received them.
     */
    if (0 == team.own_member || team.subtree_size > 1) {
        const cartneigh_address_t address = cartneigh_builder_allocate_result(builder, own);
        cartneigh_builder_copy_to_map(builder, &builder->output, own);
        cartneigh_interval_map_set(&builder->current, own, address);
    }
    cartneigh_builder_await_receives(builder);
    if (team.own_member > 0) {
        cartneigh_builder_send_current(builder, get_parent_rank(&team),
                                       get_subtree_hull(&team, team.own_member, blocks));
    }
}

/** Send each slice from its owner to the one rank that has an output, if that is on this node. */
static void send_slices_to_root(const cartneigh_intranode_t *node)
{
    int root = 0;
    while (root < node->node_size
           && 0 == cartneigh_interval_get_length(node->output_intervals[root])) {
        root++;
    }
    for (int s = 0; root < node->node_size && s < node->slice_count; s++) {
        const cartneigh_interval_t slice = cartneigh_intranode_get_slice(node, s);
        if (root == node->local_rank && node->owners[s] != root) {
            cartneigh_builder_receive_result(node->builder, node->ranks[node->owners[s]],
                                             (cartneigh_interval_pair_t) {{slice}});
        } else if (root != node->local_rank && node->owners[s] == node->local_rank) {
            cartneigh_builder_send_current(node->builder, node->ranks[root], slice);
        }
    }
    cartneigh_builder_await_receives(node->builder);
}

/** Send each subtree the hull of its outputs, the largest subtree first. */
static void send_down_tree(const team_t *team)
{
    cartneigh_builder_t *builder = team->node->builder;
    const cartneigh_interval_t *outputs = team->node->output_intervals;
    cartneigh_interval_t forwarded = {};
    int distance = 1;

    if (team->own_member > 0) {
        cartneigh_builder_receive_result(
            builder, get_parent_rank(team),
            (cartneigh_interval_pair_t) {{get_subtree_hull(team, team->own_member, outputs)}});
        cartneigh_builder_await_receives(builder);
    }
    for (; distance < team->subtree_size; distance = get_next_distance(team, distance)) {
        forwarded = cartneigh_interval_get_hull(
            forwarded, get_subtree_hull(team, team->own_member + distance, outputs));
    }
    const cartneigh_address_t data
        = cartneigh_builder_make_contiguous(builder, (cartneigh_interval_pair_t) {{forwarded}});
    while (distance > 1) {
        distance = get_previous_distance(team, distance);
        const cartneigh_interval_t part
            = get_subtree_hull(team, team->own_member + distance, outputs);
        cartneigh_builder_emit_send(
            builder, get_child_rank(team, distance),
            cartneigh_address_add_offset(data, part.begin - forwarded.begin),
            cartneigh_interval_get_length(part));
    }
}

void cartneigh_intranode_p2p_distribute_results(const cartneigh_intranode_t *node,
                                                cartneigh_collective_t collective)
{
    const team_t team = get_team(node);

    if (CARTNEIGH_RANKS_ROOT == cartneigh_collective_get_traits(collective)->output_ranks) {
        send_slices_to_root(node);
    } else {
        /* A reduce_scatter's slice consists of the blocks of its owner's team. */
        if (0 == team.own_member && !cartneigh_collective_scatters(collective)) {
            emit_exchange(node, CARTNEIGH_ALLGATHERV, true);
        }
        send_down_tree(&team);
    }
    cartneigh_builder_copy_to_map(node->builder, &node->builder->output,
                                  node->output_intervals[node->local_rank]);
}

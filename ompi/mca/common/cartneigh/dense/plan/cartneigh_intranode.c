/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_intranode.h"

void cartneigh_intranode_open_publication(const cartneigh_intranode_t *node, int slot,
                                          cartneigh_interval_t interval)
{
    if (!node->uses_p2p) {
        cartneigh_builder_emit_open(node->builder, slot, interval);
    }
}

void cartneigh_intranode_add_reader(const cartneigh_intranode_t *node, int local_rank,
                                    cartneigh_interval_t interval)
{
    if (node->uses_p2p) {
        cartneigh_builder_send_current(node->builder, node->ranks[local_rank], interval);
    } else {
        cartneigh_builder_add_reader(node->builder, local_rank, interval);
    }
}

void cartneigh_intranode_add_source(const cartneigh_intranode_t *node, int slot, int local_rank,
                                    cartneigh_interval_t interval)
{
    cartneigh_address_t source = CARTNEIGH_OWN_OPERAND;
    if (local_rank != node->local_rank) {
        source = node->uses_p2p
                     ? cartneigh_builder_receive_operand(node->builder, node->ranks[local_rank],
                                                         interval)
                     : cartneigh_builder_emit_fetch(node->builder, slot, local_rank, interval);
    }
    CARTNEIGH_PUSH(node->builder->sources, source);
}

/** This rank's unit of one level of the reduction tree. */
typedef struct {
    const cartneigh_intranode_t *node;
    const cartneigh_hierarchy_t *hierarchy;
    int owner_position; /**< in `hierarchy->order`, of the owner of the only slice; otherwise -1 */
    int level, unit;
    int first_child, last_child, own_child; /**< units of the level below */
} tree_step_t;

/** @return the local rank that holds the sum of `slice` over `unit` of `level`. */
static int get_holder(const tree_step_t *step, int level, int unit, int slice)
{
    const cartneigh_hierarchy_t *hierarchy = step->hierarchy;
    const int *bounds = &hierarchy->bounds[level].data[unit];
    return level == hierarchy->level_count - 1
                   || (bounds[0] <= step->owner_position && step->owner_position < bounds[1])
               ? step->node->owners[slice]
               : hierarchy
                     ->order[bounds[0] + slice * (bounds[1] - bounds[0]) / step->node->slice_count];
}

static bool has_holders_of_previous_slice(const tree_step_t *step, int slice)
{
    bool is_equal = get_holder(step, step->level, step->unit, slice)
                    == get_holder(step, step->level, step->unit, slice - 1);
    for (int child = step->first_child; is_equal && child <= step->last_child; child++) {
        is_equal = get_holder(step, step->level - 1, child, slice)
                   == get_holder(step, step->level - 1, child, slice - 1);
    }
    return is_equal;
}

/**
 * Consecutive slices with the same holders are transferred and reduced together.
 * @param[in,out] slice the first of them; advanced past the last
 * @return their interval.
 */
static cartneigh_interval_t get_next_slices(const tree_step_t *step, int *slice)
{
    const int begin = step->node->slice_offsets[*slice];
    do {
        ++*slice;
    } while (*slice < step->node->slice_count && has_holders_of_previous_slice(step, *slice));
    return (cartneigh_interval_t) {begin, step->node->slice_offsets[*slice]};
}

static int find_unit(const cartneigh_hierarchy_t *hierarchy, int level, int position)
{
    int unit = 0;
    while (hierarchy->bounds[level].data[unit + 1] <= position) {
        unit++;
    }
    return unit;
}

static int find_position(const cartneigh_hierarchy_t *hierarchy, int local_rank)
{
    int position = 0;
    while (hierarchy->order[position] != local_rank) {
        position++;
    }
    return position;
}

/** Pass the sums that this rank holds for its child to their holders for the unit. */
static void publish_partial_sums(const tree_step_t *step)
{
    const cartneigh_intranode_t *node = step->node;
    cartneigh_interval_t hull = {};

    for (int adds_readers = 0; adds_readers <= 1; adds_readers++) {
        for (int s = 0; s < node->slice_count;) {
            const int holder = get_holder(step, step->level, step->unit, s);
            const bool is_held
                = get_holder(step, step->level - 1, step->own_child, s) == node->local_rank;
            const cartneigh_interval_t slices = get_next_slices(step, &s);
            if (!is_held || holder == node->local_rank) {
                continue;
            }
            if (adds_readers) {
                cartneigh_intranode_add_reader(node, holder, slices);
            }
            hull = cartneigh_interval_get_hull(hull, slices);
        }
        if (!adds_readers) {
            cartneigh_intranode_open_publication(node, step->level - 1, hull);
        }
    }
    cartneigh_builder_emit_publish(node->builder);
}

static void reduce_partial_sums(const tree_step_t *step, bool is_final)
{
    const cartneigh_intranode_t *node = step->node;

    for (int s = 0; s < node->slice_count;) {
        const int first_slice = s;
        const cartneigh_interval_t slices = get_next_slices(step, &s);
        if (get_holder(step, step->level, step->unit, first_slice) == node->local_rank) {
            for (int child = step->first_child; child <= step->last_child; child++) {
                cartneigh_intranode_add_source(
                    node, step->level - 1, get_holder(step, step->level - 1, child, first_slice),
                    slices);
            }
            cartneigh_builder_consume_sources(node->builder, slices, is_final);
        }
    }
}

void cartneigh_intranode_emit_tree_reduce(const cartneigh_intranode_t *node,
                                          const cartneigh_hierarchy_t *hierarchy, bool is_final)
{
    const int position = find_position(hierarchy, node->local_rank);
    tree_step_t step = {.node = node,
                        .hierarchy = hierarchy,
                        .owner_position
                        = 1 == node->slice_count ? find_position(hierarchy, node->owners[0]) : -1,
                        .unit = position};

    for (step.level = 1; step.level < hierarchy->level_count; step.level++) {
        const bool is_result = is_final && step.level == hierarchy->level_count - 1;
        step.own_child = step.unit;
        step.unit = find_unit(hierarchy, step.level, position);
        const int *bounds = &hierarchy->bounds[step.level].data[step.unit];
        step.first_child = find_unit(hierarchy, step.level - 1, bounds[0]);
        step.last_child = find_unit(hierarchy, step.level - 1, bounds[1] - 1);

        publish_partial_sums(&step);
        if (is_result) {
            cartneigh_intranode_open_results(node);
        }
        reduce_partial_sums(&step, is_result);
    }
}

static cartneigh_interval_t get_owned_interval(const cartneigh_intranode_t *node, int local_rank)
{
    cartneigh_interval_t hull = {};
    for (int s = 0; s < node->slice_count; s++) {
        hull = node->owners[s] == local_rank
                   ? cartneigh_interval_get_hull(hull, cartneigh_intranode_get_slice(node, s))
                   : hull;
    }
    return hull;
}

void cartneigh_intranode_emit_ring_reduce(const cartneigh_intranode_t *node, bool is_final)
{
    const int node_size = node->node_size,
              predecessor = (node->local_rank + node_size - 1) % node_size;
    cartneigh_interval_t part = get_owned_interval(node, predecessor);
    cartneigh_intranode_open_publication(node, 0, part);
    for (int iteration = 0; iteration < node_size - 1; iteration++) {
        const bool is_last = iteration == node_size - 2;
        cartneigh_intranode_add_reader(node, (node->local_rank + 1) % node_size, part);
        cartneigh_builder_emit_publish(node->builder);

        part = get_owned_interval(node, (predecessor + node_size - 1 - iteration) % node_size);
        if (!is_last) {
            cartneigh_intranode_open_publication(node, iteration + 1, part);
        } else if (is_final) {
            cartneigh_intranode_open_results(node);
        }
        cartneigh_intranode_add_source(node, iteration, predecessor, part);
        cartneigh_intranode_add_source(node, iteration, node->local_rank, part);
        cartneigh_builder_consume_sources(node->builder, part,
                                          is_last ? is_final : !node->uses_p2p);
    }
}

void cartneigh_intranode_emit_redundant_reduce(const cartneigh_intranode_t *node)
{
    const cartneigh_interval_t all = node->output_intervals[node->local_rank];
    cartneigh_builder_emit_open(node->builder, 0, all);
    for (int local_rank = 0; local_rank < node->node_size; local_rank++) {
        if (local_rank != node->local_rank) {
            cartneigh_builder_add_reader(node->builder, local_rank, all);
        }
    }
    cartneigh_builder_emit_publish(node->builder);
    for (int local_rank = 0; local_rank < node->node_size; local_rank++) {
        cartneigh_intranode_add_source(node, 0, local_rank, all);
    }
    cartneigh_builder_consume_sources(node->builder, all, true);
}

void cartneigh_intranode_emit_pair_allreduce(const cartneigh_intranode_t *node)
{
    const int peer = 1 - node->local_rank;
    const cartneigh_interval_t own_half = get_owned_interval(node, node->local_rank);

    cartneigh_builder_emit_open(node->builder, 0, get_owned_interval(node, peer));
    cartneigh_builder_add_reader(node->builder, peer, get_owned_interval(node, peer));
    cartneigh_builder_emit_publish(node->builder);
    cartneigh_intranode_add_source(node, 0, 0, own_half);
    cartneigh_intranode_add_source(node, 0, 1, own_half);
    cartneigh_builder_consume_sources(node->builder, own_half, true);
    cartneigh_intranode_open_results(node);
    cartneigh_intranode_distribute_results(node);
}

/** @return the owner of the slice that contains `block`. */
static int get_block_owner(const cartneigh_intranode_t *node, cartneigh_interval_t block)
{
    int slice = 0;
    while (slice + 1 < node->slice_count && node->slice_offsets[slice + 1] <= block.begin) {
        slice++;
    }
    return node->owners[slice];
}

void cartneigh_intranode_emit_gather(const cartneigh_intranode_t *node,
                                     const cartneigh_interval_t *blocks)
{
    cartneigh_builder_t *builder = node->builder;
    const cartneigh_interval_t own = blocks[node->local_rank];
    if (get_block_owner(node, own) != node->local_rank) {
        cartneigh_builder_emit_open(builder, 0, own);
        cartneigh_builder_add_reader(builder, get_block_owner(node, own), own);
        cartneigh_builder_emit_publish(builder);
    }
    cartneigh_intranode_open_results(node);
    for (int local_rank = 0; local_rank < node->node_size; local_rank++) {
        const cartneigh_interval_t block = blocks[local_rank];
        cartneigh_address_t address;
        if (get_block_owner(node, block) != node->local_rank) {
            continue;
        }
        if (local_rank != node->local_rank) {
            cartneigh_interval_map_set(&builder->current, block,
                                       cartneigh_builder_emit_fetch(builder, 0, local_rank, block));
        }
        /* At their result addresses, the blocks are contiguous for the internode messages. */
        const cartneigh_interval_map_t *targets
            = 1 == node->node_size ? &builder->output : &builder->publication;
        if (cartneigh_interval_map_find_contiguous(targets, block, &address)) {
            cartneigh_builder_copy_to_map(builder, targets, block);
            cartneigh_interval_map_set(&builder->current, block, address);
        }
    }
}

void cartneigh_intranode_open_results(const cartneigh_intranode_t *node)
{
    cartneigh_interval_t hull = {};
    for (int s = 0; s < node->slice_count; s++) {
        cartneigh_interval_t needed = {};
        bool has_other_readers = false;
        for (int local_rank = 0;
             node->owners[s] == node->local_rank && local_rank < node->node_size; local_rank++) {
            const cartneigh_interval_t part = cartneigh_interval_intersect(
                node->output_intervals[local_rank], cartneigh_intranode_get_slice(node, s));
            needed = cartneigh_interval_get_hull(needed, part);
            has_other_readers
                |= local_rank != node->local_rank && cartneigh_interval_get_length(part) > 0;
        }
        hull = has_other_readers ? cartneigh_interval_get_hull(hull, needed) : hull;
    }
    cartneigh_intranode_open_publication(node, CARTNEIGH_RESULT_SLOT, hull);
}

void cartneigh_intranode_distribute_results(const cartneigh_intranode_t *node)
{
    cartneigh_builder_t *builder = node->builder;
    for (int s = 0; s < node->slice_count; s++) {
        for (int local_rank = 0;
             node->owners[s] == node->local_rank && local_rank < node->node_size; local_rank++) {
            if (local_rank != node->local_rank) {
                cartneigh_builder_add_reader(
                    builder, local_rank,
                    cartneigh_interval_intersect(node->output_intervals[local_rank],
                                                 cartneigh_intranode_get_slice(node, s)));
            }
        }
    }
    cartneigh_builder_emit_publish(builder);

    /* Copy the own slices first, while the other owners complete theirs. */
    for (int is_remote = 0; is_remote <= 1; is_remote++) {
        for (int s = 0; s < node->slice_count; s++) {
            const cartneigh_interval_t part = cartneigh_interval_intersect(
                node->output_intervals[node->local_rank], cartneigh_intranode_get_slice(node, s));
            if (is_remote != (node->owners[s] != node->local_rank)) {
                continue;
            }
            if (is_remote) {
                cartneigh_interval_map_set(&builder->current, part,
                                           cartneigh_builder_emit_fetch(builder,
                                                                        CARTNEIGH_RESULT_SLOT,
                                                                        node->owners[s], part));
            }
            cartneigh_builder_copy_to_map(builder, &builder->output, part);
        }
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_partition.h"

#include <stdlib.h>

/** Make all of `slice` the line of one participant. */
static void assign_to_one_line(cartneigh_partition_t *partition,
                               const cartneigh_plan_context_t *context, int slice,
                               cartneigh_interval_t interval)
{
    const int line_count = context->decision->factorization.participant_count;
    /* Without a root, the slices' trees are rooted at different nodes. */
    const int tree_index = cartneigh_collective_get_traits(context->problem->collective)->is_rooted
                               ? context->root_index
                               : (int) ((long) slice * line_count / context->decision->slice_count);
    for (int i = 0; i < line_count; i++) {
        partition->line_offsets[slice * line_count + i]
            = i > tree_index ? interval.end : interval.begin;
    }
}

static void divide_evenly(cartneigh_partition_t *partition, cartneigh_section_layout_t *layout,
                          const cartneigh_plan_context_t *context)
{
    const cartneigh_factorization_t *factorization = &context->decision->factorization;
    const bool has_lines = factorization->scattered_group_count > 0 && !context->has_single_line;

    layout->slice_count = context->decision->slice_count;
    layout->line_count = factorization->participant_count;
    for (int s = 0; s < layout->slice_count; s++) {
        if (!has_lines || context->owners[s] != context->local_rank) {
            assign_to_one_line(
                partition, context, s,
                (cartneigh_interval_t) {layout->section_count, layout->section_count + 1});
            layout->section_count++;
            continue;
        }
        layout->divided_slices = cartneigh_interval_get_hull(layout->divided_slices,
                                                             (cartneigh_interval_t) {s, s + 1});
        for (int i = 0; i < layout->line_count; i++) {
            partition->line_offsets[s * layout->line_count + i] = layout->section_count++;
        }
    }
}

static void lay_out_vector(cartneigh_partition_t *partition, cartneigh_section_layout_t *layout,
                           const cartneigh_plan_context_t *context, cartneigh_builder_t *builder)
{
    const cartneigh_problem_t *problem = context->problem;
    const cartneigh_node_map_t *nodes = context->nodes;
    const int node = nodes->node_of_rank[context->rank];
    const cartneigh_collective_traits_t *traits
        = cartneigh_collective_get_traits(problem->collective);

    divide_evenly(partition, layout, context);
    const cartneigh_interval_t all = {0, layout->section_count};
    for (int local_rank = 0; local_rank < cartneigh_node_map_get_node_size(nodes, node);
         local_rank++) {
        const int rank = cartneigh_node_map_get_ranks(nodes, node)[local_rank];
        const bool has_output
            = cartneigh_rank_set_contains(traits->output_ranks, rank == problem->root);
        partition->blocks[local_rank] = has_output ? all : (cartneigh_interval_t) {};
    }
    cartneigh_interval_map_set(&builder->output, partition->blocks[context->local_rank],
                               (cartneigh_address_t) {.space = CARTNEIGH_DENSE_SPACE_OUTPUT});
    if (cartneigh_rank_set_contains(traits->input_ranks, context->rank == problem->root)) {
        cartneigh_interval_map_set(&builder->current, all,
                                   (cartneigh_address_t) {.space = CARTNEIGH_DENSE_SPACE_INPUT});
    }
}

/** Make the block of `rank` the next section. @return its interval. */
static cartneigh_interval_t append_block(cartneigh_section_layout_t *layout,
                                         const cartneigh_problem_t *problem, int rank,
                                         cartneigh_builder_t *builder)
{
    const bool is_gather = cartneigh_collective_gathers(problem->collective);
    const cartneigh_interval_t interval = {layout->section_count, layout->section_count + 1};
    const cartneigh_address_t in_block_array
        = {.space = is_gather ? CARTNEIGH_DENSE_SPACE_OUTPUT : CARTNEIGH_DENSE_SPACE_INPUT,
           .offset = cartneigh_section_layout_get_block_index(layout, rank)};

    layout->rank_of_section[layout->section_count++] = rank;
    cartneigh_interval_map_set(is_gather ? &builder->output : &builder->current, interval,
                               in_block_array);
    if (rank == layout->rank) {
        const cartneigh_address_t in_own_buffer
            = {.space = is_gather ? CARTNEIGH_DENSE_SPACE_INPUT : CARTNEIGH_DENSE_SPACE_OUTPUT};
        cartneigh_interval_map_set(is_gather ? &builder->current : &builder->output, interval,
                                   is_gather && problem->in_place ? in_block_array : in_own_buffer);
    }
    return interval;
}

static void lay_out_blocks_by_line(cartneigh_partition_t *partition,
                                   cartneigh_section_layout_t *layout,
                                   const cartneigh_plan_context_t *context,
                                   cartneigh_builder_t *builder)
{
    const cartneigh_node_map_t *nodes = context->nodes;
    const int slice_count = context->decision->slice_count;

    for (int line = 0; line < slice_count * nodes->node_count; line++) {
        const int slice = line / nodes->node_count,
                  node = context->node_of_index[line % nodes->node_count];
        const int node_size = cartneigh_node_map_get_node_size(nodes, node);
        const int first = cartneigh_partition_get_first_local_rank(slice, slice_count, node_size);
        const int next
            = cartneigh_partition_get_first_local_rank(slice + 1, slice_count, node_size);
        partition->line_offsets[line] = layout->section_count;
        for (int local_rank = first; local_rank < next; local_rank++) {
            const cartneigh_interval_t interval
                = append_block(layout, context->problem,
                               cartneigh_node_map_get_ranks(nodes, node)[local_rank], builder);
            if (node == nodes->node_of_rank[context->rank]) {
                partition->blocks[local_rank] = interval;
            }
        }
    }
}

/** For an operation that needs the whole vector, which is then a single slice. */
static void lay_out_blocks_by_rank(cartneigh_partition_t *partition,
                                   cartneigh_section_layout_t *layout,
                                   const cartneigh_plan_context_t *context,
                                   cartneigh_builder_t *builder)
{
    const cartneigh_node_map_t *nodes = context->nodes;

    for (int rank = 0, local_rank = 0; rank < nodes->rank_count; rank++) {
        const cartneigh_interval_t interval = append_block(layout, context->problem, rank, builder);
        if (nodes->node_of_rank[rank] == nodes->node_of_rank[context->rank]) {
            partition->blocks[local_rank++] = interval;
        }
    }
    assign_to_one_line(partition, context, 0, (cartneigh_interval_t) {0, nodes->rank_count});
}

static bool lay_out_blocks(cartneigh_partition_t *partition, cartneigh_section_layout_t *layout,
                           const cartneigh_plan_context_t *context, cartneigh_builder_t *builder)
{
    const cartneigh_problem_t *problem = context->problem;
    size_t class_bytes;

    cartneigh_problem_get_size_class(problem, &class_bytes);
    layout->is_packed = class_bytes <= context->decision->max_chunk_bytes
                        && cartneigh_problem_has_packed_blocks(problem, context->nodes->rank_count);
    layout->rank_of_section = malloc((size_t) context->nodes->rank_count * sizeof(int));
    if (NULL == layout->rank_of_section) {
        return false;
    }
    (CARTNEIGH_SPLIT_NEVER == problem->splitting ? lay_out_blocks_by_rank : lay_out_blocks_by_line)(
        partition, layout, context, builder);
    return true;
}

bool cartneigh_partition_init(cartneigh_partition_t *partition, cartneigh_section_layout_t *layout,
                              const cartneigh_plan_context_t *context, cartneigh_builder_t *builder)
{
    const cartneigh_node_map_t *nodes = context->nodes;
    const size_t slice_count = (size_t) context->decision->slice_count;
    const size_t line_count = (size_t) context->decision->factorization.participant_count;
    const size_t node_size
        = (size_t) cartneigh_node_map_get_node_size(nodes, nodes->node_of_rank[context->rank]);

    *layout = (cartneigh_section_layout_t) {.rank = context->rank};
    partition->slice_offsets = calloc(slice_count + slice_count * line_count + 2, sizeof(int));
    partition->blocks = calloc(node_size, sizeof(cartneigh_interval_t));
    if (NULL == partition->slice_offsets || NULL == partition->blocks) {
        return false;
    }
    partition->line_offsets = partition->slice_offsets + slice_count + 1;
    if (!cartneigh_collective_has_blocks(context->problem->collective)) {
        lay_out_vector(partition, layout, context, builder);
    } else if (!lay_out_blocks(partition, layout, context, builder)) {
        return false;
    }
    partition->line_offsets[slice_count * line_count] = layout->section_count;
    for (size_t s = 0; s <= slice_count; s++) {
        partition->slice_offsets[s] = partition->line_offsets[s * line_count];
    }
    builder->program->section_count = layout->section_count;
    return true;
}

void cartneigh_partition_fini(cartneigh_partition_t *partition)
{
    free(partition->slice_offsets);
    free(partition->blocks);
}

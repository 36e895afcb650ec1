/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_template.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_internode.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_node_order.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_partition.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_intranode_p2p.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_scan.h"

#include <stdlib.h>

typedef struct {
    cartneigh_plan_context_t context;
    int node, node_size;
    int index, fold_node; /**< this node's, as in cartneigh_internode_t */
    cartneigh_hierarchy_t hierarchy;
    int *node_of_index, *peers;
    cartneigh_interval_t *output_intervals;
} planner_t;

static int get_local_rank(const cartneigh_node_map_t *nodes, int rank)
{
    const int node = nodes->node_of_rank[rank];
    return cartneigh_search_by_key(cartneigh_node_map_get_ranks(nodes, node),
                                   cartneigh_node_map_get_node_size(nodes, node), sizeof(int),
                                   rank);
}

/** @return the local rank that owns `slice`. Other nodes compute it too, so it ignores bindings. */
static int get_slice_owner(const cartneigh_plan_context_t *context, int node, int slice)
{
    const cartneigh_problem_t *problem = context->problem;
    const int slice_count = context->decision->slice_count,
              node_size = cartneigh_node_map_get_node_size(context->nodes, node);
    const bool is_rooted = cartneigh_collective_get_traits(problem->collective)->is_rooted;
    if (is_rooted && 1 == slice_count && context->nodes->node_of_rank[problem->root] == node) {
        return get_local_rank(context->nodes, problem->root);
    }
    return cartneigh_partition_get_owner(slice, slice_count, node_size);
}

static int get_slice_owner_rank(const cartneigh_plan_context_t *context, int node, int slice)
{
    return cartneigh_node_map_get_ranks(context->nodes,
                                        node)[get_slice_owner(context, node, slice)];
}

static bool has_free_node_order(const cartneigh_problem_t *problem)
{
    return cartneigh_collective_has_blocks(problem->collective)
           && CARTNEIGH_RANK_ORDER != problem->ordering
           && CARTNEIGH_SPLIT_PREDEFINED_OP == problem->splitting;
}

/** @return the bytes of the blocks of `node`; if all blocks are equal, for the whole size class. */
static size_t get_line_bytes(const cartneigh_node_map_t *nodes, const cartneigh_problem_t *problem,
                             int node)
{
    const int node_size = cartneigh_node_map_get_node_size(nodes, node);
    size_t bytes = 0;

    if (NULL == problem->sizes) {
        cartneigh_problem_get_size_class(problem, &bytes);
        return bytes / (size_t) nodes->rank_count * (size_t) node_size;
    }
    for (int local_rank = 0; local_rank < node_size; local_rank++) {
        bytes += problem->sizes[cartneigh_node_map_get_ranks(nodes, node)[local_rank]];
    }
    return bytes;
}

/**
 * Reordering makes the user's blocks non-contiguous in the vector, so it is profitable only for
 * very unequal lines.
 * @return the longest line's part of the vector if it is profitable, and otherwise 0.
 */
static double get_reordered_line_fraction(const cartneigh_cluster_t *cluster,
                                          const cartneigh_problem_t *problem)
{
    const cartneigh_node_map_t *nodes = cluster->nodes;
    const cartneigh_costs_t *costs = &cluster->tuning->costs;
    size_t max_bytes = 0, total_bytes = 0;

    if (nodes->node_count <= 2 || !has_free_node_order(problem)) {
        return 0;
    }
    for (int node = 0; node < nodes->node_count; node++) {
        const size_t bytes = get_line_bytes(nodes, problem, node);
        max_bytes = bytes > max_bytes ? bytes : max_bytes;
        total_bytes += bytes;
    }
    return max_bytes * (size_t) nodes->node_count >= 2 * total_bytes
                   && (double) max_bytes * costs->network_byte > costs->network_message
               ? (double) max_bytes / (double) total_bytes
               : 0;
}

static bool is_reordering_profitable(const cartneigh_cluster_t *cluster,
                                     const cartneigh_problem_t *problem)
{
    return get_reordered_line_fraction(cluster, problem) > 0;
}

/** @return false if allocation fails. */
static bool reorder_nodes(const cartneigh_node_map_t *nodes, const cartneigh_problem_t *problem,
                          int *node_of_index)
{
    size_t *sizes = calloc((size_t) nodes->node_count, sizeof(*sizes));

    for (int node = 0; NULL != sizes && node < nodes->node_count; node++) {
        sizes[node] = get_line_bytes(nodes, problem, node);
    }
    const bool ok = NULL != sizes
                    && cartneigh_order_nodes_by_pairing(sizes, nodes->node_count, node_of_index);
    free(sizes);
    return ok;
}

bool cartneigh_cluster_order_nodes(const cartneigh_cluster_t *cluster,
                                   const cartneigh_problem_t *problem,
                                   const cartneigh_factorization_t *factorization,
                                   int *node_of_index)
{
    const int folded_count = cluster->nodes->node_count - factorization->participant_count;
    const bool has_free_order = has_free_node_order(problem);

    for (int position = 0; position < factorization->participant_count; position++) {
        const int index = has_free_order
                              ? position
                              : cartneigh_internode_get_ordered_index(factorization, position);
        node_of_index[index] = position < folded_count ? 2 * position : position + folded_count;
    }
    return !is_reordering_profitable(cluster, problem)
           || reorder_nodes(cluster->nodes, problem, node_of_index);
}

/** @return false if allocation fails. */
static bool assign_node_indices(planner_t *planner, const cartneigh_cluster_t *cluster)
{
    cartneigh_plan_context_t *context = &planner->context;
    const cartneigh_problem_t *problem = context->problem;
    const cartneigh_factorization_t *factorization = &context->decision->factorization;
    const int participant_count = factorization->participant_count;
    const int folded_count = context->nodes->node_count - participant_count;

    if (!cartneigh_cluster_order_nodes(cluster, problem, factorization, planner->node_of_index)) {
        return false;
    }
    planner->index = -1;
    planner->fold_node = planner->node < 2 * folded_count ? planner->node ^ 1 : -1;
    for (int i = 0; i < participant_count; i++) {
        planner->index = planner->node_of_index[i] == planner->node ? i : planner->index;
        context->root_index
            = planner->node_of_index[i] == context->nodes->node_of_rank[problem->root]
                  ? i
                  : context->root_index;
    }
    return true;
}

static void exchange_slice(planner_t *planner, const cartneigh_intranode_t *node,
                           const cartneigh_partition_t *partition, int slice)
{
    const cartneigh_plan_context_t *context = &planner->context;
    const int participant_count = context->decision->factorization.participant_count;
    for (int i = 0; i < participant_count; i++) {
        planner->peers[i] = get_slice_owner_rank(context, planner->node_of_index[i], slice);
    }
    const cartneigh_internode_t exchange
        = {.factorization = &context->decision->factorization,
           .sends_single_lines = context->decision->sends_single_lines,
           .reduces_pairwise = CARTNEIGH_SPLIT_PREDEFINED_OP != context->problem->splitting,
           .has_single_line = context->has_single_line,
           .own_index = planner->index,
           .ranks = planner->peers,
           .line_offsets = partition->line_offsets + slice * participant_count,
           .root_index = context->root_index,
           .fold_peer
           = planner->fold_node < 0 ? -1 : get_slice_owner_rank(context, planner->fold_node, slice),
           .node = cartneigh_factorization_has_port_ranks(&context->decision->factorization) ? node
                                                                                             : NULL,
           .nodes = context->nodes};
    /* A reduce_scatter of a whole vector is an allreduce of which each rank keeps its block. */
    const bool scatters_result = CARTNEIGH_SPLIT_NEVER == context->problem->splitting
                                 && cartneigh_collective_scatters(context->problem->collective);
    cartneigh_internode_emit_exchange(node->builder, &exchange,
                                      scatters_result ? CARTNEIGH_ALLREDUCE
                                                      : context->problem->collective);
}

static void exchange_slices(planner_t *planner, const cartneigh_intranode_t *node,
                            const cartneigh_partition_t *partition)
{
    const cartneigh_plan_context_t *context = &planner->context;
    cartneigh_builder_t *builder = node->builder;

    builder->is_intranode = false;
    for (int s = 0; s < context->decision->slice_count && context->nodes->node_count > 1; s++) {
        if (context->owners[s] == context->local_rank
            || cartneigh_factorization_has_port_ranks(&context->decision->factorization)) {
            exchange_slice(planner, node, partition, s);
        }
    }
    builder->is_intranode = true;
}

/** Reduce each slice to its owner. If `is_final`, no internode stage follows. */
static void reduce_to_owners(const planner_t *planner, const cartneigh_intranode_t *node,
                             bool is_final)
{
    const cartneigh_dense_decision_t *decision = planner->context.decision;

    if (decision->uses_p2p && CARTNEIGH_ANY_ORDER == planner->context.problem->ordering) {
        cartneigh_intranode_p2p_emit_unordered_reduce(node, is_final);
    } else if (decision->concatenates_operands) {
        cartneigh_intranode_p2p_emit_concatenating_reduce(node, &planner->hierarchy, is_final);
    } else if (CARTNEIGH_INTRANODE_RING == decision->intranode_algorithm) {
        cartneigh_intranode_emit_ring_reduce(node, is_final);
    } else {
        cartneigh_intranode_emit_tree_reduce(node, &planner->hierarchy, is_final);
    }
}

static void reduce_redundantly(const planner_t *planner, const cartneigh_intranode_t *node)
{
    if (!node->uses_p2p) {
        cartneigh_intranode_emit_redundant_reduce(node);
    } else if (planner->context.decision->concatenates_operands) {
        cartneigh_intranode_p2p_emit_concatenating_allreduce(node, &planner->hierarchy);
    } else {
        cartneigh_intranode_p2p_emit_shift_allreduce(node);
    }
}

static void build_stages(planner_t *planner, cartneigh_builder_t *builder,
                         const cartneigh_partition_t *partition)
{
    const cartneigh_plan_context_t *context = &planner->context;
    const cartneigh_dense_decision_t *decision = context->decision;
    const cartneigh_collective_t collective = context->problem->collective;
    const bool is_single_node = 1 == context->nodes->node_count;
    const bool is_gather = cartneigh_collective_gathers(collective);
    const bool reduces = cartneigh_collective_reduces(collective) && planner->node_size > 1;
    const cartneigh_intranode_t node
        = {.builder = builder,
           .node_size = planner->node_size,
           .local_rank = context->local_rank,
           .ranks = cartneigh_node_map_get_ranks(context->nodes, planner->node),
           .uses_p2p = decision->uses_p2p,
           .tree_radix = decision->p2p_tree_radix,
           .sends_single_lines = decision->sends_single_lines,
           .slice_count = decision->slice_count,
           .slice_offsets = partition->slice_offsets,
           .owners = context->owners,
           .output_intervals = planner->output_intervals};
    for (int local_rank = 0; local_rank < planner->node_size; local_rank++) {
        planner->output_intervals[local_rank]
            = is_gather ? (cartneigh_interval_t) {0, builder->program->section_count}
                        : partition->blocks[local_rank];
    }

    builder->is_intranode = true;
    if (CARTNEIGH_INTRANODE_REDUNDANT == decision->intranode_algorithm) {
        reduce_redundantly(planner, &node);
        return;
    }
    if (decision->exchanges_halves) {
        cartneigh_intranode_emit_pair_allreduce(&node);
        return;
    }
    if (is_gather) {
        (node.uses_p2p ? cartneigh_intranode_p2p_emit_gather
                       : cartneigh_intranode_emit_gather)(&node, partition->blocks);
    } else if (reduces) {
        reduce_to_owners(planner, &node, is_single_node);
    }
    /* Port ranks use publications of their own, and only one may be open. */
    const bool has_port_ranks = cartneigh_factorization_has_port_ranks(&decision->factorization);
    if (!is_gather && !(reduces && is_single_node) && !has_port_ranks) {
        cartneigh_intranode_open_results(&node);
    }
    exchange_slices(planner, &node, partition);
    if (has_port_ranks) {
        cartneigh_intranode_open_results(&node);
    }
    if (node.uses_p2p) {
        cartneigh_intranode_p2p_distribute_results(&node, collective);
    } else {
        cartneigh_intranode_distribute_results(&node);
    }
}

static bool build_template(planner_t *planner, cartneigh_dense_template_t *template)
{
    const cartneigh_problem_t *problem = planner->context.problem;
    cartneigh_builder_t builder;
    cartneigh_partition_t partition;
    cartneigh_builder_init(&builder, &template->program,
                           problem->in_place
                               && !cartneigh_collective_has_blocks(problem->collective));
    builder.may_accumulate = CARTNEIGH_ANY_ORDER == problem->ordering
                             || CARTNEIGH_SPLIT_PREDEFINED_OP != problem->splitting;
    template->program.eager_bytes = planner->context.decision->eager_bytes;
    const bool ok
        = cartneigh_partition_init(&partition, &template->layout, &planner->context, &builder);
    if (ok) {
        build_stages(planner, &builder, &partition);
    }
    cartneigh_partition_fini(&partition);
    return cartneigh_builder_finish(&builder) && ok;
}

static bool init_scan_template(cartneigh_dense_template_t *template,
                               const cartneigh_cluster_t *cluster,
                               const cartneigh_problem_t *problem,
                               const cartneigh_dense_decision_t *decision)
{
    cartneigh_builder_t builder;

    *template = (cartneigh_dense_template_t) {
        .layout = {.section_count = 1, .rank = cluster->rank, .slice_count = 1, .line_count = 1},
        .read_pattern = CARTNEIGH_READS_REDUNDANT,
        .max_chunk_bytes = decision->max_chunk_bytes,
        .algorithm = decision->factorization.algorithm};
    cartneigh_builder_init(&builder, &template->program, problem->in_place);
    builder.may_accumulate = CARTNEIGH_SPLIT_NEVER == problem->splitting;
    template->program.section_count = 1;
    template->program.eager_bytes = decision->eager_bytes;
    cartneigh_scan_emit(&builder, decision, cluster->nodes, cluster->rank,
                        CARTNEIGH_RANKS_ALL
                            == cartneigh_collective_get_traits(problem->collective)->output_ranks);
    return cartneigh_builder_finish(&builder);
}

bool cartneigh_dense_template_init_with_decision(cartneigh_dense_template_t *template,
                                                 const cartneigh_cluster_t *cluster,
                                                 const cartneigh_problem_t *problem,
                                                 const cartneigh_dense_decision_t *decision)
{
    if (cartneigh_collective_is_scan(problem->collective)) {
        return init_scan_template(template, cluster, problem, decision);
    }
    const cartneigh_node_map_t *nodes = cluster->nodes;
    const int node = nodes->node_of_rank[cluster->rank],
              node_size = cartneigh_node_map_get_node_size(nodes, node);
    const int participant_count = decision->factorization.participant_count;
    const cartneigh_dense_algorithm_t algorithm = decision->factorization.algorithm;
    const int port_rank_slot_count
        = cartneigh_factorization_has_port_ranks(&decision->factorization)
              ? decision->factorization.group_count
              : 0;
    planner_t planner
        = {.node = node,
           .node_size = node_size,
           .node_of_index
           = calloc(2 * (size_t) participant_count + (size_t) decision->slice_count, sizeof(int)),
           .output_intervals = calloc((size_t) node_size, sizeof(cartneigh_interval_t))};
    planner.context = (cartneigh_plan_context_t) {
        .problem = problem,
        .decision = decision,
        .nodes = nodes,
        .node_of_index = planner.node_of_index,
        .rank = cluster->rank,
        .local_rank = get_local_rank(nodes, cluster->rank),
        .has_single_line = cartneigh_dense_algorithm_table[algorithm].has_single_line
                           || CARTNEIGH_SPLIT_NEVER == problem->splitting};
    *template = (cartneigh_dense_template_t) {
        .read_pattern = CARTNEIGH_INTRANODE_REDUNDANT == decision->intranode_algorithm
                            ? CARTNEIGH_READS_REDUNDANT
                        : decision->exchanges_halves ? CARTNEIGH_READS_PAIRED
                                                     : CARTNEIGH_READS_SINGLE,
        .max_chunk_bytes = decision->max_chunk_bytes,
        .algorithm = algorithm};

    bool ok = NULL != planner.node_of_index && NULL != planner.output_intervals
              && assign_node_indices(&planner, cluster)
              && (!cartneigh_collective_reduces(problem->collective)
                  || cartneigh_hierarchy_init(&planner.hierarchy, node_size,
                                              decision->ignores_domains ? NULL : cluster->domains,
                                              decision->fan_in,
                                              CARTNEIGH_SLOT_COUNT - port_rank_slot_count,
                                              CARTNEIGH_RANK_ORDER == problem->ordering));
    if (ok) {
        planner.peers = planner.node_of_index + participant_count;
        int *owners = planner.peers + participant_count;
        for (int s = 0; s < decision->slice_count; s++) {
            owners[s] = get_slice_owner(&planner.context, node, s);
        }
        planner.context.owners = owners;
        ok = build_template(&planner, template);
    }
    cartneigh_hierarchy_fini(&planner.hierarchy);
    free(planner.node_of_index);
    free(planner.output_intervals);
    return ok;
}

bool cartneigh_needs_flat_layout(const cartneigh_node_map_t *nodes,
                                 const cartneigh_problem_t *problem)
{
    if (CARTNEIGH_RANK_ORDER != problem->ordering
        || cartneigh_collective_is_scan(problem->collective)) {
        return false;
    }
    for (int rank = 0; rank < nodes->rank_count; rank++) {
        if (nodes->ranks[rank] != rank) {
            return true;
        }
    }
    return false;
}

static int get_max_node_size(const cartneigh_node_map_t *nodes)
{
    int max_node_size = 1;
    for (int node = 0; node < nodes->node_count; node++) {
        const int node_size = cartneigh_node_map_get_node_size(nodes, node);
        max_node_size = node_size > max_node_size ? node_size : max_node_size;
    }
    return max_node_size;
}

static int get_min_node_size(const cartneigh_node_map_t *nodes)
{
    int min_node_size = nodes->rank_count;
    for (int node = 0; node < nodes->node_count; node++) {
        const int node_size = cartneigh_node_map_get_node_size(nodes, node);
        min_node_size = node_size < min_node_size ? node_size : min_node_size;
    }
    return min_node_size;
}

void cartneigh_cluster_decide(cartneigh_dense_decision_t *decision,
                              const cartneigh_cluster_t *cluster,
                              const cartneigh_problem_t *problem)
{
    const cartneigh_node_map_t *nodes = cluster->nodes;
    const bool is_flat = cartneigh_needs_flat_layout(nodes, problem);
    cartneigh_problem_t described = *problem;

    described.max_line_fraction = get_reordered_line_fraction(cluster, problem);
    cartneigh_dense_decision_init(decision, &described, cluster->tuning, nodes->rank_count,
                                  is_flat ? nodes->rank_count : nodes->node_count,
                                  is_flat ? 1 : get_min_node_size(nodes),
                                  is_flat ? 1 : get_max_node_size(nodes));
}

double cartneigh_cluster_predict_time(const cartneigh_dense_decision_t *decision,
                                      const cartneigh_cluster_t *cluster,
                                      const cartneigh_problem_t *problem)
{
    const cartneigh_node_map_t *nodes = cluster->nodes;
    return cartneigh_dense_decision_predict_time(
        decision, problem, &cluster->tuning->costs, nodes->rank_count,
        cartneigh_needs_flat_layout(nodes, problem) ? 1 : get_max_node_size(nodes));
}

bool cartneigh_cluster_try_algorithm(cartneigh_dense_decision_t *decision,
                                     const cartneigh_cluster_t *cluster,
                                     const cartneigh_problem_t *problem,
                                     cartneigh_dense_algorithm_t algorithm)
{
    cartneigh_tuning_t tuning = *cluster->tuning;
    cartneigh_cluster_t forced = *cluster;

    tuning.algorithm = (int) algorithm;
    forced.tuning = &tuning;
    cartneigh_cluster_decide(decision, &forced, problem);
    return CARTNEIGH_DENSE_ALGORITHM_AUTO == algorithm
           || decision->factorization.algorithm == algorithm;
}

uint64_t cartneigh_dense_template_get_key(const cartneigh_cluster_t *cluster,
                                          const cartneigh_problem_t *problem)
{
    const bool has_sizes = NULL != problem->sizes;
    size_t class_bytes;

    if (has_sizes && is_reordering_profitable(cluster, problem)) {
        return CARTNEIGH_NO_TEMPLATE_KEY;
    }
    static_assert(CARTNEIGH_COLLECTIVE_COUNT <= 256 && CARTNEIGH_SIZE_CLASS_COUNT <= 256);
    const uint64_t flags
        = 1U | (unsigned) problem->in_place << 1 | (unsigned) problem->lacks_shared_memory << 2
          | (unsigned) has_sizes << 3
          | (unsigned) cartneigh_problem_has_packed_blocks(problem, cluster->nodes->rank_count) << 4
          | (unsigned) problem->ordering << 8 | (unsigned) problem->splitting << 12
          | (unsigned) problem->collective << 16
          | cartneigh_problem_get_size_class(problem, &class_bytes) << 24;
    return flags << 32 | (unsigned) problem->root;
}

bool cartneigh_dense_template_init(cartneigh_dense_template_t *template,
                                   const cartneigh_cluster_t *cluster,
                                   const cartneigh_problem_t *problem)
{
    cartneigh_dense_decision_t decision;
    cartneigh_cluster_decide(&decision, cluster, problem);
    if (!cartneigh_needs_flat_layout(cluster->nodes, problem)) {
        return cartneigh_dense_template_init_with_decision(template, cluster, problem, &decision);
    }
    cartneigh_node_map_t flat_nodes;
    const cartneigh_cluster_t flat = {&flat_nodes, NULL, cluster->tuning, cluster->rank};
    *template = (cartneigh_dense_template_t) {};
    const bool ok
        = cartneigh_node_map_init_flat(&flat_nodes, cluster->nodes->rank_count)
          && cartneigh_dense_template_init_with_decision(template, &flat, problem, &decision);
    free(flat_nodes.ranks);
    return ok;
}

void cartneigh_dense_template_fini(cartneigh_dense_template_t *template)
{
    cartneigh_program_template_fini(&template->program);
    free(template->layout.rank_of_section);
    *template = (cartneigh_dense_template_t) {};
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "dense_traffic.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_internode.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_partition.h"

#include <stdlib.h>

/** What the owners of all slices have in common. A "node" is a rank if the layout is flat. */
typedef struct {
    const dense_call_t *call;
    const cartneigh_node_map_t *nodes;
    int *node_of_index;
    cartneigh_partition_t partition;
    cartneigh_section_layout_t layout;
    ptrdiff_t *section_offsets[2]; /**< bytes; in the first chunk and in the last */
    double node_weight;            /**< the nodes that each planned one stands for */
    traffic_t traffic;
} counter_t;

static bool are_on_same_node(const dense_call_t *call, int rank, int other_rank)
{
    return call->cluster.nodes->node_of_rank[rank] == call->cluster.nodes->node_of_rank[other_rank];
}

static double count_chunks(const dense_call_t *call, bool is_last)
{
    return is_last ? 1 : (double) call->chunking.count - 1;
}

/** With equal blocks on equal nodes, each node sends the same sizes as the first. */
static bool is_symmetric(const dense_call_t *call)
{
    const cartneigh_node_map_t *nodes = call->cluster.nodes;
    bool is_uniform = cartneigh_collective_has_blocks(call->problem.collective)
                      && !cartneigh_needs_flat_layout(nodes, &call->problem);
    for (int node = 1; is_uniform && node < nodes->node_count; node++) {
        is_uniform = cartneigh_node_map_get_node_size(nodes, node)
                     == cartneigh_node_map_get_node_size(nodes, 0);
    }
    return is_uniform;
}

double count_port_visits(const dense_call_t *call)
{
    const cartneigh_factorization_t *factorization = &call->decision.factorization;
    const cartneigh_collective_t collective = call->problem.collective;
    const int pass_count
        = cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_REDUCE_SCATTER)
          + cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_ALLGATHER);
    double count = 1;

    if (call->decision.sends_single_lines) {
        return factorization->participant_count;
    }
    for (int g = 0; g < factorization->group_count; g++) {
        for (int s = 0; s < factorization->groups[g].step_count; s++) {
            count += factorization->groups[g].ports[s]
                     * (g < factorization->scattered_group_count ? pass_count : 1);
        }
    }
    return count;
}

budget_t estimate_dense_traffic(const dense_call_t *call)
{
    if (cartneigh_collective_is_scan(call->problem.collective)) {
        return (budget_t) {};
    }
    const double line_count
        = (double) call->decision.slice_count * call->decision.factorization.participant_count;
    const double owner_count = is_symmetric(call) ? call->decision.slice_count : line_count;
    const bool has_single_line
        = cartneigh_dense_algorithm_table[call->decision.factorization.algorithm].has_single_line;
    return (budget_t) {
        20 * line_count
            + owner_count * (1500 + (has_single_line ? 100 : 700) * count_port_visits(call)),
        (cartneigh_collective_has_blocks(call->problem.collective) ? 4 : 20) * line_count
            + 400 * count_port_visits(call)};
}

/** Count the sends of `template`, whose peers are nodes, as `node` executes it. */
static void count_sends(counter_t *counter, const cartneigh_program_template_t *template, int node)
{
    const dense_call_t *call = counter->call;
    const cartneigh_node_map_t *nodes = counter->nodes;
    ptrdiff_t *work_offsets
        = allocate_zeroed((size_t) template->work_buffers.count, sizeof(*work_offsets));
    cartneigh_program_t program = {};

    for (int is_last = 1 == call->chunking.count; is_last <= 1; is_last++) {
        const ptrdiff_t *vector = counter->section_offsets[is_last];
        check_allocation(cartneigh_program_instantiate(
            &program, template,
            &(cartneigh_section_offsets_t) {
                .vector = vector, .input = vector, .output = vector, .work = work_offsets}));
        if (!cartneigh_collective_has_payload(call->problem.collective)) {
            cartneigh_program_remove_payload(&program);
        }
        for (int i = 0; i < program.instructions.count; i++) {
            const cartneigh_instruction_t *send = &program.instructions.data[i];
            if (CARTNEIGH_OP_SEND == send->opcode
                && !are_on_same_node(call, cartneigh_node_map_get_ranks(nodes, node)[0],
                                     cartneigh_node_map_get_ranks(nodes, send->peer)[0])) {
                traffic_add_messages(&counter->traffic, send->round,
                                     counter->node_weight * count_chunks(call, is_last),
                                     (double) send->bytes);
            }
        }
    }
    cartneigh_program_fini(&program);
    free(work_offsets);
}

/**
 * Plan the internode stage alone, on contiguous buffers, which changes only the copies.
 * @return the round after its last.
 */
static int count_exchange(counter_t *counter, const cartneigh_internode_t *exchange, int node,
                          int first_round)
{
    const cartneigh_interval_t all = {0, counter->layout.section_count};
    cartneigh_program_template_t template;
    cartneigh_builder_t builder;

    cartneigh_builder_init(&builder, &template, false);
    template.section_count = counter->layout.section_count;
    template.eager_bytes = counter->call->decision.eager_bytes;
    builder.round = first_round;
    cartneigh_interval_map_set(&builder.current, all,
                               (cartneigh_address_t) {.space = CARTNEIGH_DENSE_SPACE_OUTPUT});
    cartneigh_interval_map_set(&builder.output, all,
                               (cartneigh_address_t) {.space = CARTNEIGH_DENSE_SPACE_OUTPUT});
    cartneigh_internode_emit_exchange(&builder, exchange, counter->call->problem.collective);
    const int next_round = builder.round;
    check_allocation(cartneigh_builder_finish(&builder));
    count_sends(counter, &template, node);
    cartneigh_program_template_fini(&template);
    return next_round;
}

/** @param index as cartneigh_internode_t.own_index */
static void count_node(counter_t *counter, int node, int index)
{
    const cartneigh_dense_decision_t *decision = &counter->call->decision;
    const int participant_count = decision->factorization.participant_count;
    const int node_size = cartneigh_node_map_get_node_size(counter->nodes, node);
    /* The root's node has index 0, because only blocks reorder the nodes. */
    cartneigh_internode_t exchange = {
        .factorization = &decision->factorization,
        .sends_single_lines = decision->sends_single_lines,
        .own_index = index,
        .ranks = counter->node_of_index,
        .fold_peer = node < 2 * (counter->nodes->node_count - participant_count) ? node ^ 1 : -1};

    for (int slice = 0, previous_owner = -1, round = 0; slice < decision->slice_count; slice++) {
        const int owner = cartneigh_partition_get_owner(slice, decision->slice_count, node_size);
        exchange.line_offsets
            = counter->partition.line_offsets + (ptrdiff_t) slice * participant_count;
        round = count_exchange(counter, &exchange, node, owner == previous_owner ? round : 0);
        previous_owner = owner;
    }
}

/** Divide the vector into lines, as a rank does that owns all slices. */
static void partition_vector(counter_t *counter)
{
    const dense_call_t *call = counter->call;
    int *owners = allocate_zeroed((size_t) call->decision.slice_count, sizeof(int));
    const cartneigh_plan_context_t context = {
        .problem = &call->problem,
        .decision = &call->decision,
        .nodes = counter->nodes,
        .node_of_index = counter->node_of_index,
        .owners = owners,
        .has_single_line
        = cartneigh_dense_algorithm_table[call->decision.factorization.algorithm].has_single_line};
    cartneigh_program_template_t template;
    cartneigh_builder_t builder;

    cartneigh_builder_init(&builder, &template, false);
    check_allocation(
        cartneigh_partition_init(&counter->partition, &counter->layout, &context, &builder)
        && cartneigh_builder_finish(&builder));
    cartneigh_program_template_fini(&template);
    free(owners);
    for (int is_last = 1 == call->chunking.count; is_last <= 1; is_last++) {
        counter->section_offsets[is_last]
            = allocate_zeroed((size_t) cartneigh_section_layout_get_table_length(&counter->layout),
                              sizeof(ptrdiff_t));
        cartneigh_section_layout_compute_offsets(&counter->layout, &call->problem, call->chunking,
                                                 is_last, counter->section_offsets[is_last],
                                                 &(cartneigh_section_offsets_t) {});
    }
}

static traffic_t count_exchanges(const dense_call_t *call, const cartneigh_node_map_t *nodes)
{
    const int participant_count = call->decision.factorization.participant_count;
    const int planned_count = is_symmetric(call) ? 1 : participant_count;
    counter_t counter = {.call = call,
                         .nodes = nodes,
                         .node_of_index = allocate_zeroed((size_t) participant_count, sizeof(int)),
                         .node_weight = (double) participant_count / planned_count};

    check_allocation(cartneigh_cluster_order_nodes(
        &(cartneigh_cluster_t) {.nodes = nodes, .tuning = call->cluster.tuning}, &call->problem,
        &call->decision.factorization, counter.node_of_index));
    partition_vector(&counter);
    for (int index = 0; index < planned_count; index++) {
        count_node(&counter, counter.node_of_index[index], index);
    }
    for (int pair = 0; pair < nodes->node_count - participant_count; pair++) {
        count_node(&counter, 2 * pair + 1, -1);
    }
    cartneigh_partition_fini(&counter.partition);
    free(counter.layout.rank_of_section);
    free(counter.section_offsets[0]);
    free(counter.section_offsets[1]);
    free(counter.node_of_index);
    return counter.traffic;
}

/**
 * In a scan only the last rank of a run of consecutive ranks on a node sends to other nodes. It
 * sends what that of the first run does, the same number of runs ahead, if that run exists.
 */
static traffic_t count_scan(const dense_call_t *call)
{
    const int rank_count = call->cluster.nodes->rank_count;
    int *last_ranks = allocate_zeroed((size_t) rank_count, 2 * sizeof(int)),
        *run_of_rank = last_ranks + rank_count;
    int run_count = 0;
    cartneigh_cluster_t cluster = call->cluster;
    cartneigh_dense_plan_t plan;
    traffic_t traffic = {};

    for (int rank = 0; rank < rank_count; rank++) {
        run_count += 0 == rank || !are_on_same_node(call, rank - 1, rank);
        run_of_rank[rank] = run_count - 1;
        last_ranks[run_count - 1] = rank;
    }
    cluster.rank = last_ranks[0];
    check_allocation(cartneigh_dense_plan_init(&plan, &cluster, &call->problem));
    for (int is_last = 0; is_last <= 1; is_last++) {
        const cartneigh_program_t *program = is_last ? &plan.last : &plan.body;
        for (int i = 0; i < program->instructions.count; i++) {
            const cartneigh_instruction_t *send = &program->instructions.data[i];
            for (int run = 0;
                 CARTNEIGH_OP_SEND == send->opcode && run + run_of_rank[send->peer] < run_count;
                 run++) {
                if (!are_on_same_node(call, last_ranks[run],
                                      last_ranks[run + run_of_rank[send->peer]])) {
                    traffic_add_messages(&traffic, send->round, count_chunks(call, is_last),
                                         (double) send->bytes);
                }
            }
        }
    }
    cartneigh_dense_plan_fini(&plan);
    free(last_ranks);
    return traffic;
}

traffic_t count_dense_traffic(const dense_call_t *call)
{
    const cartneigh_node_map_t *nodes = call->cluster.nodes;

    if (1 == nodes->node_count) {
        return (traffic_t) {};
    }
    if (cartneigh_collective_is_scan(call->problem.collective)) {
        return count_scan(call);
    }
    if (!cartneigh_needs_flat_layout(nodes, &call->problem)) {
        return count_exchanges(call, nodes);
    }
    cartneigh_node_map_t flat_nodes;
    check_allocation(cartneigh_node_map_init_flat(&flat_nodes, nodes->rank_count));
    const traffic_t traffic = count_exchanges(call, &flat_nodes);
    free(flat_nodes.ranks);
    return traffic;
}

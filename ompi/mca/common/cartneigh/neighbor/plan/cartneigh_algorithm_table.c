/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_bruck_routes.h"

#include <math.h>

static_assert(CARTNEIGH_ALGORITHM_COUNT <= 32, "a cost summary has one bit per algorithm");

#define DECLARE_PLANNER(id, name, help, stage, conditions, planner) \
    extern const cartneigh_planner_t planner;
#define INFO(id, name, help, stage, conditions, planner) {help, stage, conditions, &planner},
#define NAME(id, name, ...) name,
#define HELP(id, name, help, ...) "; " name ": " help

CARTNEIGH_ALGORITHM_ROWS(DECLARE_PLANNER)

const cartneigh_algorithm_info_t cartneigh_algorithm_table[CARTNEIGH_ALGORITHM_COUNT]
    = {{}, CARTNEIGH_ALGORITHM_ROWS(INFO)};

const char *const cartneigh_algorithm_names[CARTNEIGH_ALGORITHM_COUNT + 1]
    = {"auto", CARTNEIGH_ALGORITHM_ROWS(NAME) nullptr};

const char cartneigh_algorithm_help[] = "How neighbor collectives send blocks between nodes. auto: "
                                        "selected by measured time" CARTNEIGH_ALGORITHM_ROWS(HELP);

static unsigned get_exchange_conditions(const cartneigh_planner_input_t *input)
{
    const cartneigh_exchange_graph_t *graph = input->exchange;
    if (!cartneigh_exchange_is_complete(graph, input->adjacency)) {
        return 0;
    }
    const bool has_several_steps = cartneigh_bruck_get_radix(graph) < graph->nodes->node_count;
    const bool has_groups = !cartneigh_exchange_is_rooted(graph)
                            && cartneigh_leader_groups_get_size(graph->nodes) > 0;
    return (has_several_steps ? CARTNEIGH_NEEDS_SEVERAL_STEPS : 0)
           | (has_groups ? CARTNEIGH_NEEDS_LEADERS : 0);
}

/** Planning either algorithm takes the messages of one of its calls, so it must save some. */
static unsigned get_topology_conditions(const cartneigh_planner_input_t *input)
{
    const cartneigh_node_map_t *nodes = input->nodes;
    if (NULL == nodes) {
        return 0;
    }
    /* The least that `node_pairs` or `peer` sends, or else `node_stencil` or `stencil`. */
    const double node_size = (double) nodes->rank_count / nodes->node_count;
    const double message_count
        = fmin(input->remote_bundle_count / (node_size * node_size),
               NULL == input->stencil ? INFINITY
                                      : (double) input->stencil->round_count * nodes->node_count);
    const bool has_several_steps
        = cartneigh_bruck_get_topology_radix(nodes) < nodes->node_count
          && cartneigh_bruck_count_topology_messages(nodes) < message_count;
    const int group_size = cartneigh_leader_groups_get_size(nodes);
    /* With a leader per node, one step has the messages of `node_pairs` between nodes, and fewer
     * inside them. */
    const bool replaces_gateways
        = 1 == group_size && nodes->node_count <= CARTNEIGH_MAX_SINGLE_STEP_GROUPS;
    const bool has_groups
        = group_size > 0
          && cartneigh_leader_groups_count_topology_messages(nodes, group_size)
                 < (replaces_gateways ? input->remote_bundle_count / node_size : message_count);
    return (has_several_steps ? CARTNEIGH_NEEDS_SEVERAL_STEPS : 0)
           | (has_groups ? CARTNEIGH_NEEDS_LEADERS : 0);
}

bool cartneigh_algorithm_is_applicable(cartneigh_algorithm_t algorithm,
                                       const cartneigh_planner_input_t *input)
{
    const cartneigh_node_map_t *nodes = input->nodes;
    unsigned satisfied = (NULL != input->stencil ? CARTNEIGH_NEEDS_STENCIL : 0)
                         | (NULL == input->exchange ? get_topology_conditions(input)
                                                    : get_exchange_conditions(input));
    if (NULL != nodes && nodes->node_count > 1 && nodes->rank_count > nodes->node_count) {
        satisfied |= CARTNEIGH_NEEDS_SHARED_NODES;
    }
    return 0 == (cartneigh_algorithm_table[algorithm].conditions & ~satisfied);
}

cartneigh_algorithm_t
cartneigh_algorithm_get_initial_for_exchange(const cartneigh_planner_input_t *input,
                                             cartneigh_algorithm_t forced, bool may_be_sparse)
{
    if (input->exchange->omits_empty_edges || 1 == input->exchange->nodes->node_count) {
        return CARTNEIGH_ALGORITHM_PEER;
    }
    if (CARTNEIGH_ALGORITHM_AUTO != forced && cartneigh_algorithm_is_applicable(forced, input)) {
        return forced;
    }
    /* Forwarding would make a sparse alltoall wait for all ranks. */
    if (may_be_sparse && !cartneigh_exchange_is_rooted(input->exchange)) {
        return CARTNEIGH_ALGORITHM_PEER;
    }
    return cartneigh_algorithm_is_applicable(CARTNEIGH_ALGORITHM_BRUCK, input)
               ? CARTNEIGH_ALGORITHM_BRUCK
           : cartneigh_algorithm_is_applicable(CARTNEIGH_ALGORITHM_NODE_PAIRS, input)
               ? CARTNEIGH_ALGORITHM_NODE_PAIRS
               : CARTNEIGH_ALGORITHM_PEER;
}

bool cartneigh_algorithm_is_final_for_exchange(const cartneigh_exchange_graph_t *graph,
                                               cartneigh_algorithm_t initial,
                                               cartneigh_algorithm_t forced, bool is_blocking)
{
    /* A gather or scatter selects only to avoid forwarders that compute before they wait. */
    return 1 == graph->nodes->node_count || initial == forced
           || (cartneigh_exchange_is_rooted(graph)
               && (is_blocking || CARTNEIGH_ALGORITHM_PEER == initial));
}

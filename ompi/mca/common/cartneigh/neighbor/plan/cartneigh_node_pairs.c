/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The `node_pairs` algorithm: one message per ordered pair of nodes, for any graph. It does
 * not follow a paper.
 *
 * A node has one *gateway* rank for each node that it has edges with. A bundle goes from its source
 * to the gateway (gather phase), to the remote gateway (internode phase), and to its target
 * (scatter phase).
 *
 * The connected ranks of a node exchange their internode edges, and then all compute the same
 * gateways: for each remote node, the least loaded rank that has an edge with it. The two gateways
 * of a pair learn of each other through the pair's first edge, on which both nodes agree.
 *
 * Example: nodes {0, 1} and {2, 3}, with the edges 0->2, 0->3 and 1->3. The gateways are 0 and 2.
 * Rank 1 sends its bundle to 0, rank 0 sends all three to 2, and rank 2 sends two of them to 3: one
 * internode message instead of three.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_node_pairs.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_bruck_routes.h"

#include <stdlib.h>

enum { PHASE_GATHER, PHASE_INTERNODE, PHASE_SCATTER };

/** Message types, relative to `first_message_type`. */
enum { MESSAGE_EDGES, MESSAGE_GATEWAY, MESSAGE_RELAYED_GATEWAY };

/** An edge between this node and `node`. */
typedef struct {
    int node;
    int local_rank, remote_rank; /**< its ends, as ranks of the communicator */
    int outgoing;
} internode_edge_t;

typedef struct {
    int node;           /**< the remote node */
    int first, count;   /**< its range of `edges` */
    int gateway;        /**< on this node */
    int remote_gateway; /**< known only to `gateway` and to the first edge's rank */
} node_pair_t;

typedef struct {
    bool started, gateways_chosen;
    int first_message_type;
    int pending_count; /**< messages that this stage still expects */
    CARTNEIGH_ARRAY(internode_edge_t) edges;
    CARTNEIGH_ARRAY(node_pair_t) pairs; /**< sorted by node */
} state_t;

static void list_internode_edges(state_t *state, const cartneigh_adjacency_t *adjacency,
                                 const cartneigh_node_map_t *nodes, bool outgoing)
{
    const cartneigh_adjacency_list_t *list = outgoing ? &adjacency->out : &adjacency->in;
    for (int i = 0; i < list->bundle_count; i++) {
        const int peer = list->bundles[i].peer;
        if (!list->bundles[i].is_local) {
            CARTNEIGH_PUSH(state->edges, (internode_edge_t) {nodes->node_of_rank[peer],
                                                             adjacency->rank, peer, outgoing});
        }
    }
}

static void share_edges(state_t *state, const cartneigh_adjacency_t *adjacency,
                        const cartneigh_node_map_t *nodes, cartneigh_control_queue_t *queue)
{
    const int node = nodes->node_of_rank[adjacency->rank];
    state->started = true;
    list_internode_edges(state, adjacency, nodes, true);
    list_internode_edges(state, adjacency, nodes, false);
    queue->allocation_failed |= state->edges.allocation_failed;
    for (int i = 0; i < cartneigh_node_map_get_node_size(nodes, node); i++) {
        const int node_rank = cartneigh_node_map_get_ranks(nodes, node)[i];
        if (node_rank != adjacency->rank) {
            cartneigh_control_queue_send(
                queue, node_rank, state->first_message_type + MESSAGE_EDGES, state->edges.data,
                (size_t) state->edges.count * sizeof(internode_edge_t));
            state->pending_count++;
        }
    }
}

/**
 * Sort the edges by remote node, then by their ends on the lower and the higher node, so that both
 * nodes get the same order.
 */
static bool group_edges(state_t *state, int node)
{
    internode_edge_t *all = state->edges.data;
    if (!CARTNEIGH_SORT(all, state->edges.count, internode_edge_t, node)) {
        return false;
    }
    for (int first = 0, end = 0; first < state->edges.count; first = end) {
        while (end < state->edges.count && all[end].node == all[first].node) {
            end++;
        }
        const size_t local_key = offsetof(internode_edge_t, local_rank);
        const size_t remote_key = offsetof(internode_edge_t, remote_rank);
        const bool lower = node < all[first].node;
        if (!cartneigh_sort_by_key(all + first, end - first, sizeof(*all),
                                   lower ? remote_key : local_key)
            || !cartneigh_sort_by_key(all + first, end - first, sizeof(*all),
                                      lower ? local_key : remote_key)) {
            return false;
        }
        CARTNEIGH_PUSH(state->pairs,
                       (node_pair_t) {all[first].node, first, end - first, .remote_gateway = -1});
    }
    return !state->pairs.allocation_failed;
}

static bool choose_gateways(state_t *state, const cartneigh_node_map_t *nodes, int node)
{
    const int node_size = cartneigh_node_map_get_node_size(nodes, node);
    int *load = calloc((size_t) node_size, sizeof(int));
    if (NULL == load) {
        return false;
    }
    for (int p = 0; p < state->pairs.count; p++) {
        node_pair_t *pair = &state->pairs.data[p];
        int best = -1;
        for (int i = pair->first; i < pair->first + pair->count; i++) {
            const int index
                = cartneigh_search_by_key(cartneigh_node_map_get_ranks(nodes, node), node_size,
                                          sizeof(int), state->edges.data[i].local_rank);
            best = best < 0 || load[index] < load[best] ? index : best;
        }
        pair->gateway = cartneigh_node_map_get_ranks(nodes, node)[best];
        load[best]++;
    }
    free(load);
    return true;
}

static void announce_gateways(state_t *state, int rank, cartneigh_control_queue_t *queue)
{
    for (int p = 0; p < state->pairs.count; p++) {
        const node_pair_t *pair = &state->pairs.data[p];
        const internode_edge_t *first = &state->edges.data[pair->first];
        if (first->local_rank == rank) {
            cartneigh_control_queue_send(queue, first->remote_rank,
                                         state->first_message_type + MESSAGE_GATEWAY,
                                         &pair->gateway, sizeof(int));
        }
        state->pending_count += first->local_rank == rank || pair->gateway == rank;
    }
}

static void receive_remote_gateways(state_t *state, const cartneigh_node_map_t *nodes, int rank,
                                    cartneigh_control_queue_t *queue)
{
    cartneigh_control_message_t message;
    while (cartneigh_control_queue_receive(queue, state->first_message_type + MESSAGE_GATEWAY,
                                           &message)
           || cartneigh_control_queue_receive(
               queue, state->first_message_type + MESSAGE_RELAYED_GATEWAY, &message)) {
        const int remote_gateway = *(const int *) message.payload;
        node_pair_t *pair = &state->pairs.data[cartneigh_search_by_key(
            state->pairs.data, state->pairs.count, sizeof(*pair),
            nodes->node_of_rank[remote_gateway])];
        pair->remote_gateway = remote_gateway;
        if (pair->gateway != rank) {
            cartneigh_control_queue_send(queue, pair->gateway,
                                         state->first_message_type + MESSAGE_RELAYED_GATEWAY,
                                         &remote_gateway, sizeof(remote_gateway));
        }
        state->pending_count--;
        free(message.payload);
    }
}

static void add_routes(const state_t *state, int rank, cartneigh_routes_t *routes)
{
    for (int p = 0; p < state->pairs.count; p++) {
        const node_pair_t *pair = &state->pairs.data[p];
        for (int i = pair->first; i < pair->first + pair->count; i++) {
            const internode_edge_t *edge = &state->edges.data[i];
            const int incoming_path[]
                = {edge->remote_rank, pair->remote_gateway, pair->gateway, edge->local_rank};
            const int outgoing_path[]
                = {edge->local_rank, pair->gateway, pair->remote_gateway, edge->remote_rank};
            const int *path = edge->outgoing ? outgoing_path : incoming_path;
            for (int phase = PHASE_GATHER; phase <= PHASE_SCATTER; phase++) {
                cartneigh_routes_add(
                    routes, rank,
                    (cartneigh_hop_t) {path[0], path[3], path[phase], path[phase + 1], phase});
            }
        }
    }
}

static bool advance_planner(void *opaque_state, const cartneigh_planner_input_t *input,
                            cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    state_t *state = opaque_state;
    const cartneigh_adjacency_t *adjacency = input->adjacency;
    const cartneigh_node_map_t *nodes = input->nodes;
    const int node = nodes->node_of_rank[adjacency->rank];
    if (NULL != input->exchange && !input->exchange->omits_empty_edges) {
        cartneigh_exchange_add_node_pair_routes(input->exchange, adjacency->rank, routes);
        return true;
    }
    if (!state->started) {
        state->first_message_type = input->first_message_type;
        share_edges(state, adjacency, nodes, queue);
    }
    if (!state->gateways_chosen) {
        cartneigh_control_message_t message;
        for (; cartneigh_control_queue_receive(queue, state->first_message_type + MESSAGE_EDGES,
                                               &message);
             state->pending_count--) {
            const internode_edge_t *edges = message.payload;
            for (size_t i = 0; i < message.bytes / sizeof(*edges); i++) {
                CARTNEIGH_PUSH(state->edges, edges[i]);
            }
            free(message.payload);
        }
        if (state->pending_count > 0) {
            return false;
        }
        if (state->edges.allocation_failed || !group_edges(state, node)
            || !choose_gateways(state, nodes, node)) {
            queue->allocation_failed = true;
            return false;
        }
        state->gateways_chosen = true;
        announce_gateways(state, adjacency->rank, queue);
    }
    receive_remote_gateways(state, nodes, adjacency->rank, queue);
    if (state->pending_count > 0) {
        return false;
    }
    add_routes(state, adjacency->rank, routes);
    return true;
}

static void free_state(void *opaque_state)
{
    state_t *state = opaque_state;
    free(state->edges.data);
    free(state->pairs.data);
}

/** List the edges of all ranks on `node` in `state`, and choose its gateways. */
static bool plan_node(state_t *state, const cartneigh_adjacency_t *const *adjacencies,
                      const cartneigh_node_map_t *nodes, int node)
{
    for (int i = 0; i < cartneigh_node_map_get_node_size(nodes, node); i++) {
        const int rank = cartneigh_node_map_get_ranks(nodes, node)[i];
        list_internode_edges(state, adjacencies[rank], nodes, true);
        list_internode_edges(state, adjacencies[rank], nodes, false);
    }
    return !state->edges.allocation_failed && group_edges(state, node)
           && choose_gateways(state, nodes, node);
}

void cartneigh_node_pairs_list_gateways(const cartneigh_adjacency_t *const *adjacencies,
                                        const cartneigh_node_map_t *nodes, int node,
                                        cartneigh_gateways_t *gateways)
{
    state_t state = {};
    gateways->allocation_failed |= !plan_node(&state, adjacencies, nodes, node);
    for (int p = 0; p < state.pairs.count; p++) {
        CARTNEIGH_PUSH(*gateways, (cartneigh_gateway_t) {state.pairs.data[p].node,
                                                         state.pairs.data[p].gateway});
    }
    free_state(&state);
}

void cartneigh_node_pairs_add_node_routes(const cartneigh_adjacency_t *const *adjacencies,
                                          const cartneigh_node_map_t *nodes, int node,
                                          const cartneigh_gateways_t *gateways_by_node,
                                          cartneigh_routes_t *routes)
{
    state_t state = {};
    if (plan_node(&state, adjacencies, nodes, node)) {
        for (int p = 0; p < state.pairs.count; p++) {
            const cartneigh_gateways_t *remote = &gateways_by_node[state.pairs.data[p].node];
            const int index = cartneigh_search_by_key(remote->data, remote->count,
                                                      sizeof(remote->data[0]), node);
            state.pairs.data[p].remote_gateway = remote->data[index].rank;
        }
        add_routes(&state, CARTNEIGH_ANY_RANK, routes);
    } else {
        routes->allocation_failed = true;
    }
    free_state(&state);
}

const cartneigh_planner_t cartneigh_node_pairs_planner
    = {sizeof(state_t), advance_planner, free_state};

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_route_discovery.h"

#include <stdlib.h>

static_assert((int) CARTNEIGH_PHASE_COUNT <= CARTNEIGH_PLANNER_MESSAGE_TYPES);

static void list_own_bundles(cartneigh_route_discovery_t *state,
                             const cartneigh_adjacency_t *adjacency)
{
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        if (!adjacency->out.bundles[b].is_local) {
            CARTNEIGH_PUSH(state->bundles,
                           (cartneigh_routed_bundle_t) {.source = adjacency->rank,
                                                        .target = adjacency->out.bundles[b].peer});
        }
    }
}

/** Send `peer` the bundles, sorted by `next_rank`, that go to it. The message may be empty. */
static void send_bundles(const cartneigh_route_discovery_t *state, int peer, int type,
                         cartneigh_control_queue_t *queue)
{
    const cartneigh_routed_bundle_t *bundles = state->bundles.data;
    const int first
        = cartneigh_search_by_key(bundles, state->bundles.count, sizeof(*bundles), peer);
    int end = first;

    while (first >= 0 && end < state->bundles.count && bundles[end].next_rank == peer) {
        end++;
    }
    cartneigh_control_queue_send(queue, peer, type, first < 0 ? NULL : bundles + first,
                                 (size_t) (end - first) * sizeof(*bundles));
}

static void start_phase(cartneigh_route_discovery_t *state, const cartneigh_routing_t *routing,
                        const cartneigh_planner_input_t *input, cartneigh_control_queue_t *queue,
                        cartneigh_routes_t *routes)
{
    const int rank = input->adjacency->rank, phase = state->started_phase_count++;
    cartneigh_routed_bundle_t *bundles = state->bundles.data;
    int kept_count = 0;

    for (int i = 0; i < state->bundles.count; i++) {
        bundles[i].next_rank = routing->get_next_rank(routing->context, phase, bundles[i].target);
    }
    queue->allocation_failed
        |= !CARTNEIGH_SORT(bundles, state->bundles.count, cartneigh_routed_bundle_t, next_rank);
    state->peers.count = 0;
    routing->list_peers(routing->context, phase, true, &state->peers);
    for (int i = 0; i < state->peers.count; i++) {
        if (state->peers.data[i] != rank) {
            send_bundles(state, state->peers.data[i], input->first_message_type + phase, queue);
        }
    }
    for (int i = 0; i < state->bundles.count; i++) {
        const cartneigh_routed_bundle_t bundle = bundles[i];
        cartneigh_routes_add(
            routes, rank,
            (cartneigh_hop_t) {bundle.source, bundle.target, rank, bundle.next_rank, phase});
        if (bundle.next_rank == rank) {
            bundles[kept_count++] = bundle;
        }
    }
    state->bundles.count = kept_count;

    state->peers.count = 0;
    routing->list_peers(routing->context, phase, false, &state->peers);
    for (int i = 0; i < state->peers.count; i++) {
        state->pending_count += state->peers.data[i] != rank;
    }
}

static void receive_bundles(cartneigh_route_discovery_t *state,
                            const cartneigh_planner_input_t *input,
                            cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    const int phase = state->started_phase_count - 1;
    cartneigh_control_message_t message;

    for (; cartneigh_control_queue_receive(queue, input->first_message_type + phase, &message);
         state->pending_count--) {
        const cartneigh_routed_bundle_t *bundles = message.payload;
        for (size_t i = 0; i < message.bytes / sizeof(*bundles); i++) {
            CARTNEIGH_PUSH(state->bundles, bundles[i]);
            CARTNEIGH_PUSH(*routes,
                           (cartneigh_hop_t) {bundles[i].source, bundles[i].target, message.peer,
                                              input->adjacency->rank, phase});
        }
        free(message.payload);
    }
}

bool cartneigh_route_discovery_advance(cartneigh_route_discovery_t *state,
                                       const cartneigh_routing_t *routing,
                                       const cartneigh_planner_input_t *input,
                                       cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    if (0 == state->started_phase_count) {
        list_own_bundles(state, input->adjacency);
        start_phase(state, routing, input, queue, routes);
    }
    for (;;) {
        receive_bundles(state, input, queue, routes);
        queue->allocation_failed
            |= state->bundles.allocation_failed || state->peers.allocation_failed;
        if (queue->allocation_failed || state->pending_count > 0) {
            return false;
        }
        if (state->started_phase_count == routing->phase_count) {
            return true;
        }
        start_phase(state, routing, input, queue, routes);
    }
}

void cartneigh_route_discovery_fini(void *state)
{
    const cartneigh_route_discovery_t *discovery = state;
    free(discovery->bundles.data);
    free(discovery->peers.data);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The echo algorithm with extinction.
 *
 * G. Tel: Introduction to Distributed Algorithms, chapters "Wave and Traversal Algorithms" and
 * "Election Algorithms".
 *
 * Each rank whose priority exceeds that of all its peers is the *root* of a *wave*. A rank joins
 * the highest-priority wave that it has received and forwards it to its other peers. When all of
 * them have answered, it sends its parent an *echo* with the ranks of its subtree. Only the
 * highest-priority wave completes; its root then sends the full list down the wave's tree.
 *
 * Example: on the path a - b - c with the priorities 2, 1 and 3, a and c start waves. b may join
 * that of a first, but ends in that of c and forwards it to a. a echoes {a}, b echoes {b, a}, and c
 * distributes {c, b, a}.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_connected_component.h"

#include <limits.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>

/** An injective hash. It is unrelated to the graph, so that few waves reach any one rank. */
static uint64_t get_priority(int rank)
{
    if (rank < 0) {
        return 0;
    }
    const uint32_t mixed = (uint32_t) rank * 0x9e3779b1U;
    return 1 + (uint64_t) ((mixed ^ (mixed >> 15)) * 0x85ebca6bU);
}

static void join_wave(cartneigh_connected_component_t *state, int rank,
                      cartneigh_control_queue_t *queue, int root, int parent)
{
    state->root = root;
    state->parent = parent;
    state->pending_count = state->children.count = state->locations.count = 0;
    state->echo_sent = false;
    /* The first entry of a list is not a location. Its `rank` identifies the wave, and its `node`
     * counts the bundles that the listed ranks send to other nodes. */
    CARTNEIGH_PUSH(state->locations, (cartneigh_rank_location_t) {root, state->own_bundle_count});
    CARTNEIGH_PUSH(state->locations, (cartneigh_rank_location_t) {rank, state->node});
    for (int i = 0; i < state->peers.count; i++) {
        if (state->peers.data[i] != parent) {
            cartneigh_control_queue_send(queue, state->peers.data[i], CARTNEIGH_MESSAGE_WAVE, &root,
                                         sizeof(root));
            state->pending_count++;
        }
    }
}

static void start_wave(cartneigh_connected_component_t *state,
                       const cartneigh_adjacency_t *adjacency, cartneigh_control_queue_t *queue)
{
    bool is_local_maximum = true;
    state->started = true;
    state->root = -1;
    state->own_bundle_count = cartneigh_adjacency_count_remote_bundles(&adjacency->out);
    while (!adjacency->is_local(adjacency->context, state->node)) {
        state->node++;
    }
    cartneigh_adjacency_get_peers(adjacency, &state->peers);
    for (int i = 0; i < state->peers.count; i++) {
        is_local_maximum = is_local_maximum
                           && get_priority(adjacency->rank) > get_priority(state->peers.data[i]);
    }
    if (is_local_maximum) {
        join_wave(state, adjacency->rank, queue, adjacency->rank, -1);
    }
}

static void receive_messages(cartneigh_connected_component_t *state, int rank,
                             cartneigh_control_queue_t *queue)
{
    cartneigh_control_message_t message;
    while (cartneigh_control_queue_receive(queue, CARTNEIGH_MESSAGE_WAVE, &message)) {
        const int root = *(const int *) message.payload;
        if (root == state->root) {
            state->pending_count--;
        } else if (get_priority(root) > get_priority(state->root)) {
            join_wave(state, rank, queue, root, message.peer);
        }
        free(message.payload);
    }
    while (cartneigh_control_queue_receive(queue, CARTNEIGH_MESSAGE_ECHO, &message)) {
        const cartneigh_rank_location_t *locations = message.payload;
        if (locations[0].rank == state->root && !state->locations.allocation_failed) {
            int *bundle_count = &state->locations.data[0].node;
            if (ckd_add(bundle_count, *bundle_count, locations[0].node)) {
                *bundle_count = INT_MAX;
            }
            state->pending_count--;
            CARTNEIGH_PUSH(state->children, message.peer);
            for (size_t i = 1; i < message.bytes / sizeof(*locations); i++) {
                CARTNEIGH_PUSH(state->locations, locations[i]);
            }
        }
        free(message.payload);
    }
}

static void distribute_result(cartneigh_connected_component_t *state,
                              cartneigh_rank_location_t *locations, size_t bytes, int comm_size,
                              cartneigh_control_queue_t *queue, cartneigh_node_map_t *nodes)
{
    for (int i = 0; i < state->children.count; i++) {
        cartneigh_control_queue_send(queue, state->children.data[i], CARTNEIGH_MESSAGE_RANK_LIST,
                                     locations, bytes);
    }
    state->remote_bundle_count = locations[0].node;
    queue->allocation_failed |= !cartneigh_node_map_init(
        nodes, locations + 1, (int) (bytes / sizeof(*locations)) - 1, comm_size);
}

bool cartneigh_connected_component_advance(cartneigh_connected_component_t *state,
                                           const cartneigh_adjacency_t *adjacency,
                                           cartneigh_control_queue_t *queue,
                                           cartneigh_node_map_t *nodes)
{
    if (!state->started) {
        start_wave(state, adjacency, queue);
    }
    receive_messages(state, adjacency->rank, queue);
    queue->allocation_failed |= state->peers.allocation_failed || state->children.allocation_failed
                                || state->locations.allocation_failed;
    if (queue->allocation_failed || state->root < 0 || state->pending_count > 0) {
        return false;
    }

    cartneigh_rank_location_t *locations = state->locations.data;
    const size_t bytes = (size_t) state->locations.count * sizeof(*locations);
    if (state->parent < 0) {
        distribute_result(state, locations, bytes, adjacency->comm_size, queue, nodes);
        return true;
    }
    if (!state->echo_sent) {
        state->echo_sent = true;
        cartneigh_control_queue_send(queue, state->parent, CARTNEIGH_MESSAGE_ECHO, locations,
                                     bytes);
    }
    cartneigh_control_message_t message;
    if (!cartneigh_control_queue_receive(queue, CARTNEIGH_MESSAGE_RANK_LIST, &message)) {
        return false;
    }
    distribute_result(state, message.payload, message.bytes, adjacency->comm_size, queue, nodes);
    free(message.payload);
    return true;
}

void cartneigh_connected_component_fini(cartneigh_connected_component_t *state)
{
    free(state->peers.data);
    free(state->children.data);
    free(state->locations.data);
    *state = (cartneigh_connected_component_t) {};
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_selection_timing.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"

/*
 * Deferred planning takes as long as about ten calls under `peer`. These lifetimes, in calls,
 * amortize it: if nodes can merge many messages, and otherwise.
 */
enum { MIN_LIFETIME_WITH_LARGE_GAIN = 16, MIN_LIFETIME = 64, MIN_TARGETS_FOR_LARGE_GAIN = 4 };

/* A communicator that was expected to be short-lived plans after this multiple of the minimum. */
enum { POSTPONEMENT_FACTOR = 4 };

cartneigh_graph_summary_t cartneigh_graph_summary_create(const cartneigh_adjacency_t *adjacency,
                                                         int friend_threshold,
                                                         int expected_call_count)
{
    cartneigh_graph_summary_t summary
        = {.friend_threshold = friend_threshold, .expected_call_count = expected_call_count};
    for (int rank = 0; rank < adjacency->comm_size && !summary.has_shared_node; rank++) {
        summary.has_shared_node
            = rank != adjacency->rank && adjacency->is_local(adjacency->context, rank);
    }
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        const cartneigh_bundle_t *bundle = &adjacency->out.bundles[b];
        summary.remote_target_count += !bundle->is_local;
        summary.has_parallel_edges |= !bundle->is_local && bundle->edge_count > 1;
    }
    return summary;
}

uint64_t cartneigh_selection_get_first_call(const cartneigh_graph_summary_t *graph,
                                            const cartneigh_stencil_t *stencil,
                                            unsigned request_count)
{
    if (!graph->has_shared_node && !graph->has_parallel_edges
        && (0 == stencil->offsets.count || !cartneigh_stencil_saves_messages(stencil))
        && graph->remote_target_count < cartneigh_friends_get_min_degree(graph->friend_threshold)) {
        return CARTNEIGH_NO_CALL;
    }
    const int min_lifetime
        = graph->has_shared_node && graph->remote_target_count >= MIN_TARGETS_FOR_LARGE_GAIN
              ? MIN_LIFETIME_WITH_LARGE_GAIN
              : MIN_LIFETIME;
    const bool is_short_lived
        = graph->expected_call_count > 0 && graph->expected_call_count < min_lifetime;
    /* Each earlier request stands for at least one call that the communicator has outlived. */
    const int64_t postponed_call = (int64_t) POSTPONEMENT_FACTOR * min_lifetime - request_count;
    return is_short_lived && postponed_call > CARTNEIGH_EARLIEST_SELECTION_CALL
               ? (uint64_t) postponed_call
               : CARTNEIGH_EARLIEST_SELECTION_CALL;
}

int cartneigh_round_get_level(const cartneigh_tree_t *tree, cartneigh_round_step_t step)
{
    switch (step) {
    case CARTNEIGH_ROUND_RECEIVE_REPORTS:
        return tree->height - tree->depth - (tree->child_count > 0);
    case CARTNEIGH_ROUND_SEND_REPORT:
        return tree->height - tree->depth;
    case CARTNEIGH_ROUND_RECEIVE_CHOICE:
        return tree->height + tree->depth - (tree->parent >= 0);
    case CARTNEIGH_ROUND_SEND_CHOICE:
        return tree->height + tree->depth;
    default:
        return 2 * tree->height;
    }
}

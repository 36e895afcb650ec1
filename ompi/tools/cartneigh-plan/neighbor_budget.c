/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The work of an algorithm follows from its *transfers*: the hops of all bundles, counted at both
 * ends. Only one algorithm's schedules exist at a time, besides a part of the reference's.
 */

#include "neighbor_budget.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_friends.h"

#include <math.h>
#include <stdlib.h>

/* Beyond these, the transfers of one node and the states of all ranks exceed the caches. */
enum { MAX_CACHED_TRANSFERS = 1 << 19, MAX_CACHED_RANKS = 4096 };

/** Of the connected component. */
typedef struct {
    double edge_count, local_bundle_count, remote_bundle_count;
    double gathered_count; /**< ends of remote bundles that are expected not to be their gateway */
    double max_node_bundle_count; /**< ends of remote bundles on one node */
    double node_pair_count;       /**< ordered pairs with a bundle */
    double traced_fraction;       /**< of the edges */
} graph_size_t;

typedef struct {
    double transfer_count, message_count;
    double max_transfer_count; /**< of the ranks that are planned together */
} plan_size_t;

budget_t estimate_neighbor_input(const input_t *input)
{
    double edge_count = 0;
    for (int rank = 0; rank < input->job.size; rank++) {
        edge_count += input->job.ranks[rank].adjacency.out.edge_count
                      + input->job.ranks[rank].nonempty.out.edge_count;
    }
    const double edge_nanoseconds
        = input->options->is_exchange
              ? 250
              : 150 + (input->options->reorder ? 120 : 60) * input->grid.ndims;
    return (budget_t) {input->reading_nanoseconds + edge_count * edge_nanoseconds,
                       1000.0 * input->job.size
                           + edge_count * (options_have_graph(input->options) ? 66 : 48)};
}

static graph_size_t get_graph_size(const schedules_t *schedules)
{
    const cartneigh_node_map_t *nodes = &schedules->nodes;
    int *last_source_node = allocate_zeroed((size_t) nodes->node_count, sizeof(int));
    graph_size_t size = {};

    for (int node = 0; node < nodes->node_count; node++) {
        const int node_size = cartneigh_node_map_get_node_size(nodes, node);
        double end_count = 0;
        for (int i = 0; i < node_size; i++) {
            const int rank = cartneigh_node_map_get_ranks(nodes, node)[i];
            const cartneigh_adjacency_t *adjacency = schedules->input->job.adjacencies[rank];
            const int remote_count = cartneigh_adjacency_count_remote_bundles(&adjacency->out);
            size.edge_count += adjacency->out.edge_count;
            size.remote_bundle_count += remote_count;
            size.local_bundle_count += adjacency->out.bundle_count - remote_count;
            size.traced_fraction += is_rank_traced(schedules->input, rank)
                                    * (adjacency->out.edge_count + adjacency->in.edge_count) / 2.0;
            end_count += remote_count + cartneigh_adjacency_count_remote_bundles(&adjacency->in);
            for (int b = 0; b < adjacency->out.bundle_count; b++) {
                const int target_node = nodes->node_of_rank[adjacency->out.bundles[b].peer];
                size.node_pair_count
                    += target_node != node && last_source_node[target_node] != node + 1;
                last_source_node[target_node] = node + 1;
            }
        }
        size.gathered_count += end_count * (1 - 1.0 / node_size);
        size.max_node_bundle_count = fmax(size.max_node_bundle_count, end_count);
    }
    size.traced_fraction /= fmax(1, size.edge_count);
    free(last_source_node);
    return size;
}

/** @return the mean number of hops between nodes of a remote bundle under `algorithm`. */
static double estimate_hop_count(const schedules_t *schedules, cartneigh_algorithm_t algorithm)
{
    if (0 != (cartneigh_algorithm_table[algorithm].conditions & CARTNEIGH_NEEDS_STENCIL)) {
        return (double) schedules->stencil.volume / schedules->stencil.offsets.count;
    }
    if (CARTNEIGH_ALGORITHM_BRUCK == algorithm) {
        const int radix = schedules_get_bruck_radix(schedules);
        return ceil(log(schedules->nodes.node_count) / log(radix) - 1e-9) * (1 - 1.0 / radix);
    }
    return CARTNEIGH_ALGORITHM_NODE_PAIRS == algorithm ? 1
           : CARTNEIGH_ALGORITHM_FRIENDS == algorithm  ? 1.5
                                                       : 3;
}

static plan_size_t estimate_plan_size(const schedules_t *schedules, const graph_size_t *graph,
                                      cartneigh_algorithm_t algorithm)
{
    const double bundle_count = graph->local_bundle_count + graph->remote_bundle_count;
    const double rank_count = schedules->nodes.rank_count;

    if (CARTNEIGH_PLAN_UNROUTED == cartneigh_algorithm_table[algorithm].stage) {
        return (plan_size_t) {2 * bundle_count, bundle_count, 0};
    }
    const double hop_count = estimate_hop_count(schedules, algorithm);
    if (CARTNEIGH_ALGORITHM_STENCIL == algorithm || CARTNEIGH_ALGORITHM_FRIENDS == algorithm) {
        return (plan_size_t) {2 * bundle_count * hop_count,
                              CARTNEIGH_ALGORITHM_FRIENDS == algorithm
                                  ? bundle_count
                                  : fmin(bundle_count, rank_count * schedules->stencil.round_count),
                              0};
    }
    const double routed_count
        = 2 * hop_count * graph->remote_bundle_count + (hop_count + 1) * graph->gathered_count;
    /* A rank has a message to each gateway that it uses, and from each. */
    const double gathered_message_count
        = fmin(graph->gathered_count,
               2 * graph->node_pair_count * rank_count / schedules->nodes.node_count);
    const double internode_message_count
        = CARTNEIGH_ALGORITHM_NODE_PAIRS == algorithm
              ? graph->node_pair_count
              : fmin(graph->node_pair_count, rank_count * 2 * sqrt(rank_count));
    return (plan_size_t) {
        2 * graph->local_bundle_count + routed_count,
        graph->local_bundle_count + internode_message_count
            + fmin(gathered_message_count,
                   2 * hop_count * rank_count * rank_count / schedules->nodes.node_count),
        routed_count * graph->max_node_bundle_count / fmax(1, 2 * graph->remote_bundle_count)};
}

/** @return the friends of `rank` in the first round, if local sources filled the windows too. */
static int count_friends(const schedules_t *schedules, int rank)
{
    const job_t *job = &schedules->input->job;
    const cartneigh_adjacency_list_t *out = &job->adjacencies[rank]->out;
    int *common_counts = allocate_zeroed((size_t) job->size, sizeof(int)), friend_count = 0;

    for (int b = 0; b < out->bundle_count; b++) {
        const cartneigh_adjacency_list_t *in = &job->adjacencies[out->bundles[b].peer]->in;
        const int index = cartneigh_adjacency_find_bundle(in, rank);
        for (int i = (int) fmax(0, index - CARTNEIGH_FRIENDS_WINDOW);
             !out->bundles[b].is_local && i < in->bundle_count
             && i <= index + CARTNEIGH_FRIENDS_WINDOW;
             i++) {
            const int source = in->bundles[i].peer;
            friend_count
                += !in->bundles[i].is_local && source != rank
                   && ++common_counts[source] == schedules->input->options->friend_threshold;
        }
    }
    free(common_counts);
    return friend_count;
}

/** @return the resources for the control messages of `friends`. */
static budget_t estimate_pairing(const schedules_t *schedules, const graph_size_t *graph)
{
    enum { SAMPLE_COUNT = 251 };
    const cartneigh_node_map_t *nodes = &schedules->nodes;
    double entry_count = 0, friend_count = 0;

    for (int i = 0; i < nodes->rank_count; i++) {
        const double count = cartneigh_adjacency_count_remote_bundles(
            &schedules->input->job.adjacencies[nodes->ranks[i]]->in);
        entry_count += count * fmin(count, 2 * CARTNEIGH_FRIENDS_WINDOW + 1);
    }
    const int sample_count = nodes->rank_count < SAMPLE_COUNT ? nodes->rank_count : SAMPLE_COUNT;
    for (int i = 0; i < sample_count; i++) {
        friend_count += (double) count_friends(
                            schedules, nodes->ranks[(long) i * nodes->rank_count / sample_count])
                        * nodes->rank_count / sample_count;
    }
    /* In units of the first round, since later ones have fewer edges. */
    const double round_count
        = 1 + fmin(sqrt(friend_count / nodes->rank_count), CARTNEIGH_FRIENDS_MAX_ROUNDS / 2.0);
    return (budget_t) {
        round_count * (35 * entry_count + 1000 * graph->remote_bundle_count + 200 * friend_count),
        26 * entry_count + 200 * graph->remote_bundle_count + 120 * friend_count};
}

budget_t estimate_neighbor_plans(const schedules_t *schedules, unsigned mask)
{
    const options_t *options = schedules->input->options;
    const graph_size_t graph = get_graph_size(schedules);
    const budget_t input = estimate_neighbor_input(schedules->input);
    const bool is_irregular = 0 == schedules->stencil.offsets.count && NULL != options->edges;
    const bool misses_caches = is_irregular && schedules->nodes.rank_count > MAX_CACHED_RANKS;
    double nanoseconds = 0, max_bytes = 0, max_nanoseconds = 0, max_event_count = 0;

    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (0 == (mask & 1U << a)) {
            continue;
        }
        const plan_size_t plan = estimate_plan_size(schedules, &graph, a);
        const bool is_unrouted = CARTNEIGH_PLAN_UNROUTED == cartneigh_algorithm_table[a].stage;
        const budget_t pairing = CARTNEIGH_ALGORITHM_FRIENDS == a
                                     ? estimate_pairing(schedules, &graph)
                                     : (budget_t) {};
        const double event_count
            = graph.traced_fraction * (is_unrouted ? 2 * graph.edge_count : 4 * plan.message_count);
        /* A route discovery appends to the routes of all ranks in turn. */
        const bool has_uncached_routes = CARTNEIGH_ALGORITHM_BRUCK == a && !options->is_exchange
                                         && schedules->nodes.rank_count > MAX_CACHED_RANKS;
        const double transfer_nanoseconds = is_unrouted                                      ? 100
                                            : plan.max_transfer_count > MAX_CACHED_TRANSFERS ? 450
                                            : has_uncached_routes                            ? 310
                                                                                             : 160;
        /* On an irregular graph, the search for a cut-off finds few ranks with equal costs. */
        const double message_nanoseconds
            = (misses_caches ? 1000 : 150) + (is_irregular && !is_unrouted ? 500 : 0);
        const double plan_nanoseconds = (misses_caches ? 2.5 : 1) * pairing.nanoseconds
                                        + transfer_nanoseconds * plan.transfer_count
                                        + message_nanoseconds * plan.message_count
                                        + 11000.0 * schedules->nodes.rank_count;

        nanoseconds += plan_nanoseconds;
        max_nanoseconds = fmax(max_nanoseconds, plan_nanoseconds);
        max_event_count = fmax(max_event_count, event_count);
        max_bytes = fmax(max_bytes,
                         pairing.bytes + 60 * plan.max_transfer_count + 48 * event_count
                             + (is_unrouted ? (75 + 70 * graph.traced_fraction) * plan.message_count
                                            : 14 * plan.transfer_count + 110 * plan.message_count));
    }
    /* The algorithm of a trace is planned once more, unless it is the only one. */
    if (!options_compare_algorithms(options) && 0 != (mask & (mask - 1))) {
        nanoseconds += max_nanoseconds;
    }
    return (budget_t) {input.nanoseconds + nanoseconds
                           + max_event_count * (EVENT_NANOSECONDS + OUTPUT_LINE_NANOSECONDS),
                       input.bytes + max_bytes};
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The `bruck` and `leader_groups` algorithms, and `node_pairs` on an implicit graph.
 *
 * J. Bruck, C.-T. Ho, S. Kipnis, E. Upfal and D. Weathersby: Efficient Algorithms for All-to-All
 * Communications in Multiport Message-Passing Systems. IEEE TPDS 8(11), 1997.
 *
 * The G *groups* of ranks form a ring. A bundle's *distance* d is the number of groups from its
 * source to its target. In step k it moves v * r^k groups, where v is digit k of d in the radix r.
 * A group sends all bundles with one k and v in one message. The rank that sends that message, and
 * receives the corresponding one, is its *port*. Phase 2k moves bundles to the ports of step k, and
 * phase 2k + 1 is the step. The last phase moves them to their targets.
 *
 *   algorithm       a group is        radix          ports per group
 *   node_pairs      a node            G              its ranks, in turn
 *   bruck           a node            by the model   its ranks, in turn
 *   leader_groups   up to 8 nodes     by the model   1
 *
 * All groups forward about as many bundles, so under `bruck` a node with less than half the mean
 * number of ranks joins the group of another.
 *
 * A group of `leader_groups` is one node if nodes have several ranks. These then send to one port
 * instead of each, and only one of them polls the network.
 *
 * On a topology the routes are those of an alltoall among the connected ranks, and
 * cartneigh_route_discovery.h finds which of them have a bundle.
 *
 * A gather or scatter has one port per group, and its routes form an r-nomial tree.
 *
 * Example: G = 9 and r = 3. A bundle from group 1 to group 8 has d = 7, with the digits 1 and 2. It
 * goes to group 2 in step 0, and to group 8 in step 1. Each group sends 4 messages instead of 8.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_bruck_routes.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_route_discovery.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_wire_format.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_STEP_COUNT = (CARTNEIGH_PHASE_DIRECT - 1) / 2,
    ROOTED_RADIX = 8,

    /* The ranks of a topology may have different costs. With the built-in ones for either TCP or
     * RDMA, the model puts this radix within a third of the best. */
    TOPOLOGY_RADIX = 4,
    MAX_NODES_PER_GROUP = 8, /**< a leader's memory grows with it */

    /* The radix is selected before any size is known, for blocks of one double. */
    NOMINAL_BUNDLE_BYTES = CARTNEIGH_WORD_SIZE + sizeof(double),
    COPIES_PER_STEP = 4, /**< a port packs and unpacks, both inside its node and between nodes */
};

typedef struct {
    const cartneigh_exchange_graph_t *graph;
    int rank, radix;
    int nodes_per_group, min_group_size; /**< a group ends once it has both; the latter in ranks */
    cartneigh_routes_t *routes;

    /* Derived from those. */
    int group_count, step_count;
    int own_group, root_group;
    int *group_offsets; /**< like cartneigh_node_map_t.node_offsets; NULL if groups are nodes */
    int *group_of_node; /**< in the allocation of `group_offsets` */
} router_t;

typedef struct {
    const int *ranks;
    int count;
} rank_list_t;

/** One message of a group. `step` is negative at a route's ends, which have none. */
typedef struct {
    int step, digit, shift;
} move_t;

static int divide_rounding_up(int dividend, int divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static int count_steps(int group_count, int radix)
{
    int step_count = 0;
    for (long reach = 1; reach < group_count; reach *= radix) {
        step_count++;
    }
    return step_count;
}

/** @return the messages of a group in the step that moves by multiples of `weight`. */
static int count_step_messages(int group_count, int radix, int weight)
{
    return (int) fmin(radix, divide_rounding_up(group_count, weight)) - 1;
}

/** @return how many of a group's `message_count` messages add to the time, one after another. */
static double get_port_load(const cartneigh_exchange_graph_t *graph, int message_count,
                            int port_count)
{
    return graph->shared_cores ? (double) message_count / port_count
                               : divide_rounding_up(message_count, port_count);
}

/** @return the nanoseconds of the step of an alltoall that moves by multiples of `weight`. */
static double estimate_step(const cartneigh_exchange_graph_t *graph, int group_count,
                            int port_count, int radix, int weight)
{
    const cartneigh_costs_t *costs = graph->costs;
    const int message_count = count_step_messages(group_count, radix, weight);
    const double group_size = (double) graph->nodes->rank_count / group_count;
    const double message_bytes
        = NOMINAL_BUNDLE_BYTES * group_size * group_size * group_count / (message_count + 1);
    const double rank_byte_cost = cartneigh_costs_get_rank_byte_cost(costs);

    /* The messages of a short last step count as a full one's, so a near tie has fewer steps. */
    return costs->network_latency + (port_count - 1) * costs->node_message
           + get_port_load(graph, radix - 1, port_count) * costs->network_message
           + get_port_load(graph, message_count, port_count) * message_bytes
                 * (rank_byte_cost + COPIES_PER_STEP * costs->copy_byte)
           + message_count * message_bytes * (costs->network_byte - rank_byte_cost);
}

/** Radixes of at most `port_count` would leave ports idle, and make the others hold more. */
static int select_radix(const cartneigh_exchange_graph_t *graph, int group_count, int port_count)
{
    double min_time = INFINITY;
    int best_radix = port_count + 1;

    for (int radix = best_radix; radix <= group_count; radix++) {
        double time = 0;
        int step_count = 0;
        for (long weight = 1; weight < group_count; weight *= radix, step_count++) {
            time += estimate_step(graph, group_count, port_count, radix, (int) weight);
        }
        if (step_count <= MAX_STEP_COUNT && time < min_time) {
            min_time = time;
            best_radix = radix;
        }
        /* Two steps of unequal size have more messages, and put more bytes on few ports. */
        if (2 == step_count) {
            radix = group_count - 1;
        }
    }
    return best_radix;
}

int cartneigh_bruck_get_radix(const cartneigh_exchange_graph_t *graph)
{
    const cartneigh_node_map_t *nodes = graph->nodes;
    return cartneigh_exchange_is_rooted(graph)
               ? ROOTED_RADIX
               : select_radix(graph, nodes->node_count, nodes->rank_count / nodes->node_count);
}

static int shift_group(const router_t *router, int group, int shift)
{
    return (group + shift + router->group_count) % router->group_count;
}

static rank_list_t get_members(const router_t *router, int group)
{
    const cartneigh_node_map_t *nodes = router->graph->nodes;
    const int *offsets
        = NULL == router->group_offsets ? nodes->node_offsets : router->group_offsets;
    return (rank_list_t) {nodes->ranks + offsets[group], offsets[group + 1] - offsets[group]};
}

/** @return the ranks of `group` that have edges in the direction in which `pattern` has a root. */
static rank_list_t get_edge_ends(const router_t *router, int group,
                                 cartneigh_exchange_pattern_t pattern)
{
    const cartneigh_exchange_graph_t *graph = router->graph;
    return pattern == graph->pattern ? (rank_list_t) {&graph->root, group == router->root_group}
                                     : get_members(router, group);
}

static bool has_leaders(const router_t *router)
{
    return router->nodes_per_group > 0;
}

static int get_port(const router_t *router, int group, move_t move)
{
    const rank_list_t members = get_members(router, group);
    if (cartneigh_exchange_is_rooted(router->graph)) {
        return group == router->root_group ? router->graph->root : members.ranks[0];
    }
    return members.ranks[has_leaders(router)
                             ? 0
                             : (move.step * (router->radix - 1) + move.digit - 1) % members.count];
}

static void add_hop(const router_t *router, int source, int target, int from, int to, int phase)
{
    cartneigh_routes_add(router->routes, router->rank,
                         (cartneigh_hop_t) {source, target, from, to, phase});
}

/**
 * Add the hops in this rank's group of the bundles from `sources` to `targets`, which enter the
 * group by `arrival` and leave it by `departure`.
 */
static void add_visit(const router_t *router, rank_list_t sources, rank_list_t targets,
                      move_t arrival, move_t departure)
{
    const int group = router->own_group;
    const bool is_first = arrival.step < 0, is_last = departure.step < 0;
    const int in_port = is_first ? -1 : get_port(router, group, arrival);
    const int out_port = is_last ? -1 : get_port(router, group, departure);
    const int previous_port
        = is_first ? -1 : get_port(router, shift_group(router, group, -arrival.shift), arrival);
    const int next_port
        = is_last ? -1 : get_port(router, shift_group(router, group, departure.shift), departure);
    const int local_phase = 2 * (is_last ? router->step_count : departure.step);

    /* Any other rank has only its own bundles. A root is always a port. */
    if (router->rank != in_port && router->rank != out_port) {
        const bool is_end = is_first
                                ? CARTNEIGH_PATTERN_SCATTER != router->graph->pattern
                                : is_last && CARTNEIGH_PATTERN_GATHER != router->graph->pattern;
        *(is_first ? &sources : &targets) = (rank_list_t) {&router->rank, is_end};
    }
    for (int i = 0; targets.count > 0 && i < sources.count; i++) {
        for (int j = 0; j < targets.count; j++) {
            const int source = sources.ranks[i], target = targets.ranks[j];
            if (!is_first) {
                add_hop(router, source, target, previous_port, in_port, 2 * arrival.step + 1);
            }
            add_hop(router, source, target, is_first ? source : in_port,
                    is_last ? target : out_port, local_phase);
            if (!is_last) {
                add_hop(router, source, target, out_port, next_port, local_phase + 1);
            }
        }
    }
}

/** Add the hops of the bundles with `distance`, for each position of this group on their route. */
static void add_distance(const router_t *router, int distance)
{
    int source_group = router->own_group;
    move_t arrival = {.step = -1};
    long weight = 1;

    for (int step = 0; step <= router->step_count; step++, weight *= router->radix) {
        const int digit = (int) (distance / weight % router->radix);
        if (0 == digit && step < router->step_count) {
            continue;
        }
        const move_t departure = {0 == digit ? -1 : step, digit, (int) (digit * weight)};
        const rank_list_t sources = get_edge_ends(router, source_group, CARTNEIGH_PATTERN_SCATTER);
        const rank_list_t targets = get_edge_ends(
            router, shift_group(router, source_group, distance), CARTNEIGH_PATTERN_GATHER);
        if (sources.count > 0 && targets.count > 0) {
            add_visit(router, sources, targets, arrival, departure);
        }
        source_group = shift_group(router, source_group, -departure.shift);
        arrival = departure;
    }
}

/** The bundles between the nodes of one group go through its leader, with the others. */
static void add_routes_within_group(const router_t *router)
{
    const int *node_of_rank = router->graph->nodes->node_of_rank;
    const rank_list_t members = get_members(router, router->own_group);
    const int leader = members.ranks[0];

    if (node_of_rank[leader] == node_of_rank[members.ranks[members.count - 1]]) {
        return;
    }
    for (int i = 0; i < members.count; i++) {
        /* Any rank but the leader has only its own bundles. */
        const int source = members.ranks[i];
        const rank_list_t targets = router->rank == leader || router->rank == source
                                        ? members
                                        : (rank_list_t) {&router->rank, 1};
        for (int j = 0; j < targets.count; j++) {
            const int target = targets.ranks[j];
            if (node_of_rank[source] != node_of_rank[target]) {
                add_hop(router, source, target, source, leader, 0);
                add_hop(router, source, target, leader, target, 2 * router->step_count);
            }
        }
    }
}

static int get_group(const router_t *router, int rank)
{
    const int node = router->graph->nodes->node_of_rank[rank];
    return NULL == router->group_offsets ? node : router->group_of_node[node];
}

/** Divide the nodes of an alltoall into groups. @return false if allocation fails. */
static bool create_groups(router_t *router)
{
    const cartneigh_node_map_t *nodes = router->graph->nodes;

    /* A route discovery calls this for each control message, so avoid a pass over the nodes. */
    if (router->nodes_per_group <= 1 && router->min_group_size <= 1) {
        router->group_count = nodes->node_count;
        router->own_group = get_group(router, router->rank);
        return true;
    }
    int *offsets = malloc((2 * (size_t) nodes->node_count + 1) * sizeof(int));
    if (NULL == offsets) {
        return false;
    }
    router->group_of_node = offsets + nodes->node_count + 1;
    offsets[0] = router->group_count = 0;
    for (int node = 0, first_node = 0; node < nodes->node_count; node++) {
        const int end = nodes->node_offsets[node + 1];
        router->group_of_node[node] = router->group_count;
        if (end == nodes->rank_count
            || (node + 1 - first_node >= router->nodes_per_group
                && end - offsets[router->group_count] >= router->min_group_size
                && nodes->rank_count - end >= router->min_group_size)) {
            offsets[++router->group_count] = end;
            first_node = node + 1;
        }
    }
    router->group_offsets = offsets;
    router->own_group = get_group(router, router->rank);
    return true;
}

/** The distances of the bundles that visit a group: from `first` to below `end`, by `stride`. */
typedef struct {
    long first, end, stride;
} distance_range_t;

static distance_range_t get_distances(const router_t *router)
{
    const int group_count = router->group_count;
    const bool is_gather = CARTNEIGH_PATTERN_GATHER == router->graph->pattern;
    long weight = 1;

    if (!cartneigh_exchange_is_rooted(router->graph) || router->rank == router->graph->root) {
        return (distance_range_t) {1, group_count, 1};
    }
    /* A gather's bundles have still to move by the high digits of their distance, and a scatter's
     * have moved by the low ones. Those digits are the distance between this group and the root. */
    const int offset = is_gather ? shift_group(router, router->root_group, -router->own_group)
                                 : shift_group(router, router->own_group, -router->root_group);
    if (router->rank != get_port(router, router->own_group, (move_t) {})) {
        /* It has only its own bundle, which needs no route inside the root's group. */
        return (distance_range_t) {offset, offset + (offset > 0), 1};
    }
    while (is_gather ? 0 == offset / weight % router->radix : weight <= offset) {
        weight *= router->radix;
    }
    return is_gather ? (distance_range_t) {offset,
                                           (long) fmin((double) (offset + weight), group_count), 1}
                     : (distance_range_t) {offset, group_count, weight};
}

/** Append the hops of the rank of `router`, which has no groups yet, on its implicit graph. */
static void add_routes(router_t router)
{
    const cartneigh_node_map_t *nodes = router.graph->nodes;

    router.group_count = nodes->node_count;
    router.own_group = nodes->node_of_rank[router.rank];
    if (cartneigh_exchange_is_rooted(router.graph)) {
        router.root_group = nodes->node_of_rank[router.graph->root];
    } else if (!create_groups(&router)) {
        router.routes->allocation_failed = true;
        return;
    }
    router.step_count = count_steps(router.group_count, router.radix);

    const distance_range_t distances = get_distances(&router);
    for (long distance = distances.first; distance < distances.end; distance += distances.stride) {
        add_distance(&router, (int) distance);
    }
    add_routes_within_group(&router);
    free(router.group_offsets);
}

void cartneigh_exchange_add_node_pair_routes(const cartneigh_exchange_graph_t *graph, int rank,
                                             cartneigh_routes_t *routes)
{
    add_routes((router_t) {graph, rank, .radix = graph->nodes->node_count, .routes = routes});
}

/** @return the groups that the digit 1 moves a bundle in `step`. */
static int get_weight(const router_t *router, int step)
{
    int weight = 1;
    for (int i = 0; i < step; i++) {
        weight *= router->radix;
    }
    return weight;
}

/** cartneigh_routing_t.get_next_rank. A leader collects all bundles of its group in phase 0. */
static int get_next_rank(const void *context, int phase, int target)
{
    const router_t *router = context;
    if (2 * router->step_count == phase) {
        return target;
    }
    const int target_group = get_group(router, target);
    const int weight = get_weight(router, phase / 2);
    const int digit
        = shift_group(router, target_group, -router->own_group) / weight % router->radix;
    const move_t move = {phase / 2, digit, digit * weight};

    if (0 == digit && !has_leaders(router)) {
        return router->rank;
    }
    return get_port(router, shift_group(router, router->own_group, phase % 2 * move.shift), move);
}

/** cartneigh_routing_t.list_peers. */
static void list_peers(const void *context, int phase, bool is_outgoing,
                       cartneigh_int_array_t *peers)
{
    const router_t *router = context;
    if (1 == phase % 2) {
        const int weight = get_weight(router, phase / 2);
        for (move_t move = {phase / 2, 1, weight};
             move.digit < router->radix && move.shift < router->group_count;
             move.digit++, move.shift += weight) {
            const int group
                = shift_group(router, router->own_group, is_outgoing ? move.shift : -move.shift);
            if (get_port(router, router->own_group, move) == router->rank) {
                CARTNEIGH_PUSH(*peers, get_port(router, group, move));
            }
        }
        return;
    }
    rank_list_t members = get_members(router, router->own_group);
    if (has_leaders(router)) {
        const bool is_leader = members.ranks[0] == router->rank;
        const bool is_collecting = 0 == phase && is_outgoing != is_leader;
        const bool is_distributing = 2 * router->step_count == phase && is_outgoing == is_leader;
        members.count = !is_collecting && !is_distributing ? 0 : is_leader ? members.count : 1;
    }
    for (int i = 0; i < members.count; i++) {
        CARTNEIGH_PUSH(*peers, members.ranks[i]);
    }
}

/** As cartneigh_planner_t.advance. `router` has only its radix and the size of its groups. */
static bool plan_routes(router_t router, cartneigh_route_discovery_t *state,
                        const cartneigh_planner_input_t *input, cartneigh_control_queue_t *queue,
                        cartneigh_routes_t *routes)
{
    const cartneigh_exchange_graph_t complete_graph = {.nodes = input->nodes};

    router.graph = NULL == input->exchange ? &complete_graph : input->exchange;
    router.rank = input->adjacency->rank;
    router.routes = routes;
    if (NULL != input->exchange) {
        add_routes(router);
        return true;
    }
    if (!create_groups(&router)) {
        queue->allocation_failed = true;
        return false;
    }
    router.step_count = count_steps(router.group_count, router.radix);
    const cartneigh_routing_t routing
        = {&router, 2 * router.step_count + 1, get_next_rank, list_peers};
    const bool is_finished
        = cartneigh_route_discovery_advance(state, &routing, input, queue, routes);
    free(router.group_offsets);
    return is_finished;
}

/** @return the messages between `group_count` groups if each has bundles for all others. */
static double count_group_messages(int group_count, int radix)
{
    double message_count = 0;
    for (int weight = 1; weight < group_count; weight *= radix) {
        message_count += count_step_messages(group_count, radix, weight);
    }
    return message_count * group_count;
}

int cartneigh_leader_groups_get_size(const cartneigh_node_map_t *nodes)
{
    /* A leader forwards up to 80 bundles per rank of the communicator. */
    enum { MIN_GROUPED_NODE_COUNT = 6, MAX_GROUPED_NODE_SIZE = 2, MAX_GROUPED_RANK_COUNT = 1024 };
    /* Two nodes have one port each anyway. The rank count limits the bundles of a leader. */
    enum {
        MIN_UNGROUPED_NODE_COUNT = 3,
        MIN_UNGROUPED_NODE_SIZE = 4,
        MAX_UNGROUPED_RANK_COUNT = 256
    };
    const int node_count = nodes->node_count, rank_count = nodes->rank_count;

    if (node_count >= MIN_GROUPED_NODE_COUNT && rank_count <= MAX_GROUPED_RANK_COUNT
        && rank_count <= MAX_GROUPED_NODE_SIZE * node_count) {
        /* At least two groups, so that the first and the last phase differ. */
        return divide_rounding_up(node_count, divide_rounding_up(node_count, MAX_NODES_PER_GROUP)
                                                  + (node_count <= MAX_NODES_PER_GROUP));
    }
    return node_count >= MIN_UNGROUPED_NODE_COUNT && rank_count <= MAX_UNGROUPED_RANK_COUNT
                   && rank_count >= MIN_UNGROUPED_NODE_SIZE * node_count
               ? 1
               : 0;
}

int cartneigh_bruck_get_topology_radix(const cartneigh_node_map_t *nodes)
{
    int radix
        = (int) fmax(TOPOLOGY_RADIX, floor((double) nodes->rank_count / nodes->node_count) + 1);
    while (count_steps(nodes->node_count, radix) > MAX_STEP_COUNT) {
        radix++;
    }
    return radix;
}

double cartneigh_bruck_count_topology_messages(const cartneigh_node_map_t *nodes)
{
    return count_group_messages(nodes->node_count, cartneigh_bruck_get_topology_radix(nodes));
}

double cartneigh_leader_groups_count_topology_messages(const cartneigh_node_map_t *nodes,
                                                       int group_size)
{
    const int group_count = divide_rounding_up(nodes->node_count, group_size);
    return count_group_messages(group_count, TOPOLOGY_RADIX)
           + 2.0 * (nodes->node_count - group_count) * nodes->rank_count / nodes->node_count;
}

static bool plan_bruck(void *state, const cartneigh_planner_input_t *input,
                       cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    const cartneigh_node_map_t *nodes
        = NULL == input->exchange ? input->nodes : input->exchange->nodes;
    /* There are more nodes than the mean node has ranks, so at least two groups result. */
    const router_t router
        = {.radix = NULL == input->exchange ? cartneigh_bruck_get_topology_radix(nodes)
                                            : cartneigh_bruck_get_radix(input->exchange),
           .min_group_size = divide_rounding_up(nodes->rank_count / nodes->node_count, 2)};
    return plan_routes(router, state, input, queue, routes);
}

static bool plan_leader_groups(void *state, const cartneigh_planner_input_t *input,
                               cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    const cartneigh_node_map_t *nodes
        = NULL == input->exchange ? input->nodes : input->exchange->nodes;
    const int group_size = cartneigh_leader_groups_get_size(nodes);
    const int nodes_per_group = group_size > 0 ? group_size : 1;
    const int group_count = divide_rounding_up(nodes->node_count, nodes_per_group);
    const int radix = group_count <= CARTNEIGH_MAX_SINGLE_STEP_GROUPS ? group_count
                      : NULL == input->exchange ? TOPOLOGY_RADIX
                                                : select_radix(input->exchange, group_count, 1);

    return plan_routes((router_t) {.radix = radix, .nodes_per_group = nodes_per_group}, state,
                       input, queue, routes);
}

const cartneigh_planner_t cartneigh_bruck_planner
    = {sizeof(cartneigh_route_discovery_t), plan_bruck, cartneigh_route_discovery_fini};
const cartneigh_planner_t cartneigh_leader_groups_planner
    = {sizeof(cartneigh_route_discovery_t), plan_leader_groups, cartneigh_route_discovery_fini};

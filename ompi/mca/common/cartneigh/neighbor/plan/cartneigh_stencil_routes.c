/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The `stencil` and `node_stencil` algorithms: message combining, one dimension per phase.
 *
 * J. L. Träff and S. Hunold: Cartesian Collective Communication. ICPP 2019, section 3.
 *
 *   t  number of non-zero offsets: the messages per rank of direct sending
 *   C  rounds: the distinct non-zero coordinates, summed over the dimensions
 *   V  volume: the blocks that a rank sends, its own and forwarded ones
 *
 * The bundle for offset (n0, n1, n2) is forwarded by the ranks at (n0, 0, 0) and (n0, n1, 0), its
 * *waypoints*. Bundles that take the same hop share a message, so a rank sends C messages instead
 * of t. In an allgather, paths with a common prefix carry the same block, which yields the paper's
 * tree. A path lies in the box spanned by its ends, so at a non-periodic boundary it exists exactly
 * if both ends do.
 *
 * Example: the 9-point stencil has t = 8, C = 4 and V = 12. A rank sends
 *
 *   first dimension, to +1:   its own (1, -1), (1, 0) and (1, 1)
 *   second dimension, to +1:  its own (0, 1), and the received (1, 1) and (-1, 1)
 *
 * and likewise to -1 in each dimension.
 *
 * `node_stencil` is not in the paper. It keeps only the hops that change nodes. Each takes two
 * phases: to the node's *gateway* rank for that direction, then to the other node's gateway. If
 * each node holds a 2x2 block of a large torus, a node sends 4 messages for the 9-point stencil,
 * where `node_pairs` sends 8.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_stencil_routes.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"

static_assert(2 * CARTNEIGH_MAX_DIMS < CARTNEIGH_PHASE_DIRECT, "each dimension needs two phases");

/** State for routing the paths of one offset that have `waypoint` on them. */
typedef struct {
    const cartneigh_node_map_t *nodes;
    int rank, waypoint;
    int hop_count;
    int phase[CARTNEIGH_MAX_DIMS];
    int backward[CARTNEIGH_MAX_DIMS], forward[CARTNEIGH_MAX_DIMS]; /**< per hop, rank deltas */
    cartneigh_routes_t *routes;
} router_t;

static int get_node(const router_t *router, int rank)
{
    return NULL == router->nodes ? rank : router->nodes->node_of_rank[rank];
}

/**
 * @return the rank on the node of `rank` that exchanges with the node of `remote_rank` in `phase`.
 */
static int get_gateway(const router_t *router, int rank, int remote_rank, int phase)
{
    if (NULL == router->nodes) {
        return rank;
    }
    const int node = get_node(router, rank);
    const int direction = 2 * phase + (get_node(router, remote_rank) > node);
    return cartneigh_node_map_get_ranks(
        router->nodes, node)[direction % cartneigh_node_map_get_node_size(router->nodes, node)];
}

static void add_hop(const router_t *router, cartneigh_hop_t *hop, int to, int phase)
{
    hop->from = hop->to;
    hop->to = to;
    hop->phase = phase;
    cartneigh_routes_add(router->routes, router->rank, *hop);
}

/**
 * Add the hops of the bundle that reaches the waypoint after `hop_index` hops, until it leaves the
 * node.
 */
static void route_through_node(const router_t *router, int source, int target, int hop_index)
{
    const int node = get_node(router, router->waypoint);
    cartneigh_hop_t hop = {.source = source, .target = target, .to = source};
    int current = router->waypoint;

    if (hop_index > 0) {
        const int previous = current + router->backward[hop_index - 1],
                  phase = router->phase[hop_index - 1];
        if (get_node(router, previous) == node) {
            return; /* routed from the waypoint at which it enters the node */
        }
        hop.to = get_gateway(router, previous, current, phase);
        add_hop(router, &hop, get_gateway(router, current, previous, phase), 2 * phase + 1);
    }
    for (; hop_index < router->hop_count; current += router->forward[hop_index++]) {
        const int next = current + router->forward[hop_index], phase = router->phase[hop_index];
        if (get_node(router, next) != node) {
            add_hop(router, &hop, get_gateway(router, current, next, phase), 2 * phase);
            add_hop(router, &hop, get_gateway(router, next, current, phase), 2 * phase + 1);
            return;
        }
    }
    add_hop(router, &hop, target, 2 * CARTNEIGH_MAX_DIMS);
}

/** A bundle whose source and target share a node needs no route. */
static bool is_intranode(const router_t *router, int source, int target)
{
    return get_node(router, source) == get_node(router, target);
}

static void route_offset(router_t *router, const cartneigh_stencil_t *stencil, const int *coords,
                         const int *strides, const cartneigh_offset_t *offset)
{
    /*
     * With the waypoint after `min_hop_index` to `max_hop_index` hops, both ends are inside the
     * grid.
     */
    int min_hop_index = 0, max_hop_index = CARTNEIGH_MAX_DIMS;
    const cartneigh_grid_t grid = cartneigh_stencil_bounds_get_grid(&stencil->bounds);
    int source = router->waypoint, target = router->waypoint;

    router->hop_count = 0;
    for (int phase = 0; phase < grid.ndims; phase++) {
        const int k = stencil->dim_order[phase];
        if (0 != offset->coords[k]) {
            const int h = router->hop_count++;
            const int from = cartneigh_grid_shift_coord(grid, k, coords[k], -offset->coords[k]);
            const int to = cartneigh_grid_shift_coord(grid, k, coords[k], offset->coords[k]);
            router->phase[h] = phase;
            router->backward[h] = (from - coords[k]) * strides[k];
            router->forward[h] = (to - coords[k]) * strides[k];
            min_hop_index = to < 0 ? h + 1 : min_hop_index;
            max_hop_index = from < 0 && h < max_hop_index ? h : max_hop_index;
            target += router->forward[h];
        }
    }
    for (int hop_index = 0; hop_index <= router->hop_count && hop_index <= max_hop_index;
         hop_index++) {
        if (hop_index > 0) {
            source += router->backward[hop_index - 1];
            target -= router->forward[hop_index - 1];
        }
        if (hop_index >= min_hop_index && !is_intranode(router, source, target)) {
            route_through_node(router, source, target, hop_index);
        }
    }
}

/** Append the hops of `rank` on the paths through the `waypoint_count` `waypoints`. */
static void route_waypoints(const cartneigh_stencil_t *stencil, const cartneigh_node_map_t *nodes,
                            const int *waypoints, int waypoint_count, int rank,
                            cartneigh_routes_t *routes)
{
    const cartneigh_grid_t grid = cartneigh_stencil_bounds_get_grid(&stencil->bounds);
    int strides[CARTNEIGH_MAX_DIMS], coords[CARTNEIGH_MAX_DIMS];

    for (int k = grid.ndims - 1, stride = 1; k >= 0; stride *= grid.dims[k--]) {
        strides[k] = stride;
    }
    for (int m = 0; m < waypoint_count; m++) {
        router_t router
            = {.nodes = nodes, .rank = rank, .waypoint = waypoints[m], .routes = routes};
        cartneigh_grid_get_coords(grid, router.waypoint, coords);
        for (int i = 0; i < stencil->offsets.count; i++) {
            route_offset(&router, stencil, coords, strides, &stencil->offsets.data[i]);
        }
    }
}

void cartneigh_stencil_add_node_routes(const cartneigh_stencil_t *stencil,
                                       const cartneigh_node_map_t *nodes, int node, int rank,
                                       cartneigh_routes_t *routes)
{
    route_waypoints(stencil, nodes, cartneigh_node_map_get_ranks(nodes, node),
                    cartneigh_node_map_get_node_size(nodes, node), rank, routes);
}

void cartneigh_stencil_add_routes(const cartneigh_stencil_t *stencil,
                                  const cartneigh_node_map_t *nodes, int rank,
                                  cartneigh_routes_t *routes)
{
    if (NULL == nodes) {
        route_waypoints(stencil, NULL, &rank, 1, rank, routes);
    } else {
        cartneigh_stencil_add_node_routes(stencil, nodes, nodes->node_of_rank[rank], rank, routes);
    }
}

static bool plan_stencil(void *, const cartneigh_planner_input_t *input,
                         cartneigh_control_queue_t *, cartneigh_routes_t *routes)
{
    cartneigh_stencil_add_routes(input->stencil, NULL, input->adjacency->rank, routes);
    return true;
}

static bool plan_node_stencil(void *, const cartneigh_planner_input_t *input,
                              cartneigh_control_queue_t *, cartneigh_routes_t *routes)
{
    cartneigh_stencil_add_routes(input->stencil, input->nodes, input->adjacency->rank, routes);
    return true;
}

const cartneigh_planner_t cartneigh_stencil_planner = {.advance = plan_stencil};
const cartneigh_planner_t cartneigh_node_stencil_planner = {.advance = plan_node_stencil};

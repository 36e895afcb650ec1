/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Deferred planning on any graph, and algorithm selection. */

#include "cases.h"
#include "checker.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"

typedef struct {
    const job_t *job;
    const cartneigh_stencil_t *stencil;
    int threshold;
    cartneigh_schedule_setup_t *setups;
    cartneigh_schedule_set_t
        *by_algorithm[CARTNEIGH_ALGORITHM_COUNT]; /**< unrouted where one does not apply */
    cartneigh_schedule_set_t *unrouted;
    long control_message_count;
} plans_t;

static bool advance_setup(void *context, int rank, cartneigh_control_queue_t *queue)
{
    const plans_t *plans = context;
    return cartneigh_schedule_setup_advance(&plans->setups[rank],
                                            &plans->job->ranks[rank].adjacency, plans->stencil,
                                            plans->threshold, queue);
}

static plans_t make_plans(const job_t *job, const cartneigh_stencil_t *stencil, int threshold)
{
    const size_t size = (size_t) job->size;
    plans_t plans
        = {job, stencil, threshold, allocate_zeroed(size, sizeof(cartneigh_schedule_setup_t)),
           .unrouted = allocate_zeroed(size, sizeof(cartneigh_schedule_set_t))};
    plans.control_message_count = job_run_state_machines(job, advance_setup, &plans);
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        plans.by_algorithm[a] = allocate_zeroed(size, sizeof(cartneigh_schedule_set_t));
    }
    for (int r = 0; r < job->size; r++) {
        const cartneigh_schedule_setup_t *setup = &plans.setups[r];
        CHECK(cartneigh_schedule_set_init(&plans.unrouted[r], &(cartneigh_routes_t) {},
                                          &job->ranks[r].adjacency));
        for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
            plans.by_algorithm[a][r]
                = NULL == setup->schedules[a].by_kind[0] ? plans.unrouted[r] : setup->schedules[a];
        }
    }
    return plans;
}

static void free_plans(plans_t *plans)
{
    for (int r = 0; r < plans->job->size; r++) {
        cartneigh_schedule_setup_fini(&plans->setups[r]);
        cartneigh_schedule_set_fini(&plans->unrouted[r]);
    }
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        free(plans->by_algorithm[a]);
    }
    free(plans->setups);
    free(plans->unrouted);
}

/** Check both kinds, and return the traffic of one. */
static traffic_t check_algorithm(const plans_t *plans, cartneigh_algorithm_t algorithm,
                                 cartneigh_neighbor_kind_t kind)
{
    check_schedules(plans->job, plans->by_algorithm[algorithm],
                    (cartneigh_neighbor_kind_t) (1 - kind));
    return check_schedules(plans->job, plans->by_algorithm[algorithm], kind);
}

/** Check every algorithm that the table plans after creation, including newly added ones. */
static void check_planned_algorithms(const plans_t *plans)
{
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (cartneigh_algorithm_table[a].stage >= CARTNEIGH_PLAN_DEFERRED) {
            check_algorithm(plans, a, CARTNEIGH_NEIGHBOR_ALLTOALL);
        }
    }
}

static void add_random_edges(job_t *job, int percent)
{
    for (int source = 0; source < job->size; source++) {
        for (int target = 0; target < job->size; target++) {
            if (source != target && get_random_int(1, 100) <= percent) {
                job_add_edge(job, source, target);
            }
        }
    }
}

/** Directed, with duplicate and self edges, isolated ranks, and components that share nodes. */
static void create_random_multigraph(job_t *job, int size)
{
    const int component_count = get_random_int(1, 3),
              edges = size * get_random_int(0, 12) / get_random_int(1, 3);
    job_init(job, size);
    for (int i = 0; i < edges; i++) {
        const int source = get_random_int(0, size - 1);
        const int target = get_random_int(0, size - 1) / component_count * component_count
                           + source % component_count;
        if (target < size && 5 != source % 11 && 5 != target % 11) {
            job_add_edge(job, source, target);
        }
    }
    job_assign_random_nodes(job, 8);
    job_shuffle_and_build(job);
}

static void check_components(const plans_t *plans)
{
    const job_t *job = plans->job;
    int *rank_counts = allocate_zeroed((size_t) job->size, sizeof(int));
    for (int r = 0; r < job->size; r++) {
        rank_counts[job->ranks[r].component]++;
    }
    for (int r = 0; r < job->size; r++) {
        CHECK(plans->setups[r].rank_count == rank_counts[job->ranks[r].component]);
    }
    free(rank_counts);
}

static void random_multigraphs_on_random_nodes(void)
{
    int merged = 0, improved_by_friends = 0;
    for (unsigned s = 0; s < 300; s++) {
        job_t job;
        set_seed(s);
        create_random_multigraph(&job, 0 == s % 100 ? 2000 : get_random_int(1, 60));
        plans_t plans = make_plans(&job, NULL, get_random_int(2, 4));
        check_components(&plans);
        check_planned_algorithms(&plans);
        const long direct
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_PEER, CARTNEIGH_NEIGHBOR_ALLTOALL)
                  .remote_messages;
        const long pairs
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_NODE_PAIRS, CARTNEIGH_NEIGHBOR_ALLTOALL)
                  .remote_messages;
        const long friends
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_FRIENDS, CARTNEIGH_NEIGHBOR_ALLTOALL)
                  .remote_messages;
        CHECK(pairs <= direct && friends <= direct);
        merged += pairs < direct;
        improved_by_friends += friends < direct;
        free_plans(&plans);
        job_fini(&job);
    }
    CHECK(merged > 150 && improved_by_friends > 75);
}

static void nodes_exchange_one_message_per_pair(void)
{
    job_t job;
    job_init(&job, 64);
    add_random_edges(&job, 100);
    job_fill_nodes(&job, 8);
    job_shuffle_and_build(&job);
    plans_t plans = make_plans(&job, NULL, 0);
    const traffic_t allgather
        = check_algorithm(&plans, CARTNEIGH_ALGORITHM_NODE_PAIRS, CARTNEIGH_NEIGHBOR_ALLGATHER);
    CHECK(8L * 7 == allgather.remote_messages);
    CHECK(1 == allgather.max_remote_messages);
    CHECK(64L * 7 == allgather.remote_bundles); /* each block crosses to each node once */
    free_plans(&plans);
    job_fini(&job);
}

static void stencils_combine_between_nodes(void)
{
    for (unsigned s = 0; s <= 150; s++) {
        set_seed(s);
        cartneigh_stencil_bounds_t grid = {.ndims = 0 == s ? 3 : get_random_int(1, 3)};
        for (int k = 0; k < grid.ndims; k++) {
            grid.dims[k] = 0 == s ? 8 : get_random_int(2, 6);
            grid.periods[k] = 0 == s || get_random_int(0, 1);
        }
        job_t job;
        int count, reductions;
        cartneigh_offset_t *offsets
            = create_box_offsets(grid.ndims, 0 == s ? 3 : get_random_int(3, 4), -1, &count);
        job_init(&job, cartneigh_grid_get_size(cartneigh_stencil_bounds_get_grid(&grid)));
        job_add_stencil(&job, &grid, offsets, count);
        0 == s ? job_fill_nodes(&job, 2) : job_assign_random_nodes(&job, 6);
        job_shuffle_and_build(&job);
        cartneigh_stencil_t stencil = job_reduce_stencil(&job, &grid, &reductions);
        plans_t plans = make_plans(&job, &stencil, 0);
        check_planned_algorithms(&plans);
        const traffic_t combined = check_algorithm(&plans, CARTNEIGH_ALGORITHM_NODE_STENCIL,
                                                   CARTNEIGH_NEIGHBOR_ALLTOALL);
        const traffic_t pairs
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_NODE_PAIRS, CARTNEIGH_NEIGHBOR_ALLTOALL);
        CHECK(0 != s
              || (256L * 6 == combined.remote_messages && 256L * 26 == pairs.remote_messages));
        free_plans(&plans);
        free(offsets);
        free(stencil.offsets.data);
        job_fini(&job);
    }
}

static void friends_setup_is_amortized(void)
{
    for (unsigned s = 0; s < 10; s++) {
        job_t job;
        set_seed(s);
        job_init(&job, s < 8 ? 32 : 128);
        add_random_edges(&job, 40);
        job_shuffle_and_build(&job);
        plans_t plans = make_plans(&job, NULL, 3);
        const long direct
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_PEER, CARTNEIGH_NEIGHBOR_ALLGATHER)
                  .messages;
        const long shared
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_FRIENDS, CARTNEIGH_NEIGHBOR_ALLGATHER)
                  .messages;
        CHECK(100 * direct >= 127 * shared);
        CHECK(plans.control_message_count < 100 * (direct - shared));
        free_plans(&plans);
        job_fini(&job);
    }
}

static void friends_combine_cumulatively_over_many_rounds(void)
{
    job_t job;
    job_init(&job, 128);
    add_random_edges(&job, 50);
    job_shuffle_and_build(&job);
    plans_t plans = make_plans(&job, NULL, 3);
    const traffic_t direct
        = check_algorithm(&plans, CARTNEIGH_ALGORITHM_PEER, CARTNEIGH_NEIGHBOR_ALLTOALL);
    const traffic_t friends
        = check_algorithm(&plans, CARTNEIGH_ALGORITHM_FRIENDS, CARTNEIGH_NEIGHBOR_ALLTOALL);
    /* Combining each message once saves less than half. */
    CHECK(2 * friends.messages < direct.messages);
    CHECK(friends.bundles < 2 * direct.bundles);
    free_plans(&plans);
    job_fini(&job);
}

static bool is_planned(const plans_t *plans, int rank, cartneigh_algorithm_t algorithm)
{
    return NULL != plans->setups[rank].schedules[algorithm].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL];
}

/** Up to two components that share nodes, with isolated ranks, sinks, duplicate and self edges. */
static void create_dense_multigraph(job_t *job, int size)
{
    const int component_count = get_random_int(1, 2), percent = get_random_int(20, 100);
    job_init(job, size);
    for (int source = 0; source < size; source++) {
        for (int target = source % component_count; target < size; target += component_count) {
            const bool has_edge = 5 != source % 11 && 5 != target % 11 && 7 != source
                                  && get_random_int(1, 100) <= percent;
            for (int i = has_edge ? get_random_int(2, 4) / 2 : 0; i > 0; i--) {
                job_add_edge(job, source, target);
            }
        }
    }
    job_assign_random_nodes(job, 4);
    job_shuffle_and_build(job);
}

static void dense_multigraphs_take_several_hops(void)
{
    int bruck_count = 0, leader_groups_count = 0, shared_node_count = 0;
    for (unsigned s = 0; s < 40; s++) {
        job_t job;
        set_seed(s);
        create_dense_multigraph(&job, get_random_int(8, 70));
        plans_t plans = make_plans(&job, NULL, 0);
        check_planned_algorithms(&plans);
        const bool has_bruck = is_planned(&plans, 0, CARTNEIGH_ALGORITHM_BRUCK);
        bruck_count += has_bruck;
        shared_node_count += has_bruck && plans.setups[0].rank_count > plans.setups[0].node_count;
        leader_groups_count += is_planned(&plans, 0, CARTNEIGH_ALGORITHM_LEADER_GROUPS);
        free_plans(&plans);
        job_fini(&job);
    }
    CHECK(bruck_count > 12 && leader_groups_count > 12 && shared_node_count > 4);
}

static void several_hops_are_planned_only_if_they_save_messages(void)
{
    for (int degree = 1; degree <= 12; degree++) {
        job_t job;
        job_init(&job, 32);
        for (int edge = 0; edge < 32 * degree; edge++) {
            job_add_edge(&job, edge % 32, (edge + 1 + edge / 32) % 32);
        }
        job_shuffle_and_build(&job);
        plans_t plans = make_plans(&job, NULL, 0);
        const traffic_t bruck
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_BRUCK, CARTNEIGH_NEIGHBOR_ALLGATHER);
        const traffic_t grouped = check_algorithm(&plans, CARTNEIGH_ALGORITHM_LEADER_GROUPS,
                                                  CARTNEIGH_NEIGHBOR_ALLGATHER);
        /* Steps of 3, 3 and 1 messages; or 4 leaders of 7 other ranks. */
        CHECK(is_planned(&plans, 0, CARTNEIGH_ALGORITHM_BRUCK) == (degree > 7));
        CHECK(is_planned(&plans, 0, CARTNEIGH_ALGORITHM_LEADER_GROUPS) == (degree > 2));
        CHECK(bruck.max_remote_messages <= 7 && grouped.messages <= 2 * 4 * 7 + 4 * 3);
        free_plans(&plans);
        job_fini(&job);
    }
}

static void large_nodes_have_one_leader(void)
{
    for (int node_count = 2; node_count <= 9; node_count++) {
        job_t job;
        set_seed((unsigned) node_count);
        job_init(&job, 5 * node_count - 1);
        add_random_edges(&job, node_count <= 4 ? 50 : 100);
        job_fill_nodes(&job, 5);
        job_shuffle_and_build(&job);
        plans_t plans = make_plans(&job, NULL, 0);
        const traffic_t grouped = check_algorithm(&plans, CARTNEIGH_ALGORITHM_LEADER_GROUPS,
                                                  CARTNEIGH_NEIGHBOR_ALLTOALL);
        const traffic_t pairs
            = check_algorithm(&plans, CARTNEIGH_ALGORITHM_NODE_PAIRS, CARTNEIGH_NEIGHBOR_ALLTOALL);
        /* Five nodes take two steps, which save no message. */
        const bool is_expected = 2 != node_count && 5 != node_count;
        CHECK(is_expected == is_planned(&plans, 0, CARTNEIGH_ALGORITHM_LEADER_GROUPS));
        CHECK(!is_expected
              || (grouped.messages < pairs.messages
                  && grouped.remote_messages <= pairs.remote_messages));
        free_plans(&plans);
        job_fini(&job);
    }
}

/** The decision for bundles of `bytes`, if the last rank forces `forced`. */
static cartneigh_algorithm_decision_t select_algorithm(plans_t *plans, size_t bytes,
                                                       cartneigh_algorithm_t forced)
{
    const cartneigh_costs_t costs
        = cartneigh_cost_params_get_costs(&(cartneigh_cost_params_t) {}, true);
    const job_t *job = plans->job;
    size_t *sizes = allocate_zeroed((size_t) job->size, sizeof(size_t));
    cartneigh_send_protocol_t *protocols = allocate_zeroed((size_t) job->size, sizeof(*protocols));
    cartneigh_algorithm_select_t selection = {.summary = {.available_mask = ~0U},
                                              .current = CARTNEIGH_ALGORITHM_PEER,
                                              .node_count = plans->setups[0].node_count,
                                              .message_cost = costs.network_message};
    for (int r = 0; r < job->size; r++) {
        sizes[r] = bytes;
    }
    for (int r = 0; r < job->size; r++) {
        cartneigh_cost_summary_t summary = {.rank_count = 1, .friend_threshold = 3};
        summary.forced = (int) (r + 1 == job->size ? forced : CARTNEIGH_ALGORITHM_AUTO);
        for (cartneigh_algorithm_t a = CARTNEIGH_ALGORITHM_DIRECT; a < CARTNEIGH_ALGORITHM_COUNT;
             a++) {
            const cartneigh_schedule_t *schedule
                = plans->by_algorithm[a][r].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL];
            if (a <= CARTNEIGH_ALGORITHM_PEER
                || schedule != plans->unrouted[r].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL]) {
                const cartneigh_cost_input_t input
                    = {.costs = &costs, 16384, NULL, &job->ranks[r].adjacency, sizes, protocols};
                cartneigh_cost_summary_add(&summary, &input, a, schedule);
            }
        }
        cartneigh_cost_summary_merge(&selection.summary, &summary);
    }
    free(sizes);
    free(protocols);
    return cartneigh_algorithm_select_decide(&selection);
}

static void selection_follows_sizes_and_forced_algorithm(void)
{
    for (int per_node = 1; per_node <= 10; per_node += 9) {
        job_t job;
        job_init(&job, 100);
        add_random_edges(&job, 30);
        job_fill_nodes(&job, per_node);
        job_shuffle_and_build(&job);
        plans_t plans = make_plans(&job, NULL, 0);
        const cartneigh_algorithm_decision_t small
            = select_algorithm(&plans, 8, CARTNEIGH_ALGORITHM_AUTO);
        const cartneigh_algorithm_decision_t large
            = select_algorithm(&plans, 1 << 20, CARTNEIGH_ALGORITHM_AUTO);
        CHECK(small.algorithm
              == (1 == per_node ? CARTNEIGH_ALGORITHM_BRUCK : CARTNEIGH_ALGORITHM_NODE_PAIRS));
        CHECK(0 == small.friend_threshold);
        CHECK(1 == per_node || 90 == small.messages);
        CHECK(CARTNEIGH_ALGORITHM_PEER == large.algorithm && 0 == large.friend_threshold);
        CHECK(CARTNEIGH_ALGORITHM_DIRECT
              == select_algorithm(&plans, 8, CARTNEIGH_ALGORITHM_DIRECT).algorithm);
        CHECK(small.algorithm
              == select_algorithm(&plans, 8, CARTNEIGH_ALGORITHM_STENCIL).algorithm);
        CHECK(select_algorithm(&plans, 1 << 20, CARTNEIGH_ALGORITHM_FRIENDS).friend_threshold > 0);
        free_plans(&plans);
        job_fini(&job);
    }
}

static void friends_is_requested_for_a_sparse_graph_with_common_targets(void)
{
    enum { RANK_COUNT = 200, DEGREE = 9 };
    job_t job;
    job_init(&job, RANK_COUNT);
    for (int edge = 0; edge < RANK_COUNT * DEGREE; edge++) {
        job_add_edge(&job, edge % RANK_COUNT, (edge + 1 + edge / RANK_COUNT) % RANK_COUNT);
    }
    job_shuffle_and_build(&job);
    plans_t plans = make_plans(&job, NULL, 0);
    const cartneigh_algorithm_decision_t decision
        = select_algorithm(&plans, 8, CARTNEIGH_ALGORITHM_AUTO);
    CHECK(CARTNEIGH_ALGORITHM_PEER == decision.algorithm && decision.friend_threshold > 0);
    free_plans(&plans);
    job_fini(&job);
}

const case_t graph_cases[] = {CASE(random_multigraphs_on_random_nodes),
                              CASE(nodes_exchange_one_message_per_pair),
                              CASE(stencils_combine_between_nodes),
                              CASE(friends_setup_is_amortized),
                              CASE(friends_combine_cumulatively_over_many_rounds),
                              CASE(dense_multigraphs_take_several_hops),
                              CASE(several_hops_are_planned_only_if_they_save_messages),
                              CASE(large_nodes_have_one_leader),
                              CASE(friends_is_requested_for_a_sparse_graph_with_common_targets),
                              CASE(selection_follows_sizes_and_forced_algorithm),
                              {0}};

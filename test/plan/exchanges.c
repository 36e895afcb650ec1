/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The graphs and routes of alltoall, gather and scatter. */

#include "cases.h"
#include "checker.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_bruck_routes.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"

#define PEER CARTNEIGH_ALGORITHM_PEER
#define NODE_PAIRS CARTNEIGH_ALGORITHM_NODE_PAIRS
#define BRUCK CARTNEIGH_ALGORITHM_BRUCK
#define LEADER_GROUPS CARTNEIGH_ALGORITHM_LEADER_GROUPS

/** Must not be moved once `job` is initialized. */
typedef struct {
    job_t job;
    cartneigh_node_map_t nodes;
    cartneigh_costs_t costs;
    cartneigh_exchange_graph_t graph;
    cartneigh_schedule_setup_t *setups; /**< per rank, after plan_exchange() */
    long control_message_count;
} fixture_t;

/** Describe an alltoall on the nodes of `fixture->job`, with the built-in costs. */
static void init_graph(fixture_t *fixture, bool is_tcp)
{
    job_build_adjacency(&fixture->job);
    job_get_node_map(&fixture->job, -1, &fixture->nodes);
    fixture->costs = cartneigh_cost_params_get_costs(&(cartneigh_cost_params_t) {}, is_tcp);
    fixture->graph
        = (cartneigh_exchange_graph_t) {.nodes = &fixture->nodes, .costs = &fixture->costs};
    fixture->setups = NULL;
}

/** The last node has fewer ranks unless `node_size` divides `rank_count`. */
static void init_fixture(fixture_t *fixture, int rank_count, int node_size, bool is_tcp)
{
    job_init(&fixture->job, rank_count);
    job_fill_nodes(&fixture->job, node_size);
    init_graph(fixture, is_tcp);
}

static void free_fixture(fixture_t *fixture)
{
    for (int rank = 0; NULL != fixture->setups && rank < fixture->job.size; rank++) {
        cartneigh_schedule_setup_fini(&fixture->setups[rank]);
    }
    free(fixture->setups);
    cartneigh_node_map_fini(&fixture->nodes);
    job_fini(&fixture->job);
}

static cartneigh_planner_input_t get_input(const fixture_t *fixture, int rank)
{
    return (cartneigh_planner_input_t) {.adjacency = &fixture->job.ranks[rank].adjacency,
                                        .nodes = &fixture->nodes,
                                        .exchange = &fixture->graph};
}

static bool advance_setup(void *context, int rank, cartneigh_control_queue_t *queue)
{
    const fixture_t *fixture = context;
    return cartneigh_schedule_setup_advance(&fixture->setups[rank],
                                            &fixture->job.ranks[rank].adjacency, NULL, 0, queue);
}

static cartneigh_schedule_t *get_schedule(const fixture_t *fixture, int rank,
                                          cartneigh_algorithm_t algorithm)
{
    return fixture->setups[rank].schedules[algorithm].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL];
}

/** As in the library, plan the algorithm of the first calls, and then all others that apply. */
static void plan_exchange(fixture_t *fixture, bool is_sparse)
{
    job_t *job = &fixture->job;
    job_build_exchange(job, &fixture->graph, is_sparse);
    fixture->setups = allocate_zeroed((size_t) job->size, sizeof(*fixture->setups));
    for (int rank = 0; rank < job->size; rank++) {
        cartneigh_schedule_setup_t *setup = &fixture->setups[rank];
        const cartneigh_planner_input_t input = get_input(fixture, rank);
        const cartneigh_algorithm_t initial
            = cartneigh_algorithm_get_initial_for_exchange(&input, CARTNEIGH_ALGORITHM_AUTO, false);
        setup->exchange = &fixture->graph;
        setup->schedules[PEER].by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL] = cartneigh_schedule_build(
            &(cartneigh_routes_t) {}, input.adjacency, CARTNEIGH_NEIGHBOR_ALLTOALL);
        CHECK(cartneigh_schedule_setup_plan_implicit(setup, input.adjacency, initial));
        CHECK(NULL != get_schedule(fixture, rank, initial));
    }
    fixture->control_message_count = job_run_state_machines(job, advance_setup, fixture);
}

/** @return whether a selection may choose `algorithm`: all ranks connected to `rank` have it. */
static bool is_available(const fixture_t *fixture, int rank, cartneigh_algorithm_t algorithm)
{
    const job_t *job = &fixture->job;
    for (int other = 0; other < job->size; other++) {
        if (job->ranks[other].component == job->ranks[rank].component
            && NULL == get_schedule(fixture, other, algorithm)) {
            return false;
        }
    }
    return true;
}

/** Execute `algorithm` where it is available, and `peer` in the other connected components. */
static traffic_t check_algorithm(const fixture_t *fixture, cartneigh_algorithm_t algorithm)
{
    cartneigh_schedule_set_t *sets = allocate_zeroed((size_t) fixture->job.size, sizeof(*sets));
    for (int rank = 0; rank < fixture->job.size; rank++) {
        sets[rank] = fixture->setups[rank]
                         .schedules[is_available(fixture, rank, algorithm) ? algorithm : PEER];
    }
    const traffic_t traffic = check_schedules(&fixture->job, sets, CARTNEIGH_NEIGHBOR_ALLTOALL);
    free(sets);
    return traffic;
}

/** Even, interleaved or random nodes, or even ones of which some have lost all ranks but one. */
static void assign_random_nodes(job_t *job)
{
    if (get_random_int(0, 3) > 0) {
        job_assign_random_nodes(job, 0 == get_random_int(0, 1) ? 2 : 6);
        return;
    }
    for (int rank = 0, node = 0; rank < job->size; node++) {
        for (int i = 0 == get_random_int(0, 2) ? 1 : 6; i > 0 && rank < job->size; i--) {
            job->ranks[rank++].node = node;
        }
    }
}

/** Check all algorithms of an implicit graph, and count those that apply in `case_counts`. */
static void check_implicit_graph(fixture_t *fixture, int *case_counts)
{
    const long rank_count = fixture->job.size, node_count = fixture->nodes.node_count;
    const bool is_rooted = cartneigh_exchange_is_rooted(&fixture->graph);

    plan_exchange(fixture, false);
    CHECK(0 == fixture->control_message_count);
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        const bool is_planned = NULL != get_schedule(fixture, 0, a);
        for (int rank = 1; rank < rank_count; rank++) {
            CHECK(is_planned == (NULL != get_schedule(fixture, rank, a)));
        }
        if (!is_planned) {
            continue;
        }
        const traffic_t traffic = check_algorithm(fixture, a);
        CHECK(cartneigh_algorithm_serves_exchanges(a));
        CHECK(PEER != a || traffic.messages == (is_rooted ? 1 : rank_count) * (rank_count - 1));
        CHECK(PEER == a || !is_rooted || traffic.remote_messages == node_count - 1);
        CHECK(NODE_PAIRS != a || is_rooted
              || traffic.remote_messages == node_count * (node_count - 1));
        case_counts[a]++;
    }
}

static void alltoall_on_random_nodes(void)
{
    int case_counts[CARTNEIGH_ALGORITHM_COUNT] = {};
    for (unsigned s = 0; s < 100; s++) {
        fixture_t fixture;
        set_seed(s);
        job_init(&fixture.job, s < 12 ? 1 + (int) s : get_random_int(6, 0 == s % 10 ? 90 : 45));
        assign_random_nodes(&fixture.job);
        init_graph(&fixture, get_random_int(0, 3) > 0);
        fixture.graph.shared_cores = get_random_int(0, 1);
        check_implicit_graph(&fixture, case_counts);
        free_fixture(&fixture);
    }
    CHECK(case_counts[NODE_PAIRS] > 40 && case_counts[BRUCK] > 40
          && case_counts[LEADER_GROUPS] > 30);
}

static void gather_and_scatter_from_any_root(void)
{
    int case_counts[CARTNEIGH_ALGORITHM_COUNT] = {};
    for (unsigned s = 0; s < 40; s++) {
        /* Few ranks with each root, or enough for three steps with one root. */
        const int rank_count = s < 16 ? 1 + (int) s : 17 + 11 * ((int) s - 16);
        for (int variant = 0; variant < (s < 16 ? 2 * rank_count : 2); variant++) {
            fixture_t fixture;
            set_seed(s);
            job_init(&fixture.job, rank_count);
            assign_random_nodes(&fixture.job);
            init_graph(&fixture, true);
            cartneigh_exchange_set_call(
                &fixture.graph,
                0 == variant % 2 ? CARTNEIGH_EXCHANGE_GATHER : CARTNEIGH_EXCHANGE_SCATTERV,
                s < 16 ? variant / 2 : get_random_int(0, rank_count - 1), true);
            check_implicit_graph(&fixture, case_counts);
            free_fixture(&fixture);
        }
    }
    CHECK(case_counts[NODE_PAIRS] > 40 && case_counts[BRUCK] > 40
          && 0 == case_counts[LEADER_GROUPS]);
}

static void persistent_alltoallv_omits_empty_edges(void)
{
    int node_pairs_count = 0, bruck_count = 0, mixed_count = 0;
    for (unsigned s = 0; s < 80; s++) {
        fixture_t fixture;
        set_seed(s);
        const int rank_count = get_random_int(2, 30),
                  percent = (const int[]) {3, 20, 98, 100}[s % 4];
        long edge_count = 0;
        job_init(&fixture.job, rank_count);
        for (int source = 0; source < rank_count; source++) {
            for (int target = 0; target < rank_count; target++) {
                if (get_random_int(1, 100) <= (source == target ? 50 : percent)) {
                    job_add_edge(&fixture.job, source, target);
                    edge_count += source != target;
                }
            }
        }
        assign_random_nodes(&fixture.job);
        init_graph(&fixture, true);
        cartneigh_exchange_set_call(&fixture.graph, CARTNEIGH_EXCHANGE_ALLTOALLV, 0, true);
        plan_exchange(&fixture, true);

        const traffic_t unrouted = check_algorithm(&fixture, PEER);
        CHECK(edge_count == unrouted.messages);
        node_pairs_count
            += check_algorithm(&fixture, NODE_PAIRS).remote_messages < unrouted.remote_messages;
        bruck_count += check_algorithm(&fixture, BRUCK).remote_messages < unrouted.remote_messages;
        check_algorithm(&fixture, LEADER_GROUPS);
        /* A rank with all its edges cannot tell that another lacks one. */
        mixed_count
            += NULL != get_schedule(&fixture, 0, BRUCK) && !is_available(&fixture, 0, BRUCK);
        CHECK(!is_available(&fixture, 0, BRUCK) || edge_count == rank_count * (rank_count - 1L));
        free_fixture(&fixture);
    }
    CHECK(node_pairs_count > 20 && bruck_count > 5 && mixed_count > 0);
}

/** @return the hops of `rank` under `algorithm`. The caller frees their `data`. */
static cartneigh_routes_t list_hops(const fixture_t *fixture, int rank,
                                    cartneigh_algorithm_t algorithm)
{
    cartneigh_planner_task_t task = {.algorithm = algorithm};
    CHECK(cartneigh_planner_task_advance(&task, get_input(fixture, rank),
                                         &(cartneigh_control_queue_t) {}));
    CHECK(!task.routes.allocation_failed);
    free(task.state);
    return task.routes;
}

static void bruck_follows_the_documented_example(void)
{
    fixture_t fixture;
    init_fixture(&fixture, 9, 1, false);
    plan_exchange(&fixture, false);
    CHECK(3 == cartneigh_bruck_get_radix(&fixture.graph));
    CHECK(4 == check_algorithm(&fixture, BRUCK).max_remote_messages);

    for (int rank = 0; rank < 9; rank++) {
        const cartneigh_routes_t routes = list_hops(&fixture, rank, BRUCK);
        int hop_count = 0;
        for (const cartneigh_hop_t *hop = routes.data; hop < routes.data + routes.count; hop++) {
            if (1 == hop->source && 8 == hop->target) {
                CHECK((1 == hop->from && 2 == hop->to && 1 == hop->phase)
                      || (2 == hop->from && 8 == hop->to && 3 == hop->phase));
                hop_count++;
            }
        }
        CHECK(hop_count == (2 == rank ? 2 : 1 == rank || 8 == rank));
        free(routes.data);
    }
    free_fixture(&fixture);
}

static void bruck_sends_logarithmically_many_messages(void)
{
    static const struct {
        int node_count, node_size, radix, step_count;
    } layouts[] = {{32, 1, 2, 5}, {27, 2, 3, 3}, {16, 3, 4, 2}, {25, 4, 5, 2}};

    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        const long node_count = layouts[i].node_count, node_size = layouts[i].node_size,
                   radix = layouts[i].radix, step_count = layouts[i].step_count;
        fixture_t fixture;
        init_fixture(&fixture, (int) (node_count * node_size), (int) node_size, true);
        plan_exchange(&fixture, false);
        const traffic_t traffic = check_algorithm(&fixture, BRUCK);
        CHECK(radix == cartneigh_bruck_get_radix(&fixture.graph));
        CHECK(traffic.remote_messages == node_count * (radix - 1) * step_count);
        CHECK(traffic.max_remote_messages == step_count);
        /* A bundle moves once for each nonzero digit of its distance. */
        CHECK(traffic.remote_bundles * radix
              == (long) fixture.job.size * fixture.job.size * step_count * (radix - 1));
        free_fixture(&fixture);
    }
}

static void small_node_joins_another_group(void)
{
    fixture_t fixture;
    init_fixture(&fixture, 25 * 4 + 1, 4, true);
    plan_exchange(&fixture, false);
    check_algorithm(&fixture, BRUCK);
    /* On its own, the last rank would forward as much as four others. */
    CHECK(get_schedule(&fixture, 100, BRUCK)->transit_count
          <= get_schedule(&fixture, 0, BRUCK)->transit_count);
    free_fixture(&fixture);
}

static void only_leaders_exchange_between_groups(void)
{
    fixture_t fixture;
    init_fixture(&fixture, 32, 1, true);
    plan_exchange(&fixture, false);
    /* Four groups of eight: each member sends to its leader and receives from it. */
    CHECK(2 * 4 * 7 + 4 * 3 == check_algorithm(&fixture, LEADER_GROUPS).messages);
    free_fixture(&fixture);

    /* A node of eight ranks is a group, whose own blocks need no route. */
    init_fixture(&fixture, 32, 8, true);
    plan_exchange(&fixture, false);
    CHECK(32 * 7 + 2 * 4 * 7 + 4 * 3 == check_algorithm(&fixture, LEADER_GROUPS).messages);
    free_fixture(&fixture);
}

static void radix_accounts_for_forwarded_bytes(void)
{
    /* On RDMA, a second step of 276 kB per node costs more than the 135 messages that it saves. */
    for (int is_tcp = 0; is_tcp < 2; is_tcp++) {
        fixture_t fixture;
        init_fixture(&fixture, 160 * 12, 12, is_tcp);
        CHECK((is_tcp ? 13 : 160) == cartneigh_bruck_get_radix(&fixture.graph));
        free_fixture(&fixture);
    }
}

/** Bound the hops of some ranks under each algorithm that applies. @return their number. */
static int check_hop_counts(const fixture_t *fixture, int max_hops_per_rank)
{
    const int rank_count = fixture->job.size;
    const int ranks[] = {0, rank_count / 2 + 1, rank_count - 1};
    const cartneigh_planner_input_t input = get_input(fixture, 0);
    int algorithm_count = 0;

    for (cartneigh_algorithm_t a = NODE_PAIRS; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (!cartneigh_algorithm_serves_exchanges(a)
            || !cartneigh_algorithm_is_applicable(a, &input)) {
            continue;
        }
        for (size_t i = 0; i < sizeof(ranks) / sizeof(ranks[0]); i++) {
            const cartneigh_routes_t routes = list_hops(fixture, ranks[i], a);
            CHECK(routes.count > 0 && routes.count <= max_hops_per_rank * rank_count);
            free(routes.data);
        }
        algorithm_count++;
    }
    return algorithm_count;
}

static void hop_counts_are_linear_on_16384_ranks(void)
{
    /* The last layout's last node has one rank. */
    static const int layouts[][2]
        = {{16384, 1}, {16384, 2}, {16384, 16}, {16384, 128}, {16369, 16}};

    for (size_t i = 0; i < 2 * sizeof(layouts) / sizeof(layouts[0]); i++) {
        fixture_t fixture;
        init_fixture(&fixture, layouts[i / 2][0], layouts[i / 2][1], 0 == i % 2);
        CHECK(check_hop_counts(&fixture, 12) > 0);
        cartneigh_exchange_set_call(
            &fixture.graph, 0 == i % 2 ? CARTNEIGH_EXCHANGE_GATHER : CARTNEIGH_EXCHANGE_SCATTER, 0,
            false);
        CHECK(check_hop_counts(&fixture, 1) > 0);
        free_fixture(&fixture);
    }
}

static void merge_limit_bounds_a_gateways_memory(void)
{
    fixture_t fixture;
    init_fixture(&fixture, 256, 128, true);
    CHECK((4 << 20) / (128 * 128) == cartneigh_exchange_get_merge_limit(&fixture.graph, 1 << 20));
    CHECK(100 == cartneigh_exchange_get_merge_limit(&fixture.graph, 100));
    cartneigh_exchange_set_call(&fixture.graph, CARTNEIGH_EXCHANGE_GATHER, 0, false);
    CHECK((4 << 20) / 256 == cartneigh_exchange_get_merge_limit(&fixture.graph, 1 << 20));
    free_fixture(&fixture);
}

static void cost_model_skips_only_unrouted_empty_bundles(void)
{
    enum { RANK_COUNT = 12, NODE_SIZE = 4 };
    fixture_t fixture;
    init_fixture(&fixture, RANK_COUNT, NODE_SIZE, true);
    plan_exchange(&fixture, false);
    const size_t bytes[RANK_COUNT] = {[5] = 100, [9] = 100};
    cartneigh_send_protocol_t protocols[RANK_COUNT];
    cartneigh_cost_input_t input = {.costs = &fixture.costs,
                                    .merge_limit = CARTNEIGH_DEFAULT_MERGE_LIMIT,
                                    .adjacency = &fixture.job.ranks[0].adjacency,
                                    .bundle_bytes = bytes,
                                    .scratch = protocols};

    for (int skips_empty = 0; skips_empty < 2; skips_empty++) {
        input.skips_empty = skips_empty;
        const cartneigh_cost_estimate_t unrouted
            = cartneigh_cost_model_estimate(&input, PEER, get_schedule(&fixture, 0, PEER));
        CHECK((skips_empty ? 2 : RANK_COUNT - NODE_SIZE) == unrouted.messages);
        CHECK(skips_empty == (unrouted.work < 3 * fixture.costs.network_message));
        CHECK(1
              == cartneigh_cost_model_estimate(&input, NODE_PAIRS,
                                               get_schedule(&fixture, 0, NODE_PAIRS))
                     .messages);
    }
    free_fixture(&fixture);
}

const case_t exchange_cases[] = {CASE(alltoall_on_random_nodes),
                                 CASE(gather_and_scatter_from_any_root),
                                 CASE(persistent_alltoallv_omits_empty_edges),
                                 CASE(bruck_follows_the_documented_example),
                                 CASE(bruck_sends_logarithmically_many_messages),
                                 CASE(small_node_joins_another_group),
                                 CASE(only_leaders_exchange_between_groups),
                                 CASE(radix_accounts_for_forwarded_bytes),
                                 CASE(hop_counts_are_linear_on_16384_ranks),
                                 CASE(merge_limit_bounds_a_gateways_memory),
                                 CASE(cost_model_skips_only_unrouted_empty_bundles),
                                 {0}};

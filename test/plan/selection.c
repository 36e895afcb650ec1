/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Selection by measured time, on synthetic times, and the calls at which it communicates. */

#include "cases.h"
#include "support.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_measured_select.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_selection_timing.h"

#include <math.h>

enum { RANK_COUNT = 4, LEVEL_COUNT = 4 };

#define PEER CARTNEIGH_ALGORITHM_PEER
#define STENCIL CARTNEIGH_ALGORITHM_STENCIL
#define NODE_PAIRS CARTNEIGH_ALGORITHM_NODE_PAIRS

/** A program's calls. Times are in microseconds; an algorithm without a prediction does not apply.
 */
typedef struct {
    double predicted[CARTNEIGH_ALGORITHM_COUNT], actual[CARTNEIGH_ALGORITHM_COUNT];
    double bytes;
    int noise_percent; /**< the most that a call takes longer */

    /** Between start and wait, one call in eight computes for `long_time`. */
    double short_time, long_time;

    bool has_idle_rank; /**< rank 1 has only empty blocks */
    cartneigh_algorithm_t forced;
    int friend_threshold;

    cartneigh_selector_t selector;
    cartneigh_choice_t choice;
    cartneigh_call_sampler_t samplers[RANK_COUNT];
    int warm_call_count;
} program_t;

static void run_round(program_t *program)
{
    const cartneigh_algorithm_t current
        = CARTNEIGH_ALGORITHM_AUTO == program->choice.next ? PEER : program->choice.next;
    const cartneigh_costs_t costs = {.network_message = 12000, .copy_byte = 0.08};
    cartneigh_observation_t observation = {.costs = &costs,
                                           .report.costs.available_mask = ~0U,
                                           .current = current,
                                           .node_count = 2,
                                           .level_count = LEVEL_COUNT};
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        cartneigh_selection_report_t report
            = {.costs = {.rank_count = 1,
                         .forced = (int) program->forced,
                         .friend_threshold = program->friend_threshold},
               .times = program->samplers[rank].times,
               .bytes = program->bytes,
               .bundle_count = 1,
               .has_idle_rank = program->has_idle_rank && 1 == rank};
        for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
            report.costs.available_mask |= program->predicted[a] > 0 ? 1U << a : 0;
            report.costs.algorithms[a].max_work = 1000 * program->predicted[a];
            report.costs.algorithms[a].messages = 8;
        }
        cartneigh_selection_report_merge(&observation.report, &report);
        program->samplers[rank].times = (cartneigh_call_times_t) {};
    }
    program->choice = cartneigh_selector_choose(&program->selector, &observation);
    CHECK(CARTNEIGH_ALGORITHM_AUTO != program->forced
          || program->choice.decision.friend_threshold > 0
          || program->choice.interval >= CARTNEIGH_MIN_SELECTION_INTERVAL);
    for (int rank = 0; rank < RANK_COUNT && program->choice.next != current; rank++) {
        program->samplers[rank] = (cartneigh_call_sampler_t) {};
        program->warm_call_count = -CARTNEIGH_WARM_UP_CALL_COUNT;
    }
}

/** Run whole rounds until `call_count` is reached. @return the mean noise-free time per call. */
static double run_calls(program_t *program, int call_count)
{
    double total_time = 0;
    int call = 0;
    if (CARTNEIGH_ALGORITHM_AUTO == program->choice.next) {
        run_round(program);
    }
    while (call < call_count) {
        const double time = program->actual[program->choice.next];
        for (int i = 0; i < program->choice.interval + LEVEL_COUNT; i++, call++) {
            const double noisy_time
                = time * (100 + get_random_int(0, program->noise_percent)) / 100;
            for (int rank = 0; rank < RANK_COUNT; rank++) {
                const double unpolled
                    = 0 == (call + rank) % 8 ? program->long_time : program->short_time;
                cartneigh_call_sampler_add(&program->samplers[rank], 1000 * (noisy_time + unpolled),
                                           1000 * unpolled, program->warm_call_count >= 0);
            }
            program->warm_call_count++;
            total_time += time;
        }
        run_round(program);
    }
    return total_time / call;
}

static cartneigh_algorithm_t get_choice(const program_t *program)
{
    return program->choice.decision.algorithm;
}

static void measurement_corrects_the_model_despite_noise(void)
{
    for (unsigned s = 0; s < 200; s++) {
        program_t program = {.noise_percent = 60};
        double best_time = INFINITY;
        set_seed(s);
        for (int a = PEER; a <= CARTNEIGH_ALGORITHM_NODE_STENCIL; a++) {
            program.predicted[a] = get_random_int(100, 170);
            program.actual[a] = get_random_int(200, 600);
            best_time = fmin(best_time, program.actual[a]);
        }
        /* Equal predictions would mean equal schedules. */
        for (int a = PEER; a <= CARTNEIGH_ALGORITHM_NODE_STENCIL; a++) {
            program.predicted[a] += a / 10.0;
        }
        run_calls(&program, 10000);
        CHECK(run_calls(&program, 40000) < 1.1 * best_time);
        CHECK(CARTNEIGH_CHOSEN_BY_TRIAL == program.choice.reason);
    }
}

static void trials_are_amortized_at_every_lifetime(void)
{
    for (int call_count = 50; call_count < 100000; call_count += call_count / 4) {
        program_t program = {.predicted = {[PEER] = 1000, [STENCIL] = 150, [NODE_PAIRS] = 100},
                             .actual = {[PEER] = 1000, [STENCIL] = 150, [NODE_PAIRS] = 100}};
        CHECK(run_calls(&program, call_count) < 104);
        CHECK(NODE_PAIRS == get_choice(&program));
        CHECK(call_count < 50000 || program.choice.times[PEER] > 0);
    }
}

static void only_peer_is_tried_beyond_the_shortlist(void)
{
    program_t program = {.predicted = {[PEER] = 500, [STENCIL] = 400, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 100, [STENCIL] = 400, [NODE_PAIRS] = 200}};
    while (NODE_PAIRS == get_choice(&program) || CARTNEIGH_ALGORITHM_AUTO == get_choice(&program)) {
        run_calls(&program, 1);
        CHECK(0 == program.choice.times[STENCIL] && program.selector.stable_call_count < 5000);
    }
    CHECK(PEER == get_choice(&program));
}

static void friends_is_planned_only_after_many_calls(void)
{
    program_t program
        = {.predicted = {[PEER] = 100}, .actual = {[PEER] = 100}, .friend_threshold = 3};
    int call_count = 0;
    run_round(&program);
    while (0 == program.choice.decision.friend_threshold) {
        call_count += program.choice.interval + LEVEL_COUNT;
        run_calls(&program, 1);
        CHECK(call_count < 150);
    }
    CHECK(call_count >= 64);
}

static void new_sizes_change_the_choice_in_one_round(void)
{
    program_t program = {.predicted = {[PEER] = 200, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 200, [NODE_PAIRS] = 100},
                         .bytes = 8};
    run_calls(&program, 5000);
    CHECK(NODE_PAIRS == get_choice(&program) && program.choice.times[PEER] > 0);
    program.bytes = 100000;
    program.predicted[NODE_PAIRS] = 300;
    run_calls(&program, 1);
    CHECK(PEER == program.choice.next && 0 == program.choice.times[PEER]);
    CHECK(CARTNEIGH_MIN_SELECTION_INTERVAL == program.choice.interval);
}

static void grown_bundles_are_forwarded_only_after_a_trial(void)
{
    program_t program = {.predicted = {[PEER] = 150, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 150, [NODE_PAIRS] = 100}};
    run_calls(&program, 1);
    program.bytes = 4000;
    run_calls(&program, 1);
    CHECK(NODE_PAIRS == program.choice.next);
    program.bytes = 8000;
    run_calls(&program, 1);
    CHECK(PEER == program.choice.next);
    run_calls(&program, 200);
    CHECK(NODE_PAIRS == get_choice(&program));
}

static void changed_times_repeat_the_trials(void)
{
    program_t program = {.predicted = {[PEER] = 120, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 120, [NODE_PAIRS] = 100}};
    run_calls(&program, 100000);
    program.actual[NODE_PAIRS] = 300;
    run_calls(&program, 500);
    CHECK(PEER == get_choice(&program));
}

static void uneven_computation_suspends_forwarding(void)
{
    program_t program = {.predicted = {[PEER] = 300, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 300, [NODE_PAIRS] = 100},
                         .short_time = 40000,
                         .long_time = 40000};
    run_calls(&program, 200);
    CHECK(NODE_PAIRS == get_choice(&program));
    program.short_time = 4000;
    run_calls(&program, 1);
    CHECK(PEER == program.choice.next && CARTNEIGH_CHOSEN_BY_STALL == program.choice.reason);
    run_calls(&program, 5000);
    CHECK(PEER == get_choice(&program));
    program.short_time = program.long_time = 0;
    run_calls(&program, 300);
    CHECK(NODE_PAIRS == get_choice(&program));
}

static void idle_rank_prevents_forwarding_and_makes_rounds_rare(void)
{
    program_t program = {.predicted = {[PEER] = 1000, [NODE_PAIRS] = 100},
                         .actual = {[PEER] = 1000, [NODE_PAIRS] = 100}};
    run_calls(&program, 200);
    CHECK(NODE_PAIRS == get_choice(&program));

    program.has_idle_rank = true;
    for (int round = 0, previous_interval = 100; round < 4; round++) {
        run_calls(&program, 1);
        CHECK(PEER == program.choice.next && program.choice.interval > 2 * previous_interval);
        previous_interval = program.choice.interval;
    }
    program_t forced = program;
    forced.forced = NODE_PAIRS;
    run_round(&forced);
    CHECK(NODE_PAIRS == forced.choice.next && CARTNEIGH_CHOSEN_BY_USER == forced.choice.reason);

    program.has_idle_rank = false;
    run_calls(&program, 1);
    CHECK(NODE_PAIRS == program.choice.next);
    CHECK(CARTNEIGH_MIN_SELECTION_INTERVAL == program.choice.interval);
}

static void one_preemption_is_neither_a_stall_nor_a_slowdown(void)
{
    cartneigh_call_sampler_t sampler = {};
    for (int call = 0; call < CARTNEIGH_CALLS_PER_BATCH; call++) {
        cartneigh_call_sampler_add(&sampler, 3 == call ? 2e7 : 100, 3 == call ? 1e7 : 0, true);
    }
    CHECK(0 == cartneigh_call_times_get_stall(&sampler.times));
    CHECK(fabs(cartneigh_call_times_get_exposed(&sampler.times) - 100) < 1);
}

static void new_request_inherits_the_choice_for_equal_sizes(void)
{
    program_t first = {.predicted = {[PEER] = 120, [NODE_PAIRS] = 100},
                       .actual = {[PEER] = 50, [NODE_PAIRS] = 100}};
    program_t equal = first, larger = first;
    run_calls(&first, 1000);
    equal.selector = larger.selector = cartneigh_selector_inherit(&first.selector);
    larger.bytes = 1000;
    run_round(&equal);
    run_round(&larger);
    CHECK(PEER == equal.choice.next && NODE_PAIRS == larger.choice.next);
}

static void both_ends_of_a_round_message_have_one_level(void)
{
    enum { MAX_RANK_COUNT = 300 };
    static cartneigh_tree_t trees[MAX_RANK_COUNT];
    for (unsigned s = 0; s < 100; s++) {
        cartneigh_rank_location_t locations[MAX_RANK_COUNT];
        cartneigh_node_map_t nodes;
        set_seed(s);
        const int rank_count = get_random_int(1, MAX_RANK_COUNT),
                  node_count = get_random_int(1, 0 == s % 2 ? 4 : rank_count);
        for (int rank = 0; rank < rank_count; rank++) {
            locations[rank] = (cartneigh_rank_location_t) {rank, get_random_int(1, node_count)};
        }
        CHECK(cartneigh_node_map_init(&nodes, locations, rank_count, rank_count));
        for (int rank = 0; rank < rank_count; rank++) {
            trees[rank] = cartneigh_node_map_get_tree(&nodes, rank);
        }
        for (const cartneigh_tree_t *tree = trees; tree < trees + rank_count; tree++) {
            CHECK(cartneigh_round_get_level(tree, CARTNEIGH_ROUND_RECEIVE_REPORTS) >= 0);
            for (cartneigh_round_step_t step = 0; step < CARTNEIGH_ROUND_APPLY_CHOICE; step++) {
                CHECK(cartneigh_round_get_level(tree, step)
                      <= cartneigh_round_get_level(tree, step + 1));
            }
            for (int i = 0; i < tree->child_count; i++) {
                const cartneigh_tree_t *child = &trees[tree->children[i]];
                CHECK(child->height == tree->height);
                CHECK(cartneigh_round_get_level(child, CARTNEIGH_ROUND_SEND_REPORT)
                      == cartneigh_round_get_level(tree, CARTNEIGH_ROUND_RECEIVE_REPORTS));
                CHECK(cartneigh_round_get_level(child, CARTNEIGH_ROUND_RECEIVE_CHOICE)
                      == cartneigh_round_get_level(tree, CARTNEIGH_ROUND_SEND_CHOICE));
            }
        }
        cartneigh_node_map_fini(&nodes);
    }
}

static void first_selection_depends_on_candidates_and_lifetime(void)
{
    const cartneigh_stencil_t none = {};
    cartneigh_graph_summary_t graph = {.remote_target_count = 7, .friend_threshold = 3};
    CHECK(CARTNEIGH_NO_CALL == cartneigh_selection_get_first_call(&graph, &none, 0));
    graph.remote_target_count = 8;
    CHECK(6 == cartneigh_selection_get_first_call(&graph, &none, 0));
    graph.expected_call_count = 20;
    CHECK(256 == cartneigh_selection_get_first_call(&graph, &none, 0));
    CHECK(6 == cartneigh_selection_get_first_call(&graph, &none, 1000));
    graph.has_shared_node = true;
    CHECK(6 == cartneigh_selection_get_first_call(&graph, &none, 0));
    graph.expected_call_count = 8;
    CHECK(64 == cartneigh_selection_get_first_call(&graph, &none, 0));
}

const case_t selection_cases[] = {CASE(measurement_corrects_the_model_despite_noise),
                                  CASE(trials_are_amortized_at_every_lifetime),
                                  CASE(only_peer_is_tried_beyond_the_shortlist),
                                  CASE(friends_is_planned_only_after_many_calls),
                                  CASE(new_sizes_change_the_choice_in_one_round),
                                  CASE(grown_bundles_are_forwarded_only_after_a_trial),
                                  CASE(changed_times_repeat_the_trials),
                                  CASE(uneven_computation_suspends_forwarding),
                                  CASE(idle_rank_prevents_forwarding_and_makes_rounds_rare),
                                  CASE(one_preemption_is_neither_a_stall_nor_a_slowdown),
                                  CASE(new_request_inherits_the_choice_for_equal_sizes),
                                  CASE(both_ends_of_a_round_message_have_one_level),
                                  CASE(first_selection_depends_on_candidates_and_lifetime),
                                  {0}};

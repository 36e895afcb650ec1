/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The dense planner: the figures of Jocksch et al., and random problems on symbolic data. */

#include "cases.h"
#include "machine.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_node_order.h"

#include <string.h>

static void init_uniform(machine_t *machine, int nodes, int per_node)
{
    job_t job;
    job_init(&job, nodes * per_node);
    job_fill_nodes(&job, per_node);
    machine_init(machine, &job);
    job_fini(&job);
}

/** Groups with one port in each step, on one rank per node. */
static cartneigh_dense_decision_t create_single_ported_decision(const int *factors, int group_count,
                                                                int scattered_group_count)
{
    cartneigh_dense_decision_t decision
        = {.max_chunk_bytes = SIZE_MAX,
           .slice_count = 1,
           .factorization = {.algorithm = CARTNEIGH_DENSE_ALGORITHM_LONG,
                             .participant_count = 1,
                             .scattered_group_count = scattered_group_count,
                             .group_count = group_count}};
    for (int g = 0; g < group_count; g++) {
        cartneigh_shift_group_t *group = &decision.factorization.groups[g];
        decision.factorization.participant_count *= group->size = factors[g];
        for (int held_count = 1; held_count < factors[g]; held_count *= 2) {
            group->ports[group->step_count++] = 1;
        }
    }
    decision.fan_in = cartneigh_tuning_get_fan_in(&(cartneigh_tuning_t) {});
    return decision;
}

static int count_instructions(const cartneigh_program_t *program, cartneigh_opcode_t opcode,
                              int round, size_t *bytes)
{
    int count = 0;
    for (int i = 0; i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        if (instruction->opcode == opcode && (round < 0 || instruction->round == round)) {
            count++;
            *bytes += instruction->bytes;
        }
    }
    return count;
}

/** Run `decision` for an exact operation on `node_count` nodes of one rank each. */
static void run_with_one_line_per_node(machine_t *machine,
                                       const cartneigh_dense_decision_t *decision, int node_count,
                                       size_t line_bytes)
{
    init_uniform(machine, node_count, 1);
    machine->problem.ordering = CARTNEIGH_ANY_ORDER;
    machine->problem.bytes = (size_t) node_count * line_bytes;
    machine->decision = decision;
    machine_run(machine);
}

static void table_1_of_jocksch(void)
{
    const struct {
        int factors[2], group_count, scattered_group_count, steps,
            size; /* size: in 39ths of the vector */
    } rows[] = {{{39}, 1, 0, 6, 8 * 39},
                {{3, 13}, 2, 0, 6, 7 * 39},
                {{13, 3}, 2, 2, 12, 76},
                {{39}, 1, 1, 12, 76}};
    const size_t line = 2 * sizeof(symbol_t);
    for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
        const cartneigh_dense_decision_t decision = create_single_ported_decision(
            rows[i].factors, rows[i].group_count, rows[i].scattered_group_count);
        machine_t machine;
        run_with_one_line_per_node(&machine, &decision, 39, line);
        for (int rank = 0; rank < 39; rank++) {
            size_t bytes = 0;
            CHECK(rows[i].steps
                  == count_instructions(&machine.plans[rank].last, CARTNEIGH_OP_SEND, -1, &bytes));
            CHECK(bytes == (size_t) rows[i].size * line);
        }
        machine_fini(&machine);
    }
}

static void figure_8_of_jocksch(void)
{
    const size_t line_counts[] = {4, 4, 5, 7}, line_bytes = 2 * sizeof(symbol_t);
    cartneigh_dense_decision_t decision = create_single_ported_decision((int[]) {8}, 1, 1);
    machine_t machine;

    decision.factorization.reversed_step_count = 1;
    run_with_one_line_per_node(&machine, &decision, 8, line_bytes);
    for (int round = 0; round < 4; round++) {
        size_t bytes = 0;
        CHECK(1 == count_instructions(&machine.plans[5].last, CARTNEIGH_OP_SEND, round, &bytes));
        CHECK(bytes == line_counts[round] * line_bytes);
    }
    machine_fini(&machine);
}

static void figure_6_of_jocksch(void)
{
    const size_t sizes[] = {1, 2, 6, 9, 10, 11, 14};
    const int expected[] = {0, 3, 4, 1, 6, 2, 5};
    int order[7];
    CHECK(cartneigh_order_nodes_by_pairing(sizes, 7, order)
          && 0 == memcmp(order, expected, sizeof(order)));
}

/** An allgatherv's time in elements, if a step takes as long as its longest message. */
static size_t get_modeled_time(const int *elements, const int *factors, int group_count, bool pair)
{
    size_t sizes[8], time = 0;
    machine_t machine;
    cartneigh_dense_decision_t decision
        = create_single_ported_decision(factors, group_count, group_count);
    init_uniform(&machine, decision.factorization.participant_count, 1);
    machine.tuning.costs.network_message = pair ? 0 : 1e9;
    machine.problem = (cartneigh_problem_t) {
        .collective = CARTNEIGH_ALLGATHERV, .unit_bytes = 1, .sizes = sizes};
    for (int rank = 0; rank < machine.rank_count; rank++) {
        machine.problem.bytes += sizes[rank] = (size_t) elements[rank] * sizeof(symbol_t);
    }
    machine.decision = &decision;
    machine_run(&machine);
    for (int round = 0; round < 3; round++) {
        size_t max_bytes = 0;
        for (int rank = 0; rank < machine.rank_count; rank++) {
            size_t bytes = 0;
            count_instructions(&machine.plans[rank].last, CARTNEIGH_OP_SEND, round, &bytes);
            max_bytes = bytes > max_bytes ? bytes : max_bytes;
        }
        time += max_bytes / sizeof(symbol_t);
    }
    machine_fini(&machine);
    return time;
}

static void figure_7_of_jocksch(void)
{
    const int doubling[] = {2, 2, 2}, shift[] = {4};
    const int expected[] = {1, 1, 0, 2}, shuffled[] = {1, 0, 1, 2},
              sorted[] = {0, 0, 0, 0, 1, 1, 1, 1};
    CHECK(4 == get_modeled_time(expected, doubling, 2, false));
    CHECK(5 == get_modeled_time(expected, shift, 1, false));
    CHECK(5 == get_modeled_time(shuffled, doubling, 2, false));
    CHECK(4 == get_modeled_time(shuffled, doubling, 2, true));
    CHECK(7 == get_modeled_time(sorted, doubling, 3, false));
    CHECK(4 == get_modeled_time(sorted, doubling, 3, true));
}

/** Their figure 14. The busiest node of each round sends or receives about one block. */
static void two_nonempty_blocks_take_binary_trees(void)
{
    enum { NODE_COUNT = 160, BLOCK_BYTES = 90464, ROUND_COUNT = 8 };
    const size_t sizes[NODE_COUNT] = {BLOCK_BYTES, BLOCK_BYTES};
    machine_t machine;

    init_uniform(&machine, NODE_COUNT, 1);
    machine.tuning.costs = (cartneigh_costs_t) {
        .network_message = 500, .network_byte = 0.08, .network_latency = 1200};
    for (int is_gather = 0; is_gather <= 1; is_gather++) {
        size_t total_bytes = 0;
        machine.problem = (cartneigh_problem_t) {.collective = is_gather ? CARTNEIGH_ALLGATHERV
                                                                         : CARTNEIGH_REDUCE_SCATTER,
                                                 .unit_bytes = is_gather ? 1 : sizeof(symbol_t),
                                                 .bytes = 2 * BLOCK_BYTES,
                                                 .sizes = sizes};
        machine_run(&machine);
        for (int round = 0; round < 2 * ROUND_COUNT; round++) {
            size_t max_bytes = 0;
            for (int rank = 0; rank < NODE_COUNT; rank++) {
                size_t bytes = 0;
                count_instructions(&machine.plans[rank].last,
                                   is_gather ? CARTNEIGH_OP_SEND : CARTNEIGH_OP_RECEIVE, round,
                                   &bytes);
                max_bytes = bytes > max_bytes ? bytes : max_bytes;
            }
            total_bytes += max_bytes;
        }
        CHECK(total_bytes <= (ROUND_COUNT + 1) * BLOCK_BYTES);
    }
    machine_fini(&machine);
}

/** Blocks of unequal sizes, some empty, and for an allgatherv in any order and with gaps. */
static void randomize_blocks(machine_t *machine, size_t *sizes, ptrdiff_t *offsets,
                             int max_elements)
{
    cartneigh_problem_t *problem = &machine->problem;
    const int empty = get_random_int(0, 4), ranks = machine->rank_count,
              start = get_random_int(0, ranks - 1);
    ptrdiff_t next = 0;
    problem->sizes = sizes;
    problem->offsets
        = CARTNEIGH_ALLGATHERV == problem->collective && get_random_int(0, 1) ? offsets : NULL;
    problem->bytes = 0;
    for (int i = 0; i < ranks; i++) {
        const int rank = (start + ranks - i) % ranks;
        sizes[rank] = i > 0 && get_random_int(1, 4) <= empty
                          ? 0
                          : get_random_int(1, max_elements) * sizeof(symbol_t);
        offsets[rank] = next + get_random_int(0, 1) * (ptrdiff_t) sizeof(symbol_t);
        next = offsets[rank] + (ptrdiff_t) sizes[rank];
        problem->bytes += sizes[rank];
    }
}

static void randomize_tuning(machine_t *machine)
{
    cartneigh_tuning_t *tuning = &machine->tuning;
    /* A high cost per byte emulates long vectors. */
    const double scale = 0 == get_random_int(0, 1) ? 1 : get_random_int(1, 2000);
    tuning->costs = (cartneigh_costs_t) {.network_byte = 0.4 * scale,
                                         .contention = 0.02,
                                         .node_message = 150,
                                         .copy_byte = 0.08 * scale};
    tuning->costs.network_message = get_random_int(0, 1) ? 12000 : 500;
    tuning->costs.network_latency = get_random_int(1000, 8000);
    tuning->costs.link_byte = 0.2 * scale * get_random_int(0, 3);
    tuning->costs.eager_bytes = (size_t) get_random_int(0, 1) * 100;
    tuning->algorithm
        = get_random_int(0, 1) ? 0 : get_random_int(0, CARTNEIGH_DENSE_ALGORITHM_TREE);
    tuning->intranode_algorithm = get_random_int(0, CARTNEIGH_INTRANODE_RING);
    tuning->ports = get_random_int(0, 1) ? 0 : get_random_int(1, 5);
    tuning->fan_in = get_random_int(0, 1) ? 0 : get_random_int(2, 6);
    tuning->shared_cores = 0 == get_random_int(0, 3);
    tuning->chunk_bytes
        = get_random_int(0, 1) ? 0 : (int) machine->problem.bytes / get_random_int(1, 4) + 1;
}

/** @return a hash of the chunks and of all sends and receives between nodes. */
static uint64_t hash_internode_traffic(const machine_t *machine)
{
    const int *node_of_rank = machine->nodes.node_of_rank;
    uint64_t hash = machine->plans[0].chunk_count;

    for (int i = 0; i < 2 * machine->rank_count; i++) {
        const cartneigh_dense_plan_t *plan = &machine->plans[i / 2];
        const cartneigh_program_t *program = i % 2 ? &plan->last : &plan->body;
        for (int k = 0; k < program->instructions.count; k++) {
            const cartneigh_instruction_t *instruction = &program->instructions.data[k];
            if (CARTNEIGH_OP_SEND != instruction->opcode
                && CARTNEIGH_OP_RECEIVE != instruction->opcode) {
                continue;
            }
            const bool is_local = node_of_rank[instruction->peer] == node_of_rank[i / 2];
            /* With interleaved nodes, an operation in rank order counts each rank as a node. */
            CHECK(is_local == instruction->is_intranode
                  || (is_local
                      && (CARTNEIGH_RANK_ORDER == machine->problem.ordering
                          || cartneigh_collective_is_scan(machine->problem.collective))));
            if (!is_local) {
                hash = ((hash * 31 + instruction->opcode) * 31 + (uint64_t) instruction->peer) * 31
                       + instruction->bytes;
            }
        }
    }
    return hash;
}

/** Repeat the last run, on some or all nodes without shared memory. Nothing else may change. */
static void rerun_without_shared_memory(machine_t *machine)
{
    const uint64_t bracketing_hash = machine->bracketing_hash,
                   traffic_hash = hash_internode_traffic(machine);

    machine->p2p_node_mask
        = get_random_int(0, 1) ? UINT64_MAX : (uint64_t) get_random_int(0, 1 << 30) | 1;
    machine_run(machine);
    CHECK(traffic_hash == hash_internode_traffic(machine));
    CHECK(CARTNEIGH_ANY_ORDER == machine->problem.ordering
          || bracketing_hash == machine->bracketing_hash);
    for (int rank = 0; rank < machine->rank_count; rank++) {
        CHECK(0 != machine->nodes.node_of_rank[rank]
              || CARTNEIGH_FIXED_SPACE_COUNT == machine->plans[rank].last.space_count);
    }
    machine->p2p_node_mask = 0;
}

/** @return the arrays of `machine->problem`, which the caller frees. */
static size_t *randomize_problem(machine_t *machine, cartneigh_collective_t collective,
                                 int max_elements)
{
    cartneigh_problem_t *problem = &machine->problem;
    size_t *sizes
        = allocate_zeroed((size_t) machine->rank_count, sizeof(size_t) + sizeof(ptrdiff_t));
    const bool reduces = cartneigh_collective_reduces(collective),
               has_blocks = cartneigh_collective_has_blocks(collective);
    const bool is_rooted = cartneigh_collective_get_traits(collective)->is_rooted;
    *problem = (cartneigh_problem_t) {
        .collective = collective,
        .ordering = reduces ? get_random_int(CARTNEIGH_ANY_ORDER, CARTNEIGH_RANK_ORDER) : 0,
        .root = is_rooted ? get_random_int(0, machine->rank_count - 1) : 0,
        .in_place = CARTNEIGH_REDUCE_SCATTER != collective && CARTNEIGH_BCAST != collective
                    && get_random_int(0, 1),
        .unit_bytes = reduces ? sizeof(symbol_t) : 1,
        .bytes = get_random_int(1, max_elements) * sizeof(symbol_t)
                 * (has_blocks ? machine->rank_count : 1)};
    if (has_blocks && get_random_int(0, 2) > 0) {
        randomize_blocks(machine, sizes, (ptrdiff_t *) (sizes + machine->rank_count), max_elements);
    }
    randomize_tuning(machine);
    return sizes;
}

static void run_random_problem(machine_t *machine, cartneigh_collective_t collective,
                               int *algorithm_counts)
{
    cartneigh_problem_t *problem = &machine->problem;
    size_t *sizes = randomize_problem(machine, collective,
                                      cartneigh_collective_has_blocks(collective)
                                          ? 1 + 200 / machine->rank_count
                                      : get_random_int(0, 1) ? 4
                                                             : 300);
    machine_run(machine);
    algorithm_counts[machine->plans[0].algorithm]++;
    if (machine->nodes.node_count < machine->rank_count && get_random_int(0, 1)) {
        rerun_without_shared_memory(machine);
    }
    if (CARTNEIGH_ALLGATHERV == collective) {
        /* Force the path for long blocks, which would need too many symbols. */
        const cartneigh_cluster_t cluster = {&machine->nodes, NULL, &machine->tuning, 0};
        cartneigh_dense_decision_t decision;
        cartneigh_cluster_decide(&decision, &cluster, problem);
        decision.sends_single_lines = true;
        machine->decision = &decision;
        machine_run(machine);
        machine->decision = NULL;
    }
    free(sizes);
}

/** @param step The distance between the node counts above 60, whose time grows quadratically. */
static void check_node_counts(int step)
{
    int algorithm_counts[CARTNEIGH_DENSE_ALGORITHM_COUNT] = {};
    for (int nodes = 1; nodes <= 200; nodes += nodes < 60 ? 1 : step) {
        machine_t machine;
        set_seed((unsigned) nodes);
        init_uniform(&machine, nodes, 1 == nodes ? 2 : 1);
        for (int i = 0; i < CARTNEIGH_COLLECTIVE_COUNT + 2; i++) {
            run_random_problem(&machine, i < CARTNEIGH_COLLECTIVE_COUNT ? i : CARTNEIGH_ALLREDUCE,
                               algorithm_counts);
        }
        machine_fini(&machine);
    }
    for (int algorithm = CARTNEIGH_DENSE_ALGORITHM_SHORT;
         algorithm <= CARTNEIGH_DENSE_ALGORITHM_TREE; algorithm++) {
        CHECK(algorithm_counts[algorithm] > 30);
    }
}

static void sampled_node_counts_up_to_200(void)
{
    check_node_counts(17);
}

static void every_node_count_up_to_200(void)
{
    check_node_counts(1);
}

static void init_random_machine(machine_t *machine, job_t *job, unsigned seed)
{
    set_seed(seed);
    job_init(job, get_random_int(2, get_random_int(0, 3) ? 14 : 70));
    job_assign_random_nodes(job, get_random_int(0, 3) ? 6 : 60);
    machine_init(machine, job);
}

static void assign_random_domains(machine_t *machine)
{
    machine->domains = allocate_zeroed((size_t) machine->rank_count, sizeof(cartneigh_domain_t));
    for (int i = 0, numa_count = get_random_int(1, 4); i < machine->rank_count; i++) {
        machine->domains[i].numa = get_random_int(0, numa_count - 1);
        machine->domains[i].socket = machine->domains[i].numa / 2;
    }
}

static void uneven_and_interleaved_nodes(void)
{
    int algorithm_counts[CARTNEIGH_DENSE_ALGORITHM_COUNT] = {};
    for (unsigned iteration = 0; iteration < 1000; iteration++) {
        machine_t machine;
        job_t job;
        init_random_machine(&machine, &job, iteration);
        assign_random_domains(&machine);
        for (int collective = 0; collective < CARTNEIGH_COLLECTIVE_COUNT; collective++) {
            run_random_problem(&machine, collective, algorithm_counts);
        }
        CHECK(machine.sibling_count >= 3 * job.size);
        machine_fini(&machine);
        job_fini(&job);
    }
    CHECK(algorithm_counts[CARTNEIGH_DENSE_ALGORITHM_NODE] > 300
          && algorithm_counts[CARTNEIGH_DENSE_ALGORITHM_LONG] > 300);
}

static cartneigh_factorization_t get_factorization(const machine_t *machine)
{
    cartneigh_dense_decision_t decision;
    cartneigh_cluster_decide(&decision,
                             &(cartneigh_cluster_t) {&machine->nodes, NULL, &machine->tuning, 0},
                             &machine->problem);
    return decision.factorization;
}

/** With random ports, and vectors with fewer elements than lines too. */
static void partial_reduce_scatter_in_one_group(void)
{
    for (unsigned iteration = 0; iteration < 600; iteration++) {
        machine_t machine;
        set_seed(iteration);
        const int node_count = get_random_int(3, 45);
        cartneigh_dense_decision_t decision = create_single_ported_decision(&node_count, 1, 1);
        cartneigh_shift_group_t *group = &decision.factorization.groups[0];

        group->step_count = 0;
        for (int held_count = 1; held_count < node_count;) {
            const int max_port_count = (node_count - 1 - (1 == held_count)) / held_count;
            group->ports[group->step_count]
                = get_random_int(1, max_port_count < 4 ? max_port_count : 4);
            held_count *= group->ports[group->step_count++] + 1;
        }
        decision.factorization.reversed_step_count = get_random_int(1, group->step_count - 1);
        decision.intranode_algorithm = CARTNEIGH_INTRANODE_SLICES;
        init_uniform(&machine, node_count, get_random_int(1, 2));
        machine.problem.ordering = CARTNEIGH_ANY_ORDER;
        machine.problem.in_place = get_random_int(0, 1);
        machine.problem.bytes *= (size_t) get_random_int(1, 3 * node_count);
        machine.decision = &decision;
        machine_run(&machine);
        machine_fini(&machine);
    }
}

static void only_exact_operations_select_a_partial_reduce_scatter_in_one_group(void)
{
    machine_t machine;

    init_uniform(&machine, 37, 1);
    machine.tuning.costs.network_message = 500;
    machine.problem.bytes = 4096;
    machine.problem.ordering = CARTNEIGH_ANY_ORDER;
    CHECK(get_factorization(&machine).reversed_step_count > 0);
    machine_run(&machine);
    machine.problem.ordering = CARTNEIGH_CONSISTENT_ORDER;
    CHECK(0 == get_factorization(&machine).reversed_step_count);
    machine_fini(&machine);
}

static void ranks_share_the_ports_of_a_short_allreduce(void)
{
    machine_t machine;

    init_uniform(&machine, 40, 6);
    for (int shared_cores = 0; shared_cores <= 1; shared_cores++) {
        int sender_count = 0;
        size_t bytes = 0;
        machine.tuning.shared_cores = shared_cores;
        machine_run(&machine);
        for (int rank = 0; rank < 6; rank++) {
            const cartneigh_program_t *program = &machine.plans[rank].last;
            sender_count += count_instructions(program, CARTNEIGH_OP_SEND, -1, &bytes) > 0;
        }
        CHECK(shared_cores ? 1 == sender_count : sender_count > 3);
    }
    machine_fini(&machine);
}

/** Uneven nodes, folded ones, and reduction trees that would take all slots. */
static void port_ranks_have_one_bracketing_with_and_without_shared_memory(void)
{
    int selection_count = 0, fold_count = 0;
    for (unsigned iteration = 0; iteration < 300; iteration++) {
        machine_t machine;
        job_t job;
        int ranks_per_node[40], rank_count = 0;

        set_seed(iteration);
        const int node_count = get_random_int(3, 40), min_node_size = get_random_int(2, 4);
        for (int node = 0; node < node_count; node++) {
            rank_count += ranks_per_node[node]
                = 0 == node && 0 == iteration % 8 ? 130 : min_node_size + get_random_int(0, 2);
        }
        job_init(&job, rank_count);
        for (int node = 0, rank = 0; node < node_count; node++) {
            for (int i = 0; i < ranks_per_node[node]; i++) {
                job.ranks[rank++].node = node;
            }
        }
        machine_init(&machine, &job);
        assign_random_domains(&machine);
        free(randomize_problem(&machine, iteration % 5 ? CARTNEIGH_ALLREDUCE : CARTNEIGH_BARRIER,
                               9));
        machine.tuning.algorithm = machine.tuning.intranode_algorithm = 0;
        machine.tuning.shared_cores = machine.tuning.ports = 0;
        machine_run(&machine);
        rerun_without_shared_memory(&machine);

        const cartneigh_factorization_t factorization = get_factorization(&machine);
        if (cartneigh_factorization_has_port_ranks(&factorization)) {
            selection_count++;
            fold_count += factorization.participant_count < node_count;
        }
        machine_fini(&machine);
        job_fini(&job);
    }
    CHECK(selection_count > 100 && fold_count > 0);
}

/** Run a problem with long publications, first without aliases and then with random ones. */
static void compare_with_aliases(machine_t *machine, cartneigh_collective_t collective)
{
    constexpr int min_alias_elements = CARTNEIGH_MIN_ALIAS_BYTES / sizeof(symbol_t);
    const bool has_blocks = cartneigh_collective_has_blocks(collective);
    size_t *sizes = randomize_problem(
        machine, collective, min_alias_elements * (has_blocks ? 3 : 2 + machine->rank_count));

    if (cartneigh_collective_reduces(collective) && 0 == get_random_int(0, 2)) {
        machine->problem.ordering
            = get_random_int(CARTNEIGH_CONSISTENT_ORDER, CARTNEIGH_RANK_ORDER);
        machine->problem.splitting
            = get_random_int(0, 1) ? CARTNEIGH_SPLIT_USER_OP : CARTNEIGH_SPLIT_NEVER;
    }
    machine->out_of_place_mask = get_random_int(0, 1) ? 0 : (uint64_t) get_random_int(0, 1 << 30);
    machine->alias_percentage = 0;
    machine_run(machine);
    const uint64_t bracketing_hash = machine->bracketing_hash;
    for (machine->alias_percentage = 50; machine->alias_percentage <= 100;
         machine->alias_percentage += 50) {
        machine_run(machine);
        CHECK(bracketing_hash == machine->bracketing_hash);
    }
    free(sizes);
}

static void check_aliases(unsigned job_count)
{
    int input_alias_count = 0, output_alias_count = 0, reply_count = 0;
    for (unsigned iteration = 0; iteration < job_count; iteration++) {
        machine_t machine;
        job_t job;
        set_seed(iteration);
        job_init(&job, iteration % 3 ? get_random_int(3, 9) : 2);
        if (iteration % 3 && get_random_int(0, 2)) {
            job_assign_random_nodes(&job, 4);
        } else {
            job_fill_nodes(&job, job.size);
        }
        machine_init(&machine, &job);
        assign_random_domains(&machine);
        for (int i = 0; i < CARTNEIGH_COLLECTIVE_COUNT + 2; i++) {
            if (CARTNEIGH_BARRIER != i) {
                compare_with_aliases(&machine,
                                     i < CARTNEIGH_COLLECTIVE_COUNT ? i : CARTNEIGH_ALLREDUCE);
            }
        }
        input_alias_count += machine.input_alias_count;
        output_alias_count += machine.output_alias_count;
        reply_count += machine.reply_count;
        machine_fini(&machine);
        job_fini(&job);
    }
    CHECK(input_alias_count > 1000 && output_alias_count > 300 && reply_count > 30);
}

static void aliases_change_no_result(void)
{
    check_aliases(150);
}

static void aliases_change_no_result_in_many_jobs(void)
{
    check_aliases(3000);
}

static void check_operands_are_whole(const machine_t *machine)
{
    for (int rank = 0; rank < machine->rank_count; rank++) {
        const cartneigh_program_t *program = &machine->plans[rank].last;
        CHECK(1 == machine->plans[rank].chunk_count);
        for (int i = 0; i < program->instructions.count; i++) {
            const cartneigh_instruction_t *instruction = &program->instructions.data[i];
            CHECK(CARTNEIGH_OP_REDUCE != instruction->opcode
                  || instruction->bytes == machine->problem.bytes);
        }
    }
}

static void user_op_gets_whole_vector_with_the_bracketing_of_a_split_one(void)
{
    for (unsigned index = 0; index < 600; index++) {
        machine_t machine;
        job_t job;
        init_random_machine(&machine, &job, index);

        cartneigh_problem_t *problem = &machine.problem;
        size_t *sizes = allocate_zeroed((size_t) job.size, sizeof(size_t) + sizeof(ptrdiff_t));
        problem->collective = get_random_int(CARTNEIGH_ALLREDUCE, CARTNEIGH_REDUCE_SCATTER);
        problem->ordering
            = get_random_int(0, 2) ? CARTNEIGH_CONSISTENT_ORDER : CARTNEIGH_RANK_ORDER;
        problem->splitting = CARTNEIGH_SPLIT_NEVER;
        if (CARTNEIGH_REDUCE_SCATTER == problem->collective) {
            randomize_blocks(&machine, sizes, (ptrdiff_t *) (sizes + job.size),
                             get_random_int(0, 1) ? 3 : 100);
        } else {
            problem->root
                = CARTNEIGH_REDUCE == problem->collective ? get_random_int(0, job.size - 1) : 0;
            problem->in_place = get_random_int(0, 1);
            problem->bytes *= (size_t) get_random_int(1, 900);
        }
        randomize_tuning(&machine);
        machine_run(&machine);
        check_operands_are_whole(&machine);

        const uint64_t whole_hash = machine.bracketing_hash;
        if (CARTNEIGH_REDUCE != problem->collective
            && CARTNEIGH_CONSISTENT_ORDER == problem->ordering) {
            problem->splitting = CARTNEIGH_SPLIT_USER_OP;
            machine_run(&machine);
            CHECK(whole_hash == machine.bracketing_hash);
        }
        rerun_without_shared_memory(&machine);
        free(sizes);
        machine_fini(&machine);
        job_fini(&job);
    }
}

/** Vectors on both sides of the limit for a carry. */
static void scans_have_one_bracketing_with_and_without_shared_memory(void)
{
    for (unsigned index = 0; index < 300; index++) {
        machine_t machine;
        job_t job;
        init_random_machine(&machine, &job, index);

        cartneigh_problem_t *problem = &machine.problem;
        problem->collective = index % 2 ? CARTNEIGH_SCAN : CARTNEIGH_EXSCAN;
        problem->splitting = index / 2 % 2 ? CARTNEIGH_SPLIT_NEVER : CARTNEIGH_SPLIT_PREDEFINED_OP;
        problem->in_place = get_random_int(0, 1);
        problem->bytes *= (size_t) get_random_int(1, get_random_int(0, 1) ? 8 : 1200);
        randomize_tuning(&machine);
        machine_run(&machine);
        if (CARTNEIGH_SPLIT_NEVER == problem->splitting) {
            check_operands_are_whole(&machine);
        }
        rerun_without_shared_memory(&machine);
        machine_fini(&machine);
        job_fini(&job);
    }
}

static void short_scan_sends_from_one_rank_per_node(void)
{
    machine_t machine;
    init_uniform(&machine, 16, 12);
    machine.problem.collective = CARTNEIGH_SCAN;
    for (int shared_cores = 0; shared_cores <= 1; shared_cores++) {
        int send_count = 0;
        size_t bytes = 0;
        machine.tuning.shared_cores = shared_cores;
        machine_run(&machine);
        for (int rank = 0; rank < machine.rank_count; rank++) {
            send_count
                += count_instructions(&machine.plans[rank].last, CARTNEIGH_OP_SEND, -1, &bytes);
        }
        CHECK(send_count == (shared_cores ? 15 : 15 + 14 + 12 + 8));
    }
    machine_fini(&machine);
}

/** @return the most bytes that one rank passes to the operation as its first operand. */
static size_t get_max_reduced_bytes(const machine_t *machine)
{
    size_t max_bytes = 0;
    for (int rank = 0; rank < machine->rank_count; rank++) {
        const cartneigh_program_t *program = &machine->plans[rank].last;
        size_t bytes = 0;
        for (int i = 0; i < program->instructions.count; i++) {
            const cartneigh_instruction_t *instruction = &program->instructions.data[i];
            bytes += CARTNEIGH_OP_REDUCE == instruction->opcode
                         ? (size_t) (instruction->count - 1) * instruction->bytes
                         : 0;
        }
        max_bytes = bytes > max_bytes ? bytes : max_bytes;
    }
    return max_bytes;
}

static void user_op_is_applied_in_logarithmic_depth(void)
{
    const struct {
        int nodes, per_node;
        unsigned depth;
    } jobs[] = {{1, 2, 1},  {1, 12, 4}, {1, 32, 5}, {1, 128, 7}, {4, 8, 5},
                {32, 1, 5}, {7, 1, 3},  {31, 1, 5}, {25, 2, 6}};
    for (size_t i = 0; i < sizeof(jobs) / sizeof(jobs[0]); i++) {
        machine_t machine;
        init_uniform(&machine, jobs[i].nodes, jobs[i].per_node);
        machine.problem.splitting = CARTNEIGH_SPLIT_NEVER;
        machine.problem.bytes *= (size_t) machine.rank_count;
        for (int variant = 0; variant < 12; variant++) {
            machine.problem.collective = variant % 3;
            machine.problem.root = CARTNEIGH_REDUCE == variant % 3 ? machine.rank_count / 3 : 0;
            machine.problem.ordering
                = variant / 3 % 2 ? CARTNEIGH_RANK_ORDER : CARTNEIGH_CONSISTENT_ORDER;
            machine.p2p_node_mask = variant < 6 ? 0 : UINT64_MAX;
            machine_run(&machine);
            CHECK(machine.max_depth == jobs[i].depth);
            CHECK(get_max_reduced_bytes(&machine) <= jobs[i].depth * machine.problem.bytes);
        }
        machine_fini(&machine);
    }
}

static void ranks_share_the_work_of_a_split_user_op(void)
{
    const int layouts[][2] = {{1, 2}, {1, 8}, {2, 1}, {5, 1}, {4, 4}};
    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        machine_t machine;
        init_uniform(&machine, layouts[i][0], layouts[i][1]);
        machine.problem.splitting = CARTNEIGH_SPLIT_USER_OP;
        machine.problem.bytes *= 640;
        machine_run(&machine);
        CHECK(get_max_reduced_bytes(&machine) * (size_t) machine.rank_count
              == machine.problem.bytes * (size_t) (machine.rank_count - 1));
        machine_fini(&machine);
    }
}

/** Only plans, as the vectors are too long for symbols. */
static void long_whole_vector_needs_memory_for_three_copies(void)
{
    const int layouts[][2] = {{1, 12}, {1, 100}, {13, 1}, {6, 6}};
    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        machine_t machine;
        init_uniform(&machine, layouts[i][0], layouts[i][1]);
        machine.problem.splitting = CARTNEIGH_SPLIT_NEVER;
        machine.problem.bytes = (size_t) machine.rank_count << 20;
        for (int k = 0; k < 3 * machine.rank_count; k++) {
            cartneigh_dense_plan_t plan;
            machine.problem.collective = k % 3;
            CHECK(cartneigh_dense_plan_init(
                &plan, &(cartneigh_cluster_t) {&machine.nodes, NULL, &machine.tuning, k / 3},
                &machine.problem));
            CHECK(plan.last.work_bytes + plan.last.spill_bytes <= 3 * machine.problem.bytes);
            cartneigh_dense_plan_fini(&plan);
        }
        machine_fini(&machine);
    }
}

static void short_calls_without_shared_memory_have_logarithmic_degree(void)
{
    /* By shared_cores. A tree of radix 16 has 15 children per level. */
    const int node_sizes[] = {2, 13, 64}, max_degrees[][3] = {{1, 6, 9}, {1, 12, 18}};
    for (int i = 0; i < 3; i++) {
        machine_t machine;
        init_uniform(&machine, 1, node_sizes[i]);
        machine.p2p_node_mask = 1;
        for (int variant = 0; variant < 4 * CARTNEIGH_COLLECTIVE_COUNT; variant++) {
            cartneigh_problem_t *problem = &machine.problem;
            problem->collective = variant / 4;
            const bool has_blocks = cartneigh_collective_has_blocks(problem->collective);
            const bool is_ordered
                = variant % 2 && cartneigh_collective_reduces(problem->collective) && !has_blocks;
            problem->ordering = is_ordered ? CARTNEIGH_CONSISTENT_ORDER : CARTNEIGH_ANY_ORDER;
            problem->bytes = sizeof(symbol_t) * (has_blocks ? (size_t) node_sizes[i] : 1);
            machine.tuning.shared_cores = variant / 2 % 2;
            machine_run(&machine);
            for (int rank = 0; rank < machine.rank_count; rank++) {
                size_t bytes = 0;
                CHECK(count_instructions(&machine.plans[rank].last, CARTNEIGH_OP_SEND, -1, &bytes)
                      <= max_degrees[machine.tuning.shared_cores][i]);
                CHECK(
                    count_instructions(&machine.plans[rank].last, CARTNEIGH_OP_RECEIVE, -1, &bytes)
                    <= max_degrees[machine.tuning.shared_cores][i]);
            }
        }
        machine_fini(&machine);
    }
}

/** Lengths on both sides of each threshold of the messages inside a node. */
static void long_calls_without_shared_memory(void)
{
    const int node_sizes[] = {2, 3, 6};
    for (unsigned i = 0; i < 3 * 4 * CARTNEIGH_COLLECTIVE_COUNT; i++) {
        machine_t machine;
        set_seed(i);
        init_uniform(&machine, 1, node_sizes[i % 3]);
        cartneigh_problem_t *problem = &machine.problem;
        problem->collective = i / 12;
        problem->ordering = i / 3 % 2 && cartneigh_collective_reduces(problem->collective)
                                ? CARTNEIGH_CONSISTENT_ORDER
                                : CARTNEIGH_ANY_ORDER;
        problem->in_place = CARTNEIGH_ALLREDUCE == problem->collective && get_random_int(0, 1);
        machine.tuning.shared_cores = (int) i / 6 % 2;
        for (size_t count = 60; count < 10000; count *= 3) {
            problem->bytes = count * sizeof(symbol_t);
            machine_run(&machine);
            rerun_without_shared_memory(&machine);
        }
        machine_fini(&machine);
    }
}

static void size_classes_partition_the_lengths(void)
{
    cartneigh_problem_t problem = {.collective = CARTNEIGH_ALLREDUCE, .bytes = 1};
    size_t class_bytes, last_class_bytes;
    for (unsigned expected = 0; problem.bytes < SIZE_MAX / 2; expected++) {
        CHECK(expected == cartneigh_problem_get_size_class(&problem, &class_bytes));
        CHECK(class_bytes >= problem.bytes && class_bytes - problem.bytes <= problem.bytes / 4);
        problem.bytes = class_bytes;
        CHECK(expected == cartneigh_problem_get_size_class(&problem, &last_class_bytes));
        CHECK(class_bytes == last_class_bytes && expected < CARTNEIGH_SIZE_CLASS_COUNT);
        problem.bytes++;
    }
}

/** Every rank plans in time linear in the node count, so the check takes quadratic time. */
static void check_large_jobs(int power_of_two_node_count, int prime_node_count)
{
    const struct {
        int nodes, per_node, elements;
        cartneigh_ordering_t ordering;
        cartneigh_dense_algorithm_t algorithm;
    } jobs[] = {{power_of_two_node_count, 1, 1, CARTNEIGH_CONSISTENT_ORDER,
                 CARTNEIGH_DENSE_ALGORITHM_SHORT},
                {prime_node_count, 1, 2, CARTNEIGH_ANY_ORDER, CARTNEIGH_DENSE_ALGORITHM_SHORT},
                {2053, 2, 64, CARTNEIGH_RANK_ORDER, CARTNEIGH_DENSE_ALGORITHM_MEDIUM},
                {160, 12, 640, CARTNEIGH_CONSISTENT_ORDER, CARTNEIGH_DENSE_ALGORITHM_LONG}};
    for (size_t i = 0; i < sizeof(jobs) / sizeof(jobs[0]); i++) {
        machine_t machine;
        size_t bytes = 0;
        init_uniform(&machine, jobs[i].nodes, jobs[i].per_node);
        machine.problem.ordering = jobs[i].ordering;
        machine.problem.bytes *= (size_t) jobs[i].elements;
        machine.tuning.algorithm = (int) jobs[i].algorithm;
        machine_run(&machine);
        CHECK(jobs[i].algorithm == machine.plans[0].algorithm);
        CHECK(count_instructions(&machine.plans[0].last, CARTNEIGH_OP_SEND, -1, &bytes) <= 40);
        machine_fini(&machine);
    }
}

static void thousands_of_nodes(void)
{
    check_large_jobs(2048, 2053);
}

static void sixteen_thousand_nodes(void)
{
    check_large_jobs(16384, 4099);
}

/** Two sockets of four NUMA domains with 16 cores each; the ranks are bound round robin. */
static void tree_follows_the_domains(void)
{
    for (int is_bound = 0; is_bound <= 1; is_bound++) {
        machine_t machine;
        init_uniform(&machine, 1, 128);
        machine.domains = is_bound ? allocate_zeroed(128, sizeof(cartneigh_domain_t)) : NULL;
        for (int rank = 0; is_bound && rank < 128; rank++) {
            machine.domains[rank] = (cartneigh_domain_t) {rank % 2, rank % 8};
        }
        machine_run(&machine);
        int crossings = 0;
        for (int rank = 0; rank < 128; rank++) {
            const cartneigh_program_t *program = &machine.plans[rank].last;
            int fetch_counts[CARTNEIGH_SLOT_COUNT] = {};
            for (int i = 0; i < program->instructions.count; i++) {
                const cartneigh_instruction_t *instruction = &program->instructions.data[i];
                if (CARTNEIGH_OP_FETCH == instruction->opcode) {
                    CHECK(++fetch_counts[instruction->slot] < (is_bound ? 16 : 32));
                    crossings += instruction->slot < CARTNEIGH_SLOT_COUNT - 1
                                 && instruction->peer % 2 != rank % 2;
                }
            }
        }
        CHECK(is_bound ? 1 == crossings : crossings > 60);
        machine_fini(&machine);
    }
}

/** Check the peer and the number of symbols of the only transfer with `opcode` in `round`. */
static void check_transfer(const cartneigh_program_t *program, cartneigh_opcode_t opcode, int round,
                           int expected_peer, size_t expected_symbols)
{
    size_t bytes = 0;
    CHECK(1 == count_instructions(program, opcode, round, &bytes));
    CHECK(expected_symbols * sizeof(symbol_t) == bytes);
    for (int i = 0; i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        CHECK(instruction->opcode != opcode || instruction->round != round
              || instruction->peer == expected_peer);
    }
}

static void cyclic_shift_matches_its_documented_example(void)
{
    const int factors[] = {5}, peers[] = {1, 2, 4};
    const size_t line_counts[] = {1, 2, 1};
    machine_t machine;
    init_uniform(&machine, 5, 1);
    machine.problem.ordering = CARTNEIGH_ANY_ORDER;
    for (int is_gather = 0; is_gather <= 1; is_gather++) {
        machine.problem.collective = is_gather ? CARTNEIGH_ALLGATHERV : CARTNEIGH_ALLREDUCE;
        machine.problem.bytes = (is_gather ? 5 : 1) * sizeof(symbol_t);
        const cartneigh_dense_decision_t decision
            = create_single_ported_decision(factors, 1, is_gather);
        machine.decision = &decision;
        machine_run(&machine);
        for (int round = 0; round < 3; round++) {
            check_transfer(&machine.plans[0].last, CARTNEIGH_OP_RECEIVE, round, peers[round],
                           is_gather ? line_counts[round] : 1);
        }
    }
    machine_fini(&machine);
}

static void selected_algorithm_has_the_minimum_predicted_time(void)
{
    int selection_counts[CARTNEIGH_DENSE_ALGORITHM_COUNT] = {};
    for (unsigned iteration = 0; iteration < 400; iteration++) {
        machine_t machine;
        set_seed(iteration);
        const int node_count = get_random_int(1, 24);
        init_uniform(&machine, node_count, get_random_int(1 == node_count ? 2 : 1, 8));
        cartneigh_problem_t *problem = &machine.problem;
        problem->collective = iteration % 2 ? CARTNEIGH_ALLREDUCE
                                            : get_random_int(0, CARTNEIGH_COLLECTIVE_COUNT - 1);
        problem->bytes = (sizeof(symbol_t) << get_random_int(0, 14)) * (size_t) machine.rank_count;
        /* A decision is for the greatest length of the size class. */
        cartneigh_problem_get_size_class(problem, &problem->bytes);
        machine.tuning.shared_cores = get_random_int(0, 1);

        const cartneigh_cluster_t cluster = {&machine.nodes, NULL, &machine.tuning, 0};
        cartneigh_dense_decision_t selected, forced;
        cartneigh_cluster_decide(&selected, &cluster, problem);
        selection_counts[selected.factorization.algorithm]++;
        for (int algorithm = 1; algorithm < CARTNEIGH_DENSE_ALGORITHM_COUNT; algorithm++) {
            if (cartneigh_cluster_try_algorithm(&forced, &cluster, problem, algorithm)) {
                CHECK(
                    cartneigh_dense_algorithm_table[algorithm].is_applicable(problem, node_count));
                CHECK(cartneigh_cluster_predict_time(&selected, &cluster, problem)
                      <= cartneigh_cluster_predict_time(&forced, &cluster, problem));
            }
        }
        machine_fini(&machine);
    }
    for (int algorithm = 1; algorithm < CARTNEIGH_DENSE_ALGORITHM_COUNT; algorithm++) {
        CHECK(selection_counts[algorithm] > 0);
    }
}

static void check_choice(const cartneigh_dense_choice_t *choice, const char *const *expected)
{
    int count = 0;
    for (; NULL != expected[count]; count++) {
        char entry[32];
        CHECK(NULL != choice->values[count] && 0 == strcmp(choice->values[count], expected[count]));
        snprintf(entry, sizeof(entry), " %s: ", expected[count]);
        CHECK(NULL != strstr(choice->help, entry));
    }
    CHECK(NULL == choice->values[count]);
}

static void algorithm_parameters_have_their_documented_values(void)
{
    check_choice(&cartneigh_dense_algorithm_choice,
                 (const char *const[]) {"auto", "short", "medium", "long", "tree", NULL});
    check_choice(&cartneigh_intranode_algorithm_choice,
                 (const char *const[]) {"auto", "slices", "ring", NULL});
}

const case_t dense_cases[]
    = {CASE(cyclic_shift_matches_its_documented_example),
       CASE(selected_algorithm_has_the_minimum_predicted_time),
       CASE(algorithm_parameters_have_their_documented_values),
       CASE(table_1_of_jocksch),
       CASE(figure_6_of_jocksch),
       CASE(figure_7_of_jocksch),
       CASE(figure_8_of_jocksch),
       CASE(two_nonempty_blocks_take_binary_trees),
       CASE(partial_reduce_scatter_in_one_group),
       CASE(only_exact_operations_select_a_partial_reduce_scatter_in_one_group),
       CASE(ranks_share_the_ports_of_a_short_allreduce),
       CASE(port_ranks_have_one_bracketing_with_and_without_shared_memory),
       CASE(sampled_node_counts_up_to_200),
       FULL_CASE(every_node_count_up_to_200),
       CASE(uneven_and_interleaved_nodes),
       CASE(aliases_change_no_result),
       FULL_CASE(aliases_change_no_result_in_many_jobs),
       CASE(user_op_is_applied_in_logarithmic_depth),
       CASE(ranks_share_the_work_of_a_split_user_op),
       CASE(long_whole_vector_needs_memory_for_three_copies),
       CASE(short_calls_without_shared_memory_have_logarithmic_degree),
       CASE(long_calls_without_shared_memory),
       CASE(size_classes_partition_the_lengths),
       CASE(scans_have_one_bracketing_with_and_without_shared_memory),
       CASE(short_scan_sends_from_one_rank_per_node),
       CASE(thousands_of_nodes),
       FULL_CASE(sixteen_thousand_nodes),
       CASE(tree_follows_the_domains),
       CASE(user_op_gets_whole_vector_with_the_bracketing_of_a_split_one),
       {0}};

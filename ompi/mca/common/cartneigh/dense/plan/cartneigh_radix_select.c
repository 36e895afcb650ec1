/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_radix_select.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_port_ranks.h"

#include <math.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { MAX_PORTS = 15 };

/*
 * The time of a user-defined operation is unknown, and may exceed that of all messages. So each
 * avoidable application on the critical path adds this multiple of a candidate's time.
 */
enum { EXCESS_LEVEL_PENALTY = 4 };

typedef struct {
    const cartneigh_problem_t *problem;
    const cartneigh_tuning_t *tuning;
    int node_count;
    double bytes;
    cartneigh_factorization_t *best;
    double best_time;
    int max_port_rank_count; /**< 0 in a search without port ranks */
} search_t;

/** The cost for the busiest node, and the mean over all nodes, in nanoseconds. */
typedef struct {
    int round_count;
    int root_message_count; /**< of a tree; the root pays for only one end of each */
    double max_work, mean_work;
} estimate_t;

static double estimate_work(const cartneigh_costs_t *costs, int messages, double bytes)
{
    return messages * costs->network_message
           + bytes
                 * (costs->network_byte * (1 + costs->contention * (messages - 1))
                    + costs->copy_byte);
}

/**
 * @return the port count p that minimizes a step's time per log(p + 1), with `bytes` per port.
 * @param volume_is_fixed the total volume does not depend on p, so only the overheads count
 */
static int select_port_count(const cartneigh_costs_t *costs, double bytes, bool volume_is_fixed)
{
    int best = 1;
    double best_rate = INFINITY;
    for (int ports = 1; ports <= MAX_PORTS; ports++) {
        const double fixed = volume_is_fixed ? ports * estimate_work(costs, 1, bytes)
                                                   - ports * costs->network_message
                                             : 0;
        const double rate
            = (costs->network_latency + estimate_work(costs, ports, ports * bytes) - fixed)
              / log(ports + 1);
        if (rate < best_rate) {
            best = ports;
            best_rate = rate;
        }
    }
    return best;
}

/** Set the steps and ports of `group`, for `bytes` in total. A `radix` of 0 uses the cost model. */
static void assign_ports(cartneigh_shift_group_t *group, const search_t *search, int radix,
                         double bytes, bool is_scattered)
{
    const cartneigh_ordering_t ordering = search->problem->ordering;
    const bool may_shift
        = is_scattered ? CARTNEIGH_RANK_ORDER != ordering : CARTNEIGH_ANY_ORDER == ordering;
    group->step_count = 0;
    for (long held_count = 1; held_count < group->size;
         held_count *= group->ports[group->step_count++] + 1) {
        const int required = (int) ((group->size - 1) / held_count);
        const int preferred
            = !may_shift || group->size <= radix ? required
              : radix > 0
                  ? radix - 1
                  : select_port_count(&search->tuning->costs,
                                      is_scattered ? bytes * held_count / group->size : bytes,
                                      is_scattered);
        group->ports[group->step_count] = MIN(preferred, required);
    }
}

/** Lines that wrap around are packed, and some ports carry a second prefix sum. */
static double get_volume_factor(const cartneigh_shift_group_t *group)
{
    return group->step_count > 1 ? 1.1 : 1;
}

static void add_round(estimate_t *estimate, double work, bool is_tree)
{
    estimate->round_count++;
    estimate->max_work += work;
    estimate->mean_work += is_tree ? 0 : work;
}

/** Give `group` one step and the best number of port ranks, and add its cost. */
static void assign_port_ranks(cartneigh_shift_group_t *group, const search_t *search,
                              estimate_t *estimate)
{
    const cartneigh_costs_t *costs = &search->tuning->costs;
    double best_work = INFINITY;

    group->step_count = 1;
    group->ports[0] = group->size - 1;
    for (int count = 1; count <= MIN(search->max_port_rank_count, group->size); count++) {
        const int port_count = MIN((group->size + count - 1) / count, group->size - 1);
        /* The owner reads each rank's result, and the ranks share the node's link. */
        const double work = estimate_work(costs, port_count, port_count * search->bytes)
                            + (count - 1) * (costs->node_message + search->bytes * costs->copy_byte)
                            + (count > 1) * (costs->node_message + search->bytes * costs->copy_byte)
                            + (group->size - 1 - port_count) * search->bytes * costs->link_byte;
        if (work < best_work) {
            best_work = work;
            group->port_rank_count = count;
        }
    }
    add_round(estimate, best_work, false);
}

/** Add the cost of cartneigh_cyclic_shift_emit_partial_allreduce(). */
static void add_partial_allreduce_cost(estimate_t *estimate, const search_t *search,
                                       const cartneigh_factorization_t *candidate)
{
    const cartneigh_shift_group_t *group = &candidate->groups[0];
    const int end_step = group->step_count - candidate->reversed_step_count;
    const double line_bytes = get_volume_factor(group) * search->bytes / group->size;
    long held_count = 1, input_line_count = 1;

    for (int s = 0; s < end_step; s++) {
        input_line_count *= group->ports[s] + 1;
    }
    for (int s = 0; s < group->step_count; held_count *= group->ports[s++] + 1) {
        const int ports = group->ports[s];
        const long line_count = MIN(ports * held_count, group->size - held_count);
        const long sum_line_count = line_count + ports * (input_line_count - 1);
        add_round(
            estimate,
            estimate_work(&search->tuning->costs, ports, line_bytes * (double) sum_line_count),
            false);
        if (s >= end_step) {
            add_round(
                estimate,
                estimate_work(&search->tuning->costs, ports, line_bytes * (double) line_count),
                false);
        }
    }
}

static void add_group_cost(estimate_t *estimate, const search_t *search,
                           const cartneigh_shift_group_t *group, double bytes, bool is_scattered,
                           bool is_tree)
{
    const cartneigh_costs_t *costs = &search->tuning->costs;
    const double max_line_bytes = search->problem->max_line_fraction * search->bytes;
    long held_count = 1;
    for (int s = 0; s < group->step_count; held_count *= group->ports[s++] + 1) {
        const int ports = group->ports[s];
        const double line_count = (double) MIN(ports * held_count, group->size - held_count);
        const double volume
            = is_scattered && !is_tree ? bytes * line_count / group->size : ports * bytes;
        const double work = estimate_work(costs, ports, get_volume_factor(group) * volume);
        add_round(estimate, work, is_tree);
        /* A node that holds the longest line sends it on every port. */
        estimate->max_work += fmax(0, estimate_work(costs, ports, ports * max_line_bytes) - work);
        estimate->root_message_count += is_tree ? ports : 0;
    }
}

static double estimate_time(const search_t *search, cartneigh_factorization_t *candidate, int radix)
{
    const cartneigh_costs_t *costs = &search->tuning->costs;
    const cartneigh_collective_t collective = search->problem->collective;
    const cartneigh_collective_traits_t *traits = cartneigh_collective_get_traits(collective);
    const bool is_tree = cartneigh_dense_algorithm_table[candidate->algorithm].has_single_line;
    const int node_count = search->node_count;
    const int pass_count
        = cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_REDUCE_SCATTER)
          + cartneigh_collective_has_phase(collective, CARTNEIGH_INTERNODE_ALLGATHER);
    const double vector_work = estimate_work(costs, 1, search->bytes);
    estimate_t estimate
        = {.mean_work = is_tree ? pass_count * vector_work * (node_count - 1) / node_count : 0};
    double bytes = search->bytes;

    for (int g = 0; g < candidate->group_count; g++) {
        const bool is_scattered = g < candidate->scattered_group_count;
        if (search->max_port_rank_count > 0) {
            assign_port_ranks(&candidate->groups[g], search, &estimate);
            continue;
        }
        if (candidate->reversed_step_count > 0) {
            add_partial_allreduce_cost(&estimate, search, candidate);
            continue;
        }
        assign_ports(&candidate->groups[g], search, radix, bytes, is_scattered && !is_tree);
        for (int pass = 0; pass < (is_scattered ? pass_count : 1); pass++) {
            add_group_cost(&estimate, search, &candidate->groups[g], bytes, is_scattered, is_tree);
        }
        bytes /= is_scattered && !is_tree ? candidate->groups[g].size : 1;
    }
    if (candidate->participant_count < node_count) {
        estimate.round_count += 2;
        estimate.max_work += 2 * vector_work;
        estimate.mean_work
            += 2 * vector_work * (node_count - candidate->participant_count) / node_count;
    }
    if (!is_tree && traits->is_rooted) {
        /* The root exchanges a line with every node. */
        const double work = estimate_work(costs, node_count - 1, search->bytes);
        estimate.round_count++;
        estimate.max_work += work;
        estimate.mean_work += work / node_count;
    }
    const double wait = estimate.round_count * costs->network_latency;
    if (!search->tuning->shared_cores) {
        return wait + estimate.max_work;
    }
    /* A node gets only its share of the cores, but an idle rank costs less than a busy one. */
    return (wait + estimate.mean_work + estimate.max_work) / 2
           - (traits->reduces ? estimate.root_message_count : 0) * costs->network_message / 3;
}

static int get_binary_tree_height(int leaf_count)
{
    return (int) ceil(log2(leaf_count));
}

/** @return how many more applications of the operation are on the critical path than necessary. */
static int count_excess_levels(const search_t *search, const cartneigh_factorization_t *candidate)
{
    int level_count = candidate->participant_count < search->node_count;
    for (int g = 0; g < candidate->group_count; g++) {
        level_count += get_binary_tree_height(candidate->groups[g].size);
    }
    return level_count - get_binary_tree_height(search->node_count);
}

static void evaluate_candidate(search_t *search, cartneigh_factorization_t *candidate, int radix)
{
    const int forced = search->tuning->algorithm;
    /* Another algorithm than the forced one is selected only if no candidate permits that one. */
    const double penalty
        = CARTNEIGH_DENSE_ALGORITHM_AUTO == forced || (int) candidate->algorithm == forced ? 1
                                                                                           : 1e9;
    candidate->time = estimate_time(search, candidate, radix);

    const int excess_level_count = CARTNEIGH_SPLIT_PREDEFINED_OP == search->problem->splitting
                                       ? 0
                                       : count_excess_levels(search, candidate);
    const double time = penalty * (1 + EXCESS_LEVEL_PENALTY * excess_level_count) * candidate->time;
    if (time < search->best_time) {
        search->best_time = time;
        *search->best = *candidate;
    }
}

static bool is_eligible(const search_t *search, cartneigh_dense_algorithm_t algorithm)
{
    const cartneigh_dense_algorithm_info_t *info = &cartneigh_dense_algorithm_table[algorithm];
    const bool divides_slice
        = CARTNEIGH_SCATTER_NO_GROUP != info->scatter_mode && !info->has_single_line;

    /* An indivisible vector has one line, so the estimate for equal lines does not hold for it. */
    if (divides_slice && CARTNEIGH_SPLIT_NEVER == search->problem->splitting
        && (int) algorithm != search->tuning->algorithm) {
        return false;
    }
    return info->is_applicable(search->problem, search->node_count);
}

static cartneigh_scatter_mode_t get_scatter_mode(int scattered_group_count, int group_count)
{
    return 0 == scattered_group_count            ? CARTNEIGH_SCATTER_NO_GROUP
           : scattered_group_count < group_count ? CARTNEIGH_SCATTER_SOME_GROUPS
                                                 : CARTNEIGH_SCATTER_ALL_GROUPS;
}

/** Evaluate the factors in `candidate` under each algorithm and each number of scattered groups. */
static void evaluate_algorithms(search_t *search, cartneigh_factorization_t *candidate, int radix)
{
    if (search->max_port_rank_count > 0) {
        if (candidate->group_count <= CARTNEIGH_MAX_PORT_RANK_GROUPS) {
            evaluate_candidate(search, candidate, radix);
        }
        return;
    }
    for (cartneigh_dense_algorithm_t algorithm = CARTNEIGH_DENSE_ALGORITHM_AUTO + 1;
         algorithm < CARTNEIGH_DENSE_ALGORITHM_COUNT; algorithm++) {
        if (!is_eligible(search, algorithm)) {
            continue;
        }
        candidate->algorithm = algorithm;
        for (int count = 0; count <= candidate->group_count; count++) {
            if (cartneigh_dense_algorithm_table[algorithm].scatter_mode
                == get_scatter_mode(count, candidate->group_count)) {
                candidate->scattered_group_count = count;
                evaluate_candidate(search, candidate, radix);
            }
        }
    }
}

/** Factorize `count`: factors up to `radix` in descending order, then the larger primes. */
static void factorize(cartneigh_factorization_t *candidate, int count, int radix)
{
    candidate->participant_count = count;
    candidate->group_count = 0;
    for (int factor = radix; factor > 1; factor--) {
        for (; 0 == count % factor; count /= factor) {
            candidate->groups[candidate->group_count++].size = factor;
        }
    }
    for (int factor = radix + 1; count > 1; factor++) {
        factor = (long) factor * factor > count ? count : factor;
        for (; 0 == count % factor; count /= factor) {
            candidate->groups[candidate->group_count++].size = factor;
        }
    }
}

/** @return the largest number up to `count` that has no prime factor above `radix`. */
static int find_largest_smooth(int count, int radix)
{
    for (;; count--) {
        int cofactor = count;
        for (int factor = 2; factor <= radix; factor++) {
            while (0 == cofactor % factor) {
                cofactor /= factor;
            }
        }
        if (1 == cofactor) {
            return count;
        }
    }
}

static void evaluate_radix(search_t *search, cartneigh_factorization_t *candidate, int radix)
{
    factorize(candidate, search->node_count, radix);
    evaluate_algorithms(search, candidate, radix);
    if (cartneigh_collective_has_phase(search->problem->collective, CARTNEIGH_INTERNODE_ALLREDUCE)
        && candidate->groups[candidate->group_count - 1].size > radix) {
        factorize(candidate, find_largest_smooth(search->node_count, radix), radix);
        evaluate_algorithms(search, candidate, radix);
    }
}

/** Set the steps of `group` from `step` on, before which `held_count` lines are held. */
static void append_uniform_steps(cartneigh_shift_group_t *group, int step, long held_count,
                                 int radix)
{
    for (group->step_count = step; held_count < group->size; held_count *= radix) {
        group->ports[group->step_count++] = (int) MIN(radix - 1, (group->size - 1) / held_count);
    }
}

/** Evaluate one shift whose first steps have one radix, and whose reversed steps have another. */
static void evaluate_partial_allreduces(search_t *search, int forced_radix)
{
    const int min_radix = forced_radix > 0 ? forced_radix : 2;
    const int max_radix = forced_radix > 0 ? forced_radix : MAX_PORTS + 1;
    cartneigh_factorization_t candidate = {.algorithm = CARTNEIGH_DENSE_ALGORITHM_MEDIUM,
                                           .participant_count = search->node_count,
                                           .scattered_group_count = 1,
                                           .group_count = 1,
                                           .groups = {{.size = search->node_count}}};
    cartneigh_shift_group_t *group = &candidate.groups[0];

    for (int first_radix = min_radix; first_radix <= max_radix; first_radix++) {
        int step = 0;
        for (long held_count = first_radix; held_count < group->size; held_count *= first_radix) {
            group->ports[step++] = first_radix - 1;
            for (int radix = min_radix;
                 radix <= max_radix
                 && (radix == min_radix || (radix - 1) * held_count < group->size);
                 radix++) {
                append_uniform_steps(group, step, held_count, radix);
                candidate.reversed_step_count = group->step_count - step;
                evaluate_candidate(search, &candidate, 0);
            }
        }
    }
}

/** Evaluate the factors for each radix, and then one cyclic shift over all nodes. */
static void evaluate_factorizations(search_t *search, cartneigh_factorization_t *candidate,
                                    int forced_radix)
{
    static const int radices[] = {2, 3, 4, 6, 8, 12, MAX_PORTS + 1};

    for (size_t i = 0; i < (forced_radix > 0 ? 1 : sizeof(radices) / sizeof(radices[0])); i++) {
        evaluate_radix(search, candidate,
                       forced_radix > 0 ? forced_radix : MIN(radices[i], search->node_count));
        if (radices[i] >= search->node_count) {
            break;
        }
    }
    candidate->participant_count = candidate->groups[0].size = search->node_count;
    candidate->group_count = 1;
    evaluate_algorithms(search, candidate, forced_radix);
}

void cartneigh_factorize_single_ported(cartneigh_factorization_t *factorization,
                                       int participant_count, bool is_scattered)
{
    *factorization = (cartneigh_factorization_t) {};
    factorize(factorization, participant_count, 2);
    factorization->scattered_group_count = is_scattered ? factorization->group_count : 0;
    for (int g = 0; g < factorization->group_count; g++) {
        append_uniform_steps(&factorization->groups[g], 0, 1, 2);
    }
}

void cartneigh_select_factorization(cartneigh_factorization_t *factorization,
                                    const cartneigh_problem_t *problem,
                                    const cartneigh_tuning_t *tuning, int node_count,
                                    double slice_bytes)
{
    *factorization = (cartneigh_factorization_t) {.algorithm = CARTNEIGH_DENSE_ALGORITHM_NODE,
                                                  .participant_count = 1};
    if (cartneigh_dense_algorithm_table[factorization->algorithm].is_applicable(problem,
                                                                                node_count)) {
        return;
    }
    search_t search = {problem, tuning, node_count, slice_bytes, factorization, INFINITY, 0};
    const int forced_radix = tuning->ports > 0 ? MIN(tuning->ports, node_count - 1) + 1 : 0;

    evaluate_factorizations(&search, &(cartneigh_factorization_t) {}, forced_radix);
    if (CARTNEIGH_ANY_ORDER == problem->ordering
        && is_eligible(&search, CARTNEIGH_DENSE_ALGORITHM_MEDIUM)) {
        evaluate_partial_allreduces(&search, forced_radix);
    }
}

bool cartneigh_select_port_ranks(cartneigh_factorization_t *factorization,
                                 const cartneigh_problem_t *problem,
                                 const cartneigh_tuning_t *tuning, int node_count,
                                 double slice_bytes, int max_port_rank_count)
{
    constexpr cartneigh_dense_algorithm_t algorithm = CARTNEIGH_DENSE_ALGORITHM_SHORT;
    search_t search
        = {problem, tuning, node_count, slice_bytes, factorization, INFINITY, max_port_rank_count};

    if (max_port_rank_count < 2 || tuning->ports > 0 || !is_eligible(&search, algorithm)
        || (CARTNEIGH_DENSE_ALGORITHM_AUTO != tuning->algorithm
            && algorithm != tuning->algorithm)) {
        return false;
    }
    evaluate_factorizations(&search, &(cartneigh_factorization_t) {.algorithm = algorithm}, 0);
    return true;
}

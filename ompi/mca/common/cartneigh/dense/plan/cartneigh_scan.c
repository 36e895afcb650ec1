/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_scan.h"

#include <stdlib.h>

enum { PREFIX_SLOT, CARRY_SLOT };

static const cartneigh_interval_t vector = {0, 1};
static const cartneigh_address_t input = {.space = CARTNEIGH_DENSE_SPACE_INPUT},
                                 output = {.space = CARTNEIGH_DENSE_SPACE_OUTPUT};
/** The prefix over no ranks. */
static const cartneigh_address_t empty = {.space = -1};

typedef struct {
    cartneigh_builder_t *builder;
    const cartneigh_dense_decision_t *decision;
    int rank, local_rank;
    cartneigh_int_array_t last_ranks; /**< of each run */
    int run, first_rank, last_rank;   /**< this rank's run */
    int group_size;
    bool uses_carry;
    /** The partial results alternate between these, so the fast path's work space suffices. */
    cartneigh_address_t temporaries[2];
} scan_t;

static bool is_empty(cartneigh_address_t address)
{
    return address.space < 0;
}

static bool is_in_run(const scan_t *scan, int rank)
{
    return rank >= scan->first_rank && rank <= scan->last_rank;
}

static cartneigh_address_t allocate_vector(const scan_t *scan)
{
    return cartneigh_builder_allocate_work(scan->builder, vector);
}

/** @return the temporary that is not `operand`. */
static cartneigh_address_t get_temporary(scan_t *scan, cartneigh_address_t operand)
{
    cartneigh_address_t *temporary
        = &scan->temporaries[cartneigh_address_is_equal(operand, scan->temporaries[0])];
    if (is_empty(*temporary)) {
        *temporary = allocate_vector(scan);
    }
    return *temporary;
}

/**
 * @param target differs from both operands, so that each plan uses the same kernel
 * @return the address of `left` + `right`: `target`, unless one of them is empty.
 */
static cartneigh_address_t reduce_pair(const scan_t *scan, cartneigh_address_t target,
                                       cartneigh_address_t left, cartneigh_address_t right)
{
    if (is_empty(left) || is_empty(right)) {
        return is_empty(left) ? right : left;
    }
    cartneigh_builder_emit_reduce(scan->builder, target, (cartneigh_address_t[]) {left, right}, 2,
                                  1);
    return target;
}

static void send_vector(const scan_t *scan, int peer, cartneigh_address_t source)
{
    scan->builder->is_intranode = is_in_run(scan, peer);
    cartneigh_builder_emit_send(scan->builder, peer, source, 1);
}

/** Wait for a message from `peer`. @return `target`. */
static cartneigh_address_t receive_vector(const scan_t *scan, int peer, cartneigh_address_t target)
{
    scan->builder->is_intranode = is_in_run(scan, peer);
    cartneigh_builder_emit_receive(scan->builder, peer, target, 1);
    cartneigh_builder_await_receives(scan->builder);
    return target;
}

static bool shares_memory(const scan_t *scan, int peer)
{
    return is_in_run(scan, peer) && !scan->decision->uses_p2p;
}

static cartneigh_address_t fetch_vector(const scan_t *scan, int slot, int peer)
{
    return cartneigh_builder_emit_fetch(scan->builder, slot, scan->local_rank + peer - scan->rank,
                                        vector);
}

/** Publish `left` + `right` in `slot` for the ranks in `readers`. @return its address. */
static cartneigh_address_t publish_sum(const scan_t *scan, int slot, cartneigh_interval_t readers,
                                       cartneigh_address_t left, cartneigh_address_t right)
{
    cartneigh_builder_t *builder = scan->builder;

    cartneigh_builder_emit_open(builder, slot, vector);
    const cartneigh_address_t sum
        = reduce_pair(scan, builder->open_instruction.address, left, right);
    cartneigh_interval_map_set(&builder->current, vector, sum);
    for (int reader = readers.begin; reader < readers.end; reader++) {
        cartneigh_builder_add_reader(builder, scan->local_rank + reader - scan->rank, vector);
    }
    cartneigh_builder_emit_publish(builder);
    return sum;
}

/** @return the index of `rank` in its group. The first rank of a run is the last of a group. */
static int get_group_index(const scan_t *scan, int rank)
{
    return (rank - scan->first_rank + scan->group_size - 1) % scan->group_size;
}

/** @return the ranks that read this rank's publication: the rest of the next rank's group. */
static cartneigh_interval_t get_prefix_readers(const scan_t *scan)
{
    const int next = scan->rank + 1;
    const int end = next - get_group_index(scan, next) + scan->group_size;
    return (cartneigh_interval_t) {next, end <= scan->last_rank ? end : scan->last_rank + 1};
}

/**
 * @param receives_to_output a prefix that arrives in a message may be received to the output
 * @return the exclusive prefix of this rank within its run, or within the chain.
 */
static cartneigh_address_t compute_exclusive_prefix(scan_t *scan, bool receives_to_output)
{
    const int chain_start = scan->uses_carry ? scan->first_rank : 0;
    const int group_start = scan->rank == scan->first_rank
                                ? scan->rank
                                : scan->rank - get_group_index(scan, scan->rank);
    cartneigh_address_t prefix = empty;

    for (int peer = group_start - (group_start > chain_start); peer < scan->rank; peer++) {
        const cartneigh_address_t value
            = shares_memory(scan, peer)
                  ? fetch_vector(scan, PREFIX_SLOT, peer)
                  : receive_vector(scan, peer, receives_to_output ? output : allocate_vector(scan));
        prefix = is_empty(prefix) ? value
                                  : reduce_pair(scan, get_temporary(scan, prefix), prefix, value);
    }
    return prefix;
}

/** For the last rank of a run with the sum `total`. @return the sum over the earlier runs. */
static cartneigh_address_t exchange_totals(const scan_t *scan, cartneigh_address_t total)
{
    const int *peers = scan->last_ranks.data, run = scan->run, run_count = scan->last_ranks.count;
    cartneigh_address_t carry = empty;

    /* Before each round, `carry` is the sum over the previous `distance` - 1 runs. */
    for (int distance = 1; distance < run_count; distance *= 2, scan->builder->round++) {
        if (run + distance < run_count) {
            send_vector(scan, peers[run + distance],
                        is_empty(carry) ? total
                                        : reduce_pair(scan, allocate_vector(scan), carry, total));
        }
        if (run >= distance) {
            const cartneigh_address_t received
                = receive_vector(scan, peers[run - distance], allocate_vector(scan));
            carry = is_empty(carry) ? received
                                    : reduce_pair(scan, allocate_vector(scan), received, carry);
        }
    }
    return carry;
}

/** @param total that of the run, on its last rank. @return the carry of the run. */
static cartneigh_address_t obtain_carry(const scan_t *scan, cartneigh_address_t total)
{
    if (scan->rank != scan->last_rank) {
        return 0 == scan->run ? empty
               : scan->decision->uses_p2p
                   ? receive_vector(scan, scan->last_rank, allocate_vector(scan))
                   : fetch_vector(scan, CARRY_SLOT, scan->last_rank);
    }
    const cartneigh_address_t carry = exchange_totals(scan, total);
    if (is_empty(carry) || scan->first_rank == scan->rank) {
        return carry;
    }
    if (!scan->decision->uses_p2p) {
        return publish_sum(scan, CARRY_SLOT, (cartneigh_interval_t) {scan->first_rank, scan->rank},
                           empty, carry);
    }
    for (int peer = scan->first_rank; peer < scan->rank; peer++) {
        send_vector(scan, peer, carry);
    }
    return carry;
}

static void emit_stages(scan_t *scan, int rank_count, bool is_inclusive)
{
    const bool uses_carry = scan->uses_carry;
    const bool gets_carry = uses_carry && scan->run > 0;
    const bool has_successor = scan->rank + 1 < rank_count;
    const bool ends_group = 0 == get_group_index(scan, scan->rank + 1);
    const bool publishes = shares_memory(scan, scan->rank + 1);
    /* A user-defined operation works in place, so copy its operand while the prefix is pending. */
    const bool accumulates = scan->builder->may_accumulate && scan->decision->uses_p2p
                             && is_inclusive && !gets_carry && scan->rank > 0;

    if (accumulates) {
        cartneigh_builder_emit_copy(scan->builder, output, input, 1);
    } else if (publishes && !ends_group) {
        publish_sum(scan, PREFIX_SLOT, get_prefix_readers(scan), empty, input);
    }
    const cartneigh_address_t exclusive = compute_exclusive_prefix(
        scan, !is_inclusive && !gets_carry && !(scan->builder->in_place && has_successor));
    cartneigh_address_t inclusive = input;
    if (accumulates) {
        cartneigh_builder_emit_consuming_reduce(scan->builder, output, exclusive, 1);
        inclusive = output;
    } else if (publishes && ends_group) {
        inclusive = publish_sum(scan, PREFIX_SLOT, get_prefix_readers(scan), exclusive, input);
    } else if (!is_empty(exclusive) && (is_inclusive || (has_successor && !publishes))) {
        inclusive = reduce_pair(
            scan, is_inclusive && !gets_carry ? output : get_temporary(scan, exclusive), exclusive,
            input);
    }
    if (has_successor && !publishes && (!uses_carry || scan->rank < scan->last_rank)) {
        send_vector(scan, scan->rank + 1, inclusive);
    }
    const cartneigh_address_t carry = uses_carry ? obtain_carry(scan, inclusive) : empty;
    const cartneigh_address_t result
        = reduce_pair(scan, output, carry, is_inclusive ? inclusive : exclusive);
    if (!is_empty(result)) {
        cartneigh_builder_emit_copy(scan->builder, output, result, 1);
    }
}

void cartneigh_scan_emit(cartneigh_builder_t *builder, const cartneigh_dense_decision_t *decision,
                         const cartneigh_node_map_t *nodes, int rank, bool is_inclusive)
{
    const int *node_of_rank = nodes->node_of_rank;
    scan_t scan = {.builder = builder,
                   .decision = decision,
                   .rank = rank,
                   .group_size = decision->uses_p2p ? 1 : decision->scan.group_size,
                   .temporaries = {empty, empty}};

    for (int peer = 0; peer < nodes->rank_count; peer++) {
        scan.local_rank += peer < rank && node_of_rank[peer] == node_of_rank[rank];
        if (peer + 1 == nodes->rank_count || node_of_rank[peer + 1] != node_of_rank[peer]) {
            CARTNEIGH_PUSH(scan.last_ranks, peer);
            scan.run += peer < rank;
            scan.first_rank = peer < rank ? peer + 1 : scan.first_rank;
        }
    }
    builder->allocation_failed |= scan.last_ranks.allocation_failed;
    if (!scan.last_ranks.allocation_failed && scan.run < scan.last_ranks.count) {
        scan.last_rank = scan.last_ranks.data[scan.run];
        scan.uses_carry = cartneigh_scan_uses_carry(decision, scan.last_ranks.count);
        emit_stages(&scan, nodes->rank_count, is_inclusive);
    }
    free(scan.last_ranks.data);
}

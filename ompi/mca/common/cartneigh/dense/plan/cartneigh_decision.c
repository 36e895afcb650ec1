/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"

#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
    /* The active chunks should fit a core's private cache. For an allreduce of 64 KiB and more on
     * one node, chunks of 16 to 256 KiB were tried; memcpy() and the reduction kernel dominate. */
    TWO_RANK_CHUNK_BYTES = 128 * 1024,
    INTRANODE_CHUNK_BYTES = 256 * 1024,
    /* Chunks of 128 KiB to 1 MiB were tried for an allreduce on 4 nodes of 8 ranks, as were 1 to 8
     * slices and each algorithm; the intranode stages dominate. */
    INTERNODE_CHUNK_BYTES = 512 * 1024,
    /* Where pipelining gains nothing, chunks only bound the temporary memory. */
    UNPIPELINED_CHUNK_BYTES = 4 * 1024 * 1024,
    /* An allgather with one rank per node packs lines up to this mean size into one message. */
    MAX_PACKED_LINE_BYTES = 112 * 1024,
    /* Per block and chunk, so that the copies do not become too short in a large job. */
    MIN_BLOCK_CHUNK_BYTES = 4 * 1024,
    /* The total that one rank reads, up to which each rank reduces the whole vector. */
    MAX_REDUNDANT_BYTES = 2 * 1024,
    /* Likewise for the vector of two ranks, whose alternative has a second synchronization. */
    MAX_TWO_RANK_REDUNDANT_BYTES = 4 * 1024,
    /* With a single owner no rank but the root of a reduce waits, which on shared cores saves a
     * time slice of every rank per call. */
    MAX_SHARED_CORES_UNSLICED_REDUCE_BYTES = 8 * 1024,
    /* A longer vector that cannot be split bypasses shared memory, which it may not fit: a message
     * saves a copy, and needs no spill area. */
    MAX_SHARED_WHOLE_VECTOR_BYTES = 1024 * 1024,
    /* From this chunk size on, all ranks of a node share the work of a user-defined operation,
     * although each then sends internode messages. */
    MIN_INTERNODE_USER_OP_SLICED_BYTES = 16 * 1024,
};

/* Thresholds for point-to-point messages inside a node. */
enum {
    /* The total of a node's operands, up to which they are forwarded instead of sent directly. */
    MAX_CONCATENATED_BYTES = 16 * 1024,
    /* Up to this length, fewer rounds are worth more than less data. */
    MAX_P2P_REDUNDANT_BYTES = 8 * 1024,
    /* On shared cores, up to this length fewer messages are worth more than less data. */
    MAX_P2P_TREE_BYTES = 64 * 1024,
    /* A slice of a reduction with a fixed bracketing costs a message from each rank. */
    MIN_P2P_SLICE_BYTES = 1024,
    MIN_P2P_SHARED_CORES_SLICE_BYTES = 16 * 1024,
    /* On shared cores each level of a tree waits for a time slice of every rank. */
    SHARED_CORES_TREE_RADIX = 4,
    /* For short vectors, whose copies are negligible, this radix was a quarter faster on 48 ranks.
     */
    SHARED_CORES_WIDE_TREE_RADIX = 16,
    MAX_WIDE_TREE_BYTES = 1024,
    /* Packing a longer block costs more than a message of its own. */
    MAX_P2P_PACKED_BLOCK_BYTES = 16 * 1024,
};

/* Thresholds for scans. */
enum {
    /* A carry costs each rank a second reduction; longer vectors take the pipelined chain. */
    MAX_CARRY_BYTES = 16 * 1024,
    /* For a longer vector that cannot be split, nothing is pipelined and a message saves copies. */
    MAX_SHARED_WHOLE_SCAN_BYTES = 64 * 1024,
    /* The work in a group is quadratic in its size. */
    MAX_SCAN_GROUP_SIZE = 8,
    MAX_SCAN_GROUP_SIZE_ON_SHARED_CORES = 4,
};

/** The exceptions that apply if each node has one rank, so that there is no intranode stage. */
typedef struct {
    size_t chunk_limit;                /**< replaces the general limit, unless it is 0 */
    size_t max_packed_line_bytes;      /**< longer lines are sent one by one */
    size_t max_fragmented_chunk_bytes; /**< longer chunks are not sent as eager fragments */
} single_rank_limits_t;

static single_rank_limits_t get_single_rank_limits(const cartneigh_problem_t *problem,
                                                   const cartneigh_tuning_t *tuning, int node_count,
                                                   int max_node_size)
{
    single_rank_limits_t limits = {0, SIZE_MAX, SIZE_MAX};

    if (max_node_size > 1) {
        return limits;
    }
    if (cartneigh_collective_gathers(problem->collective)) {
        /* In a single chunk, the blocks go from user buffer to user buffer. */
        limits.chunk_limit = SIZE_MAX;
        limits.max_packed_line_bytes = MAX_PACKED_LINE_BYTES;
    } else if (!cartneigh_collective_reduces(problem->collective)) {
        /* Between two nodes nothing is forwarded. One message for the data was tried for a bcast of
         * 400 KiB to 1 MiB on 2 nodes, and is used above 512 KiB. */
        limits.chunk_limit = 2 == node_count ? UNPIPELINED_CHUNK_BYTES : 0;
        limits.max_fragmented_chunk_bytes = INTERNODE_CHUNK_BYTES;
    } else if (0 == tuning->costs.eager_bytes) {
        /* With RDMA there is no rendezvous cost for short chunks to avoid. */
        limits.chunk_limit = UNPIPELINED_CHUNK_BYTES;
    }
    return limits;
}

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static size_t get_chunk_limit(const cartneigh_problem_t *problem, const cartneigh_tuning_t *tuning,
                              int rank_count, int node_count, int max_node_size,
                              const single_rank_limits_t *single_rank)
{
    if (cartneigh_is_short_bcast(problem) || CARTNEIGH_SPLIT_NEVER == problem->splitting
        || (CARTNEIGH_SPLIT_USER_OP == problem->splitting
            && cartneigh_collective_has_blocks(problem->collective))) {
        return SIZE_MAX;
    }
    if (tuning->chunk_bytes > 0) {
        return (size_t) tuning->chunk_bytes;
    }
    if (single_rank->chunk_limit > 0) {
        return single_rank->chunk_limit;
    }
    const size_t limit = node_count > 1      ? INTERNODE_CHUNK_BYTES
                         : max_node_size > 2 ? INTRANODE_CHUNK_BYTES
                                             : TWO_RANK_CHUNK_BYTES;
    if (cartneigh_collective_gathers(problem->collective) && 1 == node_count) {
        return limit * (size_t) MIN(max_node_size, cartneigh_tuning_get_fan_in(tuning));
    }
    return cartneigh_collective_has_blocks(problem->collective)
               ? MAX(limit, (size_t) rank_count * MIN_BLOCK_CHUNK_BYTES)
               : limit;
}

/** More slices parallelize the owners' work, but each adds a fetch per rank, and messages. */
static int count_slices(size_t chunk_bytes, const cartneigh_problem_t *problem,
                        const cartneigh_tuning_t *tuning, int node_count, int max_node_size)
{
    const cartneigh_costs_t *costs = &tuning->costs;
    const int fan_in = cartneigh_tuning_get_fan_in(tuning), max_count = MIN(max_node_size, fan_in);
    const cartneigh_collective_traits_t *traits
        = cartneigh_collective_get_traits(problem->collective);
    const bool is_gather = cartneigh_collective_gathers(problem->collective);
    if (CARTNEIGH_RANKS_ROOT == traits->input_ranks
        || CARTNEIGH_SPLIT_NEVER == problem->splitting) {
        return 1;
    }
    if (1 == node_count && CARTNEIGH_RANKS_ROOT == traits->output_ranks
        && (max_node_size <= 3
            || (tuning->shared_cores && chunk_bytes <= MAX_SHARED_CORES_UNSLICED_REDUCE_BYTES))) {
        return 1;
    }
    if (CARTNEIGH_SPLIT_USER_OP == problem->splitting
        && (1 == node_count || chunk_bytes >= MIN_INTERNODE_USER_OP_SLICED_BYTES)) {
        return max_count;
    }
    const double bytes = (double) chunk_bytes;
    const double work
        = is_gather ? 2 * bytes * costs->copy_byte : max_node_size * bytes * costs->copy_byte;
    const double network = node_count > 1 ? bytes * cartneigh_costs_get_rank_byte_cost(costs) : 0;
    const double slice_cost
        = costs->node_message / 2
          + (node_count > 1 ? costs->network_message : 0) * (tuning->shared_cores ? 2 : 0.25);
    int slice_count = 1;
    while (slice_count < max_count
           && slice_count * (slice_count + 1) * slice_cost < work + network) {
        slice_count++;
    }
    /* With one slice per block, no block is gathered to an owner or distributed by one. */
    if (1 == node_count && cartneigh_collective_has_blocks(problem->collective)
        && 4 * slice_count >= max_count) {
        return max_count;
    }
    return is_gather ? MAX(slice_count, (int) divide_up((size_t) max_node_size, (size_t) fan_in))
                     : slice_count;
}

static cartneigh_intranode_algorithm_t
select_intranode_algorithm(size_t chunk_bytes, int fan_in, const cartneigh_problem_t *problem,
                           const cartneigh_tuning_t *tuning, int node_count, int max_node_size)
{
    /* The ring copies least, but serializes its ranks. On 4 nodes of 8 it measured slower. */
    if (CARTNEIGH_INTRANODE_RING == tuning->intranode_algorithm
        && CARTNEIGH_SPLIT_PREDEFINED_OP == problem->splitting
        && CARTNEIGH_RANK_ORDER != problem->ordering && max_node_size <= CARTNEIGH_SLOT_COUNT) {
        return CARTNEIGH_INTRANODE_RING;
    }
    const bool is_redundant
        = CARTNEIGH_INTRANODE_AUTO == tuning->intranode_algorithm && 1 == node_count
          && cartneigh_collective_has_phase(problem->collective, CARTNEIGH_INTERNODE_ALLREDUCE)
          && max_node_size <= fan_in && CARTNEIGH_SPLIT_USER_OP != problem->splitting
          && (2 == max_node_size
              || (size_t) max_node_size * MAX(chunk_bytes, 128) <= MAX_REDUNDANT_BYTES);
    return is_redundant ? CARTNEIGH_INTRANODE_REDUNDANT : CARTNEIGH_INTRANODE_SLICES;
}

/**
 * The ranks publish their operands, each owner reads its slice, and each rank copies its output.
 */
static double estimate_intranode_time(const cartneigh_dense_decision_t *decision,
                                      const cartneigh_problem_t *problem, size_t chunk_bytes,
                                      const cartneigh_costs_t *costs, int rank_count,
                                      int max_node_size)
{
    const int source_count = cartneigh_collective_reduces(problem->collective) ? max_node_size : 1;
    const double copy_time = (double) chunk_bytes * costs->copy_byte;
    const double fetch_time = costs->node_message / 2;

    if (1 == max_node_size) {
        return 0;
    }
    if (CARTNEIGH_INTRANODE_REDUNDANT == decision->intranode_algorithm) {
        return source_count * copy_time + (source_count - 1) * fetch_time;
    }
    const double publish_time = source_count > 1 ? copy_time : 0;
    const double output_time
        = cartneigh_collective_scatters(problem->collective) ? copy_time / rank_count : copy_time;
    return publish_time + source_count * copy_time / decision->slice_count + output_time
           + (source_count - 1 + decision->slice_count) * fetch_time;
}

/**
 * Choose the groups of nodes for a user-defined operation from the whole vector alone, each with a
 * single step. The bracketing then does not depend on `problem->splitting`.
 */
static void factorize_for_user_op(cartneigh_factorization_t *factorization,
                                  const cartneigh_problem_t *problem,
                                  const cartneigh_tuning_t *tuning, int node_count)
{
    cartneigh_problem_t whole = *problem;

    whole.splitting = CARTNEIGH_SPLIT_NEVER;
    whole.ordering = CARTNEIGH_RANK_ORDER;
    if (cartneigh_collective_scatters(problem->collective)) {
        whole.collective = CARTNEIGH_REDUCE;
    }
    cartneigh_select_factorization(factorization, &whole, tuning, node_count,
                                   (double) problem->bytes);
    if (node_count > 1 && CARTNEIGH_SPLIT_USER_OP == problem->splitting
        && (CARTNEIGH_DENSE_ALGORITHM_AUTO == tuning->algorithm
            || cartneigh_collective_has_blocks(problem->collective))) {
        factorization->scattered_group_count = factorization->group_count;
        factorization->algorithm = CARTNEIGH_DENSE_ALGORITHM_LONG;
    }
}

/** @return the slices of a single node's chunk of `chunk_bytes`, with point-to-point messages. */
static int count_p2p_slices(size_t chunk_bytes, const cartneigh_problem_t *problem,
                            const cartneigh_tuning_t *tuning, int node_size,
                            bool minimizes_messages)
{
    const cartneigh_collective_traits_t *traits
        = cartneigh_collective_get_traits(problem->collective);

    if (traits->is_rooted && (CARTNEIGH_ANY_ORDER == problem->ordering || node_size <= 3)) {
        return 1;
    }
    if (CARTNEIGH_ANY_ORDER == problem->ordering) {
        return minimizes_messages
                       && (CARTNEIGH_NO_BLOCKS == traits->block_mode
                           || chunk_bytes <= MAX_P2P_TREE_BYTES)
                   ? 1
                   : node_size;
    }
    const size_t slice_count
        = chunk_bytes
          / (minimizes_messages ? MIN_P2P_SHARED_CORES_SLICE_BYTES : MIN_P2P_SLICE_BYTES);
    return 2 == node_size
               ? 2
               : (int) MAX(1, MIN(slice_count,
                                  (size_t) MIN(node_size, cartneigh_tuning_get_fan_in(tuning))));
}

/**
 * Adapt `decision` to point-to-point messages inside the node, without changing its bracketing. The
 * slices can change only if no other node has an owner for them.
 */
static void adapt_to_p2p(cartneigh_dense_decision_t *decision, size_t chunk_bytes,
                         const cartneigh_problem_t *problem, const cartneigh_tuning_t *tuning,
                         int node_count, int max_node_size)
{
    /* On shared cores the time is the sum over all ranks, so a tree beats fewer rounds. */
    const bool minimizes_messages = tuning->shared_cores && max_node_size > 2;
    const bool is_short = chunk_bytes <= MAX_WIDE_TREE_BYTES || cartneigh_is_short_bcast(problem);

    decision->exchanges_halves = false;
    decision->p2p_tree_radix = !minimizes_messages ? 2
                               : is_short          ? SHARED_CORES_WIDE_TREE_RADIX
                                                   : SHARED_CORES_TREE_RADIX;
    /*
     * For NaNs and signed zeros, a vectorized operation may differ from its scalar remainder loop.
     * Other slices would move the remainders if they are not aligned, as with blocks.
     */
    const bool keeps_slices = CARTNEIGH_ANY_ORDER != problem->ordering
                              && cartneigh_collective_has_blocks(problem->collective);
    if (keeps_slices || CARTNEIGH_SPLIT_PREDEFINED_OP != problem->splitting
        || CARTNEIGH_INTRANODE_RING == decision->intranode_algorithm) {
        return;
    }
    decision->concatenates_operands
        = CARTNEIGH_ANY_ORDER != problem->ordering && max_node_size > 2
          && chunk_bytes <= MAX_CONCATENATED_BYTES / (size_t) max_node_size
          && (1 == node_count || 1 == decision->slice_count);
    if (node_count > 1) {
        return;
    }
    const bool is_redundant
        = cartneigh_collective_has_phase(problem->collective, CARTNEIGH_INTERNODE_ALLREDUCE)
          && !minimizes_messages
          && (CARTNEIGH_ANY_ORDER == problem->ordering || 2 == max_node_size
                  ? chunk_bytes <= MAX_P2P_REDUNDANT_BYTES
                  : decision->concatenates_operands);
    decision->intranode_algorithm
        = is_redundant ? CARTNEIGH_INTRANODE_REDUNDANT : CARTNEIGH_INTRANODE_SLICES;
    decision->slice_count
        = is_redundant || decision->concatenates_operands
              ? 1
              : count_p2p_slices(chunk_bytes, problem, tuning, max_node_size, minimizes_messages);
    /* In recursive doubling on a single chunk, the blocks of a message are contiguous. */
    const bool needs_packing
        = chunk_bytes < problem->bytes || 0 != (max_node_size & (max_node_size - 1));
    decision->sends_single_lines
        = cartneigh_collective_gathers(problem->collective) && needs_packing
          && chunk_bytes / (size_t) max_node_size > MAX_P2P_PACKED_BLOCK_BYTES;
}

static void factorize_for_predefined_op(cartneigh_dense_decision_t *decision, size_t chunk_bytes,
                                        const cartneigh_problem_t *problem,
                                        const cartneigh_tuning_t *tuning, int node_count)
{
    cartneigh_tuning_t per_slice = *tuning;
    /* Send directly: a block's source has it in its cache, whereas a forwarder reads memory. */
    if (decision->sends_single_lines && tuning->shared_cores && 0 == tuning->ports) {
        per_slice.ports = node_count - 1;
    }
    /* The slices share the node's link. On shared cores all costs scale alike instead. */
    per_slice.costs.network_byte
        += tuning->shared_cores ? 0 : (decision->slice_count - 1) * tuning->costs.link_byte;
    cartneigh_select_factorization(
        &decision->factorization, problem, &per_slice, node_count,
        cartneigh_is_short_bcast(problem) ? 1 : (double) chunk_bytes / decision->slice_count);
}

/** Replace the slices of `decision` by a single one with port ranks, if that is faster. */
static void try_port_ranks(cartneigh_dense_decision_t *decision, size_t chunk_bytes,
                           const cartneigh_problem_t *problem, const cartneigh_tuning_t *tuning,
                           int rank_count, int node_count, int min_node_size, int max_node_size)
{
    cartneigh_dense_decision_t candidate = *decision;

    candidate.slice_count = 1;
    /* On shared cores no ranks send at the same time. The ring needs all slots. */
    if (!tuning->shared_cores && CARTNEIGH_INTRANODE_SLICES == decision->intranode_algorithm
        && cartneigh_select_port_ranks(&candidate.factorization, problem, tuning, node_count,
                                       (double) chunk_bytes, MIN(min_node_size, decision->fan_in))
        && cartneigh_dense_decision_predict_time(&candidate, problem, &tuning->costs, rank_count,
                                                 max_node_size)
               < cartneigh_dense_decision_predict_time(decision, problem, &tuning->costs,
                                                       rank_count, max_node_size)) {
        *decision = candidate;
    }
}

static bool needs_p2p(const cartneigh_problem_t *problem, size_t max_shared_whole_bytes)
{
    return problem->lacks_shared_memory
           || (CARTNEIGH_SPLIT_NEVER == problem->splitting
               && problem->bytes > max_shared_whole_bytes);
}

/** Nothing that determines the bracketing depends on `problem->lacks_shared_memory`. */
static void decide_scan(cartneigh_dense_decision_t *decision, const cartneigh_problem_t *problem,
                        const cartneigh_tuning_t *tuning, int rank_count, int node_count,
                        int max_node_size)
{
    const cartneigh_costs_t *costs = &tuning->costs;
    /* The time of a user-defined operation is unknown, so it is not applied redundantly. */
    const size_t max_group_size
        = CARTNEIGH_SPLIT_PREDEFINED_OP != problem->splitting
              ? 1
              : (size_t) MIN(tuning->shared_cores ? MAX_SCAN_GROUP_SIZE_ON_SHARED_CORES
                                                  : MAX_SCAN_GROUP_SIZE,
                             cartneigh_tuning_get_fan_in(tuning));

    *decision = (cartneigh_dense_decision_t) {
        .max_chunk_bytes = get_chunk_limit(problem, tuning, rank_count, node_count, max_node_size,
                                           &(single_rank_limits_t) {}),
        .slice_count = 1,
        .eager_bytes = costs->eager_bytes,
        .uses_p2p = needs_p2p(problem, MAX_SHARED_WHOLE_SCAN_BYTES),
        .factorization = {.algorithm = 1 == node_count ? CARTNEIGH_DENSE_ALGORITHM_NODE
                                                       : CARTNEIGH_DENSE_ALGORITHM_PREFIX,
                          .participant_count = node_count},
        .scan
        = {.group_size = (int) MAX(1, MIN(max_group_size, MAX_REDUNDANT_BYTES / problem->bytes)),
           /* On shared cores the time is the sum over all ranks, and a chain has the least. */
           .permits_carry = !tuning->shared_cores && problem->bytes <= MAX_CARRY_BYTES}};

    const bool uses_doubling = cartneigh_scan_uses_carry(decision, node_count);
    int round_count = 0;
    for (int span = 1; span < node_count; span = uses_doubling ? 2 * span : span + 1) {
        round_count++;
    }
    decision->factorization.time
        = round_count
          * (costs->network_latency + costs->network_message
             + costs->network_byte * (double) MIN(problem->bytes, decision->max_chunk_bytes));
}

void cartneigh_dense_decision_init(cartneigh_dense_decision_t *decision,
                                   const cartneigh_problem_t *requested,
                                   const cartneigh_tuning_t *tuning, int rank_count, int node_count,
                                   int min_node_size, int max_node_size)
{
    cartneigh_problem_t longest = *requested;
    const cartneigh_problem_t *problem = &longest;
    cartneigh_problem_get_size_class(requested, &longest.bytes);
    longest.unit_bytes = 1;
    if (cartneigh_collective_is_scan(problem->collective)) {
        decide_scan(decision, problem, tuning, rank_count, node_count, max_node_size);
        return;
    }

    const bool is_user_op = CARTNEIGH_SPLIT_PREDEFINED_OP != problem->splitting;
    const single_rank_limits_t single_rank
        = get_single_rank_limits(problem, tuning, node_count, max_node_size);
    decision->max_chunk_bytes
        = get_chunk_limit(problem, tuning, rank_count, node_count, max_node_size, &single_rank);
    const size_t chunk_bytes
        = cartneigh_problem_get_chunking(problem, decision->max_chunk_bytes).bytes;

    /* The time of a user-defined operation is unknown, so a rank applies it once per level. */
    decision->fan_in = is_user_op ? 2 : cartneigh_tuning_get_fan_in(tuning);
    decision->slice_count = count_slices(chunk_bytes, problem, tuning, node_count, max_node_size);
    decision->intranode_algorithm = select_intranode_algorithm(
        chunk_bytes, decision->fan_in, problem, tuning, node_count, max_node_size);
    decision->exchanges_halves = CARTNEIGH_INTRANODE_REDUNDANT == decision->intranode_algorithm
                                 && !is_user_op && 2 == max_node_size
                                 && chunk_bytes > MAX_TWO_RANK_REDUNDANT_BYTES;
    if (decision->exchanges_halves) {
        decision->intranode_algorithm = CARTNEIGH_INTRANODE_SLICES;
        decision->slice_count = 2;
    }
    decision->ignores_domains
        = 2 == max_node_size || CARTNEIGH_INTRANODE_REDUNDANT == decision->intranode_algorithm;
    decision->sends_single_lines
        = chunk_bytes / (size_t) node_count > single_rank.max_packed_line_bytes;
    /* Of many eager fragments most arrive before their receives, which costs another copy. */
    const bool sends_whole_messages = decision->sends_single_lines
                                      || chunk_bytes > single_rank.max_fragmented_chunk_bytes
                                      || cartneigh_is_short_bcast(problem);
    decision->eager_bytes = sends_whole_messages ? 0 : tuning->costs.eager_bytes;

    if (is_user_op) {
        factorize_for_user_op(&decision->factorization, problem, tuning, node_count);
    } else {
        factorize_for_predefined_op(decision, chunk_bytes, problem, tuning, node_count);
        try_port_ranks(decision, chunk_bytes, problem, tuning, rank_count, node_count,
                       min_node_size, max_node_size);
    }

    decision->concatenates_operands = false;
    decision->uses_p2p = needs_p2p(problem, MAX_SHARED_WHOLE_VECTOR_BYTES);
    if (decision->uses_p2p) {
        adapt_to_p2p(decision, chunk_bytes, problem, tuning, node_count, max_node_size);
    }
}

double cartneigh_dense_decision_predict_time(const cartneigh_dense_decision_t *decision,
                                             const cartneigh_problem_t *problem,
                                             const cartneigh_costs_t *costs, int rank_count,
                                             int max_node_size)
{
    const cartneigh_chunking_t chunking
        = cartneigh_problem_get_chunking(problem, decision->max_chunk_bytes);
    return (double) chunking.count
           * (estimate_intranode_time(decision, problem, chunking.bytes, costs, rank_count,
                                      max_node_size)
              + decision->factorization.time);
}

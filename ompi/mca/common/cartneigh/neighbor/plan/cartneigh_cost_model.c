/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A linear cost model. An internode message of n bytes costs
 *
 *   network_message + n * network_byte   (+ 2 * n * copy_byte if it is packed and unpacked)
 *
 * and each internode phase adds network_latency. Forwarded bundles are assumed to have the mean
 * size of this rank's merged ones.
 *
 * Example: `direct` with 8 remote blocks of 100 bytes and the TCP defaults costs
 *
 *   8 * (12000 + 100 * 0.4) + 5000 = 101320 ns.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"

/* Past this, packing a block costs more than the message that it saves, on any network. */
enum { MAX_PACKED_BLOCK = 16 * 1024 };

/* Relative cost added to a bundle's bytes if its receive is posted only after a header arrives. */
#define LATE_RECEIVE_PENALTY 0.2

/* Likewise for a rendezvous, whose reply queues behind the data in the opposite direction. */
#define RENDEZVOUS_PENALTY 0.3

cartneigh_protocol_limits_t cartneigh_cost_model_get_limits(const cartneigh_costs_t *costs,
                                                            size_t merge_limit,
                                                            cartneigh_algorithm_t algorithm,
                                                            cartneigh_neighbor_kind_t kind,
                                                            const cartneigh_stencil_t *stencil)
{
    const double packed = costs->network_message / (2 * costs->copy_byte);
    cartneigh_protocol_limits_t limits
        = {.max_merged_bundle = merge_limit,
           .max_packed_block = packed < MAX_PACKED_BLOCK ? (size_t) packed : MAX_PACKED_BLOCK,
           .max_shm_block = costs->single_copy_min - 1};

    /* The allgather's volume is that of direct sending, or close to it. */
    if (CARTNEIGH_ALGORITHM_STENCIL == algorithm && CARTNEIGH_NEIGHBOR_ALLTOALL == kind) {
        const double cutoff = costs->network_message / (costs->network_byte + 2 * costs->copy_byte)
                              * cartneigh_stencil_get_cutoff(stencil->offsets.count,
                                                             stencil->round_count, stencil->volume);
        if (cutoff > 0 && cutoff < (double) merge_limit) {
            limits.max_merged_bundle = (size_t) cutoff;
        }
    }
    return limits;
}

size_t cartneigh_cost_model_get_safe_merge_size(const cartneigh_costs_t *costs)
{
    /* Three hops pack and unpack. A new size also finds the buffers of each hop cold. */
    enum { COPY_COUNT = 6, MAX_COPY_SLOWDOWN = 4 };
    return (size_t) (costs->network_message / (COPY_COUNT * MAX_COPY_SLOWDOWN * costs->copy_byte));
}

static void add_messages(cartneigh_cost_estimate_t *estimate, const cartneigh_costs_t *costs,
                         bool local, int messages, double bytes, bool packed)
{
    estimate->work += local ? messages * costs->node_message
                            : messages * costs->network_message
                                  + bytes * cartneigh_costs_get_rank_byte_cost(costs);
    estimate->link
        += local ? 0 : bytes * (costs->network_byte - cartneigh_costs_get_rank_byte_cost(costs));
    estimate->work += packed || local ? 2 * bytes * costs->copy_byte : 0;
    if (!local && costs->eager_bytes > 0 && bytes > messages * (double) costs->eager_bytes) {
        estimate->work
            += messages * costs->network_message + RENDEZVOUS_PENALTY * bytes * costs->network_byte;
    }
    estimate->messages += local ? 0 : messages;
}

/** Other ranks receive about as much as they send, so the model counts only their sends. */
static bool is_gather_root(const cartneigh_cost_input_t *input, int rank)
{
    return NULL != input->exchange && CARTNEIGH_PATTERN_GATHER == input->exchange->pattern
           && rank == input->exchange->root;
}

cartneigh_cost_estimate_t cartneigh_cost_model_estimate(const cartneigh_cost_input_t *input,
                                                        cartneigh_algorithm_t algorithm,
                                                        const cartneigh_schedule_t *schedule)
{
    const cartneigh_costs_t *costs = input->costs;
    const cartneigh_adjacency_t *adjacency = input->adjacency;
    const size_t *bytes = input->bundle_bytes;
    const cartneigh_protocol_limits_t limits = cartneigh_cost_model_get_limits(
        costs, input->merge_limit, algorithm, schedule->kind, input->stencil);
    cartneigh_send_protocol_t *planned = input->scratch;
    cartneigh_cost_estimate_t estimate = {};
    double merged_bytes = 0;
    int merged_count = 0;

    cartneigh_protocol_get_planned(schedule, algorithm, adjacency, CARTNEIGH_STEP_SEND, planned);
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        const cartneigh_bundle_t *bundle = &adjacency->out.bundles[b];
        const int blocks = cartneigh_bundle_count_blocks(bundle, schedule->kind);
        const cartneigh_send_protocol_t protocol
            = cartneigh_protocol_select(&limits, planned[b], bytes[b], blocks);
        const bool is_inline = CARTNEIGH_PROTOCOL_INLINE == protocol,
                   packed = CARTNEIGH_PROTOCOL_BLOCKWISE != protocol;

        merged_count += CARTNEIGH_PROTOCOL_MERGED == planned[b];
        if (CARTNEIGH_PROTOCOL_MERGED == planned[b] && is_inline) {
            merged_bytes += (double) bytes[b];
        } else if (CARTNEIGH_PROTOCOL_SELF != planned[b]
                   && !(input->skips_empty && 0 == bytes[b])) {
            const double previous_work = estimate.work;
            const int notice_count = CARTNEIGH_PROTOCOL_INLINE == planned[b] && !is_inline;
            add_messages(&estimate, costs, bundle->is_local, (packed ? 1 : blocks) + notice_count,
                         (double) bytes[b], packed);
            if (!bundle->is_local && !is_inline && CARTNEIGH_PROTOCOL_UNANNOUNCED != planned[b]) {
                estimate.work += LATE_RECEIVE_PENALTY * (double) bytes[b] * costs->network_byte;
            }
            estimate.root_work
                += is_gather_root(input, bundle->peer) ? estimate.work - previous_work : 0;
        }
    }

    const double mean_bundle_size
        = CARTNEIGH_WORD_SIZE + (merged_count > 0 ? merged_bytes / merged_count : 0);
    unsigned remote_phases = 0, local_phases = 0;
    for (int s = 0; s < schedule->steps.count; s++) {
        const cartneigh_step_t *step = &schedule->steps.data[s];
        if (CARTNEIGH_STEP_SEND == step->type && CARTNEIGH_PHASE_DIRECT != step->phase) {
            const bool local = adjacency->is_local(adjacency->context, step->peer);
            const double previous_work = estimate.work;
            add_messages(&estimate, costs, local, 1, step->bundle_count * mean_bundle_size, true);
            estimate.root_work
                += is_gather_root(input, step->peer) ? estimate.work - previous_work : 0;
            *(local ? &local_phases : &remote_phases) |= 1U << step->phase;
        }
    }
    const int internode_phases = 0 == remote_phases ? 1 : __builtin_popcount(remote_phases);
    estimate.wait = internode_phases * costs->network_latency
                    + __builtin_popcount(local_phases) * costs->node_message;
    return estimate;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_statistics.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"
#include "opal/util/minmax.h"

/** @return The counter for the reason why an intranode bundle was sent through the PML. */
static cartneigh_neighbor_counter_t get_fallback_counter(const cartneigh_neighbor_call_t *call,
                                                         int bundle_index)
{
    /* A link takes a few messages to set up, and more if the receiver lags. */
    enum { LINK_SETUP_CALL_COUNT = 16 };
    const cartneigh_channel_t *channel = call->binding->direct_channels[bundle_index];
    const cartneigh_bundle_layout_t *layout = &call->send.bundles[bundle_index];
    if (NULL == channel || CARTNEIGH_PROTOCOL_INLINE != call->protocols[bundle_index]) {
        if (layout->is_opaque) {
            return CARTNEIGH_OPAQUE_BLOCKS;
        }
        if (NULL == channel || layout->bytes > call->binding->limits.max_shm_block
            || layout->bytes > CARTNEIGH_MAX_BUNDLE_SIZE) {
            return CARTNEIGH_SINGLE_COPY;
        }
    }
    const bool is_shm_unavailable
        = cartneigh_channel_has_link(channel)
              ? channel->pml_calls_end <= call->number && channel->links->writer.is_segment_full
              : 0 == cartneigh_settings.shared_memory
                    || call->number >= call->binding->first_call + LINK_SETUP_CALL_COUNT;
    return is_shm_unavailable ? CARTNEIGH_NO_SHARED_MEMORY : CARTNEIGH_FIRST_CALLS;
}

static void count_bundle(const cartneigh_neighbor_call_t *call, int bundle_index, size_t *counts)
{
    const cartneigh_binding_t *binding = call->binding;
    const cartneigh_bundle_t *bundle = &binding->adjacency->out.bundles[bundle_index];
    const size_t block_count = (size_t) bundle->edge_count;
    const bool is_inline = CARTNEIGH_PROTOCOL_INLINE == call->protocols[bundle_index];
    const bool is_routed = CARTNEIGH_PROTOCOL_MERGED == binding->planned_protocols[bundle_index];
    const bool shares_message
        = !bundle->is_local && block_count > 1
          && (call->send.has_single_block
              || CARTNEIGH_PROTOCOL_BLOCKWISE != call->protocols[bundle_index]);
    counts[CARTNEIGH_OVER_MERGE_LIMIT] += is_routed && !is_inline ? block_count : 0;
    if (CARTNEIGH_PROTOCOL_INLINE == binding->planned_protocols[bundle_index]
        && call->send.bundles[bundle_index].runs.run_count > 0
        && !cartneigh_bundle_is_mappable(&call->send, bundle_index)) {
        counts[CARTNEIGH_BYTES_UNMAPPED] += call->send.bundles[bundle_index].bytes;
    }
    if (CARTNEIGH_PROTOCOL_SELF == binding->planned_protocols[bundle_index]) {
        counts[CARTNEIGH_BLOCKS_SELF] += block_count;
    } else if (shares_message || (is_inline && is_routed)) {
        counts[CARTNEIGH_BLOCKS_MERGED] += block_count;
    } else if (is_inline && binding->direct_channels[bundle_index]->pml_calls_end <= call->number) {
        counts[CARTNEIGH_BLOCKS_SHARED] += block_count;
    } else {
        counts[CARTNEIGH_BLOCKS_DIRECT] += block_count;
        if (bundle->is_local && !is_routed) {
            counts[get_fallback_counter(call, bundle_index)] += block_count;
        }
    }
}

static size_t subtract_saturating(size_t value, size_t baseline)
{
    return value > baseline ? value - baseline : 0;
}

static const char *get_neighbor_collective_name(const cartneigh_neighbor_call_t *call)
{
    enum { REGULAR, VECTOR, TYPED, REDUCTION };
    static const char *const names[][REDUCTION + 1]
        = {[CARTNEIGH_NEIGHBOR_ALLGATHER] = {"neighbor_allgather", "neighbor_allgatherv",
                                             "neighbor_allgatherw", "neighbor_reduce"},
           [CARTNEIGH_NEIGHBOR_ALLTOALL]
           = {"neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw", "neighbor_reducev"}};
    const bool has_counts = cartneigh_count_array_exists(call->send.arguments.counts)
                            || cartneigh_count_array_exists(call->receive.arguments.counts);

    return names[call->send.kind][NULL != call->reduction.reducer.op     ? REDUCTION
                                  : NULL == call->receive.arguments.type ? TYPED
                                  : has_counts                           ? VECTOR
                                                                         : REGULAR];
}

static size_t get_max_block_bytes(const cartneigh_user_buffer_t *buffer)
{
    size_t max_bytes = 0;

    for (int i = 0; i < buffer->described_edge_count; i++) {
        max_bytes = opal_max(max_bytes, buffer->blocks[buffer->described_edges[i]].bytes);
    }
    return max_bytes;
}

static void profile_call(const cartneigh_neighbor_call_t *call, bool is_exchange)
{
    cartneigh_call_sample_t sample = call->super.sample;

    sample.collective = is_exchange ? cartneigh_exchange_names[call->exchange]
                                    : get_neighbor_collective_name(call);
    sample.bytes = opal_max(get_max_block_bytes(&call->send), get_max_block_bytes(&call->receive));
    cartneigh_profile_add_call(&sample, cartneigh_algorithm_names[call->binding->algorithm]);
}

void cartneigh_neighbor_statistics_add_call(cartneigh_statistics_t *statistics,
                                            const cartneigh_neighbor_call_t *call)
{
    const cartneigh_adjacency_list_t *out = &call->binding->adjacency->out;
    size_t counts[CARTNEIGH_MAX_COUNTER_COUNT] = {}, baseline_messages = 0, baseline_bytes = 0;
    if (cartneigh_settings.is_profiled) {
        profile_call(call, &cartneigh_exchange_counters == statistics->set);
    }
    for (int bundle_index = 0; bundle_index < out->bundle_count; bundle_index++) {
        if (cartneigh_neighbor_call_skips_bundle(call, CARTNEIGH_SPACE_SEND, bundle_index)) {
            continue;
        }
        const size_t remote_edge_count = out->bundles[bundle_index].is_local
                                             ? 0
                                             : (size_t) out->bundles[bundle_index].edge_count;
        count_bundle(call, bundle_index, counts);
        baseline_messages += remote_edge_count;
        baseline_bytes
            += call->send.bundles[bundle_index].bytes
               * (call->send.has_single_block ? remote_edge_count : remote_edge_count > 0);
    }
    counts[CARTNEIGH_CALLS + call->binding->algorithm] = 1;
    counts[CARTNEIGH_NEIGHBOR_COUNTER_COUNT + call->exchange] = 1;
    counts[CARTNEIGH_MESSAGES] = call->p2p.messages;
    counts[CARTNEIGH_MESSAGES_SAVED] = subtract_saturating(baseline_messages, call->p2p.messages);
    counts[CARTNEIGH_MESSAGES_ADDED] = subtract_saturating(call->p2p.messages, baseline_messages);
    counts[CARTNEIGH_BYTES] = call->p2p.bytes;
    counts[CARTNEIGH_BYTES_MAPPED] = call->mapped_bytes;
    counts[CARTNEIGH_BYTES_SAVED] = subtract_saturating(baseline_bytes, call->p2p.bytes);
    counts[CARTNEIGH_BYTES_ADDED] = subtract_saturating(call->p2p.bytes, baseline_bytes);
    cartneigh_statistics_add(statistics, counts, true);
}

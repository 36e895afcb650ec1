/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_builder.h"

#include <stdlib.h>

/** A hop that this rank sends or receives. */
typedef struct {
    int source, target;
    int peer, phase;
    bool send;
    int stage;   /**< orders the steps: by phase, sends first */
    int shift;   /**< orders a stage's steps, so that ranks start with different targets */
    int payload; /**< index of its payload_t, shared by all hops with the same data */
} transfer_t;

/** The data that one or several transfers carry. */
typedef struct {
    bool forwarded, delivered;
    int slot, step; /**< its transit index and the step that receives it; -1 until then */
} payload_t;

typedef struct {
    int slot, bundle, step;
} delivery_t;

typedef struct {
    const cartneigh_adjacency_t *adjacency;
    cartneigh_schedule_t *schedule;
    CARTNEIGH_ARRAY(transfer_t) transfers;
    CARTNEIGH_ARRAY(payload_t) payloads;
    CARTNEIGH_ARRAY(delivery_t) deliveries;
    int *last_dependent; /**< per step, 1 + the last step that depends on it */
} builder_t;

static void add_transfer(builder_t *builder, cartneigh_hop_t hop)
{
    const int rank = builder->adjacency->rank;
    const bool send = hop.from == rank;
    const int shift = hop.to - hop.from;
    CARTNEIGH_PUSH(builder->transfers,
                   (transfer_t) {.source = hop.source,
                                 .target = hop.target,
                                 .peer = send ? hop.to : hop.from,
                                 .phase = hop.phase,
                                 .send = send,
                                 .stage = 2 * hop.phase + !send,
                                 .shift = shift + (shift < 0) * builder->adjacency->comm_size});
}

static bool list_transfers(builder_t *builder, const cartneigh_routes_t *routes)
{
    const cartneigh_adjacency_list_t *in = &builder->adjacency->in, *out = &builder->adjacency->out;
    const int rank = builder->adjacency->rank;
    bool *routed_in
        = calloc((size_t) in->bundle_count + (size_t) out->bundle_count + 1, sizeof(bool));
    if (NULL == routed_in) {
        return false;
    }
    bool *routed_out = routed_in + in->bundle_count;

    for (int i = 0; i < routes->count; i++) {
        const cartneigh_hop_t hop = routes->data[i];
        add_transfer(builder, hop);
        if (hop.source == rank) {
            routed_out[cartneigh_adjacency_find_bundle(out, hop.target)] = true;
        } else if (hop.target == rank) {
            routed_in[cartneigh_adjacency_find_bundle(in, hop.source)] = true;
        }
    }
    for (int i = 0; i < in->bundle_count + out->bundle_count; i++) {
        const int source = i < in->bundle_count ? in->bundles[i].peer : rank;
        const int target = i < in->bundle_count ? rank : out->bundles[i - in->bundle_count].peer;
        if (!routed_in[i] && source != target) {
            add_transfer(builder, (cartneigh_hop_t) {source, target, source, target,
                                                     CARTNEIGH_PHASE_DIRECT});
        }
    }
    free(routed_in);
    return !builder->transfers.allocation_failed;
}

/** Number the payloads, then sort the transfers by step, and within a step by payload. */
static bool sort_transfers(builder_t *builder)
{
    transfer_t *transfers = builder->transfers.data;
    const int count = builder->transfers.count;
    const bool is_personalized = CARTNEIGH_NEIGHBOR_ALLTOALL == builder->schedule->kind;

    if (!CARTNEIGH_SORT(transfers, count, transfer_t, target)
        || !CARTNEIGH_SORT(transfers, count, transfer_t, source)) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (0 == i || transfers[i].source != transfers[i - 1].source
            || (is_personalized && transfers[i].target != transfers[i - 1].target)) {
            CARTNEIGH_PUSH(builder->payloads, (payload_t) {.step = -1});
        }
        if (builder->payloads.allocation_failed) {
            return false;
        }
        transfers[i].payload = builder->payloads.count - 1;
        builder->payloads.data[transfers[i].payload].forwarded |= transfers[i].send;
    }
    return CARTNEIGH_SORT(transfers, count, transfer_t, shift)
           && CARTNEIGH_SORT(transfers, count, transfer_t, stage);
}

static cartneigh_step_t begin_step(const builder_t *builder, cartneigh_step_type_t action)
{
    return (cartneigh_step_t) {.type = action,
                               .peer = builder->adjacency->rank,
                               .first_range = builder->schedule->ranges.count,
                               .first_dependency = builder->schedule->dependencies.count};
}

static void end_step(builder_t *builder, cartneigh_step_t *step)
{
    step->range_count = builder->schedule->ranges.count - step->first_range;
    step->dependency_count = builder->schedule->dependencies.count - step->first_dependency;
    CARTNEIGH_PUSH(builder->schedule->steps, *step);
}

static void add_bundle(builder_t *builder, cartneigh_step_t *step, cartneigh_space_t space,
                       int index)
{
    cartneigh_schedule_t *schedule = builder->schedule;
    step->bundle_count++;
    step->uses_transit |= CARTNEIGH_SPACE_TRANSIT == space;
    if (schedule->ranges.count > step->first_range) {
        cartneigh_range_t *last = &schedule->ranges.data[schedule->ranges.count - 1];
        if (last->space == space && last->first + last->count == index) {
            last->count++;
            return;
        }
    }
    CARTNEIGH_PUSH(schedule->ranges, (cartneigh_range_t) {space, index, 1});
}

static void add_dependency(builder_t *builder, int step)
{
    if (builder->last_dependent[step] != 1 + builder->schedule->steps.count) {
        builder->last_dependent[step] = 1 + builder->schedule->steps.count;
        CARTNEIGH_PUSH(builder->schedule->dependencies, step);
    }
}

static void add_sent(builder_t *builder, cartneigh_step_t *step, const transfer_t *transfer)
{
    if (transfer->source == builder->adjacency->rank) {
        add_bundle(builder, step, CARTNEIGH_SPACE_SEND,
                   cartneigh_adjacency_find_bundle(&builder->adjacency->out, transfer->target));
    } else {
        add_bundle(builder, step, CARTNEIGH_SPACE_TRANSIT,
                   builder->payloads.data[transfer->payload].slot);
        add_dependency(builder, builder->payloads.data[transfer->payload].step);
    }
}

static void add_received(builder_t *builder, cartneigh_step_t *step, const transfer_t *transfer,
                         bool is_for_self)
{
    payload_t *payload = &builder->payloads.data[transfer->payload];
    is_for_self = is_for_self && !payload->delivered;
    payload->delivered |= is_for_self;
    const int bundle
        = is_for_self ? cartneigh_adjacency_find_bundle(&builder->adjacency->in, transfer->source)
                      : -1;
    const bool is_retained = payload->forwarded && payload->step < 0;

    if (is_for_self && !is_retained) {
        add_bundle(builder, step, CARTNEIGH_SPACE_RECEIVE, bundle);
        return;
    }
    const int slot = builder->schedule->transit_count++;
    add_bundle(builder, step, CARTNEIGH_SPACE_TRANSIT, slot);
    if (is_retained) {
        payload->slot = slot;
        payload->step = builder->schedule->steps.count;
    }
    if (is_for_self) {
        CARTNEIGH_PUSH(builder->deliveries, (delivery_t) {slot, bundle, payload->step});
    }
}

/** Add one step for the transfers from `first` on that share a channel. @return the next one. */
static const transfer_t *add_message(builder_t *builder, const transfer_t *first,
                                     const transfer_t *end)
{
    const int rank = builder->adjacency->rank;
    cartneigh_step_t step
        = begin_step(builder, first->send ? CARTNEIGH_STEP_SEND : CARTNEIGH_STEP_RECEIVE);
    const transfer_t *last = first;

    while (last < end && last->stage == first->stage && last->peer == first->peer) {
        last++;
    }
    for (const transfer_t *transfer = first; transfer < last;) {
        const transfer_t *item = transfer;
        bool is_for_self = false;
        for (; transfer < last && transfer->payload == item->payload; transfer++) {
            is_for_self |= transfer->target == rank;
        }
        if (item->send) {
            add_sent(builder, &step, item);
        } else {
            add_received(builder, &step, item, is_for_self);
        }
    }
    step.peer = first->peer;
    step.phase = first->phase;
    end_step(builder, &step);
    return last;
}

static void add_self_copy(builder_t *builder)
{
    const int from
        = cartneigh_adjacency_find_bundle(&builder->adjacency->out, builder->adjacency->rank);
    const int to
        = cartneigh_adjacency_find_bundle(&builder->adjacency->in, builder->adjacency->rank);
    if (from >= 0 && to >= 0) {
        cartneigh_step_t step = begin_step(builder, CARTNEIGH_STEP_COPY);
        add_bundle(builder, &step, CARTNEIGH_SPACE_SEND, from);
        add_bundle(builder, &step, CARTNEIGH_SPACE_RECEIVE, to);
        end_step(builder, &step);
    }
}

/** Add a copy step for each message with blocks that this rank both keeps and forwards. */
static void add_deliveries(builder_t *builder)
{
    const delivery_t *all = builder->deliveries.data;
    for (int i = 0; i < builder->deliveries.count;) {
        cartneigh_step_t step = begin_step(builder, CARTNEIGH_STEP_COPY);
        const int received = all[i].step;
        add_dependency(builder, received);
        for (; i < builder->deliveries.count && all[i].step == received; i++) {
            add_bundle(builder, &step, CARTNEIGH_SPACE_TRANSIT, all[i].slot);
            add_bundle(builder, &step, CARTNEIGH_SPACE_RECEIVE, all[i].bundle);
        }
        end_step(builder, &step);
    }
}

static bool add_steps(builder_t *builder)
{
    const transfer_t *transfer = builder->transfers.data,
                     *end = transfer + builder->transfers.count;
    builder->last_dependent = calloc((size_t) builder->transfers.count + 1, sizeof(int));
    if (NULL == builder->last_dependent) {
        return false;
    }
    while (transfer < end && transfer->stage <= 2 * CARTNEIGH_PHASE_DIRECT) {
        transfer = add_message(builder, transfer, end);
    }
    /* Here the self copy overlaps with the peers' messages in flight. */
    add_self_copy(builder);
    while (transfer < end) {
        transfer = add_message(builder, transfer, end);
    }
    add_deliveries(builder);

    const cartneigh_schedule_t *schedule = builder->schedule;
    return !(builder->deliveries.allocation_failed || schedule->steps.allocation_failed
             || schedule->ranges.allocation_failed || schedule->dependencies.allocation_failed);
}

cartneigh_schedule_t *cartneigh_schedule_build(const cartneigh_routes_t *routes,
                                               const cartneigh_adjacency_t *adjacency,
                                               cartneigh_neighbor_kind_t kind)
{
    builder_t builder
        = {.adjacency = adjacency, .schedule = calloc(1, sizeof(cartneigh_schedule_t))};
    if (NULL == builder.schedule) {
        return NULL;
    }
    builder.schedule->kind = kind;
    if (routes->allocation_failed || !list_transfers(&builder, routes) || !sort_transfers(&builder)
        || !add_steps(&builder)) {
        cartneigh_schedule_free(builder.schedule);
        builder.schedule = NULL;
    }
    free(builder.transfers.data);
    free(builder.payloads.data);
    free(builder.deliveries.data);
    free(builder.last_dependent);
    return builder.schedule;
}

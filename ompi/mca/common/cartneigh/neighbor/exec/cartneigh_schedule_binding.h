/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Binds a schedule to channels and send protocols. The calls of one context share a binding
 * until a selection round changes the algorithm.
 */

#ifndef CARTNEIGH_SCHEDULE_BINDING_H
#define CARTNEIGH_SCHEDULE_BINDING_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_channel.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_protocol.h"

typedef struct {
    const cartneigh_schedule_t *schedule;
    const cartneigh_adjacency_t *adjacency;
    cartneigh_algorithm_t algorithm;
    cartneigh_protocol_limits_t limits;
    int tag;             /**< the first of the context's tag set */
    uint64_t first_call; /**< the number of the binding's first call, which also identifies it */

    int max_active_sends; /**< of one call's direct transfers; 0 for no limit */

    /** A call has not started all its direct transfers, so later calls must not start. */
    bool has_waiting_sends;

    /** The calls that flow control has made synchronous; and per outgoing bundle, as of its last
     * send. */
    unsigned synchronous_count, *bundle_synchronous_counts;

    cartneigh_channel_t *channels; /**< per step */

    /** Per outgoing bundle: its channel if it is planned as CARTNEIGH_PROTOCOL_INLINE, or NULL. */
    cartneigh_channel_t **direct_channels;
    cartneigh_send_protocol_t *planned_protocols; /**< per outgoing bundle */
    cartneigh_receive_order_t *receive_orders;    /**< per incoming bundle */

    /** The steps to run: all but those of bundles with CARTNEIGH_PROTOCOL_UNANNOUNCED. */
    cartneigh_int_array_t active_steps;

    /** The incoming bundles with CARTNEIGH_PROTOCOL_UNANNOUNCED. */
    cartneigh_int_array_t unannounced_bundles;
} cartneigh_binding_t;

/**
 * Allocate and initialize the channels and the arrays of `binding`. Does not communicate.
 *
 * @param binding The caller sets the members up to `max_active_sends` and zeroes the others.
 * `schedule` and `adjacency` must outlive it.
 * @return OMPI_SUCCESS or OMPI_ERR_OUT_OF_RESOURCE. Call cartneigh_binding_fini() in both cases.
 */
int cartneigh_binding_init(cartneigh_binding_t *binding);

/**
 * Free the channels and arrays, and zero `binding`, which no call may be using. Accepts a
 * zeroed binding.
 */
void cartneigh_binding_fini(cartneigh_binding_t *binding);

#endif

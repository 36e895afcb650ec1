/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Estimates what one neighbor collective costs one rank under a given schedule. */

#ifndef CARTNEIGH_COST_MODEL_H
#define CARTNEIGH_COST_MODEL_H

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_protocol.h"

/** Defaults of the parameters merge_limit (bytes) and friend_threshold. */
enum { CARTNEIGH_DEFAULT_MERGE_LIMIT = 16 << 10, CARTNEIGH_DEFAULT_FRIEND_THRESHOLD = 3 };

/** One rank's call. The caller owns all that it points to. */
typedef struct {
    const cartneigh_costs_t *costs;
    size_t merge_limit;
    const cartneigh_stencil_t *stencil; /**< read only for CARTNEIGH_ALGORITHM_STENCIL */
    const cartneigh_adjacency_t *adjacency;
    const size_t *bundle_bytes;         /**< per outgoing bundle */
    cartneigh_send_protocol_t *scratch; /**< space for one entry per outgoing bundle */
    bool skips_empty;                   /**< an empty bundle without a route has no message */
    const cartneigh_exchange_graph_t *exchange; /**< NULL for a topology */
} cartneigh_cost_input_t;

/** Times in nanoseconds. */
typedef struct {
    double work;      /**< processor time for sending and forwarding */
    double link;      /**< time on the node's link, in addition to `work` */
    double wait;      /**< latency of the dependent phases */
    double messages;  /**< to other nodes */
    double root_work; /**< the part of `work` for messages to the root of a gather */
} cartneigh_cost_estimate_t;

/**
 * Compute the protocol limits for a collective of `kind` under `algorithm`.
 * @param merge_limit the upper bound of `max_merged_bundle`
 * @param stencil read only for CARTNEIGH_ALGORITHM_STENCIL
 */
cartneigh_protocol_limits_t cartneigh_cost_model_get_limits(const cartneigh_costs_t *costs,
                                                            size_t merge_limit,
                                                            cartneigh_algorithm_t algorithm,
                                                            cartneigh_neighbor_kind_t kind,
                                                            const cartneigh_stencil_t *stencil);

/**
 * @return the bundle size in bytes up to which forwarding costs less than the message that it
 * saves, even if copies are several times slower than `costs` says.
 */
size_t cartneigh_cost_model_get_safe_merge_size(const cartneigh_costs_t *costs);

/** Estimate the call in `input` under `schedule`, which `algorithm` produced. Allocates nothing. */
cartneigh_cost_estimate_t cartneigh_cost_model_estimate(const cartneigh_cost_input_t *input,
                                                        cartneigh_algorithm_t algorithm,
                                                        const cartneigh_schedule_t *schedule);

#endif

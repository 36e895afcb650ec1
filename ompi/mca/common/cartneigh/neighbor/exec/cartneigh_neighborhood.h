/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The state of the calls on one graph: adjacency, schedules, contexts and statistics. The
 * graph is a communicator's topology, or that of one context of exchanges.
 */

#ifndef CARTNEIGH_NEIGHBORHOOD_H
#define CARTNEIGH_NEIGHBORHOOD_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_control_transport.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_measured_select.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"

#include <stdatomic.h>

typedef struct cartneigh_neighborhood_t {
    ompi_communicator_t *comm;
    const cartneigh_topo_info_t *topo_info;
    cartneigh_adjacency_t adjacency;
    cartneigh_exchange_graph_t exchange; /**< valid if `setup.exchange` points to it */
    size_t merge_limit;
    bool is_on_one_node;
    bool is_symmetric; /**< every edge of the communicator is known to have a reverse edge */
    bool has_sinks;    /**< some rank may have sources but no target */

    /** The contexts of the blocking and nonblocking calls, created on first use. */
    cartneigh_call_queue_t *queues[CARTNEIGH_PERSISTENT][CARTNEIGH_NEIGHBOR_KIND_COUNT];
    cartneigh_queue_group_t *queue_group,
        own_queue_group;               /**< exchanges share the communicator's */
    cartneigh_schedule_set_t unrouted; /**< each is built with the first context of its kind */

    /* Deferred planning. Any context may advance it, while it holds `setup_lock`. */
    atomic_flag setup_lock;
    cartneigh_schedule_setup_t setup;
    cartneigh_control_transport_t transport;
    int friend_threshold; /**< positive once a selection round has requested `friends` */

    /** At the root: that of the persistent request that selected last. Guarded by `setup_lock`. */
    cartneigh_selector_t persistent_selectors[CARTNEIGH_NEIGHBOR_KIND_COUNT];

    _Atomic uint64_t
        call_count; /**< of the freed, unforced contexts that were old enough to select */

    cartneigh_statistics_t *statistics, own_statistics; /**< likewise */

    bool is_reported; /**< this rank reports the statistics; for a topology, in `report_line` */
    cartneigh_report_line_t report_line;
    cartneigh_choice_t last_choice; /**< its algorithm is "auto" if there was none */
    cartneigh_algorithm_t last_forced;
} cartneigh_neighborhood_t;

/**
 * Create the neighborhood of `comm`. Does not communicate.
 *
 * @param comm Has a topology. Not retained; must outlive the neighborhood.
 * @return The neighborhood, to be freed with cartneigh_neighborhood_free(); NULL if allocation
 *     fails.
 */
cartneigh_neighborhood_t *cartneigh_neighborhood_create(ompi_communicator_t *comm);

/**
 * Create a neighborhood on `graph` whose adjacency is empty. Does not communicate.
 *
 * @param comm, queue_group, statistics Not retained; must outlive the neighborhood.
 * @param tag The first of the exchange tag set of its only context.
 * @return As cartneigh_neighborhood_create().
 */
cartneigh_neighborhood_t *cartneigh_neighborhood_create_for_exchange(
    ompi_communicator_t *comm, const cartneigh_exchange_graph_t *graph, int tag,
    cartneigh_queue_group_t *queue_group, cartneigh_statistics_t *statistics);

/** @return Whether `neighborhood` is that of exchanges, and so belongs to its only context. */
static inline bool cartneigh_neighborhood_is_exchange(const cartneigh_neighborhood_t *neighborhood)
{
    return NULL != neighborhood->setup.exchange;
}

/** Store a selection round's `choice` and the `forced` algorithm for the report. Thread-safe. */
void cartneigh_neighborhood_record_choice(cartneigh_neighborhood_t *neighborhood,
                                          const cartneigh_choice_t *choice,
                                          cartneigh_algorithm_t forced);

/** Write the report line, if any, and free `neighborhood`. No call may be active. */
void cartneigh_neighborhood_free(cartneigh_neighborhood_t *neighborhood);

/**
 * Advance the deferred planning (see cartneigh_schedule_setup.h) without blocking. The caller holds
 * `setup_lock`.
 *
 * @param friend_threshold If positive, also plan `friends` with this threshold.
 * @return Whether the schedules that the caller needs are ready, or `transport.p2p.error` is set.
 */
bool cartneigh_neighborhood_advance_setup(cartneigh_neighborhood_t *neighborhood,
                                          int friend_threshold);

/**
 * A cartneigh_reduce_bits_fn_t over the ranks connected to this one; `context` is the neighborhood.
 * Completes the deferred planning first, as it needs the spanning tree.
 */
cartneigh_reduce_bits_fn_t cartneigh_neighborhood_reduce_bits;

/**
 * @return The schedule of `algorithm` for `kind`, valid until `neighborhood` is freed; NULL if the
 *     algorithm does not apply, or has not been planned yet.
 */
const cartneigh_schedule_t *
cartneigh_neighborhood_get_schedule(const cartneigh_neighborhood_t *neighborhood,
                                    cartneigh_algorithm_t algorithm,
                                    cartneigh_neighbor_kind_t kind);

/**
 * @return The algorithm that a context uses until its first selection round; the same on all ranks.
 */
cartneigh_algorithm_t
cartneigh_neighborhood_get_initial_algorithm(const cartneigh_neighborhood_t *neighborhood);

/**
 * @param is_persistent Whether the context is that of the newest persistent request.
 * @return The call before which a new context first selects an algorithm, or CARTNEIGH_NO_CALL; the
 *     same on all connected ranks.
 */
uint64_t
cartneigh_neighborhood_get_first_selection_call(const cartneigh_neighborhood_t *neighborhood,
                                                bool is_persistent);

/** @return The size limits that select the send protocols under `algorithm` for calls of `kind`. */
cartneigh_protocol_limits_t
cartneigh_neighborhood_get_limits(const cartneigh_neighborhood_t *neighborhood,
                                  cartneigh_algorithm_t algorithm, cartneigh_neighbor_kind_t kind);

#endif

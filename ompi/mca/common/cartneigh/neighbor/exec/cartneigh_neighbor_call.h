/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The state of one neighbor call: its buffers, transfers and pending steps. */

#ifndef CARTNEIGH_NEIGHBOR_CALL_H
#define CARTNEIGH_NEIGHBOR_CALL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_bundle_pack.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_reduce.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_schedule_binding.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_order.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_stream.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"

/** The state of an alltoall with MPI_IN_PLACE; see cartneigh_in_place.h. */
typedef struct {
    bool is_used;
    int next_step;       /**< of the pairwise exchange; the rank count once that is over */
    size_t packed_bytes; /**< of the short blocks */
    cartneigh_scratch_t scratch;
    cartneigh_receive_order_t receive_order;
} cartneigh_in_place_t;

typedef struct cartneigh_neighbor_call_t {
    cartneigh_call_t super;
    cartneigh_user_buffer_t send, receive;
    cartneigh_neighbor_reduce_t reduction;
    cartneigh_p2p_t p2p;
    cartneigh_binding_t *binding;
    uint64_t number;         /**< the call's sequence number in its context */
    uint64_t comm_id[2];     /**< see cartneigh_comm_get_id() */
    bool has_request;        /**< it is nonblocking or persistent */
    bool has_scratch;        /**< some element of `scratch` holds memory */
    bool skips_empty;        /**< an empty bundle without a route has no message */
    bool skips_self;         /**< the rank's own block is in its place already */
    size_t eager_cost_bytes; /**< see cartneigh_neighbor_call_count_pml_sends() */
    size_t mapped_bytes;     /**< that peers have read in place from `send` */
    int event_count;         /**< in the current advance: chunks moved and transfers retired */
    bool awaits_pml;         /**< in the current advance: a step waits for the PML */

    int *pending_steps, pending_count; /**< the indices of the incomplete steps */

    /** Per step: 1 + the number of the last call that completed it. */
    uint64_t *completion_stamps;
    cartneigh_stream_t **streams; /**< per step: its long message in progress, or NULL */
    const char **transit_bundles; /**< per bundle in CARTNEIGH_SPACE_TRANSIT: its encoded form */
    cartneigh_send_protocol_t *protocols;     /**< per outgoing bundle */
    cartneigh_send_order_entry_t *send_order; /**< the outgoing bundles that are not inline */
    int send_count, started_send_count;       /**< of `send_order` */

    /** One per step, per outgoing and per incoming bundle. */
    cartneigh_scratch_t *scratch;
    int scratch_count;
    uint64_t binding_stamp; /**< 1 + first_call of the binding that these arrays are sized for */

    /** For algorithm selection: the timer, and cartneigh_progress_get_unpolled_cycles(). */
    uint64_t start_cycles, start_unpolled_cycles;

    bool is_started;

    cartneigh_exchange_t exchange; /**< the collective, if the call is an exchange */
    cartneigh_in_place_t in_place;
} cartneigh_neighbor_call_t;

/**
 * Create a call with unbound buffers. Does not communicate.
 *
 * @param comm, adjacency Not retained; must outlive the call.
 * @return The call, to be freed with cartneigh_neighbor_call_free(); NULL if allocation fails.
 */
cartneigh_neighbor_call_t *cartneigh_neighbor_call_create(ompi_communicator_t *comm,
                                                          const cartneigh_adjacency_t *adjacency,
                                                          cartneigh_neighbor_kind_t kind);

/**
 * Free `call`, and release its datatypes and operation. After an error, scratch memory that the PML
 * may still use is leaked.
 */
void cartneigh_neighbor_call_free(cartneigh_neighbor_call_t *call);

/**
 * Reallocate the arrays of `call` for `binding`, which the caller keeps valid while `call` runs.
 *
 * @return false if allocation fails; `call->p2p.error` is then set.
 */
bool cartneigh_neighbor_call_bind_schedule(cartneigh_neighbor_call_t *call,
                                           cartneigh_binding_t *binding);

/**
 * For flow control, estimate the memory in which a receiver's PML would hold `message_count` sends
 * of `call`, with `bytes` in total, and add that to `call->eager_cost_bytes`.
 */
static inline void cartneigh_neighbor_call_count_pml_sends(cartneigh_neighbor_call_t *call,
                                                           int message_count, size_t bytes)
{
    /* ob1 rounds each buffer up to a power of 2. */
    enum { MESSAGE_OVERHEAD_BYTES = 1024, ROUNDING_FACTOR = 2 };
    call->eager_cost_bytes
        += (size_t) message_count * MESSAGE_OVERHEAD_BYTES + ROUNDING_FACTOR * bytes;
}

/**
 * @param space CARTNEIGH_SPACE_SEND or CARTNEIGH_SPACE_RECEIVE.
 * @return Whether bundle `bundle_index` needs no message of its own. Both ends get the same result.
 */
static inline bool cartneigh_neighbor_call_skips_bundle(const cartneigh_neighbor_call_t *call,
                                                        cartneigh_space_t space, int bundle_index)
{
    if (OPAL_LIKELY(!call->skips_empty)) {
        return false;
    }
    const bool is_sent = CARTNEIGH_SPACE_SEND == space || call->in_place.is_used;
    return 0 == (is_sent ? &call->send : &call->receive)->bundles[bundle_index].bytes;
}

/** @return Whether the outgoing bundle `bundle_index` is a mapped stream on the link of `writer`.
 */
static inline bool cartneigh_neighbor_call_maps_bundle(const cartneigh_neighbor_call_t *call,
                                                       int bundle_index,
                                                       const cartneigh_link_writer_t *writer)
{
    return cartneigh_bundle_is_mappable(&call->send, bundle_index)
           && !atomic_load_explicit(&writer->has_mapping_failed, memory_order_relaxed);
}

/**
 * Set `call->p2p.mode` for the PML sends of the outgoing bundle `bundle_index`, which has its own
 * message. A bundle that a synchronous call has skipped is synchronous in its next call.
 *
 * @return The previous mode, which the caller restores.
 */
static inline mca_pml_base_send_mode_t
cartneigh_neighbor_call_set_bundle_mode(cartneigh_neighbor_call_t *call, int bundle_index)
{
    const mca_pml_base_send_mode_t mode = call->p2p.mode;
    unsigned *count = &call->binding->bundle_synchronous_counts[bundle_index];

    if (call->skips_empty && *count != call->binding->synchronous_count) {
        call->p2p.mode = MCA_PML_BASE_SEND_SYNCHRONOUS;
    }
    *count = call->binding->synchronous_count;
    return mode;
}

/** Prefetch the state of `call` and `binding`, so that the cache misses of a start overlap. */
void cartneigh_neighbor_call_prefetch(const cartneigh_neighbor_call_t *call,
                                      const cartneigh_binding_t *binding);

/** @return Whether the arrays of `call` were allocated for `binding`. */
static inline bool cartneigh_neighbor_call_is_bound_to(const cartneigh_neighbor_call_t *call,
                                                       const cartneigh_binding_t *binding)
{
    return call->binding_stamp == 1 + binding->first_call;
}

/** @return The scratch buffer of a step, which returns to the pool when `call` completes. */
static inline cartneigh_scratch_t *
cartneigh_neighbor_call_get_step_scratch(cartneigh_neighbor_call_t *call, int step_index)
{
    call->has_scratch = true;
    return &call->scratch[step_index];
}

/**
 * @param space CARTNEIGH_SPACE_SEND or CARTNEIGH_SPACE_RECEIVE.
 * @return The scratch buffer, which `call` owns, for the direct transfer of bundle `bundle_index`.
 */
static inline cartneigh_scratch_t *
cartneigh_neighbor_call_get_bundle_scratch(cartneigh_neighbor_call_t *call, cartneigh_space_t space,
                                           int bundle_index)
{
    call->has_scratch = true;
    return &call->scratch[call->binding->schedule->steps.count
                          + (CARTNEIGH_SPACE_RECEIVE == space ? call->send.neighbors->bundle_count
                                                              : 0)
                          + bundle_index];
}

#endif

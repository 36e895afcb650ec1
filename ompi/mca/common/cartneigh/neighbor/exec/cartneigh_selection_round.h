/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The selection rounds of one context: times its calls, reduces the ranks' reports up a
 * spanning tree, and broadcasts the choice of cartneigh_measured_select.h.
 *
 * Each message of a round belongs to one call, the same at both ends, which does not complete
 * before the message has. So a round moves one level of the tree per `stride` calls, a rank waits
 * only for another to start a call, and no message is in flight after the last call. With a stride
 * of 0, the whole round precedes one call.
 */

#ifndef CARTNEIGH_SELECTION_ROUND_H
#define CARTNEIGH_SELECTION_ROUND_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighborhood.h"

/** The properties of a context that its selection needs too. */
typedef struct {
    cartneigh_call_mode_t call_mode;
    cartneigh_neighbor_kind_t kind;
    int tag_set;                   /**< as for cartneigh_call_queue_init() */
    int tag;                       /**< the first of the context's tags */
    cartneigh_algorithm_t initial; /**< has a schedule, or is unrouted */
    cartneigh_algorithm_t forced;  /**< the user's choice, or CARTNEIGH_ALGORITHM_AUTO */
    uint64_t first_call;           /**< the number of the context's first call */
    uint64_t first_selection_call; /**< or CARTNEIGH_NO_CALL */
} cartneigh_context_options_t;

typedef struct {
    /** The call that must not start before cartneigh_selection_round_admit_call() allows it. */
    uint64_t gated_call;

    /** This call and later ones must not complete before cartneigh_selection_round_advance(). */
    uint64_t due_call;

    cartneigh_neighborhood_t *neighborhood;
    cartneigh_neighbor_kind_t kind;
    cartneigh_algorithm_t forced, current;
    bool is_persistent, has_requests;
    int tag_set, tag;

    uint64_t first_call; /**< of the round; CARTNEIGH_NO_CALL after the last round */
    int stride;
    bool needs_setup; /**< the round first completes the deferred planning */
    cartneigh_round_step_t step;
    bool is_step_posted;
    cartneigh_p2p_t p2p;
    cartneigh_selection_report_t *reports; /**< this rank's, then one per child */
    cartneigh_selector_t *selector;        /**< only at the root */
    cartneigh_choice_t choice;

    /**
     * A sender does not wait for the next round when a bundle outgrows the choice: it forwards none
     * of more than this many bytes.
     */
    size_t max_merged_bundle;

    cartneigh_call_sampler_t sampler;
    int in_flight_count, max_in_flight_count;
    size_t size_sample_count, max_sampled_bytes;
    bool skips_empty;      /**< as the last sampled call does */
    bool has_traffic;      /**< some sampled call would have a message without forwarding */
    size_t bundle_bytes[]; /**< per outgoing bundle, summed over the sampled calls */
} cartneigh_selection_round_t;

/**
 * Create the selection state of a context whose queue has just been initialized. Does not
 * communicate.
 *
 * @param neighborhood Must outlive the state.
 * @param options Those of the context, with a `first_selection_call`.
 * @return The state, to be freed with cartneigh_selection_round_free(); NULL if allocation fails.
 */
cartneigh_selection_round_t *
cartneigh_selection_round_create(cartneigh_neighborhood_t *neighborhood,
                                 const cartneigh_context_options_t *options);

/** Free `selection`. Accepts NULL. After an error, it leaks buffers that the PML may still use. */
void cartneigh_selection_round_free(cartneigh_selection_round_t *selection);

/**
 * Advance the round, without blocking, before `selection->gated_call` starts.
 *
 * @param is_oldest Whether all earlier calls are complete. Only a change of algorithm waits for
 *     that, since the new channels have the same tags as the old ones.
 * @param[in,out] error OMPI_SUCCESS on entry; receives an allocation or PML error.
 * @return Whether the call may start, under `selection->current`.
 */
bool cartneigh_selection_round_admit_call(cartneigh_selection_round_t *selection, bool is_oldest,
                                          int *error);

/**
 * Advance the steps that belong to the calls up to `call_number`, without blocking.
 *
 * @param[in,out] error OMPI_SUCCESS on entry; receives a PML error.
 * @return Whether they are complete.
 */
bool cartneigh_selection_round_advance(cartneigh_selection_round_t *selection, uint64_t call_number,
                                       int *error);

/** Sample the time and the sizes of `call`, which is about to start as `call_number`. */
void cartneigh_selection_round_note_start(cartneigh_selection_round_t *selection,
                                          cartneigh_neighbor_call_t *call, uint64_t call_number);

/** Add the time of `call`, which has just completed. */
void cartneigh_selection_round_note_completion(cartneigh_selection_round_t *selection,
                                               const cartneigh_neighbor_call_t *call);

#endif

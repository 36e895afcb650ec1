/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Selects an algorithm by the cost model alone, from the reduced cost summaries of the
 * connected ranks. cartneigh_measured_select.h starts from this choice.
 */

#ifndef CARTNEIGH_ALGORITHM_SELECT_H
#define CARTNEIGH_ALGORITHM_SELECT_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"

/** The estimates of one rank, or of a subtree. Ranks may differ in every member. */
typedef struct {
    int rank_count;
    unsigned available_mask; /**< bit a is set if all these ranks have a schedule for algorithm a */
    int forced;              /**< an algorithm, or CARTNEIGH_ALGORITHM_AUTO */
    int friend_threshold;    /**< 0 if `friends` must not be planned */
    int shared_cores; /**< the cores are oversubscribed, so all ranks' work adds to the time */
    struct {
        double total_work, max_work, total_link, wait, messages, root_work;
    } algorithms[CARTNEIGH_ALGORITHM_COUNT];
} cartneigh_cost_summary_t;

typedef struct {
    cartneigh_algorithm_t algorithm;
    int friend_threshold;   /**< if positive: plan `friends` with it, then select again */
    double messages;        /**< between nodes per call, of all connected ranks */
    double direct_messages; /**< the same under `direct` */
} cartneigh_algorithm_decision_t;

typedef struct {
    cartneigh_cost_summary_t summary;
    cartneigh_algorithm_t current;
    int node_count;
    double message_cost; /**< between nodes, in nanoseconds */

} cartneigh_algorithm_select_t;

/**
 * Add the estimate of `algorithm` for the call in `input` to one rank's `summary`.
 * @param schedule the algorithm's schedule; if NULL, the algorithm stays unavailable
 */
void cartneigh_cost_summary_add(cartneigh_cost_summary_t *summary,
                                const cartneigh_cost_input_t *input,
                                cartneigh_algorithm_t algorithm,
                                const cartneigh_schedule_t *schedule);

/** Reduce `other` into `into`. If they force different algorithms, the later table row wins. */
void cartneigh_cost_summary_merge(cartneigh_cost_summary_t *into,
                                  const cartneigh_cost_summary_t *other);

/**
 * @param planned whether `stencil` has schedules
 * @param forced the user's choice, or CARTNEIGH_ALGORITHM_AUTO
 * @return the algorithm that runs until the first selection: `stencil` or `peer`.
 */
cartneigh_algorithm_t cartneigh_algorithm_select_initial(const cartneigh_stencil_t *stencil,
                                                         bool planned,
                                                         cartneigh_algorithm_t forced);

/** @return the nanoseconds per call of `algorithm`, once `selection->summary` covers all ranks. */
double cartneigh_algorithm_select_predict_time(const cartneigh_algorithm_select_t *selection,
                                               int algorithm);

/** @return the decision, once `selection->summary` covers all ranks. */
cartneigh_algorithm_decision_t
cartneigh_algorithm_select_decide(const cartneigh_algorithm_select_t *selection);

/** @return the internode messages per rank below which `friends` is not worth planning. */
static inline double cartneigh_friends_get_min_degree(int friend_threshold)
{
    return 2 * (friend_threshold + 1.0);
}

/** @return whether all ranks of `summary` have a schedule for `algorithm`. */
static inline bool cartneigh_cost_summary_is_available(const cartneigh_cost_summary_t *summary,
                                                       int algorithm)
{
    return 0 != (summary->available_mask & (1U << algorithm));
}

#endif

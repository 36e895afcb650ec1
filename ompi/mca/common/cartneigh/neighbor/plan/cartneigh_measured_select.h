/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Selects an algorithm by measured time. The root of the connected ranks runs this once per
 * selection round.
 *
 * The cost model makes the first choice for a set of sizes, and shortlists the alternatives. Each
 * then gets a *trial*: it runs for a few calls, and replaces the choice if it is faster twice in a
 * row. Trials are paid for by the calls before them, and each repetition waits twice as long.
 */

#ifndef CARTNEIGH_MEASURED_SELECT_H
#define CARTNEIGH_MEASURED_SELECT_H

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_call_times.h"

enum {
    /** The calls after a change of algorithm that set up its channels. */
    CARTNEIGH_WARM_UP_CALL_COUNT = 3,

    /** The fewest calls from the end of a round to the start of the next. */
    CARTNEIGH_MIN_SELECTION_INTERVAL = 6
};

/** A choice and its measurements hold for sizes within this factor of the sampled ones. */
#define CARTNEIGH_MAX_SIZE_CHANGE 1.5

/** What one rank, or a subtree, has observed since the previous round. */
typedef struct {
    cartneigh_cost_summary_t costs;
    cartneigh_call_times_t times;
    double bytes, bundle_count; /**< sent per call, recently */
    int max_in_flight_count;

    /** Some rank had only empty blocks. The others do not wait for it unless they forward. */
    bool has_idle_rank;
} cartneigh_selection_report_t;

typedef enum {
    CARTNEIGH_CHOSEN_BY_USER,
    CARTNEIGH_CHOSEN_BY_MODEL,
    CARTNEIGH_CHOSEN_BY_STALL, /**< the model's choice among the algorithms that forward nothing */
    CARTNEIGH_CHOSEN_BY_TRIAL
} cartneigh_choice_reason_t;

/** The result of a round. Times are in nanoseconds per call. */
typedef struct {
    cartneigh_algorithm_decision_t decision;
    cartneigh_choice_reason_t reason;
    cartneigh_algorithm_t next; /**< to run until the next round: the choice, or one on trial */
    int interval;               /**< calls until the next round starts; 0 if there is none */
    int stride;                 /**< calls per level of the next round */
    double stall;               /**< see cartneigh_call_times_get_stall() */
    double times[CARTNEIGH_ALGORITHM_COUNT]; /**< last measured at these sizes, or 0 */
} cartneigh_choice_t;

/** The root's state between rounds. Initially zero. */
typedef struct {
    cartneigh_choice_t choice;
    unsigned available_mask;
    double size;              /**< the mean bundle that the measurements are for */
    bool has_varying_sizes;   /**< `size` has changed before */
    double avoided_stall;     /**< if positive, the stall that turned the model from forwarding */
    double stable_call_count; /**< since the model last chose */
    double credit_call_count; /**< since the last trial */

    bool is_trial_confirming; /**< the algorithm on trial has been faster once */
    double previous_time;     /**< the choice's measurement before the last */
    double compared_time;     /**< the choice's time in the last trial, or 0 */

    struct {
        double time_ratio; /**< to the choice in their last trial, or 0 */
        int trial_count;
    } candidates[CARTNEIGH_ALGORITHM_COUNT];
} cartneigh_selector_t;

/** The reports of all connected ranks, and what the root knows about the round. */
typedef struct {
    cartneigh_selection_report_t report;
    cartneigh_algorithm_t current; /**< the algorithm whose calls were measured */
    int node_count;
    int level_count; /**< of a round */
    const cartneigh_costs_t *costs;
} cartneigh_observation_t;

/** Reduce `other` into `into`. */
void cartneigh_selection_report_merge(cartneigh_selection_report_t *into,
                                      const cartneigh_selection_report_t *other);

/**
 * Update `selector` with a round's `observation`.
 * @return the choice. If it has a `decision.friend_threshold`, the round must be repeated once
 *     `friends` is planned, and the other members are not valid.
 */
cartneigh_choice_t cartneigh_selector_choose(cartneigh_selector_t *selector,
                                             const cartneigh_observation_t *observation);

/**
 * @return the initial state for a new sequence of calls on the same graph as `other`. It keeps the
 *     choice and the measurements of `other` if the sizes turn out to be the same.
 */
cartneigh_selector_t cartneigh_selector_inherit(const cartneigh_selector_t *other);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_measured_select.h"

#include <limits.h>
#include <math.h>

enum {
    /* Trials and rounds may each add one part in this many to the time. */
    OVERHEAD_DIVISOR = 32,

    /* The time of switching to an algorithm and back, in calls. */
    SWITCH_COST_CALL_COUNT = 3,
    TRIAL_INTERVAL = CARTNEIGH_WARM_UP_CALL_COUNT + CARTNEIGH_CALLS_PER_BATCH,
    CONFIRMATION_INTERVAL = 3 * CARTNEIGH_CALLS_PER_BATCH,
    MAX_INTERVAL = 64,
    MAX_AMORTIZING_INTERVAL = 1024,
    MAX_STRIDE = 1024,

    /* Planning `friends` takes tens of calls, and it saves a third of each later one. */
    MIN_CALLS_BEFORE_FRIENDS = 64,

    /* A round waits for idle ranks too, so their intervals grow without a limit. */
    MIN_IDLE_INTERVAL = 256,
    IDLE_INTERVAL_FACTOR = 4,

    /* Added to the mean bundle's bytes, as differences among shorter ones do not affect the time.
     */
    SIZE_OFFSET = 64
};

/* A change of the choice's time by more than this factor invalidates the trials. */
#define MAX_TIME_CHANGE 2.0

/* The model forwards again once the stall has fallen by this factor. */
#define MIN_STALL_DECREASE 8.0

/* The model's error is assumed to be below this factor. */
#define MAX_SHORTLIST_RATIO 3.0

#define MIN_TRIAL_SPEEDUP 1.03

/* Sizes that have changed may not last until a trial, so forwarding large bundles needs a margin.
 */
#define MIN_UNTRIED_SPEEDUP 2.0

void cartneigh_selection_report_merge(cartneigh_selection_report_t *into,
                                      const cartneigh_selection_report_t *other)
{
    cartneigh_cost_summary_merge(&into->costs, &other->costs);
    cartneigh_call_times_merge(&into->times, &other->times);
    into->bytes += other->bytes;
    into->bundle_count += other->bundle_count;
    into->has_idle_rank |= other->has_idle_rank;
    if (other->max_in_flight_count > into->max_in_flight_count) {
        into->max_in_flight_count = other->max_in_flight_count;
    }
}

static bool is_forwarding(cartneigh_algorithm_t algorithm)
{
    return CARTNEIGH_PLAN_UNROUTED != cartneigh_algorithm_table[algorithm].stage;
}

static bool differs_by(double first, double second, double factor)
{
    return first > factor * second || second > factor * first;
}

static double predict_time(const cartneigh_algorithm_select_t *model,
                           cartneigh_algorithm_t algorithm)
{
    return cartneigh_algorithm_select_predict_time(model, (int) algorithm);
}

/** @return what the stall behind forwarders adds to `algorithm`, compared with the choice. */
static double get_added_stall(const cartneigh_choice_t *choice, cartneigh_algorithm_t algorithm)
{
    return choice->stall * (is_forwarding(algorithm) - is_forwarding(choice->decision.algorithm));
}

/** @return `model` without the algorithms that forward. */
static cartneigh_algorithm_select_t exclude_forwarding(cartneigh_algorithm_select_t model)
{
    model.summary.available_mask
        &= 1U << CARTNEIGH_ALGORITHM_DIRECT | 1U << CARTNEIGH_ALGORITHM_PEER;
    model.current = is_forwarding(model.current) ? CARTNEIGH_ALGORITHM_PEER : model.current;
    return model;
}

/** @return the model's choice among the algorithms that forward nothing. */
static cartneigh_algorithm_t select_unrouted(cartneigh_algorithm_select_t model)
{
    model = exclude_forwarding(model);
    return cartneigh_algorithm_select_decide(&model).algorithm;
}

/** @return whether `stall` exceeds the time that `best`, the model's choice, saves by forwarding.
 */
static bool is_forwarding_harmful(const cartneigh_algorithm_select_t *model,
                                  const cartneigh_call_times_t *times, cartneigh_algorithm_t best,
                                  double stall)
{
    /* The measured time calibrates the model. The last of many ranks stops computing about two
     * deviations after the average one, and that wait is not the algorithm's. */
    const double transfer_time
        = cartneigh_call_times_get_exposed(times) - 2 * cartneigh_call_times_get_deviation(times);
    const double scale = fmax(1, transfer_time / predict_time(model, model->current));
    return stall > 0
           && stall > scale
                          * (predict_time(model, select_unrouted(*model))
                             - predict_time(model, best));
}

/** Discard all measurements, and let the model, which prefers `best`, choose for a new `size`. */
static void restart(cartneigh_selector_t *selector, const cartneigh_algorithm_select_t *model,
                    cartneigh_algorithm_t best, double size, bool is_large, bool avoids_forwarding)
{
    const double stall = selector->choice.stall;
    const bool has_size_changed
        = selector->size > 0 && differs_by(size, selector->size, CARTNEIGH_MAX_SIZE_CHANGE);
    const cartneigh_algorithm_t unrouted = select_unrouted(*model);
    const bool is_risky
        = has_size_changed && is_large
          && predict_time(model, unrouted) < MIN_UNTRIED_SPEEDUP * predict_time(model, best);
    const cartneigh_algorithm_t algorithm = avoids_forwarding || is_risky ? unrouted : best;

    *selector = (cartneigh_selector_t) {
        .choice
        = {.decision.algorithm = algorithm,
           .reason = avoids_forwarding ? CARTNEIGH_CHOSEN_BY_STALL : CARTNEIGH_CHOSEN_BY_MODEL,
           .next = algorithm,
           .stall = stall},
        .available_mask = model->summary.available_mask,
        .size = size,
        .has_varying_sizes = selector->has_varying_sizes || has_size_changed,
        .avoided_stall = avoids_forwarding ? stall : 0};
}

/** Record the `time` of the choice. If it has changed for good, earlier trials no longer count. */
static void measure_choice(cartneigh_selector_t *selector, double time)
{
    double *last_time = &selector->choice.times[selector->choice.decision.algorithm];
    selector->previous_time = *last_time;
    *last_time = time;
    if (selector->compared_time > 0 && differs_by(time, selector->compared_time, MAX_TIME_CHANGE)
        && differs_by(selector->previous_time, selector->compared_time, MAX_TIME_CHANGE)) {
        selector->compared_time = 0;
        for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
            selector->candidates[a].time_ratio = 0;
            selector->candidates[a].trial_count = 0;
        }
    }
}

/** Make the algorithm on trial, which took `time_ratio` of the choice's time, the choice. */
static void adopt_trial(cartneigh_selector_t *selector, double time_ratio)
{
    cartneigh_choice_t *choice = &selector->choice;
    selector->candidates[choice->decision.algorithm].time_ratio = 1;
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        selector->candidates[a].time_ratio /= time_ratio;
    }
    choice->decision.algorithm = choice->next;
    selector->previous_time = selector->compared_time = choice->times[choice->next];
}

/** Record the `time` of the algorithm on trial, and continue or end the trial. */
static void measure_trial(cartneigh_selector_t *selector, double time)
{
    cartneigh_choice_t *choice = &selector->choice;
    /* The measurement includes the stall, but is then too noisy to decide without a margin. */
    const double time_ratio
        = (time + fmax(0, get_added_stall(choice, choice->next))) / selector->compared_time;
    const bool is_faster = time_ratio * MIN_TRIAL_SPEEDUP < 1;

    choice->times[choice->next] = time;
    selector->candidates[choice->next].time_ratio = time_ratio;
    selector->is_trial_confirming = is_faster && !selector->is_trial_confirming;
    if (selector->is_trial_confirming) {
        return;
    }
    if (is_faster) {
        adopt_trial(selector, time_ratio);
    }
    choice->reason = CARTNEIGH_CHOSEN_BY_TRIAL;
    choice->next = choice->decision.algorithm;
    selector->credit_call_count = 0;
}

/** Algorithms with the same prediction send the same messages, so one stands for all of them. */
static bool is_shortlisted(const cartneigh_algorithm_select_t *model, cartneigh_algorithm_t chosen,
                           cartneigh_algorithm_t algorithm)
{
    const double time = predict_time(model, algorithm);
    if (!cartneigh_cost_summary_is_available(&model->summary, (int) algorithm)
        || time == predict_time(model, chosen)) {
        return false;
    }
    if (CARTNEIGH_ALGORITHM_PEER == algorithm) {
        return true;
    }
    bool is_duplicate = time == predict_time(model, CARTNEIGH_ALGORITHM_PEER);
    for (cartneigh_algorithm_t earlier = 0; earlier < algorithm; earlier++) {
        is_duplicate |= cartneigh_cost_summary_is_available(&model->summary, (int) earlier)
                        && time == predict_time(model, earlier);
    }
    return !is_duplicate && time <= MAX_SHORTLIST_RATIO * predict_time(model, chosen);
}

/** Start the cheapest trial, of `call_count` calls, if the calls since the last one pay for it. */
static void try_start_trial(cartneigh_selector_t *selector,
                            const cartneigh_algorithm_select_t *model, int call_count)
{
    cartneigh_choice_t *choice = &selector->choice;
    const cartneigh_algorithm_t chosen = choice->decision.algorithm;
    /* Noise only ever adds time. */
    const double time = fmin(choice->times[chosen], selector->previous_time);
    double min_cost = selector->credit_call_count / OVERHEAD_DIVISOR;

    for (cartneigh_algorithm_t a = 0; time > 0 && a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (!is_shortlisted(model, chosen, a)) {
            continue;
        }
        const double time_ratio = selector->candidates[a].time_ratio > 0
                                      ? selector->candidates[a].time_ratio
                                      : predict_time(model, a) / predict_time(model, chosen)
                                            + get_added_stall(choice, a) / time;
        const double cost = ldexp(SWITCH_COST_CALL_COUNT + call_count * fmax(0, time_ratio - 1),
                                  selector->candidates[a].trial_count);
        if (cost < min_cost) {
            min_cost = cost;
            choice->next = a;
        }
    }
    if (choice->next != chosen) {
        selector->candidates[choice->next].trial_count++;
        selector->compared_time = time;
    }
}

/** @return the calls until the next round, if one call is in flight at a time. */
static int get_interval(const cartneigh_selector_t *selector, int node_count)
{
    const cartneigh_choice_t *choice = &selector->choice;
    if (choice->next != choice->decision.algorithm) {
        return selector->is_trial_confirming ? CONFIRMATION_INTERVAL : TRIAL_INTERVAL;
    }
    /* What has not changed for long is unlikely to change soon. */
    const double stable_interval
        = fmin(selector->stable_call_count / (selector->has_varying_sizes ? 4 : 2), MAX_INTERVAL);
    const double round_messages = 2.0 * (node_count - 1);
    const double amortizing_interval
        = fmin(OVERHEAD_DIVISOR * round_messages / fmax(1, choice->decision.direct_messages),
               MAX_AMORTIZING_INTERVAL);
    return (int) fmax(CARTNEIGH_MIN_SELECTION_INTERVAL, fmax(stable_interval, amortizing_interval));
}

cartneigh_choice_t cartneigh_selector_choose(cartneigh_selector_t *selector,
                                             const cartneigh_observation_t *observation)
{
    const cartneigh_selection_report_t *report = &observation->report;
    cartneigh_algorithm_select_t model
        = {report->costs, observation->current, observation->node_count,
           observation->costs->network_message};
    const bool is_forced = cartneigh_cost_summary_is_available(&report->costs, report->costs.forced)
                           || CARTNEIGH_ALGORITHM_FRIENDS == report->costs.forced;
    if (report->has_idle_rank && !is_forced) {
        model = exclude_forwarding(model);
    }
    const cartneigh_algorithm_decision_t modeled = cartneigh_algorithm_select_decide(&model);
    if (is_forced) {
        return (cartneigh_choice_t) {modeled, CARTNEIGH_CHOSEN_BY_USER, .next = modeled.algorithm};
    }
    cartneigh_choice_t *choice = &selector->choice;
    const double size = SIZE_OFFSET + report->bytes / fmax(1, report->bundle_count);
    const double time = cartneigh_call_times_get_exposed(&report->times);
    const double call_count = report->times.call_count / report->costs.rank_count;
    const int stride = (int) fmin(fmax(1, report->max_in_flight_count), MAX_STRIDE);
    /* With calls in flight together, a measurement needs two more of their groups. */
    const int added_interval = 2 * (stride - 1);

    /* One interval without computation does not end a phase of the program. */
    choice->stall = fmax(cartneigh_call_times_get_stall(&report->times), choice->stall / 2);
    const bool is_outdated = differs_by(size, selector->size, CARTNEIGH_MAX_SIZE_CHANGE)
                             || model.summary.available_mask != selector->available_mask;
    const bool avoids_forwarding
        = selector->avoided_stall > 0 && !is_outdated
              ? choice->stall * MIN_STALL_DECREASE > selector->avoided_stall
              : is_forwarding_harmful(&model, &report->times, modeled.algorithm, choice->stall)
                    && (is_outdated || is_forwarding(choice->decision.algorithm));

    if (modeled.friend_threshold > 0 && !avoids_forwarding && !is_outdated
        && selector->stable_call_count >= MIN_CALLS_BEFORE_FRIENDS) {
        return (cartneigh_choice_t) {.decision = modeled};
    }
    if (is_outdated || avoids_forwarding != (selector->avoided_stall > 0)) {
        restart(selector, &model, modeled.algorithm, size,
                size > (double) cartneigh_cost_model_get_safe_merge_size(observation->costs),
                avoids_forwarding);
    } else {
        selector->stable_call_count += call_count;
        selector->credit_call_count += call_count;
        if (time > 0 && observation->current == choice->decision.algorithm) {
            measure_choice(selector, time);
            try_start_trial(selector, &model,
                            TRIAL_INTERVAL + added_interval + observation->level_count * stride);
        } else if (time > 0 && observation->current == choice->next) {
            measure_trial(selector, time);
        }
    }
    choice->decision.messages = report->costs.algorithms[choice->decision.algorithm].messages;
    choice->decision.direct_messages = modeled.direct_messages;
    choice->stride = stride;
    choice->interval
        = 1 == observation->node_count ? 0
          : report->has_idle_rank
              ? (int) fmin(MIN_IDLE_INTERVAL + IDLE_INTERVAL_FACTOR * selector->stable_call_count,
                           INT_MAX)
              : get_interval(selector, observation->node_count) + added_interval;
    return *choice;
}

cartneigh_selector_t cartneigh_selector_inherit(const cartneigh_selector_t *other)
{
    cartneigh_selector_t selector = *other;
    selector.choice.next = selector.choice.decision.algorithm;
    selector.is_trial_confirming = false;
    selector.credit_call_count = 0;
    return selector;
}

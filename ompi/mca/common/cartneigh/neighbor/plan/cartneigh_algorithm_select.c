/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_select.h"

/* Switching algorithms sets up new channels, which a smaller speed-up does not amortize. */
#define MIN_SWITCH_SPEEDUP 1.03

#define MAX(a, b) ((a) > (b) ? (a) : (b))

void cartneigh_cost_summary_add(cartneigh_cost_summary_t *summary,
                                const cartneigh_cost_input_t *input,
                                cartneigh_algorithm_t algorithm,
                                const cartneigh_schedule_t *schedule)
{
    if (NULL == schedule) {
        return;
    }
    const cartneigh_cost_estimate_t estimate
        = cartneigh_cost_model_estimate(input, algorithm, schedule);
    summary->available_mask |= 1U << algorithm;
    summary->algorithms[algorithm].total_work = summary->algorithms[algorithm].max_work
        = estimate.work;
    summary->algorithms[algorithm].total_link = estimate.link;
    summary->algorithms[algorithm].wait = estimate.wait;
    summary->algorithms[algorithm].messages = estimate.messages;
    summary->algorithms[algorithm].root_work = estimate.root_work;
}

void cartneigh_cost_summary_merge(cartneigh_cost_summary_t *into,
                                  const cartneigh_cost_summary_t *other)
{
    into->rank_count += other->rank_count;
    into->available_mask &= other->available_mask;
    into->forced = MAX(into->forced, other->forced);
    into->friend_threshold = MAX(into->friend_threshold, other->friend_threshold);
    into->shared_cores |= other->shared_cores;
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        into->algorithms[a].total_work += other->algorithms[a].total_work;
        into->algorithms[a].total_link += other->algorithms[a].total_link;
        into->algorithms[a].max_work
            = MAX(into->algorithms[a].max_work, other->algorithms[a].max_work);
        into->algorithms[a].wait = MAX(into->algorithms[a].wait, other->algorithms[a].wait);
        into->algorithms[a].messages += other->algorithms[a].messages;
        into->algorithms[a].root_work += other->algorithms[a].root_work;
    }
}

cartneigh_algorithm_t cartneigh_algorithm_select_initial(const cartneigh_stencil_t *stencil,
                                                         bool planned, cartneigh_algorithm_t forced)
{
    const bool is_preferred
        = CARTNEIGH_ALGORITHM_STENCIL == forced
          || (CARTNEIGH_ALGORITHM_AUTO == forced && cartneigh_stencil_saves_messages(stencil));
    return is_preferred && planned && stencil->forwarders_connected ? CARTNEIGH_ALGORITHM_STENCIL
                                                                    : CARTNEIGH_ALGORITHM_PEER;
}

double cartneigh_algorithm_select_predict_time(const cartneigh_algorithm_select_t *selection,
                                               int algorithm)
{
    const cartneigh_cost_summary_t *summary = &selection->summary;
    const double link = summary->algorithms[algorithm].total_link;
    return summary->algorithms[algorithm].wait
           + (summary->shared_cores
                  ? (summary->algorithms[algorithm].total_work + link) / summary->rank_count
                  : MAX(summary->algorithms[algorithm].max_work,
                        summary->algorithms[algorithm].root_work)
                        + link / selection->node_count);
}

/**
 * `friends` saves about half of the messages of `peer`. Planning it is worthwhile if nodes have few
 * ranks, ranks send many messages, `best` saves less than that, and messages dominate the cost.
 */
static bool is_friends_promising(const cartneigh_algorithm_select_t *selection,
                                 cartneigh_algorithm_t best)
{
    const cartneigh_cost_summary_t *summary = &selection->summary;
    const double messages = summary->algorithms[best].messages;
    return summary->rank_count <= 2 * selection->node_count
           && 2 * messages > summary->algorithms[CARTNEIGH_ALGORITHM_PEER].messages
           && messages >= cartneigh_friends_get_min_degree(summary->friend_threshold)
                              * summary->rank_count
           && messages * selection->message_cost > 0.75
                                                       * (summary->algorithms[best].total_work
                                                          + summary->algorithms[best].total_link);
}

cartneigh_algorithm_decision_t
cartneigh_algorithm_select_decide(const cartneigh_algorithm_select_t *selection)
{
    const cartneigh_cost_summary_t *summary = &selection->summary;
    cartneigh_algorithm_t best = selection->current;
    double best_time
        = cartneigh_algorithm_select_predict_time(selection, (int) best) / MIN_SWITCH_SPEEDUP;
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (cartneigh_cost_summary_is_available(summary, a)
            && cartneigh_algorithm_select_predict_time(selection, a) < best_time) {
            best = (cartneigh_algorithm_t) a;
            best_time = cartneigh_algorithm_select_predict_time(selection, a);
        }
    }
    const bool use_forced = cartneigh_cost_summary_is_available(summary, summary->forced);
    best = use_forced ? (cartneigh_algorithm_t) summary->forced : best;
    const bool plan_friends
        = !use_forced && !cartneigh_cost_summary_is_available(summary, CARTNEIGH_ALGORITHM_FRIENDS)
          && (CARTNEIGH_ALGORITHM_FRIENDS == summary->forced
              || is_friends_promising(selection, best));
    return (cartneigh_algorithm_decision_t) {
        .algorithm = best,
        .friend_threshold = plan_friends ? summary->friend_threshold : 0,
        .messages = summary->algorithms[best].messages,
        .direct_messages
        = summary
              ->algorithms[cartneigh_cost_summary_is_available(summary, CARTNEIGH_ALGORITHM_DIRECT)
                               ? CARTNEIGH_ALGORITHM_DIRECT
                               : CARTNEIGH_ALGORITHM_PEER]
              .messages};
}

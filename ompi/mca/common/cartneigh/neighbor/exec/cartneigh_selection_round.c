/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_selection_round.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_report.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/mca/timer/base/base.h"
#include "opal/runtime/opal_progress.h"
#include "opal/util/minmax.h"

/* The sizes of this many calls before a round are sampled. */
enum { SAMPLED_CALL_COUNT = 6 };
static_assert(SAMPLED_CALL_COUNT <= (int) CARTNEIGH_MIN_SELECTION_INTERVAL);
static_assert(SAMPLED_CALL_COUNT <= (int) CARTNEIGH_EARLIEST_SELECTION_CALL);

static uint64_t get_step_call(const cartneigh_selection_round_t *selection,
                              cartneigh_round_step_t step)
{
    return selection->first_call
           + (uint64_t) selection->stride
                 * (uint64_t) cartneigh_round_get_level(&selection->neighborhood->setup.tree, step);
}

static void begin_step(cartneigh_selection_round_t *selection, cartneigh_round_step_t step)
{
    selection->step = step;
    selection->is_step_posted = false;
    selection->due_call = get_step_call(selection, step);
}

static void schedule_round(cartneigh_selection_round_t *selection, uint64_t first_call, int stride,
                           bool needs_setup)
{
    selection->first_call = first_call;
    selection->stride = stride;
    selection->needs_setup = needs_setup;
    if (needs_setup || CARTNEIGH_NO_CALL == first_call) {
        selection->gated_call = first_call;
        selection->due_call = CARTNEIGH_NO_CALL;
    } else {
        selection->gated_call = get_step_call(selection, CARTNEIGH_ROUND_APPLY_CHOICE);
        begin_step(selection, CARTNEIGH_ROUND_RECEIVE_REPORTS);
    }
}

cartneigh_selection_round_t *
cartneigh_selection_round_create(cartneigh_neighborhood_t *neighborhood,
                                 const cartneigh_context_options_t *options)
{
    const size_t bundle_count = (size_t) neighborhood->adjacency.out.bundle_count;
    /* The cost model's scratch space follows `bundle_bytes`. */
    cartneigh_selection_round_t *selection
        = calloc(1, sizeof(*selection)
                        + bundle_count * (sizeof(size_t) + sizeof(cartneigh_send_protocol_t)));
    if (NULL == selection) {
        return NULL;
    }
    selection->neighborhood = neighborhood;
    selection->kind = options->kind;
    selection->max_merged_bundle = SIZE_MAX;
    selection->forced = options->forced;
    selection->current = options->initial;
    selection->is_persistent = CARTNEIGH_PERSISTENT == options->call_mode;
    selection->has_requests = CARTNEIGH_BLOCKING != options->call_mode;
    selection->tag_set = options->tag_set;
    selection->tag = options->tag + CARTNEIGH_TAG_CONTROL_HEADER;
    selection->p2p
        = (cartneigh_p2p_t) {.comm = neighborhood->comm, .mode = MCA_PML_BASE_SEND_STANDARD};

    /* The deferred planning synchronizes the ranks anyway, so a first round need not be spread over
     * calls. But a program that creates many requests must not pay for a barrier in each. */
    const bool is_spread
        = (selection->is_persistent && neighborhood->queue_group->persistent_count > 1
           && CARTNEIGH_ALGORITHM_AUTO == neighborhood->topo_info->forced)
          /* A gather or scatter has no such planning, and would not otherwise synchronize. */
          || (cartneigh_neighborhood_is_exchange(neighborhood)
              && cartneigh_exchange_is_rooted(&neighborhood->exchange));
    schedule_round(selection, options->first_selection_call, is_spread, true);
    return selection;
}

void cartneigh_selection_round_free(cartneigh_selection_round_t *selection)
{
    if (NULL == selection) {
        return;
    }
    const bool is_idle = cartneigh_p2p_is_idle(&selection->p2p);
    free(selection->p2p.transfers.data);
    free(selection->selector);
    if (is_idle) {
        free(selection->reports);
        free(selection);
    }
}

static uint64_t get_unpolled_cycles(const cartneigh_selection_round_t *selection)
{
    return selection->has_requests ? cartneigh_progress_get_unpolled_cycles() : 0;
}

static bool has_other_peer(const cartneigh_user_buffer_t *buffer, int rank)
{
    for (int b = 0; b < buffer->neighbors->bundle_count; b++) {
        if (buffer->bundles[b].bytes > 0 && rank != buffer->neighbors->bundles[b].peer) {
            return true;
        }
    }
    return false;
}

void cartneigh_selection_round_note_start(cartneigh_selection_round_t *selection,
                                          cartneigh_neighbor_call_t *call, uint64_t call_number)
{
    if (call_number + SAMPLED_CALL_COUNT >= selection->first_call) {
        for (int b = 0; b < call->send.neighbors->bundle_count; b++) {
            selection->bundle_bytes[b] += call->send.bundles[b].bytes;
            selection->max_sampled_bytes
                = opal_max(selection->max_sampled_bytes, call->send.bundles[b].bytes);
        }
        selection->size_sample_count++;
        const int rank = selection->neighborhood->adjacency.rank;
        selection->skips_empty = call->skips_empty;
        selection->has_traffic |= !call->skips_empty || has_other_peer(&call->send, rank)
                                  || has_other_peer(&call->receive, rank);
    }
    selection->in_flight_count++;
    selection->max_in_flight_count
        = opal_max(selection->max_in_flight_count, selection->in_flight_count);
    call->start_cycles = opal_timer_base_get_cycles();
    call->start_unpolled_cycles = get_unpolled_cycles(selection);
}

void cartneigh_selection_round_note_completion(cartneigh_selection_round_t *selection,
                                               const cartneigh_neighbor_call_t *call)
{
    const double cycle_time = 1e9 / (double) opal_timer_base_get_freq();
    /* Signed, since the timers of two cores may differ. */
    const int64_t cycles = (int64_t) (opal_timer_base_get_cycles() - call->start_cycles);
    const int64_t unpolled_cycles
        = (int64_t) (get_unpolled_cycles(selection) - call->start_unpolled_cycles);

    selection->in_flight_count--;
    cartneigh_call_sampler_add(
        &selection->sampler, cycle_time * (double) cycles, cycle_time * (double) unpolled_cycles,
        call->number >= call->binding->first_call + CARTNEIGH_WARM_UP_CALL_COUNT);
}

/** Make this rank's report, and reset its time samples. The caller holds `setup_lock`. */
static void create_report(cartneigh_selection_round_t *selection,
                          cartneigh_selection_report_t *report)
{
    const cartneigh_neighborhood_t *neighborhood = selection->neighborhood;
    const cartneigh_adjacency_t *adjacency = &neighborhood->adjacency;

    /* The padding is sent too. */
    memset(report, 0, sizeof(*report));
    report->costs.rank_count = 1;
    report->costs.forced = (int) selection->forced;
    report->costs.friend_threshold = cartneigh_neighborhood_is_exchange(neighborhood)
                                         ? 0
                                         : cartneigh_settings.friend_threshold;
    report->has_idle_rank = !selection->has_traffic;
    report->costs.shared_cores = opal_progress_yield_when_idle;
    report->times = selection->sampler.times;
    report->bundle_count = adjacency->out.bundle_count;
    report->max_in_flight_count = selection->max_in_flight_count;
    selection->sampler.times = (cartneigh_call_times_t) {};
    selection->max_in_flight_count = selection->in_flight_count;

    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        selection->bundle_bytes[b] /= selection->size_sample_count;
        report->bytes += (double) selection->bundle_bytes[b];
    }
    selection->size_sample_count = 1;
    const cartneigh_cost_input_t input
        = {.costs = &cartneigh_settings.costs,
           .merge_limit = neighborhood->merge_limit,
           .skips_empty = selection->skips_empty,
           .exchange = neighborhood->setup.exchange,
           .stencil = &neighborhood->topo_info->stencil,
           .adjacency = adjacency,
           .bundle_bytes = selection->bundle_bytes,
           .scratch
           = (cartneigh_send_protocol_t *) (selection->bundle_bytes + adjacency->out.bundle_count)};
    for (cartneigh_algorithm_t algorithm = 0; algorithm < CARTNEIGH_ALGORITHM_COUNT; algorithm++) {
        cartneigh_cost_summary_add(
            &report->costs, &input, algorithm,
            cartneigh_neighborhood_get_schedule(neighborhood, algorithm, selection->kind));
    }
}

/** Set the choice from the reduced reports. The caller holds `setup_lock`. */
static void choose_at_root(cartneigh_selection_round_t *selection)
{
    cartneigh_neighborhood_t *neighborhood = selection->neighborhood;
    cartneigh_selector_t *shared_selector = &neighborhood->persistent_selectors[selection->kind];
    const cartneigh_observation_t observation = {.report = selection->reports[0],
                                                 .current = selection->current,
                                                 .node_count = neighborhood->setup.node_count,
                                                 .level_count = 2 * neighborhood->setup.tree.height,
                                                 .costs = &cartneigh_settings.costs};

    /* Only the root may rely on other requests: the ranks advance them in different orders. */
    if (selection->is_persistent && 0 == selection->selector->size) {
        *selection->selector = cartneigh_selector_inherit(shared_selector);
    }
    selection->choice = cartneigh_selector_choose(selection->selector, &observation);
    if (selection->is_persistent) {
        *shared_selector = *selection->selector;
    }
}

/** Reduce the subtree's reports, and send them or choose. @return false if it must be retried. */
static bool send_report(cartneigh_selection_round_t *selection)
{
    cartneigh_neighborhood_t *neighborhood = selection->neighborhood;
    const cartneigh_tree_t *tree = &neighborhood->setup.tree;

    /* Another context may be adding the schedules of `friends`. */
    if (atomic_flag_test_and_set_explicit(&neighborhood->setup_lock, memory_order_acquire)) {
        return false;
    }
    create_report(selection, &selection->reports[0]);
    for (int i = 0; i < tree->child_count; i++) {
        cartneigh_selection_report_merge(&selection->reports[0], &selection->reports[1 + i]);
    }
    if (tree->parent < 0) {
        choose_at_root(selection);
    }
    atomic_flag_clear_explicit(&neighborhood->setup_lock, memory_order_release);
    if (tree->parent >= 0) {
        cartneigh_p2p_send(&selection->p2p, selection->reports, sizeof(*selection->reports),
                           MPI_BYTE, tree->parent, selection->tag, true);
    }
    return true;
}

/** Post the transfers of the current step. @return false if it must be retried. */
static bool post_step(cartneigh_selection_round_t *selection)
{
    const cartneigh_tree_t *tree = &selection->neighborhood->setup.tree;

    switch (selection->step) {
    case CARTNEIGH_ROUND_RECEIVE_REPORTS:
        for (int i = 0; i < tree->child_count; i++) {
            cartneigh_p2p_receive(&selection->p2p, &selection->reports[1 + i],
                                  sizeof(*selection->reports), MPI_BYTE, tree->children[i],
                                  selection->tag, -1);
        }
        return true;
    case CARTNEIGH_ROUND_SEND_REPORT:
        return send_report(selection);
    case CARTNEIGH_ROUND_RECEIVE_CHOICE:
        if (tree->parent >= 0) {
            cartneigh_p2p_receive(&selection->p2p, &selection->choice, sizeof(selection->choice),
                                  MPI_BYTE, tree->parent, selection->tag, -1);
        }
        return true;
    default:
        for (int i = 0; i < tree->child_count; i++) {
            cartneigh_p2p_send(&selection->p2p, &selection->choice, sizeof(selection->choice),
                               MPI_BYTE, tree->children[i], selection->tag, true);
        }
        return true;
    }
}

bool cartneigh_selection_round_advance(cartneigh_selection_round_t *selection, uint64_t call_number,
                                       int *error)
{
    while (CARTNEIGH_ROUND_APPLY_CHOICE != selection->step && selection->due_call <= call_number) {
        size_t unused;
        selection->is_step_posted = selection->is_step_posted || post_step(selection);
        cartneigh_p2p_poll(&selection->p2p, &unused);
        *error = selection->p2p.error;
        if (OMPI_SUCCESS != *error || !selection->is_step_posted
            || !cartneigh_p2p_is_idle(&selection->p2p)) {
            return false;
        }
        begin_step(selection, selection->step + 1);
    }
    return true;
}

/** Advance the deferred planning. @return Whether the round has all that it needs. */
static bool advance_setup(cartneigh_selection_round_t *selection, int *error)
{
    cartneigh_neighborhood_t *neighborhood = selection->neighborhood;
    const cartneigh_tree_t *tree = &neighborhood->setup.tree;

    if (atomic_flag_test_and_set_explicit(&neighborhood->setup_lock, memory_order_acquire)) {
        return false;
    }
    const bool is_ready = cartneigh_neighborhood_advance_setup(
        neighborhood, selection->choice.decision.friend_threshold);
    *error = neighborhood->transport.p2p.error;
    atomic_flag_clear_explicit(&neighborhood->setup_lock, memory_order_release);

    if (is_ready && OMPI_SUCCESS == *error && NULL == selection->reports) {
        selection->reports = calloc(1 + (size_t) tree->child_count, sizeof(*selection->reports));
        selection->selector = tree->parent < 0 ? calloc(1, sizeof(*selection->selector)) : NULL;
        if (NULL == selection->reports || (tree->parent < 0 && NULL == selection->selector)) {
            *error = OMPI_ERR_OUT_OF_RESOURCE;
        }
    }
    return is_ready && OMPI_SUCCESS == *error;
}

static void apply_choice(cartneigh_selection_round_t *selection)
{
    cartneigh_neighborhood_t *neighborhood = selection->neighborhood;
    const cartneigh_choice_t *choice = &selection->choice;

    cartneigh_neighborhood_record_choice(neighborhood, choice, selection->forced);
    cartneigh_neighbor_report_log_choice(neighborhood, choice, selection->forced,
                                         selection->gated_call, selection->tag_set);
    if (choice->next != selection->current) {
        selection->current = choice->next;
        selection->sampler = (cartneigh_call_sampler_t) {};
    }
    selection->max_merged_bundle
        = 0 == choice->interval
              ? SIZE_MAX
              : opal_max(
                    cartneigh_cost_model_get_safe_merge_size(&cartneigh_settings.costs),
                    (size_t) (CARTNEIGH_MAX_SIZE_CHANGE * (double) selection->max_sampled_bytes));
    memset(selection->bundle_bytes, 0,
           (size_t) neighborhood->adjacency.out.bundle_count * sizeof(size_t));
    selection->size_sample_count = selection->max_sampled_bytes = 0;
    selection->has_traffic = false;
    schedule_round(selection,
                   0 == choice->interval ? CARTNEIGH_NO_CALL
                                         : selection->gated_call + (uint64_t) choice->interval,
                   choice->stride, false);
}

bool cartneigh_selection_round_admit_call(cartneigh_selection_round_t *selection, bool is_oldest,
                                          int *error)
{
    const uint64_t call_number = selection->gated_call;

    while (call_number == selection->gated_call) {
        if (selection->needs_setup) {
            if (!advance_setup(selection, error)) {
                return false;
            }
            schedule_round(selection, call_number, selection->stride, false);
            continue;
        }
        if (!cartneigh_selection_round_advance(selection, call_number, error)) {
            return false;
        }
        if (selection->choice.decision.friend_threshold > 0) {
            schedule_round(selection, call_number, 0, true);
        } else if (is_oldest || selection->choice.next == selection->current) {
            apply_choice(selection);
        } else {
            return false;
        }
    }
    return true;
}

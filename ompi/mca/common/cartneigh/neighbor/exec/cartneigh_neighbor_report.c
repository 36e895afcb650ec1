/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_report.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"

#include <inttypes.h>

static void print_dims(FILE *stream, const mca_topo_base_module_t *topology)
{
    fputs(0 == topology->mtc.cart->ndims ? "1" : "", stream);
    for (int k = 0; k < topology->mtc.cart->ndims; k++) {
        fprintf(stream, "%s%d", 0 == k ? "" : "x", topology->mtc.cart->dims[k]);
    }
}

static void print_topology(FILE *line, const cartneigh_neighborhood_t *neighborhood)
{
    const mca_topo_base_module_t *topology = cartneigh_comm_get_topology(neighborhood->comm);
    const cartneigh_stencil_t *stencil = &neighborhood->topo_info->stencil;
    if (OMPI_COMM_CART == topology->type) {
        fputs("Cartesian grid ", line);
        print_dims(line, topology);
    } else if (stencil->offsets.count > 0) {
        cartneigh_stencil_print(stencil, line);
    } else {
        fputs(neighborhood->topo_info->is_analyzed
                  ? "no stencil"
                  : "no stencil detection (not created by topo/cartneigh)",
              line);
    }
}

static void print_counts(FILE *line, const char *title, const size_t *counts)
{
    const size_t messages = counts[CARTNEIGH_MESSAGES], bytes = counts[CARTNEIGH_BYTES];
    cartneigh_report_print_counts(line, title, cartneigh_algorithm_names, counts + CARTNEIGH_CALLS,
                                  CARTNEIGH_ALGORITHM_COUNT);
    fprintf(line, "; blocks: self %zu, shared-memory %zu, merged %zu, direct %zu",
            counts[CARTNEIGH_BLOCKS_SELF], counts[CARTNEIGH_BLOCKS_SHARED],
            counts[CARTNEIGH_BLOCKS_MERGED], counts[CARTNEIGH_BLOCKS_DIRECT]);
    fprintf(line,
            "; between nodes: %zu messages, %zu bytes (direct sending: %zu messages, %zu bytes)",
            messages, bytes,
            messages + counts[CARTNEIGH_MESSAGES_SAVED] - counts[CARTNEIGH_MESSAGES_ADDED],
            bytes + counts[CARTNEIGH_BYTES_SAVED] - counts[CARTNEIGH_BYTES_ADDED]);
}

static void print_fallbacks(FILE *line, const size_t *counts)
{
    static const char *const reasons[]
        = {"first calls", "no shared memory", "single copy", "GPU or deep type"};
    const size_t *intranode_counts = counts + CARTNEIGH_FIRST_CALLS;
    if (intranode_counts[0] + intranode_counts[1] + intranode_counts[2] + intranode_counts[3] > 0) {
        cartneigh_report_print_counts(line, "blocks by point-to-point inside the node", reasons,
                                      intranode_counts, 4);
        fputs(0 == cartneigh_settings.shared_memory ? " (coll_cartneigh_shared_memory is 0)" : "",
              line);
    }
    if (counts[CARTNEIGH_OVER_MERGE_LIMIT] > 0) {
        fprintf(line, "; %zu blocks were too large to merge", counts[CARTNEIGH_OVER_MERGE_LIMIT]);
    }
    if (counts[CARTNEIGH_UNMATCHED_EDGES] > 0) {
        fprintf(line, "; %zu calls went to the fallback component, as only one end lists some edge",
                counts[CARTNEIGH_UNMATCHED_EDGES]);
    }
    if (counts[CARTNEIGH_SKIPPABLE_CALLS] > 0) {
        fprintf(
            line,
            "; %zu blocking calls went to the fallback component, as this Open MPI may skip them "
            "on ranks that only receive",
            counts[CARTNEIGH_SKIPPABLE_CALLS]);
    }
    cartneigh_report_print_mapping(line, "large blocks", counts[CARTNEIGH_BYTES_MAPPED],
                                   counts[CARTNEIGH_BYTES_UNMAPPED]);
}

static const char *const reason_texts[]
    = {[CARTNEIGH_CHOSEN_BY_USER] = "forced",
       [CARTNEIGH_CHOSEN_BY_MODEL] = "the cost model chose",
       [CARTNEIGH_CHOSEN_BY_STALL] = "the stall behind forwarders chose",
       [CARTNEIGH_CHOSEN_BY_TRIAL] = "measurement chose"};

static void print_measurements(FILE *line, const cartneigh_choice_t *choice)
{
    const char *separator = "; measured per call: ";
    for (int a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (choice->times[a] > 0) {
            fprintf(line, "%s%s %.1f us", separator, cartneigh_algorithm_names[a],
                    choice->times[a] / 1000);
            separator = ", ";
        }
    }
    if (choice->stall >= 1000) {
        fprintf(line, "; computing forwarders would stall a call for %.0f us",
                choice->stall / 1000);
    }
}

void cartneigh_neighbor_report_log_choice(const cartneigh_neighborhood_t *neighborhood,
                                          const cartneigh_choice_t *choice,
                                          cartneigh_algorithm_t forced, uint64_t call_number,
                                          int tag_set)
{
    enum { MAX_TEXT_BYTES = 512 };
    if (!cartneigh_log_is_enabled(CARTNEIGH_LOG_DECISION)) {
        return;
    }
    char measurements[MAX_TEXT_BYTES] = "";
    FILE *stream = fmemopen(measurements, sizeof(measurements) - 1, "w");
    if (NULL != stream) {
        print_measurements(stream, choice);
        fclose(stream);
    }
    const bool is_trial = choice->next != choice->decision.algorithm;
    CARTNEIGH_LOG(CARTNEIGH_LOG_DECISION, neighborhood->comm,
                  "%s call %" PRIu64 " with tag set %d: selected %s%s (forced: %s); %s %s, "
                  "with %.0f internode messages per call instead of %.0f%s",
                  cartneigh_neighborhood_is_exchange(neighborhood) ? "exchange" : "neighbor",
                  call_number, tag_set, cartneigh_algorithm_names[choice->next],
                  is_trial ? " on trial" : "", cartneigh_algorithm_names[forced],
                  reason_texts[choice->reason],
                  cartneigh_algorithm_names[choice->decision.algorithm], choice->decision.messages,
                  choice->decision.direct_messages, measurements);
}

static void print_decision(FILE *line, const cartneigh_neighborhood_t *neighborhood)
{
    const cartneigh_stencil_t *stencil = &neighborhood->topo_info->stencil;
    const cartneigh_choice_t *choice = &neighborhood->last_choice;
    const cartneigh_algorithm_decision_t *decision = &choice->decision;
    if (neighborhood->is_on_one_node) {
        fputs("; all ranks share a node", line);
        return;
    }
    if (CARTNEIGH_ALGORITHM_AUTO != decision->algorithm) {
        fprintf(line, "; %s %s: %.0f messages per call between the nodes of %d ranks, not %.0f",
                reason_texts[choice->reason], cartneigh_algorithm_names[decision->algorithm],
                decision->messages, neighborhood->setup.rank_count, decision->direct_messages);
        print_measurements(line, choice);
    } else if (CARTNEIGH_NO_CALL
               != cartneigh_neighborhood_get_first_selection_call(neighborhood, false)) {
        fputs("; too few calls to amortize planning between nodes", line);
    } else if (CARTNEIGH_ALGORITHM_AUTO != neighborhood->topo_info->forced) {
        fprintf(line, "; forced %s", cartneigh_algorithm_names[neighborhood->topo_info->forced]);
    } else {
        fputs("; no algorithm can send fewer messages than peer", line);
    }
    if (CARTNEIGH_ALGORITHM_AUTO != neighborhood->last_forced
        && decision->algorithm != neighborhood->last_forced) {
        fprintf(line, "; %s does not apply, or other ranks force another",
                cartneigh_algorithm_names[neighborhood->last_forced]);
    }
    if (stencil->offsets.count > 0 && !cartneigh_stencil_saves_messages(stencil)) {
        fputs("; combining the stencil by dimension saves no message", line);
    } else if (stencil->offsets.count > 0 && !stencil->forwarders_connected
               && !neighborhood->setup.stencil_usable) {
        fputs("; combining the stencil by dimension might involve unconnected ranks", line);
    }
}

static void print_line(FILE *line, const void *subject)
{
    const cartneigh_neighborhood_t *neighborhood = subject;
    print_topology(line, neighborhood);
    print_counts(line, "calls", neighborhood->statistics->counts);
    print_decision(line, neighborhood);
    double current_edge_count, reordered_edge_count;
    if (OMPI_COMM_CART == cartneigh_comm_get_topology(neighborhood->comm)->type
        && cartneigh_comm_get_topology(neighborhood->comm)->reorder && !neighborhood->is_on_one_node
        && cartneigh_reorder_estimate_gain(neighborhood->comm, &current_edge_count,
                                           &reordered_edge_count)
        && reordered_edge_count < current_edge_count) {
        fprintf(line,
                "; reordering would cut the edges between nodes from %.0f to %.0f "
                "(see topo_cartneigh_reorder)",
                current_edge_count, reordered_edge_count);
    }
    print_fallbacks(line, neighborhood->statistics->counts);
}

void cartneigh_neighbor_report_print_exchanges(FILE *line, const size_t *counts)
{
    cartneigh_report_print_counts(line, "exchanges", cartneigh_exchange_names,
                                  counts + CARTNEIGH_NEIGHBOR_COUNTER_COUNT,
                                  CARTNEIGH_EXCHANGE_COUNT);
    print_counts(line, "their algorithms", counts);
    print_fallbacks(line, counts);
}

/** Tell the profile what reordering would save, if `neighborhood` is that of a Cartesian grid. */
static void profile_grid(const cartneigh_neighborhood_t *neighborhood)
{
    const mca_topo_base_module_t *topology = cartneigh_comm_get_topology(neighborhood->comm);
    cartneigh_profile_grid_t grid = {.rank_count = ompi_comm_size(neighborhood->comm),
                                     .allows_reordering = topology->reorder};

    if (OMPI_COMM_CART != topology->type || neighborhood->is_on_one_node
        || !cartneigh_profile_admit_grid(grid.rank_count)
        || !cartneigh_reorder_estimate_gain(neighborhood->comm, &grid.current_edge_count,
                                            &grid.reordered_edge_count)) {
        return;
    }
    FILE *stream = fmemopen(grid.dims, sizeof(grid.dims) - 1, "w");
    if (NULL != stream) {
        print_dims(stream, topology);
        fclose(stream);
    }
    cartneigh_profile_add_grid(&grid);
}

void cartneigh_neighbor_report_register(cartneigh_neighborhood_t *neighborhood)
{
    profile_grid(neighborhood);
    neighborhood->is_reported = cartneigh_report_is_enabled(neighborhood->adjacency.rank);
    if (neighborhood->is_reported) {
        neighborhood->report_line = (cartneigh_report_line_t) {.component_name = "cartneigh",
                                                               .comm = neighborhood->comm,
                                                               .print = print_line,
                                                               .subject = neighborhood};
        cartneigh_report_register_line(&neighborhood->report_line);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_exchange_comm.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_table.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_report.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_order.h"
#include "opal/util/minmax.h"

enum {
    /* A prime, as the roots may be any arithmetic sequence, such as the first rank of each node. */
    MAX_ROOT_ENTRY_COUNT = 37,
    /* Two call modes for each of two patterns. The alltoalls have as many entries as one root. */
    ENTRIES_PER_ROOT = 4,
};

static int count_entries(int root_entry_count)
{
    return ENTRIES_PER_ROOT * (1 + root_entry_count);
}

/** The persistent requests' tag sets follow those of the entries. */
static int get_persistent_set_offset(const cartneigh_exchange_comm_t *exchange_comm)
{
    return count_entries(exchange_comm->root_entry_count) - CARTNEIGH_FIXED_TAG_SET_COUNT;
}

cartneigh_exchange_comm_t *cartneigh_exchange_comm_create(ompi_communicator_t *comm,
                                                          const cartneigh_exchange_graph_t *graph,
                                                          cartneigh_algorithm_t forced)
{
    const int set_count = cartneigh_tag_ranges.exchange_set_count;
    const int root_entry_count
        = opal_min(opal_min(ompi_comm_size(comm), (int) MAX_ROOT_ENTRY_COUNT),
                   opal_max(set_count / (2 * ENTRIES_PER_ROOT), 1));
    cartneigh_exchange_comm_t *exchange_comm = calloc(
        1, sizeof(*exchange_comm)
               + (size_t) count_entries(root_entry_count) * sizeof(cartneigh_exchange_entry_t));

    if (NULL != exchange_comm) {
        exchange_comm->comm = comm;
        exchange_comm->graph = *graph;
        exchange_comm->forced = forced;
        exchange_comm->statistics.set = &cartneigh_exchange_counters;
        exchange_comm->statistics.comm = comm;
        exchange_comm->root_entry_count = root_entry_count;
        exchange_comm->queue_group.tag_allocator.set_count
            = set_count - get_persistent_set_offset(exchange_comm);
    }
    return exchange_comm;
}

void cartneigh_exchange_comm_print(const cartneigh_exchange_comm_t *exchange_comm, FILE *line)
{
    cartneigh_neighbor_report_print_exchanges(line, exchange_comm->statistics.counts);
}

void cartneigh_exchange_comm_free(cartneigh_exchange_comm_t *exchange_comm)
{
    for (int i = 0; i < count_entries(exchange_comm->root_entry_count); i++) {
        cartneigh_call_queue_free((cartneigh_call_queue_t *) exchange_comm->entries[i].context);
    }
    cartneigh_link_table_discard_records(exchange_comm->comm);
    cartneigh_tag_allocator_fini(&exchange_comm->queue_group.tag_allocator);
    free(exchange_comm);
}

static bool is_block_empty(const void *context, bool is_outgoing, int rank)
{
    const cartneigh_exchange_arguments_t *arguments = context;
    const cartneigh_neighbor_arguments_t *side = is_outgoing && MPI_IN_PLACE != arguments->send.base
                                                     ? &arguments->send
                                                     : &arguments->receive;
    return 0 == cartneigh_count_array_get(side->counts, rank)
           || 0
                  == cartneigh_datatype_get_size(NULL != side->types ? side->types[rank]
                                                                     : side->type);
}

/** Complete `options` with the algorithm, and plan that. @return false if allocation fails. */
static bool plan_first_calls(cartneigh_neighborhood_t *neighborhood, bool is_regular,
                             cartneigh_context_options_t *options)
{
    const cartneigh_exchange_graph_t *graph = &neighborhood->exchange;
    const cartneigh_planner_input_t input
        = {.adjacency = &neighborhood->adjacency, .nodes = graph->nodes, .exchange = graph};

    options->initial
        = cartneigh_algorithm_get_initial_for_exchange(&input, options->forced, !is_regular);
    const bool is_final = cartneigh_algorithm_is_final_for_exchange(
        graph, options->initial, options->forced, CARTNEIGH_BLOCKING == options->call_mode);
    options->first_selection_call
        = is_final ? CARTNEIGH_NO_CALL : options->first_call + CARTNEIGH_EARLIEST_SELECTION_CALL;
    return cartneigh_schedule_setup_plan_implicit(&neighborhood->setup, &neighborhood->adjacency,
                                                  options->initial);
}

/**
 * @param options  Has the call mode, the tags and the first call.
 * @return NULL if allocation fails; the tag set is then released.
 */
static cartneigh_neighbor_context_t *create_context(cartneigh_exchange_comm_t *exchange_comm,
                                                    const cartneigh_exchange_arguments_t *arguments,
                                                    cartneigh_context_options_t options)
{
    const bool is_regular = cartneigh_exchange_is_regular(arguments->collective);
    cartneigh_exchange_graph_t graph = exchange_comm->graph;

    cartneigh_exchange_set_call(&graph, arguments->collective, arguments->root,
                                CARTNEIGH_PERSISTENT == options.call_mode);
    options.kind = CARTNEIGH_NEIGHBOR_ALLTOALL;
    options.forced = exchange_comm->forced;

    cartneigh_neighborhood_t *neighborhood = cartneigh_neighborhood_create_for_exchange(
        exchange_comm->comm, &graph, options.tag, &exchange_comm->queue_group,
        &exchange_comm->statistics);
    if (NULL != neighborhood) {
        if (cartneigh_exchange_init_adjacency(&graph, &neighborhood->adjacency, is_block_empty,
                                              arguments)
            && plan_first_calls(neighborhood, is_regular, &options)) {
            cartneigh_send_order_assign_colors(&neighborhood->adjacency, NULL);
            return cartneigh_neighbor_context_create(neighborhood, &options);
        }
        cartneigh_neighborhood_free(neighborhood);
    }
    cartneigh_tag_set_release(&exchange_comm->queue_group.tag_allocator, options.tag_set);
    return NULL;
}

bool cartneigh_exchange_comm_fill_entry(cartneigh_exchange_comm_t *exchange_comm, int index,
                                        const cartneigh_exchange_arguments_t *arguments,
                                        cartneigh_call_mode_t call_mode)
{
    cartneigh_exchange_entry_t *entry = &exchange_comm->entries[index];
    /* A queue needs to know only that its tag set is a fixed one. */
    cartneigh_neighbor_context_t *context
        = create_context(exchange_comm, arguments,
                         (cartneigh_context_options_t) {.call_mode = call_mode,
                                                        .tag_set = (int) call_mode,
                                                        .tag = cartneigh_get_exchange_tag(index),
                                                        .first_call = entry->call_count});
    if (NULL == context) {
        return false;
    }
    context->predecessor = entry->context;
    entry->context = context;
    return true;
}

static int reduce_bits(void *context, uint64_t *words, int word_count)
{
    ompi_communicator_t *comm = context;
    return cartneigh_comm_get_slots(comm)->coll_allreduce(
        MPI_IN_PLACE, words, word_count, MPI_UINT64_T, MPI_BOR, comm,
        cartneigh_comm_get_slots(comm)->coll_allreduce_module);
}

int cartneigh_exchange_comm_create_persistent_context(
    cartneigh_exchange_comm_t *exchange_comm, const cartneigh_exchange_arguments_t *arguments,
    cartneigh_neighbor_context_t **context)
{
    int tag_set;
    const int rc = cartneigh_tag_set_acquire(&exchange_comm->queue_group.tag_allocator, reduce_bits,
                                             exchange_comm->comm, &tag_set);

    if (OMPI_SUCCESS != rc) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, exchange_comm->comm,
                      "no tag set for a persistent exchange: %s", cartneigh_get_error_string(rc));
        return rc;
    }
    *context = create_context(
        exchange_comm, arguments,
        (cartneigh_context_options_t) {
            .call_mode = CARTNEIGH_PERSISTENT,
            .tag_set = tag_set,
            .tag = cartneigh_get_exchange_tag(get_persistent_set_offset(exchange_comm) + tag_set)});
    return NULL == *context ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighborhood.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_tags.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_order.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"

cartneigh_neighborhood_t *cartneigh_neighborhood_create(ompi_communicator_t *comm)
{
    cartneigh_neighborhood_t *neighborhood = calloc(1, sizeof(*neighborhood));
    if (NULL == neighborhood) {
        return NULL;
    }
    const cartneigh_topo_info_t *topo_info = cartneigh_comm_get_topo_info(comm);
    neighborhood->comm = comm;
    neighborhood->own_statistics.set = &cartneigh_neighbor_counters;
    neighborhood->own_statistics.comm = comm;
    neighborhood->statistics = &neighborhood->own_statistics;
    neighborhood->queue_group = &neighborhood->own_queue_group;
    neighborhood->merge_limit = (size_t) cartneigh_settings.merge_limit;
    neighborhood->topo_info = topo_info;
    neighborhood->is_on_one_node = cartneigh_comm_is_on_one_node(comm);
    neighborhood->is_symmetric = OMPI_COMM_DIST_GRAPH != cartneigh_comm_get_topology(comm)->type
                                 || (topo_info->is_analyzed && !topo_info->one_way);
    neighborhood->has_sinks
        = !neighborhood->is_symmetric && (!topo_info->is_analyzed || topo_info->has_sinks);
    atomic_flag_clear(&neighborhood->setup_lock);
    cartneigh_control_transport_init(&neighborhood->transport, comm,
                                     cartneigh_get_neighbor_tag(CARTNEIGH_TAG_SET_SCHEDULE_SETUP));
    if (OMPI_SUCCESS != cartneigh_comm_get_adjacency(comm, &neighborhood->adjacency)) {
        cartneigh_neighborhood_free(neighborhood);
        return NULL;
    }
    cartneigh_stencil_bounds_t grid;
    cartneigh_send_order_assign_colors(&neighborhood->adjacency,
                                       topo_info->stencil.offsets.count > 0
                                           ? &topo_info->stencil.bounds
                                           : cartneigh_comm_get_grid(comm, &grid));

    return neighborhood;
}

cartneigh_neighborhood_t *cartneigh_neighborhood_create_for_exchange(
    ompi_communicator_t *comm, const cartneigh_exchange_graph_t *graph, int tag,
    cartneigh_queue_group_t *queue_group, cartneigh_statistics_t *statistics)
{
    static const cartneigh_topo_info_t no_topology;
    cartneigh_neighborhood_t *neighborhood = calloc(1, sizeof(*neighborhood));
    if (NULL == neighborhood) {
        return NULL;
    }
    neighborhood->comm = comm;
    neighborhood->topo_info = &no_topology;
    neighborhood->adjacency = (cartneigh_adjacency_t) {.rank = ompi_comm_rank(comm),
                                                       .comm_size = ompi_comm_size(comm),
                                                       .is_local = cartneigh_is_rank_local,
                                                       .context = comm};
    neighborhood->exchange = *graph;
    neighborhood->setup.exchange = &neighborhood->exchange;
    neighborhood->merge_limit
        = cartneigh_exchange_get_merge_limit(graph, (size_t) cartneigh_settings.merge_limit);
    neighborhood->is_on_one_node = 1 == graph->nodes->node_count;
    neighborhood->queue_group = queue_group;
    neighborhood->statistics = statistics;
    neighborhood->is_reported = cartneigh_report_is_enabled(neighborhood->adjacency.rank);
    atomic_flag_clear(&neighborhood->setup_lock);
    cartneigh_control_transport_init(&neighborhood->transport, comm,
                                     tag + CARTNEIGH_EXCHANGE_SETUP_TAG_OFFSET);
    return neighborhood;
}

void cartneigh_neighborhood_record_choice(cartneigh_neighborhood_t *neighborhood,
                                          const cartneigh_choice_t *choice,
                                          cartneigh_algorithm_t forced)
{
    if (neighborhood->is_reported) {
        OPAL_THREAD_LOCK(&cartneigh_progress_lock);
        neighborhood->last_choice = *choice;
        neighborhood->last_forced = forced;
        OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    }
}

void cartneigh_neighborhood_free(cartneigh_neighborhood_t *neighborhood)
{
    const bool is_topology = !cartneigh_neighborhood_is_exchange(neighborhood);
    if (is_topology && neighborhood->is_reported) {
        cartneigh_report_write_line(&neighborhood->report_line);
    }
    for (int call_mode = 0; call_mode < CARTNEIGH_PERSISTENT; call_mode++) {
        for (int kind = 0; kind < CARTNEIGH_NEIGHBOR_KIND_COUNT; kind++) {
            cartneigh_call_queue_free(neighborhood->queues[call_mode][kind]);
        }
    }
    if (is_topology && neighborhood->call_count > 0) {
        cartneigh_topo_info_record_lifetime(neighborhood->call_count);
    }
    cartneigh_tag_allocator_fini(&neighborhood->own_queue_group.tag_allocator);
    cartneigh_control_transport_fini(&neighborhood->transport);
    cartneigh_schedule_setup_fini(&neighborhood->setup);
    cartneigh_schedule_set_fini(&neighborhood->unrouted);
    cartneigh_adjacency_fini(&neighborhood->adjacency);
    free(neighborhood);
}

const cartneigh_schedule_t *
cartneigh_neighborhood_get_schedule(const cartneigh_neighborhood_t *neighborhood,
                                    cartneigh_algorithm_t algorithm, cartneigh_neighbor_kind_t kind)
{
    const cartneigh_schedule_setup_t *setup = &neighborhood->setup;
    switch (cartneigh_algorithm_table[algorithm].stage) {
    case CARTNEIGH_PLAN_UNROUTED:
        return cartneigh_neighborhood_is_exchange(neighborhood)
                       && !cartneigh_algorithm_serves_exchanges(algorithm)
                   ? NULL
                   : neighborhood->unrouted.by_kind[kind];
    case CARTNEIGH_PLAN_AT_CREATION:
        return neighborhood->topo_info->stencil.forwarders_connected || setup->stencil_usable
                   ? neighborhood->topo_info->schedules.by_kind[kind]
                   : NULL;
    default:
        return setup->schedules[algorithm].by_kind[kind];
    }
}

cartneigh_algorithm_t
cartneigh_neighborhood_get_initial_algorithm(const cartneigh_neighborhood_t *neighborhood)
{
    const cartneigh_topo_info_t *topo_info = neighborhood->topo_info;
    if (CARTNEIGH_ALGORITHM_DIRECT == topo_info->forced && !neighborhood->is_on_one_node) {
        return CARTNEIGH_ALGORITHM_DIRECT;
    }
    return cartneigh_algorithm_select_initial(
        &topo_info->stencil, NULL != topo_info->schedules.by_kind[CARTNEIGH_NEIGHBOR_ALLTOALL],
        topo_info->forced);
}

uint64_t
cartneigh_neighborhood_get_first_selection_call(const cartneigh_neighborhood_t *neighborhood,
                                                bool is_persistent)
{
    const cartneigh_topo_info_t *topo_info = neighborhood->topo_info;
    if (neighborhood->is_on_one_node) {
        return CARTNEIGH_NO_CALL;
    }
    if (topo_info->is_analyzed && CARTNEIGH_ALGORITHM_AUTO == topo_info->forced) {
        return cartneigh_selection_get_first_call(
            &topo_info->graph, &topo_info->stencil,
            is_persistent ? neighborhood->queue_group->persistent_count : 0);
    }
    /* The info object of a request may force another algorithm, on any rank. */
    return !is_persistent
                   && topo_info->forced
                          == cartneigh_neighborhood_get_initial_algorithm(neighborhood)
               ? CARTNEIGH_NO_CALL
               : CARTNEIGH_EARLIEST_SELECTION_CALL;
}

cartneigh_protocol_limits_t
cartneigh_neighborhood_get_limits(const cartneigh_neighborhood_t *neighborhood,
                                  cartneigh_algorithm_t algorithm, cartneigh_neighbor_kind_t kind)
{
    return cartneigh_cost_model_get_limits(&cartneigh_settings.costs, neighborhood->merge_limit,
                                           algorithm, kind, &neighborhood->topo_info->stencil);
}

static bool advance_setup_state(void *state_machine, cartneigh_control_queue_t *queue)
{
    cartneigh_neighborhood_t *neighborhood = state_machine;
    const cartneigh_stencil_t *stencil = &neighborhood->topo_info->stencil;
    return cartneigh_schedule_setup_advance(&neighborhood->setup, &neighborhood->adjacency,
                                            stencil->offsets.count > 0 ? stencil : NULL,
                                            neighborhood->friend_threshold, queue);
}

bool cartneigh_neighborhood_advance_setup(cartneigh_neighborhood_t *neighborhood,
                                          int friend_threshold)
{
    if (friend_threshold > 0) {
        neighborhood->friend_threshold = friend_threshold;
    }
    const bool is_idle = cartneigh_control_transport_drive(&neighborhood->transport,
                                                           advance_setup_state, neighborhood);

    /* Another context may be planning `friends`. The caller must not wait for that, because on
     * other ranks that context may be waiting for the caller's. */
    return is_idle || (0 == friend_threshold && neighborhood->friend_threshold > 0);
}

static int wait_for_setup(cartneigh_neighborhood_t *neighborhood)
{
    int rc = OMPI_SUCCESS;

    for (bool is_setup_ready = false; !is_setup_ready && OMPI_SUCCESS == rc; opal_progress()) {
        if (!atomic_flag_test_and_set_explicit(&neighborhood->setup_lock, memory_order_acquire)) {
            is_setup_ready = cartneigh_neighborhood_advance_setup(neighborhood, 0);
            rc = neighborhood->transport.p2p.error;
            atomic_flag_clear_explicit(&neighborhood->setup_lock, memory_order_release);
        }
    }
    return rc;
}

int cartneigh_neighborhood_reduce_bits(void *context, uint64_t *words, int word_count)
{
    cartneigh_neighborhood_t *neighborhood = context;
    ompi_communicator_t *comm = neighborhood->comm;
    const cartneigh_tree_t *tree = &neighborhood->setup.tree;
    const int tag = cartneigh_get_neighbor_tag(CARTNEIGH_TAG_SET_TAG_AGREEMENT);
    const size_t count = (size_t) word_count;
    uint64_t *received = malloc(count * sizeof(uint64_t));
    int rc = NULL == received ? OMPI_ERR_OUT_OF_RESOURCE : wait_for_setup(neighborhood);

    for (int i = 0; OMPI_SUCCESS == rc && i < tree->child_count; i++) {
        rc = MCA_PML_CALL(
            recv(received, count, MPI_UINT64_T, tree->children[i], tag, comm, MPI_STATUS_IGNORE));
        for (size_t word = 0; OMPI_SUCCESS == rc && word < count; word++) {
            words[word] |= received[word];
        }
    }
    if (OMPI_SUCCESS == rc && tree->parent >= 0) {
        rc = MCA_PML_CALL(
            send(words, count, MPI_UINT64_T, tree->parent, tag, MCA_PML_BASE_SEND_STANDARD, comm));
    }
    if (OMPI_SUCCESS == rc && tree->parent >= 0) {
        rc = MCA_PML_CALL(
            recv(words, count, MPI_UINT64_T, tree->parent, tag, comm, MPI_STATUS_IGNORE));
    }
    for (int i = 0; OMPI_SUCCESS == rc && i < tree->child_count; i++) {
        rc = MCA_PML_CALL(send(words, count, MPI_UINT64_T, tree->children[i], tag,
                               MCA_PML_BASE_SEND_STANDARD, comm));
    }
    free(received);
    return rc;
}

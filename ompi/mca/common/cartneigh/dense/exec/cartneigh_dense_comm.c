/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_comm.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_template_cache.h"

/* A node with fewer ranks is never split by hardware domain. */
enum { MIN_RANKS_FOR_DOMAINS = 8 };

cartneigh_dense_comm_t *cartneigh_dense_comm_create(ompi_communicator_t *comm,
                                                    const cartneigh_tuning_t *tuning)
{
    const int rank = ompi_comm_rank(comm);
    bool are_nodes_known;
    cartneigh_node_map_t nodes;
    cartneigh_dense_comm_t *dense_comm = NULL;
    int local_rank_count = 0;
    if (cartneigh_locality_get_node_map(comm, &nodes, &are_nodes_known)) {
        local_rank_count = cartneigh_node_map_get_node_size(&nodes, nodes.node_of_rank[rank]);
        dense_comm = calloc(1, sizeof(*dense_comm)
                                   + (size_t) local_rank_count * sizeof(cartneigh_domain_t));
    }
    if (NULL == dense_comm) {
        cartneigh_node_map_fini(&nodes);
        return NULL;
    }
    dense_comm->has_unknown_nodes = !are_nodes_known;
    dense_comm->tuning = are_nodes_known
                             ? *tuning
                             : (cartneigh_tuning_t) {.costs = cartneigh_get_effective_costs(
                                                         &(cartneigh_cost_params_t) {})};
    cartneigh_domain_t *domains
        = local_rank_count < MIN_RANKS_FOR_DOMAINS ? NULL : (cartneigh_domain_t *) (dense_comm + 1);
    dense_comm->comm = comm;
    dense_comm->statistics.set = &cartneigh_dense_counters;
    dense_comm->statistics.comm = comm;
    CARTNEIGH_LOG(are_nodes_known ? CARTNEIGH_LOG_DECISION : CARTNEIGH_LOG_FALLBACK, comm,
                  "dense collectives: %d nodes, %d ranks on this node%s", nodes.node_count,
                  local_rank_count, are_nodes_known ? "" : ", as the ranks' nodes are unknown");
    dense_comm->nodes = nodes;
    dense_comm->cluster
        = (cartneigh_cluster_t) {&dense_comm->nodes, domains, &dense_comm->tuning, rank};
    const int *local_ranks = cartneigh_node_map_get_ranks(&nodes, nodes.node_of_rank[rank]);
    dense_comm->local_group = (cartneigh_local_group_t) {
        comm, local_rank_count,
        cartneigh_search_by_key(local_ranks, local_rank_count, sizeof(int), rank), local_ranks};
    for (int i = 0; NULL != domains && i < local_rank_count; i++) {
        domains[i] = cartneigh_locality_get_domain(comm, local_ranks[i]);
    }
    dense_comm->shape_id = cartneigh_template_cache_get_shape_id(&dense_comm->cluster);
    return dense_comm;
}

static void print_statistics(FILE *line, const void *subject)
{
    const cartneigh_dense_comm_t *dense_comm = subject;
    const size_t *counts = dense_comm->statistics.counts;
    fprintf(line, "%d nodes", dense_comm->nodes.node_count);
    cartneigh_report_print_counts(line, "calls", cartneigh_collective_names,
                                  counts + CARTNEIGH_DENSE_CALLS, CARTNEIGH_COLLECTIVE_COUNT);
    fprintf(line,
            "; messages: shared-memory %zu, point-to-point in the node %zu, "
            "between nodes %zu (%zu bytes); plans: %zu",
            counts[CARTNEIGH_DENSE_SHARED_MEMORY_MESSAGES],
            counts[CARTNEIGH_DENSE_FIRST_CALLS] + counts[CARTNEIGH_DENSE_NO_SHARED_MEMORY],
            counts[CARTNEIGH_DENSE_MESSAGES], counts[CARTNEIGH_DENSE_BYTES],
            counts[CARTNEIGH_DENSE_PLANS]);
    cartneigh_report_print_counts(line, "algorithms", cartneigh_dense_algorithm_names + 1,
                                  counts + CARTNEIGH_DENSE_ALGORITHM_CALLS + 1,
                                  CARTNEIGH_DENSE_ALGORITHM_COUNT - 1);
    if (NULL != dense_comm->print_report_suffix) {
        dense_comm->print_report_suffix(line, dense_comm->report_context);
    }
    cartneigh_report_print_mapping(line, "large dense calls", counts[CARTNEIGH_DENSE_MAPPED_BYTES],
                                   counts[CARTNEIGH_DENSE_UNMAPPED_BYTES]);
}

void cartneigh_dense_comm_free(cartneigh_dense_comm_t *dense_comm)
{
    for (int i = 0; i < CARTNEIGH_SHARED_CONTEXT_COUNT; i++) {
        cartneigh_call_queue_free(dense_comm->queues[i]);
    }
    if (cartneigh_report_is_enabled(dense_comm->cluster.rank)) {
        cartneigh_report_write_line(&(cartneigh_report_line_t) {.component_name = "nodeaware",
                                                                .comm = dense_comm->comm,
                                                                .print = print_statistics,
                                                                .subject = dense_comm});
    }
    cartneigh_spares_fini(&dense_comm->blocking_spares);
    cartneigh_spares_fini(&dense_comm->request_spares);
    cartneigh_shm_bootstrap_release(dense_comm->persistent_bootstrap);
    cartneigh_tag_allocator_fini(&dense_comm->queue_group.tag_allocator);
    cartneigh_node_map_fini(&dense_comm->nodes);
    free(dense_comm);
}

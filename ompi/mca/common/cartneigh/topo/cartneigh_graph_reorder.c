/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_graph_reorder.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_pml.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_treematch.h"

enum {
    ROOT = 0,
    INTS_PER_EDGE = sizeof(cartneigh_weighted_edge_t) / sizeof(int),
    MAX_EDGE_COUNT = 1 << 26, /* 512 MiB on the root */
};

/** @return Whether all pairs of slots of the sorted `layout` are equally far apart. */
static bool is_layout_flat(const cartneigh_hw_layout_t *layout)
{
    const int top_level = cartneigh_hw_layout_get_split_level(layout, 0, layout->rank_count - 1);
    int slot = 1;

    while (slot < layout->rank_count
           && cartneigh_hw_layout_get_split_level(layout, slot - 1, slot) == top_level) {
        slot++;
    }
    return slot == layout->rank_count;
}

/** The caller frees `stencil->offsets.data`, also on failure. */
static int detect_stencil(ompi_communicator_t *comm, const cartneigh_vertex_t *vertex,
                          cartneigh_stencil_t *stencil)
{
    cartneigh_adjacency_t adjacency = {.rank = ompi_comm_rank(comm),
                                       .comm_size = ompi_comm_size(comm),
                                       .is_local = cartneigh_is_rank_local,
                                       .context = comm};
    const int rc = cartneigh_adjacency_init(&adjacency, vertex->in.degree, vertex->in.ranks,
                                            vertex->out.degree, vertex->out.ranks, false)
                       ? cartneigh_comm_detect_stencil(comm, &adjacency, stencil)
                       : OMPI_ERR_OUT_OF_RESOURCE;
    cartneigh_adjacency_fini(&adjacency);
    return rc;
}

/** Store the edges of `out` in `edges`, except those to MPI_PROC_NULL. @return Their number. */
static int list_edges(const cartneigh_neighbor_list_t *out, cartneigh_weighted_edge_t *edges)
{
    int edge_count = 0;

    for (int i = 0; i < out->degree; i++) {
        if (MPI_PROC_NULL != out->ranks[i]) {
            edges[edge_count++] = (cartneigh_weighted_edge_t) {
                out->ranks[i], MPI_UNWEIGHTED == out->weights ? 1 : out->weights[i]};
        }
    }
    return edge_count;
}

/**
 * Gather the `own_count` `own_edges` of each rank on the root.
 *
 * @param[out] first_edges  As in cartneigh_weighted_graph_t.
 * @param[out] edges        Allocated on the root; the caller frees it, also on failure.
 * @return OMPI_ERR_NOT_SUPPORTED, on all ranks, if there are more than MAX_EDGE_COUNT edges.
 */
static int gather_edges(ompi_communicator_t *comm, const cartneigh_weighted_edge_t *own_edges,
                        int own_count, int *first_edges, cartneigh_weighted_edge_t **edges)
{
    const int size = ompi_comm_size(comm);
    int *counts = calloc(2 * (size_t) size, sizeof(int));
    if (NULL == counts) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    int *displacements = counts + size;
    int rc = cartneigh_comm_allgather_ints(comm, &own_count, 1, counts);

    first_edges[0] = 0;
    for (int rank = 0; OMPI_SUCCESS == rc && rank < size; rank++) {
        if (counts[rank] > MAX_EDGE_COUNT - first_edges[rank]) {
            rc = OMPI_ERR_NOT_SUPPORTED;
            break;
        }
        first_edges[rank + 1] = first_edges[rank] + counts[rank];
        displacements[rank] = INTS_PER_EDGE * first_edges[rank];
        counts[rank] *= INTS_PER_EDGE;
    }
    if (OMPI_SUCCESS == rc && ROOT == ompi_comm_rank(comm)) {
        *edges = calloc((size_t) first_edges[size] + 1, sizeof(**edges));
        rc = NULL == *edges ? OMPI_ERR_OUT_OF_RESOURCE : rc;
    }
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_comm_gatherv_ints(comm, own_edges, *edges, counts, displacements, ROOT);
    }
    free(counts);
    return rc;
}

/** On the root, store the new rank of each rank in `new_ranks`. If allocation fails, none changes.
 */
static void compute_new_ranks(const ompi_communicator_t *comm,
                              const cartneigh_weighted_graph_t *graph,
                              const cartneigh_stencil_t *stencil,
                              const cartneigh_hw_layout_t *layout, bool may_use_treematch,
                              int *new_ranks)
{
    cartneigh_rank_mapping_t mapping;
    const bool ok = cartneigh_graph_mapping_create(
        &mapping, graph, stencil, layout, may_use_treematch ? cartneigh_map_with_treematch : NULL);

    for (int rank = 0; rank < graph->rank_count; rank++) {
        new_ranks[rank] = ok ? mapping.cell_of_rank[rank] : rank;
    }
    if (ok) {
        CARTNEIGH_LOG(
            CARTNEIGH_LOG_DECISION, comm,
            "graph reordering: %d stencil offsets; edge weight between nodes from %.0f to %.0f",
            stencil->offsets.count, mapping.identity_cut.weights[0], mapping.cut.weights[0]);
    }
    free(mapping.cell_of_rank);
}

/**
 * Store the new rank of each rank in `new_ranks`. Collective.
 *
 * @return OMPI_ERR_NOT_SUPPORTED, on all ranks, if the graph is too large.
 */
static int agree_on_new_ranks(ompi_communicator_t *comm, const cartneigh_vertex_t *vertex,
                              const cartneigh_hw_layout_t *layout, bool may_use_treematch,
                              int *new_ranks)
{
    const int size = ompi_comm_size(comm);
    int *first_edges = calloc((size_t) size + 1, sizeof(int));
    cartneigh_weighted_edge_t *own_edges
        = calloc((size_t) vertex->out.degree + 1, sizeof(*own_edges));
    cartneigh_weighted_edge_t *edges = NULL;
    cartneigh_stencil_t stencil = {};
    int rc = NULL == first_edges || NULL == own_edges ? OMPI_ERR_OUT_OF_RESOURCE
                                                      : detect_stencil(comm, vertex, &stencil);
    if (OMPI_SUCCESS == rc) {
        rc = gather_edges(comm, own_edges, list_edges(&vertex->out, own_edges), first_edges,
                          &edges);
    }
    if (OMPI_SUCCESS == rc && ROOT == ompi_comm_rank(comm)) {
        compute_new_ranks(comm, &(cartneigh_weighted_graph_t) {size, first_edges, edges}, &stencil,
                          layout, may_use_treematch, new_ranks);
    }
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_comm_bcast_ints(comm, new_ranks, size, ROOT);
    }
    free(stencil.offsets.data);
    free(edges);
    free(own_edges);
    free(first_edges);
    return rc;
}

/** The processes that exchange vertices with this one, on a communicator with no other traffic. */
typedef struct {
    ompi_communicator_t *comm;
    int source, target;
    int next_tag;
} permutation_t;

static int permute_ints(permutation_t *permutation, const int *send, int send_count, int *receive,
                        int receive_count)
{
    const int tag = permutation->next_tag++;
    ompi_request_t *request;
    int rc = cartneigh_pml.pml_isend(send, (size_t) send_count, MPI_INT, permutation->target, tag,
                                     MCA_PML_BASE_SEND_STANDARD, permutation->comm, &request);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    rc = cartneigh_pml.pml_recv(receive, (size_t) receive_count, MPI_INT, permutation->source, tag,
                                permutation->comm, MPI_STATUS_IGNORE);
    const int send_rc = ompi_request_wait(&request, MPI_STATUS_IGNORE);
    return OMPI_SUCCESS == rc ? send_rc : rc;
}

/** Replace `list` with one of `degree` neighbors in `storage`, which has 2 * `degree` ints. */
static int permute_list(permutation_t *permutation, cartneigh_neighbor_list_t *list, int degree,
                        bool is_weighted, int *storage)
{
    int rc = permute_ints(permutation, list->ranks, list->degree, storage, degree);

    if (OMPI_SUCCESS == rc) {
        rc = permute_ints(permutation, list->weights,
                          MPI_UNWEIGHTED == list->weights ? 0 : list->degree, storage + degree,
                          is_weighted ? degree : 0);
    }
    *list = (cartneigh_neighbor_list_t) {degree, storage,
                                         is_weighted ? storage + degree : MPI_UNWEIGHTED};
    return rc;
}

static int permute_vertices(permutation_t *permutation, cartneigh_vertex_t *vertex)
{
    enum { INDEGREE, OUTDEGREE, HAS_IN_WEIGHTS, HAS_OUT_WEIGHTS, HEADER_LENGTH };
    const int own_header[HEADER_LENGTH]
        = {vertex->in.degree, vertex->out.degree, MPI_UNWEIGHTED != vertex->in.weights,
           MPI_UNWEIGHTED != vertex->out.weights};
    int header[HEADER_LENGTH] = {};
    int rc = permute_ints(permutation, own_header, HEADER_LENGTH, header, HEADER_LENGTH);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    vertex->storage
        = calloc((size_t) header[INDEGREE] + (size_t) header[OUTDEGREE] + 1, 2 * sizeof(int));
    rc = NULL == vertex->storage ? OMPI_ERR_OUT_OF_RESOURCE
                                 : permute_list(permutation, &vertex->in, header[INDEGREE],
                                                header[HAS_IN_WEIGHTS], vertex->storage);
    return OMPI_SUCCESS != rc
               ? rc
               : permute_list(permutation, &vertex->out, header[OUTDEGREE], header[HAS_OUT_WEIGHTS],
                              vertex->storage + 2 * (size_t) header[INDEGREE]);
}

static int apply_new_ranks(ompi_communicator_t *comm, const int *new_ranks,
                           cartneigh_vertex_t *vertex, ompi_communicator_t **reordered_comm)
{
    const int old_rank = ompi_comm_rank(comm), new_rank = new_ranks[old_rank];
    ompi_communicator_t *new_comm;
    bool is_identity = true;

    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        is_identity &= new_ranks[rank] == rank;
    }
    if (is_identity) {
        return OMPI_SUCCESS;
    }
    const int rc = ompi_comm_split(comm, 0, new_rank, &new_comm, false);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    *reordered_comm = new_comm;
    /* The source is the process whose old rank is this one's new rank. */
    permutation_t permutation = {new_comm, .source = new_ranks[new_rank], .target = old_rank};
    return new_rank == old_rank ? OMPI_SUCCESS : permute_vertices(&permutation, vertex);
}

int cartneigh_reorder_graph(ompi_communicator_t *comm, bool may_use_treematch,
                            cartneigh_vertex_t *vertex, ompi_communicator_t **reordered_comm)
{
    cartneigh_hw_coords_t own_coords;
    cartneigh_hw_layout_t layout;
    const int level_count = cartneigh_get_own_hw_coords(comm, CARTNEIGH_ALL_HW_LEVELS, &own_coords);
    int *new_ranks = calloc((size_t) ompi_comm_size(comm), sizeof(int));
    int rc = cartneigh_gather_hw_layout(comm, own_coords, level_count, &layout);

    *reordered_comm = comm;
    if (OMPI_SUCCESS == rc && (NULL == new_ranks || !cartneigh_hw_layout_sort(&layout))) {
        rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
    if (OMPI_SUCCESS == rc && !is_layout_flat(&layout)) {
        rc = agree_on_new_ranks(comm, vertex, &layout, may_use_treematch, new_ranks);
        if (OMPI_SUCCESS == rc) {
            rc = apply_new_ranks(comm, new_ranks, vertex, reordered_comm);
        } else if (OMPI_ERR_NOT_SUPPORTED == rc) {
            CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, comm,
                          "graph reordering: skipped, as there are more than %d edges",
                          MAX_EDGE_COUNT);
            rc = OMPI_SUCCESS;
        }
    }
    free(new_ranks);
    free(layout.coords);
    return rc;
}

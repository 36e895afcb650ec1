/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Reordering for MPI_Dist_graph_create_adjacent.
 *
 * T. Hoefler and J. L. Träff: Sparse Collective Operations for MPI. IPDPS 2009, section IV.
 *
 * The graph stays as the ranks have described it, and its vertices move to other processes. Rank 0
 * gathers the edges and computes the mapping.
 */

#ifndef CARTNEIGH_GRAPH_REORDER_H
#define CARTNEIGH_GRAPH_REORDER_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"

/** The sources or the targets of a vertex, as arguments of MPI_Dist_graph_create_adjacent. */
typedef struct {
    int degree;
    const int *ranks;
    const int *weights; /**< may be MPI_UNWEIGHTED */
} cartneigh_neighbor_list_t;

typedef struct {
    cartneigh_neighbor_list_t in, out;
    int *storage; /**< holds the arrays if they came from another process, or else NULL */
} cartneigh_vertex_t;

/**
 * Renumber the ranks of `comm` if that cuts less edge weight between hardware units. Collective.
 *
 * @param may_use_treematch    If false on rank 0, only stencils are reordered.
 * @param[in,out] vertex       The vertex of this process's rank in `comm`, with a `storage` of
 * NULL; then that of its rank in `*reordered_comm`. The caller frees `storage`, also on failure.
 * @param[out] reordered_comm  `comm` itself if no rank changes; otherwise a new communicator, which
 *                             the caller frees, also on failure.
 * @return An Open MPI error code.
 */
OMPI_DECLSPEC int cartneigh_reorder_graph(ompi_communicator_t *comm, bool may_use_treematch,
                                          cartneigh_vertex_t *vertex,
                                          ompi_communicator_t **reordered_comm);

#endif

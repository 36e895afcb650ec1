/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Queries for the ranks, relative coordinates and neighbors of a grid communicator. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"
#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

/** Check a query's arguments and get its grid. `relative` may be NULL only if ndims is 0. */
static int get_checked_lattice(MPI_Comm comm, bool other_args_valid, const int *relative,
                               cartneigh_weighted_stencil_t *weighted_stencil, const char *name)
{
    return !mpix_cartneigh_begin_call(comm, name)                         ? MPI_ERR_COMM
           : !cartneigh_comm_get_weighted_stencil(comm, weighted_stencil) ? MPI_ERR_TOPOLOGY
           : other_args_valid && (NULL != relative || 0 == weighted_stencil->grid.ndims)
               ? MPI_SUCCESS
               : MPI_ERR_ARG;
}

static int get_shifted_rank(MPI_Comm comm, const cartneigh_weighted_stencil_t *weighted_stencil,
                            int offset, int sign)
{
    const int rank
        = cartneigh_weighted_stencil_shift(weighted_stencil, ompi_comm_rank(comm), offset, sign);
    return rank < 0 ? MPI_PROC_NULL : rank;
}

static int get_source_and_target(MPI_Comm comm, const int *relative, int *source, int *target,
                                 const char *name)
{
    cartneigh_weighted_stencil_t weighted_stencil;
    const int rc = get_checked_lattice(comm, NULL != source && NULL != target, relative,
                                       &weighted_stencil, name);
    if (MPI_SUCCESS == rc) {
        weighted_stencil.offsets = relative;
        *source = get_shifted_rank(comm, &weighted_stencil, 0, -1);
        *target = get_shifted_rank(comm, &weighted_stencil, 0, 1);
    }
    return mpix_cartneigh_end_call(comm, rc, name);
}

int MPIX_Cart_relative_rank(MPI_Comm comm, const int relative[], int *rank)
{
    int source;
    return get_source_and_target(comm, relative, &source, rank, __func__);
}

int MPIX_Cart_relative_shift(MPI_Comm comm, const int relative[], int *source, int *target)
{
    return get_source_and_target(comm, relative, source, target, __func__);
}

int MPIX_Cart_relative_coord(MPI_Comm comm, int rank, int relative[])
{
    cartneigh_weighted_stencil_t weighted_stencil;
    int rc = get_checked_lattice(comm, true, relative, &weighted_stencil, __func__);
    if (MPI_SUCCESS == rc && (rank < 0 || rank >= ompi_comm_size(comm))) {
        rc = MPI_ERR_RANK;
    }
    if (MPI_SUCCESS != rc) {
        return mpix_cartneigh_end_call(comm, rc, __func__);
    }
    for (int k = weighted_stencil.grid.ndims - 1, my_rank = ompi_comm_rank(comm); k >= 0; k--) {
        const int size = weighted_stencil.grid.dims[k];
        relative[k] = cartneigh_grid_get_shortest_offset(weighted_stencil.grid, k, my_rank % size,
                                                         rank % size);
        rank /= size;
        my_rank /= size;
    }
    return MPI_SUCCESS;
}

/** Return the graph of `comm`, or NULL if it is Cartesian. */
static const mca_topo_base_comm_dist_graph_t *get_dist_graph(MPI_Comm comm)
{
    return OMPI_COMM_CART == cartneigh_comm_get_topology(comm)->type
               ? NULL
               : cartneigh_comm_get_topology(comm)->mtc.dist_graph;
}

int MPIX_Cart_neighbor_count(MPI_Comm comm, int *count)
{
    cartneigh_weighted_stencil_t weighted_stencil;
    const int rc = get_checked_lattice(comm, NULL != count, count, &weighted_stencil, __func__);
    if (MPI_SUCCESS == rc) {
        *count = NULL == get_dist_graph(comm) ? 2 * weighted_stencil.grid.ndims
                                              : get_dist_graph(comm)->outdegree;
    }
    return mpix_cartneigh_end_call(comm, rc, __func__);
}

static void list_neighbors(MPI_Comm comm, const cartneigh_weighted_stencil_t *weighted_stencil,
                           bool incoming, int capacity, int *ranks, int *weights)
{
    const mca_topo_base_comm_dist_graph_t *graph = get_dist_graph(comm);
    for (int i = 0; NULL == graph && i < capacity && i < 2 * weighted_stencil->grid.ndims; i++) {
        ranks[i] = get_shifted_rank(comm, weighted_stencil, i / 2, 0 == i % 2 ? -1 : 1);
    }
    for (int i = 0; NULL != graph && i < capacity && i < graph->outdegree; i++) {
        ranks[i] = (incoming ? graph->in : graph->out)[i];
        if (graph->weighted && MPI_UNWEIGHTED != weights && NULL != weights) {
            weights[i] = (incoming ? graph->inw : graph->outw)[i];
        }
    }
}

int MPIX_Cart_neighbor_get(MPI_Comm comm, int maxin, int sources[], int *sourceweights, int maxout,
                           int targets[], int *targetweights)
{
    cartneigh_weighted_stencil_t weighted_stencil;
    const bool other_args_valid = maxin >= 0 && maxout >= 0 && (0 == maxin || NULL != sources)
                                  && (0 == maxout || NULL != targets);
    const int rc = get_checked_lattice(comm, other_args_valid, &maxin, &weighted_stencil, __func__);
    if (MPI_SUCCESS == rc) {
        list_neighbors(comm, &weighted_stencil, true, maxin, sources, sourceweights);
        list_neighbors(comm, &weighted_stencil, false, maxout, targets, targetweights);
    }
    return mpix_cartneigh_end_call(comm, rc, __func__);
}

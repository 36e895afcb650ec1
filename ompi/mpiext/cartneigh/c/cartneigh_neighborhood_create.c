/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Creates a distributed graph communicator from the offsets of a stencil. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"
#include "ompi/mca/topo/base/base.h"
#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"

static void check_stencil(mpix_cartneigh_arg_check_t *arg_check,
                          const cartneigh_weighted_stencil_t *weighted_stencil, const int *weights,
                          int max_cells)
{
    const int count = weighted_stencil->offset_count, weighted = MPI_UNWEIGHTED != weights;
    mpix_cartneigh_check_grid(arg_check, weighted_stencil->grid.ndims, weighted_stencil->grid.dims,
                              weighted_stencil->grid.periods);
    if (MPI_SUCCESS == arg_check->error) {
        mpix_cartneigh_require(arg_check, cartneigh_grid_fits(weighted_stencil->grid, max_cells),
                               MPI_ERR_DIMS);
    }
    mpix_cartneigh_require(arg_check, count >= 0, MPI_ERR_ARG);
    mpix_cartneigh_require(
        arg_check,
        0 == count
            || ((NULL != weighted_stencil->offsets || 0 == weighted_stencil->grid.ndims)
                && NULL != weights && MPI_WEIGHTS_EMPTY != weights),
        MPI_ERR_ARG);
    for (int i = 0; MPI_SUCCESS == arg_check->error && weighted && i < count; i++) {
        mpix_cartneigh_require(arg_check, weights[i] >= 0, MPI_ERR_ARG);
    }
    mpix_cartneigh_hash_argument(arg_check, (const int[]) {count, weighted}, 2 * sizeof(int));
    mpix_cartneigh_hash_argument(arg_check, weighted_stencil->offsets,
                                 (size_t) count * weighted_stencil->grid.ndims * sizeof(int));
    mpix_cartneigh_hash_argument(arg_check, weights, weighted ? (size_t) count * sizeof(int) : 0);
}

static int reorder_ranks(MPI_Comm comm, cartneigh_weighted_stencil_t weighted_stencil,
                         const int *weights, unsigned levels, MPI_Comm *reordered_comm)
{
    double *values = malloc(((size_t) weighted_stencil.offset_count + 1) * sizeof(double));
    for (int i = 0; NULL != values && i < weighted_stencil.offset_count; i++) {
        values[i] = MPI_UNWEIGHTED == weights ? 1 : weights[i];
    }
    weighted_stencil.weights = values;
    const int rc = NULL == values ? OMPI_ERR_OUT_OF_RESOURCE
                                  : cartneigh_reorder_by_hardware(comm, &weighted_stencil, levels,
                                                                  reordered_comm);
    free(values);
    return rc;
}

/**
 * Takes ownership of `module`. Stores the grid in it, so that stencil detection need not search for
 * the dimensions.
 */
static int create_graph(mca_topo_base_module_t *module, MPI_Comm cart,
                        const cartneigh_weighted_stencil_t *weighted_stencil, const int *weights,
                        MPI_Info info, MPI_Comm *graph)
{
    const int count = weighted_stencil->offset_count, ndims = weighted_stencil->grid.ndims;
    cartneigh_topo_info_t *topo_info = &((cartneigh_topo_module_t *) module)->topo_info;
    int *peers = malloc((2 * (size_t) count + 1) * sizeof(int));
    topo_info->ndims = ndims;
    topo_info->grid = malloc((2 * (size_t) ndims + 1) * sizeof(int));
    if (NULL == peers || NULL == topo_info->grid) {
        free(peers);
        OBJ_RELEASE(module);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    for (int k = 0; k < ndims; k++) {
        topo_info->grid[k] = weighted_stencil->grid.dims[k];
        topo_info->grid[ndims + k] = weighted_stencil->grid.periods[k];
    }
    for (size_t i = 0; i < 2 * (size_t) count; i++) {
        const int peer = cartneigh_weighted_stencil_shift(
            weighted_stencil, ompi_comm_rank(cart), (int) (i % count), i < (size_t) count ? -1 : 1);
        peers[i] = peer < 0 ? MPI_PROC_NULL : peer;
    }
    const int rc = module->topo.dist_graph.dist_graph_create_adjacent(
        module, cart, count, peers, weights, count, peers + count, weights, &info->super, 0, graph);
    free(peers);
    return rc;
}

int MPIX_Cart_neighborhood_create(MPI_Comm comm_old, int ndims, const int dims[],
                                  const int periods[], int count, const int offsets[],
                                  const int *weights, MPI_Info info, int reorder,
                                  MPI_Comm *comm_cart)
{
    const cartneigh_weighted_stencil_t weighted_stencil
        = {{ndims, dims, periods}, count, offsets, NULL, false};
    mpix_cartneigh_arg_check_t arg_check = {};
    mca_topo_base_module_t *module = NULL;
    MPI_Comm reordered_comm = comm_old, cart = MPI_COMM_NULL;
    if (!mpix_cartneigh_begin_constructor(&arg_check, comm_old, comm_cart, __func__)) {
        return mpix_cartneigh_end_call(comm_old, MPI_ERR_COMM, __func__);
    }
    check_stencil(&arg_check, &weighted_stencil, weights, ompi_comm_size(comm_old));
    mpix_cartneigh_hash_argument(&arg_check, &(const bool) {0 != reorder}, sizeof(bool));
    const unsigned levels = mpix_cartneigh_check_levels(&arg_check, info);
    if (OMPI_SUCCESS != mca_topo_base_comm_select(comm_old, NULL, &module, OMPI_COMM_DIST_GRAPH)) {
        module = NULL;
    }
    mpix_cartneigh_require(
        &arg_check, NULL != module && OBJ_CLASS(cartneigh_topo_module_t) == module->super.obj_class,
        MPI_ERR_UNSUPPORTED_OPERATION);
    mpix_cartneigh_require(&arg_check,
                           NULL == module || !cartneigh_topo_module_is_placeholder(module),
                           MPI_ERR_NO_MEM);

    int rc = mpix_cartneigh_allreduce_error(&arg_check, comm_old);
    if (OMPI_SUCCESS == rc && reorder) {
        rc = reorder_ranks(comm_old, weighted_stencil, weights, levels, &reordered_comm);
    }
    if (OMPI_SUCCESS == rc) {
        rc = mpix_cartneigh_create_cart(comm_old, reordered_comm, ndims, dims, periods, &cart);
    }
    if (OMPI_SUCCESS == rc && MPI_COMM_NULL != cart && NULL != module) {
        rc = create_graph(module, cart, &weighted_stencil, weights, info, comm_cart);
        ompi_comm_free(&cart);
    } else if (NULL != module) {
        OBJ_RELEASE(module);
    }
    return mpix_cartneigh_end_call(comm_old, rc, __func__);
}

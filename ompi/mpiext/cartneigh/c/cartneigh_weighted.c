/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Creates process grids that match the application's mesh and the hardware hierarchy. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/mapping/cartneigh_dims_create.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"
#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

#include <float.h>
#include <math.h>

typedef struct {
    int ndims;
    const double *weights;
    const int *periods;
    int *dims;
    MPI_Comm *cart;
} grid_t;

static void check_weights(mpix_cartneigh_arg_check_t *arg_check, int ndims, const double *weights)
{
    for (int k = 0; k < ndims; k++) {
        const double weight = MPIX_WEIGHTS_EQUAL == weights ? 1 : weights[k];
        mpix_cartneigh_require(arg_check, weight >= 0 && weight <= DBL_MAX, MPI_ERR_ARG);
        mpix_cartneigh_hash_argument(arg_check, &weight, sizeof(weight));
    }
}

int MPIX_Dims_create_weighted(int nnodes, int ndims, const double *weights,
                              MPI_Info info __opal_attribute_unused__, int dims[])
{
    mpix_cartneigh_arg_check_t arg_check = {};
    (void) mpix_cartneigh_begin_call(MPI_COMM_NULL, __func__);
    mpix_cartneigh_require(&arg_check, ndims >= 0, MPI_ERR_DIMS);
    mpix_cartneigh_require(&arg_check, NULL != dims || 0 == ndims, MPI_ERR_ARG);
    check_weights(&arg_check, ndims, weights);
    if (MPI_SUCCESS == arg_check.error
        && mpix_cartneigh_require(&arg_check, cartneigh_dims_are_valid(nnodes, ndims, dims),
                                  MPI_ERR_DIMS)) {
        mpix_cartneigh_require(&arg_check, cartneigh_dims_create(nnodes, ndims, weights, dims),
                               MPI_ERR_NO_MEM);
    }
    return mpix_cartneigh_end_call(MPI_COMM_NULL, arg_check.error, __func__);
}

static void check_grid(mpix_cartneigh_arg_check_t *arg_check, MPI_Comm comm, const grid_t *grid)
{
    mpix_cartneigh_check_grid(arg_check, grid->ndims, grid->dims, grid->periods);
    check_weights(arg_check, grid->ndims, grid->weights);
    if (MPI_SUCCESS == arg_check->error) {
        mpix_cartneigh_require(
            arg_check, cartneigh_dims_are_valid(ompi_comm_size(comm), grid->ndims, grid->dims),
            MPI_ERR_DIMS);
    }
}

/** Fill the zero entries of grid->dims. `hw_coords` must be sorted. */
static bool choose_dims(const grid_t *grid, const cartneigh_hw_layout_t *hw_coords)
{
    int counts[CARTNEIGH_MAX_HW_LEVELS + 1], free_dims = 0;
    while (free_dims < grid->ndims && 0 == grid->dims[free_dims]) {
        free_dims++;
    }
    const int uniform_levels = cartneigh_hw_layout_count_uniform_levels(hw_coords, counts);
    return free_dims == grid->ndims
               ? cartneigh_dims_create_multilevel(counts, uniform_levels + 1, grid->ndims,
                                                  grid->weights, grid->periods, grid->dims, NULL)
               : cartneigh_dims_create(hw_coords->rank_count, grid->ndims, grid->weights,
                                       grid->dims);
}

static int create_reordered_cart(MPI_Comm comm, const grid_t *grid,
                                 cartneigh_hw_layout_t *hw_coords)
{
    double *edge_weights = malloc(((size_t) grid->ndims + 1) * sizeof(double)),
           max_weight = DBL_MIN;
    MPI_Comm reordered_comm;
    if (NULL == edge_weights || !cartneigh_hw_layout_sort(hw_coords)
        || !choose_dims(grid, hw_coords)) {
        free(edge_weights);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    for (int k = 0; k < grid->ndims; k++) {
        edge_weights[k] = MPIX_WEIGHTS_EQUAL == grid->weights ? 1 : grid->weights[k];
        max_weight = fmax(max_weight, edge_weights[k]);
    }
    /* The mesh's cut in dimension k is divided among (process count / dims[k]) edges. */
    for (int k = 0; k < grid->ndims; k++) {
        edge_weights[k] = edge_weights[k] / max_weight * grid->dims[k];
    }
    const cartneigh_weighted_stencil_t weighted_stencil = {{grid->ndims, grid->dims, grid->periods},
                                                           .offset_count = grid->ndims,
                                                           .weights = edge_weights,
                                                           .prefers_compact_blocks = true};
    const int rc = cartneigh_reorder_ranks(comm, &weighted_stencil, hw_coords, &reordered_comm);
    free(edge_weights);
    return OMPI_SUCCESS != rc ? rc
                              : mpix_cartneigh_create_cart(comm, reordered_comm, grid->ndims,
                                                           grid->dims, grid->periods, grid->cart);
}

/** A unit's ID is the rank of a process in it, which must also share all coarser units. */
static bool are_levels_nested(const cartneigh_hw_layout_t *hw_coords)
{
    for (int i = 0; i < hw_coords->rank_count; i++) {
        for (int level = 0; level < hw_coords->level_count; level++) {
            if (cartneigh_hw_layout_get_split_level(hw_coords, i, hw_coords->coords[i].units[level])
                <= level) {
                return false;
            }
        }
    }
    return true;
}

static int create_weighted_cart(const mpix_cartneigh_arg_check_t *arg_check, MPI_Comm comm,
                                const grid_t *grid, cartneigh_hw_coords_t local_coords, int levels,
                                bool user_levels)
{
    cartneigh_hw_layout_t hw_coords = {};
    int rc = mpix_cartneigh_allreduce_error(arg_check, comm);
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_gather_hw_layout(comm, local_coords, levels, &hw_coords);
    }
    if (OMPI_SUCCESS == rc) {
        rc = user_levels && !are_levels_nested(&hw_coords)
                 ? MPI_ERR_ARG
                 : create_reordered_cart(comm, grid, &hw_coords);
    }
    free(hw_coords.coords);
    return rc;
}

int MPIX_Cart_create_weighted(MPI_Comm comm_old, int ndims, const double *weights,
                              const int periods[], MPI_Info info, int dims[], MPI_Comm *comm_cart)
{
    const grid_t grid = {ndims, weights, periods, dims, comm_cart};
    mpix_cartneigh_arg_check_t arg_check = {};
    cartneigh_hw_coords_t local_coords;
    if (!mpix_cartneigh_begin_constructor(&arg_check, comm_old, comm_cart, __func__)) {
        return mpix_cartneigh_end_call(comm_old, MPI_ERR_COMM, __func__);
    }
    check_grid(&arg_check, comm_old, &grid);
    const int levels = cartneigh_get_own_hw_coords(
        comm_old, mpix_cartneigh_check_levels(&arg_check, info), &local_coords);
    return mpix_cartneigh_end_call(
        comm_old, create_weighted_cart(&arg_check, comm_old, &grid, local_coords, levels, false),
        __func__);
}

int MPIX_Cart_create_weighted_from_comms(MPI_Comm comm_old, int nlevels,
                                         const MPI_Comm level_comms[], int ndims,
                                         const double *weights, const int periods[], int dims[],
                                         MPI_Comm *comm_cart)
{
    const grid_t grid = {ndims, weights, periods, dims, comm_cart};
    mpix_cartneigh_arg_check_t arg_check = {};
    cartneigh_hw_coords_t local_coords = {};
    if (!mpix_cartneigh_begin_constructor(&arg_check, comm_old, comm_cart, __func__)) {
        return mpix_cartneigh_end_call(comm_old, MPI_ERR_COMM, __func__);
    }
    check_grid(&arg_check, comm_old, &grid);
    mpix_cartneigh_require(&arg_check,
                           nlevels >= 0 && nlevels <= CARTNEIGH_MAX_HW_LEVELS
                               && (0 == nlevels || NULL != level_comms),
                           MPI_ERR_ARG);
    mpix_cartneigh_hash_argument(&arg_check, &nlevels, sizeof(nlevels));
    for (int level = 0, first = 0;
         MPI_SUCCESS == arg_check.error && NULL != level_comms && level < nlevels; level++) {
        if (mpix_cartneigh_require(&arg_check,
                                   mpix_cartneigh_begin_call(level_comms[level], __func__),
                                   MPI_ERR_COMM)) {
            ompi_group_translate_ranks(cartneigh_comm_get_group(level_comms[level]), 1, &first,
                                       cartneigh_comm_get_group(comm_old),
                                       &local_coords.units[level]);
            mpix_cartneigh_require(&arg_check, local_coords.units[level] >= 0, MPI_ERR_ARG);
        }
    }
    return mpix_cartneigh_end_call(
        comm_old, create_weighted_cart(&arg_check, comm_old, &grid, local_coords, nlevels, true),
        __func__);
}

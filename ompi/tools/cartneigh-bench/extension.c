/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "extension.h"

#include "options.h"

#ifdef OMPI_HAVE_MPI_EXT_CARTNEIGH

/*
 * Restore MPI_ERRORS_ARE_FATAL on comm. Returns true if error is MPI_SUCCESS and false if it is
 * MPI_ERR_UNSUPPORTED_OPERATION; raises any other error.
 */
static bool check_support(MPI_Comm comm, int error)
{
    int error_class;

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Error_class(error, &error_class);
    if (MPI_SUCCESS != error_class && MPI_ERR_UNSUPPORTED_OPERATION != error_class) {
        MPI_Comm_call_errhandler(comm, error);
    }
    return MPI_SUCCESS == error_class;
}

bool bench_supports_neighbor_reduce(MPI_Comm comm)
{
    double in = 0, out;

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return check_support(
        comm, MPIX_Neighbor_reduce(&in, 1, MPI_DOUBLE, &out, 1, MPI_DOUBLE, MPI_SUM, comm));
}

MPI_Comm bench_create_weighted_grid(int ndims, const double *weights, const int *periods)
{
    int dims[BENCH_MAX_DIMS] = {}, error;
    MPI_Comm grid;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    error = MPIX_Cart_create_weighted(MPI_COMM_WORLD, ndims,
                                      NULL != weights ? weights : MPIX_WEIGHTS_EQUAL, periods,
                                      MPI_INFO_NULL, dims, &grid);
    if (!check_support(MPI_COMM_WORLD, error)) {
        return MPI_COMM_NULL;
    }
    MPI_Comm_set_errhandler(grid, MPI_ERRORS_ARE_FATAL);
    return grid;
}

#else

bool bench_supports_neighbor_reduce(MPI_Comm)
{
    return false;
}

MPI_Comm bench_create_weighted_grid(int, const double *, const int *)
{
    return MPI_COMM_NULL;
}

#endif

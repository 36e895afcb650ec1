/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Wrappers for the MPIX calls, which other libraries lack and which return
 * MPI_ERR_UNSUPPORTED_OPERATION while cartneigh is disabled. Other errors are fatal.
 */

#ifndef BENCH_EXTENSION_H
#define BENCH_EXTENSION_H

#include <mpi.h>

#ifdef OPEN_MPI
#    include <mpi-ext.h>
#endif

/* Expands to call only if mpi-ext.h declares the extension. */
#ifdef OMPI_HAVE_MPI_EXT_CARTNEIGH
#    define BENCH_MPIX(call) call
#else
#    define BENCH_MPIX(call)
#endif

/**
 * Return whether MPIX_Neighbor_reduce works on comm. Collective over comm.
 * @param comm Must have a topology. Its error handler is MPI_ERRORS_ARE_FATAL afterwards.
 */
bool bench_supports_neighbor_reduce(MPI_Comm comm);

/**
 * Call MPIX_Cart_create_weighted. Collective over MPI_COMM_WORLD.
 * @param ndims At most BENCH_MAX_DIMS.
 * @param weights One per dimension, or NULL for equal weights.
 * @param periods One per dimension, as for MPI_Cart_create.
 * @return A communicator that the caller frees, or MPI_COMM_NULL if the call is unsupported.
 */
MPI_Comm bench_create_weighted_grid(int ndims, const double *weights, const int *periods);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Argument checking and error handling shared by the MPIX calls. */

#ifndef MPIEXT_CARTNEIGH_CHECKS_H
#define MPIEXT_CARTNEIGH_CHECKS_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/info/info.h"
#include "ompi/mpiext/cartneigh/c/mpiext_cartneigh_c.h"

/** The accumulated result of checking a collective call's arguments. Initialize it to zero. */
typedef struct {
    int error;     /**< the first error class, or MPI_SUCCESS */
    uint64_t hash; /**< of the arguments that must be identical on all ranks */
} mpix_cartneigh_arg_check_t;

/**
 * Record `error` if `condition` is false, unless an error is already recorded.
 * @return Whether `arg_check` still has no error.
 */
static inline bool mpix_cartneigh_require(mpix_cartneigh_arg_check_t *arg_check, bool condition,
                                          int error)
{
    arg_check->error = MPI_SUCCESS == arg_check->error && !condition ? error : arg_check->error;
    return MPI_SUCCESS == arg_check->error;
}

/**
 * Add an argument that must be identical on all ranks to the hash. Does not read `data` if an error
 * is already recorded.
 */
void mpix_cartneigh_hash_argument(mpix_cartneigh_arg_check_t *arg_check, const void *data,
                                  size_t bytes);

/** Check and hash `ndims`, `dims` and `periods`. Does not check the product of `dims`. */
void mpix_cartneigh_check_grid(mpix_cartneigh_arg_check_t *arg_check, int ndims, const int *dims,
                               const int *periods);

/**
 * Check and hash the key cartneigh_levels of `info`.
 * @return The bit mask of the requested hardware levels; all levels if the key is absent.
 */
unsigned mpix_cartneigh_check_levels(mpix_cartneigh_arg_check_t *arg_check, MPI_Info info);

/**
 * Combine the checks of all ranks. Collective over `comm`.
 * @return The largest error class of any rank, MPI_ERR_ARG if the hashes differ, the allreduce's
 *     error, or MPI_SUCCESS.
 */
int mpix_cartneigh_allreduce_error(const mpix_cartneigh_arg_check_t *arg_check, MPI_Comm comm);

/**
 * Begin the call `name`. Aborts before MPI_Init and after MPI_Finalize.
 * @return Whether `comm` is a valid intracommunicator.
 */
bool mpix_cartneigh_begin_call(MPI_Comm comm, const char *name);

/**
 * Like mpix_cartneigh_begin_call(), for a communicator constructor.
 * @param[out] new_comm Set to MPI_COMM_NULL. If it is NULL, MPI_ERR_ARG is recorded.
 */
static inline bool mpix_cartneigh_begin_constructor(mpix_cartneigh_arg_check_t *arg_check,
                                                    MPI_Comm comm, MPI_Comm *new_comm,
                                                    const char *name)
{
    mpix_cartneigh_require(arg_check, NULL != new_comm, MPI_ERR_ARG);
    if (NULL != new_comm) {
        *new_comm = MPI_COMM_NULL;
    }
    return mpix_cartneigh_begin_call(comm, name);
}

/**
 * End the call `name`: if `rc` is an error, invoke the error handler of `comm`, or the default
 * handler if `comm` is invalid.
 * @return The MPI error code for the caller to return.
 */
int mpix_cartneigh_end_call(MPI_Comm comm, int rc, const char *name);

/**
 * Create a Cartesian communicator with the rank order of `reordered_comm`. Collective.
 * @param reordered_comm Freed, also on error, unless it is `parent`.
 * @param[out] cart Owned by the caller; MPI_COMM_NULL on ranks outside the grid.
 * @return OMPI_SUCCESS or an error code.
 */
int mpix_cartneigh_create_cart(MPI_Comm parent, MPI_Comm reordered_comm, int ndims, const int *dims,
                               const int *periods, MPI_Comm *cart);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The entry points of the dense collectives: blocking, nonblocking and persistent. */

#ifndef CARTNEIGH_DENSE_COLL_H
#define CARTNEIGH_DENSE_COLL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_comm.h"

/**
 * Invoke the error handler of `comm` now if `error` is OMPI_ERR_OUT_OF_RESOURCE and the handler is
 * fatal. Open MPI makes dense calls internally, for new communicators and in coll/han, and ignores
 * some of their failures. The other ranks would then hang.
 *
 * @return `error`.
 */
OMPI_DECLSPEC int cartneigh_dense_raise_if_fatal(ompi_communicator_t *comm, int error);

/**
 * Run the collective that `arguments` describes to completion.
 *
 * @return OMPI_SUCCESS, MPI_ERR_TRUNCATE, OMPI_ERR_OUT_OF_RESOURCE or an error of the PML.
 */
OMPI_DECLSPEC int cartneigh_dense_run_blocking(cartneigh_dense_comm_t *dense_comm,
                                               const cartneigh_dense_arguments_t *arguments);

/**
 * Start the collective that `arguments` describes. The request retains its types and operation.
 *
 * @param is_creation_round  The result of cartneigh_is_creation_round().
 * @param[out] request       The pending request, which the caller owns.
 * @return OMPI_SUCCESS or OMPI_ERR_OUT_OF_RESOURCE. The request reports later errors.
 */
OMPI_DECLSPEC int cartneigh_dense_start_nonblocking(cartneigh_dense_comm_t *dense_comm,
                                                    const cartneigh_dense_arguments_t *arguments,
                                                    bool is_creation_round,
                                                    ompi_request_t **request);

/**
 * Create a persistent request for `arguments`. Collective: the ranks agree on a tag set.
 *
 * @param[out] request  The inactive request, which the caller owns.
 * @return OMPI_ERR_NOT_SUPPORTED, on all ranks, if all tag sets are in use; otherwise as
 *         cartneigh_dense_run_blocking().
 */
OMPI_DECLSPEC int cartneigh_dense_create_persistent(cartneigh_dense_comm_t *dense_comm,
                                                    const cartneigh_dense_arguments_t *arguments,
                                                    ompi_request_t **request);

#endif

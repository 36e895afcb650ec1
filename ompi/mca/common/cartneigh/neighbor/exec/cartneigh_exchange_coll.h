/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The entry point of alltoall(v,w), gather(v) and scatter(v), in all three forms. */

#ifndef CARTNEIGH_EXCHANGE_COLL_H
#define CARTNEIGH_EXCHANGE_COLL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_exchange_comm.h"

/**
 * Run or start the exchange that `arguments` describes, or create its persistent request. Copies
 * the arrays and retains the datatypes.
 *
 * @param[out] request  The request, which the caller owns; unused for a blocking call.
 * @return OMPI_SUCCESS, MPI_ERR_TRUNCATE, OMPI_ERR_OUT_OF_RESOURCE or an error of the PML. Also
 *     OMPI_ERR_NOT_SUPPORTED, on all ranks, if no tag set is left for a persistent request.
 */
OMPI_DECLSPEC int cartneigh_exchange_run(cartneigh_exchange_comm_t *exchange_comm,
                                         const cartneigh_exchange_arguments_t *arguments,
                                         cartneigh_call_mode_t call_mode, ompi_request_t **request);

#endif

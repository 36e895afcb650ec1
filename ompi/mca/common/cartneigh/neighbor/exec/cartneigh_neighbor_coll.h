/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The entry points of the blocking, nonblocking and persistent neighbor collectives.
 *
 * Each is collective over the ranks connected to this one. `send` and `receive` describe the two
 * buffers; their arrays are copied, and their datatypes and operation are retained.
 */

#ifndef CARTNEIGH_NEIGHBOR_COLL_H
#define CARTNEIGH_NEIGHBOR_COLL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighborhood.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_user_buffer.h"

/**
 * Run a collective of `kind` to completion.
 *
 * @return OMPI_SUCCESS, MPI_ERR_TRUNCATE, OMPI_ERR_OUT_OF_RESOURCE or an error of the PML.
 */
OMPI_DECLSPEC int cartneigh_neighbor_run_blocking(cartneigh_neighborhood_t *neighborhood,
                                                  cartneigh_neighbor_kind_t kind,
                                                  const cartneigh_neighbor_arguments_t *send,
                                                  const cartneigh_neighbor_arguments_t *receive);

/**
 * Start a collective of `kind`. Later errors are reported in the request's status.
 *
 * @param[out] request The active request, which the caller owns.
 * @return OMPI_SUCCESS or OMPI_ERR_OUT_OF_RESOURCE.
 */
OMPI_DECLSPEC int cartneigh_neighbor_start_nonblocking(
    cartneigh_neighborhood_t *neighborhood, cartneigh_neighbor_kind_t kind,
    const cartneigh_neighbor_arguments_t *send, const cartneigh_neighbor_arguments_t *receive,
    ompi_request_t **request);

/**
 * Create a persistent collective of `kind`. May block to agree on a tag set.
 *
 * @param info May force an algorithm; not retained.
 * @param[out] request The inactive request, which the caller owns.
 * @return OMPI_SUCCESS, OMPI_ERR_OUT_OF_RESOURCE or an error of cartneigh_tag_set_acquire().
 */
OMPI_DECLSPEC int cartneigh_neighbor_create_persistent(
    cartneigh_neighborhood_t *neighborhood, cartneigh_neighbor_kind_t kind,
    const cartneigh_neighbor_arguments_t *send, const cartneigh_neighbor_arguments_t *receive,
    opal_info_t *info, ompi_request_t **request);

#endif

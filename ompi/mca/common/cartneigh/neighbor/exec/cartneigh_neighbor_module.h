/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The base class of a coll module that owns a neighborhood. Through it the MPIX_ collectives
 * find a communicator's neighborhood without depending on a component.
 */

#ifndef CARTNEIGH_NEIGHBOR_MODULE_H
#define CARTNEIGH_NEIGHBOR_MODULE_H

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighborhood.h"

typedef struct {
    mca_coll_base_module_t super;
    ompi_communicator_t *comm; /**< NULL until the module is enabled, and in a placeholder module */

    /** Created by the first call, as the topology is attached after the module is selected. */
    cartneigh_neighborhood_t *neighborhood;
} cartneigh_neighbor_module_t;

OMPI_DECLSPEC OBJ_CLASS_DECLARATION(cartneigh_neighbor_module_t);

/** The slow path of cartneigh_neighbor_module_get_neighborhood(). */
OMPI_DECLSPEC void
cartneigh_neighbor_module_create_neighborhood(cartneigh_neighbor_module_t *module);

/**
 * Get the neighborhood of `module`, and create it on first use. Does not communicate.
 *
 * @return The neighborhood, which `module` owns; NULL without a topology or if allocation fails.
 */
static inline cartneigh_neighborhood_t *
cartneigh_neighbor_module_get_neighborhood(cartneigh_neighbor_module_t *module)
{
    if (OPAL_UNLIKELY(NULL == module->neighborhood)) {
        cartneigh_neighbor_module_create_neighborhood(module);
    }
    return module->neighborhood;
}

/**
 * Get the neighborhood of `comm`, which has a topology. Does not communicate.
 *
 * @param[out] neighborhood  Valid until `comm` is freed.
 * @return OMPI_ERR_NOT_SUPPORTED if `comm` has no module of this class, MPI_ERR_TOPOLOGY if only
 *         one end lists some edge, OMPI_ERR_OUT_OF_RESOURCE or OMPI_SUCCESS.
 */
OMPI_DECLSPEC int cartneigh_comm_get_neighborhood(ompi_communicator_t *comm,
                                                  cartneigh_neighborhood_t **neighborhood);

#endif

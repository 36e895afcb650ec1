/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file topo/cartneigh: analyzes graph topologies at creation, and reorders ranks. */

#ifndef MCA_TOPO_CARTNEIGH_H
#define MCA_TOPO_CARTNEIGH_H

#include "ompi_config.h"

#include "ompi/mca/topo/topo.h"

OMPI_DECLSPEC extern mca_topo_base_component_t mca_topo_cartneigh_component;

/** The value of topo_cartneigh_reorder. */
extern int mca_topo_cartneigh_reorder;

/**
 * Create a module for one communicator. Does not communicate.
 *
 * @param type  OMPI_COMM_CART, OMPI_COMM_GRAPH or OMPI_COMM_DIST_GRAPH.
 * @return A reference that the caller owns. Never NULL: if allocation fails, it is a shared module
 *         of cartneigh_retain_placeholder_module().
 */
mca_topo_base_module_t *mca_topo_cartneigh_module_new(uint32_t type);

#endif

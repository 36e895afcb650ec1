/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/topo/cartneigh/topo_cartneigh.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"

/* Above treematch. */
enum { DEFAULT_PRIORITY = 50 };

static int priority = DEFAULT_PRIORITY;
int mca_topo_cartneigh_reorder;

static int component_register(void)
{
    if (!cartneigh_is_compatible()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    priority = DEFAULT_PRIORITY;
    cartneigh_register_number(&mca_topo_cartneigh_component.topoc_version, "priority",
                              "Priority of the cartneigh topo component, which detects stencils "
                              "for the cartneigh coll component; -1 disables it",
                              6, -1, 100, &priority);
    cartneigh_register_number(
        &mca_topo_cartneigh_component.topoc_version, "reorder",
        "1: MPI_Cart_create and MPI_Dist_graph_create_adjacent honor their reorder argument, and "
        "map ranks "
        "so that little edge weight crosses between nodes. 0: they never reorder",
        3, 0, 1, &mca_topo_cartneigh_reorder);
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads __opal_attribute_unused__,
                      bool mpi_threads __opal_attribute_unused__)
{
    return OMPI_SUCCESS;
}

/** A Cartesian topology needs no analysis, so this component takes it only for reordering. */
static mca_topo_base_module_t *
query_module(const ompi_communicator_t *comm __opal_attribute_unused__,
             const ompi_group_t *group __opal_attribute_unused__, int *module_priority,
             uint32_t type)
{
    *module_priority = priority;
    return cartneigh_is_coll_component_available("cartneigh") && priority >= 0
                   && (OMPI_COMM_CART != type || mca_topo_cartneigh_reorder)
               ? mca_topo_cartneigh_module_new(type)
               : NULL;
}

mca_topo_base_component_t mca_topo_cartneigh_component = {
    .topoc_version
    = {MCA_TOPO_BASE_VERSION_2_2_0, .mca_component_name = "cartneigh", CARTNEIGH_COMPONENT_VERSION,
       .mca_register_component_params = component_register},
    .topoc_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
    .topoc_init_query = init_query,
    .topoc_query = query_module,
};

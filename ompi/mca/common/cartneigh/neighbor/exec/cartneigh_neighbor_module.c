/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_module.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_report.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_table.h"

void cartneigh_neighbor_module_create_neighborhood(cartneigh_neighbor_module_t *module)
{
    const mca_topo_base_module_t *topology
        = NULL == module->comm ? NULL : cartneigh_comm_get_topology(module->comm);

    if (NULL != topology && NULL != topology->mtc.cart
        && NULL != (module->neighborhood = cartneigh_neighborhood_create(module->comm))) {
        cartneigh_neighbor_report_register(module->neighborhood);
    }
}

int cartneigh_comm_get_neighborhood(ompi_communicator_t *comm,
                                    cartneigh_neighborhood_t **neighborhood)
{
    const mca_coll_base_avail_coll_t *item;

    OPAL_LIST_FOREACH_REV (item, cartneigh_comm_get_coll_modules(comm),
                           mca_coll_base_avail_coll_t) {
        if (OBJ_CLASS(cartneigh_neighbor_module_t)
            == item->ac_module->super.obj_class->cls_parent) {
            *neighborhood = cartneigh_neighbor_module_get_neighborhood(
                (cartneigh_neighbor_module_t *) item->ac_module);
            return NULL == *neighborhood                             ? OMPI_ERR_OUT_OF_RESOURCE
                   : (*neighborhood)->topo_info->has_unmatched_edges ? MPI_ERR_TOPOLOGY
                                                                     : OMPI_SUCCESS;
        }
    }
    return OMPI_ERR_NOT_SUPPORTED;
}

static void construct_module(cartneigh_neighbor_module_t *module)
{
    module->comm = NULL;
    module->neighborhood = NULL;
}

static void destruct_module(cartneigh_neighbor_module_t *module)
{
    /* A topology that was never used is reported too. */
    if (NULL != module->comm
        && (cartneigh_settings.is_profiled
            || cartneigh_report_is_enabled(ompi_comm_rank(module->comm)))) {
        (void) cartneigh_neighbor_module_get_neighborhood(module);
    }
    if (NULL != module->neighborhood) {
        cartneigh_neighborhood_free(module->neighborhood);
    }
    if (NULL != module->comm && NULL != cartneigh_comm_get_topology(module->comm)) {
        cartneigh_link_table_discard_records(module->comm);
    }
}

OBJ_CLASS_INSTANCE(cartneigh_neighbor_module_t, mca_coll_base_module_t, construct_module,
                   destruct_module);

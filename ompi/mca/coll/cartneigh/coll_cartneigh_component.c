/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/coll/cartneigh/coll_cartneigh.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"

/* Above han, below the wrappers (sync, cuda or accelerator, monitoring). */
enum { DEFAULT_PRIORITY = 45 };

static int priority = DEFAULT_PRIORITY;
static bool is_started;

static int component_register(void)
{
    const mca_base_component_t *self = &mca_coll_cartneigh_component.collm_version;
    if (!cartneigh_is_compatible()) {
        return OMPI_SUCCESS; /* cartneigh_open() fails */
    }
    priority = DEFAULT_PRIORITY;
    cartneigh_register_number(self, "priority",
                              "Priority of the cartneigh coll component; -1 disables it", 6, -1,
                              100, &priority);
    cartneigh_register(self);
    cartneigh_neighbor_counters_register(self);
    return OMPI_SUCCESS;
}

static int component_close(void)
{
    if (is_started) {
        is_started = false;
        cartneigh_stop();
    }
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads __opal_attribute_unused__,
                      bool mpi_threads __opal_attribute_unused__)
{
    const int rc = priority >= 0 ? cartneigh_start() : OMPI_ERR_NOT_SUPPORTED;
    is_started = OMPI_SUCCESS == rc;
    return rc;
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    *module_priority = priority;
    return OMPI_COMM_IS_INTER(comm) ? NULL : mca_coll_cartneigh_module_new();
}

const mca_coll_base_component_t mca_coll_cartneigh_component = {
    .collm_version
    = {CARTNEIGH_COLL_VERSION, .mca_component_name = "cartneigh", CARTNEIGH_COMPONENT_VERSION,
       .mca_open_component = cartneigh_open, .mca_close_component = component_close,
       .mca_register_component_params = component_register},
    .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};

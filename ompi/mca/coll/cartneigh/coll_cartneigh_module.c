/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/coll/cartneigh/coll_cartneigh.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"

#define SAVE_SLOT(name, slot)                                            \
    module->fallback.name = cartneigh_comm_get_slots(comm)->coll_##slot; \
    module->fallback.name##_module = cartneigh_comm_get_slots(comm)->coll_##slot##_module;
#define REPLACE_SLOT(name, slot) SAVE_SLOT(name, slot) CARTNEIGH_INSTALL_SLOT(comm, base, slot);
#define RESTORE_SLOT(name, slot) CARTNEIGH_RESTORE_SLOT(comm, base, slot, module->fallback.name);

#define FOR_EACH_FORM(each, name)                               \
    each(name, neighbor_##name) each(i##name, ineighbor_##name) \
        each(name##_init, neighbor_##name##_init)
#define REPLACE_SLOTS(name, type) FOR_EACH_FORM(REPLACE_SLOT, name)
#define RESTORE_SLOTS(name, type) FOR_EACH_FORM(RESTORE_SLOT, name)

static mca_coll_cartneigh_module_t placeholder;

/** Runs inside a progress callback, so it must not communicate with other ranks. */
static int module_enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    mca_coll_cartneigh_module_t *module = (mca_coll_cartneigh_module_t *) base;
    module->super.comm = &placeholder == module ? NULL : comm;
    MCA_COLL_CARTNEIGH_OPERATIONS(REPLACE_SLOTS)
    return OMPI_SUCCESS;
}

static int module_disable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    const mca_coll_cartneigh_module_t *module = (mca_coll_cartneigh_module_t *) base;
    /* The placeholder's fallbacks may be those of another communicator. */
    if (&placeholder != module) {
        MCA_COLL_CARTNEIGH_OPERATIONS(RESTORE_SLOTS)
    }
    return OMPI_SUCCESS;
}

static void module_construct(mca_coll_cartneigh_module_t *module)
{
    module->super.super.coll_module_enable = module_enable;
    module->super.super.coll_module_disable = module_disable;
    mca_coll_cartneigh_claim_slots(&module->super.super);
}

OBJ_CLASS_INSTANCE(mca_coll_cartneigh_module_t, cartneigh_neighbor_module_t, module_construct,
                   NULL);

mca_coll_base_module_t *mca_coll_cartneigh_module_new(void)
{
    mca_coll_cartneigh_module_t *module = OBJ_NEW(mca_coll_cartneigh_module_t);
    return NULL != module ? &module->super.super
                          : cartneigh_retain_placeholder_module(
                                &placeholder, OBJ_CLASS(mca_coll_cartneigh_module_t));
}

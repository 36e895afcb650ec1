/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file coll/cartneigh: the coll component for the neighbor collectives. */

#ifndef MCA_COLL_CARTNEIGH_H
#define MCA_COLL_CARTNEIGH_H

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_module.h"

/** Expands to each(name, type) per collective; `type` is the stem of its slots' function types. */
#define MCA_COLL_CARTNEIGH_OPERATIONS(each)                                          \
    each(allgather, allgather) each(allgatherv, allgatherv) each(alltoall, alltoall) \
        each(alltoallv, alltoallv) each(alltoallw, neighbor_alltoallw)

#define MCA_COLL_CARTNEIGH_FALLBACK_SLOTS(name, type)    \
    mca_coll_base_module_##type##_fn_t name;             \
    mca_coll_base_module_i##type##_fn_t i##name;         \
    mca_coll_base_module_##type##_init_fn_t name##_init; \
    mca_coll_base_module_t *name##_module, *i##name##_module, *name##_init_module;

typedef struct {
    cartneigh_neighbor_module_t super;

    /** The slots' previous functions and modules. The communicator's module_list retains them. */
    struct {
        MCA_COLL_CARTNEIGH_OPERATIONS(MCA_COLL_CARTNEIGH_FALLBACK_SLOTS)
    } fallback;
} mca_coll_cartneigh_module_t;

OBJ_CLASS_DECLARATION(mca_coll_cartneigh_module_t);

OMPI_DECLSPEC extern const mca_coll_base_component_t mca_coll_cartneigh_component;

/**
 * Create a module for one communicator. Does not communicate.
 *
 * @return A reference that the caller owns. Never NULL: if allocation fails, it is the shared
 *         module of cartneigh_retain_placeholder_module().
 */
mca_coll_base_module_t *mca_coll_cartneigh_module_new(void);

/** Set the 15 neighbor slots of `module`, which is being constructed. */
void mca_coll_cartneigh_claim_slots(mca_coll_base_module_t *module);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file coll/nodeaware: the coll component for the dense collectives and the exchanges. */

#ifndef MCA_COLL_NODEAWARE_H
#define MCA_COLL_NODEAWARE_H

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/coll/nodeaware/coll_nodeaware_override.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_comm.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_exchange_comm.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"

#include <stdatomic.h>

#define MCA_COLL_NODEAWARE_OPERATIONS(each)                                                   \
    each(allreduce) each(reduce) each(reduce_scatter) each(reduce_scatter_block) each(bcast)  \
        each(allgather) each(allgatherv) each(barrier) each(scan) each(exscan) each(alltoall) \
            each(alltoallv) each(alltoallw) each(gather) each(gatherv) each(scatter)          \
                each(scatterv)

#define MCA_COLL_NODEAWARE_FALLBACK_FIELDS(name)         \
    mca_coll_base_module_##name##_fn_t name;             \
    mca_coll_base_module_i##name##_fn_t i##name;         \
    mca_coll_base_module_##name##_init_fn_t name##_init; \
    mca_coll_base_module_t *name##_module, *i##name##_module, *name##_init_module;

#define MCA_COLL_NODEAWARE_SLOT_INDICES(name)                        \
    MCA_COLL_NODEAWARE_SLOT_##name, MCA_COLL_NODEAWARE_SLOT_i##name, \
        MCA_COLL_NODEAWARE_SLOT_##name##_init,

enum {
    MCA_COLL_NODEAWARE_OPERATIONS(MCA_COLL_NODEAWARE_SLOT_INDICES) MCA_COLL_NODEAWARE_SLOT_COUNT
};

/** A slot that is forwarded to the fallback component because of an override. */
typedef struct {
    int override;
    atomic_size_t call_count; /**< counted only for the report */
} mca_coll_nodeaware_forwarded_slot_t;

typedef struct {
    mca_coll_base_module_t super;

    /** Created by the first call. */
    cartneigh_dense_comm_t *_Atomic dense_comm;

    /** Created by the first exchange. It uses the node map of `dense_comm`. */
    cartneigh_exchange_comm_t *exchange_comm;

    /** The slots' previous functions and modules. The communicator's module_list retains them. */
    struct {
        MCA_COLL_NODEAWARE_OPERATIONS(MCA_COLL_NODEAWARE_FALLBACK_FIELDS)
    } fallback;

    bool is_disabled;

    /** One per slot; NULL if the job has no override. */
    mca_coll_nodeaware_forwarded_slot_t *forwarded;
} mca_coll_nodeaware_module_t;

OBJ_CLASS_DECLARATION(mca_coll_nodeaware_module_t);

OMPI_DECLSPEC extern const mca_coll_base_component_t mca_coll_nodeaware_component;

/**
 * Create a module for one communicator. Does not communicate.
 *
 * @return A reference that the caller owns. Never NULL: if allocation fails, it is the shared
 * module of cartneigh_retain_placeholder_module(), whose calls fail with OMPI_ERR_OUT_OF_RESOURCE.
 */
mca_coll_base_module_t *mca_coll_nodeaware_module_new(void);

/** @return The tuning parameters of the job's first process, used by all ranks; static storage. */
const cartneigh_tuning_t *mca_coll_nodeaware_get_job_tuning(void);

/** @return The value of coll_nodeaware_exchange_algorithm in the job's first process. */
cartneigh_algorithm_t mca_coll_nodeaware_get_job_exchange_algorithm(void);

/** @return The overrides that the job's first process published; static storage. */
const mca_coll_nodeaware_overrides_t *mca_coll_nodeaware_get_job_overrides(void);

/**
 * Get the dense state of `comm`, creating it on first use. Thread-safe; does not communicate.
 *
 * @param module  The module of `comm`, which owns the state.
 * @param comm    An intracommunicator.
 * @return The state, or NULL if allocation fails.
 */
cartneigh_dense_comm_t *mca_coll_nodeaware_get_dense_comm(mca_coll_nodeaware_module_t *module,
                                                          ompi_communicator_t *comm);

/**
 * Create `module->exchange_comm`. Does not communicate.
 *
 * @return OMPI_SUCCESS, OMPI_ERR_OUT_OF_RESOURCE, or on all ranks OMPI_ERR_NOT_SUPPORTED if their
 *         nodes are unknown.
 */
int mca_coll_nodeaware_create_exchange_comm(mca_coll_nodeaware_module_t *module,
                                            ompi_communicator_t *comm);

/**
 * Set the slots of all call modes of MCA_COLL_NODEAWARE_OPERATIONS to this component's functions.
 *
 * @param module  The module that is being constructed.
 */
void mca_coll_nodeaware_claim_slots(mca_coll_base_module_t *module);

/**
 * Make a slot forward its calls to the fallback component. Call this from module_enable.
 *
 * @param module  The module that is being enabled.
 * @param slot    An MCA_COLL_NODEAWARE_SLOT_ index.
 */
void mca_coll_nodeaware_redirect_slot(mca_coll_base_module_t *module, int slot);

/**
 * Count a forwarded call, for MPI_T and the report. Thread-safe; cannot fail.
 *
 * @param module  The module of comm.
 * @param comm    The call's communicator.
 * @param slot    An MCA_COLL_NODEAWARE_SLOT_ index.
 */
void mca_coll_nodeaware_count_forwarded_call(mca_coll_nodeaware_module_t *module,
                                             ompi_communicator_t *comm, int slot);

/**
 * Add a call from which the fallback component has just returned to the profile. Thread-safe.
 *
 * @param result      The error code of that call.
 * @param module      The module of comm.
 * @param slot        An MCA_COLL_NODEAWARE_SLOT_ index.
 * @param start_time  From cartneigh_profile_get_start_time(), before the call.
 * @return `result`.
 */
int mca_coll_nodeaware_finish_fallback(int result, const mca_coll_nodeaware_module_t *module,
                                       const ompi_communicator_t *comm, int slot,
                                       uint64_t start_time);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Accessors for Open MPI's internals: the PML and communicators. With the other
 * cartneigh_compat files, this is the only code that depends on Open MPI's release, or on the
 * layout of its objects.
 */

#ifndef CARTNEIGH_COMPAT_H
#define CARTNEIGH_COMPAT_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/errhandler/errcode.h"
#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_count.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_datatype.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_request.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/topo/topo.h"
#include "ompi/proc/proc.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/base/base.h"

#include <stdlib.h>
#include <string.h>

/** Whether the bindings may skip a blocking call on some ranks only (fixed in contrib/patches). */
#ifdef CARTNEIGH_PLUGIN
#    define CARTNEIGH_BINDINGS_SKIP_EMPTY_CALLS true
#else
#    define CARTNEIGH_BINDINGS_SKIP_EMPTY_CALLS false
#endif

/**
 * Whether MPI_Comm_idup reduces through its parent's iallreduce slot, so that the reductions of
 * several creations may interleave. From 6.0 on, only blocking calls use the slot.
 */
#define CARTNEIGH_CREATION_ROUNDS_INTERLEAVE (OMPI_MAJOR_VERSION < 6)

/**
 * @return Whether `function` is PMPI_Iallreduce. Always false from 6.0 on, where a component must
 *         not reference a binding: it serves both libmpi and libmpi_abi, and links neither.
 */
static inline bool cartneigh_is_linked_iallreduce([[maybe_unused]] const void *function)
{
#if OMPI_MAJOR_VERSION >= 6
    return false;
#else
    return (uintptr_t) PMPI_Iallreduce == (uintptr_t) function;
#endif
}

/** Whether the selected PML component is called `name`. */
static inline bool cartneigh_is_pml(const char *name)
{
    return 0 == strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, name);
}

/** @return The number of negative tags that alias neither each other nor a user tag. */
static inline int cartneigh_get_negative_tag_count(void)
{
    /* The maximum tag of mtl/portals4 includes the sign bit. */
    const bool has_sign_bit = INT_MAX == mca_pml.pml_max_tag || cartneigh_is_pml("ucx");
    return has_sign_bit ? mca_pml.pml_max_tag : mca_pml.pml_max_tag / 2;
}

/** Whether a longer message can overrun a contiguous receive buffer (fixed in contrib/patches). */
static inline bool cartneigh_pml_overruns_short_receives(void)
{
#ifdef CARTNEIGH_PLUGIN
    return cartneigh_is_pml("ob1");
#else
    return false;
#endif
}

/** @return A static description of `error`, an MPI error class or an Open MPI error code. */
static inline const char *cartneigh_get_error_string(int error)
{
    return error < 0 ? opal_strerror(error) : ompi_mpi_errnum_get_string(error);
}

/** @return Whether the component of `framework` called `name` is open. */
static inline bool cartneigh_is_component_open(mca_base_framework_t *framework, const char *name)
{
    const mca_base_component_list_item_t *item;

    OPAL_LIST_FOREACH (item, &framework->framework_components, mca_base_component_list_item_t) {
        if (0 == strcmp(item->cli_component->mca_component_name, name)) {
            return true;
        }
    }
    return false;
}

/** @return Whether the coll component called `name` is open, and after MPI_Init, usable. */
static inline bool cartneigh_is_coll_component_available(const char *name)
{
    return cartneigh_is_component_open(&ompi_coll_base_framework, name);
}

/** @return The address of the value of `variable`, which is aligned only for the value's type. */
static inline void *cartneigh_var_get_storage(const mca_base_var_t *variable)
{
    return variable->mbv_storage;
}

/** @return The name of `comm`, which owns it; never NULL. */
static inline const char *cartneigh_comm_get_name(const ompi_communicator_t *comm)
{
    return NULL == comm->c_name ? "" : comm->c_name;
}

/** @return The local group of `comm`, not retained. */
static inline ompi_group_t *cartneigh_comm_get_group(const ompi_communicator_t *comm)
{
    return comm->c_local_group;
}

/** @return The process name of `rank` in the intracommunicator `comm`. */
static inline opal_process_name_t cartneigh_comm_get_proc_name(const ompi_communicator_t *comm,
                                                               int rank)
{
    return ompi_group_get_proc_name(comm->c_local_group, rank);
}

/** @return The process with `rank` in `comm`. */
static inline opal_proc_t *cartneigh_comm_get_proc(ompi_communicator_t *comm, int rank)
{
    return &ompi_comm_peer_lookup(comm, rank)->super;
}

/** Store the context ID of `comm`, which is equal on its ranks and unique on each, in `id`. */
static inline void cartneigh_comm_get_id(const ompi_communicator_t *comm, uint64_t id[2])
{
    id[0] = comm->c_contextid.cid_base;
    id[1] = comm->c_contextid.cid_sub.u64;
}

/** @return The topo module of `comm`, not retained; NULL if it has no topology. */
static inline mca_topo_base_module_t *cartneigh_comm_get_topology(const ompi_communicator_t *comm)
{
    return comm->c_topo;
}

/** Make `module` the distributed graph topology of `comm`, which takes over the reference. */
static inline void cartneigh_comm_set_dist_graph(ompi_communicator_t *comm,
                                                 mca_topo_base_module_t *module)
{
    if (NULL != comm->c_topo) {
        OBJ_RELEASE(comm->c_topo);
    }
    comm->c_flags &= ~(uint32_t) (OMPI_COMM_CART | OMPI_COMM_GRAPH);
    comm->c_flags |= OMPI_COMM_DIST_GRAPH;
    comm->c_topo = module;
}

/** @return The table of the collective slots of `comm`. */
static inline mca_coll_base_comm_coll_t *cartneigh_comm_get_slots(const ompi_communicator_t *comm)
{
    return comm->c_coll;
}

/** @return The mca_coll_base_avail_coll_t list of the modules of `comm`, by ascending priority. */
static inline opal_list_t *cartneigh_comm_get_coll_modules(const ompi_communicator_t *comm)
{
    return comm->c_coll->module_list;
}

/** @return Whether an error on `comm` aborts the job. */
static inline bool cartneigh_comm_has_fatal_errors(const ompi_communicator_t *comm)
{
    return &ompi_mpi_errors_are_fatal.eh == comm->error_handler
           || &ompi_mpi_errors_abort.eh == comm->error_handler;
}

/**
 * Allreduce `values` in place, and wait for the result.
 *
 * @param is_blocking  Whether to use the allreduce slot, or else the iallreduce slot.
 * @return An Open MPI error code.
 */
static inline int cartneigh_comm_allreduce(ompi_communicator_t *comm, void *values,
                                           cartneigh_count_t count, ompi_datatype_t *type,
                                           struct ompi_op_t *op, bool is_blocking)
{
    const mca_coll_base_comm_coll_t *slots = comm->c_coll;
    ompi_request_t *request;

    if (is_blocking) {
        return slots->coll_allreduce(MPI_IN_PLACE, values, count, type, op, comm,
                                     slots->coll_allreduce_module);
    }
    const int rc = slots->coll_iallreduce(MPI_IN_PLACE, values, count, type, op, comm, &request,
                                          slots->coll_iallreduce_module);
    return OMPI_SUCCESS == rc ? ompi_request_wait(&request, MPI_STATUS_IGNORE) : rc;
}

/**
 * Gather `count` ints of `send` from each rank into `receive`. Blocking and collective.
 *
 * @return An Open MPI error code.
 */
static inline int cartneigh_comm_allgather_ints(ompi_communicator_t *comm, const void *send,
                                                cartneigh_count_t count, void *receive)
{
    return comm->c_coll->coll_allgather(send, count, MPI_INT, receive, count, MPI_INT, comm,
                                        comm->c_coll->coll_allgather_module);
}

/**
 * Gather `counts[r]` ints of `send` from each rank r into `receive` on `root`. Blocking and
 * collective.
 *
 * @param counts,displacements  In ints; needed on all ranks.
 * @return An Open MPI error code.
 */
static inline int cartneigh_comm_gatherv_ints(ompi_communicator_t *comm, const void *send,
                                              void *receive, const int *counts,
                                              const int *displacements, int root)
{
    return comm->c_coll->coll_gatherv(send, counts[ompi_comm_rank(comm)], MPI_INT, receive,
                                      cartneigh_count_array_make(counts, sizeof(int)),
                                      cartneigh_count_array_make(displacements, sizeof(int)),
                                      MPI_INT, root, comm, comm->c_coll->coll_gatherv_module);
}

/** Broadcast `count` `values` from `root`. Blocking and collective. @return An Open MPI error code.
 */
static inline int cartneigh_comm_bcast_ints(ompi_communicator_t *comm, int *values,
                                            cartneigh_count_t count, int root)
{
    return comm->c_coll->coll_bcast(values, count, MPI_INT, root, comm,
                                    comm->c_coll->coll_bcast_module);
}

/**
 * Whether Open MPI's locality flags say that `rank` of `comm` is in this job and on this node.
 * Works while our components are disabled, but ranks may disagree: plans must use
 * cartneigh_is_rank_local() instead.
 */
static inline bool cartneigh_rank_has_local_flag(const ompi_communicator_t *comm, int rank)
{
    ompi_proc_t *proc = ompi_group_get_proc_ptr_raw(comm->c_local_group, rank);
    return !ompi_proc_is_sentinel(proc) && OPAL_PROC_ON_LOCAL_NODE(proc->super.proc_flags)
           && proc->super.proc_name.jobid == OPAL_PROC_MY_NAME.jobid;
}

/** Whether an accelerator component other than "null" is selected. */
static inline bool cartneigh_has_accelerator_component(void)
{
    return 0
           != strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name,
                     "null");
}

/** Whether the accelerator component reports `address` as device memory; false on error. */
static inline bool cartneigh_is_accelerator_address(const void *address)
{
    int device;
    uint64_t flags;
    return opal_accelerator.check_addr(address, &device, &flags) > 0;
}

/** Copy between host or device addresses, synchronously. @return An OPAL error code. */
static inline int cartneigh_copy_accelerator_memory(void *destination, const void *source,
                                                    size_t byte_count)
{
    return opal_accelerator.mem_copy(MCA_ACCELERATOR_NO_DEVICE_ID, MCA_ACCELERATOR_NO_DEVICE_ID,
                                     destination, source, byte_count,
                                     MCA_ACCELERATOR_TRANSFER_UNSPEC);
}

/** The fields that pml/ucx reads of a communicator whose only member is this process. */
typedef struct {
    ompi_communicator_t comm;
    ompi_group_t group;
} cartneigh_loopback_t;

/**
 * Initialize the zeroed `loopback`, which owns nothing and needs no cleanup. Unlike MPI_COMM_SELF,
 * it does not depend on MPI_Init. It has the context ID of MPI_COMM_NULL, which no other message
 * has.
 */
static inline void cartneigh_init_loopback(cartneigh_loopback_t *loopback)
{
    enum { COMM_NULL_CONTEXT_ID = 2 };
    loopback->group.grp_proc_count = 1;
    loopback->group.grp_proc_pointers = &ompi_proc_local_proc;
    loopback->group.grp_flags = OMPI_GROUP_DENSE;
    loopback->comm.c_local_group = loopback->comm.c_remote_group = &loopback->group;
    loopback->comm.c_index = COMM_NULL_CONTEXT_ID;
    loopback->comm.c_flags = OMPI_COMM_GLOBAL_INDEX;
}

#endif

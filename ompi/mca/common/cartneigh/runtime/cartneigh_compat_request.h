/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Accessors for the internals of Open MPI's requests. See cartneigh_compat.h. */

#ifndef CARTNEIGH_COMPAT_REQUEST_H
#define CARTNEIGH_COMPAT_REQUEST_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"

#include <stdlib.h>
#include <string.h>

/** The bindings cast every collective request to this type. */
typedef ompi_coll_base_nbc_request_t cartneigh_request_base_t;
#define CARTNEIGH_REQUEST_BASE_CLASS OBJ_CLASS(ompi_coll_base_nbc_request_t)

/** The datatype arrays of an alltoallw, first the send side's. All NULL for other calls. */
typedef struct {
    ompi_datatype_t *const *arguments[2]; /**< as passed to the slot */
    ompi_datatype_t *const *copies[2];    /**< ours, valid until the call is retired */
} cartneigh_type_arrays_t;

/** Collective requests cannot be canceled. */
static inline int cartneigh_request_refuse_cancel(ompi_request_t *, int)
{
    return MPI_ERR_REQUEST;
}

/**
 * Initialize an inactive request, which retains `comm` until cartneigh_request_free().
 *
 * @return Its handle.
 */
static inline ompi_request_t *cartneigh_request_init(cartneigh_request_base_t *request,
                                                     ompi_communicator_t *comm, bool is_persistent,
                                                     ompi_request_start_fn_t start,
                                                     ompi_request_free_fn_t free_request)
{
    ompi_request_t *handle = &request->super;

    OMPI_REQUEST_INIT(handle, is_persistent);
    handle->req_type = OMPI_REQUEST_COLL;
    handle->req_status = ompi_status_empty;
    handle->req_start = start;
    handle->req_cancel = cartneigh_request_refuse_cancel;
    handle->req_free = free_request;
    handle->req_mpi_object.comm = comm;
    OBJ_RETAIN(comm);
    memset(&request->data.refcounted, 0, sizeof(request->data.refcounted));
    request->data.release_arrays[0] = 0;
    return handle;
}

/** Undo cartneigh_request_init(), and return `request` to `pool`. */
static inline void cartneigh_request_free(cartneigh_request_base_t *request, opal_free_list_t *pool)
{
    ompi_communicator_t *comm = request->super.req_mpi_object.comm;
    /* The error handler of a failed request is called after this, on its communicator. */
    const bool is_comm_needed = OMPI_SUCCESS != request->super.req_status.MPI_ERROR
                                && 1 == ((opal_object_t *) comm)->obj_reference_count;

    OMPI_REQUEST_FINI(&request->super);
    opal_free_list_return(pool, &request->super.super);
    if (!is_comm_needed) {
        OBJ_RELEASE(comm);
    }
}

/** @return Whether `request` was initialized as a persistent one. */
static inline bool cartneigh_request_is_persistent(const cartneigh_request_base_t *request)
{
    return request->super.req_persistent;
}

/** Make `request` active and incomplete. */
static inline void cartneigh_request_set_pending(cartneigh_request_base_t *request)
{
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    request->super.req_complete = REQUEST_PENDING;
}

/**
 * After a slot returns, the bindings attach arrays to its request. Detach them, and free those that
 * a binding has allocated. In 5.0 the user may own any but the datatype arrays passed to the slot.
 */
static inline void
cartneigh_request_drop_arrays(cartneigh_request_base_t *request,
                              [[maybe_unused]] const cartneigh_type_arrays_t *type_arrays)
{
#if OMPI_MAJOR_VERSION >= 6
    /* The binding's thread may be freeing them too. */
    for (int i = 0; i < OMPI_REQ_NB_RELEASE_ARRAYS && 0 != request->data.release_arrays[i]; i++) {
        free((void *) opal_atomic_swap_ptr(&request->data.release_arrays[i], 0));
    }
#else
    void **arrays = request->data.release_arrays;

    for (int i = 0; i < OMPI_REQ_NB_RELEASE_ARRAYS && NULL != arrays[i]; i++) {
        if (arrays[i] == (const void *) type_arrays->arguments[0]
            || arrays[i] == (const void *) type_arrays->arguments[1]) {
            free(arrays[i]);
        }
    }
    arrays[0] = NULL;
#endif
}

/** Complete `request` with the error code `result`, and wake up its waiters. */
static inline void cartneigh_request_complete(cartneigh_request_base_t *request, int result,
                                              const cartneigh_type_arrays_t *type_arrays)
{
    /*
     * If the bindings have retained an array's datatypes, their callback reads the array, which the
     * user may have freed. For other calls these members alias objects that the callback releases.
     */
    if (NULL != type_arrays->arguments[0] && NULL != request->data.refcounted.vecs.stypes) {
        request->data.refcounted.vecs.stypes = type_arrays->copies[0];
    }
    if (NULL != type_arrays->arguments[1] && NULL != request->data.refcounted.vecs.rtypes) {
        request->data.refcounted.vecs.rtypes = type_arrays->copies[1];
    }
    cartneigh_request_drop_arrays(request, type_arrays);
    request->super.req_status.MPI_ERROR = result;
    /* Completion has no barrier, and another thread may be waiting to read the receive buffer. */
    opal_atomic_wmb();
    ompi_request_complete(&request->super, true);
}

/** @return The status of any complete request; valid until that is freed. */
static inline const ompi_status_public_t *
cartneigh_request_get_status(const ompi_request_t *request)
{
    return &request->req_status;
}

/** @return The length in bytes of the message that `status` describes. */
static inline size_t cartneigh_status_get_bytes(const ompi_status_public_t *status)
{
    return status->_ucount;
}

/** @return Whether the request that `status` describes was canceled. */
static inline bool cartneigh_status_is_canceled(const ompi_status_public_t *status)
{
    return status->_cancelled;
}

#endif

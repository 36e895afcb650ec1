/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_pml.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"

mca_pml_base_module_t cartneigh_pml;

/* Only isend and irecv are ever called with a tag below Open MPI's static tags. */
static int isend_with_folded_tag(const void *buffer, size_t count, ompi_datatype_t *type, int peer,
                                 int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                                 ompi_request_t **request)
{
    return cartneigh_pml.pml_isend(buffer, count, type, peer, cartneigh_fold_foreign_tag(tag), mode,
                                   comm, request);
}

static int irecv_with_folded_tag(void *buffer, size_t count, ompi_datatype_t *type, int peer,
                                 int tag, ompi_communicator_t *comm, ompi_request_t **request)
{
    return cartneigh_pml.pml_irecv(buffer, count, type, peer, cartneigh_fold_foreign_tag(tag), comm,
                                   request);
}

static int send_with_progress(const void *buffer, size_t count, ompi_datatype_t *type, int peer,
                              int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    ompi_request_t *request;

    /* Another thread may start a request while this one is blocked. */
    if (!opal_using_threads() && !cartneigh_progress_is_busy()) {
        return cartneigh_pml.pml_send(buffer, count, type, peer, tag, mode, comm);
    }
    int rc = cartneigh_pml.pml_isend(buffer, count, type, peer, tag, mode, comm, &request);
    if (OMPI_SUCCESS == rc) {
        ompi_request_wait_completion(request);
        rc = cartneigh_request_get_status(request)->MPI_ERROR;
        ompi_request_free(&request);
    }
    return rc;
}

void cartneigh_pml_init(void)
{
    cartneigh_pml = mca_pml;
    mca_pml.pml_isend = isend_with_folded_tag;
    mca_pml.pml_irecv = irecv_with_folded_tag;
    if (!cartneigh_is_pml("ob1") && !cartneigh_is_pml("ucx")) {
        mca_pml.pml_send = send_with_progress;
    }
}

void cartneigh_pml_fini(void)
{
    mca_pml.pml_isend = cartneigh_pml.pml_isend;
    mca_pml.pml_irecv = cartneigh_pml.pml_irecv;
    mca_pml.pml_send = cartneigh_pml.pml_send;
}

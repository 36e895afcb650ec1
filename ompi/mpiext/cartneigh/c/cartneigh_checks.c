/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"

#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"
#include "ompi/mca/topo/base/base.h"
#include "ompi/op/op.h"
#include "opal/util/argv.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

#include <strings.h>

void mpix_cartneigh_hash_argument(mpix_cartneigh_arg_check_t *arg_check, const void *data,
                                  size_t bytes)
{
    for (size_t i = 0; MPI_SUCCESS == arg_check->error && i < bytes; i++) {
        /* FNV-1a, with a 1 added so that leading zeros count. */
        arg_check->hash
            = ((arg_check->hash + 1) ^ ((const unsigned char *) data)[i]) * 0x100000001b3;
    }
}

void mpix_cartneigh_check_grid(mpix_cartneigh_arg_check_t *arg_check, int ndims, const int *dims,
                               const int *periods)
{
    mpix_cartneigh_require(arg_check, ndims >= 0, MPI_ERR_DIMS);
    mpix_cartneigh_require(arg_check, 0 == ndims || (NULL != dims && NULL != periods), MPI_ERR_ARG);
    mpix_cartneigh_hash_argument(arg_check, &ndims, sizeof(ndims));
    for (int k = 0; NULL != dims && NULL != periods && k < ndims; k++) {
        const int dim_and_period[] = {dims[k], 0 != periods[k]};
        mpix_cartneigh_hash_argument(arg_check, dim_and_period, sizeof(dim_and_period));
    }
}

unsigned mpix_cartneigh_check_levels(mpix_cartneigh_arg_check_t *arg_check, MPI_Info info)
{
    static const char *const names[] = {"node", "socket", "numa", "core"};
    enum { NAME_COUNT = sizeof(names) / sizeof(names[0]) };
    unsigned levels = CARTNEIGH_ALL_HW_LEVELS;
    opal_cstring_t *text;
    int found = 0;
    if (mpix_cartneigh_require(arg_check, NULL != info && !ompi_info_is_freed(info), MPI_ERR_INFO)
        && OPAL_SUCCESS == opal_info_get(&info->super, "cartneigh_levels", &text, &found)
        && found) {
        char **tokens = opal_argv_split(text->string, ',');
        levels = 0;
        for (int w = 0; NULL != tokens && NULL != tokens[w]; w++) {
            const char *token = tokens[w] + strspn(tokens[w], " \t");
            const size_t length = strcspn(token, " \t");
            int i = 0;
            while (i < NAME_COUNT
                   && !(length == strlen(names[i]) && 0 == strncasecmp(token, names[i], length))) {
                i++;
            }
            mpix_cartneigh_require(
                arg_check, i < NAME_COUNT && '\0' == token[length + strspn(token + length, " \t")],
                MPI_ERR_INFO_VALUE);
            levels |= 1U << i & CARTNEIGH_ALL_HW_LEVELS;
        }
        opal_argv_free(tokens);
        OBJ_RELEASE(text);
    }
    mpix_cartneigh_hash_argument(arg_check, &levels, sizeof(levels));
    return levels;
}

int mpix_cartneigh_allreduce_error(const mpix_cartneigh_arg_check_t *arg_check, MPI_Comm comm)
{
    uint64_t maxima[] = {(uint64_t) arg_check->error, arg_check->hash, ~arg_check->hash};
    const int rc = cartneigh_comm_allreduce(comm, maxima, 3, MPI_UINT64_T, MPI_MAX, true);
    return OMPI_SUCCESS != rc        ? rc
           : 0 != maxima[0]          ? (int) maxima[0]
           : maxima[1] == ~maxima[2] ? MPI_SUCCESS
                                     : MPI_ERR_ARG;
}

bool mpix_cartneigh_begin_call(MPI_Comm comm, const char *name)
{
    OMPI_ERR_INIT_FINALIZE(name);
    return !ompi_comm_invalid(comm) && !OMPI_COMM_IS_INTER(comm);
}

int mpix_cartneigh_end_call(MPI_Comm comm, int rc, const char *name)
{
    if (OMPI_SUCCESS == rc) {
        return MPI_SUCCESS;
    }
    rc = OMPI_ERR_NOT_SUPPORTED == rc ? MPI_ERR_UNSUPPORTED_OPERATION : rc;
    if (ompi_comm_invalid(comm)) {
        return OMPI_ERRHANDLER_NOHANDLE_INVOKE(rc, name);
    }
    return OMPI_ERRHANDLER_INVOKE(comm, rc, name);
}

int mpix_cartneigh_create_cart(MPI_Comm parent, MPI_Comm reordered_comm, int ndims, const int *dims,
                               const int *periods, MPI_Comm *cart)
{
    mca_topo_base_module_t *module;
    int rc = mca_topo_base_comm_select(reordered_comm, NULL, &module, OMPI_COMM_CART);
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_topo_module_is_placeholder(module)
                 ? OMPI_ERR_OUT_OF_RESOURCE
                 : mca_topo_base_cart_create(module, reordered_comm, ndims, dims, periods, false,
                                             cart);
        if (OMPI_SUCCESS != rc || MPI_COMM_NULL == *cart) {
            OBJ_RELEASE(module);
        }
    }
    if (reordered_comm != parent) {
        ompi_comm_free(&reordered_comm);
    }
    return rc;
}

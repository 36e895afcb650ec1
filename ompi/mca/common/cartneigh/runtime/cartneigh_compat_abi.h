/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The MPI layer's classes whose layouts we depend on. See common_nodemem_abi.h. */

#ifndef CARTNEIGH_COMPAT_ABI_H
#define CARTNEIGH_COMPAT_ABI_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/info/info.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/topo/topo.h"
#include "ompi/op/op.h"
#include "opal/mca/common/nodemem/common_nodemem_abi.h"

/**
 * ompi_proc_t is not listed: it ends with an array whose length depends on the transports that were
 * built, and we access only its opal_proc_t.
 */
#define CARTNEIGH_CLASS_SIZES                                                                      \
    OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_group_t), OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_info_t),     \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_communicator_t),                                       \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_datatype_t),                                           \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_op_t), OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_request_t), \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(ompi_coll_base_nbc_request_t),                              \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_coll_base_module_t),                                    \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_coll_base_avail_coll_t),                                \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_topo_base_module_t)

#endif

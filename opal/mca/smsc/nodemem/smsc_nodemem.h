/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file smsc/nodemem copies to and from a peer's arena without a system call.
 *
 * It wraps the module that Open MPI would have selected without it, which serves all other
 * addresses. btl/sm sees that module's features and endpoint failures, and so chooses the same
 * protocols as without the wrapper.
 */

#ifndef MCA_SMSC_NODEMEM_H
#define MCA_SMSC_NODEMEM_H

#include "opal_config.h"

#include "opal/mca/smsc/smsc.h"

OPAL_DECLSPEC extern mca_smsc_component_t mca_smsc_nodemem_component;

/**
 * Initialize this component's only module. Call opal_common_nodemem_mapping_init() before any copy.
 *
 * @param next  the module for addresses outside arenas; must stay valid while the result is in use
 * @return the module, which has static storage duration
 */
mca_smsc_module_t *mca_smsc_nodemem_wrap_module(const mca_smsc_module_t *next);

#endif

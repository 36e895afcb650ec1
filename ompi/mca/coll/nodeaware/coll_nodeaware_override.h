/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Overrides: parameters with which the user selects an algorithm of another coll component,
 * or disables a collective of ours. A slot with an override is forwarded to the fallback component.
 */

#ifndef MCA_COLL_NODEAWARE_OVERRIDE_H
#define MCA_COLL_NODEAWARE_OVERRIDE_H

#include "ompi_config.h"

#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/coll.h"

#include <stdint.h>

/** For each COLLTYPE_T, one bit per override that is set. Has no pointers, for the modex. */
typedef struct {
    uint32_t masks[COLLCOUNT];
} mca_coll_nodeaware_overrides_t;

enum { MCA_COLL_NODEAWARE_NO_OVERRIDE = -1, MCA_COLL_NODEAWARE_MAX_NAME_LENGTH = 80 };

/**
 * Look up the other components' parameters. Every process calls this when the component opens,
 * before any other function of this file.
 */
void mca_coll_nodeaware_init_overrides(void);

/**
 * Read this process's parameters and rule files. An unreadable or malformed rule file sets no
 * override, as its component ignores it too.
 *
 * @param[out] overrides  The result.
 */
void mca_coll_nodeaware_detect_overrides(mca_coll_nodeaware_overrides_t *overrides);

/** @return false if no override applies, neither in `overrides` nor by a write through MPI_T. */
bool mca_coll_nodeaware_may_override(const mca_coll_nodeaware_overrides_t *overrides);

/**
 * Apply writes through MPI_T, which the parameters' scope requires of all processes alike.
 *
 * @param[in,out] overrides  A copy of the overrides that the job's first process published.
 * @param collective         The collective whose mask to update.
 */
void mca_coll_nodeaware_update_overrides(mca_coll_nodeaware_overrides_t *overrides,
                                         COLLTYPE_T collective);

/**
 * Find an override that affects a slot. Does not communicate, and has the same result on all ranks.
 *
 * @param overrides   The job's overrides.
 * @param collective  The slot's collective.
 * @param comm        The communicator whose modules are being enabled.
 * @param fallback    The module that has the slot so far, or NULL.
 * @return The override's index, or MCA_COLL_NODEAWARE_NO_OVERRIDE.
 */
int mca_coll_nodeaware_find_override(const mca_coll_nodeaware_overrides_t *overrides,
                                     COLLTYPE_T collective, const ompi_communicator_t *comm,
                                     const mca_coll_base_module_t *fallback);

/**
 * Get the full name of an override's parameter.
 *
 * @param[out] name   Has room for MCA_COLL_NODEAWARE_MAX_NAME_LENGTH bytes.
 * @param override    An index from mca_coll_nodeaware_find_override().
 * @param collective  The collective for which it was found.
 */
void mca_coll_nodeaware_get_override_name(char *name, int override, COLLTYPE_T collective);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The rules by which the summary recommends settings. */

#ifndef CARTNEIGH_ADVICE_H
#define CARTNEIGH_ADVICE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_summary.h"

/**
 * Add to `summary->advice` what follows from `summary->profile` and `summary->traffic`. Does not
 * communicate. Call this before opal_common_nodemem_fini().
 */
void cartneigh_advice_add(cartneigh_summary_t *summary);

#endif

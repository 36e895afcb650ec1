/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Derives the neighbor counters' increments from a complete call. */

#ifndef CARTNEIGH_NEIGHBOR_STATISTICS_H
#define CARTNEIGH_NEIGHBOR_STATISTICS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"

/**
 * Add the blocks, messages and fallbacks of the complete `call` to `statistics`, and the call to
 * the profile. Thread-safe.
 */
void cartneigh_neighbor_statistics_add_call(cartneigh_statistics_t *statistics,
                                            const cartneigh_neighbor_call_t *call);

#endif

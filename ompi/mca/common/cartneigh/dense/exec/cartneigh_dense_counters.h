/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The counters of the dense executor. */

#ifndef CARTNEIGH_DENSE_COUNTERS_H
#define CARTNEIGH_DENSE_COUNTERS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"

typedef enum {
    CARTNEIGH_DENSE_CALLS, /**< indexed by adding a cartneigh_collective_t */
    /** Indexed by adding a cartneigh_dense_algorithm_t. */
    CARTNEIGH_DENSE_ALGORITHM_CALLS = CARTNEIGH_DENSE_CALLS + CARTNEIGH_COLLECTIVE_COUNT,
    CARTNEIGH_DENSE_SHARED_MEMORY_MESSAGES = CARTNEIGH_DENSE_ALGORITHM_CALLS
        + CARTNEIGH_DENSE_ALGORITHM_COUNT,
    CARTNEIGH_DENSE_MESSAGES,
    CARTNEIGH_DENSE_BYTES,
    CARTNEIGH_DENSE_NONTEMPORAL_BYTES,
    CARTNEIGH_DENSE_MAPPED_BYTES,
    CARTNEIGH_DENSE_UNMAPPED_BYTES,
    CARTNEIGH_DENSE_PLANS,
    CARTNEIGH_DENSE_FAST_PATH_CALLS,
    CARTNEIGH_DENSE_DEVICE_PATH_CALLS,
    CARTNEIGH_DENSE_FIRST_CALLS,
    CARTNEIGH_DENSE_NO_SHARED_MEMORY,
    CARTNEIGH_DENSE_OVERRIDDEN,
    CARTNEIGH_DENSE_UNKNOWN_NODES,
    CARTNEIGH_DENSE_COUNTER_COUNT
} cartneigh_dense_counter_t;

static_assert(CARTNEIGH_DENSE_COUNTER_COUNT <= (int) CARTNEIGH_MAX_COUNTER_COUNT);

/** The counters' names, help texts and process-wide totals. */
OMPI_DECLSPEC extern cartneigh_counter_set_t cartneigh_dense_counters;

/** Register the counters as MPI_T performance variables of `component`. */
OMPI_DECLSPEC void cartneigh_dense_counters_register(const mca_base_component_t *component);

#endif

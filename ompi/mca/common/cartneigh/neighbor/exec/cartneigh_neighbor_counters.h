/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The event counters of the neighbor executor. cartneigh_neighbor_counters.c has their MPI_T
 * names and descriptions.
 */

#ifndef CARTNEIGH_NEIGHBOR_COUNTERS_H
#define CARTNEIGH_NEIGHBOR_COUNTERS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"

typedef enum {
    CARTNEIGH_CALLS, /**< the first of one counter per algorithm */
    CARTNEIGH_BLOCKS_SELF = CARTNEIGH_CALLS + CARTNEIGH_ALGORITHM_COUNT,
    CARTNEIGH_BLOCKS_SHARED,
    CARTNEIGH_BLOCKS_MERGED,
    CARTNEIGH_BLOCKS_DIRECT,
    CARTNEIGH_MESSAGES,
    CARTNEIGH_MESSAGES_SAVED,
    CARTNEIGH_MESSAGES_ADDED,
    CARTNEIGH_BYTES,
    CARTNEIGH_BYTES_SAVED,
    CARTNEIGH_BYTES_ADDED,
    CARTNEIGH_BYTES_MAPPED,
    CARTNEIGH_BYTES_UNMAPPED,
    CARTNEIGH_BYTES_BYPASSED,
    CARTNEIGH_BYTES_PULLED,
    CARTNEIGH_BYTES_UNEXPECTED,
    CARTNEIGH_FIRST_CALLS,
    CARTNEIGH_NO_SHARED_MEMORY,
    CARTNEIGH_SINGLE_COPY,
    CARTNEIGH_OPAQUE_BLOCKS,
    CARTNEIGH_OVER_MERGE_LIMIT,
    CARTNEIGH_SKIPPABLE_CALLS,
    CARTNEIGH_UNMATCHED_EDGES,
    CARTNEIGH_NEIGHBOR_COUNTER_COUNT
} cartneigh_neighbor_counter_t;

OMPI_DECLSPEC extern cartneigh_counter_set_t cartneigh_neighbor_counters;

/* An exchange counts its calls in the counter CARTNEIGH_NEIGHBOR_COUNTER_COUNT + its value. */
static_assert(CARTNEIGH_NEIGHBOR_COUNTER_COUNT + CARTNEIGH_EXCHANGE_COUNT
              <= CARTNEIGH_MAX_COUNTER_COUNT);

/** The same counters for exchanges, except for those of the links, which all calls share. */
extern cartneigh_counter_set_t cartneigh_exchange_counters;

/** Register cartneigh_exchange_counters as MPI_T performance variables of `component`. */
OMPI_DECLSPEC void cartneigh_exchange_counters_register(const mca_base_component_t *component);

/** Register the counters as MPI_T performance variables of `component`. */
OMPI_DECLSPEC void cartneigh_neighbor_counters_register(const mca_base_component_t *component);

#endif

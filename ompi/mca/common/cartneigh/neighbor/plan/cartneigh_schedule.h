/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The steps of one rank in one neighbor collective: plain data, without addresses, sizes or
 * transports.
 *
 * A send step and the peer's receive step of the same phase are the two ends of a *channel*, and
 * list the same bundles in the same order. A step may run once its dependencies are complete.
 */

#ifndef CARTNEIGH_SCHEDULE_H
#define CARTNEIGH_SCHEDULE_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

#include <stdio.h>

typedef enum {
    CARTNEIGH_NEIGHBOR_ALLTOALL,  /**< each edge has its own block */
    CARTNEIGH_NEIGHBOR_ALLGATHER, /**< all edges of a source share one block */
    CARTNEIGH_NEIGHBOR_KIND_COUNT
} cartneigh_neighbor_kind_t;

/**
 * Planners number their phases from 0. Each bundle without a route has its own message in the last
 * phase, CARTNEIGH_PHASE_DIRECT.
 */
enum { CARTNEIGH_PHASE_DIRECT = 17, CARTNEIGH_PHASE_COUNT };

/** Where a bundle is stored. */
typedef enum {
    CARTNEIGH_SPACE_SEND,    /**< the user's send buffer; indices are those of adjacency->out */
    CARTNEIGH_SPACE_RECEIVE, /**< the user's receive buffer; likewise adjacency->in */
    CARTNEIGH_SPACE_TRANSIT  /**< received for forwarding, and kept until the call ends */
} cartneigh_space_t;

/** Consecutive bundles in one space. */
typedef struct {
    cartneigh_space_t space;
    int first, count;
} cartneigh_range_t;

typedef enum {
    CARTNEIGH_STEP_SEND,
    CARTNEIGH_STEP_RECEIVE,
    CARTNEIGH_STEP_COPY
} cartneigh_step_type_t;

typedef struct {
    cartneigh_step_type_t type;
    int peer, phase;
    int first_range, range_count;           /**< for a copy, pairs of single bundles: from, to */
    int first_dependency, dependency_count; /**< earlier receive steps */
    int bundle_count;
    bool uses_transit; /**< some range is in CARTNEIGH_SPACE_TRANSIT */
} cartneigh_step_t;

typedef struct {
    cartneigh_neighbor_kind_t kind;
    int transit_count; /**< bundles in CARTNEIGH_SPACE_TRANSIT */
    CARTNEIGH_ARRAY(cartneigh_step_t) steps;
    CARTNEIGH_ARRAY(cartneigh_range_t) ranges;
    cartneigh_int_array_t dependencies; /**< indices into `steps` */
} cartneigh_schedule_t;

/** Free `schedule` and its arrays. Accepts NULL. */
CARTNEIGH_EXPORT void cartneigh_schedule_free(cartneigh_schedule_t *schedule);

/** Print one line per step of `schedule` to `file`. docs/tuning.md explains the notation. */
void cartneigh_schedule_print(const cartneigh_schedule_t *schedule, FILE *file);

/** @return the `step->range_count` ranges of `step`, which `schedule` owns. */
static inline const cartneigh_range_t *
cartneigh_step_get_ranges(const cartneigh_schedule_t *schedule, const cartneigh_step_t *step)
{
    return schedule->ranges.data + step->first_range;
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Runs the planners of one neighbor or exchange algorithm. Exits if allocation fails. */

#ifndef PLAN_NEIGHBOR_PLAN_H
#define PLAN_NEIGHBOR_PLAN_H

#include "schedules.h"

typedef struct {
    const schedules_t *schedules;
    cartneigh_algorithm_t algorithm;
    /**
     * Each is one allocation, or NULL outside the connected component. The schedule of a rank that
     * is neither --rank nor traced ends before its receives of unrouted bundles.
     */
    cartneigh_schedule_t **by_rank;
} neighbor_plan_t;

/** @return the plan of `algorithm`, which must be applicable. It refers to `schedules`. */
neighbor_plan_t neighbor_plan_create(const schedules_t *schedules, cartneigh_algorithm_t algorithm);

/** Free the schedules of `plan`, which may be all zeros, and zero it. */
void neighbor_plan_fini(neighbor_plan_t *plan);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Converts neighbor schedules, which have no sizes, to the messages of one call. */

#ifndef PLAN_NEIGHBOR_TRACE_H
#define PLAN_NEIGHBOR_TRACE_H

#include "neighbor_plan.h"

/** @return the traffic of `plan`, for row_t.traffic. */
traffic_t count_neighbor_traffic(const neighbor_plan_t *plan);

/** @return a trace of `plan` per rank of the job, for result_t.traces. */
trace_t *create_neighbor_traces(const neighbor_plan_t *plan);

#endif

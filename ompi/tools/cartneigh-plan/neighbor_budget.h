/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Predicts the resources for a neighbor collective or an exchange, from its graph. */

#ifndef PLAN_NEIGHBOR_BUDGET_H
#define PLAN_NEIGHBOR_BUDGET_H

#include "budget.h"
#include "schedules.h"

/** @return the resources for reading `input` and for schedules_init(). */
budget_t estimate_neighbor_input(const input_t *input);

/** @return the resources for all the work, if the algorithms in `mask` are planned. */
budget_t estimate_neighbor_plans(const schedules_t *schedules, unsigned mask);

#endif

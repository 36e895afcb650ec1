/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The MCA parameters and costs that the dense planner reads. */

#ifndef CARTNEIGH_DENSE_TUNING_H
#define CARTNEIGH_DENSE_TUNING_H

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"

/** The same on every rank. A field that is 0 leaves the choice to the planner. */
typedef struct {
    cartneigh_costs_t costs;
    int algorithm;           /**< a cartneigh_dense_algorithm_t; ignored where it does not apply */
    int intranode_algorithm; /**< a cartneigh_intranode_algorithm_t; likewise */
    int ports;               /**< messages that a node sends in one step */
    int chunk_bytes;
    int fan_in;       /**< see cartneigh_tuning_get_fan_in() */
    int shared_cores; /**< the cores are oversubscribed, so all ranks' work adds to the time */
} cartneigh_tuning_t;

/** @return the maximum number of local ranks that one rank reads from in one stage; at least 2. */
static inline int cartneigh_tuning_get_fan_in(const cartneigh_tuning_t *tuning)
{
    enum { DEFAULT_FAN_IN = 32 };
    return tuning->fan_in > 1 ? tuning->fan_in : DEFAULT_FAN_IN;
}

#endif

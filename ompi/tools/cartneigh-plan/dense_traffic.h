/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Counts the messages of a dense collective between nodes. Planning one rank takes time
 * linear in the size of the job, so this does not plan each rank.
 */

#ifndef PLAN_DENSE_TRAFFIC_H
#define PLAN_DENSE_TRAFFIC_H

#include "budget.h"
#include "result.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"

/** One call with root 0 under one algorithm. */
typedef struct {
    const input_t *input;
    cartneigh_cluster_t cluster; /**< of --rank; its tuning forces the algorithm */
    cartneigh_problem_t problem;
    cartneigh_dense_decision_t decision;
    cartneigh_chunking_t chunking;
} dense_call_t;

/** @return how many sends the owner of a slice considers, including the empty ones. */
double count_port_visits(const dense_call_t *call);

/** @return the resources that count_dense_traffic() needs. */
budget_t estimate_dense_traffic(const dense_call_t *call);

/** @return the traffic of all ranks, for row_t.traffic. Exits if allocation fails. */
traffic_t count_dense_traffic(const dense_call_t *call);

#endif

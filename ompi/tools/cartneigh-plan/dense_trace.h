/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Converts the dense programs of the ranks to events. */

#ifndef PLAN_DENSE_TRACE_H
#define PLAN_DENSE_TRACE_H

#include "dense_traffic.h"

/** @return the resources for planning `rank`, in addition to those per instruction. */
budget_t estimate_dense_rank(const dense_call_t *call, int rank);

/**
 * Plan the ranks of `call` for which is_rank_traced(). Exits as soon as the first of them show that
 * all exceed the budget.
 * @return a trace per rank of the job, for result_t.traces.
 */
trace_t *create_dense_traces(const dense_call_t *call);

#endif

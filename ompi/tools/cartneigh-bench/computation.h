/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Emulates a program's computation between start and wait: --compute, --skew and --poll. */

#ifndef BENCH_COMPUTATION_H
#define BENCH_COMPUTATION_H

#include "pattern.h"

/**
 * Compute for one step, and test the requests as --poll specifies.
 * @param step_index Determines this rank's skew.
 * @param[in,out] requests The request_count requests of the step, which may still be active
 *     afterwards. The caller waits for them.
 */
void bench_run_computation(const struct bench_graph *graph, uint64_t step_index, int request_count,
                           MPI_Request *requests);

#endif

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Runs one benchmark case (operation, form and size) of a collective as a timing workload. */

#ifndef BENCH_CASE_H
#define BENCH_CASE_H

#include "pattern.h"
#include "timing.h"

/**
 * Check and time op in the given form on graph. Collective over MPI_COMM_WORLD.
 * @param size One value of --size.
 * @param[in,out] comm The communicator to use. Created if it is MPI_COMM_NULL, unless the case is
 *     skipped or --lifetime is set. The caller frees it.
 * @return The result, whose status reports a mismatch or a skipped case.
 */
struct bench_result bench_run_case(const struct bench_graph *graph, enum bench_op op,
                                   enum bench_form form, int size, MPI_Comm *comm);

#endif

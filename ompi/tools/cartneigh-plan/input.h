/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The job that the options describe. */

#ifndef PLAN_INPUT_H
#define PLAN_INPUT_H

#include "job.h"
#include "options.h"

typedef struct {
    const options_t *options;
    job_t job;
    cartneigh_stencil_bounds_t grid; /**< of a stencil */
    cartneigh_int_array_t *sizes;    /**< of an edge list: per rank, each edge's bytes or -1 */
    double reading_nanoseconds;      /**< of an edge list, as in budget.h */

    /* Of an exchange. */
    cartneigh_node_map_t nodes;
    cartneigh_exchange_graph_t exchange;
} input_t;

/** Build `input` from `options`, which must outlive it. It must not be moved. Exits with status 2
 * on invalid input. */
void input_read(input_t *input, const options_t *options);

/** Free everything that `input` owns. */
void input_fini(input_t *input);

#endif

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Prints the results to stdout as a table or CSV. Call these functions on one rank only. */

#ifndef BENCH_OUTPUT_H
#define BENCH_OUTPUT_H

#include "timing.h"

/** Print the column titles, as CSV if options->csv is set. */
void bench_print_header(const struct bench_options *options);

/** Print and flush the result of the case (op, form, size). Times are empty if it was skipped. */
void bench_print_row(const struct bench_options *options, enum bench_op op, enum bench_form form,
                     int size, const struct bench_result *result);

#endif

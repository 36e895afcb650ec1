/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Each test file lists its cases, and main.c runs the one that it is asked for. */

#ifndef CASES_H
#define CASES_H

typedef struct {
    const char *name;
    void (*run)(void);
} case_t;

#define CASE(function) {#function, function}
/** A case that test_planners.py runs only with --full. */
#define FULL_CASE(function) CASE(function)

/** Each ends with an empty entry. */
extern const case_t stencil_cases[], graph_cases[], selection_cases[], bundle_cases[],
    exchange_cases[], dense_cases[], placement_cases[];

#endif

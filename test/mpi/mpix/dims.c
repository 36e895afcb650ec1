/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Selected results of MPIX_Dims_create_weighted, most from Niethammer and Rabenseifner. */

#include "check.h"
#include "cases.h"

#include <stdio.h>

void test_dims(void)
{
    struct {
        int nnodes, ndims;
        const double *weights;
        int dims[3], expected[3];
    } cases[] = {
        {360, 3, MPIX_WEIGHTS_EQUAL, {0}, {9, 8, 5}},
        {35200, 3, MPIX_WEIGHTS_EQUAL, {0}, {44, 32, 25}},
        {12, 2, DOUBLES(1.0 / 580, 1.0 / 1800), {0}, {2, 6}},
        {768, 3, DOUBLES(1.0 / 12, 1.0 / 16, 1.0 / 8), {0}, {8, 12, 8}},
        {360, 3, MPIX_WEIGHTS_EQUAL, {0, 2, 0}, {15, 2, 12}},
        {24, 3, MPIX_WEIGHTS_EQUAL, {2, 3, 4}, {2, 3, 4}},
        {12, 3, DOUBLES(1, 0, 1), {0}, {1, 12, 1}},
        {9999991, 3, DOUBLES(2, 1, 2), {0}, {1, 9999991, 1}},
        {1, 3, MPIX_WEIGHTS_EQUAL, {0}, {1, 1, 1}},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        snprintf(test_name, sizeof test_name, "dims of %d", cases[i].nnodes);
        MPIX_Dims_create_weighted(cases[i].nnodes, cases[i].ndims, cases[i].weights, MPI_INFO_NULL,
                                  cases[i].dims);
        EXPECT_INTS(cases[i].dims, cases[i].expected, 3);
    }
}

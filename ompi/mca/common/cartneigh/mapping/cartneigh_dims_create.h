/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Weighted factorization of a process count into grid dimensions. */

#ifndef CARTNEIGH_DIMS_CREATE_H
#define CARTNEIGH_DIMS_CREATE_H

#include "ompi/mca/common/cartneigh/util/cartneigh_export.h"

/**
 * Check the `ndims` entries of `dims` against `count` processes, as MPI_Dims_create does.
 * @return whether none is negative and the product of the non-zero entries divides `count`, or
 *     equals it if no entry is 0.
 */
CARTNEIGH_EXPORT bool cartneigh_dims_are_valid(int count, int ndims, const int *dims);

/**
 * Replace the zeros in `dims` so that the product is `count` and the sum of weights[i] * dims[i] is
 * minimal. Ties go to the smallest difference between the new factors, then to the smallest
 * maximum, then to the larger factor in the lower dimension.
 * @param weights `ndims` non-negative values, or NULL for equal weights
 * @param[in,out] dims must satisfy cartneigh_dims_are_valid()
 * @return false if allocation fails.
 */
CARTNEIGH_EXPORT bool cartneigh_dims_create(int count, int ndims, const double *weights, int *dims);

/**
 * Factorize one hardware level after the other, the outermost first.
 * @param counts the number of units per parent unit, for each of `level_count` levels
 * @param weights as for cartneigh_dims_create()
 * @param periods `ndims` flags, or NULL if no dimension is periodic
 * @param[out] dims the `ndims` products over all levels
 * @param[out] factors `ndims` factors for each level; may be NULL
 * @return false if allocation fails.
 */
CARTNEIGH_EXPORT bool cartneigh_dims_create_multilevel(const int *counts, int level_count,
                                                       int ndims, const double *weights,
                                                       const int *periods, int *dims, int *factors);

#endif

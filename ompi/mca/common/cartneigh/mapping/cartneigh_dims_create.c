/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Weighted factorization by branch and bound.
 *
 * C. Niethammer and R. Rabenseifner: An MPI interface for application and hardware aware Cartesian
 * topology optimization. EuroMPI 2019, sections 3, 5 and 6.
 *
 * A mesh of g[0] x g[1] x ... points on a grid of n[0] x n[1] x ... processes has a halo volume
 * proportional to the sum of w[i] * n[i], with the weights w[i] = 1 / g[i]. The search assigns
 * non-increasing factors to the dimensions in ascending order of weight. On the next hardware
 * level, each weight is multiplied by the factors that its dimension already has.
 *
 * A factor n cuts a dimension n - 1 more times, but the first cut of a periodic one also cuts its
 * wrap-around. So a periodic dimension that no level has divided adds nothing to the sum.
 *
 * Example: 12 processes and a 580 x 1800 mesh. 2x6 has the sum 0.00678, 3x4 has 0.00739 and 1x12
 * has 0.00839, so the result is 2x6 where MPI_Dims_create returns 4x3.
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_dims_create.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The maximum number of prime factors, and of divisors, of an int. */
enum { MAX_FACTORS = 30, MAX_DIVISORS = 1600 };

/* Weights such as 1/12 are inexact, and so are sums that should tie. */
#define TOLERANCE 1e-12

typedef struct {
    double sum;
    int factors[MAX_FACTORS];
} factorization_t;

/** Holds the dimensions that can get a factor above 1, in ascending order of weight. */
typedef struct {
    int count;
    int dimension[MAX_FACTORS];
    double weight[MAX_FACTORS];
    double suffix_log_sum[MAX_FACTORS + 1], suffix_sum[MAX_FACTORS + 1]; /**< of weight[i..] */
    bool has_unit_factor; /**< other free dimensions get the factor 1 */
    int divisors[MAX_DIVISORS], divisor_count;
    factorization_t current, best;
} search_t;

bool cartneigh_dims_are_valid(int count, int ndims, const int *dims)
{
    bool some_free = false;
    for (int k = 0; k < ndims && count > 0; k++) {
        some_free |= 0 == dims[k];
        count = 0 == dims[k] ? count : dims[k] > 0 && 0 == count % dims[k] ? count / dims[k] : 0;
    }
    return 1 == count || (count > 1 && some_free);
}

static bool is_clearly_less(double a, double b)
{
    return a < b * (1 - TOLERANCE);
}

static void add_dimension(search_t *search, int dimension, double weight)
{
    int index = search->count;
    while (index > 0 && is_clearly_less(weight, search->weight[index - 1])) {
        index--;
    }
    search->has_unit_factor |= MAX_FACTORS == search->count;
    search->count += search->count < MAX_FACTORS;
    for (int i = search->count - 1; i >= index; i--) {
        search->dimension[i] = i == index ? dimension : search->dimension[i - 1];
        search->weight[i] = i == index ? weight : search->weight[i - 1];
    }
}

/**
 * Add the free dimensions that can get a factor. If some have weight 0, they take all factors, with
 * equal weights. A dimension whose weight exceeds `count` times the minimum gets none.
 */
static void add_free_dimensions(search_t *search, int count, int ndims, const double *weights,
                                const int *dims)
{
    double min_weight = INFINITY;
    for (int k = 0; k < ndims && NULL != weights; k++) {
        min_weight = 0 == dims[k] ? fmin(min_weight, weights[k]) : min_weight;
    }
    for (int k = 0; k < ndims; k++) {
        if (0 == dims[k] && (NULL == weights || 0 == weights[k])) {
            add_dimension(search, k, 1);
        } else if (0 == dims[k] && weights[k] / count <= min_weight && min_weight > 0) {
            add_dimension(search, k, weights[k] / min_weight);
        } else {
            search->has_unit_factor |= 0 == dims[k] && min_weight > 0;
        }
    }
    for (int i = search->count - 1; i >= 0; i--) {
        search->suffix_log_sum[i] = search->suffix_log_sum[i + 1] + log(search->weight[i]);
        search->suffix_sum[i] = search->suffix_sum[i + 1] + search->weight[i];
    }
}

static void list_divisors(search_t *search, int count)
{
    int small_count = 0;
    for (int d = 1; d <= count / d; d++) {
        if (0 == count % d) {
            search->divisors[small_count++] = d;
        }
    }
    search->divisor_count = small_count;
    for (int i = small_count - 1; i >= 0; i--) {
        if (count / search->divisors[i] != search->divisors[i]) {
            search->divisors[search->divisor_count++] = count / search->divisors[i];
        }
    }
}

static int get_spread(const search_t *search, const factorization_t *factorization)
{
    return factorization->factors[0]
           - (search->has_unit_factor ? 1 : factorization->factors[search->count - 1]);
}

static bool is_current_better(const search_t *search)
{
    const factorization_t *current = &search->current, *best = &search->best;
    if (is_clearly_less(current->sum, best->sum) || is_clearly_less(best->sum, current->sum)) {
        return current->sum < best->sum;
    }
    if (get_spread(search, current) != get_spread(search, best)) {
        return get_spread(search, current) < get_spread(search, best);
    }
    if (current->factors[0] != best->factors[0]) {
        return current->factors[0] < best->factors[0];
    }
    int lowest = -1;
    for (int i = 0; i < search->count; i++) {
        if (current->factors[i] != best->factors[i]
            && (lowest < 0 || search->dimension[i] < search->dimension[lowest])) {
            lowest = i;
        }
    }
    return lowest >= 0 && current->factors[lowest] > best->factors[lowest];
}

/** Distribute `quotient` over the dimensions from `i` on, in factors of at most `max_factor`. */
static void search_factors(search_t *search, int i, int quotient, int max_factor, double sum)
{
    const int remaining_count = search->count - i;
    if (0 == remaining_count) {
        search->current.sum = sum;
        if (1 == quotient && is_current_better(search)) {
            search->best = search->current;
        }
        return;
    }
    /* Lower bound of the remaining sum: the arithmetic mean is at least the geometric mean. */
    const double bound = fmax(
        search->suffix_sum[i],
        remaining_count * exp((search->suffix_log_sum[i] + log(quotient)) / remaining_count));
    if (is_clearly_less(search->best.sum, (sum + bound) * (1 - 1e-9))) {
        return;
    }
    const double min_factor = pow(quotient, 1.0 / remaining_count) * (1 - 1e-9);
    for (int d = 0; d < search->divisor_count && search->divisors[d] <= max_factor; d++) {
        const int factor = search->divisors[d];
        if (factor >= min_factor && 0 == quotient % factor) {
            search->current.factors[i] = factor;
            search_factors(search, i + 1, quotient / factor,
                           factor < quotient / factor ? factor : quotient / factor,
                           sum + search->weight[i] * factor);
        }
    }
}

bool cartneigh_dims_create(int count, int ndims, const double *weights, int *dims)
{
    search_t *search = calloc(1, sizeof(*search));
    if (NULL == search) {
        return false;
    }
    add_free_dimensions(search, count, ndims, weights, dims);
    for (int k = 0; k < ndims; k++) {
        dims[k] += 0 == dims[k];
        count /= dims[k];
    }
    list_divisors(search, count);
    search->best.sum = INFINITY;
    search_factors(search, 0, count, count, 0);
    for (int i = 0; i < search->count; i++) {
        dims[search->dimension[i]] = search->best.factors[i];
    }
    free(search);
    return true;
}

/** One level of cartneigh_dims_create_multilevel(). All arrays have `ndims` entries. */
typedef struct {
    int count, ndims;
    const int *periods, *outer_dims;
    const double *weights;
} level_t;

static bool is_undivided_and_periodic(const level_t *level, int k)
{
    return NULL != level->periods && level->periods[k] && 1 == level->outer_dims[k];
}

static double get_level_sum(const level_t *level, const int *factors)
{
    double sum = 0;
    for (int k = 0; k < level->ndims; k++) {
        sum += is_undivided_and_periodic(level, k) && 1 == factors[k]
                   ? 0
                   : level->weights[k] * factors[k];
    }
    return sum;
}

/**
 * Improve `factors` by keeping periodic dimensions undivided. Those are the ones with the largest
 * weights, so it suffices to free them one by one, from the smallest weight on.
 * @param scratch 2 * `level->ndims` ints
 * @return false if allocation fails.
 */
static bool refine_level(const level_t *level, int *factors, int *scratch)
{
    const size_t bytes = (size_t) level->ndims * sizeof(int);
    int *preset = scratch, *candidate = scratch + level->ndims;

    for (int k = 0; k < level->ndims; k++) {
        preset[k] = is_undivided_and_periodic(level, k);
    }
    for (int freed_count = 0; freed_count <= MAX_FACTORS; freed_count++) {
        int min_weight_dim = -1;
        for (int k = 0; k < level->ndims; k++) {
            if (1 == preset[k]
                && (min_weight_dim < 0
                    || is_clearly_less(level->weights[k], level->weights[min_weight_dim]))) {
                min_weight_dim = k;
            }
        }
        if (min_weight_dim < 0) {
            break;
        }
        if (cartneigh_dims_are_valid(level->count, level->ndims, preset)) {
            memcpy(candidate, preset, bytes);
            if (!cartneigh_dims_create(level->count, level->ndims, level->weights, candidate)) {
                return false;
            }
            if (is_clearly_less(get_level_sum(level, candidate), get_level_sum(level, factors))) {
                memcpy(factors, candidate, bytes);
            }
        }
        preset[min_weight_dim] = 0;
    }
    return true;
}

bool cartneigh_dims_create_multilevel(const int *counts, int level_count, int ndims,
                                      const double *weights, const int *periods, int *dims,
                                      int *factors)
{
    double *scaled = malloc(((size_t) ndims + 1) * (sizeof(double) + 3 * sizeof(int)));
    bool ok = NULL != scaled;

    for (int k = 0; k < ndims; k++) {
        dims[k] = 1;
    }
    for (int level = 0; ok && level < level_count; level++) {
        int *scratch = (int *) (scaled + ndims);
        int *level_factors
            = NULL != factors ? factors + (size_t) level * ndims : scratch + 2 * (size_t) ndims;
        for (int k = 0; k < ndims; k++) {
            /* The scale keeps the largest weights finite. */
            scaled[k] = (NULL == weights ? 1 : weights[k]) * ldexp(dims[k], -31);
            level_factors[k] = 0;
        }
        ok = cartneigh_dims_create(counts[level], ndims, scaled, level_factors)
             && refine_level(&(level_t) {counts[level], ndims, periods, dims, scaled},
                             level_factors, scratch);
        for (int k = 0; ok && k < ndims; k++) {
            dims[k] *= level_factors[k];
        }
    }
    free(scaled);
    return ok;
}

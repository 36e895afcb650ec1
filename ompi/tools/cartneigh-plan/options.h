/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Command-line options. */

#ifndef PLAN_OPTIONS_H
#define PLAN_OPTIONS_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_decision.h"

enum { MAX_RANKS = 1 << 16, MAX_EDGES = 1 << 23 };

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_DOT, FORMAT_PLACEMENT, FORMAT_SIMGRID };

enum { MODE_BLOCKING, MODE_NONBLOCKING, MODE_PERSISTENT };

typedef struct {
    cartneigh_int_array_t layout; /**< ranks per node */
    int rank_count;
    bool round_robin;

    const char *stencil, *edges; /**< neither for a dense collective or a regular exchange */
    cartneigh_int_array_t grid;
    int dims, width, first;
    bool non_periodic, reorder;

    const char *op;
    int kind; /**< a cartneigh_neighbor_kind_t, or a cartneigh_collective_t */
    int size, ordering;

    bool is_exchange; /**< `kind` is then CARTNEIGH_NEIGHBOR_ALLTOALL */
    cartneigh_exchange_t exchange;
    int root, call_mode;

    int algorithm; /**< a cartneigh_algorithm_t, or a cartneigh_dense_algorithm_t */
    int merge_limit, friend_threshold;
    cartneigh_tuning_t tuning;

    int rank, format;
    bool is_unlimited; /**< see budget.h */
} options_t;

/** Parse `argv`. Exits after --help or on an error. The caller frees `layout` and `grid`. */
void options_read(options_t *options, int argc, char **argv);

/** @return whether `options` have a stencil or edges. */
static inline bool options_have_graph(const options_t *options)
{
    return NULL != options->stencil || NULL != options->edges;
}

/** @return whether `options` describe a gather or a scatter. */
static inline bool options_have_root(const options_t *options)
{
    return options->is_exchange
           && CARTNEIGH_PATTERN_ALLTOALL != cartneigh_exchange_get_pattern(options->exchange);
}

/** @return whether the output compares all algorithms, and does not list the chosen one's messages.
 */
static inline bool options_compare_algorithms(const options_t *options)
{
    return FORMAT_TEXT == options->format || FORMAT_JSON == options->format;
}

/** @return whether `algorithm` serves the neighbor collective or exchange of `options`. */
static inline bool options_allow_algorithm(const options_t *options,
                                           cartneigh_algorithm_t algorithm)
{
    return !options->is_exchange || cartneigh_algorithm_serves_exchanges(algorithm);
}

/** Print a message with the printf `format`, and exit with status 2. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void reject_input(const char *format, ...);

/**
 * Append the integers in `text`, split at `separator`, to `numbers`. Exits with a message that
 * names `option_name` unless all are from `low` to `high`.
 */
void parse_int_list(const char *option_name, const char *text, char separator, int low, int high,
                    cartneigh_int_array_t *numbers);

#endif

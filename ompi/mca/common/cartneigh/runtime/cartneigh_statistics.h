/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Event counters. Each executor defines one counter set. Its counts are kept per communicator
 * for the report and the log, and per process as MPI_T performance variables.
 */

#ifndef CARTNEIGH_STATISTICS_H
#define CARTNEIGH_STATISTICS_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "opal/mca/mca.h"

#include <stdatomic.h>

enum { CARTNEIGH_MAX_COUNTER_COUNT = 44 };

/** A counter whose name begins with "fallbacks_" is logged, with `help` as the cause. */
typedef struct {
    const char *name, *help;
} cartneigh_counter_label_t;

typedef struct {
    /** Unnamed counters are registered by cartneigh_counter_set_register_calls(), if at all. */
    cartneigh_counter_label_t labels[CARTNEIGH_MAX_COUNTER_COUNT];
    int counter_count;
    const char *name_prefix; /**< of the named counters' variables, or NULL */
    atomic_ullong totals[CARTNEIGH_MAX_COUNTER_COUNT]; /**< the performance variables' values */
} cartneigh_counter_set_t;

/** One rank's counts on one communicator. Set `set` and `comm`, and zero the rest. */
typedef struct {
    cartneigh_counter_set_t *set;
    const ompi_communicator_t *comm;
    size_t counts[CARTNEIGH_MAX_COUNTER_COUNT];
} cartneigh_statistics_t;

/** The number of MPI_T handles on our variables, plus 1 for the log or the summary. */
extern atomic_int cartneigh_observer_count;

/** @return Whether each call must publish its counts immediately, which adds to its latency. */
static inline bool cartneigh_counters_are_observed(void)
{
    return atomic_load_explicit(&cartneigh_observer_count, memory_order_relaxed) > 0;
}

/** Start observing the counters if fallbacks are logged or the process is profiled. */
void cartneigh_statistics_init(void);

/** Undo cartneigh_statistics_init(). */
void cartneigh_statistics_fini(void);

/** Register each named counter of `set`, which has static storage, as a variable of `component`. */
void cartneigh_counter_set_register(cartneigh_counter_set_t *set,
                                    const mca_base_component_t *component);

/**
 * Register consecutive counters as the variables "calls_NAME".
 *
 * @param first_counter  The counter for names[0].
 * @param kind           What the names stand for, for the help text.
 * @param has_prefix     Whether the variables have the set's `name_prefix`.
 */
void cartneigh_counter_set_register_calls(cartneigh_counter_set_t *set,
                                          const mca_base_component_t *component, int first_counter,
                                          const char *kind, const char *const *names,
                                          int name_count, bool has_prefix);

/** Add `amount` to the performance variable of `counter` alone. Thread-safe. */
static inline void cartneigh_counter_set_add(cartneigh_counter_set_t *set, int counter,
                                             size_t amount)
{
    atomic_fetch_add_explicit(&set->totals[counter], amount, memory_order_relaxed);
}

/** @return The performance variable of the counter called `name`; 0 if `set` has none. */
uint64_t cartneigh_counter_set_get_total(const cartneigh_counter_set_t *set, const char *name);

/**
 * Add counts, and log the fallbacks among them. Thread-safe.
 *
 * @param counts       One per counter of the set.
 * @param is_observed  Whether to add them to the performance variables too.
 */
void cartneigh_statistics_add(cartneigh_statistics_t *statistics, const size_t *counts,
                              bool is_observed);

/** Add 1 to `counter`, as cartneigh_statistics_add() does. */
OMPI_DECLSPEC void cartneigh_statistics_increment(cartneigh_statistics_t *statistics, int counter);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A race detector with vector clocks. One schedule that passes it shows that all schedules
 * give the same result. A failed check terminates the process.
 *
 * All functions accept a NULL `log`, and then do nothing.
 */

#ifndef ACCESSES_H
#define ACCESSES_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

enum { MAX_LOGGED_RANKS = 16 };

/** For each rank, how many of its signals have happened before. */
typedef struct {
    int signal_counts[MAX_LOGGED_RANKS];
} vector_clock_t;

typedef enum { ACCESS_READ, ACCESS_WRITE } access_kind_t;

typedef struct {
    int rank, signal_count;
    access_kind_t kind;
    const char *data;
    size_t bytes;
} access_t;

/** Starts zeroed. The owner frees `accesses.data`. */
typedef struct {
    vector_clock_t clocks[MAX_LOGGED_RANKS];
    CARTNEIGH_ARRAY(access_t) accesses;
} access_log_t;

/** Check that all conflicting accesses of other ranks have happened before this one, and add it. */
void log_access(access_log_t *log, int rank, access_kind_t kind, const char *data, size_t bytes);

/** @return the clock that a message or a publication of `rank` carries. */
vector_clock_t log_signal(access_log_t *log, int rank);

/** Record that `rank` has waited for the signal with `clock`. */
void log_wait(access_log_t *log, int rank, const vector_clock_t *clock);

#endif

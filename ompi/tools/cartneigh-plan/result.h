/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The result of planning, in the same terms for neighbor and dense collectives, and its
 * output formats.
 */

#ifndef PLAN_RESULT_H
#define PLAN_RESULT_H

#include "input.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"

typedef enum { EVENT_SEND, EVENT_RECEIVE, EVENT_WAIT, EVENT_WAIT_ALL, EVENT_COMPUTE } event_type_t;

/**
 * One operation of a rank. Only waits block; EVENT_WAIT is for the receive with its peer and tag.
 */
typedef struct {
    event_type_t type;
    int peer, tag;
    int round;     /**< of a send: any number that increases from round to round */
    double amount; /**< bytes, or nanoseconds of computation */
} event_t;

typedef CARTNEIGH_ARRAY(event_t) event_array_t;

/** One rank's events: `body` for each chunk of a call but the last, `last` for that. */
typedef struct {
    event_array_t body, last;
} trace_t;

/** Messages between nodes. Zero-initialized, it has none. */
typedef struct {
    double messages, bytes;
    int round_count;
    cartneigh_int_array_t is_round_used; /**< per round */
} traffic_t;

#define NO_CUTOFF (-1.0)

/** One algorithm in the comparison. */
typedef struct {
    const char *name;
    char detail[300];
    traffic_t traffic;
    double cutoff; /**< bytes; INFINITY or NO_CUTOFF */
    double time;   /**< nanoseconds */
} row_t;

typedef struct {
    const input_t *input;
    char *detected; /**< from malloc(), or NULL */
    int rank_count, node_count;
    const char *reference; /**< the algorithm that cut-offs compare with */
    const char *initial;   /**< the algorithm of an exchange's first calls; otherwise NULL */
    const char *notation;  /**< explains the details and steps; NULL if --help does */
    CARTNEIGH_ARRAY(row_t) rows;

    /* The algorithm that is chosen or forced. */
    const char *chosen;
    size_t chunk_count;
    trace_t *traces; /**< per rank, with events only if is_rank_traced(); NULL in a comparison */
    char *steps;     /**< of --rank; from malloc() */
} result_t;

/** Fill `result`, whose `input` is set, for a neighbor collective or an exchange. Exits on invalid
 * input. */
void plan_neighbors(result_t *result);

/** Likewise for a dense collective. */
void plan_dense(result_t *result);

/** Free everything that `result` owns. */
void result_fini(result_t *result);

/** Append `row`, and take ownership of its `traffic`. */
void result_add_row(result_t *result, row_t row);

/** Count `message_count` messages of `bytes` each in `round`. */
void traffic_add_messages(traffic_t *traffic, int round, double message_count, double bytes);

/** @return whether the output format lists the events of `rank`. */
bool is_rank_traced(const input_t *input, int rank);

/**
 * @return the largest multiple of `unit` bytes up to which `is_faster(context, bytes)` holds, to
 *     within 0.4%; INFINITY if it holds up to 1 GiB; NO_CUTOFF if it fails at `unit`.
 */
double find_cutoff(bool (*is_faster)(const void *context, size_t bytes), const void *context,
                   size_t unit);

/* One function per --format. They write to stdout. */
void print_text(const result_t *result);
void print_json(const result_t *result);
void print_trace(const result_t *result);
void draw_schedule(const result_t *result);
void draw_placement(const input_t *input);

#endif

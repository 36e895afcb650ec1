/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Statistics of the measured times of neighbor calls. All times are in nanoseconds. */

#ifndef CARTNEIGH_CALL_TIMES_H
#define CARTNEIGH_CALL_TIMES_H

/** Sums over the calls of one rank or of several. Initially zero. */
typedef struct {
    double call_count;

    /* The time that the program computed without polling while a call was pending. */
    double unpolled_call_count, unpolled_sum, unpolled_square_sum;

    /* The rest of the time from start to completion, of the calls that are not outliers. */
    double exposed_call_count, exposed_sum;
} cartneigh_call_times_t;

/**
 * One rank's samples. The slowest call of each batch is an outlier, so that a rank that loses its
 * core once does not decide a comparison, and short and long measurements are trimmed alike.
 * Initially zero.
 */
typedef struct {
    cartneigh_call_times_t times;
    int batch_call_count;
    double batch_sum, batch_max;
} cartneigh_call_sampler_t;

enum { CARTNEIGH_CALLS_PER_BATCH = 8 };

/**
 * Add a completed call.
 * @param duration from its start to its completion
 * @param unpolled the part of `duration` in which the program computed
 * @param is_warm false while the call's channels are being set up; `duration` is then ignored
 */
void cartneigh_call_sampler_add(cartneigh_call_sampler_t *sampler, double duration, double unpolled,
                                bool is_warm);

/** Add the sums of `other` to `into`. */
void cartneigh_call_times_merge(cartneigh_call_times_t *into, const cartneigh_call_times_t *other);

/** @return the mean time that a call cost a rank, or 0 if no batch is complete. */
double cartneigh_call_times_get_exposed(const cartneigh_call_times_t *times);

/** @return the standard deviation of the unpolled time per call. */
double cartneigh_call_times_get_deviation(const cartneigh_call_times_t *times);

/**
 * A block that is not forwarded leaves when its call starts, but a forwarded one only when the
 * forwarder polls again. That delays the receiver if the forwarder computes for longer than it
 * does.
 * @return an estimate of that delay per call; 0 if hardly any call overlaps computation.
 */
double cartneigh_call_times_get_stall(const cartneigh_call_times_t *times);

#endif

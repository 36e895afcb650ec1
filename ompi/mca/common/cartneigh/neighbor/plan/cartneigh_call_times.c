/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_call_times.h"

#include <math.h>

/* Fewer unpolled calls than this number, or than one in this many, are taken for preemptions. */
enum { MIN_UNPOLLED_CALL_COUNT = 3, MAX_CALLS_PER_UNPOLLED_CALL = 16 };

void cartneigh_call_sampler_add(cartneigh_call_sampler_t *sampler, double duration, double unpolled,
                                bool is_warm)
{
    cartneigh_call_times_t *times = &sampler->times;
    times->call_count++;
    times->unpolled_call_count += unpolled > 0;
    times->unpolled_sum += unpolled;
    times->unpolled_square_sum += unpolled * unpolled;
    if (!is_warm) {
        return;
    }
    const double exposed = duration > unpolled ? duration - unpolled : 0;
    sampler->batch_sum += exposed;
    sampler->batch_max = exposed > sampler->batch_max ? exposed : sampler->batch_max;
    if (CARTNEIGH_CALLS_PER_BATCH == ++sampler->batch_call_count) {
        times->exposed_call_count += CARTNEIGH_CALLS_PER_BATCH - 1;
        times->exposed_sum += sampler->batch_sum - sampler->batch_max;
        *sampler = (cartneigh_call_sampler_t) {.times = *times};
    }
}

void cartneigh_call_times_merge(cartneigh_call_times_t *into, const cartneigh_call_times_t *other)
{
    into->call_count += other->call_count;
    into->unpolled_call_count += other->unpolled_call_count;
    into->unpolled_sum += other->unpolled_sum;
    into->unpolled_square_sum += other->unpolled_square_sum;
    into->exposed_call_count += other->exposed_call_count;
    into->exposed_sum += other->exposed_sum;
}

double cartneigh_call_times_get_exposed(const cartneigh_call_times_t *times)
{
    return times->exposed_call_count > 0 ? times->exposed_sum / times->exposed_call_count : 0;
}

double cartneigh_call_times_get_deviation(const cartneigh_call_times_t *times)
{
    if (0 == times->call_count) {
        return 0;
    }
    const double mean = times->unpolled_sum / times->call_count;
    return sqrt(fmax(0, times->unpolled_square_sum / times->call_count - mean * mean));
}

double cartneigh_call_times_get_stall(const cartneigh_call_times_t *times)
{
    if (times->unpolled_call_count < MIN_UNPOLLED_CALL_COUNT
        || times->unpolled_call_count * MAX_CALLS_PER_UNPOLLED_CALL < times->call_count) {
        return 0;
    }
    /* Half the deviation is about the mean of how much longer one rank computes than another. The
     * mean bounds the weight of a single long computation. */
    return fmin(cartneigh_call_times_get_deviation(times), times->unpolled_sum / times->call_count)
           / 2;
}

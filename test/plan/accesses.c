/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "accesses.h"

#include "support.h"

#include <stdint.h>

static bool has_conflict(const access_t *first, const access_t *second)
{
    return first->rank != second->rank
           && (ACCESS_READ != first->kind || ACCESS_READ != second->kind)
           && (uintptr_t) first->data < (uintptr_t) second->data + second->bytes
           && (uintptr_t) second->data < (uintptr_t) first->data + first->bytes;
}

void log_access(access_log_t *log, int rank, access_kind_t kind, const char *data, size_t bytes)
{
    if (NULL == log) {
        return;
    }
    const int *signal_counts = log->clocks[rank].signal_counts;
    const access_t access = {rank, signal_counts[rank], kind, data, bytes};

    for (int i = 0; i < log->accesses.count; i++) {
        const access_t *earlier = &log->accesses.data[i];
        CHECK(!has_conflict(earlier, &access)
              || earlier->signal_count < signal_counts[earlier->rank]);
    }
    CARTNEIGH_PUSH(log->accesses, access);
}

vector_clock_t log_signal(access_log_t *log, int rank)
{
    if (NULL == log) {
        return (vector_clock_t) {};
    }
    log->clocks[rank].signal_counts[rank]++;
    return log->clocks[rank];
}

void log_wait(access_log_t *log, int rank, const vector_clock_t *clock)
{
    for (int i = 0; NULL != log && i < MAX_LOGGED_RANKS; i++) {
        int *count = &log->clocks[rank].signal_counts[i];
        *count = clock->signal_counts[i] > *count ? clock->signal_counts[i] : *count;
    }
}

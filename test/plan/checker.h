/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Symbolic execution of all ranks' neighbor schedules. */

#ifndef CHECKER_H
#define CHECKER_H

#include "support.h"

typedef struct {
    long messages, bundles;               /**< sent by all ranks */
    long remote_messages, remote_bundles; /**< of those, between nodes */
    int max_remote_messages;              /**< of one rank */
} traffic_t;

/**
 * Check, for `schedules` of `kind` with one set per rank, that nothing deadlocks, that both ends of
 * each channel agree, that only connected ranks communicate, and that each bundle arrives exactly
 * once at the right index. Exits on a violation.
 */
traffic_t check_schedules(const job_t *job, const cartneigh_schedule_set_t *schedules,
                          cartneigh_neighbor_kind_t kind);

#endif

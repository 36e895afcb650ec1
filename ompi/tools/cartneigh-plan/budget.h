/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The tool's own time and memory. They are predicted from counts and never measured, so an
 * input is accepted or rejected alike on every machine. The coefficients are those of a slow core.
 */

#ifndef PLAN_BUDGET_H
#define PLAN_BUDGET_H

#include "options.h"

/** For creating one event_t, and for printing one line. */
enum { EVENT_NANOSECONDS = 150, OUTPUT_LINE_NANOSECONDS = 270 };

typedef struct {
    double nanoseconds, bytes;
} budget_t;

/** @return whether `required` leaves a margin below 10 seconds and 1 GiB, or `options` have no
 * limit. */
bool is_within_budget(const options_t *options, budget_t required);

/** Exit with status 2 and `advice`, a sentence, unless is_within_budget(). */
void check_budget(const options_t *options, budget_t required, const char *advice);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "budget.h"

static constexpr budget_t LIMIT = {8e9, 900 << 20};

bool is_within_budget(const options_t *options, budget_t required)
{
    return options->is_unlimited
           || (required.nanoseconds <= LIMIT.nanoseconds && required.bytes <= LIMIT.bytes);
}

void check_budget(const options_t *options, budget_t required, const char *advice)
{
    if (!is_within_budget(options, required)) {
        reject_input(
            "this plan is too large for one process: it needs at least about %.0f s and %.0f MiB, "
            "and the limits are %.0f s and %.0f MiB. %s, or give --unlimited",
            required.nanoseconds / 1e9, required.bytes / (1 << 20), LIMIT.nanoseconds / 1e9,
            LIMIT.bytes / (1 << 20), advice);
    }
}

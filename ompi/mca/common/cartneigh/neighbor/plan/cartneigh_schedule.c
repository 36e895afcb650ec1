/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"

#include <stdlib.h>

void cartneigh_schedule_free(cartneigh_schedule_t *schedule)
{
    if (NULL != schedule) {
        free(schedule->steps.data);
        free(schedule->ranges.data);
        free(schedule->dependencies.data);
        free(schedule);
    }
}

void cartneigh_schedule_print(const cartneigh_schedule_t *schedule, FILE *file)
{
    static const char *const spaces[] = {"out", "in", "transit"};

    for (int s = 0; s < schedule->steps.count; s++) {
        const cartneigh_step_t *step = &schedule->steps.data[s];
        const cartneigh_range_t *ranges = cartneigh_step_get_ranges(schedule, step);
        if (CARTNEIGH_STEP_COPY == step->type) {
            fprintf(file, "%d: copy", s);
        } else {
            fprintf(file, "%d: phase %d, %s %d:", s, step->phase,
                    CARTNEIGH_STEP_SEND == step->type ? "send to" : "receive from", step->peer);
        }
        for (int r = 0; r < step->range_count; r++) {
            fprintf(file, " %s[%d:%d]", spaces[ranges[r].space], ranges[r].first,
                    ranges[r].first + ranges[r].count);
        }
        for (int n = 0; n < step->dependency_count; n++) {
            fprintf(file, "%s %d", 0 == n ? " after" : ",",
                    schedule->dependencies.data[step->first_dependency + n]);
        }
        fputc('\n', file);
    }
}

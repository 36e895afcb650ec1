/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_protocol.h"

void cartneigh_protocol_get_planned(const cartneigh_schedule_t *schedule,
                                    cartneigh_algorithm_t algorithm,
                                    const cartneigh_adjacency_t *adjacency,
                                    cartneigh_step_type_t direction,
                                    cartneigh_send_protocol_t *protocols)
{
    const cartneigh_adjacency_list_t *list
        = CARTNEIGH_STEP_SEND == direction ? &adjacency->out : &adjacency->in;
    for (int b = 0; b < list->bundle_count; b++) {
        protocols[b] = list->bundles[b].peer == adjacency->rank ? CARTNEIGH_PROTOCOL_SELF
                                                                : CARTNEIGH_PROTOCOL_MERGED;
    }
    for (int s = 0; s < schedule->steps.count; s++) {
        const cartneigh_step_t *step = &schedule->steps.data[s];
        if (step->type == direction && CARTNEIGH_PHASE_DIRECT == step->phase) {
            const int b = cartneigh_step_get_ranges(schedule, step)->first;
            protocols[b]
                = cartneigh_protocol_get_unrouted(&list->bundles[b], schedule->kind, algorithm);
        }
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The `direct` and `peer` algorithms, which forward nothing and so have no routes. They
 * differ only in cartneigh_protocol_get_unrouted().
 *
 * Example: with three small blocks for one rank on another node, `direct` sends three messages and
 * `peer` packs them into one.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"

static bool plan_unrouted(void *, const cartneigh_planner_input_t *, cartneigh_control_queue_t *,
                          cartneigh_routes_t *)
{
    return true;
}

const cartneigh_planner_t cartneigh_unrouted_planner = {.advance = plan_unrouted};

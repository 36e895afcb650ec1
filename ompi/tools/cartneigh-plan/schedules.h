/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file What the neighbor or exchange schedules of the connected component of --rank have in common
 * under all algorithms. All functions exit if allocation fails.
 */

#ifndef PLAN_SCHEDULES_H
#define PLAN_SCHEDULES_H

#include "result.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"

/** For `block_size` below: use the sizes of the input. */
enum { INPUT_SIZES = -1 };

typedef struct {
    const input_t *input;
    cartneigh_node_map_t nodes; /**< of the connected component */
    int remote_bundle_count;    /**< between those */
    cartneigh_stencil_t stencil;
    cartneigh_algorithm_t initial; /**< of the first calls */
    bool is_final;                 /**< no selection replaces `initial` */
    size_t merge_limit;
    bool skips_empty;         /**< as in cartneigh_cost_input_t */
    unsigned applicable_mask; /**< a bit per algorithm */
} schedules_t;

/** Detect the stencil of `input`, which must outlive `schedules`, and the applicable algorithms. */
void schedules_init(schedules_t *schedules, const input_t *input);

/** Free everything that `schedules` owns. */
void schedules_fini(schedules_t *schedules);

static inline bool schedules_is_applicable(const schedules_t *schedules,
                                           cartneigh_algorithm_t algorithm)
{
    return 0 != (schedules->applicable_mask & 1U << algorithm);
}

/** @return the radix of `bruck`. */
int schedules_get_bruck_radix(const schedules_t *schedules);

/** @return the input of the planners of `rank`. */
cartneigh_planner_input_t schedules_get_planner_input(const schedules_t *schedules, int rank);

/**
 * @return the bytes of outgoing `bundle` of `rank`, with `block_size` bytes per block. The empty
 *     blocks of an exchange stay empty.
 */
size_t schedules_get_bundle_bytes(const schedules_t *schedules, int rank, int bundle,
                                  long block_size);

#endif

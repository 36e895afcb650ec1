/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file A map from intervals of the vector to the memory addresses that hold them. */

#ifndef CARTNEIGH_INTERVAL_MAP_H
#define CARTNEIGH_INTERVAL_MAP_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_template.h"

typedef struct {
    cartneigh_interval_t interval;
    cartneigh_address_t address; /**< of `interval.begin` */
} cartneigh_segment_t;

/**
 * Sorted, disjoint segments, merged where both intervals and addresses are contiguous. All zeros is
 * the empty map. The owner frees `data`.
 */
typedef CARTNEIGH_ARRAY(cartneigh_segment_t) cartneigh_interval_map_t;

/**
 * Map `interval` to `address`, replacing any previous mapping of its sections. Sets
 * `map->allocation_failed` if allocation fails.
 */
void cartneigh_interval_map_set(cartneigh_interval_map_t *map, cartneigh_interval_t interval,
                                cartneigh_address_t address);

/**
 * Iterate over the mapped parts of an interval.
 * @param[in,out] remaining the part that has not been visited; advanced past `segment`
 * @param[out] segment the first mapped part of `remaining`
 * @return false if no part of `remaining` is mapped.
 */
bool cartneigh_interval_map_get_next(const cartneigh_interval_map_t *map,
                                     cartneigh_interval_t *remaining, cartneigh_segment_t *segment);

/**
 * @param[out] address that of `interval.begin`; valid only if the result is true
 * @return whether `interval` is not empty and lies in a single segment.
 */
bool cartneigh_interval_map_find_contiguous(const cartneigh_interval_map_t *map,
                                            cartneigh_interval_t interval,
                                            cartneigh_address_t *address);

#endif

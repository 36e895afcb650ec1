/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The order in which a rank sends its large bundles.
 *
 * T. Hoefler and J. L. Träff: Sparse Collective Operations for MPI. IPDPS 2009.
 *
 * A bundle's *color* encodes its offset in the grid, so bundles of one color have different
 * targets. If all ranks send in order of color, no rank is the target of many at once. Larger
 * bundles go first, so that they fall into the same rounds on all ranks.
 *
 * Example: on a ring, the offsets +1, -1 and +2 have the colors 2, 3 and 4. With 1 KiB, 1 KiB and 1
 * MiB, the order is +2, +1, -1.
 */

#ifndef CARTNEIGH_SEND_ORDER_H
#define CARTNEIGH_SEND_ORDER_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_adjacency.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"

/**
 * Set the color of each bundle in `adjacency->out`.
 * @param bounds the grid of the ranks, or NULL to treat them as a ring
 */
void cartneigh_send_order_assign_colors(cartneigh_adjacency_t *adjacency,
                                        const cartneigh_stencil_bounds_t *bounds);

typedef struct {
    int bundle, color;
    size_t bytes;
    int size_class; /**< set by cartneigh_send_order_sort(); 0 for the largest bundles */
} cartneigh_send_order_entry_t;

/**
 * Sort `count` `entries` into send order.
 * @return false if allocation fails; the order is then valid but not optimized.
 */
bool cartneigh_send_order_sort(cartneigh_send_order_entry_t *entries, int count);

#endif

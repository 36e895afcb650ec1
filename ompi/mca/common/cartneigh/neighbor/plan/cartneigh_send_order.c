/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_order.h"

void cartneigh_send_order_assign_colors(cartneigh_adjacency_t *adjacency,
                                        const cartneigh_stencil_bounds_t *bounds)
{
    const cartneigh_grid_t ring = {1, &adjacency->comm_size, (const int[]) {true}};
    const cartneigh_grid_t grid = NULL == bounds ? ring : cartneigh_stencil_bounds_get_grid(bounds);
    int own_coords[CARTNEIGH_MAX_DIMS], peer_coords[CARTNEIGH_MAX_DIMS];
    cartneigh_grid_get_coords(grid, adjacency->rank, own_coords);
    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        int distance = 0;
        cartneigh_grid_get_coords(grid, adjacency->out.bundles[b].peer, peer_coords);
        for (int k = 0; k < grid.ndims; k++) {
            distance = distance * grid.dims[k]
                       + cartneigh_grid_get_shortest_offset(grid, k, own_coords[k], peer_coords[k]);
        }
        /* Opposite offsets come next to each other, so that pairs can exchange in one round. */
        adjacency->out.bundles[b].color = distance < 0 ? 1 - 2 * distance : 2 * distance;
    }
}

bool cartneigh_send_order_sort(cartneigh_send_order_entry_t *entries, int count)
{
    size_t max_bytes = 0;
    for (int i = 0; i < count; i++) {
        max_bytes = entries[i].bytes > max_bytes ? entries[i].bytes : max_bytes;
    }
    /* Sizes within a factor of 4 share a class; otherwise small differences would mix colors. */
    for (int i = 0; i < count; i++) {
        entries[i].size_class = 0;
        for (size_t bytes = entries[i].bytes + 1; 4 * bytes <= max_bytes; bytes *= 4) {
            entries[i].size_class++;
        }
    }
    return CARTNEIGH_SORT(entries, count, cartneigh_send_order_entry_t, color)
           && CARTNEIGH_SORT(entries, count, cartneigh_send_order_entry_t, size_class);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_hw_coords.h"

bool cartneigh_hw_layout_sort(cartneigh_hw_layout_t *layout)
{
    bool ok = true;
    for (int level = layout->level_count - 1; ok && level >= 0; level--) {
        ok = cartneigh_sort_by_key(
            layout->coords, layout->rank_count, sizeof(cartneigh_hw_coords_t),
            offsetof(cartneigh_hw_coords_t, units) + (size_t) level * sizeof(int));
    }
    return ok;
}

int cartneigh_hw_layout_count_uniform_levels(const cartneigh_hw_layout_t *layout, int *counts)
{
    int parent_size = layout->rank_count;
    for (int level = 0; level < layout->level_count; level++) {
        int unit_size = 1;
        while (unit_size < layout->rank_count
               && cartneigh_hw_layout_get_split_level(layout, unit_size - 1, unit_size) > level) {
            unit_size++;
        }
        for (int i = 1; i <= layout->rank_count; i++) {
            const bool is_unit_end
                = i == layout->rank_count
                  || cartneigh_hw_layout_get_split_level(layout, i - 1, i) <= level;
            if (is_unit_end != (0 == i % unit_size)) {
                counts[level] = parent_size;
                return level;
            }
        }
        counts[level] = parent_size / unit_size;
        parent_size = unit_size;
    }
    counts[layout->level_count] = parent_size;
    return layout->level_count;
}

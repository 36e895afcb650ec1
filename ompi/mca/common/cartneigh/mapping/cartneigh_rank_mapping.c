/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_rank_mapping.h"

#include "ompi/mca/common/cartneigh/mapping/cartneigh_bisection.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_nested_blocks.h"

#include <math.h>
#include <stdlib.h>

/** `cells` has the cell of each slot. `slot_of_cell` is scratch space of the same size. */
static cartneigh_edge_cut_t compute_edge_cut(const cartneigh_weighted_stencil_t *stencil,
                                             const cartneigh_hw_layout_t *layout, const int *cells,
                                             int *slot_of_cell)
{
    cartneigh_edge_cut_t cut = {};
    for (int slot = 0; slot < layout->rank_count; slot++) {
        slot_of_cell[cells[slot]] = slot;
    }
    for (int offset = 0; offset < stencil->offset_count; offset++) {
        int edge_counts[CARTNEIGH_MAX_HW_LEVELS + 1] = {};
        for (int slot = 0; slot < layout->rank_count; slot++) {
            const int other = cartneigh_weighted_stencil_shift(stencil, cells[slot], offset, 1);
            edge_counts[other < 0 ? layout->level_count
                                  : cartneigh_hw_layout_get_split_level(layout, slot,
                                                                        slot_of_cell[other])]++;
        }
        for (int level = 0; level < layout->level_count; level++) {
            cut.weights[level]
                += edge_counts[level] * cartneigh_weighted_stencil_get_weight(stencil, offset);
        }
    }
    return cut;
}

bool cartneigh_edge_cut_is_smaller(const cartneigh_edge_cut_t *a, const cartneigh_edge_cut_t *b,
                                   int level_count)
{
    for (int level = 0; level < level_count; level++) {
        if (fabs(a->weights[level] - b->weights[level]) > 1e-12 * b->weights[level]) {
            return a->weights[level] < b->weights[level];
        }
    }
    return false;
}

bool cartneigh_rank_mapping_init_identity(cartneigh_rank_mapping_t *mapping,
                                          const cartneigh_hw_layout_t *layout, int *cells)
{
    *mapping = (cartneigh_rank_mapping_t) {
        .cell_of_rank = calloc((size_t) layout->rank_count, sizeof(int)), .is_identity = true};
    const bool ok = NULL != cells && NULL != mapping->cell_of_rank;
    for (int slot = 0; ok && slot < layout->rank_count; slot++) {
        cells[slot] = layout->coords[slot].rank;
        mapping->cell_of_rank[slot] = slot;
    }
    return ok;
}

void cartneigh_rank_mapping_assign(cartneigh_rank_mapping_t *mapping,
                                   const cartneigh_hw_layout_t *layout, const int *cells,
                                   const cartneigh_edge_cut_t *cut)
{
    mapping->cut = *cut;
    mapping->is_identity = false;
    for (int slot = 0; slot < layout->rank_count; slot++) {
        mapping->cell_of_rank[layout->coords[slot].rank] = cells[slot];
    }
}

static void keep_if_better(cartneigh_rank_mapping_t *mapping,
                           const cartneigh_weighted_stencil_t *stencil,
                           const cartneigh_hw_layout_t *layout, int *cells, bool wins_tie)
{
    const cartneigh_edge_cut_t cut
        = compute_edge_cut(stencil, layout, cells, cells + layout->rank_count);
    if (wins_tie ? !cartneigh_edge_cut_is_smaller(&mapping->cut, &cut, layout->level_count)
                 : cartneigh_edge_cut_is_smaller(&cut, &mapping->cut, layout->level_count)) {
        cartneigh_rank_mapping_assign(mapping, layout, cells, &cut);
    }
}

/**
 * On a torus, 4x1x1 blocks cut as much as 2x2x1 if the weights are equal. These then stand for an
 * unknown mesh, and the second cuts less if its sides are in the worst order.
 * @return false if allocation fails.
 */
static bool try_compact_blocks(cartneigh_rank_mapping_t *mapping,
                               const cartneigh_weighted_stencil_t *stencil,
                               const cartneigh_hw_layout_t *layout, int *cells)
{
    int *periods = calloc((size_t) stencil->grid.ndims + 1, sizeof(int));
    cartneigh_weighted_stencil_t non_periodic = *stencil;
    cartneigh_rank_mapping_t compact = {};

    non_periodic.grid.periods = periods;
    non_periodic.prefers_compact_blocks = false;
    const bool ok
        = NULL != periods && cartneigh_rank_mapping_create(&compact, &non_periodic, layout);
    if (ok && !compact.is_identity) {
        for (int slot = 0; slot < layout->rank_count; slot++) {
            cells[slot] = compact.cell_of_rank[layout->coords[slot].rank];
        }
        keep_if_better(mapping, stencil, layout, cells, true);
    }
    free(compact.cell_of_rank);
    free(periods);
    return ok;
}

bool cartneigh_rank_mapping_create(cartneigh_rank_mapping_t *mapping,
                                   const cartneigh_weighted_stencil_t *stencil,
                                   const cartneigh_hw_layout_t *layout)
{
    int counts[CARTNEIGH_MAX_HW_LEVELS + 1];
    int *cells = calloc(2 * (size_t) layout->rank_count, sizeof(int));
    bool ok = cartneigh_rank_mapping_init_identity(mapping, layout, cells);
    if (ok) {
        mapping->cut = compute_edge_cut(stencil, layout, cells, cells + layout->rank_count);
        mapping->identity_cut = mapping->cut;
    }
    /* Try nested blocks on the uniform levels with bisection below them, then bisection alone. */
    const int uniform_levels = cartneigh_hw_layout_count_uniform_levels(layout, counts);
    if (ok && uniform_levels > 0
        && (ok
            = cartneigh_map_nested_blocks(stencil, counts, uniform_levels, cells)
              && (uniform_levels == layout->level_count
                  || cartneigh_map_by_bisection(stencil, layout, counts[uniform_levels], cells)))) {
        keep_if_better(mapping, stencil, layout, cells, false);
    }
    if (ok && (ok = cartneigh_map_by_bisection(stencil, layout, layout->rank_count, cells))) {
        keep_if_better(mapping, stencil, layout, cells, false);
    }
    ok = ok
         && (!stencil->prefers_compact_blocks
             || try_compact_blocks(mapping, stencil, layout, cells));
    free(cells);
    return ok;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/mapping/cartneigh_graph_mapping.h"

#include <stdlib.h>
#include <string.h>

/** `cells` has the cell of each slot. `slot_of_cell` is scratch space of the same size. */
static cartneigh_edge_cut_t compute_edge_cut(const cartneigh_weighted_graph_t *graph,
                                             const cartneigh_hw_layout_t *layout, const int *cells,
                                             int *slot_of_cell)
{
    cartneigh_edge_cut_t cut = {};
    for (int slot = 0; slot < layout->rank_count; slot++) {
        slot_of_cell[cells[slot]] = slot;
    }
    for (int source = 0; source < graph->rank_count; source++) {
        for (int e = graph->first_edges[source]; e < graph->first_edges[source + 1]; e++) {
            const int level = cartneigh_hw_layout_get_split_level(
                layout, slot_of_cell[source], slot_of_cell[graph->edges[e].target]);
            cut.weights[level] += level < layout->level_count ? graph->edges[e].weight : 0;
        }
    }
    return cut;
}

static void keep_if_better(cartneigh_rank_mapping_t *mapping,
                           const cartneigh_weighted_graph_t *graph,
                           const cartneigh_hw_layout_t *layout, int *cells)
{
    const cartneigh_edge_cut_t cut
        = compute_edge_cut(graph, layout, cells, cells + layout->rank_count);
    if (cartneigh_edge_cut_is_smaller(&cut, &mapping->cut, layout->level_count)) {
        cartneigh_rank_mapping_assign(mapping, layout, cells, &cut);
    }
}

/** Add `sign` times the weight of each edge of `source` to its target's entry in `weights`. */
static void add_edge_weights(const cartneigh_weighted_graph_t *graph, int source, int sign,
                             double *weights)
{
    for (int e = graph->first_edges[source]; e < graph->first_edges[source + 1]; e++) {
        weights[graph->edges[e].target] += sign * (double) graph->edges[e].weight;
    }
}

/**
 * Average the weights in `graph` over the edges of each offset of `stencil`.
 * @param[out] mean_weights one per offset; zeroed by the caller
 * @param[out] is_uniform whether each edge has the mean weight of its offset
 * @return false if allocation fails.
 */
static bool compute_mean_weights(const cartneigh_weighted_graph_t *graph,
                                 const cartneigh_weighted_stencil_t *stencil, double *mean_weights,
                                 bool *is_uniform)
{
    double *weight_by_target = calloc((size_t) graph->rank_count, sizeof(double));
    int *edge_counts = calloc((size_t) stencil->offset_count, sizeof(int));
    const bool ok = NULL != weight_by_target && NULL != edge_counts;

    *is_uniform = true;
    for (int source = 0; ok && source < graph->rank_count; source++) {
        add_edge_weights(graph, source, 1, weight_by_target);
        for (int offset = 0; offset < stencil->offset_count; offset++) {
            const int target = cartneigh_weighted_stencil_shift(stencil, source, offset, 1);
            if (target >= 0) {
                const double deviation = weight_by_target[target] - mean_weights[offset];
                *is_uniform &= 0 == edge_counts[offset] || 0 == deviation;
                mean_weights[offset] += deviation / ++edge_counts[offset];
            }
        }
        add_edge_weights(graph, source, -1, weight_by_target);
    }
    free(edge_counts);
    free(weight_by_target);
    return ok;
}

/** Store the cell of each slot in `cells`. @return false if allocation fails. */
static bool map_stencil(const cartneigh_weighted_graph_t *graph, const cartneigh_stencil_t *stencil,
                        const cartneigh_hw_layout_t *layout, int *cells, bool *is_uniform)
{
    const size_t ndims = (size_t) stencil->bounds.ndims;
    int *offsets = calloc((size_t) stencil->offsets.count, ndims * sizeof(int));
    double *weights = calloc((size_t) stencil->offsets.count, sizeof(double));
    const cartneigh_weighted_stencil_t weighted_stencil
        = {cartneigh_stencil_bounds_get_grid(&stencil->bounds), stencil->offsets.count, offsets,
           weights, false};
    cartneigh_rank_mapping_t mapping = {};
    bool ok = NULL != offsets && NULL != weights;

    for (int i = 0; ok && i < stencil->offsets.count; i++) {
        memcpy(offsets + i * ndims, stencil->offsets.data[i].coords, ndims * sizeof(int));
    }
    ok = ok && compute_mean_weights(graph, &weighted_stencil, weights, is_uniform)
         && cartneigh_rank_mapping_create(&mapping, &weighted_stencil, layout);
    for (int slot = 0; ok && slot < layout->rank_count; slot++) {
        cells[slot] = mapping.cell_of_rank[layout->coords[slot].rank];
    }
    free(mapping.cell_of_rank);
    free(weights);
    free(offsets);
    return ok;
}

bool cartneigh_graph_mapping_create(cartneigh_rank_mapping_t *mapping,
                                    const cartneigh_weighted_graph_t *graph,
                                    const cartneigh_stencil_t *stencil,
                                    const cartneigh_hw_layout_t *layout,
                                    cartneigh_graph_mapper_fn_t general_mapper)
{
    int *cells = calloc(2 * (size_t) layout->rank_count, sizeof(int));
    bool ok = cartneigh_rank_mapping_init_identity(mapping, layout, cells);
    bool is_uniform_stencil = false;

    if (ok) {
        mapping->cut = compute_edge_cut(graph, layout, cells, cells + layout->rank_count);
        mapping->identity_cut = mapping->cut;
    }
    if (ok && stencil->offsets.count > 0
        && (ok = map_stencil(graph, stencil, layout, cells, &is_uniform_stencil))) {
        keep_if_better(mapping, graph, layout, cells);
    }
    if (ok && !is_uniform_stencil && NULL != general_mapper
        && cartneigh_edge_cut_is_smaller(&(cartneigh_edge_cut_t) {}, &mapping->cut,
                                         layout->level_count)
        && general_mapper(graph, layout, cells)) {
        keep_if_better(mapping, graph, layout, cells);
    }
    free(cells);
    return ok;
}

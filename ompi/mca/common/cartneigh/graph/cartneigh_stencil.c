/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil.h"

#include <math.h>
#include <stdlib.h>

enum { USED = 1, IS_EDGE = 2 };

bool cartneigh_stencil_bounds_init(cartneigh_stencil_bounds_t *bounds, cartneigh_grid_t grid)
{
    *bounds = (cartneigh_stencil_bounds_t) {};
    for (int k = 0; k < grid.ndims; k++) {
        if (grid.dims[k] > 1) {
            if (CARTNEIGH_MAX_DIMS == bounds->ndims) {
                return false;
            }
            bounds->dims[bounds->ndims] = grid.dims[k];
            bounds->periods[bounds->ndims++] = 0 != grid.periods[k];
        }
    }
    return true;
}

static int count_hops(const cartneigh_offset_t *offset, int ndims)
{
    int hop_count = 0;
    for (int k = 0; k < ndims; k++) {
        hop_count += 0 != offset->coords[k];
    }
    return hop_count;
}

/**
 * @return the number of distinct non-zero coordinates in dimension `k`, or -1 if allocation fails.
 */
static int count_rounds(cartneigh_stencil_t *stencil, int k)
{
    const int reach = stencil->bounds.reach[k];
    unsigned char *buckets = calloc(2 * (size_t) reach + 1, 1);
    if (NULL == buckets) {
        return -1;
    }
    unsigned char *bucket = buckets + reach;
    for (int i = 0; i < stencil->offsets.count; i++) {
        const cartneigh_offset_t *offset = &stencil->offsets.data[i];
        bucket[offset->coords[k]]
            |= USED | (1 == count_hops(offset, stencil->bounds.ndims) ? IS_EDGE : 0);
    }
    int rounds = 0;
    for (int c = -reach; c <= reach; c++) {
        if (0 != c && 0 != bucket[c]) {
            rounds++;
            /*
             * The forwarder is connected if this hop is an edge, or if unit edges link all ranks
             * along the dimension.
             */
            stencil->forwarders_connected
                &= 0 != ((bucket[c] | bucket[-c] | bucket[1] | bucket[-1]) & IS_EDGE);
        }
    }
    free(buckets);
    return rounds;
}

bool cartneigh_stencil_analyze(cartneigh_stencil_t *stencil)
{
    int rounds[CARTNEIGH_MAX_DIMS];
    stencil->round_count = stencil->volume = 0;
    stencil->forwarders_connected = true;
    for (int k = 0; k < stencil->bounds.ndims; k++) {
        rounds[k] = count_rounds(stencil, k);
        if (rounds[k] < 0) {
            return false;
        }
        stencil->round_count += rounds[k];
        int index = k;
        for (; index > 0 && rounds[stencil->dim_order[index - 1]] > rounds[k]; index--) {
            stencil->dim_order[index] = stencil->dim_order[index - 1];
        }
        stencil->dim_order[index] = k;
    }
    for (int i = 0; i < stencil->offsets.count; i++) {
        stencil->volume += count_hops(&stencil->offsets.data[i], stencil->bounds.ndims);
    }
    return true;
}

void cartneigh_stencil_print(const cartneigh_stencil_t *stencil, FILE *file)
{
    fprintf(file, "stencil of %d offsets on a ", stencil->offsets.count);
    for (int k = 0; k < stencil->bounds.ndims; k++) {
        fprintf(file, "%s%d", 0 == k ? "" : "x", stencil->bounds.dims[k]);
    }
    for (int k = 0; k < stencil->bounds.ndims; k++) {
        fprintf(file, "%s%s", 0 == k ? " grid (" : ", ",
                stencil->bounds.periods[k] ? "periodic" : "non-periodic");
    }
    fputc(')', file);
}

double cartneigh_stencil_get_cutoff(int neighbors, int rounds, int volume)
{
    return volume > neighbors ? (double) (neighbors - rounds) / (volume - neighbors) : INFINITY;
}

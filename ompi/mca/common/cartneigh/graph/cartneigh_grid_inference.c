/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Grid inference by backtracking search.
 *
 * Rank 0 has coordinates (0, ..., 0), so the ranks of its peers are its offsets, written in the
 * grid's mixed radix. The search fixes one axis at a time, from the fastest-varying. An axis of
 * size n fits if the peers on that axis have the coordinates 1..a and n-b..n-1 without a gap, and
 * no other peer has a coordinate outside these ranges. An axis without a peer on it is *unused*.
 *
 * Example: 12 ranks, and rank 0 exchanges with 1, 3, 4 and 8. With n = 4, ranks 1 and 3 are the
 * offsets +1 and -1 of the last dimension; with stride 4 and n = 3, ranks 4 and 8 are those of the
 * first. The most likely grid is a 3x4 torus.
 */

#include "ompi/mca/common/cartneigh/graph/cartneigh_grid_inference.h"

#include <stdlib.h>

/* Bounds the search. Only graphs in which rank 0 is adjacent to nearly all ranks reach it. */
enum { MAX_TRIES = 4096 };

typedef struct {
    int size, reach, rounds;
    bool periodic;
} axis_t;

typedef struct {
    const cartneigh_adjacency_t *adjacency;
    cartneigh_int_array_t peers;
    axis_t axes[CARTNEIGH_MAX_DIMS]; /**< the fastest-varying first */
    int try_count;
    int candidate_count;
    cartneigh_stencil_bounds_t *candidates;
    long penalty[CARTNEIGH_MAX_GRID_CANDIDATES];
} search_t;

static bool is_peer(const search_t *search, int rank)
{
    return cartneigh_search_by_key(search->peers.data, search->peers.count, sizeof(int), rank) >= 0;
}

/** Whether each unit offset of rank 0 has its counterpart at the far end of the axis. */
static bool is_axis_periodic(const cartneigh_adjacency_t *adjacency, int stride, int size)
{
    const int last = (size - 1) * stride;
    const bool up = cartneigh_adjacency_find_bundle(&adjacency->out, stride) >= 0;
    const bool down = cartneigh_adjacency_find_bundle(&adjacency->in, stride) >= 0;
    return (up || down) && (!up || cartneigh_adjacency_find_bundle(&adjacency->in, last) >= 0)
           && (!down || cartneigh_adjacency_find_bundle(&adjacency->out, last) >= 0);
}

static bool fit_axis(const search_t *search, int stride, int size, axis_t *axis)
{
    int forward_reach = 0, backward_reach = 0;
    while (forward_reach + 1 < size && is_peer(search, (forward_reach + 1) * stride)) {
        forward_reach++;
    }
    const bool periodic = is_axis_periodic(search->adjacency, stride, size);
    while (periodic && forward_reach + backward_reach + 1 < size
           && is_peer(search, (size - 1 - backward_reach) * stride)) {
        backward_reach++;
    }
    const bool has_gap = forward_reach + backward_reach + 1 < size;
    for (int i = 0; has_gap && i < search->peers.count; i++) {
        const int coordinate = search->peers.data[i] / stride % size;
        if (coordinate > forward_reach && coordinate < size - backward_reach) {
            return false;
        }
    }
    *axis = (axis_t) {.size = size,
                      .reach = periodic && forward_reach > size / 2 ? size / 2 : forward_reach,
                      .rounds = forward_reach + backward_reach,
                      .periodic = periodic};
    return true;
}

/**
 * Rank a candidate; lower is more likely. Applications use every dimension, have a box or star
 * stencil, and have the same reach in each dimension. Ties go to fewer rounds.
 */
static long get_penalty(const axis_t *axes, int ndims, int peers)
{
    long unused = 0, uneven_count = 0, rounds = 0, box = 1;
    int reach = 0;
    for (int k = 0; k < ndims; k++) {
        reach = axes[k].reach > reach ? axes[k].reach : reach;
    }
    for (int k = 0; k < ndims; k++) {
        unused += 0 == axes[k].reach;
        uneven_count += axes[k].reach < reach && axes[k].rounds < axes[k].size - 1;
        rounds += axes[k].rounds;
        box *= 1 + axes[k].rounds;
    }
    const bool is_irregular = peers != box - 1 && peers != rounds;
    const long capped = rounds < 4096 ? rounds : 4096;
    return (((unused * 2 + is_irregular) * 16 + uneven_count) * 8192 + capped) * 16 + ndims;
}

static void record_candidate(search_t *search, int ndims)
{
    const long penalty = get_penalty(search->axes, ndims, search->peers.count);
    int index = search->candidate_count;
    for (; index > 0 && search->penalty[index - 1] > penalty; index--) {
        if (index < CARTNEIGH_MAX_GRID_CANDIDATES) {
            search->penalty[index] = search->penalty[index - 1];
            search->candidates[index] = search->candidates[index - 1];
        }
    }
    if (index == CARTNEIGH_MAX_GRID_CANDIDATES) {
        return;
    }
    search->candidate_count += search->candidate_count < CARTNEIGH_MAX_GRID_CANDIDATES;
    search->penalty[index] = penalty;
    cartneigh_stencil_bounds_t *grid = &search->candidates[index];
    *grid = (cartneigh_stencil_bounds_t) {.ndims = ndims};
    for (int k = 0; k < ndims; k++) {
        const axis_t *axis = &search->axes[ndims - 1 - k];
        grid->dims[k] = axis->size;
        grid->periods[k] = axis->periodic;
        grid->reach[k] = axis->reach;
    }
}

static void search_axes(search_t *search, int ndims, int stride)
{
    const int remaining_size = search->adjacency->comm_size / stride;
    if (1 == remaining_size) {
        record_candidate(search, ndims);
        return;
    }
    if (CARTNEIGH_MAX_DIMS == ndims) {
        return;
    }
    const bool unused = !is_peer(search, stride);
    if (unused && ndims > 0 && 0 == search->axes[ndims - 1].reach) {
        return;
    }
    for (int size = 2; size <= remaining_size && search->try_count < MAX_TRIES; size++) {
        /* No divisor lies between half of `remaining_size` and `remaining_size`. */
        size = size > remaining_size / 2 ? remaining_size : size;
        if (0 == remaining_size % size) {
            search->try_count++;
            if (fit_axis(search, stride, size, &search->axes[ndims])) {
                search_axes(search, ndims + 1, stride * size);
            }
        }
    }
}

int cartneigh_grid_infer(const cartneigh_adjacency_t *adjacency,
                         cartneigh_stencil_bounds_t *candidates)
{
    search_t search = {.adjacency = adjacency, .candidates = candidates};
    cartneigh_adjacency_get_peers(adjacency, &search.peers);
    if (search.peers.count > 0 && !search.peers.allocation_failed) {
        search_axes(&search, 0, 1);
    }
    free(search.peers.data);
    return search.candidate_count;
}

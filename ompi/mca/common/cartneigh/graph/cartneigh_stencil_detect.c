/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil_detect.h"

#include <stdlib.h>

/* The bitmap covers the bounding box of the offsets. This limits its size and the time. */
enum { MAX_BOX_CELLS = 1 << 17 };

/* Two bits per offset. Those of the zero offset represent all offsets outside the box. */
enum { PRESENT = 1, ABSENT = 2, MARK_BITS = 2, MARKS_PER_BYTE = 4 };

typedef struct {
    cartneigh_stencil_bounds_t bounds;
    int low[CARTNEIGH_MAX_DIMS], width[CARTNEIGH_MAX_DIMS];
    int cell_count; /**< 0 if the candidate is rejected */
    size_t bytes;
} box_t;

static box_t get_spanned_box(const cartneigh_stencil_candidates_t *candidates, int candidate)
{
    box_t box = {};
    long long cell_count = 1;
    for (int k = 0; k < CARTNEIGH_MAX_DIMS && 0 != candidates->axes[candidate][k].shape; k++) {
        const int size = candidates->axes[candidate][k].shape / 2,
                  reach = candidates->axes[candidate][k].reach;
        const bool periodic = candidates->axes[candidate][k].shape % 2;
        box.bounds.ndims++;
        box.bounds.dims[k] = size;
        box.bounds.periods[k] = periodic;
        box.bounds.reach[k] = reach;
        box.low[k] = periodic && 2 * reach == size ? 1 - reach : -reach;
        box.width[k] = reach - box.low[k] + 1;
        cell_count = cell_count <= MAX_BOX_CELLS ? cell_count * box.width[k] : cell_count;
    }
    if (cell_count > 1 && cell_count > candidates->max_peer_count && cell_count <= MAX_BOX_CELLS) {
        box.cell_count = (int) cell_count;
        box.bytes = (size_t) (cell_count + MARKS_PER_BYTE - 1) / MARKS_PER_BYTE;
    }
    return box;
}

/**
 * Reject a candidate whose box is much larger than another's. A torus read as a non-periodic grid
 * has offsets across the whole grid, which is too expensive in a large job.
 */
static box_t get_affordable_box(const cartneigh_stencil_candidates_t *candidates, int candidate)
{
    enum { SMALL_BOX_CELLS = 4096, MAX_SIZE_RATIO = 8 };
    const box_t box = get_spanned_box(candidates, candidate);
    for (int other = 0; other < CARTNEIGH_MAX_GRID_CANDIDATES && box.cell_count > SMALL_BOX_CELLS;
         other++) {
        const int cell_count = get_spanned_box(candidates, other).cell_count;
        if (cell_count > 0 && box.cell_count > MAX_SIZE_RATIO * cell_count) {
            return (box_t) {};
        }
    }
    return box;
}

/** @return the index of `offset` in `box`, or -1 if it is outside. */
static int get_cell(const box_t *box, const cartneigh_offset_t *offset)
{
    int cell = 0;
    for (int k = 0; k < box->bounds.ndims; k++) {
        const int index = offset->coords[k] - box->low[k];
        if (index < 0 || index >= box->width[k]) {
            return -1;
        }
        cell = cell * box->width[k] + index;
    }
    return cell;
}

static cartneigh_offset_t get_offset(const box_t *box, int cell)
{
    cartneigh_offset_t offset = {};
    for (int k = box->bounds.ndims - 1; k >= 0; k--) {
        offset.coords[k] = box->low[k] + cell % box->width[k];
        cell /= box->width[k];
    }
    return offset;
}

static cartneigh_offset_t get_offset_to_rank(const cartneigh_stencil_bounds_t *bounds,
                                             const int *from, int rank)
{
    cartneigh_offset_t offset = {};
    cartneigh_grid_get_coords(cartneigh_stencil_bounds_get_grid(bounds), rank, offset.coords);
    for (int k = 0; k < bounds->ndims; k++) {
        offset.coords[k] = cartneigh_grid_get_shortest_offset(
            cartneigh_stencil_bounds_get_grid(bounds), k, from[k], offset.coords[k]);
    }
    return offset;
}

/** @return the rank at `from` + `times` * `offset`, or -1 past a non-periodic boundary. */
static int rank_at(const cartneigh_stencil_bounds_t *bounds, const int *from,
                   const cartneigh_offset_t *offset, int times)
{
    int rank = 0;
    for (int k = 0; rank >= 0 && k < bounds->ndims; k++) {
        const int to = cartneigh_grid_shift_coord(cartneigh_stencil_bounds_get_grid(bounds), k,
                                                  from[k], times * offset->coords[k]);
        rank = to < 0 ? -1 : rank * bounds->dims[k] + to;
    }
    return rank;
}

static void set_mark(unsigned char *marks, int cell, unsigned mark)
{
    marks[cell / MARKS_PER_BYTE]
        |= (unsigned char) (mark << ((unsigned) cell % MARKS_PER_BYTE * MARK_BITS));
}

static unsigned get_marks(const unsigned char *marks, int cell)
{
    return (marks[cell / MARKS_PER_BYTE] >> ((unsigned) cell % MARKS_PER_BYTE * MARK_BITS))
           & (PRESENT | ABSENT);
}

/** Store `parent` with this rank's reach: unchanged, all periodic, and all non-periodic. */
static int get_parent_variants(const cartneigh_adjacency_t *adjacency,
                               const cartneigh_stencil_bounds_t *parent,
                               cartneigh_stencil_bounds_t *variants)
{
    int coords[CARTNEIGH_MAX_DIMS];
    cartneigh_grid_get_coords(cartneigh_stencil_bounds_get_grid(parent), adjacency->rank, coords);
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        cartneigh_stencil_bounds_t *bounds = &variants[candidate];
        *bounds = *parent;
        for (int k = 0; k < bounds->ndims; k++) {
            bounds->periods[k] = 0 == candidate ? parent->periods[k] : 1 == candidate;
            bounds->reach[k] = 0;
        }
        for (int i = 0; i < adjacency->out.bundle_count; i++) {
            const cartneigh_offset_t offset
                = get_offset_to_rank(bounds, coords, adjacency->out.bundles[i].peer);
            for (int k = 0; k < bounds->ndims; k++) {
                const int distance = abs(offset.coords[k]);
                bounds->reach[k] = distance > bounds->reach[k] ? distance : bounds->reach[k];
            }
        }
    }
    return CARTNEIGH_MAX_GRID_CANDIDATES;
}

void cartneigh_stencil_detect_get_candidates(const cartneigh_adjacency_t *adjacency,
                                             const cartneigh_stencil_bounds_t *parent,
                                             cartneigh_stencil_candidates_t *candidates)
{
    cartneigh_stencil_bounds_t variants[CARTNEIGH_MAX_GRID_CANDIDATES];
    int count = 0;
    if (NULL != parent) {
        count = get_parent_variants(adjacency, parent, variants);
    } else if (0 == adjacency->rank) {
        count = cartneigh_grid_infer(adjacency, variants);
    }
    *candidates = (cartneigh_stencil_candidates_t) {
        .max_peer_count
        = adjacency->out.bundle_count
          - (cartneigh_adjacency_find_bundle(&adjacency->out, adjacency->rank) >= 0)};
    for (int candidate = 0; candidate < count; candidate++) {
        const cartneigh_stencil_bounds_t *bounds = &variants[candidate];
        for (int k = 0; k < bounds->ndims; k++) {
            candidates->axes[candidate][k].shape = 2 * bounds->dims[k] + bounds->periods[k];
            candidates->axes[candidate][k].reach = bounds->reach[k];
        }
    }
}

bool cartneigh_stencil_detect_may_save_messages(const cartneigh_stencil_candidates_t *candidates)
{
    /* Each offset needs its own round if there are only two, or if all lie on one axis. */
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        int used_axis_count = 0;
        for (int k = 0; k < CARTNEIGH_MAX_DIMS; k++) {
            used_axis_count += candidates->axes[candidate][k].reach > 0;
        }
        if (used_axis_count > 1 && candidates->max_peer_count > 2) {
            return true;
        }
    }
    return false;
}

size_t cartneigh_stencil_detect_get_bitmap_size(const cartneigh_stencil_candidates_t *candidates)
{
    size_t bytes = 0;
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        bytes += get_affordable_box(candidates, candidate).bytes;
    }
    return bytes;
}

static bool is_source_missing(const cartneigh_adjacency_t *adjacency,
                              const cartneigh_stencil_bounds_t *bounds, const int *coords,
                              const cartneigh_offset_t *offset)
{
    const int source = rank_at(bounds, coords, offset, -1);
    return source >= 0 && cartneigh_adjacency_find_bundle(&adjacency->in, source) < 0;
}

/** Mark the offsets from `coords` to the targets of `adjacency`. */
static void mark_present(const cartneigh_adjacency_t *adjacency, const box_t *box,
                         const int *coords, unsigned char *marks)
{
    const int zero = get_cell(box, &(cartneigh_offset_t) {});

    for (int i = 0; i < adjacency->out.bundle_count; i++) {
        const cartneigh_offset_t offset
            = get_offset_to_rank(&box->bounds, coords, adjacency->out.bundles[i].peer);
        const int cell = get_cell(box, &offset);
        if (cell != zero) {
            set_mark(marks, cell < 0 ? zero : cell, PRESENT);
        }
    }
}

static void mark_box(const cartneigh_adjacency_t *adjacency, const box_t *box, unsigned char *marks)
{
    const int zero = get_cell(box, &(cartneigh_offset_t) {});
    int coords[CARTNEIGH_MAX_DIMS];
    cartneigh_grid_get_coords(cartneigh_stencil_bounds_get_grid(&box->bounds), adjacency->rank,
                              coords);

    mark_present(adjacency, box, coords, marks);
    for (int cell = 0; cell < box->cell_count; cell++) {
        const cartneigh_offset_t offset = get_offset(box, cell);
        if (cell == zero
            || (0 == get_marks(marks, cell) && rank_at(&box->bounds, coords, &offset, 1) >= 0)
            || is_source_missing(adjacency, &box->bounds, coords, &offset)) {
            set_mark(marks, cell, ABSENT);
        }
    }
}

void cartneigh_stencil_detect_mark_offsets(const cartneigh_adjacency_t *adjacency,
                                           const cartneigh_stencil_candidates_t *candidates,
                                           unsigned char *bitmap)
{
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        const box_t box = get_affordable_box(candidates, candidate);
        if (box.cell_count > 0) {
            mark_box(adjacency, &box, bitmap);
            bitmap += box.bytes;
        }
    }
}

/** Count the ranks from which `offset` does not cross a non-periodic boundary. */
static long count_offset_sources(const cartneigh_stencil_bounds_t *bounds,
                                 const cartneigh_offset_t *offset)
{
    long count = 1;
    for (int k = 0; k < bounds->ndims; k++) {
        count *= bounds->dims[k] - (bounds->periods[k] ? 0 : abs(offset->coords[k]));
    }
    return count;
}

/** Each edge has a present offset, so no rank lacks one if these yield no more than the edges. */
static void mark_box_for_all_ranks(const cartneigh_adjacency_t *const *adjacencies,
                                   const box_t *box, unsigned char *marks)
{
    const int zero = get_cell(box, &(cartneigh_offset_t) {});
    long missing_edge_count = 0;

    for (int rank = 0; rank < adjacencies[0]->comm_size && 0 == get_marks(marks, zero); rank++) {
        const cartneigh_adjacency_list_t *out = &adjacencies[rank]->out;
        int coords[CARTNEIGH_MAX_DIMS];
        cartneigh_grid_get_coords(cartneigh_stencil_bounds_get_grid(&box->bounds), rank, coords);
        mark_present(adjacencies[rank], box, coords, marks);
        missing_edge_count -= out->bundle_count - (cartneigh_adjacency_find_bundle(out, rank) >= 0);
    }
    for (int cell = 0; cell < box->cell_count; cell++) {
        const cartneigh_offset_t offset = get_offset(box, cell);
        missing_edge_count
            += PRESENT == get_marks(marks, cell) ? count_offset_sources(&box->bounds, &offset) : 0;
    }
    set_mark(marks, zero, 0 == missing_edge_count ? ABSENT : PRESENT | ABSENT);
}

void cartneigh_stencil_detect_mark_all_ranks(const cartneigh_adjacency_t *const *adjacencies,
                                             const cartneigh_stencil_candidates_t *candidates,
                                             unsigned char *bitmap)
{
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        const box_t box = get_affordable_box(candidates, candidate);
        if (box.cell_count > 0) {
            mark_box_for_all_ranks(adjacencies, &box, bitmap);
            bitmap += box.bytes;
        }
    }
}

/** @return the candidate's number of offsets, or 0 if the ranks disagree on one. */
static int count_offsets(const box_t *box, const unsigned char *marks)
{
    int count = 0;
    for (int cell = 0; cell < box->cell_count; cell++) {
        if ((PRESENT | ABSENT) == get_marks(marks, cell)) {
            return 0;
        }
        count += PRESENT == get_marks(marks, cell);
    }
    return count;
}

bool cartneigh_stencil_detect_finish(const cartneigh_stencil_candidates_t *candidates,
                                     const unsigned char *bitmap, cartneigh_stencil_t *stencil)
{
    for (int candidate = 0; candidate < CARTNEIGH_MAX_GRID_CANDIDATES; candidate++) {
        const box_t box = get_affordable_box(candidates, candidate);
        const int count = count_offsets(&box, bitmap);
        /* A torus is also a non-periodic grid with long offsets; take the fewest offsets. */
        if (count > 0 && (0 == stencil->offsets.count || count < stencil->offsets.count)) {
            stencil->bounds = box.bounds;
            stencil->offsets.count = 0;
            for (int cell = 0; cell < box.cell_count; cell++) {
                if (PRESENT == get_marks(bitmap, cell)) {
                    CARTNEIGH_PUSH(stencil->offsets, get_offset(&box, cell));
                }
            }
        }
        bitmap += box.bytes;
    }
    return !stencil->offsets.allocation_failed && cartneigh_stencil_analyze(stencil);
}

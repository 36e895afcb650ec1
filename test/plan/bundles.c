/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Send order. */

#include "cases.h"
#include "support.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_order.h"

enum { SIDE = 6, RANKS = SIDE * SIDE, LARGE = 1 << 20, SMALL = 1 << 10 };

/**
 * Count the rounds that take as long as a large edge on a torus, if the i-th sends of all ranks
 * form a round and a target receives one large edge at a time. Directions are up, right, down,
 * left.
 */
static int count_large_rounds(bool (*is_large)(int row, int column, int direction))
{
    const cartneigh_stencil_bounds_t grid = {2, {SIDE, SIDE}, .periods = {true, true}};
    const cartneigh_offset_t star[] = {{{-1, 0}}, {{0, 1}}, {{1, 0}}, {{0, -1}}};
    int arrivals[4][RANKS] = {}, rounds = 0;
    job_t job;
    job_init(&job, RANKS);
    job_add_stencil(&job, &grid, star, 4);
    job_shuffle_and_build(&job);
    for (int r = 0; r < RANKS; r++) {
        const cartneigh_adjacency_list_t *list = &job.ranks[r].adjacency.out;
        cartneigh_send_order_entry_t out[4];
        cartneigh_send_order_assign_colors(&job.ranks[r].adjacency, &grid);
        for (int d = 0; d < 4; d++) {
            const int b = cartneigh_adjacency_find_bundle(
                list, (r / SIDE + star[d].coords[0] + SIDE) % SIDE * SIDE
                          + (r + star[d].coords[1] + SIDE) % SIDE);
            out[d] = (cartneigh_send_order_entry_t) {
                b, list->bundles[b].color,
                .bytes = is_large(r / SIDE, r % SIDE, d) ? LARGE : SMALL};
        }
        CHECK(cartneigh_send_order_sort(out, 4));
        for (int i = 0; i < 4; i++) {
            arrivals[i][list->bundles[out[i].bundle].peer] += LARGE == out[i].bytes;
        }
    }
    job_fini(&job);
    for (int i = 0; i < 4; i++) {
        int max_arrivals = 0;
        for (int r = 0; r < RANKS; r++) {
            max_arrivals = arrivals[i][r] > max_arrivals ? arrivals[i][r] : max_arrivals;
        }
        rounds += max_arrivals;
    }
    return rounds;
}

static bool is_horizontal(int, int, int direction)
{
    return 1 == direction % 2;
}

/** Both directions around each square of 2x2 ranks. */
static bool is_circular(int row, int column, int direction)
{
    return direction == (row % 2 ? 0 : 2) || direction == (column % 2 ? 3 : 1);
}

static bool is_any(int row, int column, int direction)
{
    return row + column + direction >= 0;
}

static void large_edges_cause_no_incast(void)
{
    CHECK(4 == count_large_rounds(is_any));
}

static void large_edges_take_two_rounds(void)
{
    CHECK(2 == count_large_rounds(is_horizontal));
    CHECK(2 == count_large_rounds(is_circular));
}

const case_t bundle_cases[]
    = {CASE(large_edges_cause_no_incast), CASE(large_edges_take_two_rounds), {0}};

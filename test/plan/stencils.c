/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Detection, and the schedules of Träff and Hunold. */

#include "cases.h"
#include "checker.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_stencil_routes.h"

#include <math.h>

static cartneigh_stencil_bounds_t make_cube(int ndims, int size, bool periodic)
{
    cartneigh_stencil_bounds_t grid = {.ndims = ndims};
    for (int k = 0; k < ndims; k++) {
        grid.dims[k] = size;
        grid.periods[k] = periodic;
    }
    return grid;
}

/** The traffic that one rank of a large torus sends. */
static traffic_t get_rank_traffic(const cartneigh_stencil_t *stencil,
                                  cartneigh_neighbor_kind_t kind)
{
    job_t job;
    cartneigh_routes_t routes = {};
    traffic_t traffic = {};
    job_init(&job, cartneigh_grid_get_size(cartneigh_stencil_bounds_get_grid(&stencil->bounds)));
    cartneigh_stencil_add_routes(stencil, NULL, 0, &routes);
    for (int i = 0; i < routes.count; i++) {
        const cartneigh_hop_t hop = routes.data[i];
        if (0 == hop.source || 0 == hop.target) {
            job_add_edge(&job, hop.source, hop.target);
        }
    }
    job_shuffle_and_build(&job);
    cartneigh_schedule_t *schedule
        = cartneigh_schedule_build(&routes, &job.ranks[0].adjacency, kind);
    for (int s = 0; s < schedule->steps.count; s++) {
        const bool send = CARTNEIGH_STEP_SEND == schedule->steps.data[s].type;
        traffic.messages += send;
        traffic.bundles += send ? schedule->steps.data[s].bundle_count : 0;
    }
    cartneigh_schedule_free(schedule);
    free(routes.data);
    job_fini(&job);
    return traffic;
}

static cartneigh_stencil_t make_torus_stencil(int ndims, const cartneigh_offset_t *offsets,
                                              int count)
{
    cartneigh_stencil_t stencil = {.bounds = make_cube(ndims, 7, true)};
    for (int i = 0; i < count; i++) {
        bool zero = true;
        for (int k = 0; k < ndims; k++) {
            stencil.bounds.reach[k] = 3;
            zero = zero && 0 == offsets[i].coords[k];
        }
        if (!zero) {
            CARTNEIGH_PUSH(stencil.offsets, offsets[i]);
        }
    }
    CHECK(cartneigh_stencil_analyze(&stencil));
    return stencil;
}

static void table_1_of_the_paper(void)
{
    /* The paper's cut-offs count the zero offset, and it misprints the first as 1.167. */
    static const struct {
        int d, n, rounds, allgather, alltoall;
        double cutoff;
    } table[] = {
        {2, 3, 4, 8, 12, 1.667},     {2, 4, 6, 15, 24, 1.250},      {2, 5, 8, 24, 40, 1.133},
        {3, 3, 6, 26, 54, 0.778},    {3, 4, 9, 63, 144, 0.688},     {3, 5, 12, 124, 300, 0.646},
        {4, 3, 8, 80, 216, 0.541},   {4, 4, 12, 255, 768, 0.477},   {4, 5, 16, 624, 2000, 0.443},
        {5, 3, 10, 242, 810, 0.411}, {5, 4, 15, 1023, 3840, 0.358}, {5, 5, 20, 3124, 12500, 0.331}};
    for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++) {
        int count;
        set_seed((unsigned) i);
        cartneigh_offset_t *offsets = create_box_offsets(table[i].d, table[i].n, -1, &count);
        cartneigh_stencil_t stencil = make_torus_stencil(table[i].d, offsets, count);
        const traffic_t alltoall = get_rank_traffic(&stencil, CARTNEIGH_NEIGHBOR_ALLTOALL);
        const traffic_t allgather = get_rank_traffic(&stencil, CARTNEIGH_NEIGHBOR_ALLGATHER);
        CHECK(table[i].rounds == stencil.round_count && table[i].alltoall == stencil.volume);
        CHECK(table[i].rounds == alltoall.messages && table[i].rounds == allgather.messages);
        CHECK(table[i].alltoall == alltoall.bundles && table[i].allgather == allgather.bundles);
        CHECK(fabs(cartneigh_stencil_get_cutoff(count, stencil.round_count, stencil.volume)
                   - table[i].cutoff)
              < 0.00051);
        free(offsets);
        free(stencil.offsets.data);
    }
}

static void figure_2_of_the_paper(void)
{
    const cartneigh_offset_t offsets[] = {{{-2, 1, 1}}, {{-1, 1, 1}}, {{1, 1, 1}}, {{2, 1, 1}}};
    cartneigh_stencil_t stencil = make_torus_stencil(3, offsets, 4);
    /* The paper misprints this as 7. */
    CHECK(6 == get_rank_traffic(&stencil, CARTNEIGH_NEIGHBOR_ALLGATHER).bundles);
    for (int k = 0; k < 3; k++) {
        stencil.dim_order[k] = k;
    }
    CHECK(12 == get_rank_traffic(&stencil, CARTNEIGH_NEIGHBOR_ALLGATHER).bundles);
    free(stencil.offsets.data);
}

/** Check both kinds, and return the alltoall's traffic. */
static traffic_t check_stencil(const job_t *job, const cartneigh_stencil_t *stencil)
{
    cartneigh_schedule_set_t *schedules = allocate_zeroed((size_t) job->size, sizeof(*schedules));
    for (int r = 0; r < job->size; r++) {
        CHECK(cartneigh_schedule_set_init_stencil(&schedules[r], stencil, NULL,
                                                  &job->ranks[r].adjacency));
    }
    const traffic_t allgather = check_schedules(job, schedules, CARTNEIGH_NEIGHBOR_ALLGATHER);
    const traffic_t alltoall = check_schedules(job, schedules, CARTNEIGH_NEIGHBOR_ALLTOALL);
    CHECK(allgather.messages == alltoall.messages && allgather.bundles <= alltoall.bundles);
    CHECK(alltoall.max_remote_messages <= stencil->round_count);
    for (int r = 0; r < job->size; r++) {
        cartneigh_schedule_set_fini(&schedules[r]);
    }
    free(schedules);
    return alltoall;
}

static bool is_connected(const job_t *job)
{
    int r = 0;
    while (r < job->size && 0 == job->ranks[r].component) {
        r++;
    }
    return r == job->size;
}

static void random_stencils_on_a_cartesian_parent(void)
{
    int combined = 0;
    for (unsigned s = 0; s < 400; s++) {
        cartneigh_offset_t offsets[24] = {};
        set_seed(s);
        cartneigh_stencil_bounds_t grid = {.ndims = get_random_int(1, 4)};
        const int count = get_random_int(1, 24), longest = 0 == s % 40 ? 9 : 4;
        for (int k = 0; k < grid.ndims; k++) {
            grid.dims[k] = get_random_int(2, longest);
            grid.periods[k] = get_random_int(0, 1);
            for (int i = 0; i < count; i++) {
                offsets[i].coords[k] = get_random_int(0, 2) ? get_random_int(-3, 3) : 0;
            }
        }
        job_t job;
        int reductions, peers = 0;
        job_init(&job, cartneigh_grid_get_size(cartneigh_stencil_bounds_get_grid(&grid)));
        job_add_stencil(&job, &grid, offsets, count);
        job_shuffle_and_build(&job);
        for (int r = 0; r < job.size; r++) {
            const cartneigh_adjacency_list_t *out = &job.ranks[r].adjacency.out;
            peers += out->bundle_count - (cartneigh_adjacency_find_bundle(out, r) >= 0);
        }
        cartneigh_stencil_t stencil = job_reduce_stencil(&job, &grid, &reductions);
        CHECK((stencil.offsets.count > 0) == (peers > 0));
        if (peers > 0 && (stencil.forwarders_connected || is_connected(&job))) {
            check_stencil(&job, &stencil);
            combined++;
        }
        free(stencil.offsets.data);
        job_fini(&job);
    }
    CHECK(combined > 250);
}

/** The rounds of the stencil found without a parent, after checking its schedules. */
static int infer_box(const cartneigh_stencil_bounds_t *grid, int width, int first)
{
    job_t job;
    int count, reductions;
    cartneigh_offset_t *offsets = create_box_offsets(grid->ndims, width, first, &count);
    job_init(&job, cartneigh_grid_get_size(cartneigh_stencil_bounds_get_grid(grid)));
    job_add_stencil(&job, grid, offsets, count);
    job_shuffle_and_build(&job);
    cartneigh_stencil_t stencil = job_reduce_stencil(&job, NULL, &reductions);
    CHECK(stencil.offsets.count > 0 && stencil.forwarders_connected);
    const int rounds = check_stencil(&job, &stencil).max_remote_messages;
    free(offsets);
    free(stencil.offsets.data);
    job_fini(&job);
    return rounds;
}

static void grids_are_inferred(void)
{
    for (unsigned s = 0; s < 300; s++) {
        set_seed(s);
        cartneigh_stencil_bounds_t grid = {.ndims = get_random_int(1, 3)};
        const int radius = grid.ndims < 3 ? get_random_int(1, 3) : 1 + (0 == s % 8);
        for (int k = 0; k < grid.ndims; k++) {
            /* If a radius of 3 spans a dimension, too many grids are consistent with rank 0. */
            grid.dims[k] = get_random_int(3 == radius ? 8 : 1 + (0 == k), grid.ndims < 3 ? 12 : 6);
            grid.periods[k] = get_random_int(0, 1);
        }
        CHECK(infer_box(&grid, 2 * radius + 1, -radius) <= 2 * radius * grid.ndims);
    }
}

static void offsets_that_coincide_share_a_round(void)
{
    const cartneigh_stencil_bounds_t small = make_cube(5, 2, true);
    CHECK(5 == infer_box(&small, 5, -1));
    CHECK(5
          == infer_box(&(cartneigh_stencil_bounds_t) {3, {4, 4, 2}, .periods = {1, 1, 1}}, 3, -1));
}

static void thousands_of_ranks(void)
{
    CHECK(
        6
        == infer_box(&(cartneigh_stencil_bounds_t) {3, {32, 32, 16}, .periods = {1, 0, 1}}, 3, -1));
    CHECK(
        9
        == infer_box(&(cartneigh_stencil_bounds_t) {3, {12, 12, 8}, .periods = {1, 1, 1}}, 4, -1));
}

static void a_missing_edge_is_no_stencil(void)
{
    const cartneigh_stencil_bounds_t grid = make_cube(2, 6, true);
    job_t job;
    int count, reductions;
    cartneigh_offset_t *offsets = create_box_offsets(2, 3, -1, &count);
    job_init(&job, cartneigh_grid_get_size(cartneigh_stencil_bounds_get_grid(&grid)));
    job_add_stencil(&job, &grid, offsets, count);
    job.ranks[14].targets.data[0] = -2;
    job_shuffle_and_build(&job);
    CHECK(0 == job_reduce_stencil(&job, NULL, &reductions).offsets.count);
    CHECK(0 == job_reduce_stencil(&job, &grid, &reductions).offsets.count);
    free(offsets);
    job_fini(&job);
}

static void irregular_graphs_take_one_reduction(void)
{
    int total = 0;
    for (unsigned s = 0; s < 100; s++) {
        job_t job;
        int reductions;
        set_seed(s);
        job_init(&job, 8 * get_random_int(8, 40));
        for (int i = 0; i < 6 * job.size; i++) {
            job_add_edge(&job, get_random_int(0, job.size - 1), get_random_int(0, job.size - 1));
        }
        job_shuffle_and_build(&job);
        CHECK(0 == job_reduce_stencil(&job, NULL, &reductions).offsets.count);
        total += reductions;
        job_fini(&job);
    }
    CHECK(100 == total);
}

const case_t stencil_cases[] = {CASE(table_1_of_the_paper),
                                CASE(figure_2_of_the_paper),
                                CASE(random_stencils_on_a_cartesian_parent),
                                CASE(grids_are_inferred),
                                CASE(offsets_that_coincide_share_a_round),
                                CASE(thousands_of_ranks),
                                CASE(a_missing_edge_is_no_stencil),
                                CASE(irregular_graphs_take_one_reduction),
                                {0}};

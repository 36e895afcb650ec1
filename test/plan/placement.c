/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Factorization and rank mapping: the figures of Niethammer and Rabenseifner, and random layouts.
 */

#include "cases.h"
#include "support.h"

#include "ompi/mca/common/cartneigh/mapping/cartneigh_dims_create.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_rank_mapping.h"

#include <math.h>
#include <string.h>

static bool has_factors(int count, int ndims, const double *weights, const int *expected)
{
    int dims[8] = {};
    return cartneigh_dims_create(count, ndims, weights, dims)
           && 0 == memcmp(dims, expected, (size_t) ndims * sizeof(int));
}

static void factors_of_the_paper(void)
{
    CHECK(has_factors(360, 3, NULL, (int[]) {9, 8, 5}));
    CHECK(has_factors(35200, 3, NULL, (int[]) {44, 32, 25}));
    CHECK(has_factors(22 * 14 * 12, 3, NULL, (int[]) {21, 16, 11}));
    CHECK(has_factors(12, 2, (double[]) {1. / 580, 1. / 1800}, (int[]) {2, 6}));
    CHECK(has_factors(768, 3, (double[]) {1. / 12, 1. / 16, 1. / 8}, (int[]) {8, 12, 8}));
    CHECK(has_factors(12, 3, (double[]) {0, 1, 0}, (int[]) {4, 1, 3}));
    CHECK(has_factors(2147483647, 2, NULL, (int[]) {2147483647, 1}));
}

static bool has_levels(const int *counts, const double *weights, const int *expected)
{
    int actual[12];
    return cartneigh_dims_create_multilevel(counts, 3, 3, weights, NULL, actual + 9, actual)
           && 0 == memcmp(actual, expected, sizeof(actual));
}

static void levels_of_the_paper(void)
{
    CHECK(has_levels((int[]) {24, 4, 8}, (double[]) {1. / 12, 1. / 16, 1. / 8},
                     (int[]) {3, 4, 2, 2, 2, 1, 2, 2, 2, 12, 16, 4}));
    CHECK(has_levels((int[]) {8, 2, 12}, NULL, (int[]) {2, 2, 2, 2, 1, 1, 2, 3, 2, 8, 6, 4}));
    CHECK(has_levels((int[]) {8, 2, 12}, (double[]) {1, 1. / 2, 1. / 4},
                     (int[]) {1, 2, 4, 2, 1, 1, 2, 3, 2, 4, 6, 8}));
}

/** @return the bytes of the faces of the largest box of `mesh` floats on `dims`. */
static long get_halo_bytes(const int *mesh, const int *dims, int last_side_reduction)
{
    const long x = (mesh[0] + dims[0] - 1) / dims[0], y = (mesh[1] + dims[1] - 1) / dims[1],
               z = (mesh[2] + dims[2] - 1) / dims[2] - last_side_reduction;
    return 2 * (long) sizeof(float) * (x * y + y * z + x * z);
}

/** Table 2. Its meshes are rounded up for the weighted grid, so the other's last side may be
 * shorter. */
static void halo_sizes_of_the_paper(void)
{
    static const struct {
        int mesh[3];
        long original_bytes, weighted_bytes;
    } rows[] = {{{8, 12, 24}, 160, 128},
                {{12, 24, 48}, 640, 432},
                {{24, 48, 96}, 2216, 1728},
                {{48, 96, 184}, 8864, 6688},
                {{92, 186, 376}, 34968, 26008},
                {{184, 372, 744}, 137208, 103168},
                {{372, 738, 1480}, 548088, 411192},
                {{740, 1476, 2960}, 2187192, 1639840},
                {{1476, 2958, 5912}, 8740888, 6551480},
                {{2956, 5910, 11816}, 34936960, 26194104}};
    const int counts[] = {8, 2, 12};
    int original[3], weighted[3];

    CHECK(cartneigh_dims_create_multilevel(counts, 3, 3, NULL, NULL, original, NULL));
    CHECK(cartneigh_dims_create_multilevel(counts, 3, 3, (double[]) {1, 1. / 2, 1. / 4}, NULL,
                                           weighted, NULL));
    for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
        CHECK(rows[i].weighted_bytes == get_halo_bytes(rows[i].mesh, weighted, 0));
        CHECK(rows[i].original_bytes == get_halo_bytes(rows[i].mesh, original, 0)
              || rows[i].original_bytes == get_halo_bytes(rows[i].mesh, original, 1));
    }
}

/** @return the weight of all cuts through a mesh on the 3 `dims`. */
static double get_cut_weight(const int *dims, const double *weights, const int *periods)
{
    double sum = 0;
    for (int k = 0; k < 3; k++) {
        sum += weights[k] * (dims[k] - (!periods[k] || 1 == dims[k]));
    }
    return sum;
}

/** Section 6, against an exhaustive search on each of two levels. */
static void levels_minimize_the_cuts_of_a_torus(void)
{
    for (unsigned trial = 0; trial < 1000; trial++) {
        set_seed(trial);
        const int counts[] = {get_random_int(1, 16), get_random_int(1, 24)};
        int periods[3], dims[3], factors[2][3];
        double weights[3];
        for (int k = 0; k < 3; k++) {
            periods[k] = get_random_int(0, 2) > 0;
            weights[k] = get_random_int(0, 12) / 7.0;
        }
        CHECK(cartneigh_dims_create_multilevel(counts, 2, 3, weights, periods, dims,
                                               (int *) factors));
        CHECK(dims[0] * dims[1] * dims[2] == counts[0] * counts[1]);
        for (int level = 0; level < 2; level++) {
            const int *outer = 0 == level ? (const int[]) {1, 1, 1} : factors[0];
            const double actual = get_cut_weight(0 == level ? factors[0] : dims, weights, periods);
            for (int x = 1; x <= counts[level]; x++) {
                for (int y = 1; x * y <= counts[level]; y++) {
                    const int other[]
                        = {outer[0] * x, outer[1] * y, outer[2] * (counts[level] / x / y)};
                    CHECK(0 != counts[level] % (x * y)
                          || actual < get_cut_weight(other, weights, periods) + 1e-9);
                }
            }
        }
    }
}

static double find_min_sum(int count, int ndims, const double *weights, const int *preset)
{
    double min_sum = 0 == ndims && 1 == count ? 0 : INFINITY;
    for (int factor = 1; ndims > 0 && factor <= count; factor++) {
        if (0 == count % factor && (0 == *preset || factor == *preset)) {
            min_sum = fmin(min_sum,
                           *weights * factor
                               + find_min_sum(count / factor, ndims - 1, weights + 1, preset + 1));
        }
    }
    return min_sum;
}

static void factors_minimize_the_weighted_sum(void)
{
    for (unsigned trial = 0; trial < 2000; trial++) {
        set_seed(trial);
        const int ndims = get_random_int(1, 5),
                  count = get_random_int(1, 30) * get_random_int(1, 24);
        int preset[5], dims[5], product = 1;
        double weights[5], sum = 0;
        for (int k = 0; k < ndims; k++) {
            weights[k] = get_random_int(0, 12) / 7.0;
            dims[k] = preset[k] = get_random_int(0, 5) ? 0 : get_random_int(1, 4);
        }
        const double min_sum = find_min_sum(count, ndims, weights, preset);
        CHECK(cartneigh_dims_are_valid(count, ndims, dims) == (min_sum < INFINITY));
        CHECK(min_sum == INFINITY || cartneigh_dims_create(count, ndims, weights, dims));
        for (int k = 0; k < ndims; k++) {
            CHECK(0 == preset[k] || dims[k] == preset[k]);
            product *= dims[k];
            sum += weights[k] * dims[k];
        }
        CHECK(min_sum == INFINITY || (product == count && sum < min_sum + 1e-9));
    }
}

/** Map the job's ranks, and check the cut against a count of the edges between nodes. */
static cartneigh_rank_mapping_t map_ranks(const job_t *job,
                                          const cartneigh_weighted_stencil_t *stencil, int sockets)
{
    cartneigh_hw_layout_t layout
        = {job->size, 2, allocate_zeroed((size_t) job->size, sizeof(cartneigh_hw_coords_t))};
    cartneigh_rank_mapping_t mapping;
    int *node_of_cell = allocate_zeroed((size_t) job->size, sizeof(int));
    double cut = 0;
    for (int rank = 0; rank < job->size; rank++) {
        layout.coords[rank]
            = (cartneigh_hw_coords_t) {{job->ranks[rank].node, rank % sockets}, rank};
    }
    CHECK(cartneigh_hw_layout_sort(&layout)
          && cartneigh_rank_mapping_create(&mapping, stencil, &layout));
    for (int rank = 0; rank < job->size; rank++) {
        CHECK(0 == node_of_cell[mapping.cell_of_rank[rank]]);
        CHECK(!mapping.is_identity || mapping.cell_of_rank[rank] == rank);
        node_of_cell[mapping.cell_of_rank[rank]] = 1 + job->ranks[rank].node;
    }
    for (int i = 0; i < job->size * stencil->offset_count; i++) {
        const int cell = i % job->size, offset = i / job->size;
        const int other = cartneigh_weighted_stencil_shift(stencil, cell, offset, 1);
        cut += other >= 0 && node_of_cell[other] != node_of_cell[cell]
                   ? cartneigh_weighted_stencil_get_weight(stencil, offset)
                   : 0;
    }
    CHECK(cut == mapping.cut.weights[0] && cut <= mapping.identity_cut.weights[0]);
    free(mapping.cell_of_rank);
    free(node_of_cell);
    free(layout.coords);
    return mapping;
}

static cartneigh_rank_mapping_t map_mesh(int x, int y, int z, int per_node, const double *weights)
{
    const cartneigh_weighted_stencil_t stencil
        = {{3, (int[]) {x, y, z}, (int[]) {0, 0, 0}}, 3, NULL, weights, false};
    job_t job;
    job_init(&job, x * y * z);
    job_fill_nodes(&job, per_node);
    const cartneigh_rank_mapping_t mapping = map_ranks(&job, &stencil, 1);
    job_fini(&job);
    return mapping;
}

static void meshes_are_cut_into_cubes(void)
{
    const cartneigh_rank_mapping_t small = map_mesh(4, 4, 2, 8, NULL);
    CHECK(24 == small.identity_cut.weights[0] && 16 == small.cut.weights[0]);
    CHECK(3 * 7 * 32 * 32 == map_mesh(32, 32, 32, 64, NULL).cut.weights[0]);
    /* Heavy edges along the first dimension stay inside the nodes. */
    CHECK(7 * 8 == map_mesh(8, 8, 1, 8, (double[]) {100, 1, 1}).cut.weights[0]);
    /* No block fits these: 11 nodes of 13 ranks, and nodes of 7 with a smaller last one. */
    CHECK(map_mesh(11, 13, 1, 13, NULL).cut.weights[0] < 0.65 * 10 * 13);
    const cartneigh_rank_mapping_t uneven = map_mesh(30, 30, 1, 7, NULL);
    CHECK(uneven.cut.weights[0] < 0.8 * uneven.identity_cut.weights[0]);
}

static void ties_on_a_torus_go_to_compact_blocks(void)
{
    cartneigh_weighted_stencil_t stencil = {{3, (int[]) {4, 4, 2}, (int[]) {1, 1, 1}},
                                            .offset_count = 3,
                                            .weights = (double[]) {4, 4, 2}};
    for (int per_node = 4; per_node <= 8; per_node *= 2) {
        job_t job;
        job_init(&job, 32);
        job_fill_nodes(&job, per_node);
        stencil.prefers_compact_blocks = false;
        CHECK(map_ranks(&job, &stencil, 1).is_identity);
        stencil.prefers_compact_blocks = true;
        const cartneigh_rank_mapping_t mapping = map_ranks(&job, &stencil, 1);
        CHECK(!mapping.is_identity && mapping.cut.weights[0] == mapping.identity_cut.weights[0]);
        job_fini(&job);
    }
}

static void placement_is_never_worse_than_the_identity(void)
{
    int improved = 0;
    for (unsigned trial = 0; trial < 600; trial++) {
        set_seed(trial);
        int dims[4], periods[4], offsets[4 * 6];
        double weights[6];
        const bool star = get_random_int(0, 1);
        const int ndims = get_random_int(0, 4), count = star ? ndims : get_random_int(0, 6);
        for (int k = 0; k < ndims; k++) {
            dims[k] = get_random_int(1, 12 / ndims + 2);
            periods[k] = get_random_int(0, 1);
        }
        for (int i = 0; i < 4 * 6; i++) {
            offsets[i] = get_random_int(-2, 2);
            weights[i % 6] = get_random_int(0, 5);
        }
        const cartneigh_weighted_stencil_t stencil
            = {{ndims, dims, periods}, count, star ? NULL : offsets, weights, 0 == trial % 2};
        job_t job;
        job_init(&job, cartneigh_grid_get_size(stencil.grid));
        job_assign_random_nodes(&job, 12);
        const cartneigh_rank_mapping_t mapping = map_ranks(&job, &stencil, get_random_int(1, 2));
        improved += mapping.cut.weights[0] < mapping.identity_cut.weights[0];
        job_fini(&job);
    }
    CHECK(improved > 200);
}

static void uneven_sockets_keep_node_blocks(void)
{
    const cartneigh_weighted_stencil_t stencil
        = {{3, (int[]) {6, 4, 3}, (int[]) {0, 0, 0}}, 3, NULL, NULL, false};
    job_t job;
    job_init(&job, 72);
    job_fill_nodes(&job, 12);
    CHECK(42 == map_ranks(&job, &stencil, 1).cut.weights[0]
          && 42 == map_ranks(&job, &stencil, 5).cut.weights[0]);
    job_fini(&job);
}

const case_t placement_cases[] = {CASE(uneven_sockets_keep_node_blocks),
                                  CASE(factors_of_the_paper),
                                  CASE(levels_of_the_paper),
                                  CASE(halo_sizes_of_the_paper),
                                  CASE(levels_minimize_the_cuts_of_a_torus),
                                  CASE(ties_on_a_torus_go_to_compact_blocks),
                                  CASE(factors_minimize_the_weighted_sum),
                                  CASE(meshes_are_cut_into_cubes),
                                  CASE(placement_is_never_worse_than_the_identity),
                                  {0}};

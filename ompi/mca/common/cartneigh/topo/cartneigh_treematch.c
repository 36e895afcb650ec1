/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_treematch.h"

#include "3rd-party/treematch/treematch.h"
#include "opal/mca/threads/mutex.h"
#include "opal/util/bit_ops.h"

#include <stdlib.h>

/* A custom build that is configured with --without-treematch has no definitions. */
#pragma weak tm_build_affinity_mat
#pragma weak tm_build_synthetic_topology
#pragma weak tm_build_tree_from_topology
#pragma weak tm_compute_mapping
#pragma weak tm_finalize
#pragma weak tm_free_solution
#pragma weak tm_free_topology
#pragma weak tm_free_tree
#pragma weak tm_set_max_nb_threads

enum { MAX_TREE_LEVELS = 32 };

/** The library has global state. */
static opal_mutex_t library_lock = OPAL_MUTEX_STATIC_INIT;

/** A balanced tree. */
typedef struct {
    int leaf_count, level_count;
    int arities[MAX_TREE_LEVELS]; /**< per level, from the root down; 0 for the leaves */
} tree_shape_t;

/** Append levels of arity 3 and 2 with `count` leaves. @return false if it has other factors. */
static bool append_levels(tree_shape_t *shape, int count)
{
    shape->leaf_count *= count;
    for (int arity = 3; arity >= 2; arity--) {
        for (; 0 == count % arity; count /= arity) {
            shape->arities[shape->level_count++] = arity;
        }
    }
    return 1 == count;
}

/**
 * If a level has up to 30,000 possible groups, TreeMatch compares each with each, which takes 13 s
 * for the pairs of 224 vertices and under 1 s for those of 128. Beyond that, only pairs are good.
 */
static bool is_shape_suitable(const tree_shape_t *shape)
{
    enum { MAX_LISTED_FOR_PAIRS = 128, MIN_UNLISTED_FOR_PAIRS = 246, MAX_LISTED_FOR_TRIPLES = 36 };
    bool is_suitable = true;

    for (int level = 1, vertex_count = shape->arities[0]; level < shape->level_count; level++) {
        vertex_count *= shape->arities[level];
        is_suitable &= 3 == shape->arities[level] ? vertex_count <= MAX_LISTED_FOR_TRIPLES
                                                  : vertex_count <= MAX_LISTED_FOR_PAIRS
                                                        || vertex_count >= MIN_UNLISTED_FOR_PAIRS;
    }
    return is_suitable;
}

/**
 * TreeMatch groups vertices well only by twos and threes. If the units of `layout` are no subtrees
 * of such a tree, take a binary one with spare leaves. Consecutive leaves are then still close,
 * wherever the units begin.
 */
static tree_shape_t get_tree_shape(const cartneigh_hw_layout_t *layout)
{
    int counts[CARTNEIGH_MAX_HW_LEVELS + 1];
    const int uniform_levels = cartneigh_hw_layout_count_uniform_levels(layout, counts);
    const int top_level = cartneigh_hw_layout_get_split_level(layout, 0, layout->rank_count - 1);
    bool is_exact = top_level < uniform_levels;
    tree_shape_t shape = {};

    if (is_exact) {
        /* The root is a single group, so any arity suits it. */
        shape = (tree_shape_t) {counts[top_level], 1, {counts[top_level]}};
    }
    for (int level = top_level + 1; is_exact && level <= uniform_levels; level++) {
        is_exact = append_levels(&shape, counts[level]);
    }
    if (!is_exact || !is_shape_suitable(&shape)) {
        shape = (tree_shape_t) {.leaf_count = 1};
        append_levels(&shape, opal_next_poweroftwo_inclusive(layout->rank_count));
    }
    shape.level_count++;
    return shape;
}

/**
 * @return The rows of the symmetric weight matrix of `graph`, padded with isolated vertices to
 *         `order`, in one allocation that the caller frees; NULL if that fails.
 */
static double **create_weight_matrix(const cartneigh_weighted_graph_t *graph, size_t order)
{
    double **rows = (double **) calloc(order, sizeof(double *) + order * sizeof(double));
    for (size_t row = 0; NULL != rows && row < order; row++) {
        rows[row] = (double *) (rows + order) + row * order;
    }
    for (int source = 0; NULL != rows && source < graph->rank_count; source++) {
        for (int e = graph->first_edges[source]; e < graph->first_edges[source + 1]; e++) {
            const cartneigh_weighted_edge_t edge = graph->edges[e];
            if (edge.target != source) {
                rows[source][edge.target] += edge.weight;
                rows[edge.target][source] += edge.weight;
            }
        }
    }
    return rows;
}

/** Store the ranks in `cells`, in the order of their leaves in a tree of `shape`. */
static void run_treematch(tree_shape_t shape, double **matrix, int rank_count, int *cells)
{
    /* Above 1,024 leaves, TreeMatch would otherwise bind a thread to each core of the node. */
    tm_set_max_nb_threads(1);
    tm_topology_t *topology
        = tm_build_synthetic_topology(shape.arities, NULL, shape.level_count, (int[]) {0}, 1);
    tm_affinity_mat_t *affinity = tm_build_affinity_mat(matrix, shape.leaf_count);
    tm_tree_t *tree = tm_build_tree_from_topology(topology, affinity, NULL, NULL);
    tm_solution_t *solution = tm_compute_mapping(topology, tree);

    for (size_t leaf = 0; leaf < solution->k_length; leaf++) {
        if (solution->k[leaf][0] < rank_count) {
            *cells++ = solution->k[leaf][0];
        }
    }
    tm_free_solution(solution);
    tm_free_tree(tree);
    /* tm_free_affinity_mat() would free each row of `matrix`. */
    free(affinity->sum_row);
    free(affinity);
    tm_free_topology(topology);
    tm_finalize();
}

bool cartneigh_map_with_treematch(const cartneigh_weighted_graph_t *graph,
                                  const cartneigh_hw_layout_t *layout, int *cells)
{
    if (NULL == tm_build_tree_from_topology || graph->rank_count > CARTNEIGH_MAX_TREEMATCH_RANKS) {
        return false;
    }
    const tree_shape_t shape = get_tree_shape(layout);
    double **matrix = create_weight_matrix(graph, (size_t) shape.leaf_count);
    if (NULL == matrix) {
        return false;
    }
    opal_mutex_lock(&library_lock);
    run_treematch(shape, matrix, graph->rank_count, cells);
    opal_mutex_unlock(&library_lock);
    free((void *) matrix);
    return true;
}

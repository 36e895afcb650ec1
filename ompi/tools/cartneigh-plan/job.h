/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A whole job in one process: its graph, its nodes, and every rank's adjacency. All functions
 * exit if allocation fails.
 */

#ifndef PLAN_JOB_H
#define PLAN_JOB_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil_detect.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_exchange_graph.h"

/** Print a message and exit with status 1. */
[[noreturn]] void exit_out_of_memory(void);

/** Call exit_out_of_memory() unless `succeeded`. */
static inline void check_allocation(bool succeeded)
{
    if (!succeeded) {
        exit_out_of_memory();
    }
}

/** calloc() that never returns NULL, even for a `count` of 0. */
void *allocate_zeroed(size_t count, size_t size);

typedef struct {
    const struct job_t *job;
    int node;      /**< less than the job's size */
    int component; /**< after job_build_adjacency(): the lowest rank connected to this one */
    cartneigh_int_array_t sources, targets;
    cartneigh_adjacency_t adjacency;
    cartneigh_adjacency_t nonempty; /**< after job_build_exchange(): the edges that were added */
} rank_t;

typedef struct job_t {
    int size;
    rank_t *ranks;
    const cartneigh_adjacency_t **adjacencies; /**< per rank, its `adjacency` */
    int *node_of_rank; /**< after job_build_adjacency(): each `node`, compact for random access */
} job_t;

/** Create `size` ranks without edges, each on its own node. `job` must not be moved afterwards. */
void job_init(job_t *job, int size);

/** Free the ranks of `job`. */
void job_fini(job_t *job);

/** Add an edge from rank `source` to rank `target`. */
void job_add_edge(job_t *job, int source, int target);

/**
 * Add the edges of `count` `offsets`, which may repeat or be zero, on a `grid` of the job's size.
 */
void job_add_stencil(job_t *job, const cartneigh_stencil_bounds_t *grid,
                     const cartneigh_offset_t *offsets, int count);

/** Derive each rank's `adjacency` and `component`, once all edges and nodes are set. */
void job_build_adjacency(job_t *job);

/**
 * After job_build_adjacency(), replace each rank's `adjacency` and `component` by those of `graph`.
 * @param is_sparse whether only the blocks of the edges that were added are nonempty, and not all
 */
void job_build_exchange(job_t *job, const cartneigh_exchange_graph_t *graph, bool is_sparse);

/**
 * Build the node map of `component`, or of all ranks if that is negative. Nodes are ordered by
 * their lowest ranks. The caller calls cartneigh_node_map_fini() on `nodes`.
 */
void job_get_node_map(const job_t *job, int component, cartneigh_node_map_t *nodes);

/**
 * @param parent the parent communicator's grid, or NULL
 * @return the reduction of all ranks' candidate grids.
 */
cartneigh_stencil_candidates_t job_get_stencil_candidates(const job_t *job,
                                                          const cartneigh_stencil_bounds_t *parent);

/** @return the stencil on one of the `candidates`, whose `offsets.data` the caller frees. */
cartneigh_stencil_t job_detect_stencil(const job_t *job,
                                       const cartneigh_stencil_candidates_t *candidates);

/**
 * List all offsets with `ndims` coordinates from `first` to `first` + `width` - 1, including zero.
 * @return `*count` offsets, which the caller frees.
 */
cartneigh_offset_t *create_box_offsets(int ndims, int width, int first, int *count);

#endif

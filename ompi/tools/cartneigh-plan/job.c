/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "job.h"

#include <stdio.h>
#include <stdlib.h>

enum { NO_NEIGHBOR = -2 };

void exit_out_of_memory(void)
{
    fputs("cartneigh-plan: out of memory\n", stderr);
    exit(1);
}

void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    check_allocation(NULL != memory);
    return memory;
}

void job_init(job_t *job, int size)
{
    *job = (job_t) {size, allocate_zeroed((size_t) size, sizeof(rank_t)),
                    (const cartneigh_adjacency_t **) allocate_zeroed((size_t) size, sizeof(void *)),
                    allocate_zeroed((size_t) size, sizeof(int))};
    for (int r = 0; r < size; r++) {
        job->ranks[r] = (rank_t) {.job = job, .node = r, .component = r};
        job->adjacencies[r] = &job->ranks[r].adjacency;
    }
}

static int find_component(job_t *job, int rank)
{
    while (job->ranks[rank].component != rank) {
        rank = job->ranks[rank].component = job->ranks[job->ranks[rank].component].component;
    }
    return rank;
}

void job_add_edge(job_t *job, int source, int target)
{
    CARTNEIGH_PUSH(job->ranks[source].targets, target);
    CARTNEIGH_PUSH(job->ranks[target].sources, source);
    const int a = find_component(job, source), b = find_component(job, target);
    job->ranks[a < b ? b : a].component = a < b ? a : b;
}

void job_add_stencil(job_t *job, const cartneigh_stencil_bounds_t *grid,
                     const cartneigh_offset_t *offsets, int count)
{
    for (int r = 0; r < job->size; r++) {
        for (int i = 0; i < count; i++) {
            int target = 0;
            for (int k = 0, stride = job->size; k < grid->ndims && target >= 0; k++) {
                const int n = grid->dims[k];
                stride /= n;
                const int c = r / stride % n + offsets[i].coords[k];
                target = grid->periods[k] || (c >= 0 && c < n) ? target * n + (c % n + n) % n : -1;
            }
            if (target >= 0) {
                job_add_edge(job, r, target);
            } else {
                CARTNEIGH_PUSH(job->ranks[r].targets, NO_NEIGHBOR);
            }
        }
    }
}

cartneigh_offset_t *create_box_offsets(int ndims, int width, int first_ranks, int *count)
{
    *count = 1;
    for (int k = 0; k < ndims; k++) {
        *count *= width;
    }
    cartneigh_offset_t *offsets = allocate_zeroed((size_t) *count, sizeof(*offsets));
    for (int i = 0; i < *count; i++) {
        for (int k = 0, quotient = i; k < ndims; k++, quotient /= width) {
            offsets[i].coords[k] = first_ranks + quotient % width;
        }
    }
    return offsets;
}

static bool is_local(const void *context, int rank)
{
    const rank_t *self = context;
    return self->job->node_of_rank[rank] == self->node;
}

void job_build_adjacency(job_t *job)
{
    for (int r = 0; r < job->size; r++) {
        job->node_of_rank[r] = job->ranks[r].node;
    }
    for (int r = 0; r < job->size; r++) {
        rank_t *rank = &job->ranks[r];
        rank->component = find_component(job, r);
        rank->adjacency = (cartneigh_adjacency_t) {
            .rank = r, .comm_size = job->size, .is_local = is_local, .context = rank};
        check_allocation(!rank->sources.allocation_failed && !rank->targets.allocation_failed
                         && cartneigh_adjacency_init(&rank->adjacency, rank->sources.count,
                                                     rank->sources.data, rank->targets.count,
                                                     rank->targets.data, false));
    }
}

static bool is_block_empty(const void *context, bool is_outgoing, int peer)
{
    const cartneigh_adjacency_t *nonempty = context;
    return NULL != nonempty
           && cartneigh_adjacency_find_bundle(is_outgoing ? &nonempty->out : &nonempty->in, peer)
                  < 0;
}

void job_build_exchange(job_t *job, const cartneigh_exchange_graph_t *graph, bool is_sparse)
{
    for (int r = 0; r < job->size; r++) {
        rank_t *rank = &job->ranks[r];
        rank->nonempty = rank->adjacency;
        rank->component = is_sparse && graph->omits_empty_edges ? rank->component : 0;
        check_allocation(cartneigh_exchange_init_adjacency(graph, &rank->adjacency, is_block_empty,
                                                           is_sparse ? &rank->nonempty : NULL));
    }
}

void job_fini(job_t *job)
{
    for (int r = 0; r < job->size; r++) {
        free(job->ranks[r].sources.data);
        free(job->ranks[r].targets.data);
        cartneigh_adjacency_fini(&job->ranks[r].adjacency);
        cartneigh_adjacency_fini(&job->ranks[r].nonempty);
    }
    free(job->ranks);
    free(job->node_of_rank);
    free((void *) job->adjacencies);
}

cartneigh_stencil_candidates_t job_get_stencil_candidates(const job_t *job,
                                                          const cartneigh_stencil_bounds_t *parent)
{
    union {
        cartneigh_stencil_candidates_t candidates;
        int words[sizeof(cartneigh_stencil_candidates_t) / sizeof(int)];
    } all = {}, one;
    for (int r = 0; r < job->size; r++) {
        cartneigh_stencil_detect_get_candidates(&job->ranks[r].adjacency, parent, &one.candidates);
        for (size_t i = 0; i < sizeof(all) / sizeof(int); i++) {
            all.words[i] = one.words[i] > all.words[i] ? one.words[i] : all.words[i];
        }
    }
    return all.candidates;
}

cartneigh_stencil_t job_detect_stencil(const job_t *job,
                                       const cartneigh_stencil_candidates_t *candidates)
{
    unsigned char *bitmap
        = allocate_zeroed(cartneigh_stencil_detect_get_bitmap_size(candidates), 1);
    cartneigh_stencil_t stencil = {};
    cartneigh_stencil_detect_mark_all_ranks(job->adjacencies, candidates, bitmap);
    check_allocation(cartneigh_stencil_detect_finish(candidates, bitmap, &stencil));
    free(bitmap);
    return stencil;
}

void job_get_node_map(const job_t *job, int component, cartneigh_node_map_t *nodes)
{
    cartneigh_rank_location_t *locations = allocate_zeroed((size_t) job->size, sizeof(*locations));
    int *first_ranks = allocate_zeroed((size_t) job->size, sizeof(int)), count = 0;
    for (int rank = 0; rank < job->size; rank++) {
        int *node_id = &first_ranks[job->ranks[rank].node];
        *node_id = 0 == *node_id ? 1 + rank : *node_id;
        if (component < 0 || job->ranks[rank].component == component) {
            locations[count++] = (cartneigh_rank_location_t) {rank, *node_id};
        }
    }
    check_allocation(cartneigh_node_map_init(nodes, locations, count, job->size));
    free(locations);
    free(first_ranks);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Creates a graph with MPI_Dist_graph_create_adjacent, and checks that each process has the vertex
 * of its new rank. A request is graph:KIND:PARENT:REORDER, such as graph:columns:world:1.
 *
 *     KIND        edges
 *     columns     the four nearest on a 2-D torus; heavy along its columns
 *     unweighted  the same, with MPI_UNWEIGHTED
 *     squares     the same; heavy inside 2 x 2 squares that start at odd coordinates
 *     clusters    heavy among vertices that are equal modulo 4, and some others that are light
 *     chain       unweighted and directed, in steps of 4 on a ring; the last vertex is isolated
 *     halves      of weight INT_MAX and 0 from the first half of the vertices to the second; every
 *                 fourth vertex is isolated
 *
 * PARENT is world, reversed (the same processes in descending order) or cart. The output line has
 * the request, the number of ranks that changed, and the weight between hosts before and after.
 */

#define _GNU_SOURCE

#include "check.h"
#include "cases.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { MAX_RANKS = 32, MAX_DEGREE = 16, HEAVY = 1000, CLUSTER_COUNT = 4 };

static const char hint[] = "mpi_assert_no_any_source";

struct graph {
    char kind[16];
    int size, dims[2];
};

struct neighbors {
    int count, ranks[MAX_DEGREE], weights[MAX_DEGREE];
    int blocks[MAX_DEGREE]; /* the index of each edge in its source's list of targets */
};

static bool is_kind(const struct graph *graph, const char *kind)
{
    return 0 == strcmp(graph->kind, kind);
}

static bool is_weighted(const struct graph *graph)
{
    return !is_kind(graph, "unweighted") && !is_kind(graph, "chain");
}

static void append_neighbor(struct neighbors *list, int rank, int weight, int block)
{
    EXPECT(list->count < MAX_DEGREE, true);
    list->ranks[list->count] = rank;
    list->weights[list->count] = weight;
    list->blocks[list->count++] = block;
}

static void append_target(struct neighbors *targets, int rank, int weight)
{
    append_neighbor(targets, rank, weight, targets->count);
}

static void append_torus_targets(const struct graph *graph, int vertex, struct neighbors *targets)
{
    for (int i = 0; i < 4; i++) {
        const int dim = i / 2, step = i % 2 ? 1 : -1;
        int coords[] = {vertex / graph->dims[1], vertex % graph->dims[1]};
        const bool is_heavy = is_kind(graph, "squares") ? coords[dim] % 2 == i % 2
                                                        : is_kind(graph, "columns") && 0 == dim;
        coords[dim] = (coords[dim] + step + graph->dims[dim]) % graph->dims[dim];
        append_target(targets, coords[0] * graph->dims[1] + coords[1], is_heavy ? HEAVY : 1);
    }
}

static void append_cluster_targets(const struct graph *graph, int vertex, struct neighbors *targets)
{
    for (int rank = vertex % CLUSTER_COUNT; rank < graph->size; rank += CLUSTER_COUNT) {
        append_target(targets, rank, HEAVY); /* includes a self edge */
    }
    /* These parallel edges outnumber the heavy ones, and differ in number between the vertices. */
    for (int i = 0; i < 4 + vertex % 3; i++) {
        append_target(targets, vertex ^ 1, 1 + i);
    }
    if (1 == vertex % 5) {
        append_target(targets, MPI_PROC_NULL, HEAVY);
        append_target(targets, 0, 0);
    }
}

static struct neighbors get_targets(const struct graph *graph, int vertex)
{
    struct neighbors targets = {};
    if (is_kind(graph, "clusters")) {
        append_cluster_targets(graph, vertex, &targets);
    } else if (is_kind(graph, "halves")) {
        if (vertex < graph->size / 2 && 3 != vertex % 4) {
            append_target(&targets, vertex + graph->size / 2, INT_MAX);
            append_target(&targets, graph->size / 2, 0);
        }
    } else if (!is_kind(graph, "chain")) {
        append_torus_targets(graph, vertex, &targets);
    } else if (graph->size > 1 && vertex < graph->size - 1) {
        append_target(&targets, (vertex + 4) % (graph->size - 1), 1);
    }
    return targets;
}

/* In descending order, so that a sorted list is detected. */
static struct neighbors get_sources(const struct graph *graph, int vertex)
{
    struct neighbors sources = {};
    for (int source = graph->size - 1; source >= 0; source--) {
        const struct neighbors targets = get_targets(graph, source);
        for (int i = 0; i < targets.count; i++) {
            if (targets.ranks[i] == vertex) {
                append_neighbor(&sources, source, targets.weights[i], i);
            }
        }
    }
    return sources;
}

static MPI_Comm create_parent(const char *name, const struct graph *graph)
{
    MPI_Comm parent;
    if (0 == strcmp(name, "cart")) {
        MPI_Cart_create(MPI_COMM_WORLD, 2, graph->dims, INTS(1, 1), 0, &parent);
    } else {
        MPI_Comm_split(MPI_COMM_WORLD, 0,
                       0 == strcmp(name, "world") ? 0 : -get_rank(MPI_COMM_WORLD), &parent);
    }
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    return parent;
}

static const int *get_weights(const struct graph *graph, const struct neighbors *list)
{
    /* With a constant, GCC warns that the call reads beyond an object of size 0. */
    static const int *volatile const empty_weights = MPI_WEIGHTS_EMPTY;
    return !is_weighted(graph) ? unweighted : 0 == list->count ? empty_weights : list->weights;
}

static MPI_Comm create_graph(const struct graph *graph, MPI_Comm parent, int reorder)
{
    const struct neighbors in = get_sources(graph, get_rank(parent));
    const struct neighbors out = get_targets(graph, get_rank(parent));
    cpu_set_t old_affinity, new_affinity;
    MPI_Info info;
    MPI_Comm comm;

    EXPECT(sched_getaffinity(0, sizeof old_affinity, &old_affinity), 0);
    MPI_Info_create(&info);
    MPI_Info_set(info, hint, "true");
    EXPECT(MPI_Dist_graph_create_adjacent(
               parent, in.count, in.count > 0 ? in.ranks : NULL, get_weights(graph, &in), out.count,
               out.count > 0 ? out.ranks : NULL, get_weights(graph, &out), info, reorder, &comm),
           MPI_SUCCESS);
    MPI_Info_free(&info);
    EXPECT(sched_getaffinity(0, sizeof new_affinity, &new_affinity), 0);
    EXPECT(CPU_EQUAL(&old_affinity, &new_affinity), true);
    return comm;
}

/* Check the error handler from create_parent() and the hint from create_graph(). */
static void check_inheritance(MPI_Comm comm)
{
    char value[8] = "";
    int length = sizeof value, has_hint;
    MPI_Errhandler handler;
    MPI_Info info;

    MPI_Comm_get_errhandler(comm, &handler);
    EXPECT(MPI_ERRORS_RETURN == handler, true);
    MPI_Errhandler_free(&handler);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, hint, &length, value, &has_hint);
    EXPECT(strcmp(value, "true"), 0);
    MPI_Info_free(&info);
}

static void check_queries(const struct graph *graph, MPI_Comm comm)
{
    const struct neighbors expected_in = get_sources(graph, get_rank(comm));
    const struct neighbors expected_out = get_targets(graph, get_rank(comm));
    struct neighbors in = {}, out = {};
    int topology, has_weights;

    MPI_Topo_test(comm, &topology);
    EXPECT(topology, MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(comm, &in.count, &out.count, &has_weights);
    EXPECT(in.count, expected_in.count);
    EXPECT(out.count, expected_out.count);
    EXPECT(has_weights, is_weighted(graph));
    MPI_Dist_graph_neighbors(comm, in.count, in.ranks, in.weights, out.count, out.ranks,
                             out.weights);
    EXPECT_INTS(in.ranks, expected_in.ranks, in.count);
    EXPECT_INTS(out.ranks, expected_out.ranks, out.count);
    if (has_weights) {
        EXPECT_INTS(in.weights, expected_in.weights, in.count);
        EXPECT_INTS(out.weights, expected_out.weights, out.count);
    }
}

/* Ten calls include the first selection of an algorithm. */
static void check_alltoall(const struct graph *graph, MPI_Comm comm)
{
    const struct neighbors in = get_sources(graph, get_rank(comm));
    for (int call = 0; call < 10; call++) {
        int send[MAX_DEGREE], receive[MAX_DEGREE] = {};
        for (int i = 0; i < MAX_DEGREE; i++) {
            send[i] = ((call + 1) * MAX_RANKS + get_rank(comm)) * MAX_DEGREE + i;
        }
        MPI_Neighbor_alltoall(send, 1, MPI_INT, receive, 1, MPI_INT, comm);
        for (int i = 0; i < in.count; i++) {
            EXPECT(receive[i], ((call + 1) * MAX_RANKS + in.ranks[i]) * MAX_DEGREE + in.blocks[i]);
        }
    }
}

/* Collective. `host` identifies this process's host. */
static long sum_cut_weights(const struct graph *graph, MPI_Comm comm, int host)
{
    int hosts[MAX_RANKS];
    long sum = 0;
    MPI_Allgather(&host, 1, MPI_INT, hosts, 1, MPI_INT, comm);
    for (int source = 0; source < graph->size; source++) {
        const struct neighbors out = get_targets(graph, source);
        for (int i = 0; i < out.count; i++) {
            sum += MPI_PROC_NULL != out.ranks[i] && hosts[out.ranks[i]] != hosts[source]
                       ? out.weights[i]
                       : 0;
        }
    }
    return sum;
}

/* Return the lowest rank on this host. Collective. */
static int get_host(void)
{
    int host = get_rank(MPI_COMM_WORLD);
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&host, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return host;
}

void test_graph_reordering(const char *request)
{
    struct graph graph = {.size = get_size(MPI_COMM_WORLD)};
    char parent_name[16];
    int reorder = 0;
    MPI_Comm duplicate;

    EXPECT(sscanf(request, "graph:%15[a-z]:%15[a-z]:%d", graph.kind, parent_name, &reorder), 3);
    EXPECT(graph.size <= MAX_RANKS && 0 == graph.size % 2, true);
    MPI_Dims_create(graph.size, 2, graph.dims);
    MPI_Comm parent = create_parent(parent_name, &graph);
    MPI_Comm comm = create_graph(&graph, parent, reorder);
    check_inheritance(comm);
    const int host = get_host();
    const long old_cut = sum_cut_weights(&graph, parent, host);
    const long new_cut = sum_cut_weights(&graph, comm, host);
    int changed_count = get_rank(parent) != get_rank(comm);

    MPI_Allreduce(MPI_IN_PLACE, &changed_count, 1, MPI_INT, MPI_SUM, parent);
    if (0 == get_rank(MPI_COMM_WORLD)) {
        printf("%s %d %ld %ld\n", request, changed_count, old_cut, new_cut);
    }
    MPI_Comm_free(&parent);
    check_queries(&graph, comm);
    check_alltoall(&graph, comm);
    MPI_Comm_dup(comm, &duplicate);
    MPI_Comm_free(&comm);
    check_queries(&graph, duplicate);
    MPI_Comm_free(&duplicate);
}

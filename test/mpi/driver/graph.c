#include "graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "case.h"
#include "random.h"

enum { MAX_DIMS = 8 };

static thread_local int handled_error = MPI_SUCCESS;

static void record_error(MPI_Comm *, int *code, ...)
{
    MPI_Error_class(*code, &handled_error);
}

int take_handled_error(void)
{
    int error = handled_error;
    handled_error = MPI_SUCCESS;
    return error;
}

MPI_Info create_algorithm_info(const char *key)
{
    MPI_Info info = MPI_INFO_NULL;
    if (!option_is(key, "")) {
        MPI_Info_create(&info);
        MPI_Info_set(info, "cartneigh_algorithm", get_option(key));
    }
    return info;
}

void free_algorithm_info(MPI_Info *info)
{
    if (MPI_INFO_NULL != *info) {
        MPI_Info_free(info);
    }
}

static void read_neighbors(const char *key, int rank, struct neighbors *list)
{
    list->degree = get_option_ints(key, rank, list->ranks, MAX_DEGREE);
    for (int i = 0; i < list->degree; ++i) {
        if (list->ranks[i] < 0) {
            list->ranks[i] = MPI_PROC_NULL;
        }
    }
}

static const int *fill_weights(int buffer[MAX_DEGREE])
{
    int weight = get_option_int("weight");
    for (int i = 0; i < MAX_DEGREE; ++i) {
        buffer[i] = weight;
    }
    return weight > 0 ? buffer : MPI_UNWEIGHTED;
}

static MPI_Comm create_cart(MPI_Comm parent)
{
    int dims[MAX_DIMS] = {}, periods[MAX_DIMS] = {};
    int ndims = get_option_ints("dims", 0, dims, MAX_DIMS);
    get_option_ints("periods", 0, periods, MAX_DIMS);
    MPI_Comm comm;
    MPI_Cart_create(parent, ndims, dims, periods, get_option_int("reorder"), &comm);
    return comm;
}

static MPI_Comm create_cart_sub(MPI_Comm parent)
{
    int remain[MAX_DIMS] = {};
    get_option_ints("remain", 0, remain, MAX_DIMS);
    MPI_Comm comm = MPI_COMM_NULL, full_grid = create_cart(parent);
    if (MPI_COMM_NULL != full_grid) {
        MPI_Cart_sub(full_grid, remain, &comm);
        MPI_Comm_free(&full_grid);
    }
    return comm;
}

static MPI_Comm create_graph(MPI_Comm parent)
{
    int nodes = count_option_groups("out"), total = 0;
    int *index = allocate(nodes, sizeof(int));
    int *edges = allocate(nodes, MAX_DEGREE * sizeof(int));
    for (int node = 0; node < nodes; ++node) {
        total += get_option_ints("out", node, edges + total, MAX_DEGREE);
        index[node] = total;
    }
    MPI_Comm comm;
    MPI_Graph_create(parent, nodes, index, edges, get_option_int("reorder"), &comm);
    free(index);
    free(edges);
    return comm;
}

static MPI_Comm create_dist_graph(MPI_Comm parent, int rank)
{
    MPI_Comm comm;
    MPI_Info info = create_algorithm_info("algorithm");
    int buffer[MAX_DEGREE], reorder = get_option_int("reorder");
    struct neighbors in, out;
    if (option_is("create", "adjacent")) {
        read_neighbors("in", rank, &in);
        read_neighbors("out", rank, &out);
        MPI_Dist_graph_create_adjacent(parent, in.degree, in.ranks, fill_weights(buffer),
                                       out.degree, out.ranks, fill_weights(buffer), info, reorder,
                                       &comm);
    } else {
        /* Any rank may specify any edge, so each specifies those of the next rank. */
        int source = (rank + 1) % count_option_groups("out");
        read_neighbors("out", source, &out);
        MPI_Dist_graph_create(parent, 1, &source, &out.degree, out.ranks, fill_weights(buffer),
                              info, reorder, &comm);
    }
    free_algorithm_info(&info);
    return comm;
}

static MPI_Comm replace_with_duplicate(MPI_Comm original)
{
    MPI_Comm comm;
    if (option_is("copy", "dup")) {
        MPI_Comm_dup(original, &comm);
    } else if (option_is("copy", "idup")) {
        MPI_Request request;
        MPI_Comm_idup(original, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        return original;
    }
    MPI_Comm_free(&original);
    return comm;
}

static void assign_edge_ids(struct neighbors *list)
{
    for (int i = 0; i < list->degree; ++i) {
        list->edge_ids[i] = 0;
        for (int j = 0; j < i; ++j) {
            list->edge_ids[i] += list->ranks[j] == list->ranks[i];
        }
    }
}

static void query_neighbors(struct graph *graph, int kind)
{
    struct neighbors *in = &graph->in, *out = &graph->out;
    if (MPI_CART == kind) {
        int ndims;
        MPI_Cartdim_get(graph->comm, &ndims);
        for (int d = 0; d < ndims; ++d) {
            MPI_Cart_shift(graph->comm, d, 1, &out->ranks[2 * d], &out->ranks[2 * d + 1]);
        }
        out->degree = 2 * ndims;
        *in = *out;
        for (int slot = 0; slot < out->degree; ++slot) {
            out->edge_ids[slot] = slot;
            in->edge_ids[slot] = slot ^ 1;
        }
        return;
    }
    if (MPI_GRAPH == kind) {
        MPI_Graph_neighbors_count(graph->comm, graph->rank, &out->degree);
        MPI_Graph_neighbors(graph->comm, graph->rank, MAX_DEGREE, out->ranks);
        *in = *out;
    } else {
        int weighted, ignored[MAX_DEGREE];
        MPI_Dist_graph_neighbors_count(graph->comm, &in->degree, &out->degree, &weighted);
        MPI_Dist_graph_neighbors(graph->comm, in->degree, in->ranks, ignored, out->degree,
                                 out->ranks, ignored);
    }
    assign_edge_ids(in);
    assign_edge_ids(out);
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *) a - *(const int *) b;
}

static void check_neighbors(const char *key, int parent_rank, struct neighbors queried)
{
    struct neighbors specified;
    read_neighbors(key, parent_rank, &specified);
    if (option_is("create", "distributed")) {
        qsort(specified.ranks, specified.degree, sizeof(int), compare_ints);
        qsort(queried.ranks, queried.degree, sizeof(int), compare_ints);
    }
    if (specified.degree != queried.degree
        || 0 != memcmp(specified.ranks, queried.ranks, specified.degree * sizeof(int))) {
        fail("rank %d: the queried %s-neighbors differ from the given ones", parent_rank, key);
    }
}

static void check_queries(struct graph *graph, int kind, int parent_rank)
{
    int reported;
    MPI_Topo_test(graph->comm, &reported);
    if (reported != kind) {
        die("MPI_Topo_test returned an unexpected kind", graph->name);
    }
    query_neighbors(graph, kind);
    if (graph->rank != parent_rank && !option_is("create", "cart_sub")) {
        /* If reordering is allowed, the exchanges verify that the queries return new ranks. */
        if (!option_is("create", "distributed") || !get_option_int("reorder")) {
            fail("rank %d was renumbered to %d", parent_rank, graph->rank);
        }
        return;
    }
    int comparison = MPI_CONGRUENT;
    if (option_is("create", "distributed") && get_option_int("reorder")) {
        MPI_Comm_compare(graph->comm, world, &comparison);
    }
    if (MPI_SIMILAR != comparison) {
        check_neighbors("in", parent_rank, graph->in);
        check_neighbors("out", parent_rank, graph->out);
    }
}

MPI_Comm parent_create(void)
{
    int rank, ranks = get_option_int("ranks");
    MPI_Comm_rank(world, &rank);
    MPI_Comm plain;
    MPI_Comm_split(world, 0 == ranks || rank < ranks ? 0 : MPI_UNDEFINED, rank, &plain);
    if (MPI_COMM_NULL == plain || !option_is("parent", "cart")) {
        return plain;
    }
    MPI_Comm cart = create_cart(plain);
    MPI_Comm_free(&plain);
    return cart;
}

struct graph *graph_create(MPI_Comm parent, const char *suffix)
{
    int parent_rank, kind = MPI_CART;
    MPI_Comm_rank(parent, &parent_rank);
    MPI_Comm comm;
    if (option_is("create", "cart")) {
        comm = create_cart(parent);
    } else if (option_is("create", "cart_sub")) {
        comm = create_cart_sub(parent);
    } else if (option_is("create", "graph")) {
        comm = create_graph(parent);
        kind = MPI_GRAPH;
    } else {
        comm = create_dist_graph(parent, parent_rank);
        kind = MPI_DIST_GRAPH;
    }
    if ((MPI_COMM_NULL != comm) != (parent_rank < count_option_groups("out"))) {
        die("MPI_COMM_NULL was returned on an unexpected set of ranks", get_option("name"));
    }
    if (MPI_COMM_NULL == comm) {
        return NULL;
    }

    struct graph *graph = allocate(1, sizeof(*graph));
    graph->comm = replace_with_duplicate(comm);
    snprintf(graph->name, sizeof(graph->name), "%s/%s", get_option("name"), suffix);
    MPI_Comm_set_name(graph->comm, graph->name);
    graph->seed = get_option_int("seed");
    for (const char *cursor = graph->name; '\0' != *cursor; ++cursor) {
        graph->seed = mix(graph->seed, *cursor);
    }
    MPI_Comm_rank(graph->comm, &graph->rank);
    MPI_Comm_size(graph->comm, &graph->size);
    check_queries(graph, kind, parent_rank);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record_error, &handler);
    MPI_Comm_set_errhandler(graph->comm, handler);
    MPI_Errhandler_free(&handler);
    return graph;
}

struct graph *graph_adopt(const struct graph *original, MPI_Comm comm)
{
    struct graph *graph = allocate(1, sizeof(*graph));
    *graph = *original;
    graph->comm = comm;
    graph->seed = mix(original->seed, 1);
    snprintf(graph->name, sizeof(graph->name), "%.56s/copy", original->name);
    MPI_Comm_set_name(comm, graph->name);
    return graph;
}

void graph_free(struct graph *graph)
{
    if (NULL != graph && MPI_COMM_NULL != graph->comm && !get_option_int("keep")) {
        MPI_Comm_free(&graph->comm);
    }
    free(graph);
}

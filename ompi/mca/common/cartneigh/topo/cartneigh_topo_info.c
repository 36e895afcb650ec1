/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil_detect.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_datatype.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "ompi/mca/topo/base/base.h"
#include "ompi/op/op.h"
#include "opal/util/minmax.h"

#include <stdatomic.h>

static atomic_int last_call_count;

static void construct_topo_module(cartneigh_topo_module_t *topology)
{
    memset(&topology->super.topo, 0, sizeof(topology->super.topo));
    topology->topo_info = (cartneigh_topo_info_t) {};
    topology->is_placeholder = false;
}

static void destruct_topo_module(cartneigh_topo_module_t *topology)
{
    free(topology->topo_info.stencil.offsets.data);
    free(topology->topo_info.grid);
    cartneigh_schedule_set_fini(&topology->topo_info.schedules);
}

OBJ_CLASS_INSTANCE(cartneigh_topo_module_t, mca_topo_base_module_t, construct_topo_module,
                   destruct_topo_module);

const cartneigh_topo_info_t *cartneigh_comm_get_topo_info(const ompi_communicator_t *comm)
{
    static const cartneigh_topo_info_t empty_info = {};
    return OBJ_CLASS(cartneigh_topo_module_t) == cartneigh_comm_get_topology(comm)->super.obj_class
               ? &((const cartneigh_topo_module_t *) cartneigh_comm_get_topology(comm))->topo_info
               : &empty_info;
}

bool cartneigh_comm_get_weighted_stencil(const ompi_communicator_t *comm,
                                         cartneigh_weighted_stencil_t *weighted_stencil)
{
    if (NULL != cartneigh_comm_get_topology(comm)
        && OMPI_COMM_CART == cartneigh_comm_get_topology(comm)->type) {
        const mca_topo_base_comm_cart_t *cart = cartneigh_comm_get_topology(comm)->mtc.cart;
        *weighted_stencil = (cartneigh_weighted_stencil_t) {
            {cart->ndims, cart->dims, cart->periods}, .offset_count = cart->ndims};
        return true;
    }
    const cartneigh_topo_info_t *topo_info
        = NULL == cartneigh_comm_get_topology(comm) ? NULL : cartneigh_comm_get_topo_info(comm);
    if (NULL == topo_info || NULL == topo_info->grid) {
        return false;
    }
    *weighted_stencil = (cartneigh_weighted_stencil_t) {
        {topo_info->ndims, topo_info->grid, topo_info->grid + topo_info->ndims},
        .offset_count = topo_info->ndims};
    return true;
}

bool cartneigh_comm_is_on_one_node(const ompi_communicator_t *comm)
{
    int rank = 0;
    while (rank < ompi_comm_size(comm) && cartneigh_is_rank_local(comm, rank)) {
        rank++;
    }
    return rank == ompi_comm_size(comm);
}

static bool init_cartesian_adjacency(ompi_communicator_t *comm, cartneigh_adjacency_t *adjacency)
{
    const int degree = 2 * cartneigh_comm_get_topology(comm)->mtc.cart->ndims;
    int *peers = malloc(((size_t) degree + 1) * sizeof(int));
    for (int i = 0; NULL != peers && i < degree; i += 2) {
        mca_topo_base_cart_shift(comm, i / 2, 1, &peers[i], &peers[i + 1]);
    }
    const bool ok
        = NULL != peers && cartneigh_adjacency_init(adjacency, degree, peers, degree, peers, true);
    free(peers);
    return ok;
}

int cartneigh_comm_get_adjacency(ompi_communicator_t *comm, cartneigh_adjacency_t *adjacency)
{
    const int rank = ompi_comm_rank(comm);
    bool ok;
    *adjacency = (cartneigh_adjacency_t) {.rank = rank,
                                          .comm_size = ompi_comm_size(comm),
                                          .is_local = cartneigh_is_rank_local,
                                          .context = comm};
    /* Test the type: another component's communicator also inherits its parent's topology flag. */
    if (OMPI_COMM_CART == cartneigh_comm_get_topology(comm)->type) {
        ok = init_cartesian_adjacency(comm, adjacency);
    } else if (OMPI_COMM_GRAPH == cartneigh_comm_get_topology(comm)->type) {
        const mca_topo_base_comm_graph_t *graph = cartneigh_comm_get_topology(comm)->mtc.graph;
        const int first_edge = 0 == rank ? 0 : graph->index[rank - 1];
        const int degree = graph->index[rank] - first_edge;
        ok = cartneigh_adjacency_init(adjacency, degree, graph->edges + first_edge, degree,
                                      graph->edges + first_edge, false);
    } else {
        const mca_topo_base_comm_dist_graph_t *graph
            = cartneigh_comm_get_topology(comm)->mtc.dist_graph;
        ok = cartneigh_adjacency_init(adjacency, graph->indegree, graph->in, graph->outdegree,
                                      graph->out, false);
    }
    return ok ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

/** The communicator for the reductions that analyze a new communicator. */
typedef struct {
    ompi_communicator_t *comm;
    /**
     * True only on the parent, where a nonblocking call could be mismatched with those of an
     * MPI_Comm_idup. On the new communicator, a blocking call would make coll/han create its
     * subcommunicators.
     */
    bool is_blocking;
} reduction_comm_t;

static int allreduce_in_place(reduction_comm_t reduction_comm, void *values, size_t count,
                              ompi_datatype_t *type, ompi_op_t *op)
{
    return cartneigh_comm_allreduce(reduction_comm.comm, values, (cartneigh_count_t) count, type,
                                    op, reduction_comm.is_blocking);
}

const cartneigh_stencil_bounds_t *cartneigh_comm_get_grid(const ompi_communicator_t *comm,
                                                          cartneigh_stencil_bounds_t *grid)
{
    if (NULL == cartneigh_comm_get_topology(comm)
        || OMPI_COMM_CART != cartneigh_comm_get_topology(comm)->type) {
        return NULL;
    }
    const mca_topo_base_comm_cart_t *cart = cartneigh_comm_get_topology(comm)->mtc.cart;
    const bool fits = cartneigh_stencil_bounds_init(
        grid, (cartneigh_grid_t) {cart->ndims, cart->dims, cart->periods});
    return fits ? grid : NULL;
}

static int detect_stencil(reduction_comm_t reduction_comm, const cartneigh_adjacency_t *adjacency,
                          const cartneigh_stencil_candidates_t *candidates,
                          cartneigh_stencil_t *stencil)
{
    const size_t bytes = cartneigh_stencil_detect_get_bitmap_size(candidates);
    if (0 == bytes) {
        return OMPI_SUCCESS;
    }
    unsigned char *offset_bitmap = calloc(bytes, 1);
    if (NULL == offset_bitmap) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    cartneigh_stencil_detect_mark_offsets(adjacency, candidates, offset_bitmap);
    int rc = allreduce_in_place(reduction_comm, offset_bitmap, bytes, MPI_BYTE, MPI_BOR);
    if (OMPI_SUCCESS == rc
        && !cartneigh_stencil_detect_finish(candidates, offset_bitmap, stencil)) {
        rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
    free(offset_bitmap);
    return rc;
}

/** Hash the edge from `source` to `target` with the SplitMix64 finalizer. */
static uint64_t hash_edge(int source, int target)
{
    uint64_t hash = ((uint64_t) source << 32 | (uint64_t) target) + 1;

    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111ebU;
    return hash ^ hash >> 31;
}

/** Sources add an edge's hash and targets subtract it, so the sum is 0 if both list every edge. */
static uint64_t sum_edge_hashes(const cartneigh_adjacency_t *adjacency)
{
    uint64_t sum = 0;

    for (int b = 0; b < adjacency->out.bundle_count; b++) {
        sum += (uint64_t) adjacency->out.bundles[b].edge_count
               * hash_edge(adjacency->rank, adjacency->out.bundles[b].peer);
    }
    for (int b = 0; b < adjacency->in.bundle_count; b++) {
        sum -= (uint64_t) adjacency->in.bundles[b].edge_count
               * hash_edge(adjacency->in.bundles[b].peer, adjacency->rank);
    }
    return sum;
}

/** What the ranks agree on: the maximum of each member. None is negative. */
typedef struct {
    int is_asymmetric, has_sinks, has_null_neighbors, forced_algorithm, is_reported;
    cartneigh_graph_summary_t graph;
    cartneigh_stencil_candidates_t candidates; /**< last, as it may be omitted */
} summary_t;

/* Marks a word that is summed in its other bits, so that the vector may be split anywhere. */
#define SUM_FLAG (UINT64_C(1) << 63)

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI_User_function
static void reduce_max_or_sum(void *input, void *output, int *count, MPI_Datatype *)
{
    const uint64_t *from = input;
    uint64_t *into = output;

    for (int i = 0; i < *count; i++) {
        into[i] = 0 != (into[i] & SUM_FLAG) ? SUM_FLAG | (from[i] + into[i])
                                            : opal_max(from[i], into[i]);
    }
}

/**
 * Reduce the first `bytes` of `summary` and `edge_sum` together: each reduction adds a fifth to a
 * creation's time.
 */
static int reduce_summary(reduction_comm_t reduction_comm, summary_t *summary, size_t bytes,
                          uint64_t edge_sum, bool *has_unmatched_edges)
{
    enum { MAX_INT_COUNT = sizeof(summary_t) / sizeof(int) };
    const size_t int_count = bytes / sizeof(int);
    ompi_op_t *op = cartneigh_op_create(reduce_max_or_sum);
    uint64_t words[1 + MAX_INT_COUNT] = {SUM_FLAG | edge_sum};
    int values[MAX_INT_COUNT];

    if (NULL == op) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    memcpy(values, summary, bytes);
    for (size_t i = 0; i < int_count; i++) {
        words[1 + i] = (uint64_t) values[i];
    }
    const int rc = allreduce_in_place(reduction_comm, words, 1 + int_count, MPI_UINT64_T, op);
    OBJ_RELEASE(op);
    for (size_t i = 0; i < int_count; i++) {
        values[i] = (int) words[1 + i];
    }
    memcpy(summary, values, bytes);
    *has_unmatched_edges = SUM_FLAG != words[0];
    return rc;
}

cartneigh_algorithm_t cartneigh_info_get_algorithm(opal_info_t *info,
                                                   cartneigh_algorithm_t default_algorithm)
{
    return (cartneigh_algorithm_t) cartneigh_info_get_choice(
        info, "cartneigh_algorithm", cartneigh_algorithm_names, (int) default_algorithm);
}

void cartneigh_topo_info_record_lifetime(uint64_t call_count)
{
    last_call_count = call_count < INT_MAX ? (int) call_count : INT_MAX;
}

static void get_candidates(const ompi_communicator_t *parent,
                           const cartneigh_adjacency_t *adjacency,
                           cartneigh_stencil_candidates_t *candidates)
{
    cartneigh_stencil_bounds_t grid;

    cartneigh_stencil_detect_get_candidates(adjacency,
                                            ompi_comm_size(parent) == adjacency->comm_size
                                                ? cartneigh_comm_get_grid(parent, &grid)
                                                : NULL,
                                            candidates);
}

static int reduce_candidates(const ompi_communicator_t *parent, reduction_comm_t reduction_comm,
                             const cartneigh_adjacency_t *adjacency,
                             cartneigh_stencil_candidates_t *candidates)
{
    get_candidates(parent, adjacency, candidates);
    return allreduce_in_place(reduction_comm, candidates, sizeof(*candidates) / sizeof(int),
                              MPI_INT, MPI_MAX);
}

int cartneigh_comm_detect_stencil(ompi_communicator_t *comm, const cartneigh_adjacency_t *adjacency,
                                  cartneigh_stencil_t *stencil)
{
    const reduction_comm_t reduction_comm = {comm, true};
    cartneigh_stencil_candidates_t candidates;
    const int rc = reduce_candidates(comm, reduction_comm, adjacency, &candidates);

    return OMPI_SUCCESS == rc ? detect_stencil(reduction_comm, adjacency, &candidates, stencil)
                              : rc;
}

static int analyze_graph(ompi_communicator_t *comm, ompi_communicator_t *parent,
                         reduction_comm_t reduction_comm, opal_info_t *info,
                         const cartneigh_adjacency_t *adjacency, cartneigh_topo_info_t *topo_info)
{
    const bool is_on_one_node = cartneigh_comm_is_on_one_node(comm);
    summary_t summary = {
        .is_asymmetric = cartneigh_adjacency_is_asymmetric(adjacency),
        .has_sinks = adjacency->in.bundle_count > 0 && 0 == adjacency->out.bundle_count,
        .has_null_neighbors = adjacency->in.edge_count < adjacency->in.degree
                              || adjacency->out.edge_count < adjacency->out.degree,
        .forced_algorithm = (int) cartneigh_info_get_algorithm(info, cartneigh_settings.algorithm),
        .is_reported = cartneigh_report_is_enabled(0),
        .graph = cartneigh_graph_summary_create(adjacency, cartneigh_settings.friend_threshold,
                                                last_call_count)};
    /* One node rarely needs the candidates, and without them the reduction takes the fast path. */
    if (!is_on_one_node) {
        get_candidates(parent, adjacency, &summary.candidates);
    }
    int rc = reduce_summary(reduction_comm, &summary,
                            is_on_one_node ? offsetof(summary_t, candidates) : sizeof(summary),
                            sum_edge_hashes(adjacency), &topo_info->has_unmatched_edges);
    topo_info->is_analyzed = true;
    topo_info->graph = summary.graph;
    topo_info->one_way = summary.is_asymmetric;
    /* Graphs with sinks use the fallback component, but that crashes on MPI_PROC_NULL. */
    topo_info->has_sinks = summary.has_sinks && !summary.has_null_neighbors;
    topo_info->forced = (cartneigh_algorithm_t) summary.forced_algorithm;

    /* Within one node, a stencil uses shared memory like any other graph. */
    const bool is_stencil_usable
        = is_on_one_node ? CARTNEIGH_ALGORITHM_STENCIL == topo_info->forced
                         : CARTNEIGH_ALGORITHM_AUTO != topo_info->forced
                               || cartneigh_stencil_detect_may_save_messages(&summary.candidates);
    const bool detects_stencil = is_stencil_usable || summary.is_reported;
    if (OMPI_SUCCESS == rc && detects_stencil && is_on_one_node) {
        rc = reduce_candidates(parent, reduction_comm, adjacency, &summary.candidates);
    }
    if (OMPI_SUCCESS == rc && detects_stencil) {
        rc = detect_stencil(reduction_comm, adjacency, &summary.candidates, &topo_info->stencil);
    }
    CARTNEIGH_LOG(CARTNEIGH_LOG_DECISION, comm, "graph analysis: %d stencil offsets%s%s",
                  topo_info->stencil.offsets.count,
                  detects_stencil ? "" : " (detection skipped, as no stencil would save messages)",
                  topo_info->has_unmatched_edges ? "; only one end lists some edge" : "");
    if (OMPI_SUCCESS == rc && is_stencil_usable && topo_info->stencil.offsets.count > 0
        && !cartneigh_schedule_set_init_stencil(&topo_info->schedules, &topo_info->stencil, NULL,
                                                adjacency)) {
        rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
    return rc;
}

int cartneigh_topo_info_analyze(ompi_communicator_t *comm, ompi_communicator_t *parent,
                                opal_info_t *info, bool reduces_on_parent)
{
    const bool uses_parent = reduces_on_parent && ompi_comm_size(parent) == ompi_comm_size(comm);
    const reduction_comm_t reduction_comm = {uses_parent ? parent : comm, uses_parent};
    cartneigh_adjacency_t adjacency;
    int rc = cartneigh_comm_get_adjacency(comm, &adjacency);
    if (OMPI_SUCCESS == rc) {
        rc = analyze_graph(
            comm, parent, reduction_comm, info, &adjacency,
            &((cartneigh_topo_module_t *) cartneigh_comm_get_topology(comm))->topo_info);
    }
    cartneigh_adjacency_fini(&adjacency);
    return rc;
}

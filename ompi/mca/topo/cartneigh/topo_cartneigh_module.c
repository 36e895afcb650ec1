/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/topo/cartneigh/topo_cartneigh.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_graph_reorder.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"
#include "ompi/mca/topo/base/base.h"

#include <stdlib.h>
#include <string.h>

/** Replace the topology that the new `comm` inherited from its parent, if any, with `module`. */
static void attach_module(mca_topo_base_module_t *module, int reorder, ompi_communicator_t *comm)
{
    cartneigh_comm_set_dist_graph(comm, module);
    module->reorder = reorder;
}

/** Analyze `*comm` if `rc`, the result of attaching its graph, is success. Frees it on failure. */
static int finish_creation(int rc, ompi_communicator_t *parent, opal_info_t *info,
                           ompi_communicator_t **comm)
{
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_topo_info_analyze(*comm, parent, info,
                                         cartneigh_is_coll_component_available("nodeaware"));
    }
    if (OMPI_SUCCESS != rc) {
        ompi_comm_free(comm);
    }
    return rc;
}

static bool copy_int_array(int **copy, const int *array, int count)
{
    if (0 == count || MPI_UNWEIGHTED == array) {
        return true;
    }
    *copy = malloc((size_t) count * sizeof(int));
    return NULL != *copy && NULL != memcpy(*copy, array, (size_t) count * sizeof(int));
}

/** Only MPI_Comm_dup and its variants may copy attributes. */
static int duplicate_without_attributes(ompi_communicator_t *parent, opal_info_t *info,
                                        ompi_communicator_t **comm)
{
    const int rc = ompi_comm_create_w_info(parent, cartneigh_comm_get_group(parent), info, comm);

    if (OMPI_SUCCESS == rc) {
        ompi_comm_assert_subscribe(*comm, OMPI_COMM_ASSERT_LAZY_BARRIER);
        ompi_comm_assert_subscribe(*comm, OMPI_COMM_ASSERT_ACTIVE_POLL);
    }
    return rc;
}

/** Store a copy of `vertex` in `module`. @return false if allocation fails. */
static bool store_vertex(mca_topo_base_module_t *module, const cartneigh_vertex_t *vertex)
{
    const cartneigh_neighbor_list_t *in = &vertex->in, *out = &vertex->out;
    mca_topo_base_comm_dist_graph_t *graph = OBJ_NEW(mca_topo_base_comm_dist_graph_2_2_0_t);
    const bool ok = NULL != graph && copy_int_array(&graph->in, in->ranks, in->degree)
                    && copy_int_array(&graph->inw, in->weights, in->degree)
                    && copy_int_array(&graph->out, out->ranks, out->degree)
                    && copy_int_array(&graph->outw, out->weights, out->degree);
    module->mtc.dist_graph = graph;
    if (ok) {
        graph->indegree = in->degree;
        graph->outdegree = out->degree;
        graph->weighted = MPI_UNWEIGHTED != in->weights || MPI_UNWEIGHTED != out->weights;
    }
    return ok;
}

static int create_dist_graph_adjacent(mca_topo_base_module_t *module, ompi_communicator_t *parent,
                                      int indegree, const int sources[], const int source_weights[],
                                      int outdegree, const int targets[],
                                      const int target_weights[], opal_info_t *info, int reorder,
                                      ompi_communicator_t **comm)
{
    cartneigh_vertex_t vertex
        = {.in = {indegree, sources, source_weights}, .out = {outdegree, targets, target_weights}};
    ompi_communicator_t *reordered_comm = parent;
    int rc = cartneigh_topo_module_is_placeholder(module) ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;

    if (OMPI_SUCCESS == rc && reorder && mca_topo_cartneigh_reorder) {
        /* A component list without treematch also excludes its library. */
        rc = cartneigh_reorder_graph(
            parent, cartneigh_is_component_open(&ompi_topo_base_framework, "treematch"), &vertex,
            &reordered_comm);
    }
    if (OMPI_SUCCESS == rc) {
        rc = duplicate_without_attributes(reordered_comm, info, comm);
    }
    if (OMPI_SUCCESS == rc) {
        attach_module(module, reorder, *comm);
        rc = finish_creation(store_vertex(module, &vertex) ? OMPI_SUCCESS
                                                           : OMPI_ERR_OUT_OF_RESOURCE,
                             parent, info, comm);
    } else {
        OBJ_RELEASE(module);
    }
    if (reordered_comm != parent) {
        ompi_comm_free(&reordered_comm);
    }
    free(vertex.storage);
    return rc;
}

/** @return The fallback component's dist_graph_create, if it has its own (treematch), or NULL. */
static mca_topo_base_module_dist_graph_create_fn_t
find_fallback_create(const ompi_communicator_t *parent)
{
    mca_topo_base_module_dist_graph_create_fn_t best_create = NULL;
    mca_base_component_list_item_t *item;
    int best_priority = -1;
    OPAL_LIST_FOREACH (item, &ompi_topo_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        const mca_topo_base_component_t *component
            = (mca_topo_base_component_t *) item->cli_component;
        int priority = -1;
        mca_topo_base_module_t *module
            = component == &mca_topo_cartneigh_component
                  ? NULL
                  : component->topoc_query(parent, NULL, &priority, OMPI_COMM_DIST_GRAPH);
        if (NULL != module && priority > best_priority) {
            best_priority = priority;
            best_create = module->topo.dist_graph.dist_graph_create;
        }
        if (NULL != module) {
            OBJ_RELEASE(module);
        }
    }
    return best_create;
}

/*
 * The edges are distributed on a new communicator. The tags of that exchange are in the range that
 * the parent's nonblocking collectives use, so on the parent, where treematch runs it, it can hang.
 */
static int create_dist_graph(mca_topo_base_module_t *module, ompi_communicator_t *parent, int count,
                             const int sources[], const int degrees[], const int targets[],
                             const int weights[], opal_info_t *info, int reorder,
                             ompi_communicator_t **comm)
{
    const mca_topo_base_module_dist_graph_create_fn_t fallback_create
        = reorder ? find_fallback_create(parent) : NULL;
    ompi_communicator_t *new_comm;
    int rc = cartneigh_topo_module_is_placeholder(module)
                 ? OMPI_ERR_OUT_OF_RESOURCE
                 : duplicate_without_attributes(parent, info, &new_comm);
    if (OMPI_SUCCESS != rc) {
        OBJ_RELEASE(module);
        return rc;
    }
    if (NULL != fallback_create) {
        rc = fallback_create(module, new_comm, count, sources, degrees, targets, weights, info,
                             reorder, comm);
        ompi_comm_free(&new_comm);
        return OMPI_SUCCESS == rc ? finish_creation(rc, parent, info, comm) : rc;
    }
    *comm = new_comm;
    attach_module(module, reorder, new_comm);
    rc = mca_topo_base_dist_graph_distribute(module, new_comm, count, sources, degrees, targets,
                                             weights, &module->mtc.dist_graph);
    return finish_creation(rc, parent, info, comm);
}

static int create_graph(mca_topo_base_module_t *module, ompi_communicator_t *parent, int node_count,
                        const int *index, const int *edges, bool reorder,
                        ompi_communicator_t **comm)
{
    const int rc
        = cartneigh_topo_module_is_placeholder(module)
              ? OMPI_ERR_OUT_OF_RESOURCE
              : mca_topo_base_graph_create(module, parent, node_count, index, edges, reorder, comm);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    if (MPI_COMM_NULL == *comm) {
        OBJ_RELEASE(module);
        return OMPI_SUCCESS;
    }
    /* After an error the binding releases the module, and so does freeing the communicator. */
    OBJ_RETAIN(module);
    const int analysis_rc = finish_creation(rc, parent, NULL, comm);
    if (OMPI_SUCCESS == analysis_rc) {
        OBJ_RELEASE(module);
    }
    return analysis_rc;
}

static int create_cart(mca_topo_base_module_t *module, ompi_communicator_t *parent, int ndims,
                       const int *dims, const int *periods, bool reorder,
                       ompi_communicator_t **comm)
{
    const cartneigh_weighted_stencil_t weighted_stencil
        = {{ndims, dims, periods}, .offset_count = ndims};
    ompi_communicator_t *reordered_comm = parent;
    if (cartneigh_topo_module_is_placeholder(module)) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    /* mca_topo_base_cart_create() rejects a grid that is larger than the communicator. */
    int rc = reorder && cartneigh_grid_fits(weighted_stencil.grid, ompi_comm_size(parent))
                 ? cartneigh_reorder_by_hardware(parent, &weighted_stencil, CARTNEIGH_ALL_HW_LEVELS,
                                                 &reordered_comm)
                 : OMPI_SUCCESS;
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    rc = mca_topo_base_cart_create(module, reordered_comm, ndims, dims, periods, reorder, comm);
    if (OMPI_SUCCESS == rc && MPI_COMM_NULL == *comm) {
        OBJ_RELEASE(module);
    }
    if (reordered_comm != parent) {
        ompi_comm_free(&reordered_comm);
    }
    return rc;
}

/** The functions of the three topology types share a union, so each has its own placeholder. */
static mca_topo_base_module_t *get_placeholder_module(uint32_t type)
{
    static cartneigh_topo_module_t cart, graph, dist_graph;
    cartneigh_topo_module_t *topology
        = cartneigh_retain_placeholder_module(OMPI_COMM_CART == type    ? &cart
                                              : OMPI_COMM_GRAPH == type ? &graph
                                                                        : &dist_graph,
                                              OBJ_CLASS(cartneigh_topo_module_t));
    topology->is_placeholder = true;
    return &topology->super;
}

mca_topo_base_module_t *mca_topo_cartneigh_module_new(uint32_t type)
{
    mca_topo_base_module_t *module = (mca_topo_base_module_t *) OBJ_NEW(cartneigh_topo_module_t);
    if (NULL == module) {
        module = get_placeholder_module(type);
    }
    module->type = type;
    if (OMPI_COMM_CART == type) {
        module->topo.cart.cart_create = create_cart;
    } else if (OMPI_COMM_GRAPH == type) {
        module->topo.graph.graph_create = create_graph;
    } else {
        module->topo.dist_graph.dist_graph_create = create_dist_graph;
        module->topo.dist_graph.dist_graph_create_adjacent = create_dist_graph_adjacent;
    }
    return module;
}

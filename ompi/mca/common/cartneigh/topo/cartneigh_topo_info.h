/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Topology properties that all ranks agree on at communicator creation. They are immutable,
 * and duplicates of the communicator share them.
 */

#ifndef CARTNEIGH_TOPO_INFO_H
#define CARTNEIGH_TOPO_INFO_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_weighted_stencil.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_setup.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_selection_timing.h"
#include "ompi/mca/topo/topo.h"

typedef struct {
    bool is_analyzed;
    bool one_way;   /**< some edge has no reverse edge */
    bool has_sinks; /**< some rank has sources but no target, and none has MPI_PROC_NULL */
    bool has_unmatched_edges; /**< only one end lists some edge, which is erroneous */
    cartneigh_algorithm_t forced;
    cartneigh_graph_summary_t graph;
    cartneigh_stencil_t stencil;        /**< has no offsets if there is none */
    cartneigh_schedule_set_t schedules; /**< the stencil's, unless they could never be used */
    int ndims, *grid; /**< if created from offsets: the dimensions, then the periods */
} cartneigh_topo_info_t;

/** The module of topo/cartneigh. */
typedef struct {
    mca_topo_base_module_t super;
    cartneigh_topo_info_t topo_info;
    bool is_placeholder;
} cartneigh_topo_module_t;

OMPI_DECLSPEC OBJ_CLASS_DECLARATION(cartneigh_topo_module_t);

/**
 * @return Whether `module`, of any topo component, is from cartneigh_retain_placeholder_module().
 *         Such a module must not be attached to a communicator.
 */
static inline bool cartneigh_topo_module_is_placeholder(const mca_topo_base_module_t *module)
{
    return OBJ_CLASS(cartneigh_topo_module_t) == module->super.obj_class
           && ((const cartneigh_topo_module_t *) module)->is_placeholder;
}

/**
 * Analyze a new graph communicator whose topo module is a cartneigh_topo_module_t. Collective.
 *
 * @param parent             The communicator that `comm` was created from.
 * @param info               The creation's info object, or NULL.
 * @param reduces_on_parent  Whether a blocking allreduce on `parent` is cheap, with no setup of
 *                           subcommunicators. The same on all ranks.
 * @return An Open MPI error code.
 */
OMPI_DECLSPEC int cartneigh_topo_info_analyze(ompi_communicator_t *comm,
                                              ompi_communicator_t *parent, opal_info_t *info,
                                              bool reduces_on_parent);

/**
 * Detect whether the `adjacency` of all ranks of `comm` forms a stencil, on the grid of `comm` if
 * that is Cartesian. Collective.
 *
 * @param[in,out] stencil  As for cartneigh_stencil_detect_finish().
 * @return An Open MPI error code.
 */
int cartneigh_comm_detect_stencil(ompi_communicator_t *comm, const cartneigh_adjacency_t *adjacency,
                                  cartneigh_stencil_t *stencil);

/**
 * Note that a communicator that lived long enough to select an algorithm has been freed after
 * `call_count` neighbor calls. Later graphs are expected to live as long. Thread-safe.
 */
void cartneigh_topo_info_record_lifetime(uint64_t call_count);

/**
 * Read the info key cartneigh_algorithm. An invalid value is reported.
 *
 * @param info  The info object, or NULL.
 * @return The forced algorithm, or `default_algorithm` if the key is missing or invalid.
 */
cartneigh_algorithm_t cartneigh_info_get_algorithm(opal_info_t *info,
                                                   cartneigh_algorithm_t default_algorithm);

/**
 * @return The properties of `comm`, which must have a topology and owns them. Never NULL: all zeros
 *         if another component created the topology.
 */
const cartneigh_topo_info_t *cartneigh_comm_get_topo_info(const ompi_communicator_t *comm);

/**
 * Read this rank's edges from the topology of `comm`, of any type. Does not communicate.
 *
 * @param[out] adjacency  The caller calls cartneigh_adjacency_fini(), also on failure.
 * @return OMPI_SUCCESS or OMPI_ERR_OUT_OF_RESOURCE.
 */
int cartneigh_comm_get_adjacency(ompi_communicator_t *comm, cartneigh_adjacency_t *adjacency);

/**
 * Store the grid of the Cartesian communicator `comm` in `grid`, without dimensions of size 1.
 *
 * @return `grid`; NULL if `comm` is not Cartesian or more than CARTNEIGH_MAX_DIMS dimensions
 *         remain.
 */
const cartneigh_stencil_bounds_t *cartneigh_comm_get_grid(const ompi_communicator_t *comm,
                                                          cartneigh_stencil_bounds_t *grid);

/**
 * Get the grid of `comm`, with the nearest-neighbor stencil.
 *
 * @param[out] weighted_stencil  Points into the topology of `comm`.
 * @return false unless `comm` is Cartesian or was created from offsets.
 */
OMPI_DECLSPEC bool
cartneigh_comm_get_weighted_stencil(const ompi_communicator_t *comm,
                                    cartneigh_weighted_stencil_t *weighted_stencil);

/** @return Whether all ranks of `comm` are known to be on this node. */
bool cartneigh_comm_is_on_one_node(const ompi_communicator_t *comm);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/topo/cartneigh_reorder.h"

#include "ompi/mca/coll/coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/topo/cartneigh_topo_info.h"

int cartneigh_get_own_hw_coords(ompi_communicator_t *comm, unsigned level_mask,
                                cartneigh_hw_coords_t *hw_coords)
{
    const cartneigh_domain_t domain = cartneigh_locality_get_own_domain();
    int first_local_rank = 0, level_count = 0;
    while (first_local_rank < ompi_comm_rank(comm)
           && !cartneigh_rank_has_local_flag(comm, first_local_rank)) {
        first_local_rank++;
    }
    /* Socket numbers are unique only within a node, so the node level is always included. */
    const int units[] = {first_local_rank, domain.socket, domain.numa};
    *hw_coords = (cartneigh_hw_coords_t) {};
    for (int i = 0; i < 3 && 0 != level_mask; i++) {
        if (0 == i || 0 != (level_mask & 1U << i)) {
            hw_coords->units[level_count++] = units[i];
        }
    }
    return level_count;
}

int cartneigh_gather_hw_layout(ompi_communicator_t *comm, cartneigh_hw_coords_t own_coords,
                               int level_count, cartneigh_hw_layout_t *hw_layout)
{
    const int size = ompi_comm_size(comm), int_count = sizeof(own_coords) / sizeof(int);
    own_coords.rank = ompi_comm_rank(comm);
    *hw_layout
        = (cartneigh_hw_layout_t) {size, level_count, malloc((size_t) size * sizeof(own_coords))};
    return NULL == hw_layout->coords
               ? OMPI_ERR_OUT_OF_RESOURCE
               : cartneigh_comm_allgather_ints(comm, &own_coords, int_count, hw_layout->coords);
}

int cartneigh_reorder_ranks(ompi_communicator_t *comm,
                            const cartneigh_weighted_stencil_t *weighted_stencil,
                            cartneigh_hw_layout_t *hw_layout, ompi_communicator_t **reordered_comm)
{
    const int rank = ompi_comm_rank(comm);
    cartneigh_rank_mapping_t mapping = {};
    int rc = OMPI_SUCCESS;
    *reordered_comm = comm;
    hw_layout->rank_count = cartneigh_grid_get_size(weighted_stencil->grid);
    if (!cartneigh_hw_layout_sort(hw_layout)
        || !cartneigh_rank_mapping_create(&mapping, weighted_stencil, hw_layout)) {
        rc = OMPI_ERR_OUT_OF_RESOURCE;
    } else if (!mapping.is_identity) {
        rc = ompi_comm_split(comm, 0,
                             rank < hw_layout->rank_count ? mapping.cell_of_rank[rank] : rank,
                             reordered_comm, false);
    }
    free(mapping.cell_of_rank);
    return rc;
}

int cartneigh_reorder_by_hardware(ompi_communicator_t *comm,
                                  const cartneigh_weighted_stencil_t *weighted_stencil,
                                  unsigned level_mask, ompi_communicator_t **reordered_comm)
{
    cartneigh_hw_coords_t own_coords;
    cartneigh_hw_layout_t hw_layout;
    const int level_count = cartneigh_get_own_hw_coords(comm, level_mask, &own_coords);
    int rc = cartneigh_gather_hw_layout(comm, own_coords, level_count, &hw_layout);
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_reorder_ranks(comm, weighted_stencil, &hw_layout, reordered_comm);
    }
    free(hw_layout.coords);
    return rc;
}

bool cartneigh_reorder_estimate_gain(ompi_communicator_t *comm, double *current_edge_count,
                                     double *reordered_edge_count)
{
    cartneigh_weighted_stencil_t weighted_stencil;
    cartneigh_node_map_t nodes;
    cartneigh_rank_mapping_t mapping = {};
    cartneigh_hw_layout_t hw_layout
        = {ompi_comm_size(comm), 1,
           calloc((size_t) ompi_comm_size(comm), sizeof(cartneigh_hw_coords_t))};
    bool is_known = true;
    is_known = cartneigh_locality_get_node_map(comm, &nodes, &is_known) && is_known
               && NULL != hw_layout.coords
               && cartneigh_comm_get_weighted_stencil(comm, &weighted_stencil);
    for (int i = 0; is_known && i < hw_layout.rank_count; i++) {
        hw_layout.coords[i]
            = (cartneigh_hw_coords_t) {{nodes.node_of_rank[nodes.ranks[i]]}, nodes.ranks[i]};
    }
    is_known = is_known && cartneigh_rank_mapping_create(&mapping, &weighted_stencil, &hw_layout);
    *current_edge_count = mapping.identity_cut.weights[0];
    *reordered_edge_count = mapping.cut.weights[0];
    free(mapping.cell_of_rank);
    free(hw_layout.coords);
    cartneigh_node_map_fini(&nodes);
    return is_known;
}

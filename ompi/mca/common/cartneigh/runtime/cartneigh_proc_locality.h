/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The node, socket and NUMA domain of a communicator's ranks.
 *
 * All results come from modex values that have a single publisher, so all ranks get the same ones.
 * The queries are thread-safe between cartneigh_locality_init() and cartneigh_locality_fini().
 */

#ifndef CARTNEIGH_PROC_LOCALITY_H
#define CARTNEIGH_PROC_LOCALITY_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_node_map.h"
#include "opal/mca/common/nodemem/common_nodemem.h"

/**
 * Publish this process's domain, namespaces and arena, and on process 0 the node map. Call it
 * before the modex fence; repeated calls do nothing. Aborts the job if the modex fails.
 */
void cartneigh_locality_publish(void);

/**
 * Fetch the node map and the values of this node's processes, after the modex fence. Aborts the job
 * if the modex fails.
 *
 * @param[out] nodemem_config  `peer_count` and `has_isolated_peer` are set.
 */
void cartneigh_locality_init(opal_common_nodemem_config_t *nodemem_config);

/** Free what cartneigh_locality_init() has allocated. */
void cartneigh_locality_fini(void);

/**
 * A cartneigh_is_local_fn_t. It is symmetric: two ranks get the same result about each other.
 *
 * @param comm  An ompi_communicator_t.
 * @return Whether `rank` is the caller, or is of the caller's job and known to be on its node.
 */
bool cartneigh_is_rank_local(const void *comm, int rank);

/**
 * Group the ranks of `comm` by node.
 *
 * @param[out] nodes       Ordered by their first ranks; the caller releases it, also on failure.
 * @param[out] are_known   false, on all ranks, if the ranks are of several jobs or their nodes are
 *                         unknown; then each rank counts as one node.
 * @return false if an allocation fails.
 */
bool cartneigh_locality_get_node_map(ompi_communicator_t *comm, cartneigh_node_map_t *nodes,
                                     bool *are_known);

/** @return The caller's domain, as for cartneigh_locality_get_domain(). Needs no initialization. */
cartneigh_domain_t cartneigh_locality_get_own_domain(void);

/**
 * Look up the hardware domain of a rank on this node.
 *
 * @param rank  A rank of `comm` for which cartneigh_is_rank_local() is true.
 * @return Its socket and NUMA domain, numbered from 1; 0 for each that is unknown.
 */
cartneigh_domain_t cartneigh_locality_get_domain(ompi_communicator_t *comm, int rank);

#endif

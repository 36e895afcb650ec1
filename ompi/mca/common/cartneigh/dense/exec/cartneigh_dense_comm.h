/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The per-communicator state of the dense collectives. */

#ifndef CARTNEIGH_DENSE_COMM_H
#define CARTNEIGH_DENSE_COMM_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_comm_creation.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_counters.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_spares.h"

#include <stdio.h>

typedef enum {
    CARTNEIGH_BLOCKING_CONTEXT,
    CARTNEIGH_NONBLOCKING_CONTEXT = CARTNEIGH_FIRST_WIDE_TAG_SET + 1,
    CARTNEIGH_DATA_TAG_SET = CARTNEIGH_FIRST_WIDE_TAG_SET, /**< see cartneigh_phases.h */

    /*
     * MPI_Comm_idup starts its reductions from the progress engine, so their order relative to the
     * user's calls differs between ranks. They therefore need a separate context.
     */
    CARTNEIGH_CREATION_CONTEXT = CARTNEIGH_NONBLOCKING_CONTEXT + 1,
    CARTNEIGH_SHARED_CONTEXT_COUNT /**< each persistent request also has its own context */
} cartneigh_dense_context_index_t;

typedef struct cartneigh_dense_comm_t {
    ompi_communicator_t *comm;
    cartneigh_cluster_t cluster;
    uint64_t shape_id; /**< of `cluster`; see cartneigh_template_cache.h */
    cartneigh_node_map_t nodes;
    cartneigh_tuning_t tuning;
    cartneigh_local_group_t local_group;

    bool has_unknown_nodes; /**< the node map is unavailable, so each rank counts as a node */

    /** The shared contexts, created on first use. */
    cartneigh_call_queue_t *queues[CARTNEIGH_SHARED_CONTEXT_COUNT];
    cartneigh_queue_group_t queue_group;
    cartneigh_spares_t blocking_spares;
    cartneigh_spares_t request_spares; /**< guarded by cartneigh_progress_lock */
    cartneigh_shm_bootstrap_t
        *persistent_bootstrap; /**< shared by the latest persistent requests */
    bool has_many_requests;    /**< that is not its first */
    cartneigh_creation_queue_t creations;
    cartneigh_statistics_t statistics; /**< the counts that the contexts have flushed */

    /** If not NULL, called with report_context to append to the report line. */
    void (*print_report_suffix)(FILE *line, const void *context);
    const void *report_context;
} cartneigh_dense_comm_t;

/**
 * Create the state for `comm`, which must outlive it. Does not communicate.
 *
 * @param tuning  Copied. Must be equal on all ranks of a job.
 * @return NULL if allocation fails.
 */
OMPI_DECLSPEC cartneigh_dense_comm_t *cartneigh_dense_comm_create(ompi_communicator_t *comm,
                                                                  const cartneigh_tuning_t *tuning);

/** Print the report line if it is enabled, and free `dense_comm`. No call may be active. */
OMPI_DECLSPEC void cartneigh_dense_comm_free(cartneigh_dense_comm_t *dense_comm);

#endif

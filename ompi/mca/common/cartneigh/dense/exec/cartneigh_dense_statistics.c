/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_statistics.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_comm.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"
#include "opal/util/minmax.h"

/* The reductions of MPI_Comm_dup and its like are one row, apart from the user's MPI_Iallreduce. */
static const char creation_name[] = "allreduce_comm_creation";

static const char *get_collective_name(const cartneigh_dense_arguments_t *arguments)
{
    if (!cartneigh_collective_has_blocks(arguments->collective)
        || cartneigh_count_array_exists(arguments->counts)) {
        return cartneigh_collective_names[arguments->collective];
    }
    return cartneigh_collective_gathers(arguments->collective) ? "allgather"
                                                               : "reduce_scatter_block";
}

static size_t get_max_block_bytes(const cartneigh_dense_arguments_t *arguments, int rank_count)
{
    const bool has_counts = cartneigh_count_array_exists(arguments->counts);
    size_t max_count = has_counts ? 0 : (size_t) arguments->count;

    for (int rank = 0; has_counts && rank < rank_count; rank++) {
        max_count
            = opal_max(max_count, (size_t) cartneigh_count_array_get(arguments->counts, rank));
    }
    return 0 == max_count ? 0 : max_count * cartneigh_datatype_get_size(arguments->type);
}

void cartneigh_dense_statistics_set_sample(const cartneigh_call_queue_t *queue,
                                           cartneigh_dense_call_t *call,
                                           const cartneigh_dense_arguments_t *arguments)
{
    call->super.sample.collective = CARTNEIGH_CREATION_CONTEXT == queue->tag_set
                                        ? creation_name
                                        : get_collective_name(arguments);
    call->super.sample.bytes = get_max_block_bytes(arguments, ompi_comm_size(queue->comm));
    cartneigh_call_start_timer(&call->super, CARTNEIGH_BLOCKING);
}

void cartneigh_dense_statistics_add_call(const cartneigh_dense_call_t *call)
{
    const cartneigh_dense_plan_t *plan = &call->cached->plan;

    cartneigh_profile_add_call(
        &call->super.sample,
        0 == plan->chunk_count ? "none" : cartneigh_dense_algorithm_names[plan->algorithm]);
}

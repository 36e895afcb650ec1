/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file A dense call, bound to its plan and its buffers. */

#ifndef CARTNEIGH_DENSE_CALL_H
#define CARTNEIGH_DENSE_CALL_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_plan_cache.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_reducer.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_interpreter.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_pipeline.h"

/** The arguments of any dense collective. */
typedef struct {
    cartneigh_collective_t collective;
    const void *send;               /**< for a bcast, its buffer */
    void *receive;                  /**< for a bcast, its buffer */
    cartneigh_count_t count;        /**< of the vector, or of each block if `counts` is NULL */
    cartneigh_count_array_t counts; /**< per rank */
    cartneigh_count_array_t displacements;
    ompi_datatype_t *type;
    cartneigh_count_t send_count; /**< `send_count` and `send_type` are for allgather(v) only */
    ompi_datatype_t *send_type;
    ompi_op_t *op;
    int root;
} cartneigh_dense_arguments_t;

typedef struct {
    char *base;
    const cartneigh_region_t *regions; /**< NULL if programs access `base` without staging */
    size_t bytes;
    int iterator_count; /**< the number of `regions` if they can be staged per chunk, else 0 */
    cartneigh_region_t single_region;         /**< storage for `regions` if there is only one */
    const cartneigh_region_t *skipped_region; /**< of `regions`, has its result already; or NULL */
    cartneigh_scratch_t scratch;              /**< the staged data */
    size_t chunk_capacity; /**< scratch bytes per active chunk; 0 if the whole buffer is staged */
} cartneigh_dense_buffer_t;

/** Where a call's chunks run. */
typedef struct {
    cartneigh_pipeline_t *pipeline; /**< NULL until the call is admitted */
    cartneigh_shm_control_t *shm;   /**< the pipeline's at that time */
    uint64_t first_number;
} cartneigh_call_position_t;

typedef struct cartneigh_dense_call_t {
    cartneigh_call_t super;
    cartneigh_cached_plan_t *cached;
    cartneigh_reducer_t reducer;
    bool synchronizes; /**< no rank completes the call before all have started it */

    /** For a short bcast: the maximum number of bytes to forward, and the number received. */
    size_t max_bytes, received_bytes;
    cartneigh_call_position_t position;
    size_t started_chunk_count, completed_chunk_count;
    /** 1 + the number of the last chunk in which other ranks may still read its buffers, or 0. */
    uint64_t read_chunks_end;
    cartneigh_iterator_t *iterator; /**< for its chunks if they need no scratch memory, or NULL */
    cartneigh_chunk_t *first_chunk; /**< the list of those that have started and are not complete */
    mca_pml_base_send_mode_t send_mode;
    struct cartneigh_phases_t *phases; /**< see cartneigh_phases.h; NULL unless in progress */

    /*
     * An allgather's input is first copied to its block if their sizes differ, if both are on a
     * device, or if it is in the receive buffer.
     */
    cartneigh_region_t mismatched_input, own_block;
    char *mismatched_input_base, *own_block_base;
    cartneigh_region_t *block_regions; /**< the nonempty blocks if they are staged, or NULL */

    ompi_datatype_t *retained_types[2]; /**< only if the call has a request */

    cartneigh_dense_buffer_t input, output;
    cartneigh_fast_state_t fast_state; /**< only if the call has a request */
} cartneigh_dense_call_t;

/**
 * Initialize `call` from `arguments`, with a plan from `plan_cache`. Does not communicate.
 *
 * @param arguments     Not retained: the caller may free its arrays afterwards.
 * @param block_arrays  Scratch space for block sizes and offsets; the next binding may reuse it.
 * @param is_blocking   Whether the call is blocking; see cartneigh_get_user_op_splitting().
 * @param lacks_shared_memory  The variant of the plan that the call will probably need.
 * @return false if allocation fails; otherwise the caller must unbind `call`.
 */
bool cartneigh_dense_call_bind(cartneigh_dense_call_t *call,
                               const cartneigh_dense_arguments_t *arguments,
                               cartneigh_plan_cache_t *plan_cache,
                               const cartneigh_cluster_t *cluster,
                               cartneigh_scratch_t *block_arrays, bool is_blocking,
                               bool lacks_shared_memory);

/**
 * Initialize `call` on the contiguous host buffers `input` and `output`.
 *
 * @param cached  The plan, or NULL. This function adds no reference to it.
 */
void cartneigh_dense_call_init(cartneigh_dense_call_t *call, cartneigh_cached_plan_t *cached,
                               void *input, void *output);

/** Free the block regions of `call` and release its plan. Does not free `call` itself. */
static inline void cartneigh_dense_call_unbind(cartneigh_dense_call_t *call)
{
    if (NULL != call->block_regions) {
        free(call->block_regions);
    }
    cartneigh_cached_plan_release(call->cached);
}

#endif

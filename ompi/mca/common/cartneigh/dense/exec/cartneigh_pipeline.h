/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A pipeline: a sequence of chunks that has the same numbering on all ranks, with its tags
 * and its shared memory. Chunks within a sliding window run concurrently, and finish in any order.
 *
 * The first calls use the PML inside the node. Shared memory is set up once they have done enough
 * work to amortize that, which all ranks of a node determine alike.
 */

#ifndef CARTNEIGH_PIPELINE_H
#define CARTNEIGH_PIPELINE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_bootstrap.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"

/* A bcast may finish the number after the window. */
enum { CARTNEIGH_FINISHED_BIT_COUNT = 2 * CARTNEIGH_MAX_DENSE_TAG_COUNT };

typedef struct {
    cartneigh_shm_control_t *shm; /**< NULL while calls use the PML inside the node */
    uint64_t issued_count;        /**< the next sequence number */
    uint64_t completed_count;     /**< all chunks with lower numbers are finished */
    size_t active_bytes;          /**< of the chunks that are running */
    int finished_count;           /**< of the bits in `finished_bits` */
    cartneigh_tag_range_t tags;   /**< one for each chunk of the window */

    int tag_set;
    cartneigh_shm_bootstrap_t *bootstrap; /**< NULL unless it is shared, or has been due */
    bool is_bootstrap_shared;
    int block_index, attempt_count;
    uint64_t work,
        bootstrap_work;         /**< in small calls: so far, and after which a bootstrap is due */
    const void *preparing_call; /**< the call that waits for the bootstrap, or NULL */
    uint64_t
        finished_bits[CARTNEIGH_FINISHED_BIT_COUNT / 64]; /**< by sequence number, cyclically */
} cartneigh_pipeline_t;

/** Initialize `pipeline` for the ranks of `group`. It does not own `tag_set`. */
void cartneigh_pipeline_init(cartneigh_pipeline_t *pipeline, const cartneigh_local_group_t *group,
                             int tag_set);

/**
 * Assign the next block of `bootstrap`, which it retains and watches, to the new `pipeline`.
 * This and all later calls for `pipeline` need cartneigh_progress_lock.
 *
 * @param is_due  Whether to use shared memory from the first call on. The same on all local ranks.
 */
void cartneigh_pipeline_share_bootstrap(cartneigh_pipeline_t *pipeline,
                                        cartneigh_shm_bootstrap_t *bootstrap, bool is_due);

/** Release the shared memory of `pipeline`. Does not block. */
void cartneigh_pipeline_fini(cartneigh_pipeline_t *pipeline);

/**
 * Account for a call of a pipeline without shared memory, and first advance the bootstrap if that
 * is due. Does not block. Calls must be prepared in their order.
 *
 * @param call        Only identifies the call.
 * @param bytes       The size of its vector, which is the same on all ranks.
 * @param[out] error  Set if allocation or a transfer fails.
 * @return Whether the call may take its sequence numbers. Otherwise the caller must retry.
 */
bool cartneigh_pipeline_prepare_call(cartneigh_pipeline_t *pipeline,
                                     const cartneigh_local_group_t *group, const void *call,
                                     size_t bytes, cartneigh_activity_t *activity, int *error);

/** @return The first of `count` new sequence numbers. */
static inline uint64_t cartneigh_pipeline_issue_numbers(cartneigh_pipeline_t *pipeline,
                                                        size_t count)
{
    pipeline->issued_count += count;
    return pipeline->issued_count - count;
}

/**
 * The oldest chunks may always start, so no chunk waits for a later one.
 *
 * @param max_bytes  The limit of `active_bytes` for other chunks.
 * @return Whether the chunk `sequence_number`, which has `bytes`, may start.
 */
static inline bool cartneigh_pipeline_has_room(const cartneigh_pipeline_t *pipeline,
                                               uint64_t sequence_number, size_t bytes,
                                               size_t max_bytes)
{
    const uint64_t distance = sequence_number - pipeline->completed_count;

    return distance < CARTNEIGH_MAX_ACTIVE_CHUNKS
           || (distance < (uint64_t) pipeline->tags.count
               && pipeline->active_bytes + bytes <= max_bytes);
}

/** @return The tag of the chunk `sequence_number`. */
static inline int cartneigh_pipeline_get_tag(const cartneigh_pipeline_t *pipeline,
                                             uint64_t sequence_number)
{
    return pipeline->tags.first + (int) (sequence_number & (uint64_t) (pipeline->tags.count - 1));
}

/** The slow path of cartneigh_pipeline_finish_chunk(). It does not announce the completion. */
void cartneigh_pipeline_finish_out_of_order(cartneigh_pipeline_t *pipeline,
                                            uint64_t sequence_number);

/** Record that the chunk `sequence_number` is finished, or that its number stays unused. */
static inline void cartneigh_pipeline_finish_chunk(cartneigh_pipeline_t *pipeline,
                                                   uint64_t sequence_number)
{
    if (OPAL_LIKELY(sequence_number == pipeline->completed_count
                    && 0 == pipeline->finished_count)) {
        pipeline->completed_count++;
    } else {
        cartneigh_pipeline_finish_out_of_order(pipeline, sequence_number);
    }
    if (NULL != pipeline->shm) {
        cartneigh_shm_control_set_completed(pipeline->shm, pipeline->completed_count);
    }
}

#endif

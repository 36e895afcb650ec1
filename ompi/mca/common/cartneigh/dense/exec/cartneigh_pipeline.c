/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_pipeline.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "opal/util/minmax.h"

/* All ranks must agree on these, so they are not parameters. */
enum {
    MIN_CALLS_BEFORE_BOOTSTRAP = 4,
    /* A rank attaches a segment per local rank, each in about the time of a quarter of a call. */
    LOCAL_RANKS_PER_CALL = 4,
    BYTES_PER_CALL = 15 * 1024,
    /* After a failure, retry with exponential backoff: memory may be free later. */
    RETRY_FACTOR = 4,
    MIN_CALLS_BEFORE_RETRY = 256,
};

static_assert(CARTNEIGH_MAX_ACTIVE_CHUNKS <= (int) CARTNEIGH_MIN_DENSE_TAG_COUNT,
              "each chunk has a tag");

void cartneigh_pipeline_init(cartneigh_pipeline_t *pipeline, const cartneigh_local_group_t *group,
                             int tag_set)
{
    *pipeline = (cartneigh_pipeline_t) {
        .tags = cartneigh_get_dense_tags(tag_set),
        .tag_set = tag_set,
        .bootstrap_work = 1 == group->local_rank_count
                              ? UINT64_MAX
                              : (uint64_t) opal_max(group->local_rank_count / LOCAL_RANKS_PER_CALL,
                                                    (int) MIN_CALLS_BEFORE_BOOTSTRAP)};
}

void cartneigh_pipeline_share_bootstrap(cartneigh_pipeline_t *pipeline,
                                        cartneigh_shm_bootstrap_t *bootstrap, bool is_due)
{
    bootstrap->reference_count++;
    cartneigh_shm_bootstrap_add_watcher(bootstrap);
    pipeline->is_bootstrap_shared = true;
    pipeline->bootstrap = bootstrap;
    pipeline->block_index = bootstrap->assigned_count++;
    pipeline->bootstrap_work
        = is_due && UINT64_MAX != pipeline->bootstrap_work ? 0 : pipeline->bootstrap_work;
}

void cartneigh_pipeline_fini(cartneigh_pipeline_t *pipeline)
{
    cartneigh_shm_control_close(pipeline->shm);
    if (pipeline->is_bootstrap_shared) {
        cartneigh_shm_bootstrap_remove_watcher(pipeline->bootstrap);
    }
    cartneigh_shm_bootstrap_release(pipeline->bootstrap);
}

/** @return Whether the pipeline's next attempt has finished without an error. */
static bool advance_bootstrap(cartneigh_pipeline_t *pipeline, const cartneigh_local_group_t *group,
                              cartneigh_activity_t *activity, int *error)
{
    /* A fixed tag set has no allocator. */
    if (NULL == pipeline->bootstrap
        && NULL
               == (pipeline->bootstrap
                   = cartneigh_shm_bootstrap_create(group, NULL, pipeline->tag_set, 1))) {
        *error = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    const cartneigh_shm_bootstrap_t *bootstrap = pipeline->bootstrap;
    if (!cartneigh_shm_bootstrap_advance(pipeline->bootstrap, pipeline->attempt_count + 1, activity,
                                         error)) {
        return false;
    }
    /* Other ranks may not know yet the outcome of another pipeline's later attempt. */
    if (bootstrap->attempt_count > ++pipeline->attempt_count || NULL == bootstrap->slab) {
        pipeline->bootstrap_work = RETRY_FACTOR * pipeline->work + MIN_CALLS_BEFORE_RETRY;
        return true;
    }
    pipeline->shm = cartneigh_shm_control_create(bootstrap->slab, pipeline->block_index,
                                                 pipeline->issued_count);
    if (NULL == pipeline->shm) {
        *error = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    CARTNEIGH_LOG(CARTNEIGH_LOG_DECISION, group->comm,
                  "dense calls with tag set %d use shared memory inside the node",
                  pipeline->tag_set);
    return true;
}

bool cartneigh_pipeline_prepare_call(cartneigh_pipeline_t *pipeline,
                                     const cartneigh_local_group_t *group, const void *call,
                                     size_t bytes, cartneigh_activity_t *activity, int *error)
{
    if (NULL == pipeline->preparing_call) {
        pipeline->preparing_call = call;
        pipeline->work += 1 + bytes / BYTES_PER_CALL;
    }
    if (call != pipeline->preparing_call
        || (pipeline->work > pipeline->bootstrap_work
            && !advance_bootstrap(pipeline, group, activity, error))) {
        return false;
    }
    pipeline->preparing_call = NULL;
    return true;
}

/** Set the bit of `sequence_number` to `value`. @return Its previous value. */
static bool exchange_bit(cartneigh_pipeline_t *pipeline, uint64_t sequence_number, bool value)
{
    uint64_t *word = &pipeline->finished_bits[sequence_number % CARTNEIGH_FINISHED_BIT_COUNT / 64];
    const uint64_t mask = UINT64_C(1) << sequence_number % 64;
    const bool previous = 0 != (*word & mask);

    *word = value ? *word | mask : *word & ~mask;
    pipeline->finished_count += value - previous;
    return previous;
}

void cartneigh_pipeline_finish_out_of_order(cartneigh_pipeline_t *pipeline,
                                            uint64_t sequence_number)
{
    assert(sequence_number - pipeline->completed_count < CARTNEIGH_FINISHED_BIT_COUNT);
    (void) exchange_bit(pipeline, sequence_number, true);
    while (exchange_bit(pipeline, pipeline->completed_count, false)) {
        pipeline->completed_count++;
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The call queue under both executors: ordering, requests, failure handling and flow control.
 *
 * A queue is a sequence of calls that all ranks make in the same order: a communicator's blocking
 * calls, its nonblocking calls, or the starts of one persistent request. Each queue has a tag set
 * of its own, so no queue waits for another. An executor embeds cartneigh_call_queue_t and
 * cartneigh_call_t as the first members of its own types, and supplies cartneigh_call_queue_ops_t.
 *
 * An error other than truncation leaves the peers' protocol state unknown. It is therefore sticky:
 * every running or later call of the queue is canceled and completes with it.
 */

#ifndef CARTNEIGH_CALL_QUEUE_H
#define CARTNEIGH_CALL_QUEUE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_request.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"

#include <time.h>

typedef enum {
    CARTNEIGH_BLOCKING,
    CARTNEIGH_NONBLOCKING,
    CARTNEIGH_PERSISTENT
} cartneigh_call_mode_t;

typedef enum {
    CARTNEIGH_CALL_BLOCKED, /**< it cannot start yet, and so neither can a later call */
    CARTNEIGH_CALL_RUNNING,
    CARTNEIGH_CALL_COMPLETE
} cartneigh_call_state_t;

/** What cartneigh_profile.h records of a call. */
typedef struct {
    const char *collective; /**< static; the name of its blocking form */
    size_t bytes;           /**< of its largest block on this rank */
    uint64_t start_time;    /**< from cartneigh_get_nanoseconds() */
    cartneigh_call_mode_t mode;
} cartneigh_call_sample_t;

typedef struct cartneigh_call_t {
    struct cartneigh_call_t *next;
    struct cartneigh_request_t *request; /**< undefined for a blocking call */
    bool is_truncated;                   /**< the executor sets it before the call completes */
    cartneigh_call_sample_t sample;      /**< undefined unless the process is profiled */
} cartneigh_call_t;

/** @return The time of a monotonic clock that all cores share. */
static inline uint64_t cartneigh_get_nanoseconds(void)
{
    struct timespec now;

    (void) clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t) now.tv_sec * 1'000'000'000 + (uint64_t) now.tv_nsec;
}

/** If the process is profiled, note that `call` starts now, in `mode`. */
static inline void cartneigh_call_start_timer(cartneigh_call_t *call, cartneigh_call_mode_t mode)
{
    if (OPAL_UNLIKELY(cartneigh_settings.is_profiled)) {
        call->sample.start_time = cartneigh_get_nanoseconds();
        call->sample.mode = mode;
    }
}

typedef struct cartneigh_call_queue_t cartneigh_call_queue_t;

typedef struct {
    /** Later calls wait, so that the cost of polling is independent of the queue's length. */
    int max_running_count;

    /**
     * Do the work that is ready, without blocking, and add to `*activity`. On failure, set
     * `queue->error`. A complete persistent call must be ready to run again.
     *
     * @param is_oldest  Whether all earlier calls are complete.
     */
    cartneigh_call_state_t (*advance)(cartneigh_call_queue_t *queue, cartneigh_call_t *call,
                                      bool is_oldest, cartneigh_activity_t *activity);

    /** Called after a failure until it returns true: no receive can write to the user's buffer. */
    bool (*cancel)(cartneigh_call_queue_t *queue, cartneigh_call_t *call);

    /** Free or recycle a call that is not running and will not be started again. The caller holds
     * cartneigh_progress_lock, except in a failed cartneigh_call_queue_create_request(). */
    void (*retire)(cartneigh_call_queue_t *queue, cartneigh_call_t *call);

    /** Free the queue, which has no calls. */
    void (*destroy)(cartneigh_call_queue_t *queue);
} cartneigh_call_queue_ops_t;

/** The state that one executor's queues on one communicator share. Initially zero. */
typedef struct {
    cartneigh_tag_allocator_t tag_allocator;
    unsigned persistent_count; /**< persistent queues created so far */
} cartneigh_queue_group_t;

struct cartneigh_call_queue_t {
    cartneigh_progress_entry_t progress_entry;
    const cartneigh_call_queue_ops_t *ops;
    int error;
    bool is_delegated; /**< its blocking call sleeps, and any thread may advance it */
    cartneigh_poll_throttle_t throttle;
    size_t unsynchronized_bytes;     /**< see cartneigh_call_queue_select_send_mode() */
    cartneigh_call_t *first, **last; /**< the incomplete calls with requests, oldest first */
    cartneigh_call_t *
        *first_waiting; /**< the link after the `running_count` calls that have started */
    int running_count;
    ompi_communicator_t *comm;
    cartneigh_queue_group_t *group;
    int tag_set;
};

/** How far a sender may run ahead of its receivers, which must buffer its eager messages. */
enum { CARTNEIGH_MAX_UNSYNCHRONIZED_BYTES = 8 << 20 };

/** Create the pool of requests. @return An Open MPI error code. */
int cartneigh_call_queue_init_requests(void);

/** Free the pool of requests. */
void cartneigh_call_queue_fini_requests(void);

/**
 * Initialize an empty queue. Does not communicate.
 *
 * @param ops, comm, group  Must outlive the queue.
 * @param tag_set           A fixed set or, for a persistent request, one from
 *                          `group->tag_allocator`, which the queue then owns.
 */
void cartneigh_call_queue_init(cartneigh_call_queue_t *queue, const cartneigh_call_queue_ops_t *ops,
                               ompi_communicator_t *comm, cartneigh_queue_group_t *group,
                               int tag_set);

/** Release the tag set of `queue`, which has no calls, and free it. Accepts NULL. */
void cartneigh_call_queue_free(cartneigh_call_queue_t *queue);

/** @return Whether `queue` is that of a persistent request. */
static inline bool cartneigh_call_queue_is_persistent(const cartneigh_call_queue_t *queue)
{
    return queue->tag_set >= CARTNEIGH_FIXED_TAG_SET_COUNT;
}

/**
 * Create the request for `call`. A persistent one is inactive, and owns `queue` and `call`. Any
 * other is pending, and the caller must submit `call`.
 *
 * @param call         The call, or NULL if its allocation failed.
 * @param type_arrays  The datatype arrays of an alltoallw, or NULL.
 * @param[out] handle  The request, which retains the communicator.
 * @return OMPI_ERR_OUT_OF_RESOURCE after retiring `call` and freeing a persistent `queue`, or
 *         OMPI_SUCCESS.
 */
int cartneigh_call_queue_create_request(cartneigh_call_queue_t *queue, cartneigh_call_t *call,
                                        const cartneigh_type_arrays_t *type_arrays,
                                        ompi_request_t **handle);

/**
 * Append calls, and advance the queue. The caller holds cartneigh_progress_lock, and may be inside
 * an advance.
 *
 * @param calls  Calls with pending requests, linked by `next`; or NULL.
 */
void cartneigh_call_queue_submit(cartneigh_call_queue_t *queue, cartneigh_call_t *calls);

/** As `queue->ops->advance`, but cancels `call` if the queue has failed. */
static inline cartneigh_call_state_t cartneigh_call_advance(cartneigh_call_queue_t *queue,
                                                            cartneigh_call_t *call, bool is_oldest,
                                                            cartneigh_activity_t *activity)
{
    if (OPAL_LIKELY(OMPI_SUCCESS == queue->error)) {
        const cartneigh_call_state_t state = queue->ops->advance(queue, call, is_oldest, activity);
        if (OPAL_LIKELY(OMPI_SUCCESS == queue->error)) {
            return state;
        }
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, queue->comm,
                      "the calls with tag set %d fail with error %d: %s", queue->tag_set,
                      queue->error, cartneigh_get_error_string(queue->error));
    }
    activity->awaits_pml = true;
    return queue->ops->cancel(queue, call) ? CARTNEIGH_CALL_COMPLETE : CARTNEIGH_CALL_RUNNING;
}

/** @return The error code of `call`, which has just completed. */
static inline int cartneigh_call_get_result(const cartneigh_call_queue_t *queue,
                                            const cartneigh_call_t *call)
{
    return OMPI_SUCCESS == queue->error && call->is_truncated ? MPI_ERR_TRUNCATE : queue->error;
}

/**
 * Sleep until the blocking `call` of `queue` has advanced.
 *
 * @return Whether it is complete.
 */
bool cartneigh_call_sleep(cartneigh_call_queue_t *queue, cartneigh_call_t *call);

/** Run `call` to completion on a queue of blocking calls. The caller retains ownership. */
static inline void cartneigh_call_run_blocking(cartneigh_call_queue_t *queue,
                                               cartneigh_call_t *call)
{
    cartneigh_activity_t activity = {};

    for (unsigned iteration = 1, idle_count = 0;
         CARTNEIGH_CALL_COMPLETE != cartneigh_call_advance(queue, call, true, &activity);
         iteration++) {
        idle_count = 0 == activity.event_count ? idle_count + 1 : 0;
        if (cartneigh_progress_should_sleep(idle_count)) {
            if (cartneigh_call_sleep(queue, call)) {
                return;
            }
            idle_count = 0;
        }
        cartneigh_progress_pause(iteration, &activity);
    }
}

/**
 * Flow control: a call uses synchronous sends once the cost of the calls since the last synchronous
 * one reaches CARTNEIGH_MAX_UNSYNCHRONIZED_BYTES.
 *
 * @param cost_bytes  The cost of the call that starts.
 * @return The mode for that call's sends.
 */
static inline mca_pml_base_send_mode_t
cartneigh_call_queue_select_send_mode(cartneigh_call_queue_t *queue, size_t cost_bytes)
{
    queue->unsynchronized_bytes += cost_bytes;
    if (OPAL_LIKELY(queue->unsynchronized_bytes < CARTNEIGH_MAX_UNSYNCHRONIZED_BYTES)) {
        return MCA_PML_BASE_SEND_STANDARD;
    }
    queue->unsynchronized_bytes = 0;
    return MCA_PML_BASE_SEND_SYNCHRONOUS;
}

#endif

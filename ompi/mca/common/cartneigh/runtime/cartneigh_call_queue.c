/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"

#include "opal/class/opal_free_list.h"

#include <assert.h>

typedef struct cartneigh_request_t {
    cartneigh_request_base_t super;
    cartneigh_call_queue_t *queue;
    cartneigh_call_t *call; /**< of a nonblocking request, valid only until it completes */
    cartneigh_type_arrays_t type_arrays;
} cartneigh_request_t;

static opal_free_list_t request_pool;

static void complete_call(cartneigh_call_queue_t *queue, cartneigh_call_t *call)
{
    cartneigh_request_complete(&call->request->super, cartneigh_call_get_result(queue, call),
                               &call->request->type_arrays);
    /* Not earlier, since the completion callback reads the call's copies of the type arrays. */
    if (!cartneigh_call_queue_is_persistent(queue)) {
        queue->ops->retire(queue, call);
    }
}

/** Advance the calls from `*link` on. `queue->running_count` calls precede them. */
static bool advance_calls(cartneigh_call_queue_t *queue, cartneigh_call_t **link,
                          cartneigh_activity_t *activity)
{
    while (NULL != *link && queue->running_count < queue->ops->max_running_count) {
        cartneigh_call_t *call = *link;
        const cartneigh_call_state_t state
            = cartneigh_call_advance(queue, call, 0 == queue->running_count, activity);

        if (CARTNEIGH_CALL_BLOCKED == state) {
            break;
        }
        if (CARTNEIGH_CALL_RUNNING == state) {
            link = &call->next;
            queue->running_count++;
            continue;
        }
        *link = call->next;
        queue->last = NULL == *link ? link : queue->last;
        complete_call(queue, call);
        activity->event_count++;
    }
    queue->first_waiting = link;
    return NULL != queue->first;
}

static bool advance_queue(cartneigh_progress_entry_t *entry, cartneigh_activity_t *activity)
{
    cartneigh_call_queue_t *queue = (cartneigh_call_queue_t *) entry;

    queue->running_count = 0;
    return advance_calls(queue, &queue->first, activity);
}

/* Skips the running calls, so that n starts take O(n) time. */
static bool advance_waiting_calls(cartneigh_progress_entry_t *entry, cartneigh_activity_t *activity)
{
    cartneigh_call_queue_t *queue = (cartneigh_call_queue_t *) entry;

    return advance_calls(queue, queue->first_waiting, activity);
}

void cartneigh_call_queue_init(cartneigh_call_queue_t *queue, const cartneigh_call_queue_ops_t *ops,
                               ompi_communicator_t *comm, cartneigh_queue_group_t *group,
                               int tag_set)
{
    /* A prime, as the requests may have different targets in a cycle. */
    enum { MAX_UNSYNCHRONIZED_REQUESTS = 127 };

    *queue = (cartneigh_call_queue_t) {
        .progress_entry = {.advance = advance_queue, .advance_newest = advance_waiting_calls},
        .ops = ops,
        .last = &queue->first,
        .first_waiting = &queue->first,
        .comm = comm,
        .group = group,
        .tag_set = tag_set};
    /* A sender that creates a request for each call must not escape flow control. */
    if (cartneigh_call_queue_is_persistent(queue)
        && 0 == ++group->persistent_count % MAX_UNSYNCHRONIZED_REQUESTS) {
        queue->unsynchronized_bytes = CARTNEIGH_MAX_UNSYNCHRONIZED_BYTES;
    }
}

void cartneigh_call_queue_free(cartneigh_call_queue_t *queue)
{
    if (NULL != queue) {
        assert(NULL == queue->first && NULL == queue->progress_entry.link);
        /* A failed queue leaves messages and internal receives behind, so its tags stay reserved.
         */
        if (OMPI_SUCCESS == queue->error) {
            cartneigh_tag_set_release(&queue->group->tag_allocator, queue->tag_set);
        }
        queue->ops->destroy(queue);
    }
}

void cartneigh_call_queue_submit(cartneigh_call_queue_t *queue, cartneigh_call_t *calls)
{
    assert(NULL == *queue->last);
    for (*queue->last = calls; NULL != calls; calls = calls->next) {
        queue->last = &calls->next;
        cartneigh_call_start_timer(calls, cartneigh_call_queue_is_persistent(queue)
                                              ? CARTNEIGH_PERSISTENT
                                              : CARTNEIGH_NONBLOCKING);
    }
    cartneigh_progress_activate(&queue->progress_entry);
}

typedef struct {
    cartneigh_call_queue_t *queue;
    cartneigh_call_t *call;
    bool is_complete;
} sleeping_call_t;

static bool advance_sleeping_call(void *argument, cartneigh_activity_t *activity)
{
    sleeping_call_t *sleeping = argument;
    const int previous_count = activity->event_count;

    sleeping->is_complete
        = CARTNEIGH_CALL_COMPLETE
          == cartneigh_call_advance(sleeping->queue, sleeping->call, true, activity);
    return sleeping->is_complete || activity->event_count != previous_count;
}

bool cartneigh_call_sleep(cartneigh_call_queue_t *queue, cartneigh_call_t *call)
{
    sleeping_call_t sleeping = {queue, call, false};

    queue->is_delegated = true;
    cartneigh_progress_sleep_until(advance_sleeping_call, &sleeping);
    queue->is_delegated = false;
    return sleeping.is_complete;
}

static int start_requests(size_t count, ompi_request_t **handles)
{
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    for (size_t i = 0; i < count; i++) {
        cartneigh_request_t *request = (cartneigh_request_t *) handles[i];

        cartneigh_request_set_pending(&request->super);
        request->call->next = NULL;
        cartneigh_call_queue_submit(request->queue, request->call);
        cartneigh_progress_note_call(&request->queue->throttle);
    }
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return OMPI_SUCCESS;
}

static int free_request(ompi_request_t **handle)
{
    cartneigh_request_t *request = (cartneigh_request_t *) *handle;

    if (!REQUEST_COMPLETE(*handle)) {
        return MPI_ERR_REQUEST;
    }
    /* The thread that completed the request may still be accessing its queue. */
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    if (cartneigh_request_is_persistent(&request->super)) {
        cartneigh_request_drop_arrays(&request->super, &request->type_arrays);
        request->queue->ops->retire(request->queue, request->call);
        cartneigh_call_queue_free(request->queue);
    }
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    cartneigh_request_free(&request->super, &request_pool);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

int cartneigh_call_queue_create_request(cartneigh_call_queue_t *queue, cartneigh_call_t *call,
                                        const cartneigh_type_arrays_t *type_arrays,
                                        ompi_request_t **handle)
{
    const bool is_persistent = cartneigh_call_queue_is_persistent(queue);
    cartneigh_request_t *request
        = NULL == call ? NULL : (cartneigh_request_t *) opal_free_list_get(&request_pool);

    if (NULL == request) {
        if (NULL != call) {
            queue->ops->retire(queue, call);
        }
        cartneigh_call_queue_free(is_persistent ? queue : NULL);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *handle = cartneigh_request_init(&request->super, queue->comm, is_persistent, start_requests,
                                     free_request);
    request->queue = queue;
    request->call = call;
    request->type_arrays = NULL == type_arrays ? (cartneigh_type_arrays_t) {} : *type_arrays;
    call->request = request;
    call->next = NULL;
    if (!is_persistent) {
        cartneigh_request_set_pending(&request->super);
    }
    return OMPI_SUCCESS;
}

int cartneigh_call_queue_init_requests(void)
{
    enum { REQUESTS_PER_ALLOCATION = 8 };

    OBJ_CONSTRUCT(&request_pool, opal_free_list_t);
    return opal_free_list_init(&request_pool, sizeof(cartneigh_request_t), opal_cache_line_size,
                               CARTNEIGH_REQUEST_BASE_CLASS, 0, 0, 0, -1, REQUESTS_PER_ALLOCATION,
                               NULL, 0, NULL, NULL, NULL);
}

void cartneigh_call_queue_fini_requests(void)
{
    OBJ_DESTRUCT(&request_pool);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Our callback in Open MPI's progress engine, and our calls of opal_progress().
 *
 * cartneigh_progress_lock guards every progress entry and whatever its calls use. Blocking calls
 * need neither an entry nor the lock: only the calling thread accesses their state.
 */

#ifndef CARTNEIGH_PROGRESS_H
#define CARTNEIGH_PROGRESS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "opal/mca/threads/threads.h"
#include "opal/runtime/opal_progress.h"

/** The outcome of advancing calls. */
typedef struct {
    int event_count;   /**< operations that completed */
    bool is_streaming; /**< more work is ready, so the caller should not yield */
    bool awaits_pml;   /**< some call waits for the PML */
    bool is_long;      /**< some call is so slow that the rate of polling matters */
} cartneigh_activity_t;

/** Limits how often cartneigh_progress_note_call() reads the clock. Initially zero. */
typedef struct {
    unsigned call_count; /**< since the clock was last read */
    unsigned skip_count; /**< calls that need not read it */
} cartneigh_poll_throttle_t;

/** Work that opal_progress() advances. Set `advance`, and zero the rest. */
typedef struct cartneigh_progress_entry_t {
    /** Does not block, and adds to `*activity`. Returns whether work remains. */
    bool (*advance)(struct cartneigh_progress_entry_t *entry, cartneigh_activity_t *activity);
    /** If not NULL, replaces `advance` when an active entry is activated again. */
    bool (*advance_newest)(struct cartneigh_progress_entry_t *entry,
                           cartneigh_activity_t *activity);
    struct cartneigh_progress_entry_t *next, **link; /**< `link` is NULL while no work remains */
} cartneigh_progress_entry_t;

/** A recursive mutex; see the file comment. */
OMPI_DECLSPEC extern opal_mutex_t cartneigh_progress_lock;

/** Register the callback that frees idle buffers. Call this before any other function here. */
void cartneigh_progress_init(void);

/** Unregister the callbacks, and deactivate all entries. */
void cartneigh_progress_fini(void);

/**
 * Advance `entry` now, unless the caller is inside an advance, and from opal_progress() until no
 * work remains. The caller holds the lock.
 */
void cartneigh_progress_activate(cartneigh_progress_entry_t *entry);

/**
 * Set the function that runs now and then, inside an advance, while entries are active and none has
 * an event. It does not block, and adds to `*activity`. The caller holds the lock.
 */
void cartneigh_progress_set_stall_handler(void (*handler)(cartneigh_activity_t *activity));

/**
 * The caller holds the lock.
 *
 * @return Whether the program computes between its polls while requests are pending. In the start
 *         of the only request, this is a prediction from the previous ones.
 */
bool cartneigh_progress_is_polled_rarely(void);

/**
 * The caller holds the lock.
 *
 * @return The timer cycles so far in which the program has computed while requests were pending.
 */
uint64_t cartneigh_progress_get_unpolled_cycles(void);

/** @return Whether some entry is active. */
bool cartneigh_progress_is_busy(void);

/**
 * Call the PML's iprobe, which runs opal_progress() if nothing matches, without yielding the core.
 *
 * @param[out] is_matched, status  As for MPI_Iprobe.
 * @return An Open MPI error code.
 */
int cartneigh_progress_iprobe(int peer, int tag, ompi_communicator_t *comm, int *is_matched,
                              ompi_status_public_t *status);

/** Run opal_progress() without yielding the core. @return The number of events that it reports. */
int cartneigh_progress_poll(void);

/** Repeat cartneigh_progress_poll() until it reports no event, but a bounded number of times. */
void cartneigh_progress_drain(void);

/** The slow path of cartneigh_progress_note_call(). */
void cartneigh_progress_poll_if_due(cartneigh_poll_throttle_t *throttle);

/**
 * Count a collective call, and run opal_progress() unless that was done recently. A call that never
 * has to wait would otherwise starve the rank's other traffic. The caller is outside any advance,
 * and has exclusive access to `throttle`.
 */
static inline void cartneigh_progress_note_call(cartneigh_poll_throttle_t *throttle)
{
    if (OPAL_UNLIKELY(++throttle->call_count > throttle->skip_count)) {
        cartneigh_progress_poll_if_due(throttle);
    }
}

/** @return Whether a blocking call that has paused `idle_count` times in vain should sleep. */
static inline bool cartneigh_progress_should_sleep(unsigned idle_count)
{
    /* Much longer than it takes to wake a thread. */
    enum { MAX_IDLE_COUNT = 2048 };
    return OPAL_UNLIKELY(idle_count >= MAX_IDLE_COUNT) && opal_using_threads();
}

/**
 * Wait as for a request: one waiting thread runs opal_progress(), and the others sleep. The caller
 * does not hold the lock.
 *
 * @param is_over  Called with `argument` and the lock, by any thread, until it returns true. It
 * does not block, and adds to `*activity`.
 */
void cartneigh_progress_sleep_until(bool (*is_over)(void *argument, cartneigh_activity_t *activity),
                                    void *argument);

/**
 * Wait between two advances of a blocking call.
 *
 * @param iteration  The number of advances so far.
 * @param activity   The outcome of the last one; reset.
 */
static inline void cartneigh_progress_pause(unsigned iteration, cartneigh_activity_t *activity)
{
    /* Spinning without opal_progress() makes the shortest allreduce no faster. */
    enum { SHM_POLLS_PER_PROGRESS = 16 };
    if (opal_progress_yield_when_idle && !activity->is_streaming) {
        opal_thread_yield();
    }
    if (activity->awaits_pml || 0 == iteration % SHM_POLLS_PER_PROGRESS) {
        cartneigh_progress_poll();
    }
    *activity = (cartneigh_activity_t) {};
}

#endif

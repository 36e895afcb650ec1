/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "opal/mca/timer/base/base.h"
#include "opal/util/minmax.h"
#include "opal/mca/threads/wait_sync.h"

#include <stdatomic.h>

/*
 * A PML call may run opal_progress(), which may start the reductions that create a communicator. So
 * the lock is recursive, and `is_advancing` prevents a nested advance.
 */
opal_mutex_t cartneigh_progress_lock = OPAL_RECURSIVE_MUTEX_STATIC_INIT;
static bool is_advancing;
static atomic_bool is_registered;
static thread_local bool is_own_poll;    /**< we, not the program, have called opal_progress() */
static thread_local int own_event_count; /**< in this thread's advances */
/* Oldest first, which is the order in which their messages tend to arrive on a link. */
static cartneigh_progress_entry_t *active_entries, **active_entries_end = &active_entries;
static atomic_bool has_active_entries;

static void (*stall_handler)(cartneigh_activity_t *activity);
static unsigned stalled_advance_count; /**< consecutive advances without an event */

static opal_timer_t poll_interval_cycles;
static _Atomic opal_timer_t last_poll_cycles;

/* The intervals between the program's polls while entries are active. Guarded by the lock. */
static struct {
    opal_timer_t last_cycles; /**< the end of the last advance that took any time */
    int streak; /**< consecutive long intervals, or the negated number of short ones */
    opal_timer_t unpolled_cycles; /**< the sum of the intervals that count as computation */
    bool is_first_poll;
    bool is_unmeasured; /**< `was_rare` still describes an earlier period */
    /* Reading the clock would slow a loop of short calls, so most of those are not measured. */
    int short_period_count; /**< consecutive periods with active entries that had no long interval
                             */
    int skipped_poll_count; /**< the polls that remain until this period is measured */

    bool is_rare, was_rare; /**< now; at any time since the first entry became active */
} polling;

/*
 * A long interval after a start is the program's computation. A later one may also be spent in
 * another part of opal_progress(), so only several in a row count.
 */
static void measure_poll_interval(void)
{
    enum { INTERVAL_FACTOR_WHEN_YIELDING = 8, MIN_LONG_STREAK = 3, MIN_SHORT_STREAK = 256 };

    if (polling.skipped_poll_count > 0) {
        polling.last_cycles = 0 == --polling.skipped_poll_count ? opal_timer_base_get_cycles() : 0;
        return;
    }
    const opal_timer_t now = opal_timer_base_get_cycles();

    polling.was_rare &= !polling.is_unmeasured;
    polling.is_unmeasured = false;
    if (now - polling.last_cycles
        < poll_interval_cycles
              * (opal_progress_yield_when_idle ? INTERVAL_FACTOR_WHEN_YIELDING : 1)) {
        polling.streak = opal_max(opal_min(polling.streak, 0) - 1, -MIN_SHORT_STREAK);
        polling.is_rare &= polling.streak > -MIN_SHORT_STREAK;
    } else {
        polling.streak = opal_min(opal_max(polling.streak, 0) + 1, (int) MIN_LONG_STREAK);
        if (polling.is_first_poll || MIN_LONG_STREAK == polling.streak) {
            polling.is_rare = polling.was_rare = true;
            polling.short_period_count = 0;
            polling.unpolled_cycles += now - polling.last_cycles;
        }
    }
    polling.is_first_poll = false;
    polling.last_cycles = now;
}

/** A call has started and is incomplete. @param is_long Whether it may need many polls. */
static void begin_poll_interval(bool is_long)
{
    enum { PERIODS_PER_SAMPLE = 16, MAX_SKIPPED_POLLS = 8 };
    const bool is_new_period = NULL == active_entries;

    polling.is_unmeasured |= is_new_period;
    polling.streak = 0;
    polling.short_period_count = polling.short_period_count < 2 * PERIODS_PER_SAMPLE
                                     ? polling.short_period_count + is_new_period
                                     : PERIODS_PER_SAMPLE;
    polling.is_first_poll
        = is_long || !is_new_period || polling.short_period_count <= PERIODS_PER_SAMPLE;
    polling.skipped_poll_count = polling.is_first_poll ? 0 : MAX_SKIPPED_POLLS;
    polling.last_cycles = polling.is_first_poll ? opal_timer_base_get_cycles() : 0;
}

bool cartneigh_progress_is_polled_rarely(void)
{
    return polling.is_rare;
}

uint64_t cartneigh_progress_get_unpolled_cycles(void)
{
    return polling.unpolled_cycles;
}

static void set_active(cartneigh_progress_entry_t *entry, bool is_active)
{
    if (is_active == (NULL != entry->link)) {
        return;
    }
    if (is_active) {
        entry->next = NULL;
        entry->link = active_entries_end;
        *active_entries_end = entry;
        active_entries_end = &entry->next;
    } else {
        *entry->link = entry->next;
        *(NULL == entry->next ? &active_entries_end : &entry->next->link) = entry->link;
        entry->link = NULL;
    }
    atomic_store_explicit(&has_active_entries, NULL != active_entries, memory_order_relaxed);
}

void cartneigh_progress_set_stall_handler(void (*handler)(cartneigh_activity_t *activity))
{
    stall_handler = handler;
}

static void handle_stall(cartneigh_activity_t *activity)
{
    enum { ADVANCES_PER_HANDLER_CALL = 64 };

    stalled_advance_count = 0 == activity->event_count ? stalled_advance_count + 1 : 0;
    if (ADVANCES_PER_HANDLER_CALL == stalled_advance_count && NULL != stall_handler) {
        stall_handler(activity);
    }
    stalled_advance_count %= ADVANCES_PER_HANDLER_CALL;
}

/**
 * @param[out] is_rare_poll  NULL if the program cannot have computed since the last advance. Else
 *                           set if it has.
 */
static cartneigh_activity_t advance_active_entries(bool *is_rare_poll)
{
    cartneigh_activity_t activity = {.awaits_pml = true};
    if (0 != OPAL_THREAD_TRYLOCK(&cartneigh_progress_lock)) {
        return activity;
    }
    if (!is_advancing) {
        is_advancing = true;
        activity.awaits_pml = false;
        if (NULL != is_rare_poll) {
            measure_poll_interval();
            *is_rare_poll = polling.is_rare && polling.streak > 0;
        }
        for (cartneigh_progress_entry_t *entry = active_entries; NULL != entry;
             entry = entry->next) {
            set_active(entry, entry->advance(entry, &activity));
        }
        handle_stall(&activity);
        if (NULL != active_entries && 0 == polling.skipped_poll_count
            && (activity.event_count > 0 || NULL == is_rare_poll)) {
            polling.last_cycles = opal_timer_base_get_cycles();
        }
        is_advancing = false;
    }
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return activity;
}

/*
 * The program will not poll again soon, but the transports deliver only a few messages per poll,
 * and some only after this callback. So poll until nothing more happens.
 */
static void poll_until_idle(void)
{
    enum { MAX_IDLE_POLLS = 2 };

    for (int idle_count = 0; idle_count < MAX_IDLE_POLLS && cartneigh_progress_is_busy();) {
        own_event_count = 0;
        cartneigh_progress_poll();
        idle_count = 0 == own_event_count ? idle_count + 1 : 0;
    }
}

/*
 * If ranks share cores, opal_progress() polls the sockets and then yields even if a message
 * arrived, so each message would wait until all other ranks have been scheduled. This callback
 * yields before the poll instead, and reports an event so that opal_progress() does not yield.
 * While calls wait only for shared memory, it skips some polls.
 */
static int run_progress_callback(void)
{
    enum { YIELDS_PER_POLL = 4 };
    if (!atomic_load_explicit(&has_active_entries, memory_order_relaxed)) {
        return opal_progress_yield_when_idle && is_own_poll;
    }
    bool is_rare_poll = false;
    cartneigh_activity_t activity = advance_active_entries(is_own_poll ? NULL : &is_rare_poll);
    own_event_count = activity.event_count;
    if (is_rare_poll) {
        poll_until_idle();
        return 1;
    }

    if (!opal_progress_yield_when_idle) {
        return activity.event_count;
    }
    for (int i = 1; 0 == activity.event_count && !is_own_poll; i++) {
        opal_thread_yield();
        if (activity.awaits_pml || YIELDS_PER_POLL == i) {
            if (0 == OPAL_THREAD_TRYLOCK(&cartneigh_progress_lock)) {
                polling.last_cycles = opal_timer_base_get_cycles();
                OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
            }
            break;
        }
        activity = advance_active_entries(NULL);
    }
    return 1;
}

/** Releases pooled buffers even if the program calls no further collective after a large one. */
static int release_idle_memory(void)
{
    cartneigh_pool_release_idle(0);
    return 0;
}

static inline void register_progress(void)
{
    if (OPAL_UNLIKELY(!is_registered)) {
        is_registered = true;
        opal_progress_register(run_progress_callback);
    }
}

bool cartneigh_progress_is_busy(void)
{
    return atomic_load_explicit(&has_active_entries, memory_order_relaxed);
}

int cartneigh_progress_iprobe(int peer, int tag, ompi_communicator_t *comm, int *is_matched,
                              ompi_status_public_t *status)
{
    const bool was_own_poll = is_own_poll;

    register_progress();
    is_own_poll = true;
    const int rc = MCA_PML_CALL(iprobe(peer, tag, comm, is_matched, status));
    is_own_poll = was_own_poll;
    return rc;
}

int cartneigh_progress_poll(void)
{
    if (opal_progress_yield_when_idle) {
        register_progress();
    }
    is_own_poll = true;
    const int event_count = opal_progress();
    is_own_poll = false;
    /* Our callback reports one event to prevent the yield. */
    return event_count - opal_progress_yield_when_idle;
}

void cartneigh_progress_drain(void)
{
    /* Peers may keep sending. */
    enum { MAX_POLL_COUNT = 64 };

    for (int i = 0; i < MAX_POLL_COUNT && cartneigh_progress_poll() > 0; i++) {
    }
}

/* Reading the clock takes a tenth of the shortest call, so rapid calls back off exponentially. */
void cartneigh_progress_poll_if_due(cartneigh_poll_throttle_t *throttle)
{
    /* Ranks that share a core each pay for all of their polls, which find the caches cold. */
    enum { MAX_SKIP_COUNT = 15, INTERVAL_FACTOR_WHEN_YIELDING = 400 };
    const opal_timer_t now = opal_timer_base_get_cycles();
    const bool is_due
        = now - atomic_load_explicit(&last_poll_cycles, memory_order_relaxed)
          >= poll_interval_cycles
                 * (opal_progress_yield_when_idle ? INTERVAL_FACTOR_WHEN_YIELDING : 1);

    cartneigh_pool_release_idle(throttle->call_count);
    *throttle = (cartneigh_poll_throttle_t) {
        .skip_count = is_due ? 0 : (2 * throttle->skip_count + 1) & MAX_SKIP_COUNT};
    if (is_due) {
        atomic_store_explicit(&last_poll_cycles, now, memory_order_relaxed);
        cartneigh_progress_poll();
    }
}

void cartneigh_progress_activate(cartneigh_progress_entry_t *entry)
{
    cartneigh_activity_t activity = {};
    bool has_work = true;

    if (!is_advancing) {
        if (NULL == active_entries) {
            polling.is_rare = polling.was_rare;
        }
        is_advancing = true;
        has_work = (NULL != entry->link && NULL != entry->advance_newest
                        ? entry->advance_newest
                        : entry->advance)(entry, &activity);
        is_advancing = false;
        if (has_work) {
            begin_poll_interval(activity.is_long);
        }
    }
    set_active(entry, has_work);
    register_progress();
}

typedef struct {
    cartneigh_progress_entry_t super;
    bool (*is_over)(void *argument, cartneigh_activity_t *activity);
    void *argument;
    ompi_wait_sync_t sync;
} sleeper_t;

static bool advance_sleeper(cartneigh_progress_entry_t *entry, cartneigh_activity_t *activity)
{
    sleeper_t *sleeper = (sleeper_t *) entry;

    if (!sleeper->is_over(sleeper->argument, activity)) {
        return true;
    }
    activity->event_count++;
    wait_sync_update(&sleeper->sync, 1, OPAL_SUCCESS);
    return false;
}

void cartneigh_progress_sleep_until(bool (*is_over)(void *argument, cartneigh_activity_t *activity),
                                    void *argument)
{
    sleeper_t sleeper
        = {.super.advance = advance_sleeper, .is_over = is_over, .argument = argument};

    WAIT_SYNC_INIT(&sleeper.sync, 1);
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    set_active(&sleeper.super, true);
    register_progress();
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    (void) SYNC_WAIT(&sleeper.sync);
    /* The thread that has woken this one may not have deactivated the entry yet. */
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    WAIT_SYNC_RELEASE(&sleeper.sync);
}

void cartneigh_progress_init(void)
{
    /* Over TCP a poll is a system call of about 1 us. */
    enum { MAX_POLLS_PER_SECOND = 20000 };

    poll_interval_cycles = opal_timer_base_get_freq() / MAX_POLLS_PER_SECOND;
    opal_progress_register_lp(release_idle_memory);
}

void cartneigh_progress_fini(void)
{
    opal_progress_unregister(release_idle_memory);
    if (is_registered) {
        is_registered = false;
        opal_progress_unregister(run_progress_callback);
    }
    while (NULL != active_entries) {
        set_active(active_entries, false);
    }
}

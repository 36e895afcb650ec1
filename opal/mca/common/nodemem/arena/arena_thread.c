/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_thread.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <time.h>

enum { MIN_INTERVAL_MS = 10, MAX_INTERVAL_MS = 1000 };

typedef enum { DISABLED, ENABLED, STARTING, RUNNING } state_t;

static _Atomic state_t state;
static _Atomic bool is_wakeup_pending;
static nodemem_arena_task_t *run_task;
static pthread_t thread;
static sem_t wakeup;

/** @return whether the thread was woken before the timeout */
static bool wait_for_wakeup(int timeout_ms)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long nanoseconds = deadline.tv_nsec + timeout_ms * 1'000'000L;
    deadline.tv_sec += nanoseconds / 1'000'000'000;
    deadline.tv_nsec = nanoseconds % 1'000'000'000;
    return 0 == sem_timedwait(&wakeup, &deadline);
}

static void *run_thread([[maybe_unused]] void *argument)
{
    pthread_setname_np(pthread_self(), "cartneigh-arena");
    int interval_ms = MIN_INTERVAL_MS;
    while (DISABLED != state) {
        if (wait_for_wakeup(interval_ms)) {
            /* While the flag is set, only nodemem_arena_disable_thread() ends the next wait. */
            interval_ms = MIN_INTERVAL_MS;
            continue;
        }
        is_wakeup_pending = false;
        interval_ms
            = run_task(interval_ms) ? MIN_INTERVAL_MS : MIN(2 * interval_ms, MAX_INTERVAL_MS);
    }
    return NULL;
}

static bool create_thread(void)
{
    /* The program's signals must go to its own threads. */
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    sem_init(&wakeup, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    const int error_number = pthread_create(&thread, NULL, run_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
    return 0 == error_number;
}

void nodemem_arena_enable_thread(nodemem_arena_task_t *task)
{
    run_task = task;
    atomic_compare_exchange_strong(&state, &(state_t) {DISABLED}, ENABLED);
}

void nodemem_arena_disable_thread(void)
{
    state_t previous = state;
    while (STARTING == previous || !atomic_compare_exchange_strong(&state, &previous, DISABLED)) {
        sched_yield();
        previous = state;
    }
    if (RUNNING == previous) {
        sem_post(&wakeup);
        pthread_join(thread, NULL);
    }
}

void nodemem_arena_wake_thread(void)
{
    state_t previous = ENABLED;
    if (atomic_compare_exchange_strong(&state, &previous, STARTING)) {
        state = create_thread() ? RUNNING : ENABLED;
    } else if (RUNNING == previous && !atomic_exchange(&is_wakeup_pending, true)) {
        sem_post(&wakeup);
    }
}

void nodemem_arena_reset_thread(void)
{
    state = DISABLED;
}

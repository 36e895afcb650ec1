/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The background thread, which runs one task at intervals that grow while it finds no work.
 * All functions are thread-safe.
 */

#ifndef NODEMEM_ARENA_THREAD_H
#define NODEMEM_ARENA_THREAD_H

#include "opal_config.h"

/**
 * @param interval_ms  the time since the previous call
 * @return whether there was work
 */
typedef bool nodemem_arena_task_t(int interval_ms);

/** Let nodemem_arena_wake_thread() start a thread that runs `task`. */
void nodemem_arena_enable_thread(nodemem_arena_task_t *task);

/** Join the thread, if it runs, and start no other. */
void nodemem_arena_disable_thread(void);

/** Run the task soon, if the thread is enabled. The first call creates the thread. */
void nodemem_arena_wake_thread(void);

/** After fork(), in the child: disable the thread, which does not exist there. */
void nodemem_arena_reset_thread(void);

#endif

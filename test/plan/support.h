/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Assertions, a seeded random generator, and randomized jobs. */

#ifndef SUPPORT_H
#define SUPPORT_H

#include "ompi/mca/common/cartneigh/graph/cartneigh_stencil_detect.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule_setup.h"
#include "ompi/tools/cartneigh-plan/job.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                   \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            fprintf(stderr, "%s:%d: seed %u: %s\n", __FILE__, __LINE__, seed, #condition); \
            exit(1);                                                                       \
        }                                                                                  \
    } while (0)

/** The last value given to set_seed(), for failure messages. */
extern unsigned seed;

/** Restart the random generator from `value`. */
void set_seed(unsigned value);

/** @return a random integer from `low` to `high`, both included. */
int get_random_int(int low, int high);

/**
 * Run stencil detection on each rank, and check that job_detect_stencil() finds the same.
 * @param parent the parent communicator's grid, or NULL
 * @param[out] reductions the number of allreduce operations that it needed
 * @return the stencil, whose `offsets.data` the caller frees.
 */
cartneigh_stencil_t job_reduce_stencil(const job_t *job, const cartneigh_stencil_bounds_t *parent,
                                       int *reductions);

/** Assign `per_node` consecutive ranks to each node. */
void job_fill_nodes(job_t *job, int per_node);

/** Assign nodes in blocks, round-robin or at random, with a mean of up to `max_per_node` ranks. */
void job_assign_random_nodes(job_t *job, int max_per_node);

/** Shuffle each rank's sources and targets, then call job_build_adjacency(). */
void job_shuffle_and_build(job_t *job);

/**
 * Run the state machine `advance` to completion on every rank, and deliver its messages in a random
 * order that is FIFO between any two ranks.
 * @return the number of messages.
 */
long job_run_state_machines(const job_t *job,
                            bool (*advance)(void *context, int rank,
                                            cartneigh_control_queue_t *queue),
                            void *context);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Small standard MPI programs, one for each kind of fault that real programs have met. */
#ifndef HAZARDS_H
#define HAZARDS_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                   \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            fprintf(stderr, "%s:%d: rank %d: %s\n", __FILE__, __LINE__, rank, #condition); \
            MPI_Abort(MPI_COMM_WORLD, 1);                                                  \
            abort();                                                                       \
        }                                                                                  \
    } while (0)

typedef struct {
    const char *name;
    void (*run)(void);
} test_case_t;

#define TEST_CASE(name) {#name, test_##name}

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT } form_t;

/** Call MPI_`name` in a form to completion; `lowercase_name` is how its nonblocking name goes on.
 */
#define CALL_IN_FORM(form, name, lowercase_name, ...)                 \
    do {                                                              \
        MPI_Request request_ = MPI_REQUEST_NULL;                      \
        if (BLOCKING == (form)) {                                     \
            MPI_##name(__VA_ARGS__);                                  \
        } else if (NONBLOCKING == (form)) {                           \
            MPI_I##lowercase_name(__VA_ARGS__, &request_);            \
        } else {                                                      \
            MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request_); \
            MPI_Start(&request_);                                     \
        }                                                             \
        MPI_Wait(&request_, MPI_STATUS_IGNORE);                       \
        if (MPI_REQUEST_NULL != request_) {                           \
            MPI_Request_free(&request_);                              \
        }                                                             \
    } while (0)

/** Of MPI_COMM_WORLD. */
extern int rank, rank_count;

/** Each ends with a NULL name. */
extern const test_case_t progress_cases[], tag_cases[], reduction_cases[], communicator_cases[],
    resource_cases[], overlap_cases[];

/** A periodic one-dimensional grid of all ranks, named "ring". The caller frees it. */
MPI_Comm create_ring(void);

/** An unweighted graph named "graph" over MPI_COMM_WORLD. The caller frees it. */
MPI_Comm create_graph(int source_count, const int *sources, int target_count, const int *targets);

#endif

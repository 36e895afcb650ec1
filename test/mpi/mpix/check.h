/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Assertions that abort the job on failure, and small MPI helpers. */

#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>

#include <mpi-ext.h>

#define LENGTH(array) ((int) (sizeof(array) / sizeof((array)[0])))
#define INTS(...) ((int[]) {__VA_ARGS__})
#define DOUBLES(...) ((double[]) {__VA_ARGS__})

#define EXPECT(actual, expected) expect_int(actual, expected, #actual, __FILE__, __LINE__)
#define EXPECT_INTS(actual, expected, count) \
    expect_ints(actual, expected, count, #actual, __FILE__, __LINE__)
#define EXPECT_CLASS(class, call) \
    expect_int(get_error_class(call), class, #call, __FILE__, __LINE__)

/* The name of the current test, for failure messages. */
extern char test_name[MPI_MAX_OBJECT_NAME];

/* MPI_UNWEIGHTED as a variable, because GCC treats the sentinel as an array of size 0. */
extern int *unweighted;

void expect_int(int actual, int expected, const char *description, const char *file, int line);
void expect_ints(const int *actual, const int *expected, int count, const char *description,
                 const char *file, int line);

int get_error_class(int error);
int get_rank(MPI_Comm comm);
int get_size(MPI_Comm comm);

/* An info with one key, for the caller to free. */
MPI_Info create_info(const char *key, const char *value);

#endif

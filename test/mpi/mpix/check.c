/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "check.h"

#include <stdio.h>

char test_name[MPI_MAX_OBJECT_NAME];
int *unweighted = MPI_UNWEIGHTED;

void expect_int(int actual, int expected, const char *description, const char *file, int line)
{
    expect_ints(&actual, &expected, 1, description, file, line);
}

void expect_ints(const int *actual, const int *expected, int count, const char *description,
                 const char *file, int line)
{
    for (int i = 0; i < count; i++) {
        if (actual[i] != expected[i]) {
            fprintf(stderr, "%s:%d: rank %d, %s: value %d of %s is %d, expected %d\n", file, line,
                    get_rank(MPI_COMM_WORLD), test_name, i, description, actual[i], expected[i]);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

int get_error_class(int error)
{
    int class;
    MPI_Error_class(error, &class);
    return class;
}

int get_rank(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int get_size(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

MPI_Info create_info(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

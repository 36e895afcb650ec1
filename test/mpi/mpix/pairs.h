/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The data of the collectives: pairs of ints, their layouts in memory and ways to combine them. */

#ifndef PAIRS_H
#define PAIRS_H

#include "check.h"

struct pair {
    int first, second;
};

enum layout { PLAIN_INTS, TWO_INT, WITH_HOLES, BACKWARDS, LAYOUTS };

/* Return the number of datatype elements in `pairs` pairs, or of ints that they span. */
int count_elements(enum layout layout, int pairs);
int count_ints(enum layout layout, int pairs);

MPI_Datatype create_type(enum layout layout);
void free_type(enum layout layout, MPI_Datatype *type);

struct pair load_pair(enum layout layout, const int *block, int index);
void store_pair(enum layout layout, int *block, int index, struct pair value);

struct reduction {
    enum layout send, receive;
    MPI_Op op; /* MPI_OP_NULL for the user's, which does not commute */
    struct pair (*combine)(struct pair left, struct pair right);
};

#define REDUCTIONS 6
extern const struct reduction reductions[REDUCTIONS];

MPI_Op create_op(const struct reduction *reduction);
void free_op(const struct reduction *reduction, MPI_Op *op);

#endif

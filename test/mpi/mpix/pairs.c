/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "pairs.h"

/* In ints. The user op identifies the derived types by their distinct extents. */
static const struct {
    int extent, offsets[2];
} layouts[LAYOUTS] = {
    [PLAIN_INTS] = {2, {0, 1}},
    [TWO_INT] = {2, {0, 1}},
    [WITH_HOLES] = {5, {1, 3}},
    [BACKWARDS] = {3, {2, 0}},
};

int count_elements(enum layout layout, int pairs)
{
    return PLAIN_INTS == layout ? 2 * pairs : pairs;
}

int count_ints(enum layout layout, int pairs)
{
    return layouts[layout].extent * pairs;
}

MPI_Datatype create_type(enum layout layout)
{
    MPI_Datatype indexed, type;
    if (layout < WITH_HOLES) {
        return PLAIN_INTS == layout ? MPI_INT : MPI_2INT;
    }
    MPI_Type_create_indexed_block(2, 1, layouts[layout].offsets, MPI_INT, &indexed);
    MPI_Type_create_resized(indexed, 0, count_ints(layout, 1) * (MPI_Aint) sizeof(int), &type);
    MPI_Type_free(&indexed);
    MPI_Type_commit(&type);
    return type;
}

void free_type(enum layout layout, MPI_Datatype *type)
{
    if (layout >= WITH_HOLES) {
        MPI_Type_free(type);
    }
}

struct pair load_pair(enum layout layout, const int *block, int index)
{
    block += count_ints(layout, index);
    return (struct pair) {block[layouts[layout].offsets[0]], block[layouts[layout].offsets[1]]};
}

void store_pair(enum layout layout, int *block, int index, struct pair value)
{
    block += count_ints(layout, index);
    block[layouts[layout].offsets[0]] = value.first;
    block[layouts[layout].offsets[1]] = value.second;
}

static struct pair add_pairs(struct pair left, struct pair right)
{
    return (struct pair) {left.first + right.first, left.second + right.second};
}

static struct pair xor_pairs(struct pair left, struct pair right)
{
    return (struct pair) {left.first ^ right.first, left.second ^ right.second};
}

static struct pair minloc_pairs(struct pair left, struct pair right)
{
    bool is_left
        = left.first == right.first ? left.second < right.second : left.first < right.first;
    return is_left ? left : right;
}

/* Pairs as the maps x -> first x + second, modulo a prime. */
static struct pair compose_affine(struct pair left, struct pair right)
{
    return (struct pair) {left.first * right.first % 32749,
                          (left.first * right.second + left.second) % 32749};
}

static void compose_all(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;
    enum layout layout = TWO_INT;
    MPI_Type_get_extent(*type, &lower, &extent);
    while (layout < BACKWARDS && extent != count_ints(layout, 1) * (MPI_Aint) sizeof(int)) {
        layout++;
    }
    for (int i = 0; i < *count; i++) {
        store_pair(layout, inout, i,
                   compose_affine(load_pair(layout, in, i), load_pair(layout, inout, i)));
    }
}

const struct reduction reductions[REDUCTIONS] = {
    {PLAIN_INTS, PLAIN_INTS, MPI_SUM, add_pairs},
    {WITH_HOLES, PLAIN_INTS, MPI_BXOR, xor_pairs},
    {TWO_INT, TWO_INT, MPI_MINLOC, minloc_pairs},
    {TWO_INT, TWO_INT, MPI_OP_NULL, compose_affine},
    {PLAIN_INTS, BACKWARDS, MPI_OP_NULL, compose_affine},
    {BACKWARDS, WITH_HOLES, MPI_OP_NULL, compose_affine},
};

MPI_Op create_op(const struct reduction *reduction)
{
    MPI_Op op = reduction->op;
    if (MPI_OP_NULL == op) {
        MPI_Op_create(compose_all, 0, &op);
    }
    return op;
}

void free_op(const struct reduction *reduction, MPI_Op *op)
{
    if (MPI_OP_NULL == reduction->op) {
        MPI_Op_free(op);
    }
}

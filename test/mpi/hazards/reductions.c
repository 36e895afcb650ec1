/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Operations that MPI does not promise to support, but that work on stock; and narrow sums. */

#include "hazards.h"

#include <stdint.h>

enum { MAX_COUNT = 300000, MAX_RANKS = 16 };
typedef enum { ALLREDUCE, IN_PLACE, REDUCE, SCATTER_BLOCK, SCATTER, COLLECTIVE_COUNT } collective_t;

static int input[MAX_COUNT], output[MAX_COUNT];

/**
 * Reduce `count` elements of `input`, a multiple of the rank count. Returns how many of the result
 * this rank gets in `output`, and stores the index of the first.
 */
static int reduce(collective_t collective, form_t form, int count, MPI_Op op, int *first)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    const int block = count / rank_count, root = rank_count - 1;
    int counts[MAX_RANKS];

    *first = collective >= SCATTER_BLOCK ? rank * block : 0;
    memcpy(output, input, (size_t) count * sizeof(int));
    if (collective <= IN_PLACE) {
        CALL_IN_FORM(form, Allreduce, allreduce, IN_PLACE == collective ? MPI_IN_PLACE : input,
                     output, count, MPI_INT, op, comm);
        return count;
    }
    if (REDUCE == collective) {
        CALL_IN_FORM(form, Reduce, reduce, input, output, count, MPI_INT, op, root, comm);
        return root == rank ? count : 0;
    }
    if (SCATTER_BLOCK == collective) {
        CALL_IN_FORM(form, Reduce_scatter_block, reduce_scatter_block, input, output, block,
                     MPI_INT, op, comm);
        return block;
    }
    for (int i = 0; i < rank_count; i++) {
        counts[i] = block;
    }
    CALL_IN_FORM(form, Reduce_scatter, reduce_scatter, MPI_IN_PLACE, output, counts, MPI_INT, op,
                 comm);
    return block;
}

/** Element 0 is the record's key. */
static void keep_greater_record(void *in, void *inout, int *count, MPI_Datatype *)
{
    if (*(int *) in > *(int *) inout) {
        memcpy(inout, in, (size_t) *count * sizeof(int));
    }
}

static bool stock_keeps_whole(collective_t collective, form_t form, int count, bool commutes)
{
    if (!commutes || REDUCE == collective) {
        return true;
    }
    if (BLOCKING == form) {
        return collective <= IN_PLACE && rank_count >= 4 && count > 100 && count < 2000;
    }
    return ALLREDUCE != collective || rank_count < 4 || count < 16384;
}

static void check_record(collective_t collective, form_t form, int count, MPI_Op op)
{
    int first;
    /* Rank 1 has the greatest key, and the last rank the greatest of all other elements. */
    for (int i = 0; i < count; i++) {
        input[i] = 0 == i ? 1 == rank : MAX_COUNT * rank + i;
    }
    const int result_count = reduce(collective, form, count, op, &first);
    for (int i = first; i < first + result_count; i++) {
        CHECK(output[i - first] == (0 == i ? 1 : MAX_COUNT + i));
    }
}

static void expect_four_elements(void *, void *, int *count, MPI_Datatype *)
{
    CHECK(4 == *count);
}

/** Elements that descend, and columns of a matrix, which interleave. */
static void check_unusual_extents(void)
{
    MPI_Datatype column, types[2];
    MPI_Op op;
    MPI_Type_vector(3, 1, 4, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &types[0]);
    MPI_Type_create_resized(MPI_INT, 0, -2 * (MPI_Aint) sizeof(int), &types[1]);
    MPI_Op_create(expect_four_elements, 0, &op);
    for (int i = 0; i < 2; i++) {
        for (int index = 0; index < 32; index++) {
            input[index] = 100 * rank + index;
        }
        MPI_Type_commit(&types[i]);
        MPI_Allreduce(input + 16, output + 16, 4, types[i], op, MPI_COMM_WORLD);
        const int last = 0 == i ? 16 + 11 : 16 - 6;
        CHECK(output[last] == 100 * (rank_count - 1) + last);
        MPI_Type_free(&types[i]);
    }
    MPI_Op_free(&op);
    MPI_Type_free(&column);
}

static void test_whole_record(void)
{
    check_unusual_extents();
    for (int commutes = 0; commutes <= 1; commutes++) {
        MPI_Op op;
        MPI_Op_create(keep_greater_record, commutes, &op);
        for (int block = 2; block * rank_count <= MAX_COUNT; block *= 12) {
            for (int index = 0; index < COLLECTIVE_COUNT * FORM_COUNT; index++) {
                const collective_t collective = index % COLLECTIVE_COUNT;
                const form_t form = index / COLLECTIVE_COUNT;
                if (stock_keeps_whole(collective, form, block * rank_count, commutes)) {
                    check_record(collective, form, block * rank_count, op);
                }
            }
        }
        MPI_Op_free(&op);
    }
}

static void add_and_clear_first_operand(void *in, void *inout, int *count, MPI_Datatype *)
{
    for (int i = 0; i < *count; i++) {
        ((int *) inout)[i] += ((int *) in)[i];
        ((int *) in)[i] = 0;
    }
}

static void test_first_operand_written(void)
{
    MPI_Op op;
    MPI_Op_create(add_and_clear_first_operand, 1, &op);
    /* The sizes repeat, as the first calls use no shared memory. */
    for (int index = 0; index < 2 * 4 * COLLECTIVE_COUNT * FORM_COUNT; index++) {
        const int blocks[] = {1, 50, 1000, MAX_COUNT / MAX_RANKS};
        const int count = blocks[index / COLLECTIVE_COUNT / FORM_COUNT % 4] * rank_count;
        int first;
        for (int i = 0; i < count; i++) {
            input[i] = 1 + i + rank;
        }
        const int result_count = reduce(index % COLLECTIVE_COUNT,
                                        index / COLLECTIVE_COUNT % FORM_COUNT, count, op, &first);
        for (int i = 0; i < count; i++) {
            CHECK(input[i] == 1 + i + rank);
            CHECK(i >= result_count
                  || output[i] == rank_count * (1 + first + i) + rank_count * (rank_count - 1) / 2);
        }
    }
    MPI_Op_free(&op);
}

static void test_narrow_sums(void)
{
    enum { BYTES = 1030 };
    const MPI_Datatype types[] = {MPI_INT8_T,  MPI_UINT8_T,  MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR,
                                  MPI_INT16_T, MPI_UINT16_T, MPI_SHORT,       MPI_UNSIGNED_SHORT};
    for (int index = 0; index < 8 * (FORM_COUNT + 1); index++) {
        const int type_index = index % 8, width = type_index < 4 ? 1 : 2, form = index / 8;
        /* Signed values are positive and unsigned ones above half, so that all would saturate. */
        const int byte = 0 == type_index % 2 ? 0x71 : 0xc1;
        const int term_count = FORM_COUNT == form ? rank + 1 : rank_count;
        const uint16_t expected = (uint16_t) (term_count * (1 == width ? byte : byte * 0x101));
        memset(input, byte, BYTES);
        if (FORM_COUNT == form) {
            MPI_Scan(input, output, BYTES / width, types[type_index], MPI_SUM, MPI_COMM_WORLD);
        } else {
            CALL_IN_FORM(form, Allreduce, allreduce, input, output, BYTES / width,
                         types[type_index], MPI_SUM, MPI_COMM_WORLD);
        }
        for (int i = 0; i < BYTES / width; i++) {
            CHECK(1 == width ? ((uint8_t *) output)[i] == (uint8_t) expected
                             : ((uint16_t *) output)[i] == expected);
        }
    }
}

const test_case_t reduction_cases[]
    = {TEST_CASE(whole_record), TEST_CASE(first_operand_written), TEST_CASE(narrow_sums), {}};

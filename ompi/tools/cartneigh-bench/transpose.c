/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The layout of a pencil transpose in a parallel 3-D FFT: one MPI_Alltoallw with subarray types, as
 * in Dalcin, Mortensen and Keyes, "Fast parallel multidimensional FFT using advanced MPI". With P
 * ranks and blocks of a x b x c doubles, the global array is a x Pb x Pc. A rank sends its
 * a x b x Pc pencil and receives its a x Pb x c pencil.
 */

#include "exchange.h"
#include "util.h"

#include <limits.h>

/* The axis that a pencil spans completely. */
enum { RECEIVE_AXIS = 1, SEND_AXIS = 2 };

struct shape {
    int sides[3];
};

/* Return the largest divisor of value whose exponent-th power is at most value. */
static int find_root_divisor(int value, int exponent)
{
    int divisor = 1;

    for (long i = 2; (3 == exponent ? i * i * i : i * i) <= value; i++) {
        if (0 == value % i) {
            divisor = (int) i;
        }
    }
    return divisor;
}

/* Return a block shape near a cube. MPI_Dims_create would differ between libraries. */
static struct shape get_block_shape(const struct bench_exchange *exchange)
{
    int count = exchange->size / (int) sizeof(double);
    int a = find_root_divisor(count, 3), b = find_root_divisor(count / a, 2);

    return (struct shape) {{a, b, count / a / b}};
}

static void create_subarrays(const struct bench_exchange *exchange, struct bench_buffer_args *args,
                             int axis)
{
    struct shape block = get_block_shape(exchange), pencil = block;

    pencil.sides[axis] *= exchange->graph->comm_size;
    for (int rank = 0; rank < exchange->graph->comm_size; rank++) {
        int starts[3] = {};

        starts[axis] = rank * block.sides[axis];
        MPI_Type_create_subarray(3, pencil.sides, block.sides, starts, MPI_ORDER_C, MPI_DOUBLE,
                                 &args->types[rank]);
        MPI_Type_commit(&args->types[rank]);
        args->counts[rank] = 1;
    }
}

static bool init_args(struct bench_exchange *exchange)
{
    size_t bytes = (size_t) exchange->size * exchange->graph->comm_size;

    if (bytes / sizeof(double) > INT_MAX) {
        return false;
    }
    exchange->send.bytes = exchange->receive.bytes = bytes;
    /* A subarray cannot be empty. */
    if (bytes > 0) {
        create_subarrays(exchange, &exchange->send, SEND_AXIS);
        create_subarrays(exchange, &exchange->receive, RECEIVE_AXIS);
    }
    return true;
}

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    struct shape block = get_block_shape(exchange);
    size_t comm_size = exchange->graph->comm_size;
    /* For one index of axis 0, a rank's part is contiguous in the global array. */
    size_t run_length = comm_size * block.sides[1] * block.sides[2];
    double *data = (double *) exchange->send.buffer;

    for (int x = 0; x < block.sides[0]; x++) {
        size_t global_index = (x * comm_size + exchange->graph->rank) * run_length;

        for (size_t i = 0; i < run_length; i++) {
            *data++ = bench_get_summand(global_index + i, iteration, 1);
        }
    }
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    struct shape block = get_block_shape(exchange);
    size_t comm_size = exchange->graph->comm_size, row_length = block.sides[2];

    for (size_t row = 0; row < comm_size * block.sides[0] * block.sides[1]; row++) {
        size_t global_index = (row * comm_size + exchange->graph->rank) * row_length;

        if (!bench_check_doubles(exchange, row * row_length * sizeof(double), row_length,
                                 global_index, iteration, 1)) {
            return false;
        }
    }
    return true;
}

const struct bench_layout bench_transpose_layout = {
    .init_args = init_args,
    .fill_input = fill_input,
    .check_output = check_output,
};

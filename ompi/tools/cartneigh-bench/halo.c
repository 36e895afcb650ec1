/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The halo layout: a field of size^3 doubles inside one layer of ghost cells. Its faces, edges and
 * corners are subarray types, and the one array is both send and receive buffer.
 */

#include "exchange.h"
#include "util.h"

#include <string.h>

#define DIMS 3

struct box {
    int start[DIMS], length[DIMS];
};

/* Return the cells sent to the neighbor at offset. The zero offset gives the whole interior. */
static struct box get_send_box(int size, const int *offset)
{
    struct box box;

    for (int d = 0; d < DIMS; d++) {
        box.start[d] = offset[d] > 0 ? size : 1;
        box.length[d] = 0 == offset[d] ? size : 1;
    }
    return box;
}

/* Return the ghost cells in which the neighbor at offset receives them. */
static struct box get_receive_box(int size, const int *offset)
{
    struct box box = get_send_box(size, offset);

    for (int d = 0; d < DIMS; d++) {
        box.start[d] -= size * offset[d];
    }
    return box;
}

static size_t count_cells(const struct box *box)
{
    return (size_t) box->length[0] * box->length[1] * box->length[2];
}

/* Convert box_index, a row-major index within box, to an index into the field. */
static size_t get_cell_index(int size, const struct box *box, size_t box_index)
{
    size_t index = 0, stride = 1;

    for (int d = DIMS - 1; d >= 0; d--) {
        index += stride * (box->start[d] + box_index % box->length[d]);
        box_index /= box->length[d];
        stride *= size + 2;
    }
    return index;
}

static double get_cell_value(int rank, size_t index, int iteration)
{
    return (double) (bench_hash(bench_hash(rank, iteration), index) >> 11);
}

static void init_buffer_args(struct bench_buffer_args *args,
                             const struct bench_neighbors *neighbors, int size,
                             struct box (*get_box)(int size, const int *offset))
{
    const int array_sizes[DIMS] = {size + 2, size + 2, size + 2};

    args->bytes = sizeof(double) * array_sizes[0] * array_sizes[1] * array_sizes[2];
    for (int i = 0; i < neighbors->count; i++) {
        struct box box = get_box(size, neighbors->edges[i].offset);

        args->counts[i] = 1;
        args->weights[i] = (int) (count_cells(&box) * sizeof(double));
        MPI_Type_create_subarray(DIMS, array_sizes, box.length, box.start, MPI_ORDER_C, MPI_DOUBLE,
                                 &args->types[i]);
        MPI_Type_commit(&args->types[i]);
    }
}

static bool init_args(struct bench_exchange *exchange)
{
    init_buffer_args(&exchange->send, &exchange->graph->out, exchange->size, get_send_box);
    init_buffer_args(&exchange->receive, &exchange->graph->in, exchange->size, get_receive_box);
    return true;
}

static void mark_data_lines(const struct bench_exchange *exchange,
                            const struct bench_buffer_args *args, bool *has_data)
{
    bool is_send = &exchange->send == args;
    const struct bench_neighbors *neighbors
        = is_send ? &exchange->graph->out : &exchange->graph->in;

    for (int i = 0; i < neighbors->count; i++) {
        struct box box = (is_send ? get_send_box : get_receive_box)(exchange->size,
                                                                    neighbors->edges[i].offset);

        for (size_t box_index = 0; box_index < count_cells(&box); box_index++) {
            has_data[get_cell_index(exchange->size, &box, box_index) * sizeof(double)
                     / BENCH_CACHE_LINE] = true;
        }
    }
}

static const int zero_offset[DIMS];

static void fill_input(const struct bench_exchange *exchange, int iteration)
{
    double *field = (double *) exchange->send.buffer;
    struct box interior = get_send_box(exchange->size, zero_offset);

    for (size_t box_index = 0; box_index < count_cells(&interior); box_index++) {
        size_t index = get_cell_index(exchange->size, &interior, box_index);

        field[index] = get_cell_value(exchange->graph->rank, index, iteration);
    }
}

/* Return whether the receive box for offset contains the cells that sender sends for offset. */
static bool check_box(const struct bench_exchange *exchange, int sender, const int *offset,
                      int iteration)
{
    const double *field = (const double *) exchange->receive.buffer;
    int size = exchange->size;
    struct box from = get_send_box(size, offset), to = get_receive_box(size, offset);

    for (size_t box_index = 0; box_index < count_cells(&to); box_index++) {
        if (field[get_cell_index(size, &to, box_index)]
            != get_cell_value(sender, get_cell_index(size, &from, box_index), iteration)) {
            return false;
        }
    }
    return true;
}

static size_t count_poisoned_cells(const struct bench_buffer_args *args)
{
    unsigned char poison[sizeof(double)];
    size_t count = 0;

    memset(poison, BENCH_POISON, sizeof poison);
    for (size_t offset = 0; offset < args->bytes; offset += sizeof poison) {
        count += 0 == memcmp(args->buffer + offset, poison, sizeof poison);
    }
    return count;
}

static bool check_output(const struct bench_exchange *exchange, int iteration)
{
    const struct bench_neighbors *in = &exchange->graph->in;
    struct box interior = get_send_box(exchange->size, zero_offset);
    size_t boundary_cell_count = exchange->receive.bytes / sizeof(double) - count_cells(&interior);

    for (int i = 0; i < in->count; i++) {
        if (!check_box(exchange, in->ranks[i], in->edges[i].offset, iteration)) {
            return false;
        }
        boundary_cell_count -= exchange->receive.weights[i] / sizeof(double);
    }
    return check_box(exchange, exchange->graph->rank, zero_offset, iteration)
           && boundary_cell_count == count_poisoned_cells(&exchange->receive);
}

const struct bench_layout bench_halo_layout = {
    .init_args = init_args,
    .mark_data_lines = mark_data_lines,
    .fill_input = fill_input,
    .check_output = check_output,
    .shares_buffer = true,
};

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "exchange.h"

#include "util.h"

#include <stdlib.h>
#include <string.h>

static void allocate_args(struct bench_buffer_args *args, int peer_count)
{
    /* One extra entry, because an allgather has a send block even with no destinations. */
    int array_length = args->array_length = peer_count + 1;

    args->counts = bench_allocate(array_length, sizeof *args->counts);
    args->displacements = bench_allocate(array_length, sizeof *args->displacements);
    args->byte_displacements = bench_allocate(array_length, sizeof *args->byte_displacements);
    args->types = bench_allocate(array_length, sizeof(MPI_Datatype));
    args->weights = bench_allocate(array_length, sizeof *args->weights);
    for (int i = 0; i < array_length; i++) {
        args->types[i] = MPI_BYTE;
    }
}

static void free_args(struct bench_buffer_args *args)
{
    for (int i = 0; i < args->array_length; i++) {
        if (MPI_BYTE != args->types[i] && MPI_DOUBLE != args->types[i]) {
            MPI_Type_free(&args->types[i]);
        }
    }
    free(args->counts);
    free(args->displacements);
    free(args->byte_displacements);
    free(args->types);
    free(args->weights);
    free(args->data_ranges);
}

static void find_data_ranges(const struct bench_exchange *exchange, struct bench_buffer_args *args)
{
    size_t line_count = (args->bytes + BENCH_CACHE_LINE - 1) / BENCH_CACHE_LINE, count = 0;
    bool *has_data = bench_allocate(line_count + 1, sizeof *has_data);

    if (NULL != exchange->layout->mark_data_lines) {
        exchange->layout->mark_data_lines(exchange, args, has_data);
    } else {
        memset(has_data, true, line_count * sizeof *has_data);
    }
    for (size_t line = 0; line < line_count; line++) {
        count += has_data[line] && !has_data[line + 1];
    }
    args->data_ranges = bench_allocate(count, sizeof *args->data_ranges);
    for (size_t line = 0; line < line_count; line++) {
        if (has_data[line]) {
            struct bench_byte_range *range = &args->data_ranges[args->data_range_count++];

            range->begin = line * BENCH_CACHE_LINE;
            while (has_data[line]) {
                line++;
            }
            range->end = line * BENCH_CACHE_LINE;
        }
    }
    free(has_data);
}

static const struct bench_layout *select_layout(const struct bench_options *options,
                                                enum bench_op op)
{
    if (OP_NEIGHBOR_REDUCE == op) {
        return &bench_neighbor_reduce_layout;
    }
    if (PATTERN_TRANSPOSE == options->pattern) {
        return &bench_transpose_layout;
    }
    if (bench_is_dense(options)) {
        return bench_is_personalized(op) ? &bench_dense_blocks_layout : &bench_dense_layout;
    }
    return PATTERN_HALO == options->pattern ? &bench_halo_layout : &bench_blocks_layout;
}

/* Return the size of a variant of --vary-counts. Variant 0 has max_size, and none is empty. */
static int get_variant_size(const struct bench_options *options, int max_size, int variant)
{
    int unit
        = PATTERN_HALO != options->pattern && 0 == max_size % sizeof(double) ? sizeof(double) : 1;
    int unit_count = max_size / unit;

    return max_size - unit * (int) (bench_get_quasirandom(variant, 0) * unit_count);
}

/* Returns false if a count or displacement exceeds INT_MAX. */
static bool init_exchange(struct bench_exchange *exchange, const struct bench_graph *graph,
                          enum bench_op op, int size, int root)
{
    const struct bench_layout *layout = select_layout(graph->options, op);
    bool is_dense = bench_is_dense(graph->options);

    *exchange = (struct bench_exchange) {
        .graph = graph, .layout = layout, .op = op, .size = size, .root = root};
    allocate_args(&exchange->send, is_dense ? graph->comm_size : graph->out.count);
    allocate_args(&exchange->receive, is_dense ? graph->comm_size : graph->in.count);
    if (graph->options->point_to_point) {
        exchange->edge_requests
            = bench_allocate(graph->in.count + graph->out.count, sizeof(MPI_Request));
    }
    return layout->init_args(exchange);
}

static size_t get_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static int count_roots(const struct bench_graph *graph, enum bench_op op)
{
    return graph->options->rotate_root && bench_is_rooted(op) ? graph->comm_size : 1;
}

int bench_count_exchange_rows(const struct bench_graph *graph, enum bench_op op)
{
    return (int) get_max_size(graph->options->size_variant_count, count_roots(graph, op));
}

struct bench_exchange *bench_exchanges_create(const struct bench_graph *graph, enum bench_op op,
                                              int size)
{
    const struct bench_options *options = graph->options;
    int row_count = bench_count_exchange_rows(graph, op), column_count = options->calls_in_flight;
    int count = row_count * column_count;
    struct bench_exchange *exchanges = bench_allocate(count, sizeof *exchanges);
    size_t send_bytes = 0, receive_bytes = 0;
    bool fits = true;

    for (int i = 0; i < count; i++) {
        int variant = (i / column_count + i % column_count) % row_count;
        int variant_size = get_variant_size(options, size, variant % options->size_variant_count);

        fits = init_exchange(&exchanges[i], graph, op, variant_size,
                             variant % count_roots(graph, op))
               && fits;
        send_bytes = get_max_size(send_bytes, exchanges[i].send.bytes);
        receive_bytes = get_max_size(receive_bytes, exchanges[i].receive.bytes);
    }
    bool shares_buffer = exchanges->layout->shares_buffer;
    size_t column_bytes = send_bytes + (shares_buffer ? 0 : receive_bytes);

    if (bench_allreduce_or(!fits || column_bytes > (size_t) options->max_memory / column_count)) {
        bench_exchanges_free(exchanges);
        return NULL;
    }
    for (int i = 0; i < count; i++) {
        struct bench_exchange *exchange = &exchanges[i];

        if (i < column_count) {
            exchange->send.buffer = bench_allocate_buffer(options->allocator, send_bytes);
            exchange->receive.buffer
                = shares_buffer ? exchange->send.buffer
                                : bench_allocate_buffer(options->allocator, receive_bytes);
        } else {
            exchange->send.buffer = exchanges[i % column_count].send.buffer;
            exchange->receive.buffer = exchanges[i % column_count].receive.buffer;
        }
        find_data_ranges(exchange, &exchange->send);
        find_data_ranges(exchange, &exchange->receive);
        if (row_count > 1) {
            /* The warm-up may omit this row, and refreshed zeros would be subnormal. */
            exchange->layout->fill_input(exchange, 0);
        }
    }
    return exchanges;
}

void bench_exchanges_free(struct bench_exchange *exchanges)
{
    const struct bench_options *options = exchanges->graph->options;
    int row_count = bench_count_exchange_rows(exchanges->graph, exchanges->op);

    for (int i = 0; i < options->calls_in_flight; i++) {
        if (!exchanges[i].layout->shares_buffer) {
            bench_free_buffer(options->allocator, exchanges[i].receive.buffer);
        }
        bench_free_buffer(options->allocator, exchanges[i].send.buffer);
    }
    for (int i = 0; i < row_count * options->calls_in_flight; i++) {
        free_args(&exchanges[i].send);
        free_args(&exchanges[i].receive);
        free(exchanges[i].edge_requests);
    }
    free(exchanges);
}

void bench_exchange_fill(const struct bench_exchange *exchange, int iteration)
{
    memset(exchange->receive.buffer, BENCH_POISON, exchange->receive.bytes);
    exchange->layout->fill_input(exchange, iteration);
}

bool bench_check_doubles(const struct bench_exchange *exchange, size_t byte_offset, size_t count,
                         size_t first_index, int iteration, double factor)
{
    const double *data = (const double *) (exchange->receive.buffer + byte_offset);
    size_t stride = bench_get_stride(exchange);

    for (size_t i = 0; i < count; i++, data += stride) {
        if (*data != bench_get_summand(first_index + i, iteration, factor)
            || (stride > 1 && BENCH_POISON != *(const unsigned char *) (data + 1))) {
            return false;
        }
    }
    return true;
}

void bench_exchange_refresh(struct bench_exchange *exchange)
{
    /* Use local copies: the compiler must assume that a byte store aliases any member. */
    unsigned char *buffer = exchange->send.buffer, refresh_value = ++exchange->refresh_value;
    const struct bench_byte_range *range = exchange->send.data_ranges,
                                  *ranges_end = range + exchange->send.data_range_count;

    for (; range < ranges_end; range++) {
        for (size_t offset = range->begin, end = range->end; offset < end;
             offset += BENCH_CACHE_LINE) {
            buffer[offset] = refresh_value;
        }
    }
}

void bench_exchange_read_output(const struct bench_exchange *exchange)
{
    const volatile unsigned char *buffer = exchange->receive.buffer;

    for (size_t i = 0; i < exchange->receive.data_range_count; i++) {
        struct bench_byte_range range = exchange->receive.data_ranges[i];

        for (size_t offset = range.begin; offset < range.end; offset += BENCH_CACHE_LINE) {
            (void) buffer[offset];
        }
    }
}

size_t bench_exchange_count_sent_lines(const struct bench_exchange *exchange)
{
    size_t bytes = 0;

    for (size_t i = 0; i < exchange->send.data_range_count; i++) {
        bytes += exchange->send.data_ranges[i].end - exchange->send.data_ranges[i].begin;
    }
    return bytes / BENCH_CACHE_LINE;
}

size_t bench_get_stride(const struct bench_exchange *exchange)
{
    return exchange->graph->options->strided ? 2 : 1;
}

MPI_Datatype bench_create_strided_type(const struct bench_exchange *exchange)
{
    MPI_Datatype type = MPI_DOUBLE;

    if (bench_get_stride(exchange) > 1) {
        MPI_Type_create_resized(MPI_DOUBLE, 0,
                                (MPI_Aint) (bench_get_stride(exchange) * sizeof(double)), &type);
        MPI_Type_commit(&type);
    }
    return type;
}

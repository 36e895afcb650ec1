/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The buffers and arguments of one collective call, its input data and its expected output. */

#ifndef BENCH_EXCHANGE_H
#define BENCH_EXCHANGE_H

#include "pattern.h"

#include <stddef.h>

/* The value of every byte of the receive buffer before a checked call. */
#define BENCH_POISON 0xa5

/* Byte offsets [begin, end) of consecutive cache lines that contain data. */
struct bench_byte_range {
    size_t begin, end;
};

/* The send or receive arguments. Each operation uses a subset of the members. */
struct bench_buffer_args {
    unsigned char *buffer;
    size_t bytes;
    int array_length; /* of the five arrays below */
    int *counts, *displacements;
    MPI_Aint *byte_displacements;
    MPI_Datatype *types;
    int *weights; /* bytes per block */
    struct bench_byte_range *data_ranges;
    size_t data_range_count;
};

struct bench_exchange {
    const struct bench_graph *graph;
    const struct bench_layout *layout;
    enum bench_op op;
    int size;
    int root;             /* of a rooted collective */
    bool reduces_locally; /* MPIX_Neighbor_reduce is emulated with an allgather */
    struct bench_buffer_args send, receive;
    MPI_Request *edge_requests; /* with --point-to-point, one per source and destination */
    unsigned char refresh_value;
};

/* The callbacks that implement one memory layout of the data. */
struct bench_layout {
    /*
     * Set exchange->send and exchange->receive, except for their buffers. Returns false if a count
     * or displacement exceeds INT_MAX.
     */
    bool (*init_args)(struct bench_exchange *exchange);
    /*
     * Set has_data[i] if cache line i of args->buffer contains data of args, which is
     * exchange->send or exchange->receive. NULL if all lines do.
     */
    void (*mark_data_lines)(const struct bench_exchange *exchange,
                            const struct bench_buffer_args *args, bool *has_data);
    /* Local computation after the call, included in its time. May be NULL. */
    void (*postprocess)(const struct bench_exchange *exchange);
    /* Write input that depends on rank, block, element index and iteration. */
    void (*fill_input)(const struct bench_exchange *exchange, int iteration);
    /* Return whether the receive buffer has the expected output for that iteration's input. */
    bool (*check_output)(const struct bench_exchange *exchange, int iteration);
    bool shares_buffer; /* the send buffer is also the receive buffer */
};

extern const struct bench_layout bench_blocks_layout, bench_halo_layout,
    bench_neighbor_reduce_layout, bench_dense_layout, bench_dense_blocks_layout,
    bench_transpose_layout;

/**
 * Return the row count of the matrix that bench_exchanges_create() makes for op: enough for every
 * size of --vary-counts and every root of --rotate-root.
 */
int bench_count_exchange_rows(const struct bench_graph *graph, enum bench_op op);

/**
 * Create the exchanges of one case. Collective over MPI_COMM_WORLD.
 *
 * They form a row-major matrix with one column per call of --in-flight. A step runs one row. The
 * exchanges of a column share their buffers.
 * @param graph Borrowed; must outlive the exchanges.
 * @param size One value of --size.
 * @return The matrix, or NULL on all ranks if any rank exceeds --max-memory or the range of int.
 */
struct bench_exchange *bench_exchanges_create(const struct bench_graph *graph, enum bench_op op,
                                              int size);

/** Free a result of bench_exchanges_create(), with its buffers and datatypes. */
void bench_exchanges_free(struct bench_exchange *exchanges);

/** Fill the receive buffer with BENCH_POISON and write the input for the given iteration. */
void bench_exchange_fill(const struct bench_exchange *exchange, int iteration);

/**
 * Return whether the count doubles from byte_offset of the receive buffer equal
 * bench_get_summand(first_index + i, iteration, factor), and the gaps of --strided are unmodified.
 */
bool bench_check_doubles(const struct bench_exchange *exchange, size_t byte_offset, size_t count,
                         size_t first_index, int iteration, double factor);

/** Modify one byte in each sent cache line, which invalidates the receivers' cached copies. */
void bench_exchange_refresh(struct bench_exchange *exchange);

/** Load one byte of each received cache line, as a program that uses the result does. */
void bench_exchange_read_output(const struct bench_exchange *exchange);

/** Return the number of cache lines that bench_exchange_refresh() modifies. */
size_t bench_exchange_count_sent_lines(const struct bench_exchange *exchange);

/** Return the distance between consecutive elements, in doubles: 2 with --strided, otherwise 1. */
size_t bench_get_stride(const struct bench_exchange *exchange);

/**
 * Return MPI_DOUBLE if the stride is 1, otherwise a committed double with the stride as its extent.
 * Store it in a types array of exchange, so that bench_exchanges_free() frees it.
 */
MPI_Datatype bench_create_strided_type(const struct bench_exchange *exchange);

#endif

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Parses and validates the command line. docs/benchmarking.md describes each option. */

#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stdint.h>

#define BENCH_MAX_DIMS 8
#define BENCH_MAX_LIST 64

enum bench_pattern {
    PATTERN_STENCIL,
    PATTERN_STAR,
    PATTERN_CART,
    PATTERN_RANDOM,
    PATTERN_HALO,
    PATTERN_HORIZONTAL,
    PATTERN_CIRCULAR,
    PATTERN_DENSE,
    PATTERN_TWO_BLOCKS,
    PATTERN_SPARSE,
    PATTERN_TRANSPOSE,
    PATTERN_MESH
};
enum bench_op {
    OP_ALLGATHER,
    OP_ALLGATHERV,
    OP_ALLTOALL,
    OP_ALLTOALLV,
    OP_ALLTOALLW,
    OP_NEIGHBOR_REDUCE,
    OP_ALLREDUCE,
    OP_REDUCE,
    OP_BCAST,
    OP_REDUCE_SCATTER,
    OP_REDUCE_SCATTER_BLOCK,
    OP_BARRIER,
    OP_SCAN,
    OP_EXSCAN,
    OP_GATHER,
    OP_GATHERV,
    OP_SCATTER,
    OP_SCATTERV,
    /* The methods of creating the process grid of PATTERN_MESH. */
    OP_DIMS_CREATE,
    OP_EQUAL_WEIGHTS,
    OP_MESH_WEIGHTS
};
enum bench_form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT };
enum bench_clock { TIME_AUTO, TIME_BATCH, TIME_CALLS };
enum bench_delayed { DELAYED_LAST, DELAYED_ODD, DELAYED_ALL };
enum bench_compute_mode { COMPUTE_SPIN, COMPUTE_SLEEP };
enum bench_allocator { ALLOCATOR_MALLOC, ALLOCATOR_MPI };

/* Indexed by the enumerations above; NULL-terminated. */
extern const char *const bench_pattern_names[];
extern const char *const bench_op_names[];
extern const char *const bench_form_names[];
extern const char *const bench_clock_names[];

struct bench_list {
    int count;
    long items[BENCH_MAX_LIST];
};

struct bench_options {
    /* The graph */
    enum bench_pattern pattern;
    int dims, width, first; /* d, n and f of Traeff and Hunold */
    bool non_periodic, weights, reorder;
    double density;
    int peer_count; /* nonzero counts per rank of PATTERN_SPARSE */
    int seed;

    /* The cases: every combination of these lists */
    struct bench_list ops, forms, sizes;
    int spread_percent;
    bool strided, point_to_point, dimension_order;
    enum bench_allocator allocator;
    long light_bytes, max_memory;

    /* The contents of one timed step */
    bool keep_comm;
    int lifetime; /* calls between creating and freeing a communicator, or -1 */
    double arrival_delay_us, sleep_us;
    enum bench_delayed delayed;
    double compute_us, skew_us, poll_interval_us; /* 0 disables each */
    enum bench_compute_mode compute_mode;
    int calls_in_flight;    /* at least 1 */
    int size_variant_count; /* --vary-counts; at least 1 */
    int idle_comm_count;
    bool barrier, rotate_root, read_output;

    /* The measurement */
    int warmup, batches;
    double warmup_limit, seconds;
    enum bench_clock clock;
    const char *fifo_directory;
    bool csv;
};

enum bench_parse_result { PARSE_RUN, PARSE_HELP, PARSE_ERROR };

/**
 * Parse argc and argv into options. Does not call MPI.
 * @param[out] options Valid only after PARSE_RUN. Points into argv.
 * @param argv Modified: the commas in lists are overwritten.
 * @param print_messages Whether to print the help or the first error. Set it on one rank.
 * @return PARSE_RUN, PARSE_HELP after --help, or PARSE_ERROR for an invalid command line.
 */
enum bench_parse_result bench_options_parse(struct bench_options *options, int argc, char **argv,
                                            bool print_messages);

/** Return whether options->pattern has heavy and light edges, as in Hoefler and Traeff. */
bool bench_has_light_edges(const struct bench_options *options);

/** Return whether --compute, --skew or --poll is set. */
bool bench_has_computation(const struct bench_options *options);

/** Return whether options->pattern runs dense collectives, which need no topology. */
bool bench_is_dense(const struct bench_options *options);

/** Return whether op is allgather or allgatherv, which have a single send block. */
bool bench_is_allgather(enum bench_op op);

/** Return whether op is an alltoall, gather or scatter, with a distinct block per pair of ranks. */
bool bench_is_personalized(enum bench_op op);

/** Return whether op has a root rank. */
bool bench_is_rooted(enum bench_op op);

/** Return a size within --spread percent of mean, determined by the hash value key. */
int bench_randomize_size(const struct bench_options *options, int mean, uint64_t key);

#endif

/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "options.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BLOCK_BYTES (1L << 30)
#define MAX_HALO_SIDE 1024
#define MAX_MESH_SIDE 8192
#define MAX_STENCIL_POINTS 1000000
#define MAX_DELAY_US 1e8
#define MAX_EXCHANGES 16384
#define MAX_IDLE_COMMS 30000

const char *const bench_pattern_names[]
    = {"stencil", "star",       "cart",   "random",    "halo", "horizontal", "circular",
       "dense",   "two-blocks", "sparse", "transpose", "mesh", NULL};
const char *const bench_op_names[] = {"allgather",
                                      "allgatherv",
                                      "alltoall",
                                      "alltoallv",
                                      "alltoallw",
                                      "neighbor_reduce",
                                      "allreduce",
                                      "reduce",
                                      "bcast",
                                      "reduce_scatter",
                                      "reduce_scatter_block",
                                      "barrier",
                                      "scan",
                                      "exscan",
                                      "gather",
                                      "gatherv",
                                      "scatter",
                                      "scatterv",
                                      "dims_create",
                                      "equal_weights",
                                      "mesh_weights",
                                      NULL};
const char *const bench_form_names[] = {"blocking", "nonblocking", "persistent", NULL};
const char *const bench_clock_names[] = {"auto", "batch", "calls", NULL};
static const char *const delayed_names[] = {"last", "odd", "all", NULL};
static const char *const compute_mode_names[] = {"spin", "sleep", NULL};
static const char *const allocator_names[] = {"malloc", "mpi", NULL};

#define OP_BIT(op) (1U << (op))
#define ALLGATHER_OPS (OP_BIT(OP_ALLGATHER) | OP_BIT(OP_ALLGATHERV))
#define PER_EDGE_SIZE_OPS (OP_BIT(OP_ALLTOALLV) | OP_BIT(OP_ALLTOALLW))
#define ALLTOALL_OPS (OP_BIT(OP_ALLTOALL) | PER_EDGE_SIZE_OPS)
#define GATHER_SCATTER_OPS \
    (OP_BIT(OP_GATHER) | OP_BIT(OP_GATHERV) | OP_BIT(OP_SCATTER) | OP_BIT(OP_SCATTERV))
#define NEIGHBOR_OPS (ALLGATHER_OPS | ALLTOALL_OPS | OP_BIT(OP_NEIGHBOR_REDUCE))
#define MESH_OPS (OP_BIT(OP_DIMS_CREATE) | OP_BIT(OP_EQUAL_WEIGHTS) | OP_BIT(OP_MESH_WEIGHTS))
#define DENSE_ONLY_OPS (~(NEIGHBOR_OPS | MESH_OPS))

static const struct {
    enum bench_op default_op;
    unsigned supported_ops;
} pattern_ops[] = {
    [PATTERN_STENCIL] = {OP_ALLTOALL, NEIGHBOR_OPS},
    [PATTERN_STAR] = {OP_ALLTOALL, NEIGHBOR_OPS},
    [PATTERN_CART] = {OP_ALLTOALL, NEIGHBOR_OPS},
    [PATTERN_RANDOM] = {OP_ALLTOALL, NEIGHBOR_OPS},
    [PATTERN_HALO] = {OP_ALLTOALLW, OP_BIT(OP_ALLTOALLW)},
    [PATTERN_HORIZONTAL] = {OP_ALLTOALLV, PER_EDGE_SIZE_OPS},
    [PATTERN_CIRCULAR] = {OP_ALLTOALLV, PER_EDGE_SIZE_OPS},
    [PATTERN_DENSE] = {OP_ALLREDUCE, ALLGATHER_OPS | ALLTOALL_OPS | DENSE_ONLY_OPS},
    [PATTERN_TWO_BLOCKS] = {OP_ALLGATHERV, OP_BIT(OP_ALLGATHERV) | OP_BIT(OP_REDUCE_SCATTER)},
    [PATTERN_SPARSE] = {OP_ALLTOALLV, PER_EDGE_SIZE_OPS},
    [PATTERN_TRANSPOSE] = {OP_ALLTOALLW, OP_BIT(OP_ALLTOALLW)},
    [PATTERN_MESH] = {OP_DIMS_CREATE, MESH_OPS},
};

static const char usage[]
    = "Usage: mpirun ... cartneigh-bench [OPTION]...\n"
      "       cartneigh-bench --version\n"
      "Checks and times MPI's neighborhood and dense collectives. Defaults are in brackets.\n"
      "\nGraph\n"
      "  --pattern NAME     stencil, star, cart, random, halo, horizontal, circular [stencil];\n"
      "                     dense, two-blocks, sparse, transpose: dense collectives, without\n"
      "                     a topology;\n"
      "                     mesh: point-to-point halo exchange of a mesh with sides 1:2:4\n"
      "  --dims D           dimensions of stencil, star and cart [3]\n"
      "  --width N          stencil points per dimension [3]\n"
      "  --first F          the stencil's lowest offset [-1]\n"
      "  --walls            use non-periodic boundaries\n"
      "  --density P        edge probability of the random pattern [0.4]\n"
      "  --peers N          nonzero counts per rank of the sparse pattern [8]\n"
      "  --seed S           seed of the random and sparse patterns and of the block sizes [1]\n"
      "  --weights          give block sizes as edge weights\n"
      "  --reorder          let the library renumber the ranks of a distributed graph\n"
      "\nCases (lists take commas; byte counts take K, M, G)\n"
      "  --op LIST          allgather, allgatherv, alltoall, alltoallv, alltoallw,\n"
      "                     neighbor_reduce [alltoall];\n"
      "                     allreduce, reduce, bcast, reduce_scatter, reduce_scatter_block,\n"
      "                     barrier, scan, exscan, gather, gatherv, scatter, scatterv,\n"
      "                     which imply --pattern dense;\n"
      "                     dims_create, equal_weights, mesh_weights: the grids of --pattern "
      "mesh;\n"
      "                     all: every operation that the pattern supports\n"
      "  --form LIST        blocking, nonblocking, persistent, all [all]\n"
      "  --size LIST        bytes per block, or per vector of (all)reduce, (ex)scan and bcast "
      "[8];\n"
      "                     for halo, cells per side, and for mesh on the shortest side [16]\n"
      "  --strided          use doubles with stride 2 (not for reductions)\n"
      "  --point-to-point   replace a blocking neighbor alltoall(v,w) with MPI_Irecv and "
      "MPI_Isend\n"
      "  --dimension-order  the same with one MPI_Sendrecv per direction, for star, horizontal\n"
      "                     and circular\n"
      "  --allocator NAME   allocate the buffers with malloc or, for mpi, MPI_Alloc_mem [malloc]\n"
      "  --spread PERCENT   maximum deviation of v, w and reduce_scatter block sizes [50]\n"
      "  --light BYTES      block size on the light edges of horizontal and circular [8]\n"
      "  --max-memory BYTES skip cases whose buffers need more on one rank [4G]\n"
      "\nBehavior\n"
      "  --keep-comm        one communicator for all sizes of an operation and form\n"
      "  --lifetime CALLS   time creating a communicator, CALLS calls and freeing it\n"
      "  --late US          delayed ranks sleep before each call\n"
      "  --sleep US         delayed ranks sleep between start and wait\n"
      "  --delayed RANKS    the delayed ranks: last, odd, all [last]\n"
      "  --compute US       all ranks compute between start and wait, or after a blocking call\n"
      "  --skew US          each rank computes up to US longer, by an amount that varies per call\n"
      "  --poll US          test after every US of computation; without --compute and --skew,\n"
      "                     compute until a test succeeds (not for the blocking form)\n"
      "  --compute-mode M   how computation is emulated: spin, sleep [spin]\n"
      "  --in-flight N      start N calls, then complete all (not for the blocking form) [1]\n"
      "  --vary-counts N    cycle through N sizes of up to --size [1]\n"
      "  --idle-comms N     keep N other communicators, each after --warmup calls [0]\n"
      "  --barrier          call MPI_Barrier between calls; only --clock batch includes its time\n"
      "  --rotate-root      each call of a rooted collective has the next rank as its root\n"
      "  --read-output      read the result between calls; only --clock batch includes its time\n"
      "\nMeasurement\n"
      "  --warmup CALLS     checked calls before timing [12]\n"
      "  --warmup-limit S   end the warm-up after at most S seconds\n"
      "  --time S           seconds to spend timing each case [0.5]\n"
      "  --batches N        batches in that time [9]\n"
      "  --clock MODE       time each whole batch, or the calls alone: auto, batch, calls [auto]\n"
      "  --turns DIRECTORY  time-slice with other jobs, through the FIFOs in DIRECTORY\n"
      "  --csv              print CSV\n"
      "\nExit status: 1 after an incorrect result, 2 for invalid options.\n";

struct parser {
    char **next, **end;
    const char *option;
    bool has_pattern, all_ops, all_forms;
    char error[400]; /* the first one only */
};

static void set_error(struct parser *parser, const char *format, ...)
{
    va_list arguments;

    if ('\0' == parser->error[0]) {
        va_start(arguments, format);
        vsnprintf(parser->error, sizeof parser->error, format, arguments);
        va_end(arguments);
    }
}

static bool option_is(const struct parser *parser, const char *name)
{
    return 0 == strcmp(parser->option, name);
}

static char *next_argument(struct parser *parser)
{
    static char empty[] = "";

    if (parser->next == parser->end) {
        set_error(parser, "%s needs a value", parser->option);
        return empty;
    }
    return *parser->next++;
}

static double parse_double(struct parser *parser, double min, double max)
{
    char *text = next_argument(parser), *end;
    double value = strtod(text, &end);

    if (end == text || '\0' != *end || !(value >= min && value <= max)) {
        set_error(parser, "%s takes a number from %g to %g, not '%s'", parser->option, min, max,
                  text);
    }
    return value;
}

static long convert_integer(struct parser *parser, const char *text, long min, long max)
{
    static const char suffixes[] = "KMG";
    char *end;
    long value = strtol(text, &end, 10), unit = 1;
    bool has_digits = end != text;

    if ('\0' != *end && NULL != strchr(suffixes, *end)) {
        unit <<= 10 * (1 + (strchr(suffixes, *end++) - suffixes));
    }
    if (!has_digits || '\0' != *end || value < min / unit || value > max / unit
        || value * unit < min) {
        set_error(parser, "%s takes an integer from %ld to %ld, not '%s'", parser->option, min, max,
                  text);
        return min;
    }
    return value * unit;
}

static int parse_int(struct parser *parser, int min, int max)
{
    return (int) convert_integer(parser, next_argument(parser), min, max);
}

static int convert_enum(struct parser *parser, const char *text, const char *const *names)
{
    char valid_names[300] = "";

    for (int i = 0; NULL != names[i]; i++) {
        size_t used = strlen(valid_names);

        if (0 == strcmp(text, names[i])) {
            return i;
        }
        snprintf(valid_names + used, sizeof valid_names - used, "%s%s", 0 == i ? "" : ", ",
                 names[i]);
    }
    set_error(parser, "%s takes one of %s; not '%s'", parser->option, valid_names, text);
    return 0;
}

static void select_all(struct bench_list *list, const char *const *names)
{
    for (list->count = 0; NULL != names[list->count]; list->count++) {
        list->items[list->count] = list->count;
    }
}

/* Parse a comma-separated list of names, or of sizes if names is NULL. Returns true for "all". */
static bool parse_list(struct parser *parser, struct bench_list *list, const char *const *names)
{
    char *item = next_argument(parser);

    if (NULL != names && 0 == strcmp(item, "all")) {
        select_all(list, names);
        return true;
    }
    for (list->count = 0; NULL != item && list->count < BENCH_MAX_LIST;) {
        char *rest = strchr(item, ',');

        if (NULL != rest) {
            *rest++ = '\0';
        }
        list->items[list->count++] = NULL != names
                                         ? convert_enum(parser, item, names)
                                         : convert_integer(parser, item, 0, MAX_BLOCK_BYTES);
        item = rest;
    }
    if (NULL != item) {
        set_error(parser, "%s takes at most %d values", parser->option, BENCH_MAX_LIST);
    }
    return false;
}

static void parse_option(struct parser *parser, struct bench_options *options)
{
    if (option_is(parser, "--pattern")) {
        options->pattern = convert_enum(parser, next_argument(parser), bench_pattern_names);
        parser->has_pattern = true;
    } else if (option_is(parser, "--dims")) {
        options->dims = parse_int(parser, 1, BENCH_MAX_DIMS);
    } else if (option_is(parser, "--width")) {
        options->width = parse_int(parser, 1, 1000);
    } else if (option_is(parser, "--first")) {
        options->first = parse_int(parser, -1000, 1000);
    } else if (option_is(parser, "--walls")) {
        options->non_periodic = true;
    } else if (option_is(parser, "--density")) {
        options->density = parse_double(parser, 0, 1);
    } else if (option_is(parser, "--peers")) {
        options->peer_count = parse_int(parser, 0, INT_MAX);
    } else if (option_is(parser, "--seed")) {
        options->seed = parse_int(parser, 0, INT_MAX);
    } else if (option_is(parser, "--weights")) {
        options->weights = true;
    } else if (option_is(parser, "--reorder")) {
        options->reorder = true;
    } else if (option_is(parser, "--op")) {
        parser->all_ops = parse_list(parser, &options->ops, bench_op_names);
    } else if (option_is(parser, "--form")) {
        parser->all_forms = parse_list(parser, &options->forms, bench_form_names);
    } else if (option_is(parser, "--size")) {
        parse_list(parser, &options->sizes, NULL);
    } else if (option_is(parser, "--spread")) {
        options->spread_percent = parse_int(parser, 0, 99);
    } else if (option_is(parser, "--strided")) {
        options->strided = true;
    } else if (option_is(parser, "--point-to-point")) {
        options->point_to_point = true;
    } else if (option_is(parser, "--dimension-order")) {
        options->point_to_point = options->dimension_order = true;
    } else if (option_is(parser, "--allocator")) {
        options->allocator = convert_enum(parser, next_argument(parser), allocator_names);
    } else if (option_is(parser, "--light")) {
        options->light_bytes = parse_int(parser, 0, MAX_BLOCK_BYTES);
    } else if (option_is(parser, "--max-memory")) {
        options->max_memory = convert_integer(parser, next_argument(parser), 0, LONG_MAX);
    } else if (option_is(parser, "--keep-comm")) {
        options->keep_comm = true;
    } else if (option_is(parser, "--lifetime")) {
        options->lifetime = parse_int(parser, 0, 1000000);
    } else if (option_is(parser, "--late")) {
        options->arrival_delay_us = parse_double(parser, 0, MAX_DELAY_US);
    } else if (option_is(parser, "--sleep")) {
        options->sleep_us = parse_double(parser, 0, MAX_DELAY_US);
    } else if (option_is(parser, "--delayed")) {
        options->delayed = convert_enum(parser, next_argument(parser), delayed_names);
    } else if (option_is(parser, "--compute")) {
        options->compute_us = parse_double(parser, 0, MAX_DELAY_US);
    } else if (option_is(parser, "--skew")) {
        options->skew_us = parse_double(parser, 0, MAX_DELAY_US);
    } else if (option_is(parser, "--poll")) {
        options->poll_interval_us = parse_double(parser, 0.1, MAX_DELAY_US);
    } else if (option_is(parser, "--compute-mode")) {
        options->compute_mode = convert_enum(parser, next_argument(parser), compute_mode_names);
    } else if (option_is(parser, "--in-flight")) {
        options->calls_in_flight = parse_int(parser, 1, MAX_EXCHANGES);
    } else if (option_is(parser, "--vary-counts")) {
        options->size_variant_count = parse_int(parser, 1, MAX_EXCHANGES);
    } else if (option_is(parser, "--idle-comms")) {
        options->idle_comm_count = parse_int(parser, 0, MAX_IDLE_COMMS);
    } else if (option_is(parser, "--barrier")) {
        options->barrier = true;
    } else if (option_is(parser, "--rotate-root")) {
        options->rotate_root = true;
    } else if (option_is(parser, "--read-output")) {
        options->read_output = true;
    } else if (option_is(parser, "--warmup")) {
        options->warmup = parse_int(parser, 0, 1000000);
    } else if (option_is(parser, "--warmup-limit")) {
        options->warmup_limit = parse_double(parser, 0.001, 3600);
    } else if (option_is(parser, "--time")) {
        options->seconds = parse_double(parser, 0.001, 3600);
    } else if (option_is(parser, "--batches")) {
        options->batches = parse_int(parser, 1, 10000);
    } else if (option_is(parser, "--clock")) {
        options->clock = convert_enum(parser, next_argument(parser), bench_clock_names);
    } else if (option_is(parser, "--turns")) {
        options->fifo_directory = next_argument(parser);
    } else if (option_is(parser, "--csv")) {
        options->csv = true;
    } else {
        set_error(parser, "unknown option '%s'", parser->option);
    }
}

bool bench_has_light_edges(const struct bench_options *options)
{
    return PATTERN_HORIZONTAL == options->pattern || PATTERN_CIRCULAR == options->pattern;
}

bool bench_has_computation(const struct bench_options *options)
{
    return options->compute_us > 0 || options->skew_us > 0 || options->poll_interval_us > 0;
}

bool bench_is_dense(const struct bench_options *options)
{
    return PATTERN_DENSE == options->pattern || PATTERN_TWO_BLOCKS == options->pattern
           || PATTERN_SPARSE == options->pattern || PATTERN_TRANSPOSE == options->pattern;
}

bool bench_is_allgather(enum bench_op op)
{
    return OP_ALLGATHER == op || OP_ALLGATHERV == op;
}

bool bench_is_personalized(enum bench_op op)
{
    return 0 != (OP_BIT(op) & (ALLTOALL_OPS | GATHER_SCATTER_OPS));
}

bool bench_is_rooted(enum bench_op op)
{
    return 0 != (OP_BIT(op) & (GATHER_SCATTER_OPS | OP_BIT(OP_BCAST) | OP_BIT(OP_REDUCE)));
}

int bench_randomize_size(const struct bench_options *options, int mean, uint64_t key)
{
    int64_t max_deviation = (int64_t) mean * options->spread_percent / 100;

    return (int) (mean + (int64_t) (key % (2 * max_deviation + 1)) - max_deviation);
}

/* Return the first size that is not a multiple of sizeof(double), or 0 if there is none. */
static long find_unaligned_size(const struct bench_options *options)
{
    for (int i = 0; i < options->sizes.count; i++) {
        if (0 != options->sizes.items[i] % sizeof(double)) {
            return options->sizes.items[i];
        }
    }
    return 0;
}

/* Return the OP_BIT mask of the operations that are valid with options. */
static unsigned get_supported_ops(const struct parser *parser, const struct bench_options *options)
{
    unsigned ops = pattern_ops[options->pattern].supported_ops;

    if (parser->all_ops && 0 != find_unaligned_size(options)) {
        ops &= ~OP_BIT(OP_NEIGHBOR_REDUCE);
    }
    if (options->point_to_point) {
        ops &= ALLTOALL_OPS;
    }
    return options->strided
               ? ops & (ALLGATHER_OPS | ALLTOALL_OPS | GATHER_SCATTER_OPS | OP_BIT(OP_BCAST))
               : ops;
}

static void resolve_ops(struct parser *parser, struct bench_options *options)
{
    struct bench_list *ops = &options->ops;

    for (int i = 0; !parser->has_pattern && !parser->all_ops && i < ops->count; i++) {
        if (0 != (OP_BIT(ops->items[i]) & DENSE_ONLY_OPS)) {
            options->pattern = PATTERN_DENSE;
        } else if (0 != (OP_BIT(ops->items[i]) & MESH_OPS)) {
            options->pattern = PATTERN_MESH;
        }
    }
    if (options->strided
        && (PATTERN_HALO == options->pattern || PATTERN_MESH == options->pattern
            || PATTERN_TRANSPOSE == options->pattern || bench_has_light_edges(options))) {
        set_error(parser, "--pattern %s cannot use --strided",
                  bench_pattern_names[options->pattern]);
    }
    if (0 == ops->count) {
        *ops = (struct bench_list) {1, {pattern_ops[options->pattern].default_op}};
    }

    int supported_count = 0;
    for (int i = 0; i < ops->count; i++) {
        if (0 != (OP_BIT(ops->items[i]) & get_supported_ops(parser, options))) {
            ops->items[supported_count++] = ops->items[i];
        } else if (!parser->all_ops) {
            set_error(parser, "--pattern %s%s cannot use %s", bench_pattern_names[options->pattern],
                      options->point_to_point ? " with --point-to-point"
                      : options->strided      ? " with --strided"
                                              : "",
                      bench_op_names[ops->items[i]]);
        }
    }
    ops->count = supported_count;
}

/* Exclude the forms that --point-to-point, --poll and --in-flight cannot use. */
static void resolve_forms(struct parser *parser, struct bench_options *options)
{
    if (options->point_to_point) {
        if (!parser->all_forms
            && (options->forms.count > 1 || FORM_BLOCKING != options->forms.items[0])) {
            set_error(parser, "--point-to-point has only the blocking form");
        }
        options->forms = (struct bench_list) {1, {FORM_BLOCKING}};
        parser->all_forms = false;
    }
    if (0 == options->poll_interval_us && 1 == options->calls_in_flight) {
        return;
    }
    if (parser->all_forms) {
        options->forms = (struct bench_list) {2, {FORM_NONBLOCKING, FORM_PERSISTENT}};
    }
    for (int i = 0; i < options->forms.count; i++) {
        if (FORM_BLOCKING == options->forms.items[i]) {
            set_error(parser, "--form blocking cannot use %s, which needs requests",
                      options->poll_interval_us > 0 ? "--poll" : "--in-flight");
        }
    }
}

/* Apply the defaults that depend on options->pattern, and validate the sizes. */
static void apply_pattern(struct parser *parser, struct bench_options *options)
{
    bool halo = PATTERN_HALO == options->pattern, mesh = PATTERN_MESH == options->pattern;
    int max_side = halo ? MAX_HALO_SIDE : MAX_MESH_SIDE;

    if (halo) {
        options->dims = options->width = 3;
        options->first = -1;
    } else if (bench_has_light_edges(options)) {
        options->dims = 2;
    } else if (mesh) {
        options->forms = (struct bench_list) {1, {FORM_BLOCKING}};
    }
    if (0 == options->sizes.count) {
        options->sizes = (struct bench_list) {1, {halo || mesh ? 16 : 8}};
    }

    for (int i = 0; i < options->sizes.count; i++) {
        long size = options->sizes.items[i];

        if ((halo || mesh) && (size < 1 || size > max_side)) {
            set_error(parser, "--size of a %s is from 1 to %d cells per side",
                      bench_pattern_names[options->pattern], max_side);
        }
    }
    for (int i = 0; 0 != find_unaligned_size(options) && i < options->ops.count; i++) {
        if (bench_is_dense(options) || options->strided
            || OP_NEIGHBOR_REDUCE == options->ops.items[i]) {
            set_error(parser, "--size of %s is a multiple of %zu bytes, not %ld",
                      bench_op_names[options->ops.items[i]], sizeof(double),
                      find_unaligned_size(options));
        }
    }
}

static void check_combination(struct parser *parser, const struct bench_options *options)
{
    double points = 1;

    for (int d = 0; d < options->dims; d++) {
        points *= options->width;
    }
    if (PATTERN_STENCIL == options->pattern && points > MAX_STENCIL_POINTS) {
        set_error(parser, "--width and --dims give more than %d points", MAX_STENCIL_POINTS);
    }
    if ((PATTERN_CART == options->pattern || bench_is_dense(options)) && options->weights) {
        set_error(parser, "--pattern %s has no --weights", bench_pattern_names[options->pattern]);
    }
    if (PATTERN_MESH == options->pattern
        && (options->non_periodic || options->weights || options->keep_comm
            || options->lifetime >= 0 || options->arrival_delay_us > 0 || options->sleep_us > 0)) {
        set_error(
            parser,
            "--pattern mesh has no --walls, --weights, --keep-comm, --lifetime, --late or --sleep");
    }
    if (PATTERN_MESH == options->pattern
        && (bench_has_computation(options) || options->calls_in_flight > 1
            || options->size_variant_count > 1 || options->idle_comm_count > 0
            || options->barrier)) {
        set_error(parser, "--pattern mesh has no --compute, --skew, --poll, --in-flight, "
                          "--vary-counts, --idle-comms or --barrier");
    }
    if (PATTERN_MESH == options->pattern && options->read_output) {
        set_error(parser, "--pattern mesh has no --read-output");
    }
    if ((PATTERN_MESH == options->pattern || bench_is_dense(options)) && options->point_to_point) {
        set_error(parser, "--pattern %s has no --point-to-point",
                  bench_pattern_names[options->pattern]);
    }
    if (options->dimension_order
        && (options->non_periodic
            || (PATTERN_STAR != options->pattern && !bench_has_light_edges(options)))) {
        set_error(
            parser,
            "--dimension-order needs --pattern star, horizontal or circular, without --walls");
    }
    if (options->reorder
        && (PATTERN_CART == options->pattern || PATTERN_MESH == options->pattern
            || bench_is_dense(options))) {
        set_error(parser, "--pattern %s has no --reorder", bench_pattern_names[options->pattern]);
    }
    if (options->reorder
        && (options->keep_comm || options->lifetime >= 0 || options->idle_comm_count > 0)) {
        set_error(parser, "--reorder excludes --keep-comm, --lifetime and --idle-comms");
    }
    if (options->calls_in_flight * options->size_variant_count > MAX_EXCHANGES) {
        set_error(parser, "--in-flight %d times --vary-counts %d exceeds %d",
                  options->calls_in_flight, options->size_variant_count, MAX_EXCHANGES);
    }
    if (options->lifetime >= 0 && options->keep_comm) {
        set_error(parser, "--lifetime and --keep-comm exclude each other");
    }
}

enum bench_parse_result bench_options_parse(struct bench_options *options, int argc, char **argv,
                                            bool print_messages)
{
    struct parser parser = {.next = argv + 1, .end = argv + argc, .all_forms = true};

    *options = (struct bench_options) {
        .pattern = PATTERN_STENCIL,
        .dims = 3,
        .width = 3,
        .first = -1,
        .density = 0.4,
        .peer_count = 8,
        .seed = 1,
        .spread_percent = 50,
        .light_bytes = 8,
        .max_memory = 4L << 30,
        .lifetime = -1,
        .calls_in_flight = 1,
        .size_variant_count = 1,
        .warmup = 12,
        .batches = 9,
        .seconds = 0.5,
    };
    select_all(&options->forms, bench_form_names);

    while (parser.next < parser.end) {
        parser.option = *parser.next++;
        if (option_is(&parser, "--help") || option_is(&parser, "-h")) {
            if (print_messages) {
                fputs(usage, stdout);
            }
            return PARSE_HELP;
        }
        parse_option(&parser, options);
    }
    resolve_ops(&parser, options);
    resolve_forms(&parser, options);
    apply_pattern(&parser, options);
    check_combination(&parser, options);

    if ('\0' == parser.error[0]) {
        return PARSE_RUN;
    }
    if (print_messages) {
        fprintf(stderr, "cartneigh-bench: %s (see --help)\n", parser.error);
    }
    return PARSE_ERROR;
}

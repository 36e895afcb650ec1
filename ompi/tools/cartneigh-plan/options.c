/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "options.h"

#include "job.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_tuning_file.h"
#include "ompi/mca/common/cartneigh/graph/cartneigh_grid.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>
#include <string.h>

static const char usage[]
    = "Usage: cartneigh-plan --layout LAYOUT [--stencil STENCIL | --edges FILE] [OPTIONS]\n"
      "       cartneigh-plan --version\n"
      "\n"
      "Shows which schedule cartneigh would choose for a collective, and the alternatives.\n"
      "Without a stencil or edges the collective is a dense one or an exchange.\n"
      "\n"
      "The machine\n"
      "  --layout LAYOUT    nodes x ranks per node (36x32), or each node's ranks (3+1+4)\n"
      "  --round-robin      assign the ranks to the nodes round-robin\n"
      "  --network NAME     the built-in costs: rdma (default) or tcp\n"
      "  --tuning FILE      costs from cartneigh-tune\n"
      "  --shared-cores     there are more ranks than cores\n"
      "  --set NAME=VALUE   a parameter without its prefix: a cost, merge_limit,\n"
      "                     friend_threshold, ports, chunk or fan\n"
      "The graph\n"
      "  --stencil STENCIL  box, star, or offsets such as \"0,1 1,0 1,1\"\n"
      "  --grid GRID        such as 8x8x4 (default: as even as possible)\n"
      "  --dims N           dimensions of a box or star without --grid (3)\n"
      "  --width N          coordinates in each dimension (3)\n"
      "  --first N          the lowest of them (default: centered)\n"
      "  --walls            the grid is not periodic\n"
      "  --reorder          reorder the ranks to fit the nodes\n"
      "  --edges FILE       lines of \"source target\" or \"source target bytes\", or any\n"
      "                     columns under a heading with these names; - is stdin\n"
      "The call\n"
      "  --op NAME          on a graph: alltoall (default), allgather. Else: allreduce (default),\n"
      "                     reduce, bcast, allgather, reduce_scatter, barrier, scan, exscan.\n"
      "                     The exchanges: alltoall, gather and scatter without a graph;\n"
      "                     alltoallv, alltoallw, gatherv and scatterv with or without one,\n"
      "                     whose edges are the nonempty blocks\n"
      "  --root N           of a gather or scatter (0)\n"
      "  --mode NAME        of an exchange: blocking (default), nonblocking or persistent\n"
      "  --size BYTES       of a block, or of the vector (8)\n"
      "  --order NAME       what a reduction needs: one order (one, default), any, or rank order\n"
      "                     (rank)\n"
      "  --algorithm NAME   force an algorithm\n"
      "The output\n"
      "  --rank N           the rank whose steps are shown (0)\n"
      "  --format NAME      text (default), json, dot (the schedule, for Graphviz), placement "
      "(the\n"
      "                     grid, for Graphviz), or simgrid (a trace to replay)\n"
      "  --unlimited        accept a plan that may take more than 10 s or 1 GiB\n"
      "\n"
      "Notation of the comparison, in which * marks the chosen algorithm\n"
      "  rounds             consecutive communication steps between nodes\n"
      "  messages, bytes    between nodes, summed over all ranks, including headers\n"
      "  cut-off            the largest size at which it beats direct; or long if dense, or\n"
      "                     peer in an exchange\n"
      "  time               of one call, as the cost model predicts it\n"
      "  factors 4(-3) 2(1) dense: factors of the node count, with the ports of each step;\n"
      "                     negative ports belong to a reduce_scatter\n"
      "Notation of neighbor and exchange steps. A bundle is all blocks from one rank to another.\n"
      "  out[i:j]           the bundles for targets i to j - 1, numbered by ascending rank\n"
      "  in[i:j]            likewise the bundles from sources\n"
      "  transit[i:j]       bundles that the rank receives and forwards\n"
      "  phase N            a send matches the peer's receive of the same phase; bundles\n"
      "                     that are neither merged nor forwarded use the last phase, 17\n"
      "  copy A B ...       local copies, each from A to B\n"
      "  after S            the step waits for receive step S\n";

static_assert(17 == CARTNEIGH_PHASE_DIRECT, "update the usage text and docs/tuning.md");

static void print_usage(void)
{
    fputs(usage, stdout);
    puts("\nDense algorithms");
    for (int a = CARTNEIGH_DENSE_ALGORITHM_AUTO + 1; a < CARTNEIGH_DENSE_ALGORITHM_COUNT; a++) {
        printf("  %-18s %s\n", cartneigh_dense_algorithm_names[a],
               cartneigh_dense_algorithm_table[a].help);
    }
    puts("\nExchange algorithms");
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (cartneigh_algorithm_serves_exchanges(a)) {
            printf("  %-18s %s\n", cartneigh_algorithm_names[a], cartneigh_algorithm_table[a].help);
        }
    }
    puts("\nNeighbor algorithms");
    for (int a = CARTNEIGH_ALGORITHM_AUTO + 1; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        printf("  %-18s %s\n", cartneigh_algorithm_names[a], cartneigh_algorithm_table[a].help);
    }
}

/** Options that are interpreted only after all others have been parsed. */
typedef struct {
    const char *algorithm, *tuning;
    bool tcp, has_first, needs_stencil, has_root, has_mode;
    cartneigh_cost_params_t cost_params;
} deferred_options_t;

void reject_input(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("cartneigh-plan: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

static int parse_int_option(const char *option_name, const char *text, int low, int high)
{
    int value;
    if (!cartneigh_parse_int(text, &value) || value < low || value > high) {
        reject_input("%s needs a whole number from %d to %d, not \"%s\"", option_name, low, high,
                     text);
    }
    return value;
}

void parse_int_list(const char *option_name, const char *text, char separator, int low, int high,
                    cartneigh_int_array_t *numbers)
{
    char *copy = strdup(text), *rest = copy;
    check_allocation(NULL != copy);
    while (NULL != rest) {
        CARTNEIGH_PUSH(*numbers, parse_int_option(option_name,
                                                  strsep(&rest, (const char[]) {separator, '\0'}),
                                                  low, high));
        check_allocation(!numbers->allocation_failed);
    }
    free(copy);
}

/** @return the index of `text` in `names`, whose NULL entries are not choices. */
static int parse_choice(const char *option_name, const char *text, const char *const *names,
                        int count)
{
    for (int i = 0; i < count; i++) {
        if (NULL != names[i] && 0 == strcasecmp(text, names[i])) {
            return i;
        }
    }
    fprintf(stderr, "cartneigh-plan: %s must be one of ", option_name);
    for (int i = 0; i < count; i++) {
        if (NULL != names[i]) {
            fprintf(stderr, "%s, ", names[i]);
        }
    }
    fprintf(stderr, "not \"%s\"\n", text);
    exit(2);
}

#define PARSE_CHOICE(option_name, text, ...)                             \
    parse_choice(option_name, text, (const char *const[]) {__VA_ARGS__}, \
                 sizeof((const char *[]) {__VA_ARGS__}) / sizeof(char *))

static void read_layout(options_t *options, const char *text)
{
    cartneigh_int_array_t *layout = &options->layout;
    const bool uniform = NULL != strchr(text, 'x');
    long ranks = 0;
    layout->count = 0;
    parse_int_list("--layout", text, uniform ? 'x' : '+', 1, MAX_RANKS, layout);
    if (uniform && 2 != layout->count) {
        reject_input("--layout needs nodes x ranks per node, such as 36x32, not \"%s\"", text);
    }
    const int nodes = uniform ? layout->data[0] : layout->count;
    if (uniform) {
        const int ranks_per_node = layout->data[1];
        for (layout->count = 0; layout->count < nodes;
             check_allocation(!layout->allocation_failed)) {
            CARTNEIGH_PUSH(*layout, ranks_per_node);
        }
    }
    for (int node = 0; node < nodes; node++) {
        ranks += layout->data[node];
    }
    if (ranks > MAX_RANKS) {
        reject_input("--layout has %ld ranks; the most is %d", ranks, MAX_RANKS);
    }
    options->rank_count = (int) ranks;
}

static void read_setting(options_t *options, deferred_options_t *deferred, char *text)
{
    enum { SETTING_COUNT = 5 };
    const char *names[SETTING_COUNT + CARTNEIGH_COST_PARAM_COUNT]
        = {"merge_limit", "friend_threshold", "ports", "chunk", "fan"};
    int *const storage[SETTING_COUNT]
        = {&options->merge_limit, &options->friend_threshold, &options->tuning.ports,
           &options->tuning.chunk_bytes, &options->tuning.fan_in};
    for (int m = 0; m < CARTNEIGH_COST_PARAM_COUNT; m++) {
        names[SETTING_COUNT + m] = cartneigh_cost_param_table[m].name;
    }
    const char *name = strsep(&text, "=");
    const int i = parse_choice("the name after --set", name, names,
                               SETTING_COUNT + CARTNEIGH_COST_PARAM_COUNT);
    const char *value = NULL == text ? "" : text;
    const int cost_index = i - SETTING_COUNT;
    if (cost_index < 0) {
        *storage[i] = parse_int_option(name, value, 1 == i ? 2 : 0, INT_MAX);
    } else if (!cartneigh_cost_param_parse(cost_index, value,
                                           &deferred->cost_params.values[cost_index])) {
        reject_input(
            "%s must be %s, not \"%s\"", name,
            cartneigh_quantity_describe_syntax(cartneigh_cost_param_table[cost_index].kind), value);
    }
}

static void read_tuning(const char *path, cartneigh_cost_params_t *cost_params)
{
    cartneigh_cost_params_t stored;
    cartneigh_line_reader_t reader;
    FILE *file = fopen(path, "r");
    if (NULL == file) {
        reject_input("%s: %s", path, strerror(errno));
    }
    if (!cartneigh_tuning_file_read(file, &stored, &reader)) {
        reject_input("%s:%ld: %s", path, reader.line_number, reader.error);
    }
    fclose(file);
    cartneigh_cost_params_merge(cost_params, &stored);
}

static void read_option(options_t *options, deferred_options_t *deferred, int option_code,
                        char *value)
{
    deferred->needs_stencil |= NULL != strchr("gdwfWR", option_code);
    deferred->has_first |= 'f' == option_code;
    deferred->has_root |= 'T' == option_code;
    deferred->has_mode |= 'm' == option_code;
    switch (option_code) {
    case 'l':
        read_layout(options, value);
        break;
    case 'r':
        options->round_robin = true;
        break;
    case 'n':
        deferred->tcp = PARSE_CHOICE("--network", value, "rdma", "tcp");
        break;
    case 't':
        deferred->tuning = value;
        break;
    case 'c':
        options->tuning.shared_cores = true;
        break;
    case 'S':
        read_setting(options, deferred, value);
        break;
    case 's':
        options->stencil = value;
        break;
    case 'g':
        options->grid.count = 0;
        parse_int_list("--grid", value, 'x', 1, MAX_RANKS, &options->grid);
        break;
    case 'd':
        options->dims = parse_int_option("--dims", value, 1, CARTNEIGH_MAX_DIMS);
        break;
    case 'w':
        options->width = parse_int_option("--width", value, 1, MAX_RANKS);
        break;
    case 'f':
        options->first = parse_int_option("--first", value, -MAX_RANKS, MAX_RANKS);
        break;
    case 'W':
        options->non_periodic = true;
        break;
    case 'R':
        options->reorder = true;
        break;
    case 'e':
        options->edges = value;
        break;
    case 'o':
        options->op = value;
        break;
    case 'T':
        options->root = parse_int_option("--root", value, 0, MAX_RANKS - 1);
        break;
    case 'm':
        options->call_mode = PARSE_CHOICE("--mode", value, "blocking", "nonblocking", "persistent");
        break;
    case 'z':
        options->size = parse_int_option("--size", value, 0, INT_MAX);
        break;
    case 'O':
        options->ordering = PARSE_CHOICE("--order", value, "any", "one", "rank");
        break;
    case 'a':
        deferred->algorithm = value;
        break;
    case 'k':
        options->rank = parse_int_option("--rank", value, 0, MAX_RANKS - 1);
        break;
    case 'F':
        options->format
            = PARSE_CHOICE("--format", value, "text", "json", "dot", "placement", "simgrid");
        break;
    case 'U':
        options->is_unlimited = true;
        break;
    case 'V':
        puts("cartneigh-plan " CARTNEIGH_VERSION);
        exit(0);
    case 'h':
        print_usage();
        exit(0);
    default:
        reject_input("see --help");
    }
}

static void read_op(options_t *options)
{
    static const char *const kinds[] = {[CARTNEIGH_NEIGHBOR_ALLTOALL] = "alltoall",
                                        [CARTNEIGH_NEIGHBOR_ALLGATHER] = "allgather"};
    const bool graph = options_have_graph(options);
    const int kind_count = graph ? CARTNEIGH_NEIGHBOR_KIND_COUNT : CARTNEIGH_COLLECTIVE_COUNT;
    const char *names[CARTNEIGH_COLLECTIVE_COUNT + CARTNEIGH_EXCHANGE_COUNT] = {};

    for (int kind = 0; kind < kind_count; kind++) {
        names[kind] = graph ? kinds[kind] : cartneigh_collective_option_names[kind];
    }
    for (cartneigh_exchange_t e = 0; e < CARTNEIGH_EXCHANGE_COUNT; e++) {
        names[kind_count + e]
            = graph && cartneigh_exchange_is_regular(e) ? NULL : cartneigh_exchange_names[e];
    }
    const int index = NULL == options->op
                          ? 0
                          : parse_choice(graph ? "--op on a graph" : "--op without a graph",
                                         options->op, names, kind_count + CARTNEIGH_EXCHANGE_COUNT);
    options->op = names[index];
    options->is_exchange = index >= kind_count;
    options->kind = options->is_exchange ? CARTNEIGH_NEIGHBOR_ALLTOALL : index;
    options->exchange = (cartneigh_exchange_t) (options->is_exchange ? index - kind_count : 0);
}

static int parse_algorithm(const options_t *options, const char *text)
{
    const char *names[CARTNEIGH_ALGORITHM_COUNT];

    if (!options->is_exchange && !options_have_graph(options)) {
        return parse_choice("--algorithm", text, cartneigh_dense_algorithm_names,
                            CARTNEIGH_DENSE_ALGORITHM_COUNT);
    }
    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        names[a] = CARTNEIGH_ALGORITHM_AUTO == a || options_allow_algorithm(options, a)
                       ? cartneigh_algorithm_names[a]
                       : NULL;
    }
    return parse_choice("--algorithm", text, names, CARTNEIGH_ALGORITHM_COUNT);
}

static void check_exchange_options(const options_t *options, const deferred_options_t *deferred)
{
    if (deferred->has_mode && !options->is_exchange) {
        reject_input("--mode needs an exchange as --op; see --help");
    }
    if (deferred->has_root && !options_have_root(options)) {
        reject_input("--root needs --op gather, gatherv, scatter or scatterv");
    }
    if (options->root >= options->rank_count) {
        reject_input("--root must be below the layout's %d ranks", options->rank_count);
    }
    if (options->is_exchange && 0 == options->size) {
        reject_input("--size must be positive for --op %s", options->op);
    }
}

void options_read(options_t *options, int argc, char **argv)
{
    static const struct option long_options[]
        = {{"layout", 1, NULL, 'l'},       {"round-robin", 0, NULL, 'r'},
           {"network", 1, NULL, 'n'},      {"tuning", 1, NULL, 't'},
           {"shared-cores", 0, NULL, 'c'}, {"set", 1, NULL, 'S'},
           {"stencil", 1, NULL, 's'},      {"grid", 1, NULL, 'g'},
           {"dims", 1, NULL, 'd'},         {"width", 1, NULL, 'w'},
           {"first", 1, NULL, 'f'},        {"walls", 0, NULL, 'W'},
           {"reorder", 0, NULL, 'R'},      {"edges", 1, NULL, 'e'},
           {"op", 1, NULL, 'o'},           {"size", 1, NULL, 'z'},
           {"order", 1, NULL, 'O'},        {"algorithm", 1, NULL, 'a'},
           {"rank", 1, NULL, 'k'},         {"format", 1, NULL, 'F'},
           {"root", 1, NULL, 'T'},         {"mode", 1, NULL, 'm'},
           {"unlimited", 0, NULL, 'U'},    {"help", 0, NULL, 'h'},
           {"version", 0, NULL, 'V'},      {0}};
    deferred_options_t deferred = {.algorithm = "auto"};
    *options = (options_t) {.dims = 3,
                            .width = 3,
                            .size = 8,
                            .ordering = CARTNEIGH_CONSISTENT_ORDER,
                            .merge_limit = CARTNEIGH_DEFAULT_MERGE_LIMIT,
                            .friend_threshold = CARTNEIGH_DEFAULT_FRIEND_THRESHOLD};
    for (int option_code; (option_code = getopt_long(argc, argv, "h", long_options, NULL)) >= 0;) {
        read_option(options, &deferred, option_code, optarg);
    }
    if (optind < argc) {
        reject_input("unexpected argument \"%s\"; see --help", argv[optind]);
    }
    if (0 == options->rank_count) {
        reject_input("--layout is required; see --help");
    }
    if (options->rank >= options->rank_count) {
        reject_input("--rank must be below the layout's %d ranks", options->rank_count);
    }
    if (NULL != options->stencil && NULL != options->edges) {
        reject_input("give --stencil or --edges, not both");
    }
    if (NULL == options->stencil
        && (deferred.needs_stencil || FORMAT_PLACEMENT == options->format)) {
        reject_input(
            "--grid, --dims, --width, --first, --walls, --reorder and --format placement need "
            "--stencil");
    }
    options->first = deferred.has_first ? options->first : -((options->width - 1) / 2);
    read_op(options);
    options->algorithm = parse_algorithm(options, deferred.algorithm);
    check_exchange_options(options, &deferred);
    if (NULL != deferred.tuning) {
        read_tuning(deferred.tuning, &deferred.cost_params);
    }
    options->tuning.costs = cartneigh_cost_params_get_costs(&deferred.cost_params, deferred.tcp);
}

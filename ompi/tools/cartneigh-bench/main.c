/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* cartneigh-bench: checks and times collectives. Builds against any MPI library with mpicc *.c. */

#include "case.h"
#include "mesh.h"
#include "output.h"
#include "time_slice.h"

/* A relative path, as this program must build without -I. */
#include "../../../opal/mca/common/nodemem/cartneigh_version.h"

#include <stdio.h>
#include <string.h>

/* Run op in the given form for each --size. Returns false after a mismatch. */
static bool run_sizes(const struct bench_graph *graph, enum bench_op op, enum bench_form form)
{
    const struct bench_options *options = graph->options;
    MPI_Comm comm = MPI_COMM_NULL;
    bool correct = true;

    for (int i = 0; i < options->sizes.count; i++) {
        int size = (int) options->sizes.items[i];

        bench_wait_for_time_slice(options->fifo_directory, SLICE_CASE);
        MPI_Barrier(MPI_COMM_WORLD);
        struct bench_result result = PATTERN_MESH == options->pattern
                                         ? bench_run_mesh(options, op, size)
                                         : bench_run_case(graph, op, form, size, &comm);
        bool keep = options->keep_comm && i < options->sizes.count - 1;

        if (0 == graph->rank) {
            bench_print_row(options, op, form, size, &result);
        }
        if (MPI_COMM_NULL != comm && !keep) {
            MPI_Comm_free(&comm);
        }
        correct = correct && STATUS_MISMATCH != result.status;
    }
    return correct;
}

static bool run_cases(const struct bench_options *options)
{
    struct bench_graph graph;
    bool correct = true;

    bench_graph_init(&graph, options, MPI_COMM_WORLD);
    if (0 == graph.rank) {
        bench_print_header(options);
    }
    for (int op = 0; op < options->ops.count; op++) {
        for (int form = 0; form < options->forms.count; form++) {
            correct
                = run_sizes(&graph, options->ops.items[op], options->forms.items[form]) && correct;
        }
    }
    bench_graph_destroy(&graph);
    return correct;
}

int main(int argc, char **argv)
{
    struct bench_options options;
    int rank, status = 0;

    /* Before MPI_Init, which may fail on a login node. */
    if (2 == argc && 0 == strcmp(argv[1], "--version")) {
        puts("cartneigh-bench " CARTNEIGH_VERSION);
        return 0;
    }
    if (2 == argc && 0 == strcmp(argv[1], "--help")) {
        (void) bench_options_parse(&options, argc, argv, true);
        return 0;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    switch (bench_options_parse(&options, argc, argv, 0 == rank)) {
    case PARSE_RUN:
        status = run_cases(&options) ? 0 : 1;
        break;
    case PARSE_HELP:
        break;
    case PARSE_ERROR:
        status = 2;
        break;
    }
    MPI_Finalize();
    /*
     * The launcher kills the job at the first nonzero exit, which could truncate rank 0's output.
     */
    return 0 == rank ? status : 0;
}

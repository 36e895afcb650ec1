/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Usage: hazards CASE... Prints "passed CASE" for each, or aborts. */

#include "hazards.h"

int rank, rank_count;

MPI_Comm create_ring(void)
{
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &rank_count, (int[]) {1}, 0, &ring);
    MPI_Comm_set_name(ring, "ring");
    return ring;
}

MPI_Comm create_graph(int source_count, const int *sources, int target_count, const int *targets)
{
    /* GCC takes the constant for an array that is too short. */
    int *volatile unweighted = MPI_UNWEIGHTED;
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, source_count, sources, unweighted, target_count,
                                   targets, unweighted, MPI_INFO_NULL, 0, &graph);
    MPI_Comm_set_name(graph, "graph");
    return graph;
}

static const test_case_t *find_case(const char *name)
{
    const test_case_t *const tables[] = {progress_cases,     tag_cases,      reduction_cases,
                                         communicator_cases, resource_cases, overlap_cases};
    for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
        for (const test_case_t *test_case = tables[i]; NULL != test_case->name; test_case++) {
            if (0 == strcmp(test_case->name, name)) {
                return test_case;
            }
        }
    }
    fprintf(stderr, "there is no case \"%s\"\n", name);
    exit(2);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv,
                    NULL == getenv("THREAD_MULTIPLE") ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    for (int i = 1; i < argc; i++) {
        find_case(argv[i])->run();
        MPI_Barrier(MPI_COMM_WORLD);
        if (0 == rank) {
            printf("passed %s\n", argv[i]);
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return 0;
}

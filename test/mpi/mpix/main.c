/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Tests of the MPIX calls. An argument is a case, or a request for graphs.c or placement.c. */

#include "check.h"
#include "cases.h"

#include <stdio.h>
#include <string.h>

#define CASE(name) {#name, test_##name}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(small_blocks),      CASE(large_blocks), CASE(in_flight),       CASE(freed_arguments),
    CASE(padded_type),       CASE(queries),      CASE(local_errors),    CASE(creation_errors),
    CASE(collective_errors), CASE(truncation),   CASE(collectives_off), CASE(stencils_off),
    CASE(fatal_error),       CASE(dims),
};

static void run_case(const char *argument)
{
    snprintf(test_name, sizeof test_name, "%s", argument);
    for (int i = 0; i < LENGTH(cases); i++) {
        if (0 == strcmp(argument, cases[i].name)) {
            cases[i].run();
            return;
        }
    }
    if (0 == strncmp(argument, "graph:", strlen("graph:"))) {
        test_graph_reordering(argument);
    } else {
        test_placement(argument);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        run_case(argv[i]);
    }
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Runs the case that its argument names. It uses no MPI, and needs the heap preloaded. */

#include "inspect.h"

#include <string.h>

int main(int argc, char **argv)
{
    CHECK(2 == argc);
    const test_case_t *const groups[] = {allocation_cases, process_cases};
    for (size_t i = 0; i < sizeof(groups) / sizeof(*groups); i++) {
        for (const test_case_t *test_case = groups[i]; NULL != test_case->name; test_case++) {
            if (0 == strcmp(argv[1], test_case->name)) {
                test_case->run();
                return EXIT_SUCCESS;
            }
        }
    }
    fprintf(stderr, "there is no case named %s\n", argv[1]);
    return EXIT_FAILURE;
}

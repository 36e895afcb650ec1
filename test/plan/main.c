/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "cases.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const case_t *const lists[] = {stencil_cases,  graph_cases, selection_cases, bundle_cases,
                                   exchange_cases, dense_cases, placement_cases};
    for (size_t i = 0; 2 == argc && i < sizeof(lists) / sizeof(lists[0]); i++) {
        for (const case_t *entry = lists[i]; NULL != entry->name; entry++) {
            if (0 == strcmp(entry->name, argv[1])) {
                entry->run();
                printf("%s passed\n", entry->name);
                return 0;
            }
        }
    }
    fprintf(stderr, "usage: %s CASE\n", argv[0]);
    return 2;
}

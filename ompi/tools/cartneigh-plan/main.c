/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* cartneigh-plan: the components' planners, run for all ranks of a job in one process. */

#include "result.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    static void (*const print[])(const result_t *) = {[FORMAT_TEXT] = print_text,
                                                      [FORMAT_JSON] = print_json,
                                                      [FORMAT_DOT] = draw_schedule,
                                                      [FORMAT_SIMGRID] = print_trace};
    options_t options;
    input_t input;
    options_read(&options, argc, argv);
    input_read(&input, &options);
    if (FORMAT_PLACEMENT == options.format) {
        draw_placement(&input);
    } else {
        result_t result = {.input = &input};
        (options_have_graph(&options) || options.is_exchange ? plan_neighbors
                                                             : plan_dense)(&result);
        print[options.format](&result);
        result_fini(&result);
    }
    input_fini(&input);
    free(options.layout.data);
    free(options.grid.data);
    if (0 != fflush(stdout) || ferror(stdout)) {
        perror("cartneigh-plan: cannot write");
        return 1;
    }
    return 0;
}

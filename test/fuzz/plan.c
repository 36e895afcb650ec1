/*
 * Exits cartneigh-plan once it accepts a job that is slow to plan, so that a timeout means a hang.
 */
#include <stdlib.h>

#include "ompi/tools/cartneigh-plan/input.h"

enum { MAX_FUZZED_RANKS = 64, MAX_FUZZED_OFFSETS = 200 };

typeof(input_read) __real_input_read;
typeof(job_add_stencil) __real_job_add_stencil;

void __wrap_input_read(input_t *input, const options_t *options)
{
    if (options->rank_count > MAX_FUZZED_RANKS) {
        exit(0);
    }
    __real_input_read(input, options);
}

void __wrap_job_add_stencil(job_t *job, const cartneigh_stencil_bounds_t *grid,
                            const cartneigh_offset_t *offsets, int count)
{
    if (count > MAX_FUZZED_OFFSETS) {
        exit(0);
    }
    __real_job_add_stencil(job, grid, offsets, count);
}

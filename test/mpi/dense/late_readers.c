/*
 * Vectors that are long enough to be read in place. One rank is late in each call, while the others
 * overwrite their buffers as soon as they complete, and free them after the last iteration.
 */
#include <unistd.h>

#include "cases.h"

enum { DELAY_MICROSECONDS = 500 };

enum variant { OUT_OF_PLACE, IN_PLACE, IN_PLACE_ON_SOME_RANKS, ORDERED_OP, VARIANT_COUNT };

static void run_with_late_rank(struct fixture *fixture, const struct spec *spec)
{
    /* A persistent request sets up its own shared memory. */
    const int iteration_count = PERSISTENT == fixture->form ? WARMUP_ITERATIONS : 3;
    struct call *call = dense_create(spec, fixture->comm);
    for (int iteration = 0; iteration < iteration_count; ++iteration) {
        const bool is_late = fixture->rank == below(&fixture->shared_rng, fixture->comm_size);
        const bool starts_late = BLOCKING == fixture->form || is_one_in(fixture, 2);
        if (is_late && starts_late) {
            usleep(DELAY_MICROSECONDS);
        }
        start_with_input(call);
        if (is_late && !starts_late) {
            usleep(DELAY_MICROSECONDS);
        }
        wait_and_check(call);
    }
    dense_free(call);
}

void case_late_readers(struct fixture *fixture)
{
    for (int i = 0; i < OPS * VARIANT_COUNT; ++i) {
        const enum variant variant = i / OPS;
        struct spec spec = generate_spec(fixture, i % OPS);
        const bool has_blocks = gathers(spec.op) || scatters(spec.op);
        /* A bcast is long from 7,681 doubles on. */
        const int max_extra_count = has_blocks ? 1500 : is_one_in(fixture, 3) ? 12000 : 3000;
        spec.element = find_element(MPI_DOUBLE);
        spec.count = 520 + below(&fixture->shared_rng, max_extra_count);
        spec.permuted = spec.gapped = is_one_in(fixture, 2);
        spec.in_place = IN_PLACE_ON_SOME_RANKS == variant ? below(&fixture->local_rng, 2)
                        : ORDERED_OP == variant           ? is_one_in(fixture, 2)
                                                          : IN_PLACE == variant;
        if (ORDERED_OP == variant && reduces(spec.op)) {
            spec_use_user_op(&spec, true);
        }
        run_with_late_rank(fixture, &spec);
    }
}

/* Objects that are freed early, late or never, and the resource usage of many communicators. */
#include <stdlib.h>

#include "../driver/usage.h"
#include "cases.h"

void case_freed_arguments(struct fixture *fixture)
{
    for (int i = 0; i < 2 * OPS; ++i) {
        struct spec spec = generate_spec(fixture, i % OPS);
        spec_use_types(&spec, DERIVED, &fixture->shared_rng);
        spec.free_early = true;
        run_spec(fixture, &spec);
    }
}

/* The first communicator is still cold when it is freed, the second warm. */
void case_freed_comm(struct fixture *fixture)
{
    const struct family *family = fixture->family;
    void **calls = allocate(family->op_count, sizeof(*calls));
    run_all_ops(fixture);
    for (int warm = 0; warm < 2; ++warm) {
        struct fixture freed_fixture
            = fixture_derive(fixture, duplicate_comm(fixture->comm), warm ? "warm" : "cold");
        if (warm) {
            run_all_ops(&freed_fixture);
        }
        for (int op = 0; op < family->op_count; ++op) {
            calls[op] = create_family_call(&freed_fixture, op, ANY_CALL);
            family->start_call(calls[op]);
        }
        fixture_destroy(&freed_fixture);
        for (int op = 0; op < family->op_count; ++op) {
            family->finish_call(calls[op]);
            consume_call(fixture, calls[op],
                         PERSISTENT == fixture->form ? WARMUP_ITERATIONS - 1 : 0);
        }
    }
    free(calls);
}

void case_unfreed(struct fixture *fixture)
{
    run_all_ops(fixture);
    fixture->comm = MPI_COMM_NULL;
}

/* Makes `width` communicators, calls 0 to 20 times on each, and frees them. */
static struct usage run_comm_generation(struct fixture *fixture, int width)
{
    MPI_Comm *comms = allocate(width, sizeof(MPI_Comm));
    for (int i = 0; i < width; ++i) {
        comms[i] = duplicate_comm(fixture->comm);
        int calls = below(&fixture->shared_rng, is_one_in(fixture, 3) ? 21 : 3);
        int op = below(&fixture->shared_rng, fixture->family->op_count);
        consume_call(fixture,
                     fixture->family->create_call(comms[i], fixture->form, op, SHORT_CALL,
                                                  &fixture->shared_rng),
                     calls);
    }
    struct usage peak = read_usage();
    for (int i = 0; i < width; ++i) {
        MPI_Comm_free(&comms[i]);
    }
    free(comms);
    return peak;
}

static void check_growth(const char *description, long growth, long limit)
{
    if (growth > limit) {
        fail("%s grew by %ld, and the limit is %ld", description, growth, limit);
    }
}

/* Allows for a segment or a connection per peer, which is far below one per communicator. */
static void check_usage(const struct fixture *fixture, struct usage before, struct usage current,
                        long kib)
{
    check_growth("mappings", current.mappings - before.mappings, 16 + 2 * fixture->comm_size);
    check_growth("descriptors", current.descriptors - before.descriptors,
                 16 + 2 * fixture->comm_size);
    check_growth("KiB of private memory", current.private_kib - before.private_kib, kib);
}

/* The last communicator shows in the report whether the others released their shared memory. */
void case_churn(struct fixture *fixture)
{
    struct usage before = run_comm_generation(fixture, 50);
    for (int generation = 0; generation < 200; ++generation) {
        run_comm_generation(fixture, 5);
    }
    check_usage(fixture, before, read_usage(), 1000);
    struct fixture after = fixture_derive(fixture, duplicate_comm(fixture->comm), "after");
    run_all_ops(&after);
    fixture_destroy(&after);
}

/* More requests than UCX has sets of tags for, so that the first sets are used again. */
void case_many_requests(struct fixture *fixture)
{
    struct spec spec = generate_spec(fixture, ALLREDUCE);
    spec.count = 1;
    for (int i = 0; i < 101000; ++i, ++spec.seed) {
        run_checked_calls(&spec, fixture->comm, 1);
    }
}

void case_many_live(struct fixture *fixture)
{
    enum { LIVE_COMM_COUNT = 1000 };
    struct usage before = run_comm_generation(fixture, 20);
    check_usage(fixture, before, run_comm_generation(fixture, LIVE_COMM_COUNT),
                100 * LIVE_COMM_COUNT);
}

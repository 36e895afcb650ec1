/* Sizes, counts, types and MPI_IN_PLACE. Rooted calls keep one root here, to warm up its queue. */
#include "../driver/types.h"
#include "cases.h"

static struct exchange_spec draw_with_fixed_root(struct fixture *fixture, enum exchange_op op,
                                                 int block_bytes)
{
    struct exchange_spec spec = draw_exchange(fixture, op, block_bytes);
    spec.root = (fixture->form + 1) % fixture->comm_size;
    return spec;
}

/* Small blocks of one size, for long enough that each persistent request selects an algorithm. */
void case_exchange_steady(struct fixture *fixture)
{
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        struct exchange_spec spec = draw_exchange(fixture, op, 24);
        run_exchange(fixture, &spec, SELECTION_ITERATIONS);
    }
}

/* Sizes on both sides of the protocols' limits, in random order, with and without MPI_IN_PLACE. */
void case_exchange_sizes(struct fixture *fixture)
{
    static const int sizes[]
        = {0, 1, 7, 63, 255, 256, 480, 481, 2000, 4097, 6500, 16384, 32768, 32769, 70000};
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        int order[LENGTH(sizes)];
        permute(&fixture->shared_rng, order, LENGTH(sizes));
        for (int i = 0; i < LENGTH(sizes); ++i) {
            struct exchange_spec spec = draw_with_fixed_root(fixture, op, sizes[order[i]]);
            spec.element = MPI_BYTE;
            spec.pattern = is_one_in(fixture, 3) ? PATTERN_EQUAL : PATTERN_UNEQUAL;
            spec.in_place = is_one_in(fixture, 3);
            run_exchange(fixture, &spec, 1 + is_one_in(fixture, 2));
        }
    }
}

/* Blocks of up to 2 MiB, each after small ones that favor a forwarding algorithm. */
void case_exchange_large(struct fixture *fixture)
{
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        struct exchange_spec spec = draw_with_fixed_root(fixture, op, 16);
        run_exchange(fixture, &spec, WARMUP_ITERATIONS);
        spec.in_place = is_one_in(fixture, 3);
        spec.pattern = is_one_in(fixture, 2) ? PATTERN_SKEWED : PATTERN_LOGARITHMIC;
        spec.block_bytes = (2 << 20) / (is_regular(op) ? fixture->comm_size - 1 : 1);
        spec.types = MPI_DOUBLE == spec.element ? TYPES_COLUMNS : TYPES_PLAIN;
        run_exchange(fixture, &spec, PERSISTENT == fixture->form ? 2 : 1);
    }
}

/* The pairs that exchange anything differ from call to call. */
void case_exchange_patterns(struct fixture *fixture)
{
    static const int sizes[] = {8, 40, 700, 20000};
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        for (int i = 0; !is_regular(op) && i < 2 * PATTERNS; ++i) {
            struct exchange_spec spec = draw_with_fixed_root(
                fixture, op, sizes[below(&fixture->shared_rng, LENGTH(sizes))]);
            spec.root = is_rooted(op) ? spec.root : i % fixture->comm_size;
            spec.pattern = i % PATTERNS;
            spec.in_place = is_one_in(fixture, 4);
            spec.overlapped = !spec.in_place && is_one_in(fixture, 4);
            run_exchange(fixture, &spec, is_one_in(fixture, 6) ? WARMUP_ITERATIONS : 2);
        }
    }
}

/* For counting messages: SELECTION_ITERATIONS calls, in which a rank sends only to the next. */
void case_exchange_ring(struct fixture *fixture)
{
    struct exchange_spec spec = draw_exchange(fixture, ALLTOALLV, 64);
    spec.pattern = PATTERN_RING;
    run_exchange(fixture, &spec, SELECTION_ITERATIONS);
}

void case_exchange_types(struct fixture *fixture)
{
    static const int sizes[] = {1, 100, 3000, 40000};
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        for (int i = 0; i < 2 * TYPE_KINDS; ++i) {
            struct exchange_spec spec = draw_with_fixed_root(
                fixture, op, sizes[below(&fixture->shared_rng, LENGTH(sizes))]);
            spec.element = pick_element_type(&fixture->shared_rng, true);
            spec.block_bytes /= MPI_BYTE == spec.element ? 8 : 1;
            spec.types = i / 2;
            spec.pattern = TYPES_ZERO_SIZE == spec.types ? PATTERN_SPARSE : PATTERN_UNEQUAL;
            spec.in_place = i % 2;
            run_exchange(fixture, &spec, PERSISTENT == fixture->form ? 2 : 1);
        }
    }
}

/*
 * Calls without data, between calls with data. Some ranks pass a count of zero, for which a binding
 * may return at once, and others a type of size zero.
 */
void case_exchange_empty(struct fixture *fixture)
{
    for (int i = 0; i < 4 * EXCHANGE_OPS; ++i) {
        struct exchange_spec spec = draw_with_fixed_root(fixture, i % EXCHANGE_OPS, 0);
        spec.types = TYPES_ZERO_SIZE;
        spec.in_place = is_one_in(fixture, 3);
        run_exchange(fixture, &spec, 2);
        spec.block_bytes = 20;
        run_exchange(fixture, &spec, 1);
    }
}

/* Erroneous, but stock's libnbc takes equal buffers for MPI_IN_PLACE. */
void case_exchange_aliased(struct fixture *fixture)
{
    for (int block_bytes = 10; block_bytes <= 100000; block_bytes *= 100) {
        struct exchange_spec spec = draw_exchange(fixture, ALLTOALL, block_bytes);
        spec.in_place = spec.aliased = true;
        run_exchange(fixture, &spec, 3);
    }
}

/* Some ranks repeat a call, while others pass new buffers, types and counts of equal signature. */
void case_exchange_changing(struct fixture *fixture)
{
    for (enum exchange_op op = 0; op < EXCHANGE_OPS; ++op) {
        struct exchange_spec spec = draw_exchange(fixture, op, 200);
        spec.types = TYPES_DERIVED;
        struct exchange *exchange = exchange_create(&spec, fixture->comm);
        for (int iteration = 0; iteration < 2 * WARMUP_ITERATIONS; ++iteration) {
            /* All ranks must create a persistent request together. */
            if (PERSISTENT == spec.form ? is_one_in(fixture, 6)
                                        : 0 == below(&fixture->local_rng, 3)) {
                exchange_free(exchange);
                spec.variant = below(&fixture->local_rng, 3);
                exchange = exchange_create(&spec, fixture->comm);
            }
            exchange->iteration = iteration;
            exchange_start(exchange);
            exchange_finish(exchange);
        }
        exchange_free(exchange);
    }
}

void case_exchange_freed_arguments(struct fixture *fixture)
{
    for (int i = 0; i < 3 * EXCHANGE_OPS; ++i) {
        struct exchange_spec spec = draw_with_fixed_root(fixture, i / 3, i % 3 ? 200 : 20000);
        spec.types = is_one_in(fixture, 4) ? TYPES_DEEP : TYPES_DERIVED;
        spec.in_place = is_one_in(fixture, 3);
        spec.free_early = true;
        run_exchange(fixture, &spec, 1 == i % 3 ? WARMUP_ITERATIONS : 2);
    }
}

static int handled_error_count;

static void count_error(MPI_Comm *, int *, ...)
{
    ++handled_error_count;
}

static void run_mismatches(struct fixture *fixture, enum mismatch mismatch)
{
    static const int sizes[] = {16, 16, 400, 400, 3000, 20000, 150000};
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(fixture->comm, handler);
    MPI_Errhandler_free(&handler);
    for (int i = 0; i < LENGTH(sizes) * EXCHANGE_OPS; ++i) {
        struct exchange_spec spec
            = draw_with_fixed_root(fixture, i % EXCHANGE_OPS, sizes[i / EXCHANGE_OPS]);
        spec.types
            = MPI_BYTE != spec.element && is_one_in(fixture, 2) ? TYPES_DERIVED : TYPES_PLAIN;
        spec.mismatch = mismatch;
        handled_error_count = 0;
        /* One iteration, since MPI_Wait frees a persistent request that has failed. */
        struct exchange *exchange = exchange_create(&spec, fixture->comm);
        exchange_start(exchange);
        exchange_finish(exchange);
        if (handled_error_count != (MPI_SUCCESS != exchange->error_class)) {
            exchange_fail(exchange, "unexpected number of error handler calls",
                          handled_error_count);
        }
        exchange_free(exchange);
    }
    run_all_ops(fixture);
}

void case_exchange_oversized(struct fixture *fixture)
{
    run_mismatches(fixture, MISMATCH_OVERSIZED);
}

void case_exchange_truncated(struct fixture *fixture)
{
    run_mismatches(fixture, MISMATCH_TRUNCATED);
}

/* Random combinations of all arguments. DENSE_SEED selects others. */
void case_exchange_random(struct fixture *fixture)
{
    for (int i = 0; i < 100; ++i) {
        void *call = exchange_family.create_random_call(fixture->comm, fixture->form,
                                                        &fixture->shared_rng);
        consume_call(fixture, call, is_one_in(fixture, 8) ? WARMUP_ITERATIONS : 1);
    }
}

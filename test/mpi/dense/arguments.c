/* Ops, counts, roots and blocks. */
#include "cases.h"

void case_smoke(struct fixture *fixture)
{
    run_all_ops(fixture);
}

/* Every pair of op and type is in an allreduce of each form, and in each other reduction once. */
void case_predefined(struct fixture *fixture)
{
    for (int i = 0; i < element_count; ++i) {
        const struct element *element = &elements[i];
        if (!element_exists(element)) {
            continue;
        }
        enum op others[] = {REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK,
                            BCAST,  ALLGATHER,      ALLGATHERV,
                            SCAN,   EXSCAN,         OPS};
        for (enum reduction reduction = SUM; reduction <= MAXLOC; ++reduction) {
            int rotation = (i + (int) reduction + (int) fixture->form) % FORMS;
            enum op ops[] = {ALLREDUCE, others[rotation], others[FORMS + rotation],
                             others[2 * FORMS + rotation]};
            for (int k = 0; k < LENGTH(ops) && OPS != ops[k]; ++k) {
                if (reduces(ops[k]) ? reduction_supports(reduction, element) : SUM == reduction) {
                    struct spec spec = generate_spec(fixture, ops[k]);
                    spec.element = element;
                    spec.reduction = reduction;
                    spec.count = 1 + spec.count % 300;
                    spec.in_place = is_one_in(fixture, 4);
                    run_checked_calls(&spec, fixture->comm, 1);
                }
            }
        }
    }
}

void case_counts(struct fixture *fixture)
{
    int comm_size = fixture->comm_size;
    const int counts[] = {0, 1, 2, comm_size - 1, comm_size, comm_size + 1, 0, 33, 512, 4099};
    for (enum op op = 0; op < OPS; ++op) {
        for (int i = 0; i < LENGTH(counts); ++i) {
            struct spec spec = generate_spec(fixture, op);
            spec.count = counts[i];
            spec.blocks = is_one_in(fixture, 2) ? EQUAL : UNEQUAL;
            run_spec(fixture, &spec);
        }
    }
}

/* One call stays in flight while its cached plan ages, and early sizes recur after eviction. */
void case_many_sizes(struct fixture *fixture)
{
    enum { SIZES = 300 };
    struct spec in_flight_spec = generate_spec(fixture, ALLREDUCE), first[30];
    in_flight_spec.form = PERSISTENT == fixture->form ? PERSISTENT : NONBLOCKING;
    struct call *call = dense_create(&in_flight_spec, fixture->comm);
    start_with_input(call);
    for (int i = 0; i < SIZES; ++i) {
        struct spec spec = i % 2 ? generate_spec(fixture, ALLREDUCE) : generate_any_spec(fixture);
        spec.count = 1 + 3 * (i * 7 % SIZES);
        run_checked_calls(&spec, fixture->comm, 1);
        if (i < LENGTH(first)) {
            first[i] = spec;
        }
    }
    wait_and_check(call);
    dense_free(call);
    for (int i = 0; i < LENGTH(first); ++i) {
        run_checked_calls(&first[i], fixture->comm, 1);
    }
}

/* Vectors of 0.3 to 3 MiB. Each operation has the largest in one form. */
void case_large(struct fixture *fixture)
{
    run_all_ops(fixture);
    for (enum op op = 0; op < OPS; ++op) {
        struct spec spec = generate_spec(fixture, op);
        int count
            = (op % FORMS == fixture->form ? 390000 : 40000) + below(&fixture->shared_rng, 999);
        spec.count = gathers(op) || scatters(op) ? count / fixture->comm_size : count;
        spec.element = find_element(MPI_DOUBLE);
        spec.in_place = is_one_in(fixture, 3);
        run_checked_calls(&spec, fixture->comm, 2);
    }
}

/* Allreduces with enough elements for any algorithm, of an exact and of a rounding type. */
void case_long_sums(struct fixture *fixture)
{
    const int counts[] = {64, 997, 5003};
    for (int i = 0; i < 2 * LENGTH(counts); ++i) {
        struct spec spec = generate_spec(fixture, ALLREDUCE);
        spec.count = counts[i / 2];
        spec.element = find_element(i % 2 ? MPI_DOUBLE : MPI_INT);
        spec.in_place = is_one_in(fixture, 2);
        run_checked_calls(&spec, fixture->comm, i < 2 ? WARMUP_ITERATIONS : 2);
    }
}

void case_roots(struct fixture *fixture)
{
    for (int i = 0; i < 4; ++i) {
        struct spec spec = generate_spec(fixture, 0 == i ? BCAST : REDUCE);
        spec.in_place = i > 1;
        if (i % 2) {
            spec_use_user_op(&spec, true);
        }
        for (spec.root = 0; spec.root < fixture->comm_size; ++spec.root) {
            run_spec(fixture, &spec);
        }
    }
}

/* Each call also runs out of place, so that a cached plan is used for both. */
void case_in_place(struct fixture *fixture)
{
    for (int i = 0; i < 3 * OPS; ++i) {
        struct spec spec = generate_spec(fixture, i % OPS);
        spec.permuted = spec.gapped = is_one_in(fixture, 2);
        run_checked_calls(&spec, fixture->comm, 1);
        spec.in_place = true;
        run_spec(fixture, &spec);
    }
}

void case_blocks(struct fixture *fixture)
{
    for (enum blocks blocks = 0; blocks < BLOCK_KINDS; ++blocks) {
        for (int i = 0; i < 2; ++i) {
            struct spec spec = generate_spec(fixture, i ? ALLGATHERV : REDUCE_SCATTER);
            spec.blocks = blocks;
            spec.count = SKEWED == blocks ? 1 + spec.count % 400 : spec.count;
            /* The lengths stay while the displacements change. */
            for (int variant = 0; variant < (i ? 4 : 2); ++variant) {
                spec.permuted = variant & 1;
                spec.gapped = variant & 2;
                spec.in_place = is_one_in(fixture, 3);
                run_spec(fixture, &spec);
            }
        }
    }
}

/* Short vectors. The first calls have no shared memory. */
void case_scans(struct fixture *fixture)
{
    for (int variant = 0; variant < 8; ++variant) {
        struct spec spec = generate_spec(fixture, variant & 1 ? SCAN : EXSCAN);
        spec.count = 1 + spec.count % 40;
        spec.in_place = variant & 2;
        if (variant & 4) {
            spec_use_user_op(&spec, true);
        }
        run_checked_calls(&spec, fixture->comm, 0 == variant ? WARMUP_ITERATIONS : 2);
    }
}

void case_user_ops(struct fixture *fixture)
{
    for (enum op op = 0; reduces(op); ++op) {
        for (int i = 0; i < 2; ++i) {
            struct spec spec = generate_spec(fixture, op);
            spec.count = 0 == i ? 1 + spec.count % 5 : 500 + spec.count;
            for (int variant = 0; variant < 4; ++variant) {
                spec_use_user_op(&spec, variant & 1);
                spec.in_place = variant & 2;
                run_spec(fixture, &spec);
            }
        }
    }
}

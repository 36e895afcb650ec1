/* Derived datatypes. */
#include "cases.h"

static void run_with_types(struct fixture *fixture, enum op op, enum types types, int variants)
{
    for (int i = 0; i < variants; ++i) {
        struct spec spec = generate_spec(fixture, op);
        spec.count += 0 == i ? 5000 : 0;
        spec_use_types(&spec, types, &fixture->shared_rng);
        spec.in_place = is_one_in(fixture, 3) || (BOTTOM == types && reduces(op));
        spec.permuted = is_one_in(fixture, 2);
        spec.gapped = is_one_in(fixture, 2);
        run_spec(fixture, &spec);
    }
}

void case_derived(struct fixture *fixture)
{
    for (enum op op = 0; op < OPS; ++op) {
        run_with_types(fixture, op, DERIVED, 5);
    }
}

void case_bottom(struct fixture *fixture)
{
    run_with_types(fixture, ALLREDUCE, BOTTOM, 3);
    for (enum op op = BCAST; op < OPS; ++op) {
        run_with_types(fixture, op, BOTTOM, 3);
    }
}

void case_mixed_types(struct fixture *fixture)
{
    for (enum op op = BCAST; op < OPS; ++op) {
        run_with_types(fixture, op, MIXED, 8);
    }
}

/* The type signatures are constant, while ranks randomly change types, counts and buffers. */
void case_changing(struct fixture *fixture)
{
    for (enum op op = 0; op < OPS; ++op) {
        struct spec spec = generate_spec(fixture, op);
        spec_use_types(&spec, reduces(op) ? DERIVED : MIXED, &fixture->shared_rng);
        struct call *call = dense_create(&spec, fixture->comm);
        for (int iteration = 0; iteration < 2 * WARMUP_ITERATIONS; ++iteration) {
            bool changes = 0 == below(&fixture->local_rng, 3);
            /* Making a persistent request is collective. */
            if (PERSISTENT == fixture->form ? is_one_in(fixture, 3) : changes) {
                struct call *old = call;
                spec.variant += changes;
                call = dense_create(&spec, fixture->comm);
                call->iteration = iteration;
                dense_free(old);
            }
            start_with_input(call);
            wait_and_check(call);
        }
        dense_free(call);
    }
}

void case_descending(struct fixture *fixture)
{
    for (enum op op = BCAST; op < OPS; ++op) {
        run_with_types(fixture, op, DESCENDING, 3);
    }
}

void case_descending_reductions(struct fixture *fixture)
{
    for (enum op op = 0; reduces(op); ++op) {
        run_with_types(fixture, op, DESCENDING, 3);
    }
}

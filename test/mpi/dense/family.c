/* The dense collectives as a family. */
#include "../driver/family.h"

#include "../driver/random.h"
#include "check.h"

static void use_predefined(struct spec *spec, uint64_t *shared_rng)
{
    do {
        spec->element = &elements[below(shared_rng, element_count)];
        spec->reduction = reduces(spec->op) ? below(shared_rng, MAXLOC + 1) : SUM;
    } while (!element_exists(spec->element)
             || (reduces(spec->op) && !reduction_supports(spec->reduction, spec->element)));
}

static void use_derived(struct spec *spec, uint64_t *shared_rng)
{
    static const enum types kinds[] = {DERIVED, BOTTOM, DESCENDING, MIXED};
    spec_use_types(spec, kinds[below(shared_rng, reduces(spec->op) ? 3 : 4)], shared_rng);
    spec->in_place |= BOTTOM == spec->types && reduces(spec->op);
}

static void *create_call(MPI_Comm comm, enum form form, int op, enum call_size size,
                         uint64_t *shared_rng)
{
    int comm_size;
    MPI_Comm_size(comm, &comm_size);
    struct spec spec = spec_generate(shared_rng, op, form, comm_size);
    spec.count
        = SHORT_CALL == size ? 1 + spec.count % 100 : spec.count + (LONG_CALL == size) * 9000;
    return dense_create(&spec, comm);
}

static void *create_random_call(MPI_Comm comm, enum form form, uint64_t *shared_rng)
{
    int comm_size;
    MPI_Comm_size(comm, &comm_size);
    struct spec spec = spec_generate_any(shared_rng, form, comm_size);
    spec.blocks = below(shared_rng, BLOCK_KINDS);
    /* Long vectors are rare, because they are slow to check. */
    if (0 != below(shared_rng, 4) || SKEWED == spec.blocks) {
        spec.count = spec.count % 100;
    } else if (0 == below(shared_rng, 40)) {
        spec.count += 8000 + below(shared_rng, 30000);
    }
    spec.in_place = 0 == below(shared_rng, 3);
    spec.permuted = below(shared_rng, 2);
    spec.gapped = below(shared_rng, 2);
    spec.free_early = below(shared_rng, 2);
    int kind = below(shared_rng, 4);
    if (0 == kind) {
        use_predefined(&spec, shared_rng);
    } else if (1 == kind) {
        use_derived(&spec, shared_rng);
    } else if (2 == kind && reduces(spec.op)) {
        spec_use_user_op(&spec, below(shared_rng, 2));
    }
    return dense_create(&spec, comm);
}

static void free_call(void *call)
{
    dense_free(call);
}

static MPI_Request *start_call(void *call)
{
    start_with_input(call);
    return &((struct call *) call)->request;
}

static void finish_call(void *call)
{
    wait_and_check(call);
}

const struct family dense_family
    = {OPS, create_call, create_random_call, start_call, finish_call, free_call};

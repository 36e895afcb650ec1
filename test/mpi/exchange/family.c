/* The exchanges as a family. */
#include "../driver/family.h"

#include "../driver/case.h"
#include "../driver/random.h"
#include "../driver/types.h"
#include "call.h"

static struct exchange_spec generate_sized_spec(MPI_Comm comm, enum form form, int op,
                                                enum call_size size, uint64_t *shared_rng)
{
    static const int limits[] = {8, 60, 500, 500, 4000, 12000};
    int comm_size;
    MPI_Comm_size(comm, &comm_size);
    const int limit = SHORT_CALL == size ? 400 : limits[below(shared_rng, LENGTH(limits))];
    const int block_bytes = 1 + below(shared_rng, limit) + (LONG_CALL == size ? 66000 : 0);
    return generate_exchange_spec(shared_rng, op, form, comm_size, block_bytes);
}

static void *create_call(MPI_Comm comm, enum form form, int op, enum call_size size,
                         uint64_t *shared_rng)
{
    struct exchange_spec spec = generate_sized_spec(comm, form, op, size, shared_rng);
    spec.pattern = below(shared_rng, 2) ? PATTERN_UNEQUAL : below(shared_rng, PATTERNS);
    spec.in_place = 0 == below(shared_rng, 4);
    return exchange_create(&spec, comm);
}

static void *create_random_call(MPI_Comm comm, enum form form, uint64_t *shared_rng)
{
    /* Long blocks and deep types are rare, because they are slow to check. */
    const enum call_size size = below(shared_rng, 3)    ? SHORT_CALL
                                : below(shared_rng, 20) ? ANY_CALL
                                                        : LONG_CALL;
    const int op = below(shared_rng, EXCHANGE_OPS);
    struct exchange_spec spec = generate_sized_spec(comm, form, op, size, shared_rng);
    spec.block_bytes = below(shared_rng, 20) ? spec.block_bytes : 0;
    spec.pattern = below(shared_rng, PATTERNS);
    spec.free_early = below(shared_rng, 2);
    spec.in_place = 0 == below(shared_rng, 4);
    if (!spec.in_place && 0 == below(shared_rng, 4)) {
        spec.mismatch = MISMATCH_OVERSIZED;
    }
    if (0 == below(shared_rng, 3)) {
        spec.types = below(shared_rng, TYPE_KINDS);
        spec.types = TYPES_DEEP == spec.types && below(shared_rng, 8) ? TYPES_DERIVED : spec.types;
        spec.element = pick_element_type(shared_rng, true);
    } else {
        spec.overlapped = !spec.in_place && !is_regular(op) && 0 == below(shared_rng, 6);
    }
    return exchange_create(&spec, comm);
}

static MPI_Request *start_call(void *call)
{
    exchange_start(call);
    return &((struct exchange *) call)->request;
}

static void finish_call(void *call)
{
    exchange_finish(call);
}

static void free_call(void *call)
{
    exchange_free(call);
}

const struct family exchange_family
    = {EXCHANGE_OPS, create_call, create_random_call, start_call, finish_call, free_call};

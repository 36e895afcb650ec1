#include "spec.h"

#include "../driver/case.h"
#include "../driver/random.h"
#include "../driver/types.h"

struct spec spec_generate(uint64_t *rng, enum op op, enum form form, int comm_size)
{
    static const int limits[] = {2, 8, 8, 60, 60, 600, 3000};
    struct spec spec = {.op = op, .form = form, .reduction = SUM, .blocks = UNEQUAL};
    int limit = limits[below(rng, LENGTH(limits))];
    spec.count = 1 + below(rng, limit);
    spec.root = below(rng, comm_size);
    spec.element = find_element(below(rng, 3) ? MPI_DOUBLE : MPI_INT);
    spec.seed = *rng;
    return spec;
}

struct spec spec_generate_any(uint64_t *rng, enum form form, int comm_size)
{
    return spec_generate(rng, below(rng, OPS), form, comm_size);
}

void spec_use_user_op(struct spec *spec, bool ordered)
{
    spec->reduction = ordered ? USER_ORDERED : USER_COMMUTATIVE;
    spec->element = find_element(MPI_UINT64_T);
}

void spec_use_types(struct spec *spec, enum types types, uint64_t *rng)
{
    spec->types = types;
    spec->count = 1 + spec->count / UNIT;
    if (reduces(spec->op)) {
        spec_use_user_op(spec, below(rng, 2));
    } else {
        spec->element = find_element(pick_element_type(rng, true));
    }
}

int spec_get_block_length(const struct spec *spec, int rank, int comm_size)
{
    uint64_t rng = mix(spec->seed, rank);
    switch (ALLGATHERV == spec->op || REDUCE_SCATTER == spec->op ? spec->blocks : EQUAL) {
    case UNEQUAL:
        return below(&rng, 2 * spec->count + 1);
    case SPARSE:
        return 0 == below(&rng, 3) ? spec->count : 0;
    case TWO_BLOCKS:
        return rank == spec->root || rank == (spec->root + comm_size / 2) % comm_size ? spec->count
                                                                                      : 0;
    case ONE_BLOCK:
        return rank == spec->root ? spec->count : 0;
    case SKEWED:
        return rank == spec->root ? 50 * spec->count : below(&rng, 3);
    default:
        return spec->count;
    }
}

MPI_Datatype spec_create_type(const struct spec *spec, int rank, int is_send, int *items)
{
    *items = 1;
    if (PLAIN == spec->types) {
        return spec->element->type;
    }
    uint64_t rng = mix(spec->seed, reduces(spec->op) ? 0 : is_send);
    int depth = 1 + below(&rng, 2);
    if (MIXED == spec->types) {
        rng = mix(mix(rng, rank), spec->variant);
        depth = below(&rng, 3);
    }
    if (!reduces(spec->op)) {
        *items = pick_divisor(&rng, UNIT);
    }
    for (;;) {
        MPI_Datatype type = create_random_type(&rng, spec->element->type, UNIT / *items, depth);
        if ((get_type_extent(type) < 0) == (DESCENDING == spec->types)) {
            return type;
        }
        type_release(type);
    }
}

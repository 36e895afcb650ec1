#include "spec.h"

#include "../driver/random.h"
#include "../driver/types.h"

struct exchange_spec generate_exchange_spec(uint64_t *rng, enum exchange_op op, enum form form,
                                            int comm_size, int block_bytes)
{
    struct exchange_spec spec = {.op = op,
                                 .form = form,
                                 .comm_size = comm_size,
                                 .block_bytes = block_bytes,
                                 .pattern = PATTERN_UNEQUAL};
    spec.root = below(rng, comm_size);
    spec.element = pick_element_type(rng, false);
    spec.scattered = below(rng, 2);
    spec.seed = *rng;
    return spec;
}

int get_unit_length(const struct exchange_spec *spec)
{
    return TYPES_PLAIN == spec->types || TYPES_ZERO_SIZE == spec->types ? 1
           : TYPES_DEEP == spec->types                                  ? 256
                                                                        : 6;
}

int get_unit_bytes(const struct exchange_spec *spec)
{
    int element_bytes;
    MPI_Type_size(spec->element, &element_bytes);
    return element_bytes * get_unit_length(spec);
}

static bool is_idle(const struct exchange_spec *spec, int rank)
{
    return rank != spec->root && 0 == mix(spec->seed, rank) % 2;
}

static int count_pattern_units(const struct exchange_spec *spec, int source, int target)
{
    const int unit_bytes = get_unit_bytes(spec);
    const int units = (spec->block_bytes + unit_bytes - 1) / unit_bytes;
    const bool is_ring_edge = target == (source + 1) % spec->comm_size;
    uint64_t rng = mix(mix(spec->seed, source), target);
    switch (is_regular(spec->op) ? PATTERN_EQUAL : spec->pattern) {
    case PATTERN_UNEQUAL:
        return below(&rng, 2 * units + 1);
    case PATTERN_LOGARITHMIC:
        return units >> 2 * below(&rng, 10);
    case PATTERN_SPARSE:
        return 0 == below(&rng, 4) ? units : 0;
    case PATTERN_IDLE_RANKS:
        return is_idle(spec, source) || is_idle(spec, target) ? 0 : units;
    case PATTERN_RING:
        return is_ring_edge ? units : 0;
    case PATTERN_ONE_SOURCE:
        return source == spec->root ? units : 0;
    case PATTERN_ONE_TARGET:
        return target == spec->root ? units : 0;
    case PATTERN_SKEWED:
        return is_ring_edge && (source == spec->root || target == spec->root) ? units
                                                                              : below(&rng, 3);
    default:
        return units;
    }
}

/* Return `units` for half of the keys, and otherwise a positive number above or below it. */
static int vary_units(int units, bool is_larger, uint64_t key)
{
    if (0 == units || 0 == below(&key, 2)) {
        return units;
    }
    return 1 + below(&key, units) + (is_larger ? units : 0);
}

static int apply_mismatch(const struct exchange_spec *spec, enum direction direction, int source,
                          int target, int units)
{
    const bool is_oversized = MISMATCH_OVERSIZED == spec->mismatch;
    switch (spec->op) {
    case ALLTOALL:
        /* The binding requires equal sizes on each rank, so some rank would be truncated. */
        return is_oversized
                   ? units
                   : vary_units(units, false, mix(spec->seed, SEND == direction ? source : target));
    case GATHER:
        return SEND == direction ? vary_units(units, !is_oversized, mix(spec->seed, source))
                                 : units;
    default:
        /* The bindings of the alltoalls reject a mismatch in the rank's own block. */
        return SEND == direction || (source == target && !is_rooted(spec->op))
                   ? units
                   : vary_units(units, is_oversized, mix(mix(~spec->seed, source), target));
    }
}

int count_block_units(const struct exchange_spec *spec, enum direction direction, int source,
                      int target)
{
    /* In place, the two blocks of a pair have one length. */
    const bool is_swapped = spec->in_place && !is_rooted(spec->op) && source > target;
    const int units = is_swapped ? count_pattern_units(spec, target, source)
                                 : count_pattern_units(spec, source, target);
    return MISMATCH_NONE == spec->mismatch ? units
                                           : apply_mismatch(spec, direction, source, target, units);
}

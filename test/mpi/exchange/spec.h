/* The specification of an exchange. All ranks generate the same spec from the same seed. */
#ifndef EXCHANGE_SPEC_H
#define EXCHANGE_SPEC_H

#include <stdint.h>

#include "operations.h"

/* The lengths of the blocks of a v or w operation, relative to block_bytes. */
enum pattern {
    PATTERN_EQUAL,
    PATTERN_UNEQUAL,     /* from 0 to twice as long */
    PATTERN_LOGARITHMIC, /* any order of magnitude up to it */
    PATTERN_SPARSE,      /* three in four are empty */
    PATTERN_IDLE_RANKS,  /* about half of the ranks send and receive nothing */
    PATTERN_RING,        /* each rank sends only to the next */
    PATTERN_ONE_SOURCE,  /* only the root sends, also in an alltoall */
    PATTERN_ONE_TARGET,  /* only the root receives */
    PATTERN_SKEWED,      /* as PATTERN_RING from the root and to it; other blocks are tiny */
    PATTERNS
};

/* With any but TYPES_PLAIN, each rank, direction and block of an alltoallw has its own type. */
enum type_kind {
    TYPES_PLAIN,
    TYPES_DERIVED,
    TYPES_BOTTOM,     /* with absolute addresses */
    TYPES_COLUMNS,    /* the blocks are columns of one matrix; subarrays in an alltoallw */
    TYPES_DESCENDING, /* with a negative extent */
    TYPES_DEEP,       /* nested 20 deep */
    TYPES_ZERO_SIZE,  /* plain, but some empty blocks have a nonzero count of an empty type */
    TYPE_KINDS
};

/* How the receive counts of some nonempty blocks differ from what is sent. Not in place. */
enum mismatch { MISMATCH_NONE, MISMATCH_OVERSIZED, MISMATCH_TRUNCATED };

struct exchange_spec {
    enum exchange_op op;
    enum form form;
    int root, comm_size;
    int block_bytes; /* rounded up to units */
    enum pattern pattern;
    MPI_Datatype element;
    enum type_kind types;
    enum mismatch mismatch;
    bool in_place;
    bool aliased;    /* an alltoall in place passes its receive arguments twice, not MPI_IN_PLACE */
    bool scattered;  /* displacements are permuted, have gaps, and half of them are negative */
    bool overlapped; /* all send blocks start at one address; needs TYPES_PLAIN */
    bool free_early; /* free the types and arrays as soon as the call returns */
    int variant;     /* this rank's own choice of types and displacements */
    uint64_t seed;
};

/* Unequal blocks of a predefined type, with a random root. */
struct exchange_spec generate_exchange_spec(uint64_t *rng, enum exchange_op op, enum form form,
                                            int comm_size, int block_bytes);

/* The elements in a unit. Every block consists of whole units. */
int get_unit_length(const struct exchange_spec *spec);
int get_unit_bytes(const struct exchange_spec *spec);

/* The units that `source` sends to `target` (SEND), or that `target` has space for (RECEIVE). */
int count_block_units(const struct exchange_spec *spec, enum direction direction, int source,
                      int target);

#endif

/* The specification of a call. All ranks generate the same spec from the same seed. */
#ifndef DENSE_SPEC_H
#define DENSE_SPEC_H

#include "operations.h"
#include "reductions.h"

/* With any but PLAIN, counts are in units of UNIT elements, and reductions take a user op. */
enum types {
    PLAIN,
    DERIVED,   /* random types; the ranks agree, but a gather's two sides differ */
    BOTTOM,    /* the same with absolute addresses; a reduction must be in place */
    MIXED,     /* each rank has its own types and counts; not for reductions */
    DESCENDING /* DERIVED with a negative extent */
};

enum { UNIT = 6 };

/* The blocks of allgatherv and reduce_scatter. */
enum blocks {
    EQUAL,
    UNEQUAL, /* from 0 to twice the count */
    SPARSE,  /* most are empty */
    TWO_BLOCKS,
    ONE_BLOCK,
    SKEWED, /* one is 50 times the count, the others have 0 to 2 units */
    BLOCK_KINDS
};

struct spec {
    enum op op;
    enum form form;
    int count, root;
    const struct element *element;
    enum reduction reduction;
    enum types types;
    enum blocks blocks;
    bool in_place;
    bool permuted, gapped; /* allgatherv's displacements; the gaps differ by rank */
    bool free_early;       /* free the types, op and count arrays as soon as the call returns */
    int variant;           /* this rank's own choice among MIXED types */
    uint64_t seed;
};

/* A sum of doubles or ints, mostly small, with a random root and random blocks. */
struct spec spec_generate(uint64_t *rng, enum op op, enum form form, int comm_size);

/* The same for a random operation. */
struct spec spec_generate_any(uint64_t *rng, enum form form, int comm_size);

/* Switches to one of the user ops, and to the element that they work on. */
void spec_use_user_op(struct spec *spec, bool ordered);

/* Switches to the types, and to a compatible op or random element. */
void spec_use_types(struct spec *spec, enum types types, uint64_t *rng);

/* The units in the rank's block, or in the vector if the operation has no blocks. */
int spec_get_block_length(const struct spec *spec, int rank, int comm_size);

/* Return this rank's committed send or receive type, and in *items its items per unit. */
MPI_Datatype spec_create_type(const struct spec *spec, int rank, int is_send, int *items);

#endif

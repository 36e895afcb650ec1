/* One rank's blocks of one direction: their types, their memory and the arguments for them. */
#ifndef EXCHANGE_SIDE_H
#define EXCHANGE_SIDE_H

#include "../dense/buffer.h"
#include "spec.h"

struct block {
    int peer, units;
    int count, displacement;
    MPI_Aint offset;    /* from the side's base address */
    struct buffer view; /* owns its type, but no memory */
};

struct side {
    bool is_in_place; /* the buffer argument is MPI_IN_PLACE */
    int block_count;  /* 0 if the standard says that the arguments are ignored */
    struct block *blocks;
    struct buffer storage;
    char *base;
};

void side_create(struct side *side, const struct exchange_spec *spec, int rank,
                 enum direction direction);
void side_destroy(struct side *side);

/* Return new types and arrays for the side, or invalid values if it has no blocks. */
struct exchange_arguments create_side_arguments(const struct side *side,
                                                const struct exchange_spec *spec);

/* Free all of `arguments` but the array `types`, which Open MPI's bindings keep for a request. */
void free_side_arguments(const struct side *side, const struct exchange_arguments *arguments);

#endif

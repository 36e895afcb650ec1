/*
 * The reference model: the contents and the location of each block of a call.
 *
 * A block's length and contents are hashes of its edge, so both ends compute them without
 * communication. Each rank chooses the block's datatype and offset independently.
 */
#ifndef DRIVER_BLOCKS_H
#define DRIVER_BLOCKS_H

#include <stddef.h>

#include "graph.h"
#include "operations.h"

/* The parameters of a call that are identical on all ranks. */
struct shared_params {
    enum op op;
    uint64_t seed;
    int phase;      /* which group of the case's sizes applies */
    bool truncated; /* receive counts may be smaller than send counts */
};

struct block {
    int peer;        /* if MPI_PROC_NULL, the block is allocated but not transferred */
    uint64_t stream; /* the content is `sent` elements of this byte stream, after `skipped` */
    int skipped, sent;
    int capacity; /* in elements, as described by this rank's count and type */
    int count, displacement;
    MPI_Datatype type;
    MPI_Aint offset; /* the displacement in bytes */
};

struct block_list {
    int degree;
    int length; /* of blocks; never 0, as allgather and alltoall take a count at any degree */
    struct block *blocks;
    int element_size;
    bool zeroed;        /* has no neighbors and passes a count of 0 */
    MPI_Aint low, high; /* the bytes that the blocks touch, relative to the buffer */
};

void block_list_create(struct block_list *block_list, bool sending, const struct graph *graph,
                       const struct shared_params *shared_params, uint64_t *rng);
void block_list_free(struct block_list *block_list);

/* Write the block's contents for `iteration` to `buffer`, and `guard` to its unused capacity. */
void block_write(const struct block_list *block_list, const struct block *block, int iteration,
                 int guard, char *buffer);

#endif

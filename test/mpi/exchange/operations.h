/* The MPI function for each exchange and form. */
#ifndef EXCHANGE_OPERATIONS_H
#define EXCHANGE_OPERATIONS_H

#include <mpi.h>

#include "../driver/form.h"

enum exchange_op {
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    EXCHANGE_OPS
};

extern const char *const exchange_names[EXCHANGE_OPS];

enum direction { SEND, RECEIVE, DIRECTIONS };

static inline bool is_rooted(enum exchange_op op)
{
    return op >= GATHER;
}

/* Whether all blocks have one length. */
static inline bool is_regular(enum exchange_op op)
{
    return ALLTOALL == op || GATHER == op || SCATTER == op;
}

/* The direction in which the root of a rooted operation has a block per rank. */
static inline enum direction get_root_direction(enum exchange_op op)
{
    return op >= SCATTER ? SEND : RECEIVE;
}

/* The arguments of one direction. An operation reads either the scalars or the arrays. */
struct exchange_arguments {
    void *buffer;
    int count, *counts, *displacements;
    MPI_Datatype type, *types;
};

/*
 * Return the MPI function's result. A persistent request is created but not started. A blocking
 * call does not modify *request.
 */
int exchange_invoke(enum exchange_op op, enum form form,
                    const struct exchange_arguments arguments[DIRECTIONS], int root, MPI_Comm comm,
                    MPI_Request *request);

#endif

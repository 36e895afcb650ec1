/* Dispatches to the five neighbor collectives in their three forms. */
#ifndef DRIVER_OPERATIONS_H
#define DRIVER_OPERATIONS_H

#include <mpi.h>

#include "form.h"

enum op { ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW, OPS };

extern const char *const op_names[OPS];

static inline bool is_gather(enum op op)
{
    return ALLGATHER == op || ALLGATHERV == op;
}

static inline bool is_regular(enum op op)
{
    return ALLGATHER == op || ALLTOALL == op;
}

/* The send or receive arguments of a call. Each operation uses a subset of the members. */
struct arguments {
    void *buffer;
    int count;
    MPI_Datatype type;
    int *counts;
    int *displacements;
    MPI_Aint *byte_displacements;
    MPI_Datatype *types;
};

/* Makes the call, or for the persistent form its request, and returns MPI's error code. */
int invoke_collective(enum op op, enum form form, const struct arguments *send,
                      const struct arguments *receive, MPI_Comm comm, MPI_Info info,
                      MPI_Request *request);

#endif

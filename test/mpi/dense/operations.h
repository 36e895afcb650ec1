/* The MPI function for each operation and form. */
#ifndef DENSE_OPERATIONS_H
#define DENSE_OPERATIONS_H

#include <mpi.h>

#include "../driver/form.h"

/* Call a collective in `form` on `comm`, with `request`. These three are the caller's variables. */
#define IN_FORM(blocking, nonblocking, ...)                          \
    (BLOCKING == form      ? blocking(__VA_ARGS__, comm)             \
     : NONBLOCKING == form ? nonblocking(__VA_ARGS__, comm, request) \
                           : blocking##_init(__VA_ARGS__, comm, MPI_INFO_NULL, request))

/* The reductions come first. */
enum op {
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    BCAST,
    ALLGATHER,
    ALLGATHERV,
    OPS
};

extern const char *const dense_names[OPS];

static inline bool reduces(enum op op)
{
    return op < BCAST;
}

static inline bool gathers(enum op op)
{
    return ALLGATHER == op || ALLGATHERV == op;
}

static inline bool scatters(enum op op)
{
    return REDUCE_SCATTER == op || REDUCE_SCATTER_BLOCK == op;
}

/* The ranks below this one contribute to the result of a reduction on `rank`. 0 if it has none. */
static inline int count_contributors(enum op op, int rank, int root, int comm_size)
{
    if (SCAN == op || EXSCAN == op) {
        return rank + (SCAN == op);
    }
    return REDUCE == op && rank != root ? 0 : comm_size;
}

/* Only the gathers use send_count and send_type. Bcast's buffer is receive. */
struct arguments {
    void *send, *receive;
    int send_count, count, *counts, *displacements, root;
    MPI_Datatype send_type, type;
    MPI_Op op;
};

/* A persistent request is created but not started. A blocking call does not modify *request. */
void dense_invoke(enum op op, enum form form, const struct arguments *a, MPI_Comm comm,
                  MPI_Request *request);

/* Wait for a new `request`. A persistent one is started first, and freed afterwards. */
void complete_once(enum form form, MPI_Request *request);

/* Run the operation once and wait for its completion. */
void dense_run_once(enum op op, enum form form, const struct arguments *a, MPI_Comm comm);

#endif

#include "operations.h"

const char *const op_names[OPS] = {"allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"};

#define IN_FORM(name, ...)                                                    \
    (BLOCKING == form      ? MPI_Neighbor_##name(__VA_ARGS__, comm)           \
     : NONBLOCKING == form ? MPI_Ineighbor_##name(__VA_ARGS__, comm, request) \
                           : MPI_Neighbor_##name##_init(__VA_ARGS__, comm, info, request))
#define REGULAR(args) args->buffer, args->count, args->type
#define V(args) args->buffer, args->counts, args->displacements, args->type
#define W(args) args->buffer, args->counts, args->byte_displacements, args->types

int invoke_collective(enum op op, enum form form, const struct arguments *send,
                      const struct arguments *receive, MPI_Comm comm, MPI_Info info,
                      MPI_Request *request)
{
    switch (op) {
    case ALLGATHER:
        return IN_FORM(allgather, REGULAR(send), REGULAR(receive));
    case ALLGATHERV:
        return IN_FORM(allgatherv, REGULAR(send), V(receive));
    case ALLTOALL:
        return IN_FORM(alltoall, REGULAR(send), REGULAR(receive));
    case ALLTOALLV:
        return IN_FORM(alltoallv, V(send), V(receive));
    default:
        return IN_FORM(alltoallw, W(send), W(receive));
    }
}

#include "operations.h"

#include "../dense/operations.h"

const char *const exchange_names[EXCHANGE_OPS]
    = {"alltoall", "alltoallv", "alltoallw", "gather", "gatherv", "scatter", "scatterv"};

#define REGULAR(d) arguments[d].buffer, arguments[d].count, arguments[d].type
#define V(d) arguments[d].buffer, arguments[d].counts, arguments[d].displacements, arguments[d].type
#define W(d) \
    arguments[d].buffer, arguments[d].counts, arguments[d].displacements, arguments[d].types

int exchange_invoke(enum exchange_op op, enum form form,
                    const struct exchange_arguments arguments[DIRECTIONS], int root, MPI_Comm comm,
                    MPI_Request *request)
{
    switch (op) {
    case ALLTOALL:
        return IN_FORM(MPI_Alltoall, MPI_Ialltoall, REGULAR(SEND), REGULAR(RECEIVE));
    case ALLTOALLV:
        return IN_FORM(MPI_Alltoallv, MPI_Ialltoallv, V(SEND), V(RECEIVE));
    case ALLTOALLW:
        return IN_FORM(MPI_Alltoallw, MPI_Ialltoallw, W(SEND), W(RECEIVE));
    case GATHER:
        return IN_FORM(MPI_Gather, MPI_Igather, REGULAR(SEND), REGULAR(RECEIVE), root);
    case GATHERV:
        return IN_FORM(MPI_Gatherv, MPI_Igatherv, REGULAR(SEND), V(RECEIVE), root);
    case SCATTER:
        return IN_FORM(MPI_Scatter, MPI_Iscatter, REGULAR(SEND), REGULAR(RECEIVE), root);
    default:
        return IN_FORM(MPI_Scatterv, MPI_Iscatterv, V(SEND), REGULAR(RECEIVE), root);
    }
}

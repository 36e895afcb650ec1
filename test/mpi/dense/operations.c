#include "operations.h"

const char *const dense_names[OPS]
    = {"allreduce", "reduce",    "reduce_scatter", "reduce_scatter_block", "scan", "exscan",
       "bcast",     "allgather", "allgatherv"};

void dense_invoke(enum op op, enum form form, const struct arguments *a, MPI_Comm comm,
                  MPI_Request *request)
{
    switch (op) {
    case ALLREDUCE:
        IN_FORM(MPI_Allreduce, MPI_Iallreduce, a->send, a->receive, a->count, a->type, a->op);
        break;
    case REDUCE:
        IN_FORM(MPI_Reduce, MPI_Ireduce, a->send, a->receive, a->count, a->type, a->op, a->root);
        break;
    case REDUCE_SCATTER:
        IN_FORM(MPI_Reduce_scatter, MPI_Ireduce_scatter, a->send, a->receive, a->counts, a->type,
                a->op);
        break;
    case REDUCE_SCATTER_BLOCK:
        IN_FORM(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, a->send, a->receive, a->count,
                a->type, a->op);
        break;
    case SCAN:
        IN_FORM(MPI_Scan, MPI_Iscan, a->send, a->receive, a->count, a->type, a->op);
        break;
    case EXSCAN:
        IN_FORM(MPI_Exscan, MPI_Iexscan, a->send, a->receive, a->count, a->type, a->op);
        break;
    case BCAST:
        IN_FORM(MPI_Bcast, MPI_Ibcast, a->receive, a->count, a->type, a->root);
        break;
    case ALLGATHER:
        IN_FORM(MPI_Allgather, MPI_Iallgather, a->send, a->send_count, a->send_type, a->receive,
                a->count, a->type);
        break;
    default:
        IN_FORM(MPI_Allgatherv, MPI_Iallgatherv, a->send, a->send_count, a->send_type, a->receive,
                a->counts, a->displacements, a->type);
    }
}

void complete_once(enum form form, MPI_Request *request)
{
    if (PERSISTENT == form) {
        MPI_Start(request);
    }
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (PERSISTENT == form) {
        MPI_Request_free(request);
    }
}

void dense_run_once(enum op op, enum form form, const struct arguments *a, MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    dense_invoke(op, form, a, comm, &request);
    complete_once(form, &request);
}

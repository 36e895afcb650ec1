/*
 * An LD_PRELOAD library that keeps the default error handler on all communicators, and extends it:
 * before it aborts the job it frees the communicator, which tears down the failed call's state.
 */
#include "ompi_config.h"

#include "ompi/errhandler/errhandler.h"

#include <stdio.h>

enum { ABORT_STATUS = 42 };

static void free_comm_and_abort(MPI_Comm *comm, int *error, ...)
{
    int error_class;
    MPI_Error_class(*error, &error_class);
    if (MPI_COMM_WORLD != *comm && MPI_COMM_SELF != *comm) {
        MPI_Comm handle = *comm;
        MPI_Comm_free(&handle);
    }
    fprintf(stderr, "handled: %s\n",
            MPI_ERR_NO_MEM == error_class || MPI_ERR_INTERN == error_class ? "no resources"
                                                                           : "another error");
    MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    const int rc = PMPI_Init_thread(argc, argv, required, provided);
    ompi_mpi_errors_are_fatal.eh.eh_comm_fn = free_comm_and_abort;
    return rc;
}

int MPI_Init(int *argc, char ***argv)
{
    return MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &(int) {0});
}

int MPI_Comm_set_errhandler(MPI_Comm, MPI_Errhandler)
{
    return MPI_SUCCESS;
}

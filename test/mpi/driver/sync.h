/* Synchronization and delays that do not use the collectives under test. */
#ifndef DRIVER_SYNC_H
#define DRIVER_SYNC_H

#include <mpi.h>

/*
 * Connect all pairs of ranks. Call it before wait_at_file_barrier(), because connection setup needs
 * progress at both ends.
 */
void connect_all(MPI_Comm comm);

/* A barrier that makes no MPI progress. The same `size` processes must call it every time. */
void wait_at_file_barrier(int size);

/* Poll the PML for `seconds`, so that it queues incoming messages as unexpected. */
void progress_pml(MPI_Comm comm, double seconds);

#endif

/*
 * A family of collectives whose calls check their own results, for the cases that do not depend on
 * the arguments. Calls are opaque, because the drivers' type names collide.
 */
#ifndef DRIVER_FAMILY_H
#define DRIVER_FAMILY_H

#include <mpi.h>
#include <stdint.h>

#include "form.h"

/* Up to about 1 KiB, mostly below 24 KiB, or above 32 KiB. */
enum call_size { SHORT_CALL, ANY_CALL, LONG_CALL };

/* `shared_rng` is the same on all ranks. Creating a persistent call is collective. */
struct family {
    int op_count;
    /* Operation `op`, from 0 to op_count - 1, with predefined types. In 0, all ranks receive. */
    void *(*create_call)(MPI_Comm comm, enum form form, int op, enum call_size size,
                         uint64_t *shared_rng);
    /* Any operation, type and layout of blocks. */
    void *(*create_random_call)(MPI_Comm comm, enum form form, uint64_t *shared_rng);
    /* Write new input, start the call and return its request. */
    MPI_Request *(*start_call)(void *call);
    /* Wait for the call, unless its request is already complete, and check the result. */
    void (*finish_call)(void *call);
    void (*free_call)(void *call);
};

extern const struct family dense_family, exchange_family;

#endif

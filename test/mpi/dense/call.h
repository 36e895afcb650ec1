/* One call's buffers and arguments. It may run many times, with new input each time. */
#ifndef DENSE_CALL_H
#define DENSE_CALL_H

#include "buffer.h"
#include "spec.h"

enum {
    MAX_RANKS = 12,
    /* Enough calls for shared memory to be set up, and then used. */
    WARMUP_ITERATIONS = 8
};

struct call_buffer {
    struct buffer buffer;
    int items; /* per unit */
};

struct call {
    struct spec spec;
    MPI_Comm comm;
    int rank, comm_size, iteration;
    bool in_place; /* on this rank; always for bcast */
    /* In units: each block's length, its start in the vector, and its start in a gather's buffer */
    int lengths[MAX_RANKS], starts[MAX_RANKS], displacements[MAX_RANKS], total;
    struct call_buffer send, receive;
    struct arguments arguments;
    bool owns_arguments;
    MPI_Request request;
};

/* Collective if the form is persistent. */
struct call *dense_create(const struct spec *spec, MPI_Comm comm);
void dense_free(struct call *call);

/* Start or wait without writing or checking data. A blocking call completes in dense_start(). */
void dense_start(struct call *call);
void dense_wait(struct call *call);

/* Record a failure: the call's description, followed by `problem` and `value`. */
void dense_fail(const struct call *call, const char *problem, long value);

#endif

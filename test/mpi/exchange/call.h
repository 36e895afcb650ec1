/* Runs exchanges with known input and compares the buffers with the result that MPI specifies. */
#ifndef EXCHANGE_CALL_H
#define EXCHANGE_CALL_H

#include "side.h"

struct exchange {
    struct exchange_spec spec;
    MPI_Comm comm;
    int rank, iteration;
    struct side sides[DIRECTIONS];
    struct exchange_arguments arguments[DIRECTIONS];
    bool owns_arguments;
    MPI_Request request;
    int error_class; /* of the last iteration */
};

/* Collective if the form is persistent. */
struct exchange *exchange_create(const struct exchange_spec *spec, MPI_Comm comm);
void exchange_free(struct exchange *exchange);

/* Write the next iteration's input and start the call. A blocking call completes here. */
void exchange_start(struct exchange *exchange);

/* Wait, then check the error class, the result, the send buffer, the gaps and the guards. */
void exchange_finish(struct exchange *exchange);

/* Record a failure: the call's description, followed by `problem` and `value`. */
void exchange_fail(const struct exchange *exchange, const char *problem, long value);

#endif

/* Runs calls with known input and compares the buffers with the result that MPI specifies. */
#ifndef DENSE_CHECK_H
#define DENSE_CHECK_H

#include "call.h"

/* Write the next iteration's input and start the call. */
void start_with_input(struct call *call);

/* Waits, then checks the result, the send buffer, the gaps and the guards. */
void wait_and_check(struct call *call);

/* Create the call, run and check it `iteration_count` times, and free it. */
void run_checked_calls(const struct spec *spec, MPI_Comm comm, int iteration_count);

#endif

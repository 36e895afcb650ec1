/*
 * One neighbor collective call and its buffers. Each run is call_fill, call_start, call_finish.
 *
 * Both buffers are in one arena, between guard bytes. A second array holds the arena's expected
 * contents, so one comparison checks the results, the gaps and the send buffer.
 */
#ifndef DRIVER_CALL_H
#define DRIVER_CALL_H

#include "blocks.h"

struct call_buffer {
    struct block_list block_list;
    size_t origin; /* of the buffer in the arena */
    struct arguments arguments;
    bool absolute; /* the types hold the buffer's address */
};

struct call {
    const struct graph *graph;
    enum op op;
    enum form form;
    int iteration;
    struct call_buffer send, receive;
    bool truncates; /* this rank must get MPI_ERR_TRUNCATE */
    size_t arena_size;
    char *arena, *expected;
    MPI_Request request;
    int error;
};

/* `variant` seeds this rank's datatypes and offsets. The persistent form creates its request. */
struct call *call_create(const struct graph *graph, const struct shared_params *shared_params,
                         enum form form, int variant);
void call_free(struct call *call);

/* Write new input and expected output. Neighbors must pass the same `iteration`. */
void call_fill(struct call *call, int iteration);
void call_start(struct call *call);

/* Wait for the call, unless its request is already complete, and check the result. */
void call_finish(struct call *call);

#endif

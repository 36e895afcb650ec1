/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Retired calls and idle chunks of one communicator, kept so that a warm call allocates
 * nothing. Not thread-safe.
 */

#ifndef CARTNEIGH_SPARES_H
#define CARTNEIGH_SPARES_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"

/** Initially zero. */
typedef struct {
    cartneigh_call_t *calls;
    cartneigh_chunk_t *chunks;
    int call_count, chunk_count;
} cartneigh_spares_t;

/** The limit of the calls, and of the chunks. */
enum { CARTNEIGH_MAX_SPARE_COUNT = 64 };

/** @return An uninitialized call, which the caller owns; NULL if allocation fails. */
static inline cartneigh_dense_call_t *cartneigh_spares_take_call(cartneigh_spares_t *spares)
{
    cartneigh_call_t *call = spares->calls;

    if (NULL == call) {
        return malloc(sizeof(cartneigh_dense_call_t));
    }
    spares->calls = call->next;
    spares->call_count--;
    return (cartneigh_dense_call_t *) call;
}

/** Keep or free the unbound `call`. */
static inline void cartneigh_spares_return_call(cartneigh_spares_t *spares,
                                                cartneigh_dense_call_t *call)
{
    if (CARTNEIGH_MAX_SPARE_COUNT == spares->call_count) {
        free(call);
        return;
    }
    call->super.next = spares->calls;
    spares->calls = &call->super;
    spares->call_count++;
}

/** @return An idle chunk for transfers on `comm`, which the caller owns; NULL if allocation fails.
 */
static inline cartneigh_chunk_t *cartneigh_spares_take_chunk(cartneigh_spares_t *spares,
                                                             ompi_communicator_t *comm)
{
    cartneigh_chunk_t *chunk = spares->chunks;

    if (NULL == chunk) {
        return cartneigh_chunk_create(comm);
    }
    spares->chunks = chunk->next_chunk;
    spares->chunk_count--;
    return chunk;
}

/** Keep or free `chunk`, which has completed without an error. */
static inline void cartneigh_spares_return_chunk(cartneigh_spares_t *spares,
                                                 cartneigh_chunk_t *chunk)
{
    cartneigh_scratch_trim(&chunk->work);
    cartneigh_scratch_trim(&chunk->spill);
    if (CARTNEIGH_MAX_SPARE_COUNT == spares->chunk_count) {
        cartneigh_chunk_free(chunk);
        return;
    }
    chunk->next_chunk = spares->chunks;
    spares->chunks = chunk;
    spares->chunk_count++;
}

/** Free everything in `spares`. */
static inline void cartneigh_spares_fini(cartneigh_spares_t *spares)
{
    while (NULL != spares->calls) {
        free(cartneigh_spares_take_call(spares));
    }
    while (NULL != spares->chunks) {
        cartneigh_chunk_free(cartneigh_spares_take_chunk(spares, NULL));
    }
}

#endif

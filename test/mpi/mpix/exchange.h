/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* One of the three collectives in one form, with its buffers and expected result. */

#ifndef EXCHANGE_H
#define EXCHANGE_H

#include "pairs.h"
#include "topology.h"

enum operation { ALLGATHERW, REDUCE, REDUCEV, OPERATIONS };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

struct spec {
    enum operation operation;
    enum form form;
    const struct reduction *reduction; /* allgatherw uses only its send layout */
    int pairs;                         /* per block; up to two more where blocks may differ */
};

struct exchange;

/* Collective for the persistent form. The topology must outlive the exchange. */
struct exchange *exchange_new(const struct topology *topology, struct spec spec);
void exchange_free(struct exchange *self);

/* Makes the call with new data, and then waits for it and checks the whole receive buffer. */
void exchange_start(struct exchange *self);
void exchange_finish(struct exchange *self);

/* Frees the types, the operation and the arrays. Only a persistent request can start again. */
void exchange_free_arguments(struct exchange *self);

#endif

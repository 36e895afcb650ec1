/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "exchange.h"

#include <stdlib.h>
#include <string.h>

/* The arguments other than the buffers. Only allgatherw and reducev use the arrays. */
struct arguments {
    MPI_Datatype types[LAYOUTS], recvtypes[MAX_DEGREE];
    int counts[MAX_DEGREE], displs[MAX_DEGREE];
    MPI_Aint byte_displs[MAX_DEGREE];
    MPI_Op op;
};

struct exchange {
    const struct topology *topology;
    struct spec spec;
    struct arguments *arguments;
    int capacity, int_count; /* for one block, and in each buffer */
    int *send, *receive, *expected;
    int iteration;
    MPI_Request request;
};

/* Allgatherw's blocks vary by sender, and reducev's by receiver. */
static int count_edge_pairs(const struct exchange *self, int sender, int receiver)
{
    const struct spec *spec = &self->spec;
    const int owner = ALLGATHERW == spec->operation ? sender : receiver;
    return spec->pairs + (REDUCE == spec->operation ? 0 : abs(owner) % 3);
}

/* Return the offset in pairs. Blocks are stored in reverse order. */
static int get_block_offset(const struct exchange *self, int block)
{
    return (MAX_DEGREE - 1 - block) * self->capacity;
}

static enum layout get_block_layout(int block)
{
    return (enum layout)(block % LAYOUTS);
}

/* `first` has only four values, so that MPI_MINLOC has ties. */
static struct pair generate_pair(const struct exchange *self, int sender, int receiver, int edge_id,
                                 int index)
{
    const int edge = REDUCEV == self->spec.operation ? 6 * edge_id + receiver : 0;
    const unsigned key
        = ((((unsigned) self->iteration * 6 + sender) * 101 + edge) * 100003 + index) * 2654435761U;
    return (struct pair) {2 + (int) (key >> 30), (int) (key >> 8) % 30000};
}

#define CALL(self, stem, suffix, ...)                                                             \
    do {                                                                                          \
        const struct arguments *a = (self)->arguments;                                            \
        const struct reduction *r = (self)->spec.reduction;                                       \
        const int pairs = count_edge_pairs(self, (self)->topology->rank, (self)->topology->rank); \
        const int sent = count_elements(r->send, pairs),                                          \
                  received = count_elements(r->receive, pairs);                                   \
        if (ALLGATHERW == (self)->spec.operation) {                                               \
            stem##_allgatherw##suffix((self)->send, sent, a->types[r->send], (self)->receive,     \
                                      a->counts, a->byte_displs, a->recvtypes, __VA_ARGS__);      \
        } else if (REDUCE == (self)->spec.operation) {                                            \
            stem##_reduce##suffix((self)->send, sent, a->types[r->send], (self)->receive,         \
                                  received, a->types[r->receive], a->op, __VA_ARGS__);            \
        } else {                                                                                  \
            stem##_reducev##suffix((self)->send, a->counts, a->displs, a->types[r->send],         \
                                   (self)->receive, received, a->types[r->receive], a->op,        \
                                   __VA_ARGS__);                                                  \
        }                                                                                         \
    } while (0)

static struct arguments *create_arguments(const struct exchange *self)
{
    const struct topology *topology = self->topology;
    const enum layout send = self->spec.reduction->send;
    struct arguments *a = calloc(1, sizeof *a);
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        a->types[layout] = create_type(layout);
    }
    a->op = create_op(self->spec.reduction);
    for (int i = 0; ALLGATHERW == self->spec.operation && i < topology->in.count; i++) {
        a->counts[i] = count_elements(
            get_block_layout(i), count_edge_pairs(self, topology->in.ranks[i], topology->rank));
        a->byte_displs[i]
            = count_ints(WITH_HOLES, get_block_offset(self, i)) * (MPI_Aint) sizeof(int);
        a->recvtypes[i] = a->types[get_block_layout(i)];
    }
    for (int i = 0; REDUCEV == self->spec.operation && i < topology->out.count; i++) {
        a->counts[i]
            = count_elements(send, count_edge_pairs(self, topology->rank, topology->out.ranks[i]));
        a->displs[i] = count_elements(send, get_block_offset(self, i));
    }
    return a;
}

void exchange_free_arguments(struct exchange *self)
{
    if (NULL != self->arguments) {
        for (enum layout layout = 0; layout < LAYOUTS; layout++) {
            free_type(layout, &self->arguments->types[layout]);
        }
        free_op(self->spec.reduction, &self->arguments->op);
        free(self->arguments);
        self->arguments = NULL;
    }
}

struct exchange *exchange_new(const struct topology *topology, struct spec spec)
{
    struct exchange *self = calloc(1, sizeof *self);
    self->topology = topology;
    self->spec = spec;
    self->capacity = spec.pairs + 3;
    self->int_count = count_ints(WITH_HOLES, MAX_DEGREE * self->capacity);
    self->send = calloc(self->int_count, sizeof(int));
    self->receive = calloc(self->int_count, sizeof(int));
    self->expected = calloc(self->int_count, sizeof(int));
    self->arguments = create_arguments(self);
    self->request = MPI_REQUEST_NULL;
    if (PERSISTENT == spec.form) {
        CALL(self, MPIX_Neighbor, _init, topology->comm, MPI_INFO_NULL, &self->request);
    }
    return self;
}

void exchange_free(struct exchange *self)
{
    if (MPI_REQUEST_NULL != self->request) {
        MPI_Request_free(&self->request);
    }
    exchange_free_arguments(self);
    free(self->send);
    free(self->receive);
    free(self->expected);
    free(self);
}

static void write_input(const struct exchange *self)
{
    const struct edges *out = &self->topology->out;
    const enum layout layout = self->spec.reduction->send;
    const bool one_block = REDUCEV != self->spec.operation;
    const int rank = self->topology->rank;
    for (int b = 0; b < (one_block ? 1 : out->count); b++) {
        for (int i = 0; i < count_edge_pairs(self, rank, out->ranks[b]); i++) {
            store_pair(layout, self->send, (one_block ? 0 : get_block_offset(self, b)) + i,
                       generate_pair(self, rank, out->ranks[b], out->edge_ids[b], i));
        }
    }
}

static void write_expected(const struct exchange *self)
{
    const struct edges *in = &self->topology->in;
    const struct reduction *reduction = self->spec.reduction;
    const int rank = self->topology->rank;
    bool last = true;
    for (int b = in->count - 1; b >= 0; b--) {
        if (MPI_PROC_NULL == in->ranks[b]) {
            continue;
        }
        for (int i = 0; i < count_edge_pairs(self, in->ranks[b], rank); i++) {
            const struct pair pair = generate_pair(self, in->ranks[b], rank, in->edge_ids[b], i);
            if (ALLGATHERW == self->spec.operation) {
                store_pair(get_block_layout(b),
                           self->expected + count_ints(WITH_HOLES, get_block_offset(self, b)), i,
                           pair);
            } else {
                store_pair(reduction->receive, self->expected, i,
                           last ? pair
                                : reduction->combine(
                                      pair, load_pair(reduction->receive, self->expected, i)));
            }
        }
        last = false;
    }
}

void exchange_start(struct exchange *self)
{
    self->iteration++;
    write_input(self);
    memset(self->receive, 0xff, self->int_count * sizeof(int));
    if (BLOCKING == self->spec.form) {
        CALL(self, MPIX_Neighbor, , self->topology->comm);
    } else if (NONBLOCKING == self->spec.form) {
        CALL(self, MPIX_Ineighbor, , self->topology->comm, &self->request);
    } else {
        MPI_Start(&self->request);
    }
}

void exchange_finish(struct exchange *self)
{
    MPI_Wait(&self->request, MPI_STATUS_IGNORE);
    memset(self->expected, 0xff, self->int_count * sizeof(int));
    write_expected(self);
    EXPECT_INTS(self->receive, self->expected, self->int_count);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The program that one rank executes for one chunk of a dense collective.
 *
 * Instructions execute in order. They address memory by an offset into a *space*, whose base
 * address only the executor knows. Sends and receives match in program order. Inside a node, a rank
 * *publishes* a span of the vector in a *slot*, and any number of the node's ranks *fetch* from
 * that publication. A *local rank* is a rank's index within its node.
 */

#ifndef CARTNEIGH_PROGRAM_H
#define CARTNEIGH_PROGRAM_H

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

#include <stdio.h>

enum {
    CARTNEIGH_SLOT_COUNT = 8,       /**< publications of one rank per chunk */
    CARTNEIGH_MAX_ACTIVE_CHUNKS = 4 /**< chunks that a rank has in progress at once */
};

/** A half-open range of byte offsets in the vector. */
typedef struct {
    size_t begin, end;
} cartneigh_span_t;

/* Higher space numbers are publications, own or fetched, which have the vector's offsets. */
enum {
    CARTNEIGH_DENSE_SPACE_INPUT,
    CARTNEIGH_DENSE_SPACE_OUTPUT,
    CARTNEIGH_DENSE_SPACE_WORK,
    CARTNEIGH_FIXED_SPACE_COUNT
};

typedef struct {
    int space;
    ptrdiff_t offset;
    ptrdiff_t stride; /**< added to the offset from chunk to chunk */
} cartneigh_location_t;

typedef enum {
    CARTNEIGH_OP_COPY,    /**< copy the single operand to `location` */
    CARTNEIGH_OP_REDUCE,  /**< reduce the operands, bracketed from the right, to `location` */
    CARTNEIGH_OP_SEND,    /**< start sending `location` to rank `peer` */
    CARTNEIGH_OP_RECEIVE, /**< start receiving `location` from rank `peer` */
    CARTNEIGH_OP_AWAIT,   /**< wait for all pending receives */
    CARTNEIGH_OP_FLUSH,   /**< wait for all pending sends */
    CARTNEIGH_OP_OPEN,    /**< allocate the space of `location` for a publication */
    CARTNEIGH_OP_PUBLISH, /**< make that publication visible to its readers */
    CARTNEIGH_OP_FETCH    /**< wait for local rank `peer` to publish; maps `location`'s space */
} cartneigh_opcode_t;

/** What a publication is in the allreduce of two ranks; see cartneigh_aliasing.h. */
typedef enum : unsigned char {
    CARTNEIGH_ROLE_NONE,
    CARTNEIGH_ROLE_REQUEST,
    CARTNEIGH_ROLE_REPLY
} cartneigh_publication_role_t;

typedef struct {
    cartneigh_opcode_t opcode;
    cartneigh_publication_role_t role;
    bool is_intranode;     /**< the `peer` of a send or receive is on this node */
    bool consumes_operand; /**< a reduction of two operands may overwrite the first */
    int peer, slot;
    int first_index, count; /**< a range of `operands`, or of `readers` for a publish */
    int round;              /**< of the internode stage */
    /** From an open to a copy that gives its alias (cartneigh_aliasing.h); 0 if it has none. */
    int alias_distance;
    cartneigh_location_t location;
    size_t bytes;
    size_t spill_offset; /**< of a publication in the spill area, if it gets no shared memory */
} cartneigh_instruction_t;

/**
 * One entry per fetch; a publication may have none. Those of one `local_rank` are in the order of
 * its fetches.
 */
typedef struct {
    int local_rank;
    cartneigh_span_t span;
} cartneigh_reader_t;

typedef struct {
    CARTNEIGH_ARRAY(cartneigh_instruction_t) instructions;
    CARTNEIGH_ARRAY(cartneigh_location_t) operands;
    CARTNEIGH_ARRAY(cartneigh_reader_t) readers;
    int space_count;
    size_t bytes;              /**< of the chunk */
    size_t work_bytes;         /**< of the private work space */
    size_t spill_bytes;        /**< of the private memory that replaces missing shared memory */
    bool result_follows_reads; /**< the program ends only after other ranks have read its input */
} cartneigh_program_t;

/** Free the arrays of `program` and zero it. */
void cartneigh_program_fini(cartneigh_program_t *program);

/**
 * Keep only the synchronization of `program`: remove its copies and reductions, and make its
 * messages and publications empty. It then accesses no memory in any space.
 */
void cartneigh_program_remove_payload(cartneigh_program_t *program);

/** Write one line per instruction of `program` to `file`. The caller checks ferror(). */
void cartneigh_program_print(const cartneigh_program_t *program, FILE *file);

/** @return the length of `span`; 0 if `end` is not above `begin`. */
static inline size_t cartneigh_span_get_bytes(cartneigh_span_t span)
{
    return span.end > span.begin ? span.end - span.begin : 0;
}

/** @return whether `a` and `b` are the same address in every chunk. */
static inline bool cartneigh_location_is_equal(cartneigh_location_t a, cartneigh_location_t b)
{
    return a.space == b.space && a.offset == b.offset && a.stride == b.stride;
}

#endif

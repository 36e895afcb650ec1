/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A program whose lengths are parameters, and its instantiation.
 *
 * A chunk of the vector is a sequence of *sections*: the blocks, lines or slices that no algorithm
 * divides further. A template is a program (cartneigh_program.h) whose offsets and lengths count
 * sections instead of bytes, so it is valid for any sizes of these. Instantiation substitutes the
 * sizes, and omits each operation on 0 bytes, on both sides of a transfer.
 *
 * Example: with sections of 8, 0 and 24 bytes, a send of sections 1 and 2 from the input becomes a
 * send of 24 bytes from input+8, and a send of section 1 alone is omitted.
 */

#ifndef CARTNEIGH_PROGRAM_TEMPLATE_H
#define CARTNEIGH_PROGRAM_TEMPLATE_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"

/** A half-open range of the vector's sections. */
typedef struct {
    int begin, end;
} cartneigh_interval_t;

/** The contents of a message. The second interval has the lines after a cyclic shift wraps. */
typedef struct {
    cartneigh_interval_t intervals[2];
} cartneigh_interval_pair_t;

/** The template's form of a cartneigh_location_t. */
typedef struct {
    int space;
    int buffer; /**< in the work space, an index of `work_buffers`; otherwise 0 */
    int offset; /**< in sections */
} cartneigh_address_t;

/** A part of the work space that holds `copy_count` values of `contents`, one after another. */
typedef struct {
    cartneigh_interval_pair_t contents;
    int copy_count;
    bool is_sent; /**< for the builder: a pending send may read it */
} cartneigh_work_buffer_t;

/** The template's form of a cartneigh_instruction_t. */
typedef struct {
    cartneigh_opcode_t opcode;
    bool is_intranode, consumes_operand;
    int peer, slot;
    int first_index, count;
    int round;
    cartneigh_address_t address;
    int length; /**< in sections */
} cartneigh_template_instruction_t;

/** The template's form of a cartneigh_reader_t. */
typedef struct {
    int local_rank;
    cartneigh_interval_t interval;
} cartneigh_template_reader_t;

typedef struct {
    CARTNEIGH_ARRAY(cartneigh_template_instruction_t) instructions;
    CARTNEIGH_ARRAY(cartneigh_address_t) operands;
    CARTNEIGH_ARRAY(cartneigh_template_reader_t) readers;
    CARTNEIGH_ARRAY(cartneigh_work_buffer_t) work_buffers;
    int space_count;
    int section_count;
    size_t eager_bytes; /**< internode messages are divided into fragments of this size; 0 if not */
} cartneigh_program_template_t;

/** The arguments of a template. Each array has the byte offset of every section, and of the end. */
typedef struct {
    const ptrdiff_t *vector; /**< in the vector, and so in every publication */
    const ptrdiff_t *input, *output;
    /** From chunk to chunk, each section of that space advances by its own length. */
    bool has_input_stride, has_output_stride;
    ptrdiff_t *work; /**< temporary memory, with an entry per work buffer */
} cartneigh_section_offsets_t;

/**
 * Overwrite `program`, which is all zeros or an earlier result, with the instance of `template` for
 * `offsets`. Allocates only if the arrays of `program` are too short.
 * @return false if allocation fails; `program` must then not be executed.
 */
bool cartneigh_program_instantiate(cartneigh_program_t *program,
                                   const cartneigh_program_template_t *template,
                                   const cartneigh_section_offsets_t *offsets);

/** Free the arrays of `template` and zero it. */
void cartneigh_program_template_fini(cartneigh_program_template_t *template);

/** @return the number of sections in `interval`; 0 if `end` is not above `begin`. */
static inline int cartneigh_interval_get_length(cartneigh_interval_t interval)
{
    return interval.end > interval.begin ? interval.end - interval.begin : 0;
}

/** @return the total length of both intervals of `pair`. */
static inline int cartneigh_interval_pair_get_length(cartneigh_interval_pair_t pair)
{
    return cartneigh_interval_get_length(pair.intervals[0])
           + cartneigh_interval_get_length(pair.intervals[1]);
}

/** @return the intersection of `a` and `b`; if it is empty, `end` may be below `begin`. */
static inline cartneigh_interval_t cartneigh_interval_intersect(cartneigh_interval_t a,
                                                                cartneigh_interval_t b)
{
    return (cartneigh_interval_t) {a.begin > b.begin ? a.begin : b.begin,
                                   a.end < b.end ? a.end : b.end};
}

/** @return the shortest interval that contains `a` and `b`, ignoring an empty one. */
static inline cartneigh_interval_t cartneigh_interval_get_hull(cartneigh_interval_t a,
                                                               cartneigh_interval_t b)
{
    if (0 == cartneigh_interval_get_length(a) || 0 == cartneigh_interval_get_length(b)) {
        return 0 == cartneigh_interval_get_length(a) ? b : a;
    }
    return (cartneigh_interval_t) {a.begin < b.begin ? a.begin : b.begin,
                                   a.end > b.end ? a.end : b.end};
}

/** @return the address `section_count` sections after `address`. */
static inline cartneigh_address_t cartneigh_address_add_offset(cartneigh_address_t address,
                                                               int section_count)
{
    address.offset += section_count;
    return address;
}

/** @return whether `a` and `b` are the same location in every instance. */
static inline bool cartneigh_address_is_equal(cartneigh_address_t a, cartneigh_address_t b)
{
    return a.space == b.space && a.buffer == b.buffer && a.offset == b.offset;
}

#endif

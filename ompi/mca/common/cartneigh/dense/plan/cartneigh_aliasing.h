/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Finds the publications that can *alias* a user's buffer: their readers then read that
 * buffer in place, and the copies between the two are no-ops.
 *
 * A publication can alias the input if it is only filled from there, and the output if all of it is
 * copied there. Either way all those copies must have one displacement. Aliasing changes no
 * operand and no reduction, so each writer decides alone, for each chunk.
 *
 * In the allreduce of two ranks, each publishes a *request* with its operands for the other's
 * slice. The *reply*, with the results, can be located where its reader expects it: in that rank's
 * output, or in the buffer of the request, whose cache lines then move only once in each direction.
 */

#ifndef CARTNEIGH_ALIASING_H
#define CARTNEIGH_ALIASING_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_problem.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"

/** Shorter publications get no alias. */
enum { CARTNEIGH_MIN_ALIAS_BYTES = 4096 };

/** Which ranks reduce an element of an input. */
typedef enum {
    CARTNEIGH_READS_SINGLE,    /**< one at most */
    CARTNEIGH_READS_PAIRED,    /**< likewise, and the publications are a request and a reply */
    CARTNEIGH_READS_REDUNDANT, /**< possibly several */
} cartneigh_read_pattern_t;

/**
 * Set `alias_distance` and `role` in the instructions of `program`, and its `result_follows_reads`.
 *
 * @param problem  The one that `program` solves.
 */
void cartneigh_program_find_aliases(cartneigh_program_t *program,
                                    const cartneigh_problem_t *problem,
                                    cartneigh_read_pattern_t read_pattern);

/** @return Whether the publication of the instruction `open` can alias the input. */
static inline bool cartneigh_open_aliases_input(const cartneigh_instruction_t *open)
{
    return 0 != open->alias_distance
           && CARTNEIGH_DENSE_SPACE_OUTPUT != open[open->alias_distance].location.space;
}

#endif

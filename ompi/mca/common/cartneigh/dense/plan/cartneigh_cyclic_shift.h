/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Allgather, reduce_scatter and allreduce by cyclic shift (Bruck) within one group of nodes.
 *
 * A. Jocksch, N. Ohana, E. Lanti, E. Koutsaniti, V. Karakasis, L. Villard: "An optimisation of
 * allreduce communication in message-passing systems", Parallel Computing 107, 2021, section 2.
 *
 * The vector has one *line* per participant. In each step of the allgather, participant i holds the
 * h lines from i on, and receives those that participants i + h, i + 2h, ... hold (modulo the
 * group's size), one message through each of the step's *ports*. 5(1 1 1) denotes a group of 5
 * participants and three steps with one port each.
 *
 * Example: in 5(1 1 1), participant 0 receives line 1 from participant 1, then lines 2 and 3 from
 * participant 2, and then line 4 from participant 4. The reduce_scatter sends the same messages in
 * reverse. In the allreduce, line n is the sum over n participants, S(i, n) = x(i) + ... +
 * x(i + n - 1), so that each of these steps needs only one line: S(0, 2) = S(0, 1) + S(1, 1),
 * S(0, 4) = S(0, 2) + S(2, 2), and S(0, 5) = S(0, 4) + S(4, 1).
 *
 * A group with a single step is an all-to-all exchange. Only that case reduces in the order of the
 * participants, and so gives all of them bitwise identical results for any operation.
 *
 * The functions emit this rank's instructions to `builder`, which records allocation failures.
 */

#ifndef CARTNEIGH_CYCLIC_SHIFT_H
#define CARTNEIGH_CYCLIC_SHIFT_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_builder.h"

/** Bounds the steps of a group, and the groups of a factorization, for up to 2^24 nodes. */
enum { CARTNEIGH_MAX_STEPS = 24 };

typedef struct {
    int size, step_count;
    int ports[CARTNEIGH_MAX_STEPS]; /**< per step; every port carries at least one line */
    int port_rank_count; /**< see cartneigh_port_ranks.h; 0 if the slice's owner serves all ports */
} cartneigh_shift_group_t;

/** One rank's view of a cyclic shift. */
typedef struct {
    const cartneigh_shift_group_t *group;
    int own_index;
    const int *ranks;        /**< participant i is `ranks[i * stride]` */
    const int *line_offsets; /**< its line begins at `line_offsets[i * stride]` */
    int stride;
    /** An allgather sends each node's line as its own message, so that none needs packing. */
    bool sends_single_lines;
    /** A reduce_scatter of one step has the bracketing of cartneigh_binary_tree.h. */
    bool reduces_pairwise;
} cartneigh_cyclic_shift_t;

/** @return the rank of participant `index`. */
static inline int cartneigh_cyclic_shift_get_rank(const cartneigh_cyclic_shift_t *shift, int index)
{
    return shift->ranks[(size_t) index * shift->stride];
}

/** @return the lines of the participants from `begin` to `end`, exclusive. */
static inline cartneigh_interval_t
cartneigh_cyclic_shift_get_lines(const cartneigh_cyclic_shift_t *shift, int begin, int end)
{
    return (cartneigh_interval_t) {shift->line_offsets[(size_t) begin * shift->stride],
                                   shift->line_offsets[(size_t) end * shift->stride]};
}

/**
 * Give every participant all lines.
 * @param complete_rank a rank that already has all lines and is sent none, or -1
 */
void cartneigh_cyclic_shift_emit_allgather(cartneigh_builder_t *builder,
                                           const cartneigh_cyclic_shift_t *shift,
                                           int complete_rank);

/**
 * Reduce each line on its participant.
 * @param is_last no further reduction follows, so the line goes to its result address
 */
void cartneigh_cyclic_shift_emit_reduce_scatter(cartneigh_builder_t *builder,
                                                const cartneigh_cyclic_shift_t *shift,
                                                bool is_last);

/**
 * Reduce all of `interval` on every participant. Ignores `shift->line_offsets`.
 * @param is_last no further reduction follows, so `interval` goes to its result address
 */
void cartneigh_cyclic_shift_emit_allreduce(cartneigh_builder_t *builder,
                                           const cartneigh_cyclic_shift_t *shift,
                                           cartneigh_interval_t interval, bool is_last);

/**
 * Reduce all lines on every participant, to their result addresses (section 2.3): the first
 * `reversed_step_count` steps of the reduce_scatter, and then all steps of the allreduce, on only
 * the lines that each sum has. The bracketing differs by participant.
 *
 * Example: in 8(-1 1 1 1), a participant contributes to 4 lines after the first step. The sums over
 * 1, 2 and 4 participants that it then sends have 4, 5 and 7 lines.
 * @param reversed_step_count at least 1, and less than the group's steps
 */
void cartneigh_cyclic_shift_emit_partial_allreduce(cartneigh_builder_t *builder,
                                                   const cartneigh_cyclic_shift_t *shift,
                                                   int reversed_step_count);

#endif

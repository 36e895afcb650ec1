/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Reductions within one group of nodes that apply the operation a logarithmic number of
 * times.
 *
 * They serve user-defined operations, which may be expensive. The participants are halved
 * recursively, with the shorter half first, and the results of two halves are reduced in that
 * order. This is also the bracketing of cartneigh_builder_consume_sources_pairwise().
 *
 * Example: 5 participants compute (x(0) + x(1)) + (x(2) + (x(3) + x(4))), in three rounds.
 *
 * The functions emit this rank's instructions to `builder`, which records allocation failures. Of
 * `shift` they use only the participants. If `is_last`, `interval` goes to its result address.
 */

#ifndef CARTNEIGH_BINARY_TREE_H
#define CARTNEIGH_BINARY_TREE_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_cyclic_shift.h"

/** Reduce `interval` on participant `root_index`. */
void cartneigh_binary_tree_emit_reduce(cartneigh_builder_t *builder,
                                       const cartneigh_cyclic_shift_t *shift,
                                       cartneigh_interval_t interval, int root_index, bool is_last);

/** Reduce `interval` on every participant, by recursive doubling. */
void cartneigh_binary_tree_emit_allreduce(cartneigh_builder_t *builder,
                                          const cartneigh_cyclic_shift_t *shift,
                                          cartneigh_interval_t interval, bool is_last);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Executes the dense programs of all ranks on symbolic data, and checks their outputs.
 *
 * It models the strictest behavior that the executor may have: a send reads its buffer only when
 * one side waits for the transfer, and fetches must match in the order of the sends that a spilled
 * publication makes. With aliases, a receive overwrites its buffer at once, and the ranks must have
 * no data race. A failed check or allocation terminates the process.
 */

#ifndef MACHINE_H
#define MACHINE_H

#include "support.h"

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"

#include <stdint.h>

/** One element of a vector. A valid reduction combines the same element of different ranks. */
typedef struct {
    uint32_t element;
    uint32_t depth;         /**< of the expression: the operations on its longest path */
    uint64_t ranks;         /**< the sum of their hashes */
    uint64_t bracketing;    /**< a hash of the whole expression */
    uint32_t factor, shift; /**< a product of affine maps: associative, but not commutative */
} symbol_t;

typedef struct {
    int rank_count;
    cartneigh_node_map_t nodes;
    cartneigh_domain_t *domains; /**< in the order of nodes.ranks, or NULL */
    cartneigh_tuning_t tuning;
    cartneigh_problem_t problem;
    const cartneigh_dense_decision_t *decision; /**< NULL to use the cost model's */
    /** Bit n % 64 is set if node n lacks shared memory. Overrides the field of `problem`. */
    uint64_t p2p_node_mask;
    uint64_t out_of_place_mask; /**< bit n % 64 is set if rank n ignores `problem.in_place` */
    /** The probability that a writer uses an alias. With 0, replies have buffers of their own. */
    int alias_percentage;
    int input_alias_count, output_alias_count, reply_count; /**< so far */
    int sibling_count; /**< the plans so far whose template was planned for another problem */
    cartneigh_dense_plan_t *plans; /**< per rank */
    uint64_t bracketing_hash;      /**< of all reduced elements of the last machine_run() */
    uint32_t max_depth;            /**< likewise */
} machine_t;

/** Copy the node layout of `job`. The problem is an allreduce of one symbol, with TCP costs. */
void machine_init(machine_t *machine, const job_t *job);

/** Free the plans, the node map and `machine->domains`. */
void machine_fini(machine_t *machine);

/**
 * Plan `machine->problem` for every rank, execute the plans, and check the outputs. As in the plan
 * cache, a template comes from another problem with the same key, and overwrites the previous plan.
 */
void machine_run(machine_t *machine);

/**
 * Execute `chunk` of every rank's plan. `inputs` and `outputs` have a buffer or NULL per rank. In a
 * barrier a random rank starts late, and no other may complete before that.
 */
void machine_execute(machine_t *machine, size_t chunk, char **inputs, char **outputs);

/** @return the reduction of `left` and `right`, in that order. */
symbol_t symbol_join(symbol_t left, symbol_t right);

#endif

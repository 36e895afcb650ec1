/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Emits a program template from operations on intervals of the vector.
 *
 * The builder tracks the address of each interval on this rank, so the algorithms manage no memory,
 * and it copies only to make data contiguous or to store a result. It overwrites nothing that a
 * pending send reads. Operations on empty intervals emit nothing. Lengths count sections.
 *
 * No function here reports an allocation failure, except cartneigh_builder_finish().
 */

#ifndef CARTNEIGH_PROGRAM_BUILDER_H
#define CARTNEIGH_PROGRAM_BUILDER_H

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_interval_map.h"

typedef struct {
    cartneigh_program_template_t *program;
    cartneigh_interval_map_t current;     /**< the latest value of each interval on this rank */
    cartneigh_interval_map_t output;      /**< the intervals that belong in the user's output */
    cartneigh_interval_map_t publication; /**< the open publication; empty if there is none */
    cartneigh_template_instruction_t open_instruction; /**< the one that opened it */
    bool in_place; /**< writing the output overwrites the input */
    /**
     * cartneigh_builder_consume_sources() may overwrite its last operand; the caller sets it. A
     * predefined operation then runs another kernel, which may differ for NaNs and signed zeros.
     */
    bool may_accumulate;
    bool has_pending_input_send, has_pending_receive;

    bool is_intranode; /**< the peers of the next transfers are on this node; the caller sets it */
    int round;
    cartneigh_int_array_t free_buffers; /**< the work buffers whose values are no longer needed */
    /** The operands for cartneigh_builder_reduce_sources(); the caller appends them. */
    CARTNEIGH_ARRAY(cartneigh_address_t) sources;
    bool allocation_failed;
} cartneigh_builder_t;

/** In `sources`, stands for this rank's current value, which need not be contiguous. */
#define CARTNEIGH_OWN_OPERAND ((cartneigh_address_t) {.space = -1})

/**
 * Start an empty `program`, which the caller owns and frees with
 * cartneigh_program_template_fini(). `in_place` sets the field of that name. All maps are empty.
 */
void cartneigh_builder_init(cartneigh_builder_t *builder, cartneigh_program_template_t *program,
                            bool in_place);

/**
 * Free the builder's own memory.
 * @return false if any allocation has failed; the program must then not be executed.
 */
bool cartneigh_builder_finish(cartneigh_builder_t *builder);

/** @return the address of unused work space for `copy_count` consecutive values of `pair`. */
cartneigh_address_t cartneigh_builder_allocate_copies(cartneigh_builder_t *builder,
                                                      cartneigh_interval_pair_t pair,
                                                      int copy_count);

/** @return the address of unused work space for `interval`. */
static inline cartneigh_address_t cartneigh_builder_allocate_work(cartneigh_builder_t *builder,
                                                                  cartneigh_interval_t interval)
{
    return cartneigh_builder_allocate_copies(builder, (cartneigh_interval_pair_t) {{interval}}, 1);
}

/**
 * @return the *result address* of `interval`: in the open publication or else in the output, if one
 * of them has `interval` contiguously, and otherwise in new work space.
 */
cartneigh_address_t cartneigh_builder_allocate_result(cartneigh_builder_t *builder,
                                                      cartneigh_interval_t interval);

/** @return a contiguous address with the current value of `pair`, emitting copies if necessary. */
cartneigh_address_t cartneigh_builder_make_contiguous(cartneigh_builder_t *builder,
                                                      cartneigh_interval_pair_t pair);

/** Copy the current value of the parts of `interval` that `map` has to their addresses in `map`. */
void cartneigh_builder_copy_to_map(cartneigh_builder_t *builder,
                                   const cartneigh_interval_map_t *map,
                                   cartneigh_interval_t interval);

/**
 * Copy `length` sections from `source` to `target`, unless they are equal. Does not update
 * `current`.
 */
void cartneigh_builder_emit_copy(cartneigh_builder_t *builder, cartneigh_address_t target,
                                 cartneigh_address_t source, int length);

/**
 * Reduce `count` `operands` of `length` sections each to `target`, which may be the last of them.
 * Does not update `current` or retain `operands`.
 */
void cartneigh_builder_emit_reduce(cartneigh_builder_t *builder, cartneigh_address_t target,
                                   const cartneigh_address_t *operands, int count, int length);

/**
 * Reduce `length` sections of `operand` into `target`, which is the second operand. `operand` is in
 * the work space, and undefined afterwards. Does not update `current`.
 */
void cartneigh_builder_emit_consuming_reduce(cartneigh_builder_t *builder,
                                             cartneigh_address_t target,
                                             cartneigh_address_t operand, int length);

/**
 * Reduce `interval` from `sources` to `target`, which becomes its current address. Empties
 * `sources`.
 */
void cartneigh_builder_reduce_sources(cartneigh_builder_t *builder, cartneigh_interval_t interval,
                                      cartneigh_address_t target);

/**
 * Like cartneigh_builder_reduce_sources(), for operands that nothing reads afterwards, so that
 * their work space is reused. Waits for the pending receives first.
 * @param is_result prefer the result address of `interval`, if it is not in the work space
 * @return the target.
 */
cartneigh_address_t cartneigh_builder_consume_sources(cartneigh_builder_t *builder,
                                                      cartneigh_interval_t interval,
                                                      bool is_result);

/**
 * Like cartneigh_builder_consume_sources(), but reduce the first half of the operands, rounded
 * down, with the second half, recursively.
 */
void cartneigh_builder_consume_sources_pairwise(cartneigh_builder_t *builder,
                                                cartneigh_interval_t interval, bool is_result);

/** Start sending the current value of `interval` to rank `peer`. */
void cartneigh_builder_send_current(cartneigh_builder_t *builder, int peer,
                                    cartneigh_interval_t interval);

/** Start receiving `interval` from rank `peer` to new work space. @return its address. */
cartneigh_address_t cartneigh_builder_receive_operand(cartneigh_builder_t *builder, int peer,
                                                      cartneigh_interval_t interval);

/** Start sending `length` sections from `source` to rank `peer`. */
void cartneigh_builder_emit_send(cartneigh_builder_t *builder, int peer, cartneigh_address_t source,
                                 int length);

/** Start receiving `length` sections from rank `peer` to `target`. Does not update `current`. */
void cartneigh_builder_emit_receive(cartneigh_builder_t *builder, int peer,
                                    cartneigh_address_t target, int length);

/**
 * Start receiving the final value of `pair` from rank `peer`, to its result address if it is a
 * single interval, and update `current`.
 */
void cartneigh_builder_receive_result(cartneigh_builder_t *builder, int peer,
                                      cartneigh_interval_pair_t pair);

/** Wait for the pending sends, so that their buffers may be overwritten. */
void cartneigh_builder_flush_sends(cartneigh_builder_t *builder);

/** Wait for the pending receives, if there are any. */
void cartneigh_builder_await_receives(cartneigh_builder_t *builder);

/** End a round of messages, with cartneigh_builder_await_receives(). */
void cartneigh_builder_end_round(cartneigh_builder_t *builder);

/** Open a publication of `interval` in `slot`. No other one may be open. */
void cartneigh_builder_emit_open(cartneigh_builder_t *builder, int slot,
                                 cartneigh_interval_t interval);

/** Declare that `local_rank` fetches `interval`, which must be within the open publication. */
void cartneigh_builder_add_reader(cartneigh_builder_t *builder, int local_rank,
                                  cartneigh_interval_t interval);

/**
 * Copy the current value of the readers' intervals into the open publication, if any, and publish
 * it.
 */
void cartneigh_builder_emit_publish(cartneigh_builder_t *builder);

/**
 * Wait for the publication of `local_rank` in `slot`. Does not update `current`.
 * @return the address of `interval` in it.
 */
cartneigh_address_t cartneigh_builder_emit_fetch(cartneigh_builder_t *builder, int slot,
                                                 int local_rank, cartneigh_interval_t interval);

#endif

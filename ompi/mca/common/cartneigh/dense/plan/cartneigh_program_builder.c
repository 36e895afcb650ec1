/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_builder.h"

#include <stdlib.h>

void cartneigh_builder_init(cartneigh_builder_t *builder, cartneigh_program_template_t *program,
                            bool in_place)
{
    *program = (cartneigh_program_template_t) {.space_count = CARTNEIGH_FIXED_SPACE_COUNT};
    *builder = (cartneigh_builder_t) {.program = program, .in_place = in_place};
}

bool cartneigh_builder_finish(cartneigh_builder_t *builder)
{
    const cartneigh_program_template_t *program = builder->program;
    free(builder->current.data);
    free(builder->output.data);
    free(builder->publication.data);
    free(builder->sources.data);
    free(builder->free_buffers.data);
    return !(builder->allocation_failed || builder->current.allocation_failed
             || builder->output.allocation_failed || builder->publication.allocation_failed
             || builder->sources.allocation_failed || program->instructions.allocation_failed
             || program->operands.allocation_failed || program->readers.allocation_failed
             || program->work_buffers.allocation_failed || builder->free_buffers.allocation_failed);
}

static void emit_instruction(cartneigh_builder_t *builder,
                             cartneigh_template_instruction_t instruction)
{
    instruction.round = builder->round;
    instruction.is_intranode = builder->is_intranode;
    CARTNEIGH_PUSH(builder->program->instructions, instruction);
}

void cartneigh_builder_flush_sends(cartneigh_builder_t *builder)
{
    emit_instruction(builder, (cartneigh_template_instruction_t) {.opcode = CARTNEIGH_OP_FLUSH});
    builder->has_pending_input_send = false;
    for (int i = 0; i < builder->program->work_buffers.count; i++) {
        builder->program->work_buffers.data[i].is_sent = false;
    }
}

static void flush_before_write(cartneigh_builder_t *builder, cartneigh_address_t address)
{
    if (CARTNEIGH_DENSE_SPACE_OUTPUT == address.space && builder->in_place
        && builder->has_pending_input_send) {
        cartneigh_builder_flush_sends(builder);
    }
}

/** @return the work buffer of `address`; NULL in another space, or if its allocation has failed. */
static cartneigh_work_buffer_t *get_work_buffer(const cartneigh_builder_t *builder,
                                                cartneigh_address_t address)
{
    return CARTNEIGH_DENSE_SPACE_WORK == address.space
                   && address.buffer < builder->program->work_buffers.count
               ? &builder->program->work_buffers.data[address.buffer]
               : NULL;
}

/** @return whether `buffer` has exactly one value of `interval`. */
static bool holds_only(const cartneigh_work_buffer_t *buffer, cartneigh_interval_t interval)
{
    const cartneigh_interval_t *intervals = buffer->contents.intervals;
    return 1 == buffer->copy_count && intervals[0].begin == interval.begin
           && intervals[0].end == interval.end && 0 == cartneigh_interval_get_length(intervals[1]);
}

cartneigh_address_t cartneigh_builder_allocate_copies(cartneigh_builder_t *builder,
                                                      cartneigh_interval_pair_t pair,
                                                      int copy_count)
{
    cartneigh_program_template_t *program = builder->program;
    cartneigh_int_array_t *free_buffers = &builder->free_buffers;
    cartneigh_address_t address = {CARTNEIGH_DENSE_SPACE_WORK, program->work_buffers.count, 0};
    const bool is_plain = 1 == copy_count && 0 == cartneigh_interval_get_length(pair.intervals[1]);

    for (int i = free_buffers->count - 1; is_plain && i >= 0; i--) {
        if (holds_only(&program->work_buffers.data[free_buffers->data[i]], pair.intervals[0])) {
            address.buffer = free_buffers->data[i];
            free_buffers->data[i] = free_buffers->data[--free_buffers->count];
            return address;
        }
    }
    if (cartneigh_interval_pair_get_length(pair) > 0) {
        CARTNEIGH_PUSH(program->work_buffers, (cartneigh_work_buffer_t) {pair, copy_count, false});
    }
    return address;
}

/** @return whether the open publication or else the output has `interval` contiguously. */
static bool find_result_address(const cartneigh_builder_t *builder, cartneigh_interval_t interval,
                                cartneigh_address_t *address)
{
    return cartneigh_interval_map_find_contiguous(&builder->publication, interval, address)
           || cartneigh_interval_map_find_contiguous(&builder->output, interval, address);
}

cartneigh_address_t cartneigh_builder_allocate_result(cartneigh_builder_t *builder,
                                                      cartneigh_interval_t interval)
{
    cartneigh_address_t address;
    return find_result_address(builder, interval, &address)
               ? address
               : cartneigh_builder_allocate_work(builder, interval);
}

static void emit_with_operands(cartneigh_builder_t *builder, cartneigh_opcode_t opcode,
                               cartneigh_address_t target, const cartneigh_address_t *operands,
                               int count, int length)
{
    cartneigh_program_template_t *program = builder->program;
    if (0 == length || (1 == count && cartneigh_address_is_equal(target, operands[0]))) {
        return;
    }
    flush_before_write(builder, target);
    emit_instruction(builder,
                     (cartneigh_template_instruction_t) {.opcode = opcode,
                                                         .first_index = program->operands.count,
                                                         .count = count,
                                                         .address = target,
                                                         .length = length});
    for (int i = 0; i < count; i++) {
        CARTNEIGH_PUSH(program->operands, operands[i]);
    }
}

void cartneigh_builder_emit_copy(cartneigh_builder_t *builder, cartneigh_address_t target,
                                 cartneigh_address_t source, int length)
{
    emit_with_operands(builder, CARTNEIGH_OP_COPY, target, &source, 1, length);
}

void cartneigh_builder_emit_reduce(cartneigh_builder_t *builder, cartneigh_address_t target,
                                   const cartneigh_address_t *operands, int count, int length)
{
    emit_with_operands(builder, 1 == count ? CARTNEIGH_OP_COPY : CARTNEIGH_OP_REDUCE, target,
                       operands, count, length);
}

void cartneigh_builder_emit_consuming_reduce(cartneigh_builder_t *builder,
                                             cartneigh_address_t target,
                                             cartneigh_address_t operand, int length)
{
    cartneigh_program_template_t *program = builder->program;
    const int previous_count = program->instructions.count;

    cartneigh_builder_emit_reduce(builder, target, (cartneigh_address_t[]) {operand, target}, 2,
                                  length);
    if (program->instructions.count > previous_count) {
        program->instructions.data[program->instructions.count - 1].consumes_operand = true;
    }
}

static void copy_interval(cartneigh_builder_t *builder, cartneigh_address_t target,
                          cartneigh_interval_t interval)
{
    cartneigh_segment_t part;
    for (cartneigh_interval_t remaining = interval;
         cartneigh_interval_map_get_next(&builder->current, &remaining, &part);) {
        cartneigh_builder_emit_copy(
            builder, cartneigh_address_add_offset(target, part.interval.begin - interval.begin),
            part.address, cartneigh_interval_get_length(part.interval));
    }
}

/** @return whether one of the intervals of `pair` is empty; `*interval` is then the other. */
static bool get_single_interval(cartneigh_interval_pair_t pair, cartneigh_interval_t *interval)
{
    *interval = pair.intervals[0 == cartneigh_interval_get_length(pair.intervals[0])];
    return cartneigh_interval_get_length(*interval) == cartneigh_interval_pair_get_length(pair);
}

cartneigh_address_t cartneigh_builder_make_contiguous(cartneigh_builder_t *builder,
                                                      cartneigh_interval_pair_t pair)
{
    cartneigh_address_t address;
    cartneigh_interval_t interval;
    if (get_single_interval(pair, &interval)
        && cartneigh_interval_map_find_contiguous(&builder->current, interval, &address)) {
        return address;
    }
    address = cartneigh_builder_allocate_copies(builder, pair, 1);
    copy_interval(builder, address, pair.intervals[0]);
    copy_interval(
        builder,
        cartneigh_address_add_offset(address, cartneigh_interval_get_length(pair.intervals[0])),
        pair.intervals[1]);
    return address;
}

void cartneigh_builder_copy_to_map(cartneigh_builder_t *builder,
                                   const cartneigh_interval_map_t *map,
                                   cartneigh_interval_t interval)
{
    cartneigh_segment_t part;
    while (cartneigh_interval_map_get_next(map, &interval, &part)) {
        copy_interval(builder, part.address, part.interval);
    }
}

void cartneigh_builder_reduce_sources(cartneigh_builder_t *builder, cartneigh_interval_t interval,
                                      cartneigh_address_t target)
{
    cartneigh_address_t *sources = builder->sources.data;
    const int count = builder->sources.count;
    int own_index = 0;
    while (own_index < count && sources[own_index].space >= 0) {
        own_index++;
    }
    cartneigh_segment_t part;
    cartneigh_interval_t remaining = interval;
    if (own_index == count) {
        cartneigh_builder_emit_reduce(builder, target, sources, count,
                                      cartneigh_interval_get_length(interval));
    }
    while (own_index < count
           && cartneigh_interval_map_get_next(&builder->current, &remaining, &part)) {
        const int length = cartneigh_interval_get_length(part.interval);
        sources[own_index] = part.address;
        cartneigh_builder_emit_reduce(
            builder, cartneigh_address_add_offset(target, part.interval.begin - interval.begin),
            sources, count, length);
        for (int i = 0; i < count; i++) {
            sources[i] = cartneigh_address_add_offset(sources[i], length);
        }
    }
    cartneigh_interval_map_set(&builder->current, interval, target);
    builder->sources.count = 0;
}

cartneigh_address_t cartneigh_builder_consume_sources(cartneigh_builder_t *builder,
                                                      cartneigh_interval_t interval, bool is_result)
{
    cartneigh_address_t *sources = builder->sources.data, target = {};
    const int count = builder->sources.count;

    if (0 == count || 0 == cartneigh_interval_get_length(interval)) {
        builder->sources.count = 0;
        return target;
    }
    for (int i = 0; i < count; i++) {
        if (sources[i].space < 0
            && cartneigh_interval_map_find_contiguous(&builder->current, interval, &target)) {
            sources[i] = target;
        }
    }
    if (!is_result || !find_result_address(builder, interval, &target)) {
        const cartneigh_work_buffer_t *rightmost = get_work_buffer(builder, sources[count - 1]);
        target = NULL != rightmost && !rightmost->is_sent && (builder->may_accumulate || 1 == count)
                     ? sources[count - 1]
                     : cartneigh_builder_allocate_work(builder, interval);
    }
    for (int i = 0; i < count; i++) {
        const cartneigh_work_buffer_t *buffer = get_work_buffer(builder, sources[i]);
        if (NULL != buffer && !buffer->is_sent && holds_only(buffer, interval)
            && !cartneigh_address_is_equal(sources[i], target)) {
            CARTNEIGH_PUSH(builder->free_buffers, sources[i].buffer);
        }
    }
    cartneigh_builder_await_receives(builder);
    cartneigh_builder_reduce_sources(builder, interval, target);
    return target;
}

/** @return the address of the pairwise reduction of `count` `operands`. */
static cartneigh_address_t reduce_halves(cartneigh_builder_t *builder,
                                         const cartneigh_address_t *operands, int count,
                                         cartneigh_interval_t interval, bool is_result)
{
    if (1 == count) {
        return operands[0];
    }
    const int left_count = count / 2;
    const cartneigh_address_t left = reduce_halves(builder, operands, left_count, interval, false);
    const cartneigh_address_t right
        = reduce_halves(builder, operands + left_count, count - left_count, interval, false);
    CARTNEIGH_PUSH(builder->sources, left);
    CARTNEIGH_PUSH(builder->sources, right);
    return cartneigh_builder_consume_sources(builder, interval, is_result);
}

void cartneigh_builder_consume_sources_pairwise(cartneigh_builder_t *builder,
                                                cartneigh_interval_t interval, bool is_result)
{
    const typeof(builder->sources) operands = builder->sources;

    builder->sources = (typeof(builder->sources)) {.allocation_failed = operands.allocation_failed};
    /* The partial results replace the current value. */
    for (int i = 0; i < operands.count; i++) {
        if (operands.data[i].space < 0) {
            operands.data[i] = cartneigh_builder_make_contiguous(
                builder, (cartneigh_interval_pair_t) {{interval}});
        }
    }
    if (operands.count > 0) {
        reduce_halves(builder, operands.data, operands.count, interval, is_result);
    }
    free(operands.data);
}

static void emit_transfer(cartneigh_builder_t *builder, cartneigh_opcode_t opcode, int peer,
                          cartneigh_address_t address, int length)
{
    emit_instruction(builder, (cartneigh_template_instruction_t) {.opcode = opcode,

                                                                  .peer = peer,
                                                                  .address = address,
                                                                  .length = length});
}

void cartneigh_builder_emit_send(cartneigh_builder_t *builder, int peer, cartneigh_address_t source,
                                 int length)
{
    cartneigh_work_buffer_t *buffer = get_work_buffer(builder, source);

    if (0 == length) {
        return;
    }
    if (NULL != buffer) {
        buffer->is_sent = true;
    }
    builder->has_pending_input_send |= CARTNEIGH_DENSE_SPACE_INPUT == source.space;
    emit_transfer(builder, CARTNEIGH_OP_SEND, peer, source, length);
}

void cartneigh_builder_send_current(cartneigh_builder_t *builder, int peer,
                                    cartneigh_interval_t interval)
{
    cartneigh_builder_emit_send(
        builder, peer,
        cartneigh_builder_make_contiguous(builder, (cartneigh_interval_pair_t) {{interval}}),
        cartneigh_interval_get_length(interval));
}

void cartneigh_builder_emit_receive(cartneigh_builder_t *builder, int peer,
                                    cartneigh_address_t target, int length)
{
    if (length > 0) {
        flush_before_write(builder, target);
        builder->has_pending_receive = true;
        emit_transfer(builder, CARTNEIGH_OP_RECEIVE, peer, target, length);
    }
}

cartneigh_address_t cartneigh_builder_receive_operand(cartneigh_builder_t *builder, int peer,
                                                      cartneigh_interval_t interval)
{
    const cartneigh_address_t address = cartneigh_builder_allocate_work(builder, interval);
    cartneigh_builder_emit_receive(builder, peer, address, cartneigh_interval_get_length(interval));
    return address;
}

void cartneigh_builder_receive_result(cartneigh_builder_t *builder, int peer,
                                      cartneigh_interval_pair_t pair)
{
    cartneigh_interval_t interval;
    const cartneigh_address_t address = get_single_interval(pair, &interval)
                                            ? cartneigh_builder_allocate_result(builder, interval)
                                            : cartneigh_builder_allocate_copies(builder, pair, 1);
    cartneigh_builder_emit_receive(builder, peer, address,
                                   cartneigh_interval_pair_get_length(pair));
    cartneigh_interval_map_set(&builder->current, pair.intervals[0], address);
    cartneigh_interval_map_set(
        &builder->current, pair.intervals[1],
        cartneigh_address_add_offset(address, cartneigh_interval_get_length(pair.intervals[0])));
}

void cartneigh_builder_await_receives(cartneigh_builder_t *builder)
{
    if (builder->has_pending_receive) {
        emit_instruction(builder,
                         (cartneigh_template_instruction_t) {.opcode = CARTNEIGH_OP_AWAIT});
    }
    builder->has_pending_receive = false;
}

void cartneigh_builder_end_round(cartneigh_builder_t *builder)
{
    cartneigh_builder_await_receives(builder);
    builder->round++;
}

static cartneigh_template_instruction_t create_space_instruction(cartneigh_builder_t *builder,
                                                                 cartneigh_opcode_t opcode,
                                                                 int slot,
                                                                 cartneigh_interval_t interval)
{
    return (cartneigh_template_instruction_t) {
        .opcode = opcode,
        .slot = slot,
        .address = {.space = builder->program->space_count++, .offset = interval.begin},
        .length = cartneigh_interval_get_length(interval)};
}

void cartneigh_builder_emit_open(cartneigh_builder_t *builder, int slot,
                                 cartneigh_interval_t interval)
{
    if (cartneigh_interval_get_length(interval) > 0) {
        builder->open_instruction
            = create_space_instruction(builder, CARTNEIGH_OP_OPEN, slot, interval);
        builder->open_instruction.first_index = builder->program->readers.count;
        emit_instruction(builder, builder->open_instruction);
        cartneigh_interval_map_set(&builder->publication, interval,
                                   builder->open_instruction.address);
    }
}

void cartneigh_builder_add_reader(cartneigh_builder_t *builder, int local_rank,
                                  cartneigh_interval_t interval)
{
    if (cartneigh_interval_get_length(interval) > 0) {
        CARTNEIGH_PUSH(builder->program->readers,
                       (cartneigh_template_reader_t) {local_rank, interval});
    }
}

void cartneigh_builder_emit_publish(cartneigh_builder_t *builder)
{
    const cartneigh_program_template_t *program = builder->program;
    cartneigh_template_instruction_t instruction = builder->open_instruction;
    cartneigh_interval_map_t read_intervals = {};
    if (0 == builder->publication.count) {
        return;
    }
    /* Copy an interval once even if it has several readers, and not at all if it has none. */
    for (int i = instruction.first_index; i < program->readers.count; i++) {
        const cartneigh_interval_t interval = program->readers.data[i].interval;
        cartneigh_interval_map_set(
            &read_intervals, interval,
            (cartneigh_address_t) {instruction.address.space, 0, interval.begin});
    }
    cartneigh_builder_copy_to_map(builder, &read_intervals, builder->publication.data[0].interval);
    builder->allocation_failed |= read_intervals.allocation_failed;
    free(read_intervals.data);

    instruction.opcode = CARTNEIGH_OP_PUBLISH;
    instruction.count = program->readers.count - instruction.first_index;
    emit_instruction(builder, instruction);
    builder->publication.count = 0;
}

cartneigh_address_t cartneigh_builder_emit_fetch(cartneigh_builder_t *builder, int slot,
                                                 int local_rank, cartneigh_interval_t interval)
{
    if (0 == cartneigh_interval_get_length(interval)) {
        return (cartneigh_address_t) {.space = CARTNEIGH_DENSE_SPACE_WORK};
    }
    cartneigh_template_instruction_t instruction
        = create_space_instruction(builder, CARTNEIGH_OP_FETCH, slot, interval);
    instruction.peer = local_rank;
    emit_instruction(builder, instruction);
    return instruction.address;
}

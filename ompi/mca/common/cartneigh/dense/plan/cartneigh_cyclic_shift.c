/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_cyclic_shift.h"

#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

static int get_shifted_index(const cartneigh_cyclic_shift_t *shift, int distance)
{
    const int size = shift->group->size;
    return ((shift->own_index + distance) % size + size) % size;
}

static int get_shifted_rank(const cartneigh_cyclic_shift_t *shift, int distance)
{
    return cartneigh_cyclic_shift_get_rank(shift, get_shifted_index(shift, distance));
}

/** @return `line_count` lines, starting with that of participant `own_index + distance`. */
static cartneigh_interval_pair_t get_lines(const cartneigh_cyclic_shift_t *shift, int distance,
                                           int line_count)
{
    const int first = get_shifted_index(shift, distance), size = shift->group->size;
    const int end = MIN(first + line_count, size);
    return (cartneigh_interval_pair_t) {
        {cartneigh_cyclic_shift_get_lines(shift, first, end),
         cartneigh_cyclic_shift_get_lines(shift, 0, first + line_count - end)}};
}

/** @return the number of lines that a participant holds before `step`. */
static int count_held_lines(const cartneigh_shift_group_t *group, int step)
{
    int held_count = 1;
    for (int s = 0; s < step; s++) {
        held_count *= group->ports[s] + 1;
    }
    return held_count;
}

static int count_port_lines(const cartneigh_shift_group_t *group, int held_count, int port)
{
    return MIN(held_count, group->size - port * held_count);
}

static int count_messages(const cartneigh_cyclic_shift_t *shift, int line_count)
{
    return shift->sends_single_lines ? line_count * shift->stride : 1;
}

/** @return the part of get_lines() that message `i` carries. */
static cartneigh_interval_pair_t get_message_lines(const cartneigh_cyclic_shift_t *shift,
                                                   int distance, int line_count, int i)
{
    if (!shift->sends_single_lines) {
        return get_lines(shift, distance, line_count);
    }
    const int stride = shift->stride;
    const int *line_offsets
        = &shift->line_offsets[get_shifted_index(shift, distance + i / stride) * stride
                               + i % stride];
    return (cartneigh_interval_pair_t) {{{line_offsets[0], line_offsets[1]}}};
}

void cartneigh_cyclic_shift_emit_allgather(cartneigh_builder_t *builder,
                                           const cartneigh_cyclic_shift_t *shift, int complete_rank)
{
    const cartneigh_shift_group_t *group = shift->group;
    for (int step = 0; step < group->step_count; step++) {
        const int held_count = count_held_lines(group, step);
        cartneigh_address_t own_data = {};
        bool is_packed = false;
        for (int port = 1;
             port <= group->ports[step] && get_shifted_rank(shift, 0) != complete_rank; port++) {
            const int line_count = count_port_lines(group, held_count, port);
            for (int i = 0; i < count_messages(shift, line_count); i++) {
                cartneigh_builder_receive_result(
                    builder, get_shifted_rank(shift, port * held_count),
                    get_message_lines(shift, port * held_count, line_count, i));
            }
        }
        /* Later ports send the same lines as earlier ones, or a prefix, so pack them only once. */
        for (int port = 1; port <= group->ports[step]; port++) {
            const int line_count = count_port_lines(group, held_count, port),
                      peer = get_shifted_rank(shift, -port * held_count);
            for (int i = 0; peer != complete_rank && i < count_messages(shift, line_count); i++) {
                const cartneigh_interval_pair_t pair = get_message_lines(shift, 0, line_count, i);
                own_data = is_packed ? own_data : cartneigh_builder_make_contiguous(builder, pair);
                is_packed = !shift->sends_single_lines;
                cartneigh_builder_emit_send(builder, peer, own_data,
                                            cartneigh_interval_pair_get_length(pair));
            }
        }
        cartneigh_builder_end_round(builder);
    }
}

/** Append the own value and those from `port_count` ports, in the order of the participants. */
static void push_sources(cartneigh_builder_t *builder, const cartneigh_cyclic_shift_t *shift,
                         const cartneigh_address_t *received, int port_count, int held_count,
                         int offset)
{
    const int preceding_count = MIN(port_count, shift->own_index / held_count);
    for (int i = 0; i <= port_count; i++) {
        const int port
            = i <= preceding_count ? preceding_count - i : port_count + 1 + preceding_count - i;
        CARTNEIGH_PUSH(builder->sources,
                       0 == port ? CARTNEIGH_OWN_OPERAND
                                 : cartneigh_address_add_offset(received[port], offset));
    }
}

/** Reduce `port_count` messages into `pair`, which begins `offset` sections into each of them. */
static void reduce_received(cartneigh_builder_t *builder, const cartneigh_cyclic_shift_t *shift,
                            const cartneigh_address_t *received, int port_count, int held_count,
                            cartneigh_interval_pair_t pair, int offset, bool is_last)
{
    for (int i = 0; i < 2 && port_count > 0;
         offset += cartneigh_interval_get_length(pair.intervals[i++])) {
        const cartneigh_interval_t interval = pair.intervals[i];
        if (0 == cartneigh_interval_get_length(interval)) {
            continue;
        }
        push_sources(builder, shift, received, port_count, held_count, offset);
        if (builder->sources.allocation_failed) {
            return;
        }
        if (shift->reduces_pairwise) {
            cartneigh_builder_consume_sources_pairwise(builder, interval, is_last);
            continue;
        }
        const cartneigh_address_t rightmost = builder->sources.data[port_count];
        cartneigh_builder_reduce_sources(builder, interval,
                                         is_last
                                             ? cartneigh_builder_allocate_result(builder, interval)
                                         : CARTNEIGH_DENSE_SPACE_WORK == rightmost.space
                                             ? rightmost
                                             : cartneigh_builder_allocate_work(builder, interval));
    }
}

static cartneigh_address_t *allocate_addresses(cartneigh_builder_t *builder, int line_count)
{
    cartneigh_address_t *addresses = calloc((size_t) line_count, sizeof(*addresses));
    builder->allocation_failed |= NULL == addresses;
    return addresses;
}

/** Run the allgather's steps in reverse, down to `end_step`, which is included. */
static void emit_reverse_steps(cartneigh_builder_t *builder, const cartneigh_cyclic_shift_t *shift,
                               int end_step, bool is_last)
{
    const cartneigh_shift_group_t *group = shift->group;
    for (int step = group->step_count - 1; step >= end_step; step--) {
        const int held_count = count_held_lines(group, step), port_count = group->ports[step];
        cartneigh_address_t *received = allocate_addresses(builder, port_count + 1);
        if (NULL == received) {
            return;
        }
        for (int port = 1; port <= port_count; port++) {
            const cartneigh_interval_pair_t pair
                = get_lines(shift, 0, count_port_lines(group, held_count, port));
            received[port] = cartneigh_builder_allocate_copies(builder, pair, 1);
            cartneigh_builder_emit_receive(builder, get_shifted_rank(shift, -port * held_count),
                                           received[port],
                                           cartneigh_interval_pair_get_length(pair));
        }
        for (int port = 1; port <= port_count; port++) {
            const cartneigh_interval_pair_t pair
                = get_lines(shift, port * held_count, count_port_lines(group, held_count, port));
            cartneigh_builder_emit_send(builder, get_shifted_rank(shift, port * held_count),
                                        cartneigh_builder_make_contiguous(builder, pair),
                                        cartneigh_interval_pair_get_length(pair));
        }
        cartneigh_builder_end_round(builder);

        /* The last port may carry fewer lines than the others. */
        const int common_count = count_port_lines(group, held_count, port_count);
        const cartneigh_interval_pair_t first = get_lines(shift, 0, common_count);
        reduce_received(builder, shift, received, port_count, held_count, first, 0,
                        is_last && 0 == step);
        reduce_received(builder, shift, received, port_count - 1, held_count,
                        get_lines(shift, common_count, held_count - common_count),
                        cartneigh_interval_pair_get_length(first), false);
        free(received);
    }
}

void cartneigh_cyclic_shift_emit_reduce_scatter(cartneigh_builder_t *builder,
                                                const cartneigh_cyclic_shift_t *shift, bool is_last)
{
    emit_reverse_steps(builder, shift, 0, is_last);
}

/**
 * The two prefix sums that a step needs: `full` is over all participants reached so far, and
 * `partial` is the shorter one that the final result depends on.
 */
typedef struct {
    cartneigh_address_t full, partial;
} prefix_sums_t;

typedef struct {
    int held_count, port_count;
    int partial; /**< participants in the partial sum after the step; 0 if it is not needed */
    bool full;   /**< the full sum is needed after the step */
} prefix_step_t;

/** @return the port that completes the partial sum; it carries the sum over `*line` inputs. */
static int get_completing_port(const prefix_step_t *step, int *line)
{
    const int port = (step->partial - 1) / step->held_count;
    *line = step->partial - port * step->held_count;
    return 0 == step->partial ? 0 : port;
}

/** Determine whether `port` carries the full sum, the partial sum, or both. */
static void get_carried_sums(const prefix_step_t *step, int port, bool *full, bool *partial)
{
    int line;
    const int completing_port = get_completing_port(step, &line);
    *partial = port == completing_port && line < step->held_count;
    *full = step->full || port < completing_port || (port == completing_port && !*partial);
}

/** A shift whose steps send prefix sums. */
typedef struct {
    cartneigh_builder_t *builder;
    const cartneigh_cyclic_shift_t *shift;
    cartneigh_interval_t interval;
    /** The lines, from its own on, to which a participant contributes; 0 for all of `interval`. */
    int input_line_count;
} prefix_shift_t;

/** @return the number of lines in a sum over `participant_count`, after a reduce_scatter. */
static int count_sum_lines(const prefix_shift_t *prefix, int participant_count)
{
    return MIN(prefix->shift->group->size, participant_count + prefix->input_line_count - 1);
}

/** @return the contents of the sum over `participant_count`, from `own_index + distance` on. */
static cartneigh_interval_pair_t get_sum_contents(const prefix_shift_t *prefix, int distance,
                                                  int participant_count)
{
    return 0 == prefix->input_line_count
               ? (cartneigh_interval_pair_t) {{prefix->interval}}
               : get_lines(prefix->shift, distance, count_sum_lines(prefix, participant_count));
}

/** The message on one port: the full sum, the partial sum, or one after the other. */
typedef struct {
    cartneigh_interval_pair_t contents; /**< of the first sum; a second one has a prefix of that */
    int sum_count;
    int full_length, partial_length; /**< 0 if it does not carry that sum */
} prefix_message_t;

/** @param distance from this participant to the message's sender */
static prefix_message_t describe_message(const prefix_shift_t *prefix, const prefix_step_t *step,
                                         int port, int distance)
{
    bool has_full, has_partial;
    int line;

    get_carried_sums(step, port, &has_full, &has_partial);
    get_completing_port(step, &line);
    const cartneigh_interval_pair_t none = {};
    const cartneigh_interval_pair_t full
        = has_full ? get_sum_contents(prefix, distance, step->held_count) : none;
    const cartneigh_interval_pair_t partial
        = has_partial ? get_sum_contents(prefix, distance, line) : none;
    return (prefix_message_t) {has_full ? full : partial, has_full + has_partial,
                               cartneigh_interval_pair_get_length(full),
                               cartneigh_interval_pair_get_length(partial)};
}

static void exchange_sums(const prefix_shift_t *prefix, const prefix_step_t *step,
                          prefix_sums_t own_data, prefix_sums_t *received)
{
    cartneigh_builder_t *builder = prefix->builder;

    for (int port = 1; port <= step->port_count; port++) {
        const int distance = port * step->held_count;
        const prefix_message_t message = describe_message(prefix, step, port, distance);
        received[port].full
            = cartneigh_builder_allocate_copies(builder, message.contents, message.sum_count);
        received[port].partial
            = cartneigh_address_add_offset(received[port].full, message.full_length);
        cartneigh_builder_emit_receive(builder, get_shifted_rank(prefix->shift, distance),
                                       received[port].full,
                                       message.full_length + message.partial_length);
    }
    for (int port = 1; port <= step->port_count; port++) {
        const prefix_message_t message = describe_message(prefix, step, port, 0);
        cartneigh_address_t source = message.full_length > 0 ? own_data.full : own_data.partial;
        if (2 == message.sum_count) {
            source = cartneigh_builder_allocate_copies(builder, message.contents, 2);
            cartneigh_builder_emit_copy(builder, source, own_data.full, message.full_length);
            cartneigh_builder_emit_copy(builder,
                                        cartneigh_address_add_offset(source, message.full_length),
                                        own_data.partial, message.partial_length);
        }
        cartneigh_builder_emit_send(builder,
                                    get_shifted_rank(prefix->shift, -port * step->held_count),
                                    source, message.full_length + message.partial_length);
    }
    cartneigh_builder_end_round(builder);
}

/** The operands of the sum over `participant_count`: a sum from each port up to `last_port`. */
typedef struct {
    const prefix_sums_t *sums;
    int held_count, participant_count, last_port;
} prefix_operands_t;

static int count_operand_participants(const prefix_operands_t *operands, int port)
{
    return MIN(operands->held_count, operands->participant_count - port * operands->held_count);
}

static cartneigh_address_t get_operand(const prefix_operands_t *operands, int port)
{
    return count_operand_participants(operands, port) < operands->held_count
               ? operands->sums[port].partial
               : operands->sums[port].full;
}

static void emit_pushed_reduction(cartneigh_builder_t *builder, cartneigh_address_t target,
                                  int length)
{
    cartneigh_builder_emit_reduce(builder, target, builder->sources.data, builder->sources.count,
                                  length);
    builder->sources.count = 0;
}

static int get_lines_length(const cartneigh_cyclic_shift_t *shift, int distance, int line_count)
{
    return cartneigh_interval_pair_get_length(get_lines(shift, distance, line_count));
}

/**
 * The paper's algorithm 2: reduce each range of lines from those `operands` that have it.
 * @param is_complete `target` is in the order of the vector, instead of starting at the own line
 */
static void reduce_overlapping_sums(const prefix_shift_t *prefix, const prefix_operands_t *operands,
                                    cartneigh_address_t target, bool is_complete)
{
    const cartneigh_cyclic_shift_t *shift = prefix->shift;
    const int size = shift->group->size;
    const int line_count = count_sum_lines(prefix, operands->participant_count);

    for (int first = 0, count; first < line_count; first += count) {
        count = MIN(line_count - first, size - get_shifted_index(shift, first));
        for (int port = 0; port <= operands->last_port; port++) {
            const int distance = port * operands->held_count;
            const int index = (first - distance + size) % size;
            const int end = count_sum_lines(prefix, count_operand_participants(operands, port));
            count = MIN(count, (index < end ? end : size) - index);
            if (index < end) {
                CARTNEIGH_PUSH(
                    prefix->builder->sources,
                    cartneigh_address_add_offset(get_operand(operands, port),
                                                 get_lines_length(shift, distance, index)));
            }
        }
        const cartneigh_interval_t lines = get_lines(shift, first, count).intervals[0];
        const int offset = is_complete ? lines.begin - prefix->interval.begin
                                       : get_lines_length(shift, 0, first);
        emit_pushed_reduction(prefix->builder, cartneigh_address_add_offset(target, offset),
                              cartneigh_interval_get_length(lines));
    }
}

/**
 * @param is_last as for cartneigh_cyclic_shift_emit_allreduce()
 * @return the address of the sum over `participant_count` from this participant on.
 */
static cartneigh_address_t reduce_sums(const prefix_shift_t *prefix, const prefix_sums_t *sums,
                                       int held_count, int participant_count, bool is_last)
{
    cartneigh_builder_t *builder = prefix->builder;
    const cartneigh_shift_group_t *group = prefix->shift->group;
    const prefix_operands_t operands
        = {sums, held_count, participant_count, (participant_count - 1) / held_count};
    const bool is_complete = participant_count == group->size;
    const cartneigh_address_t target
        = !is_complete ? cartneigh_builder_allocate_copies(
                             builder, get_sum_contents(prefix, 0, participant_count), 1)
          : is_last    ? cartneigh_builder_allocate_result(builder, prefix->interval)
                       : cartneigh_builder_allocate_work(builder, prefix->interval);

    if (prefix->input_line_count > 0) {
        reduce_overlapping_sums(prefix, &operands, target, is_complete);
        return target;
    }
    const int first_port = 1 == group->step_count ? group->size - prefix->shift->own_index : 0;
    for (int i = 0; i <= operands.last_port; i++) {
        CARTNEIGH_PUSH(builder->sources,
                       get_operand(&operands, (first_port + i) % (operands.last_port + 1)));
    }
    emit_pushed_reduction(builder, target, cartneigh_interval_get_length(prefix->interval));
    return target;
}

static void emit_prefix_steps(const prefix_shift_t *prefix, bool is_last)
{
    cartneigh_builder_t *builder = prefix->builder;
    const cartneigh_shift_group_t *group = prefix->shift->group;
    prefix_step_t steps[CARTNEIGH_MAX_STEPS];
    int line = group->size;
    for (int s = group->step_count - 1; s >= 0; s--) {
        steps[s] = (prefix_step_t) {count_held_lines(group, s), group->ports[s], line,
                                    s < group->step_count - 1};
        get_completing_port(&steps[s], &line);
        line = 0 == steps[s].partial || line == steps[s].held_count ? 0 : line;
    }

    prefix_sums_t own_data
        = {.full = cartneigh_builder_make_contiguous(builder, get_sum_contents(prefix, 0, 1))};
    for (int s = 0; s < group->step_count; s++) {
        const prefix_step_t *step = &steps[s];
        prefix_sums_t *sums = calloc((size_t) (unsigned) step->port_count + 1, sizeof(*sums));
        if (NULL == sums) {
            builder->allocation_failed = true;
            return;
        }
        sums[0] = own_data;
        exchange_sums(prefix, step, own_data, sums);
        if (step->partial > step->held_count) {
            own_data.partial = reduce_sums(prefix, sums, step->held_count, step->partial, is_last);
        } else if (step->partial == step->held_count) {
            own_data.partial = own_data.full;
        }
        if (step->full) {
            own_data.full = reduce_sums(prefix, sums, step->held_count,
                                        step->held_count * (step->port_count + 1), false);
        }
        free(sums);
    }
    cartneigh_interval_map_set(&builder->current, prefix->interval, own_data.partial);
}

void cartneigh_cyclic_shift_emit_allreduce(cartneigh_builder_t *builder,
                                           const cartneigh_cyclic_shift_t *shift,
                                           cartneigh_interval_t interval, bool is_last)
{
    emit_prefix_steps(&(prefix_shift_t) {builder, shift, interval, 0}, is_last);
}

void cartneigh_cyclic_shift_emit_partial_allreduce(cartneigh_builder_t *builder,
                                                   const cartneigh_cyclic_shift_t *shift,
                                                   int reversed_step_count)
{
    const int end_step = shift->group->step_count - reversed_step_count;

    emit_reverse_steps(builder, shift, end_step, false);
    emit_prefix_steps(
        &(prefix_shift_t) {builder, shift,
                           cartneigh_cyclic_shift_get_lines(shift, 0, shift->group->size),
                           count_held_lines(shift->group, end_step)},
        true);
}

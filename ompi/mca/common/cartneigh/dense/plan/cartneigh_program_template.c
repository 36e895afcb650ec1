/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program_template.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

/* A message that needs more fragments than this is sent whole, with a rendezvous. */
enum { MAX_EAGER_FRAGMENTS = 17 };

static size_t allocate_aligned(size_t *area_bytes, size_t bytes)
{
    const size_t offset = *area_bytes;
    *area_bytes += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return offset;
}

/** @return the bytes of the first `length` sections of `pair`. */
static inline ptrdiff_t get_prefix_bytes(const cartneigh_interval_pair_t *pair, int length,
                                         const ptrdiff_t *vector)
{
    const cartneigh_interval_t first = pair->intervals[0], second = pair->intervals[1];
    const int first_length = first.end - first.begin;

    if (length <= first_length) {
        return vector[first.begin + length] - vector[first.begin];
    }
    return vector[first.end] - vector[first.begin] + vector[second.begin + length - first_length]
           - vector[second.begin];
}

/** @return the bytes of the first `length` sections of `buffer`. */
static ptrdiff_t get_buffer_bytes(const cartneigh_work_buffer_t *buffer, int length,
                                  const ptrdiff_t *vector)
{
    const int copy_length = cartneigh_interval_pair_get_length(buffer->contents);

    if (length <= copy_length || 0 == copy_length) {
        return get_prefix_bytes(&buffer->contents, length, vector);
    }
    return length / copy_length * get_prefix_bytes(&buffer->contents, copy_length, vector)
           + get_prefix_bytes(&buffer->contents, length % copy_length, vector);
}

/** @return the byte offset of the section that is `distance` after `address`. */
static inline ptrdiff_t get_offset(const cartneigh_program_template_t *template,
                                   const cartneigh_section_offsets_t *offsets,
                                   const cartneigh_address_t *address, int distance)
{
    const int index = address->offset + distance;

    switch (address->space) {
    case CARTNEIGH_DENSE_SPACE_INPUT:
        return offsets->input[index];
    case CARTNEIGH_DENSE_SPACE_OUTPUT:
        return offsets->output[index];
    case CARTNEIGH_DENSE_SPACE_WORK:
        return offsets->work[address->buffer]
               + get_buffer_bytes(&template->work_buffers.data[address->buffer], index,
                                  offsets->vector);
    default:
        return offsets->vector[index];
    }
}

static inline cartneigh_location_t get_location(const cartneigh_program_template_t *template,
                                                const cartneigh_section_offsets_t *offsets,
                                                const cartneigh_address_t *address)
{
    const ptrdiff_t offset = get_offset(template, offsets, address, 0);
    const bool has_stride
        = CARTNEIGH_DENSE_SPACE_INPUT == address->space
              ? offsets->has_input_stride
              : CARTNEIGH_DENSE_SPACE_OUTPUT == address->space && offsets->has_output_stride;
    return (cartneigh_location_t) {address->space, offset,
                                   has_stride ? get_offset(template, offsets, address, 1) - offset
                                              : 0};
}

/**
 * Replace the last instruction of `program`, a send or a receive, by its fragments.
 * @param remaining_count the instructions that follow, for which capacity remains reserved
 * @return false if allocation fails.
 */
static bool divide_into_fragments(cartneigh_program_t *program, size_t eager_bytes,
                                  int remaining_count)
{
    const cartneigh_instruction_t whole = program->instructions.data[--program->instructions.count];
    const size_t fragment_count = (whole.bytes + eager_bytes - 1) / eager_bytes;

    if (!CARTNEIGH_RESERVE(program->instructions,
                           program->instructions.count + (int) fragment_count + remaining_count)) {
        return false;
    }
    for (size_t i = 0; i < fragment_count; i++) {
        cartneigh_instruction_t *fragment
            = &program->instructions.data[program->instructions.count++];
        const size_t begin = whole.bytes * i / fragment_count;
        *fragment = whole;
        fragment->location.offset += (ptrdiff_t) begin;
        fragment->bytes = whole.bytes * (i + 1) / fragment_count - begin;
    }
    return true;
}

/** Append the readers of `publish` that fetch at least one byte, and make `publish` index them. */
static void instantiate_readers(cartneigh_program_t *program, cartneigh_instruction_t *publish,
                                const cartneigh_template_reader_t *readers, const ptrdiff_t *vector)
{
    const int first_index = program->readers.count;
    int end_index = first_index;

    for (int i = publish->first_index; i < publish->first_index + publish->count; i++) {
        const cartneigh_span_t span = {(size_t) vector[readers[i].interval.begin],
                                       (size_t) vector[readers[i].interval.end]};
        program->readers.data[end_index] = (cartneigh_reader_t) {readers[i].local_rank, span};
        end_index += span.end > span.begin;
    }
    program->readers.count = end_index;
    publish->first_index = first_index;
    publish->count = end_index - first_index;
}

static bool instantiate_instructions(cartneigh_program_t *program,
                                     const cartneigh_program_template_t *template,
                                     const cartneigh_section_offsets_t *offsets)
{
    const size_t eager_bytes = template->eager_bytes;
    size_t open_spill_offset = 0;
    bool has_pending_receive = false;

    for (int i = 0; i < template->instructions.count; i++) {
        const cartneigh_template_instruction_t *source = &template->instructions.data[i];
        cartneigh_instruction_t *target = &program->instructions.data[program->instructions.count];
        const cartneigh_opcode_t opcode = source->opcode;
        cartneigh_location_t location = {};
        size_t bytes = 0;

        if (source->length > 0) {
            location = get_location(template, offsets, &source->address);
            bytes = (size_t) (get_offset(template, offsets, &source->address, source->length)
                              - location.offset);
        }
        if (CARTNEIGH_OP_AWAIT == opcode ? !has_pending_receive
                                         : 0 == bytes && CARTNEIGH_OP_FLUSH != opcode) {
            continue;
        }
        *target = (cartneigh_instruction_t) {.opcode = opcode,
                                             .is_intranode = source->is_intranode,
                                             .consumes_operand = source->consumes_operand,
                                             .peer = source->peer,
                                             .slot = source->slot,
                                             .first_index = source->first_index,
                                             .count = source->count,
                                             .round = source->round,
                                             .location = location,
                                             .bytes = bytes};
        program->instructions.count++;
        switch (opcode) {
        case CARTNEIGH_OP_OPEN:
            open_spill_offset = allocate_aligned(&program->spill_bytes, bytes);
            target->spill_offset = open_spill_offset;
            break;
        case CARTNEIGH_OP_FETCH:
            target->spill_offset = allocate_aligned(&program->spill_bytes, bytes);
            break;
        case CARTNEIGH_OP_PUBLISH:
            target->spill_offset = open_spill_offset;
            instantiate_readers(program, target, template->readers.data, offsets->vector);
            break;
        case CARTNEIGH_OP_AWAIT:
            has_pending_receive = false;
            break;
        case CARTNEIGH_OP_RECEIVE:
            has_pending_receive = true;
            [[fallthrough]];
        case CARTNEIGH_OP_SEND:
            if (!source->is_intranode && bytes > eager_bytes
                && bytes <= MAX_EAGER_FRAGMENTS * eager_bytes
                && !divide_into_fragments(program, eager_bytes,
                                          template->instructions.count - i - 1)) {
                return false;
            }
            break;
        default:
            break;
        }
    }
    return true;
}

bool cartneigh_program_instantiate(cartneigh_program_t *program,
                                   const cartneigh_program_template_t *template,
                                   const cartneigh_section_offsets_t *offsets)
{
    if (!CARTNEIGH_RESERVE(program->instructions, template->instructions.count)
        || !CARTNEIGH_RESERVE(program->operands, template->operands.count)
        || !CARTNEIGH_RESERVE(program->readers, template->readers.count)) {
        return false;
    }
    program->instructions.count = program->readers.count = 0;
    program->operands.count = template->operands.count;
    program->space_count = template->space_count;
    program->bytes = (size_t) offsets->vector[template->section_count];
    program->work_bytes = program->spill_bytes = 0;

    for (int i = 0; i < template->work_buffers.count; i++) {
        const cartneigh_work_buffer_t *buffer = &template->work_buffers.data[i];
        const ptrdiff_t copy_bytes = get_prefix_bytes(
            &buffer->contents, cartneigh_interval_pair_get_length(buffer->contents),
            offsets->vector);
        offsets->work[i] = (ptrdiff_t) allocate_aligned(&program->work_bytes,
                                                        (size_t) (buffer->copy_count * copy_bytes));
    }
    for (int i = 0; i < template->operands.count; i++) {
        program->operands.data[i] = get_location(template, offsets, &template->operands.data[i]);
    }
    return instantiate_instructions(program, template, offsets);
}

void cartneigh_program_template_fini(cartneigh_program_template_t *template)
{
    free(template->instructions.data);
    free(template->operands.data);
    free(template->readers.data);
    free(template->work_buffers.data);
    *template = (cartneigh_program_template_t) {};
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_aliasing.h"

static const cartneigh_instruction_t *get_end(const cartneigh_program_t *program)
{
    return program->instructions.data + program->instructions.count;
}

static cartneigh_location_t get_source(const cartneigh_program_t *program,
                                       const cartneigh_instruction_t *copy)
{
    return program->operands.data[copy->first_index];
}

static bool writes_space(const cartneigh_instruction_t *instruction, int space)
{
    return space == instruction->location.space
           && (instruction->opcode <= CARTNEIGH_OP_REDUCE
               || CARTNEIGH_OP_RECEIVE == instruction->opcode);
}

static bool has_input_operand(const cartneigh_program_t *program,
                              const cartneigh_instruction_t *instruction)
{
    for (int i = 0; instruction->opcode <= CARTNEIGH_OP_REDUCE && i < instruction->count; i++) {
        if (CARTNEIGH_DENSE_SPACE_INPUT
            == program->operands.data[instruction->first_index + i].space) {
            return true;
        }
    }
    return false;
}

/** @return Whether the two copies move their bytes by the same distance, in every chunk. */
static bool have_same_displacement(const cartneigh_program_t *program,
                                   const cartneigh_instruction_t *first,
                                   const cartneigh_instruction_t *second)
{
    const cartneigh_location_t first_source = get_source(program, first),
                               second_source = get_source(program, second);

    return first->location.offset - first_source.offset
               == second->location.offset - second_source.offset
           && first->location.stride == second->location.stride
           && first_source.stride == second_source.stride;
}

/** @return The first of the copies from the input that alone fill the publication, or NULL. */
static const cartneigh_instruction_t *find_input_copy(const cartneigh_program_t *program,
                                                      const cartneigh_instruction_t *open)
{
    const cartneigh_instruction_t *first_copy = NULL;

    for (const cartneigh_instruction_t *next = open + 1; next < get_end(program); next++) {
        if (!writes_space(next, open->location.space)) {
            continue;
        }
        first_copy = NULL == first_copy ? next : first_copy;
        if (CARTNEIGH_OP_COPY != next->opcode || !has_input_operand(program, next)
            || !have_same_displacement(program, first_copy, next)) {
            return NULL;
        }
    }
    return first_copy;
}

/** @return The first of the copies that move the whole publication to the output, or NULL. */
static const cartneigh_instruction_t *find_output_copy(const cartneigh_program_t *program,
                                                       const cartneigh_instruction_t *open)
{
    const cartneigh_instruction_t *first_copy = NULL;
    size_t copied_bytes = 0;

    for (const cartneigh_instruction_t *next = open + 1; next < get_end(program); next++) {
        if (CARTNEIGH_OP_COPY != next->opcode || !writes_space(next, CARTNEIGH_DENSE_SPACE_OUTPUT)
            || get_source(program, next).space != open->location.space) {
            continue;
        }
        first_copy = NULL == first_copy ? next : first_copy;
        if (!have_same_displacement(program, first_copy, next)) {
            return NULL;
        }
        copied_bytes += next->bytes;
    }
    return copied_bytes == open->bytes ? first_copy : NULL;
}

/**
 * In place, a publication that aliases the output overwrites the input earlier than its copy would.
 *
 * @return Whether the input is needed after the first write to the publication has completed.
 */
static bool needs_input_after_write(const cartneigh_program_t *program,
                                    const cartneigh_instruction_t *open)
{
    bool is_written = false;

    for (const cartneigh_instruction_t *next = program->instructions.data; next < get_end(program);
         next++) {
        if ((is_written && has_input_operand(program, next))
            || (CARTNEIGH_OP_SEND == next->opcode
                && CARTNEIGH_DENSE_SPACE_INPUT == next->location.space)) {
            return true;
        }
        is_written |= writes_space(next, open->location.space);
    }
    return false;
}

/** Mark the request and the reply of each of two ranks, unless a slice is empty. */
static void assign_roles(cartneigh_program_t *program)
{
    if (2 != program->readers.count) {
        return;
    }
    for (cartneigh_instruction_t *next = program->instructions.data; next < get_end(program);
         next++) {
        if (next->opcode >= CARTNEIGH_OP_OPEN) {
            next->role = 0 == next->slot ? CARTNEIGH_ROLE_REQUEST : CARTNEIGH_ROLE_REPLY;
        }
    }
}

void cartneigh_program_find_aliases(cartneigh_program_t *program,
                                    const cartneigh_problem_t *problem,
                                    cartneigh_read_pattern_t read_pattern)
{
    const bool is_redundant = CARTNEIGH_READS_REDUNDANT == read_pattern;
    /* An allgather's input is a part of the output that nothing writes. */
    const bool overwrites_input
        = problem->in_place && !cartneigh_collective_gathers(problem->collective);

    program->result_follows_reads = CARTNEIGH_ALLREDUCE == problem->collective && !is_redundant;
    if (CARTNEIGH_READS_PAIRED == read_pattern) {
        assign_roles(program);
    }
    for (cartneigh_instruction_t *open = program->instructions.data; open < get_end(program);
         open++) {
        if (CARTNEIGH_OP_OPEN != open->opcode || open->bytes < CARTNEIGH_MIN_ALIAS_BYTES) {
            continue;
        }
        /* Unless reductions are redundant, an element's only reader contributes to its result. */
        const cartneigh_instruction_t *copy
            = overwrites_input && is_redundant ? NULL : find_input_copy(program, open);

        /* The length of a short bcast is unknown until it has arrived. */
        if (NULL == copy && !cartneigh_is_short_bcast(problem)
            && !(overwrites_input && (is_redundant || needs_input_after_write(program, open)))) {
            copy = find_output_copy(program, open);
        }
        open->alias_distance = NULL == copy ? 0 : (int) (copy - open);
    }
}

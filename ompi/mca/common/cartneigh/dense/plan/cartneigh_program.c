/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"

#include <stdlib.h>

void cartneigh_program_fini(cartneigh_program_t *program)
{
    free(program->instructions.data);
    free(program->operands.data);
    free(program->readers.data);
    *program = (cartneigh_program_t) {};
}

void cartneigh_program_remove_payload(cartneigh_program_t *program)
{
    int kept_count = 0;

    for (int i = 0; i < program->instructions.count; i++) {
        cartneigh_instruction_t instruction = program->instructions.data[i];
        instruction.bytes = 0;
        if (CARTNEIGH_OP_COPY != instruction.opcode && CARTNEIGH_OP_REDUCE != instruction.opcode) {
            instruction.location.offset = 0;
            program->instructions.data[kept_count++] = instruction;
        }
    }
    for (int i = 0; i < program->readers.count; i++) {
        program->readers.data[i].span = (cartneigh_span_t) {};
    }
    program->instructions.count = kept_count;
    program->operands.count = 0;
    program->work_bytes = 0;
}

static void print_location(cartneigh_location_t location, FILE *file)
{
    static const char *const names[CARTNEIGH_FIXED_SPACE_COUNT] = {"input", "output", "work"};
    if (location.space < CARTNEIGH_FIXED_SPACE_COUNT) {
        fprintf(file, " %s+%td", names[location.space], location.offset);
    } else {
        fprintf(file, " space%d+%td", location.space, location.offset);
    }
}

void cartneigh_program_print(const cartneigh_program_t *program, FILE *file)
{
    static const char *const opcode_names[]
        = {"copy", "reduce", "send", "receive", "await", "flush", "open", "publish", "fetch"};

    for (int i = 0; i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        fprintf(file, "%d: %s", i, opcode_names[instruction->opcode]);
        if (instruction->bytes > 0) {
            fprintf(file, " %zu bytes at", instruction->bytes);
            print_location(instruction->location, file);
        }
        if (instruction->opcode >= CARTNEIGH_OP_OPEN) {
            fprintf(file, ", slot %d", instruction->slot);
        }
        if (CARTNEIGH_OP_SEND == instruction->opcode || CARTNEIGH_OP_RECEIVE == instruction->opcode
            || CARTNEIGH_OP_FETCH == instruction->opcode) {
            fprintf(file, ", peer %d", instruction->peer);
        }
        for (int k = 0; instruction->opcode <= CARTNEIGH_OP_REDUCE && k < instruction->count; k++) {
            fputs(0 == k ? " from" : ",", file);
            print_location(program->operands.data[instruction->first_index + k], file);
        }
        fputc('\n', file);
    }
}

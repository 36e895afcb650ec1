/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The instruction interpreter of machine.h. */

#include "accesses.h"
#include "machine.h"

#include <string.h>

typedef struct {
    int peer;
    char *data;
    size_t bytes;
    bool completed, is_awaited;
    vector_clock_t clock; /**< of the send */
} transfer_t;

typedef struct {
    int local_rank, slot;
    cartneigh_span_t span;
    char *origin;
    char *reply_origin; /**< of a request: where its writer expects the reply, or NULL */
    vector_clock_t clock;
    bool completed;
} publication_t;

typedef struct {
    const cartneigh_program_t *program;
    int rank, next;
    size_t chunk;
    access_log_t *log;                        /**< NULL without aliases */
    char *own_reply_origin, *reply_origin;    /**< of its own request, and of the fetched one */
    CARTNEIGH_ARRAY(access_t) exposed_ranges; /**< aliases, and memory for a reply */
    bool waits_for_readers;                   /**< before it returns to the user */
    vector_clock_t final_clock;
    char **spaces, *spill;
    CARTNEIGH_ARRAY(transfer_t) sends, receives;
    CARTNEIGH_ARRAY(publication_t) publications;
    unsigned used_slots; /**< a mask of the slots that have been published */
} state_t;

static char *get_address(const state_t *state, cartneigh_location_t location, size_t bytes)
{
    CHECK(NULL != state->spaces[location.space]);
    CHECK(CARTNEIGH_DENSE_SPACE_WORK != location.space
          || location.offset + bytes <= state->program->work_bytes);
    return state->spaces[location.space] + location.offset
           + location.stride * (ptrdiff_t) state->chunk;
}

/**
 * Open MPI's kernels for a predefined operation may give different bits in place and out of place,
 * and in their vectorized and remainder loops.
 * @return which of these reduces symbol `index` of `instruction`.
 */
static uint64_t get_kernel(const cartneigh_instruction_t *instruction,
                           cartneigh_location_t last_operand, size_t index)
{
    enum { VECTOR_BYTES = 64 };
    const bool is_remainder
        = index * sizeof(symbol_t) / VECTOR_BYTES == instruction->bytes / VECTOR_BYTES;
    return 2 * is_remainder + cartneigh_location_is_equal(instruction->location, last_operand);
}

static void execute_local(const machine_t *machine, const state_t *state,
                          const cartneigh_instruction_t *instruction)
{
    const cartneigh_location_t *operands = &state->program->operands.data[instruction->first_index];
    char *target = get_address(state, instruction->location, instruction->bytes);
    if (CARTNEIGH_OP_COPY == instruction->opcode
        && target == get_address(state, operands[0], instruction->bytes)) {
        return;
    }
    for (int k = 0; k < instruction->count; k++) {
        log_access(state->log, state->rank, ACCESS_READ,
                   get_address(state, operands[k], instruction->bytes), instruction->bytes);
    }
    log_access(state->log, state->rank, ACCESS_WRITE, target, instruction->bytes);
    if (CARTNEIGH_OP_COPY == instruction->opcode) {
        memcpy(target, get_address(state, operands[0], instruction->bytes), instruction->bytes);
        return;
    }
    CHECK(instruction->count >= 2 && 0 == instruction->bytes % sizeof(symbol_t));
    for (size_t i = 0; i < instruction->bytes / sizeof(symbol_t); i++) {
        symbol_t sum = ((symbol_t *) get_address(state, operands[instruction->count - 1],
                                                 instruction->bytes))[i];
        for (int k = instruction->count - 2; k >= 0; k--) {
            sum = symbol_join(((symbol_t *) get_address(state, operands[k], instruction->bytes))[i],
                              sum);
        }
        if (CARTNEIGH_SPLIT_PREDEFINED_OP == machine->problem.splitting) {
            sum.bracketing += get_kernel(instruction, operands[instruction->count - 1], i);
        }
        ((symbol_t *) target)[i] = sum;
    }
    if (instruction->consumes_operand) {
        CHECK(2 == instruction->count && CARTNEIGH_DENSE_SPACE_WORK == operands[0].space
              && cartneigh_location_is_equal(instruction->location, operands[1]));
        memset(get_address(state, operands[0], instruction->bytes), 0, instruction->bytes);
    }
}

/** Complete the first pending receive of `rank` from `peer`. @return false if it has no match. */
static bool complete_transfer(state_t *states, int rank, int peer)
{
    transfer_t *send = NULL, *receive = NULL;
    for (int i = states[peer].sends.count - 1; i >= 0; i--) {
        transfer_t *transfer = &states[peer].sends.data[i];
        send = !transfer->completed && transfer->peer == rank ? transfer : send;
    }
    for (int i = states[rank].receives.count - 1; i >= 0; i--) {
        transfer_t *transfer = &states[rank].receives.data[i];
        receive = !transfer->completed && transfer->peer == peer ? transfer : receive;
    }
    if (NULL == send || NULL == receive) {
        return false;
    }
    CHECK(send->bytes == receive->bytes);
    memcpy(receive->data, send->data, send->bytes);
    send->completed = receive->completed = true;
    receive->clock = send->clock;
    return true;
}

static bool wait_for_transfers(state_t *states, int rank, bool sends)
{
    const state_t *state = &states[rank];
    for (int i = 0; i < (sends ? state->sends.count : state->receives.count); i++) {
        transfer_t *transfer = sends ? &state->sends.data[i] : &state->receives.data[i];
        while (!transfer->completed) {
            if (!complete_transfer(states, sends ? transfer->peer : rank,
                                   sends ? rank : transfer->peer)) {
                return false;
            }
        }
        if (!transfer->is_awaited) {
            transfer->is_awaited = true;
            log_wait(state->log, rank, &transfer->clock);
            log_access(state->log, rank, sends ? ACCESS_READ : ACCESS_WRITE, transfer->data,
                       transfer->bytes);
        }
    }
    return true;
}

static void post_transfer(state_t *state, const cartneigh_instruction_t *instruction)
{
    transfer_t transfer = {.peer = instruction->peer,
                           .data = get_address(state, instruction->location, instruction->bytes),
                           .bytes = instruction->bytes};

    if (CARTNEIGH_OP_SEND == instruction->opcode) {
        log_access(state->log, state->rank, ACCESS_READ, transfer.data, transfer.bytes);
        transfer.clock = log_signal(state->log, state->rank);
        CARTNEIGH_PUSH(state->sends, transfer);
    } else {
        log_access(state->log, state->rank, ACCESS_WRITE, transfer.data, transfer.bytes);
        /* Too strict for a gather's tree, which returns a block only after it has received it. */
        if (NULL != state->log) {
            memset(transfer.data, 0, transfer.bytes);
        }
        CARTNEIGH_PUSH(state->receives, transfer);
    }
}

/** @return the origin of the publication of `open` in the user's buffer. */
static char *get_alias_origin(const state_t *state, const cartneigh_instruction_t *open)
{
    const cartneigh_instruction_t *copy = open + open->alias_distance;
    const cartneigh_location_t source = state->program->operands.data[copy->first_index];

    return cartneigh_open_aliases_input(open)
               ? get_address(state, source, copy->bytes) - copy->location.offset
               : get_address(state, copy->location, copy->bytes) - source.offset;
}

static void add_exposed_range(state_t *state, const char *origin,
                              const cartneigh_instruction_t *open)
{
    CARTNEIGH_PUSH(state->exposed_ranges,
                   (access_t) {.data = origin + open->location.offset, .bytes = open->bytes});
}

/** Locate the publication of `open` in any of the ways that the executor has. */
static void execute_open(machine_t *machine, state_t *state, const cartneigh_instruction_t *open)
{
    char **origin = &state->spaces[open->location.space];
    const bool is_alias = 0 != open->alias_distance && machine->alias_percentage > 0
                          && get_random_int(1, 100) <= machine->alias_percentage;
    const bool accepts_reply = CARTNEIGH_ROLE_REQUEST == open->role && machine->alias_percentage > 0
                               && get_random_int(0, 3) > 0;

    CHECK(open->spill_offset + open->bytes <= state->program->spill_bytes);
    if (CARTNEIGH_ROLE_REPLY == open->role && NULL != state->reply_origin) {
        *origin = state->reply_origin;
        machine->reply_count++;
    } else if (is_alias) {
        *origin = get_alias_origin(state, open);
        ++*(cartneigh_open_aliases_input(open) ? &machine->input_alias_count
                                               : &machine->output_alias_count);
        add_exposed_range(state, *origin, open);
        state->waits_for_readers
            |= !(state->program->result_follows_reads && cartneigh_open_aliases_input(open));
    } else {
        *origin = state->spill + open->spill_offset - open->location.offset;
    }
    state->own_reply_origin = !accepts_reply ? NULL
                              : is_alias     ? state->spaces[CARTNEIGH_DENSE_SPACE_OUTPUT]
                                             : *origin;
    if (accepts_reply) {
        add_exposed_range(state, state->own_reply_origin, open);
    }
}

static bool execute_fetch(const machine_t *machine, state_t *states, int rank,
                          const cartneigh_instruction_t *instruction)
{
    const int *node_ranks
        = cartneigh_node_map_get_ranks(&machine->nodes, machine->nodes.node_of_rank[rank]);
    state_t *writer = &states[node_ranks[instruction->peer]];
    for (int i = 0; i < writer->publications.count; i++) {
        publication_t *publication = &writer->publications.data[i];
        if (!publication->completed && node_ranks[publication->local_rank] == rank) {
            CHECK(publication->slot == instruction->slot
                  && publication->span.begin == (size_t) instruction->location.offset
                  && cartneigh_span_get_bytes(publication->span) == instruction->bytes);
            publication->completed = true;
            states[rank].spaces[instruction->location.space] = publication->origin;
            states[rank].reply_origin = publication->reply_origin;
            log_wait(writer->log, rank, &publication->clock);
            return true;
        }
    }
    return false;
}

static void execute_publish(state_t *state, const cartneigh_instruction_t *instruction)
{
    CHECK(instruction->slot < CARTNEIGH_SLOT_COUNT
          && 0 == (state->used_slots & 1U << instruction->slot));
    state->used_slots |= 1U << instruction->slot;
    const vector_clock_t clock = log_signal(state->log, state->rank);
    for (int i = 0; i < instruction->count; i++) {
        const cartneigh_reader_t *reader
            = &state->program->readers.data[instruction->first_index + i];
        CHECK(reader->span.begin >= (size_t) instruction->location.offset
              && reader->span.end <= instruction->location.offset + instruction->bytes);
        CARTNEIGH_PUSH(state->publications,
                       (publication_t) {reader->local_rank, instruction->slot, reader->span,
                                        state->spaces[instruction->location.space],
                                        state->own_reply_origin, clock, false});
    }
}

static bool execute_next(machine_t *machine, state_t *states, int rank)
{
    state_t *state = &states[rank];
    const cartneigh_instruction_t *instruction = &state->program->instructions.data[state->next];
    CHECK((0 == instruction->bytes)
          == (CARTNEIGH_BARRIER == machine->problem.collective
              || CARTNEIGH_OP_AWAIT == instruction->opcode
              || CARTNEIGH_OP_FLUSH == instruction->opcode));
    switch (instruction->opcode) {
    case CARTNEIGH_OP_COPY:
    case CARTNEIGH_OP_REDUCE:
        execute_local(machine, state, instruction);
        return true;
    case CARTNEIGH_OP_SEND:
    case CARTNEIGH_OP_RECEIVE:
        post_transfer(state, instruction);
        return true;
    case CARTNEIGH_OP_AWAIT:
    case CARTNEIGH_OP_FLUSH:
        return wait_for_transfers(states, rank, CARTNEIGH_OP_FLUSH == instruction->opcode);
    case CARTNEIGH_OP_OPEN:
        execute_open(machine, state, instruction);
        return true;
    case CARTNEIGH_OP_PUBLISH:
        execute_publish(state, instruction);
        return true;
    default:
        return execute_fetch(machine, states, rank, instruction);
    }
}

/** @param late_rank executes nothing; or -1 */
static void execute_until_blocked(machine_t *machine, state_t *states, int late_rank)
{
    for (bool made_progress = true; made_progress;) {
        made_progress = false;
        for (int rank = 0; rank < machine->rank_count; rank++) {
            state_t *state = &states[rank];
            for (; rank != late_rank && state->next < state->program->instructions.count
                   && execute_next(machine, states, rank);
                 state->next++) {
                made_progress = true;
            }
        }
    }
}

static void complete_chunk(state_t *states, int rank)
{
    state_t *state = &states[rank];

    CHECK(state->next == state->program->instructions.count);
    CHECK(NULL == state->log || wait_for_transfers(states, rank, true));
    state->final_clock = log_signal(state->log, rank);
}

/** The call of `rank` returns, and the user overwrites the buffers. */
static void release_buffers(const machine_t *machine, const state_t *states, int rank)
{
    const state_t *state = &states[rank];
    const int *node_ranks
        = cartneigh_node_map_get_ranks(&machine->nodes, machine->nodes.node_of_rank[rank]);

    for (int i = 0; state->waits_for_readers && i < state->program->readers.count; i++) {
        log_wait(state->log, rank,
                 &states[node_ranks[state->program->readers.data[i].local_rank]].final_clock);
    }
    for (int i = 0; i < state->exposed_ranges.count; i++) {
        const access_t *range = &state->exposed_ranges.data[i];
        log_access(state->log, rank, ACCESS_WRITE, range->data, range->bytes);
    }
}

static void check_and_free(state_t *state)
{
    for (int i = 0; i < state->sends.count; i++) {
        CHECK(state->sends.data[i].completed);
    }
    for (int i = 0; i < state->receives.count; i++) {
        CHECK(state->receives.data[i].completed);
    }
    for (int i = 0; i < state->publications.count; i++) {
        CHECK(state->publications.data[i].completed);
    }
    free(state->spaces[CARTNEIGH_DENSE_SPACE_WORK]);
    free((void *) state->spaces);
    free(state->spill);
    free(state->sends.data);
    free(state->receives.data);
    free(state->publications.data);
    free(state->exposed_ranges.data);
}

void machine_execute(machine_t *machine, size_t chunk, char **inputs, char **outputs)
{
    access_log_t log = {};
    CHECK(0 == machine->alias_percentage || machine->rank_count <= MAX_LOGGED_RANKS);
    state_t *states = allocate_zeroed((size_t) machine->rank_count, sizeof(*states));
    for (int rank = 0; rank < machine->rank_count; rank++) {
        const cartneigh_dense_plan_t *plan = &machine->plans[rank];
        const cartneigh_program_t *program
            = chunk + 1 == plan->chunk_count ? &plan->last : &plan->body;
        char **spaces = (char **) allocate_zeroed((size_t) program->space_count, sizeof(char *));
        spaces[CARTNEIGH_DENSE_SPACE_INPUT]
            = NULL == inputs[rank] ? NULL : inputs[rank] + chunk * plan->chunk_stride;
        spaces[CARTNEIGH_DENSE_SPACE_OUTPUT]
            = NULL == outputs[rank] ? NULL : outputs[rank] + chunk * plan->chunk_stride;
        spaces[CARTNEIGH_DENSE_SPACE_WORK] = allocate_zeroed(program->work_bytes + 1, 1);
        states[rank] = (state_t) {.program = program,
                                  .rank = rank,
                                  .chunk = chunk,
                                  .log = machine->alias_percentage > 0 ? &log : NULL,
                                  .spaces = spaces,
                                  .spill = allocate_zeroed(program->spill_bytes + 1, 1)};
    }
    if (CARTNEIGH_BARRIER == machine->problem.collective) {
        execute_until_blocked(machine, states, get_random_int(0, machine->rank_count - 1));
        for (int rank = 0; rank < machine->rank_count; rank++) {
            CHECK(states[rank].next < states[rank].program->instructions.count);
        }
    }
    execute_until_blocked(machine, states, -1);
    for (int rank = 0; rank < machine->rank_count; rank++) {
        complete_chunk(states, rank);
    }
    for (int rank = 0; rank < machine->rank_count; rank++) {
        release_buffers(machine, states, rank);
    }
    for (int rank = 0; rank < machine->rank_count; rank++) {
        check_and_free(&states[rank]);
    }
    free(log.accesses.data);
    free(states);
}

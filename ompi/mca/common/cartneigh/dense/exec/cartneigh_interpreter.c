/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_interpreter.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_publication_alias.h"

#include <assert.h>

/*
 * Inlined for each value of `is_fast`. The fast path has no PML traffic, clamping or stride: see
 * cartneigh_plan_has_fast_path().
 */
#define SPECIALIZED static inline __opal_attribute_always_inline__

enum { MAX_FAST_SPACES = 64, MAX_FAST_WORK_BYTES = 512 };

cartneigh_chunk_t *cartneigh_chunk_create(ompi_communicator_t *comm)
{
    cartneigh_chunk_t *chunk = malloc(sizeof(*chunk));

    if (NULL != chunk) {
        *chunk = (cartneigh_chunk_t) {.sends.comm = comm, .receives.comm = comm};
    }
    return chunk;
}

void cartneigh_chunk_free(cartneigh_chunk_t *chunk)
{
    /* After a failure, pending transfers may still access these buffers. */
    if (cartneigh_p2p_is_idle(&chunk->sends) && cartneigh_p2p_is_idle(&chunk->receives)) {
        cartneigh_alias_unmap_all(chunk);
        free(chunk->work.data);
        free(chunk->spill.data);
    }
    free(chunk->sends.transfers.data);
    free(chunk->receives.transfers.data);
    free(chunk);
}

/* The work space is followed by the addresses of the spaces and of a reduction's operands, and by a
 * map handle per space. */
void cartneigh_chunk_begin(cartneigh_chunk_t *chunk, const cartneigh_program_t *program,
                           const char *input, char *output)
{
    const size_t address_count = (size_t) program->space_count + (size_t) program->operands.count;
    char *work = cartneigh_p2p_reserve_scratch(
        &chunk->work,
        program->work_bytes + (address_count + (size_t) program->space_count) * sizeof(uintptr_t),
        &chunk->sends);
    chunk->program = program;
    chunk->next = program->instructions.data;
    chunk->end = chunk->next + program->instructions.count;
    chunk->sends.is_truncated = chunk->alias.has_readers = chunk->alias.is_reply_mapped = false;
    chunk->alias.reply_target = 0;
    if (NULL != work) {
        chunk->spaces = (uintptr_t *) (work + program->work_bytes);
        chunk->alias.map_handles = (void **) (chunk->spaces + address_count);
        chunk->spaces[CARTNEIGH_DENSE_SPACE_INPUT] = (uintptr_t) input;
        chunk->spaces[CARTNEIGH_DENSE_SPACE_OUTPUT] = (uintptr_t) output;
        chunk->spaces[CARTNEIGH_DENSE_SPACE_WORK] = (uintptr_t) work;
    }
}

SPECIALIZED size_t clamp_bytes(const cartneigh_chunk_t *chunk, size_t bytes, bool is_fast)
{
    return is_fast || bytes < chunk->max_bytes ? bytes : chunk->max_bytes;
}

/** Bind the instruction's location to the spill area. @return false if allocation fails. */
static bool use_spill_area(cartneigh_chunk_t *chunk, const cartneigh_instruction_t *instruction)
{
    char *spill_area
        = cartneigh_p2p_reserve_scratch(&chunk->spill, chunk->program->spill_bytes, &chunk->sends);
    if (NULL != spill_area) {
        cartneigh_chunk_bind_location(chunk, instruction, spill_area + instruction->spill_offset);
    }
    return NULL != spill_area;
}

/**
 * @return Whether `copy` is an instruction of `chunk` that copies all of a publication of `bytes`,
 *         without an iterator.
 */
static bool is_whole_copy(const cartneigh_chunk_t *chunk, const cartneigh_instruction_t *copy,
                          size_t bytes)
{
    return copy < chunk->end && CARTNEIGH_OP_COPY == copy->opcode && bytes == copy->bytes
           && NULL == chunk->iterator;
}

/** Bind a spilled publication to the input if it would be a copy of that, or to the spill area. */
static bool bind_spilled_source(cartneigh_chunk_t *chunk, const cartneigh_instruction_t *open)
{
    if (cartneigh_open_aliases_input(open) && NULL == chunk->iterator) {
        cartneigh_chunk_bind_location(chunk, open, cartneigh_alias_get_address(chunk, open));
        return true;
    }
    return use_spill_area(chunk, open);
}

/** Bind a spilled publication to the output if it would be copied there, or to the spill area. */
static bool bind_spilled_target(cartneigh_chunk_t *chunk, const cartneigh_instruction_t *fetch)
{
    const cartneigh_instruction_t *copy = fetch + 1;

    if (is_whole_copy(chunk, copy, fetch->bytes)
        && CARTNEIGH_DENSE_SPACE_OUTPUT == copy->location.space
        && cartneigh_location_is_equal(chunk->program->operands.data[copy->first_index],
                                       fetch->location)) {
        cartneigh_chunk_bind_location(chunk, fetch,
                                      cartneigh_chunk_get_address(chunk, &copy->location));
        return true;
    }
    return use_spill_area(chunk, fetch);
}

/** In a short bcast the receive is guarded, since the root's count may exceed this rank's. */
static void post_receive(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                         const cartneigh_instruction_t *instruction, int peer)
{
    char *buffer = cartneigh_chunk_get_address(chunk, &instruction->location);

    if (exec->is_short_bcast) {
        cartneigh_p2p_receive_guarded(
            &chunk->receives,
            &(cartneigh_receive_t) {buffer, instruction->bytes, MPI_BYTE, peer, chunk->tag}, NULL,
            0);
    } else {
        cartneigh_p2p_receive(&chunk->receives, buffer, instruction->bytes, MPI_BYTE, peer,
                              chunk->tag, 0);
    }
}

/** @return Whether all receives of `chunk` are complete, and no error has occurred. */
static bool poll_receives(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec)
{
    size_t bytes;
    while (cartneigh_p2p_poll(&chunk->receives, &bytes) >= 0) {
        chunk->max_bytes = exec->is_short_bcast ? bytes : SIZE_MAX;
    }
    cartneigh_p2p_set_error(&chunk->sends, chunk->receives.error);
    chunk->sends.is_truncated |= chunk->receives.is_truncated;
    chunk->receives.is_truncated = false;
    return cartneigh_p2p_is_idle(&chunk->receives) && OMPI_SUCCESS == chunk->sends.error;
}

/** @return Whether all sends of `chunk` are complete. */
static inline bool poll_sends(cartneigh_chunk_t *chunk)
{
    size_t unused;
    return cartneigh_p2p_is_idle(&chunk->sends)
           || (cartneigh_p2p_poll(&chunk->sends, &unused) < 0
               && cartneigh_p2p_is_idle(&chunk->sends));
}

SPECIALIZED bool execute_open(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                              const cartneigh_instruction_t *instruction, bool is_fast)
{
    const bool may_alias
        = !is_fast && NULL != exec->shm
          && (0 != instruction->alias_distance || CARTNEIGH_ROLE_NONE != instruction->role);
    chunk->alias.flags = may_alias ? cartneigh_alias_select_flags(chunk, exec, instruction) : 0;
    const bool is_alias = cartneigh_slot_flags_locate_data(chunk->alias.flags);
    char *data = NULL;

    if (is_fast || NULL != exec->shm) {
        if (!cartneigh_shm_control_open_slot(exec->shm, chunk->sequence_number, instruction->slot,
                                             is_fast || is_alias ? 0 : instruction->bytes, &data)) {
            return false;
        }
        if (exec->is_unidirectional) {
            cartneigh_shm_control_prefetch_for_write(exec->shm, chunk->sequence_number,
                                                     instruction->slot);
        }
    }
    chunk->is_spilled = !is_fast && NULL == data;
    if (may_alias && NULL != data) {
        return cartneigh_alias_bind_open(chunk, exec, instruction, data);
    }
    cartneigh_chunk_bind_location(chunk, instruction, data);
    return !chunk->is_spilled || bind_spilled_source(chunk, instruction);
}

SPECIALIZED void execute_publish(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                                 const cartneigh_instruction_t *instruction, bool is_fast)
{
    const uintptr_t origin = chunk->spaces[instruction->location.space];
    const bool is_spilled = !is_fast && chunk->is_spilled;
    const cartneigh_slot_flags_t flags = is_fast ? 0 : chunk->alias.flags;
    if (CARTNEIGH_SLOT_IS_REPLY == flags && chunk->alias.is_reply_mapped) {
        cartneigh_shm_control_end_peer_write(exec->shm);
    }
    if (is_fast || NULL != exec->shm) {
        cartneigh_shm_control_publish(
            exec->shm, chunk->sequence_number, instruction->slot, is_spilled,
            cartneigh_slot_flags_locate_data(flags) ? (uintptr_t) chunk->alias.slot_data : origin,
            clamp_bytes(chunk, instruction->bytes, is_fast), flags);
    }
    for (int i = 0; is_spilled && i < instruction->count; i++) {
        const cartneigh_reader_t *reader
            = &chunk->program->readers.data[instruction->first_index + i];
        cartneigh_p2p_send(&chunk->sends, (const char *) (origin + reader->span.begin),
                           clamp_bytes(chunk, cartneigh_span_get_bytes(reader->span), false),
                           MPI_BYTE, exec->local_ranks[reader->local_rank], chunk->tag, true);
    }
}

static bool fetch_spilled(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                          const cartneigh_instruction_t *instruction)
{
    if (!chunk->is_receive_posted && bind_spilled_target(chunk, instruction)) {
        post_receive(chunk, exec, instruction, exec->local_ranks[instruction->peer]);
        exec->counts[exec->spill_reason]++;
    }
    chunk->is_receive_posted = !poll_receives(chunk, exec);
    return !chunk->is_receive_posted;
}

SPECIALIZED bool execute_fetch(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                               const cartneigh_instruction_t *instruction, bool is_fast)
{
    const cartneigh_shm_control_t *shm = exec->shm;
    if (!is_fast && NULL == shm) {
        return fetch_spilled(chunk, exec, instruction);
    }
    /*
     * If the reader had to wait, the writer is not ahead, and a prefetch would steal the cache line
     * that it writes next.
     */
    const cartneigh_slot_t *slot = cartneigh_shm_control_poll_slot(
        shm, instruction->peer, chunk->sequence_number, instruction->slot,
        exec->is_unidirectional && !chunk->has_waited);
    if (NULL == slot) {
        return false;
    }
    /* A bcast's root may have a different count. The fetch is the reader's first instruction. */
    if (is_fast && exec->is_short_bcast && cartneigh_slot_get_length(slot) != instruction->bytes) {
        chunk->sends.error = OMPI_ERR_NOT_SUPPORTED;
        return false;
    }
    if (!is_fast && CARTNEIGH_SLOT_SPILLED == slot->offset_and_length) {
        return fetch_spilled(chunk, exec, instruction);
    }
    assert(CARTNEIGH_SLOT_SPILLED != slot->offset_and_length);
    chunk->spaces[instruction->location.space]
        = cartneigh_shm_control_get_origin(shm, instruction->peer, slot);
    exec->counts[CARTNEIGH_DENSE_SHARED_MEMORY_MESSAGES]++;
    if (!is_fast && exec->is_short_bcast) {
        chunk->max_bytes = cartneigh_slot_get_length(slot);
        chunk->sends.is_truncated |= chunk->max_bytes > instruction->bytes;
    }
    const cartneigh_slot_flags_t flags = is_fast ? 0 : cartneigh_slot_get_flags(slot);
    return is_fast || (0 == flags && CARTNEIGH_ROLE_NONE == instruction->role)
           || cartneigh_alias_bind_fetch(chunk, exec, instruction, flags,
                                         clamp_bytes(chunk, instruction->bytes, false));
}

bool cartneigh_program_accepts_iterator(const cartneigh_program_t *program, int space)
{
    int access_count = 0;

    for (int i = 0; i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        const int target = instruction->location.space;

        if (CARTNEIGH_OP_COPY == instruction->opcode) {
            const int source = program->operands.data[instruction->first_index].space;
            const int other = space == source ? target : source;

            if ((space == source || space == target)
                && (other < CARTNEIGH_FIXED_SPACE_COUNT || instruction->bytes != program->bytes)) {
                return false;
            }
            access_count += space == source || space == target;
        } else if (CARTNEIGH_OP_REDUCE == instruction->opcode
                   || (space == target
                       && (CARTNEIGH_OP_SEND == instruction->opcode
                           || CARTNEIGH_OP_RECEIVE == instruction->opcode))) {
            return false;
        }
    }
    return 1 == access_count;
}

static void pack_next_bytes(void *iterator, char *destination, size_t bytes)
{
    cartneigh_iterator_pack(iterator, destination, bytes);
}

SPECIALIZED bool execute_copy(const cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                              const cartneigh_instruction_t *instruction, bool is_fast)
{
    const cartneigh_location_t *operand = &chunk->program->operands.data[instruction->first_index];
    char *destination = cartneigh_chunk_get_address(chunk, &instruction->location);
    const char *source = cartneigh_chunk_get_address(chunk, operand);
    const size_t bytes = clamp_bytes(chunk, instruction->bytes, is_fast);
    const bool has_iterator = !is_fast && NULL != chunk->iterator;
    const bool packs = has_iterator && CARTNEIGH_DENSE_SPACE_INPUT == operand->space;
    const bool unpacks
        = has_iterator && CARTNEIGH_DENSE_SPACE_OUTPUT == instruction->location.space;

    if ((packs || unpacks) && chunk->iterator->region_offset != chunk->iterator_offset) {
        return false;
    }
    if (!is_fast && destination == source) {
        return true;
    }
    if (!is_fast && bytes >= CARTNEIGH_MIN_NONTEMPORAL_BYTES
        && instruction->location.space >= CARTNEIGH_FIXED_SPACE_COUNT && !chunk->is_spilled
        && !cartneigh_slot_flags_locate_data(chunk->alias.flags)
        && CARTNEIGH_ROLE_REQUEST != instruction[1].role) {
        cartneigh_write_shared_memory(
            &exec->store_policy, destination, bytes,
            packs ? &(cartneigh_write_source_t) {NULL, pack_next_bytes, chunk->iterator, true}
                  : &(cartneigh_write_source_t) {.data = source},
            &cartneigh_dense_counters, CARTNEIGH_DENSE_NONTEMPORAL_BYTES);
    } else if (packs) {
        cartneigh_iterator_pack(chunk->iterator, destination, bytes);
    } else if (unpacks) {
        cartneigh_iterator_unpack(chunk->iterator, source, bytes);
    } else {
        cartneigh_copy(destination, source, bytes);
    }
    return true;
}

SPECIALIZED bool execute_reduce(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                                const cartneigh_instruction_t *instruction, bool is_fast)
{
    const cartneigh_location_t *locations
        = &chunk->program->operands.data[instruction->first_index];
    char **operands = (char **) (chunk->spaces + chunk->program->space_count);
    for (int i = 0; i < instruction->count; i++) {
        operands[i] = cartneigh_chunk_get_address(chunk, &locations[i]);
    }
    char *result = cartneigh_chunk_get_address(chunk, &instruction->location);
    const bool ok
        = !is_fast && instruction->consumes_operand
              ? cartneigh_reduce_consuming(&exec->reducer, result, operands[0], instruction->bytes)
              : cartneigh_reduce(&exec->reducer, result, operands, instruction->count,
                                 instruction->bytes,
                                 cartneigh_location_is_equal(instruction->location,
                                                             locations[instruction->count - 1]));
    if (!ok) {
        cartneigh_p2p_set_error(&chunk->sends, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    return true;
}

static inline bool execute_transfer(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                                    const cartneigh_instruction_t *instruction)
{
    switch (instruction->opcode) {
    case CARTNEIGH_OP_SEND:
        cartneigh_p2p_send(&chunk->sends,
                           cartneigh_chunk_get_address(chunk, &instruction->location),
                           clamp_bytes(chunk, instruction->bytes, false), MPI_BYTE,
                           instruction->peer, chunk->tag, instruction->is_intranode);
        return true;
    case CARTNEIGH_OP_RECEIVE:
        exec->counts[exec->spill_reason] += instruction->is_intranode;
        post_receive(chunk, exec, instruction, instruction->peer);
        return true;
    case CARTNEIGH_OP_AWAIT:
        return poll_receives(chunk, exec);
    default:
        assert(CARTNEIGH_OP_FLUSH == instruction->opcode);
        return poll_sends(chunk);
    }
}

/** @return false if the instruction must be retried, or has failed. */
SPECIALIZED bool execute_instruction(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                                     const cartneigh_instruction_t *instruction, bool is_fast)
{
    switch (instruction->opcode) {
    case CARTNEIGH_OP_COPY:
        return execute_copy(chunk, exec, instruction, is_fast);
    case CARTNEIGH_OP_REDUCE:
        return (is_fast || !exec->defers_reductions)
               && execute_reduce(chunk, exec, instruction, is_fast);
    case CARTNEIGH_OP_OPEN:
        return execute_open(chunk, exec, instruction, is_fast);
    case CARTNEIGH_OP_PUBLISH:
        execute_publish(chunk, exec, instruction, is_fast);
        return true;
    case CARTNEIGH_OP_FETCH:
        return execute_fetch(chunk, exec, instruction, is_fast);
    default:
        assert(!is_fast);
        return is_fast || execute_transfer(chunk, exec, instruction);
    }
}

bool cartneigh_chunk_advance(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec)
{
    const cartneigh_instruction_t *instruction = chunk->next, *const end = chunk->end;
    if (OMPI_SUCCESS != chunk->sends.error) {
        return true;
    }
    while (instruction < end && execute_instruction(chunk, exec, instruction, false)) {
        instruction++;
    }
    chunk->next = instruction;
    if (instruction == end && poll_sends(chunk)) {
        cartneigh_alias_unmap_all(chunk);
        return true;
    }
    return OMPI_SUCCESS != chunk->sends.error;
}

bool cartneigh_plan_has_fast_path(const cartneigh_dense_plan_t *plan,
                                  const cartneigh_problem_t *problem)
{
    const cartneigh_program_t *program = &plan->last;
    bool qualifies = 1 == plan->chunk_count && problem->bytes <= CARTNEIGH_SLOT_INLINE_BYTES
                     && program->space_count <= MAX_FAST_SPACES
                     && program->work_bytes <= MAX_FAST_WORK_BYTES;
    for (int i = 0; qualifies && i < program->instructions.count; i++) {
        const cartneigh_instruction_t *instruction = &program->instructions.data[i];
        qualifies = CARTNEIGH_OP_COPY == instruction->opcode
                    || instruction->opcode >= CARTNEIGH_OP_OPEN
                    || (CARTNEIGH_OP_REDUCE == instruction->opcode
                        && instruction->count <= MAX_FAST_SPACES);
    }
    return qualifies;
}

/** An open or a fetch on the fast path that has to wait. */
typedef struct {
    cartneigh_shm_control_t *shm;
    const cartneigh_instruction_t *instruction;
    uint64_t sequence_number;
} fast_wait_t;

static bool is_fast_wait_over(void *argument, cartneigh_activity_t *)
{
    const fast_wait_t *wait = argument;
    const cartneigh_instruction_t *instruction = wait->instruction;
    char *unused;

    return CARTNEIGH_OP_OPEN == instruction->opcode
               ? cartneigh_shm_control_open_slot(wait->shm, wait->sequence_number,
                                                 instruction->slot, 0, &unused)
               : NULL
                     != cartneigh_shm_control_poll_slot(wait->shm, instruction->peer,
                                                        wait->sequence_number, instruction->slot,
                                                        false);
}

/**
 * Pause before the instruction of `wait` is retried.
 *
 * @param[in,out] iteration  The number of pauses so far.
 */
static inline void pause_fast_path(fast_wait_t wait, unsigned *iteration)
{
    /*
     * Back off: each retry of an open reads the readers' completed_chunk_count, which takes that
     * cache line from readers that are already far behind.
     */
    enum { PAUSES_PER_OPEN = 256 };
    const bool backs_off
        = CARTNEIGH_OP_OPEN == wait.instruction->opcode && !opal_progress_yield_when_idle;

    if (cartneigh_progress_should_sleep(*iteration)) {
        fast_wait_t argument = wait;

        cartneigh_progress_sleep_until(is_fast_wait_over, &argument);
        return;
    }
    do {
        cartneigh_progress_pause(++*iteration, &(cartneigh_activity_t) {});
    } while (backs_off && 0 != *iteration % PAUSES_PER_OPEN);
}

int cartneigh_run_fast_path(cartneigh_exec_context_t *exec, const cartneigh_program_t *program,
                            uint64_t sequence_number, const char *input, char *output)
{
    alignas(64) char work[MAX_FAST_WORK_BYTES];
    uintptr_t spaces[2 * MAX_FAST_SPACES];
    cartneigh_chunk_t chunk
        = {.program = program, .sequence_number = sequence_number, .spaces = spaces};
    const cartneigh_instruction_t *instruction = program->instructions.data;

    spaces[CARTNEIGH_DENSE_SPACE_INPUT] = (uintptr_t) input;
    spaces[CARTNEIGH_DENSE_SPACE_OUTPUT] = (uintptr_t) output;
    spaces[CARTNEIGH_DENSE_SPACE_WORK] = (uintptr_t) work;
    for (const cartneigh_instruction_t *end = instruction + program->instructions.count;
         instruction < end; instruction++) {
        chunk.has_waited = false;
        for (unsigned iteration = 0; !execute_instruction(&chunk, exec, instruction, true);
             chunk.has_waited = true) {
            if (OMPI_SUCCESS != chunk.sends.error) {
                return chunk.sends.error;
            }
            pause_fast_path((fast_wait_t) {exec->shm, instruction, sequence_number}, &iteration);
        }
    }
    exec->counts[CARTNEIGH_DENSE_FAST_PATH_CALLS]++;
    return OMPI_SUCCESS;
}

int cartneigh_advance_fast_path(cartneigh_exec_context_t *exec, const cartneigh_program_t *program,
                                uint64_t sequence_number, const char *input, char *output,
                                cartneigh_fast_state_t *state)
{
    cartneigh_chunk_t chunk = {.program = program,
                               .sequence_number = sequence_number,
                               .has_waited = NULL != state->next,
                               .spaces = state->spaces};
    const cartneigh_instruction_t *instruction
        = chunk.has_waited ? state->next : program->instructions.data;
    const cartneigh_instruction_t *end = program->instructions.data + program->instructions.count;

    state->spaces[CARTNEIGH_DENSE_SPACE_INPUT] = (uintptr_t) input;
    state->spaces[CARTNEIGH_DENSE_SPACE_OUTPUT] = (uintptr_t) output;
    state->spaces[CARTNEIGH_DENSE_SPACE_WORK] = (uintptr_t) state->work;
    while (instruction < end && execute_instruction(&chunk, exec, instruction, true)) {
        instruction++;
    }
    if (instruction == end || OMPI_SUCCESS != chunk.sends.error) {
        state->next = NULL;
        return chunk.sends.error;
    }
    state->next = instruction;
    return OMPI_ERR_WOULD_BLOCK;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The interpreter, which executes a program (cartneigh_program.h) for one chunk. Only its
 * fast path blocks.
 *
 * A publication may be located in a user's buffer: see cartneigh_publication_alias.h.
 *
 * A publication that gets no shared memory is *spilled*: the writer builds it in private memory and
 * sends it to each reader through the PML.
 */

#ifndef CARTNEIGH_INTERPRETER_H
#define CARTNEIGH_INTERPRETER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_chunk.h"

/** @return A chunk for transfers on `comm`; NULL if allocation fails. */
cartneigh_chunk_t *cartneigh_chunk_create(ompi_communicator_t *comm);

/** Free `chunk`, except buffers that pending transfers may still access. */
void cartneigh_chunk_free(cartneigh_chunk_t *chunk);

/**
 * Start `program` on `chunk`. If allocation fails, sets `chunk->sends.error`.
 *
 * @param program  Must remain valid until the chunk is complete.
 * @param input    The base address of the input space.
 * @param output   The base address of the output space.
 */
void cartneigh_chunk_begin(cartneigh_chunk_t *chunk, const cartneigh_program_t *program,
                           const char *input, char *output);

/**
 * Execute instructions of `chunk` until one would block.
 *
 * @return true if the program and its sends are complete, or if `chunk->sends.error` is set.
 */
bool cartneigh_chunk_advance(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec);

/**
 * @param space  The input or the output space, if `program` uses only one of them.
 * @return Whether a chunk of `program` can have an iterator for `space`: its only access to that is
 *         one copy of the whole chunk to or from a publication.
 */
bool cartneigh_program_accepts_iterator(const cartneigh_program_t *program, int space);

/** @return Whether the advance of `chunk` has stopped because of `defers_reductions`. */
static inline bool cartneigh_chunk_has_deferred_reduction(const cartneigh_chunk_t *chunk)
{
    return chunk->next != chunk->end && CARTNEIGH_OP_REDUCE == chunk->next->opcode;
}

/**
 * The fast path is the interpreter specialized for a call of one chunk whose publications
 * all fit in their slots. It needs no allocated chunk, and is compatible with ranks that use
 * cartneigh_chunk_advance().
 *
 * @return Whether `plan`, which solves `problem`, qualifies.
 */
bool cartneigh_plan_has_fast_path(const cartneigh_dense_plan_t *plan,
                                  const cartneigh_problem_t *problem);

/**
 * Run `program` to completion on the fast path, as the chunk `sequence_number`, which the
 * caller then finishes. `input` and `output` are the base addresses of those spaces.
 *
 * @return OMPI_ERR_NOT_SUPPORTED, without side effects, if a bcast's root has a different count;
 *         OMPI_ERR_OUT_OF_RESOURCE; or OMPI_SUCCESS.
 */
int cartneigh_run_fast_path(cartneigh_exec_context_t *exec, const cartneigh_program_t *program,
                            uint64_t sequence_number, const char *input, char *output);

enum { CARTNEIGH_MAX_RESUMABLE_SPACES = 16, CARTNEIGH_MAX_RESUMABLE_WORK_BYTES = 128 };

/** The state of a nonblocking call on the fast path. */
typedef struct {
    alignas(max_align_t) char work[CARTNEIGH_MAX_RESUMABLE_WORK_BYTES];
    uintptr_t spaces[2 * CARTNEIGH_MAX_RESUMABLE_SPACES]; /**< followed by a reduction's operands */
    const cartneigh_instruction_t *next; /**< NULL before the first advance and after the last */
} cartneigh_fast_state_t;

/** @return Whether `program`, which has a fast path, fits in a cartneigh_fast_state_t. */
static inline bool cartneigh_fast_path_is_resumable(const cartneigh_program_t *program)
{
    return program->space_count <= CARTNEIGH_MAX_RESUMABLE_SPACES
           && program->operands.count <= CARTNEIGH_MAX_RESUMABLE_SPACES
           && program->work_bytes <= CARTNEIGH_MAX_RESUMABLE_WORK_BYTES;
}

/**
 * Like cartneigh_run_fast_path(), but without blocking.
 *
 * @return OMPI_ERR_WOULD_BLOCK if the caller must call again with the same arguments.
 */
int cartneigh_advance_fast_path(cartneigh_exec_context_t *exec, const cartneigh_program_t *program,
                                uint64_t sequence_number, const char *input, char *output,
                                cartneigh_fast_state_t *state);

#endif

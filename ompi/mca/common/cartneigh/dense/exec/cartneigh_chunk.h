/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The state of one chunk of a dense call, and that which the chunks of a context share. */

#ifndef CARTNEIGH_CHUNK_H
#define CARTNEIGH_CHUNK_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_counters.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_nontemporal_copy.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_reducer.h"

/** The state that the chunks of a dense context share. */
typedef struct {
    cartneigh_shm_control_t *shm; /**< NULL while every publication spills */
    const int *local_ranks;       /**< the communicator rank of each local rank */
    int local_rank;
    cartneigh_reducer_t reducer;
    bool is_short_bcast;    /**< messages may be shorter than planned; forward only what arrives */
    bool is_unidirectional; /**< writers may be many chunks ahead of their readers */
    bool defers_reductions; /**< another thread than the caller must run them */
    cartneigh_store_policy_t store_policy;
    cartneigh_dense_counter_t spill_reason; /**< the counter for spilled fetches */
    size_t counts[CARTNEIGH_DENSE_COUNTER_COUNT];
} cartneigh_exec_context_t;

/** A chunk's state for cartneigh_publication_alias.h. */
typedef struct {
    bool is_allowed;      /**< the call may gain, and its input and output are the user's buffers */
    bool has_readers;     /**< other ranks may read those buffers after the chunk is complete */
    bool is_reply_mapped; /**< `reply_target` is the peer's output */
    cartneigh_slot_flags_t flags; /**< of the open publication */
    char *slot_data;              /**< of the open publication, if its data are elsewhere */
    uintptr_t reply_source;       /**< the origin at which this rank expects the peer's reply */
    uintptr_t reply_target;       /**< the origin at which the peer expects this rank's, or 0 */
    void **map_handles;           /**< of the peers' buffers, for opal_common_nodemem_unmap() */
    int map_handle_count;
} cartneigh_alias_state_t;

typedef struct cartneigh_chunk_t {
    struct cartneigh_chunk_t *next_chunk;
    const cartneigh_program_t *program;
    const cartneigh_instruction_t *next, *end;
    size_t index;             /**< within its call */
    uint64_t sequence_number; /**< across calls; see cartneigh_shm_control.h */
    size_t max_bytes;         /**< caps copies and sends; in a short bcast, the bytes received */
    int tag;
    bool is_spilled;        /**< the open publication is spilled */
    bool is_receive_posted; /**< for the current fetch, whose publication is spilled */
    bool has_waited;        /**< on the fast path, for the current instruction */
    uintptr_t *spaces;      /**< the base address of each space */

    cartneigh_alias_state_t alias;

    /**
     * If not NULL, the program's one copy from the input or to the output goes through this
     * iterator, once that has reached `iterator_offset`. The two spaces then have no address.
     */
    cartneigh_iterator_t *iterator;
    size_t iterator_offset;
    cartneigh_p2p_t sends, receives; /**< `sends` records the errors and truncation of both */
    cartneigh_scratch_t work, spill;
} cartneigh_chunk_t;

/** @return The address of `location` in `chunk`. */
static inline char *cartneigh_chunk_get_address(const cartneigh_chunk_t *chunk,
                                                const cartneigh_location_t *location)
{
    return (
        char *) (chunk->spaces[location->space]
                 + (uintptr_t) (location->offset + location->stride * (ptrdiff_t) chunk->index));
}

/** Set the base address of the instruction's space so that its location is at `data`. */
static inline void cartneigh_chunk_bind_location(cartneigh_chunk_t *chunk,
                                                 const cartneigh_instruction_t *instruction,
                                                 const char *data)
{
    chunk->spaces[instruction->location.space]
        = (uintptr_t) data - (uintptr_t) instruction->location.offset;
}

#endif

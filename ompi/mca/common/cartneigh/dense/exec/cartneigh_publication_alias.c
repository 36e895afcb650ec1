/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_publication_alias.h"

/** The data in the slot of an alias. The origins are in the writer's address space. */
typedef struct {
    uintptr_t publication;
    uintptr_t reply; /**< for a request: the output, or 0 if that is not mappable */
    ptrdiff_t end;   /**< the offset after the publication */
} alias_record_t;

char *cartneigh_alias_get_address(const cartneigh_chunk_t *chunk,
                                  const cartneigh_instruction_t *open)
{
    const cartneigh_instruction_t *copy = open + open->alias_distance;
    const cartneigh_location_t *source = &chunk->program->operands.data[copy->first_index];

    return cartneigh_open_aliases_input(open)
               ? cartneigh_chunk_get_address(chunk, source)
                     + (open->location.offset - copy->location.offset)
               : cartneigh_chunk_get_address(chunk, &copy->location)
                     + (open->location.offset - source->offset);
}

/** @return Whether the writer of an alias for `open` must wait for its readers. */
static bool needs_reader_wait(const cartneigh_chunk_t *chunk, const cartneigh_instruction_t *open)
{
    return !(chunk->program->result_follows_reads && cartneigh_open_aliases_input(open));
}

/** @return Whether the publication of `open` should be an alias if the buffer is mappable. */
static bool is_alias_profitable(const cartneigh_chunk_t *chunk, const cartneigh_instruction_t *open)
{
    const cartneigh_mapping_cost_t cost
        = needs_reader_wait(chunk, open) ? CARTNEIGH_MAPPING_ADDS_WAIT : CARTNEIGH_MAPPING_IS_FREE;

    return 0 != open->alias_distance && chunk->alias.is_allowed
           && open->bytes >= cartneigh_get_min_mapped_bytes(cost);
}

/** @return Whether all readers of the publication of `open` have announced `provider`. */
static bool can_readers_map(const cartneigh_program_t *program, const cartneigh_shm_slab_t *slab,
                            const cartneigh_instruction_t *open,
                            opal_common_nodemem_provider_t provider)
{
    const cartneigh_instruction_t *publish = open;
    uint8_t common_providers = provider;

    while (CARTNEIGH_OP_PUBLISH != publish->opcode) {
        publish++;
    }
    for (int i = 0; 0 != common_providers && i < publish->count; i++) {
        const int reader = program->readers.data[publish->first_index + i].local_rank;

        common_providers &= atomic_load_explicit(
            cartneigh_shm_slab_get_providers(slab, slab->own_mapping.memory, reader),
            memory_order_relaxed);
    }
    return 0 != common_providers;
}

cartneigh_slot_flags_t cartneigh_alias_select_flags(const cartneigh_chunk_t *chunk,
                                                    const cartneigh_exec_context_t *exec,
                                                    const cartneigh_instruction_t *open)
{
    if (CARTNEIGH_ROLE_REPLY == open->role && 0 != chunk->alias.reply_target) {
        return CARTNEIGH_SLOT_IS_REPLY;
    }
    if (!is_alias_profitable(chunk, open)) {
        return 0;
    }
    const opal_common_nodemem_provider_t provider
        = opal_common_nodemem_get_provider(cartneigh_alias_get_address(chunk, open), open->bytes);

    return (
        cartneigh_slot_flags_t) (provider
                                 | (can_readers_map(chunk->program, exec->shm->slab, open, provider)
                                        ? CARTNEIGH_SLOT_IS_ALIAS
                                        : 0));
}

/** Locate the publication of `open` in the user's buffer, and say so in its slot. */
static void bind_user_buffer(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                             const cartneigh_instruction_t *open)
{
    /* In an allreduce, the output has the offsets of the vector. */
    const uintptr_t output = chunk->spaces[CARTNEIGH_DENSE_SPACE_OUTPUT];
    const bool maps_reply = CARTNEIGH_ROLE_REQUEST == open->role
                            && (chunk->alias.flags & CARTNEIGH_SLOT_PROVIDER_MASK)
                                   == opal_common_nodemem_get_provider(
                                       (const char *) output + open->location.offset, open->bytes);

    cartneigh_chunk_bind_location(chunk, open, cartneigh_alias_get_address(chunk, open));
    *(alias_record_t *) chunk->alias.slot_data
        = (alias_record_t) {chunk->spaces[open->location.space], maps_reply ? output : 0,
                            open->location.offset + (ptrdiff_t) open->bytes};
    chunk->alias.reply_source = output;
    chunk->alias.has_readers |= needs_reader_wait(chunk, open);
    exec->counts[CARTNEIGH_DENSE_MAPPED_BYTES] += (1U + maps_reply) * open->bytes;
}

bool cartneigh_alias_bind_open(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                               const cartneigh_instruction_t *open, char *data)
{
    cartneigh_alias_state_t *alias = &chunk->alias;

    alias->slot_data = data;
    if (CARTNEIGH_SLOT_IS_REPLY == alias->flags) {
        chunk->spaces[open->location.space] = alias->reply_target;
        if (alias->is_reply_mapped
            && !cartneigh_shm_control_begin_peer_write(exec->shm, 1 - exec->local_rank)) {
            cartneigh_p2p_set_error(&chunk->sends, OMPI_ERROR);
            return false;
        }
    } else if (0 != (alias->flags & CARTNEIGH_SLOT_IS_ALIAS)) {
        bind_user_buffer(chunk, exec, open);
    } else {
        cartneigh_chunk_bind_location(chunk, open, data);
        if (CARTNEIGH_ROLE_REQUEST == open->role) {
            alias->reply_source = chunk->spaces[open->location.space];
        }
        if (0 == alias->flags && is_alias_profitable(chunk, open)) {
            exec->counts[CARTNEIGH_DENSE_UNMAPPED_BYTES] += open->bytes;
        }
    }
    return true;
}

/** @return The writer of `fetch`; NULL if allocation fails. */
static opal_common_nodemem_peer_t *get_writer(const cartneigh_chunk_t *chunk,
                                              const cartneigh_exec_context_t *exec,
                                              const cartneigh_instruction_t *fetch)
{
    cartneigh_slab_mapping_t *writer = &exec->shm->slab->mappings[fetch->peer];

    if (NULL == writer->peer) {
        writer->peer = opal_common_nodemem_get_peer(
            cartneigh_comm_get_proc(chunk->sends.comm, exec->local_ranks[fetch->peer]));
    }
    return writer->peer;
}

/** Tell the writer of `fetch` if this rank can map its buffers through `provider`. */
static void announce_provider(const cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                              const cartneigh_instruction_t *fetch,
                              opal_common_nodemem_provider_t provider)
{
    const cartneigh_shm_slab_t *slab = exec->shm->slab;
    opal_common_nodemem_peer_t *writer = get_writer(chunk, exec, fetch);

    if (NULL != writer && opal_common_nodemem_can_map(writer, provider)) {
        atomic_fetch_or_explicit(cartneigh_shm_slab_get_providers(
                                     slab, slab->mappings[fetch->peer].memory, exec->local_rank),
                                 provider, memory_order_relaxed);
    }
}

/**
 * Map `bytes` at the offset of `fetch` from the writer's `origin`.
 *
 * @return The origin in this process. A failure sets the error of `chunk`.
 */
static uintptr_t map_origin(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                            const cartneigh_instruction_t *fetch, uintptr_t origin, size_t bytes)
{
    const uintptr_t offset = (uintptr_t) fetch->location.offset;
    void **handle = &chunk->alias.map_handles[chunk->alias.map_handle_count];
    const char *data
        = opal_common_nodemem_map(get_writer(chunk, exec, fetch), origin + offset, bytes, handle);

    cartneigh_p2p_set_error(&chunk->sends, NULL == data ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS);
    chunk->alias.map_handle_count += NULL != *handle;
    return (uintptr_t) data - offset;
}

bool cartneigh_alias_bind_fetch(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                                const cartneigh_instruction_t *fetch, cartneigh_slot_flags_t flags,
                                size_t bytes)
{
    cartneigh_alias_state_t *alias = &chunk->alias;
    uintptr_t *origin = &chunk->spaces[fetch->location.space];

    if (CARTNEIGH_SLOT_IS_REPLY == flags) {
        *origin = alias->reply_source;
    } else if (0 != (flags & CARTNEIGH_SLOT_IS_ALIAS)) {
        const alias_record_t record = *(const alias_record_t *) *origin;

        *origin = map_origin(chunk, exec, fetch, record.publication, bytes);
        /* If the ranks' counts differ by mistake, a reply must not overrun the output. */
        alias->is_reply_mapped
            = 0 != record.reply && fetch->location.offset + (ptrdiff_t) bytes == record.end;
        alias->reply_target
            = alias->is_reply_mapped ? map_origin(chunk, exec, fetch, record.reply, bytes) : 0;
    } else {
        if (0 != flags) {
            announce_provider(chunk, exec, fetch, (opal_common_nodemem_provider_t) flags);
        }
        alias->reply_target = CARTNEIGH_ROLE_REQUEST == fetch->role ? *origin : 0;
    }
    return OMPI_SUCCESS == chunk->sends.error;
}

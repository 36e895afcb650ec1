/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Locates publications outside the writer's shared buffers, where cartneigh_aliasing.h
 * allows.
 *
 * A publication aliases the user's buffer if all its readers can map that. They learn from the
 * first publications, which are still copies, which provider they need, and then announce whether
 * they have it. The slot of an alias holds the buffer's address.
 */

#ifndef CARTNEIGH_PUBLICATION_ALIAS_H
#define CARTNEIGH_PUBLICATION_ALIAS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_chunk.h"

/** @return The address in the user's buffer of the publication of `open`, which has an alias. */
char *cartneigh_alias_get_address(const cartneigh_chunk_t *chunk,
                                  const cartneigh_instruction_t *open);

/** @return The flags for the publication of `open`, in a call with shared memory. */
cartneigh_slot_flags_t cartneigh_alias_select_flags(const cartneigh_chunk_t *chunk,
                                                    const cartneigh_exec_context_t *exec,
                                                    const cartneigh_instruction_t *open);

/**
 * Bind the space of `open`, whose slot is open, according to `chunk->alias.flags`.
 *
 * @param data  From cartneigh_shm_control_open_slot(), for 0 bytes if the flags say that the data
 *              are elsewhere; not NULL.
 * @return false if the reader of a reply has failed, which sets the error of `chunk`.
 */
bool cartneigh_alias_bind_open(cartneigh_chunk_t *chunk, cartneigh_exec_context_t *exec,
                               const cartneigh_instruction_t *open, char *data);

/**
 * Rebind the space of `fetch`, which has the origin in its slot, according to that slot's `flags`.
 *
 * @param bytes  The bytes that the chunk will read.
 * @return false if the writer's buffer cannot be mapped, which sets the error of `chunk`.
 */
bool cartneigh_alias_bind_fetch(cartneigh_chunk_t *chunk, const cartneigh_exec_context_t *exec,
                                const cartneigh_instruction_t *fetch, cartneigh_slot_flags_t flags,
                                size_t bytes);

/** End the use of the other ranks' buffers in `chunk`. */
static inline void cartneigh_alias_unmap_all(cartneigh_chunk_t *chunk)
{
    while (chunk->alias.map_handle_count > 0) {
        opal_common_nodemem_unmap(chunk->alias.map_handles[--chunk->alias.map_handle_count]);
    }
}

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Packs and unpacks whole bundles between the user's buffers and messages, in the encoding of
 * cartneigh_wire_format.h.
 *
 * Each `buffer` must be bound, and `bundle_index` indexes `buffer->bundles`. No function here takes
 * ownership of an argument.
 */

#ifndef CARTNEIGH_BUNDLE_PACK_H
#define CARTNEIGH_BUNDLE_PACK_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_user_buffer.h"

/** @return The size in bytes of bundle `bundle_index` in a message, including its prefix. */
static inline size_t cartneigh_bundle_get_packed_size(const cartneigh_user_buffer_t *buffer,
                                                      int bundle_index)
{
    return buffer->bundles[bundle_index].prefix_bytes + buffer->bundles[bundle_index].bytes;
}

/**
 * Write the prefix of bundle `bundle_index`, its header and any block lengths, to `destination`.
 *
 * @return The address after the prefix.
 */
static inline char *cartneigh_bundle_pack_prefix(const cartneigh_user_buffer_t *buffer,
                                                 int bundle_index, char *destination)
{
    const cartneigh_bundle_layout_t *layout = &buffer->bundles[bundle_index];
    if (layout->prefix_bytes > CARTNEIGH_WORD_SIZE) {
        memcpy(destination + CARTNEIGH_WORD_SIZE, &buffer->lengths[layout->first_edge],
               layout->prefix_bytes - CARTNEIGH_WORD_SIZE);
    }
    cartneigh_word_store(destination, layout->header);
    return destination + layout->prefix_bytes;
}

/** @return Whether the encoded bundle at `source` fills each block of `bundle_index` exactly. */
static inline bool cartneigh_bundle_matches_layout(const cartneigh_user_buffer_t *buffer,
                                                   int bundle_index, const char *source)
{
    const cartneigh_bundle_layout_t *layout = &buffer->bundles[bundle_index];
    return cartneigh_word_load(source) == layout->header
           && (CARTNEIGH_WORD_SIZE == layout->prefix_bytes
               || 0
                      == memcmp(source + CARTNEIGH_WORD_SIZE, &buffer->lengths[layout->first_edge],
                                layout->prefix_bytes - CARTNEIGH_WORD_SIZE));
}

/**
 * Position `iterator` at the data of bundle `bundle_index`. It is valid until `buffer` is rebound.
 */
static inline void cartneigh_bundle_init_iterator(const cartneigh_user_buffer_t *buffer,
                                                  int bundle_index, cartneigh_iterator_t *iterator)
{
    cartneigh_iterator_init(iterator, buffer->base,
                            &buffer->regions[buffer->bundles[bundle_index].first_edge]);
}

/**
 * Write the prefix and the data of bundle `bundle_index`.
 *
 * @param destination Has a capacity of cartneigh_bundle_get_packed_size() bytes.
 * @return The address after the bundle.
 */
char *cartneigh_bundle_pack(const cartneigh_user_buffer_t *buffer, int bundle_index,
                            char *destination);

/*
 * The functions below return false on truncation. A receive block that is too short then holds the
 * bytes that fit. With `requires_exact_size`, any other size counts as truncation, and the blocks
 * may be left unwritten.
 */

/**
 * Unpack an encoded bundle into the blocks of bundle `bundle_index`.
 *
 * @param source A bundle with CARTNEIGH_PROTOCOL_INLINE or CARTNEIGH_PROTOCOL_INLINE_VARIED.
 */
bool cartneigh_bundle_unpack(const cartneigh_user_buffer_t *buffer, int bundle_index,
                             const char *source);

/**
 * In an allgather, copy the first block of bundle `bundle_index` to its other blocks.
 *
 * @param bytes The bytes to copy; limited to the size of the first block.
 */
bool cartneigh_bundle_replicate(const cartneigh_user_buffer_t *buffer, int bundle_index,
                                size_t bytes);

/**
 * Copy bundle `source_index` of the send buffer `source` to bundle `destination_index` of the
 * receive buffer `destination`.
 */
bool cartneigh_bundle_copy(const cartneigh_user_buffer_t *destination, int destination_index,
                           const cartneigh_user_buffer_t *source, int source_index);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_bundle_pack.h"

char *cartneigh_bundle_pack(const cartneigh_user_buffer_t *buffer, int bundle_index,
                            char *destination)
{
    const cartneigh_bundle_layout_t *layout = &buffer->bundles[bundle_index];
    destination = cartneigh_bundle_pack_prefix(buffer, bundle_index, destination);
    if (!layout->is_contiguous) {
        cartneigh_iterator_t iterator;
        cartneigh_bundle_init_iterator(buffer, bundle_index, &iterator);
        cartneigh_iterator_pack(&iterator, destination, layout->bytes);
        return destination + layout->bytes;
    }
    const cartneigh_region_t *region = &buffer->regions[layout->first_edge],
                             *end = region + layout->region_count;
    for (char *base = buffer->base; region < end; destination += region->bytes, region++) {
        cartneigh_copy(destination, base + region->offset, region->bytes);
    }
    return destination;
}

/** Copy up to `bytes` from `source` to `destination`. @return false on truncation. */
static inline bool copy_block(char *destination_base, const cartneigh_region_t *destination,
                              char *source_base, const cartneigh_region_t *source, size_t bytes)
{
    const size_t copy_bytes = bytes < destination->bytes ? bytes : destination->bytes;
    if (CARTNEIGH_LAYOUT_CONTIGUOUS == destination->layout
        && CARTNEIGH_LAYOUT_CONTIGUOUS == source->layout) {
        cartneigh_copy(destination_base + destination->offset, source_base + source->offset,
                       copy_bytes);
    } else {
        cartneigh_region_copy(destination_base, destination, source_base, source, copy_bytes);
    }
    return copy_bytes == bytes;
}

/**
 * Copy `bytes`, which are `width` to 2 * `width`, from `source` to the contiguous blocks from
 * `*index` on, up to the first that is too short. `width` must be a constant.
 */
static inline __opal_attribute_always_inline__ void
replicate_short_block(char *base, const cartneigh_region_t *blocks, int *index, int block_count,
                      const char *source, size_t bytes, size_t width)
{
    char ends[2][16];

    memcpy(ends[0], source, width);
    memcpy(ends[1], source + bytes - width, width);
    for (; *index < block_count && blocks[*index].bytes >= bytes; ++*index) {
        char *destination = base + blocks[*index].offset;

        memcpy(destination, ends[0], width);
        memcpy(destination + bytes - width, ends[1], width);
    }
}

/**
 * Copy the same `bytes` of `source` to each block of bundle `bundle_index`, starting at block
 * `first_block`.
 *
 * @return false on truncation.
 */
static bool copy_to_blocks(const cartneigh_user_buffer_t *buffer, int bundle_index, int first_block,
                           char *source_base, const cartneigh_region_t *source, size_t bytes)
{
    const cartneigh_region_t *blocks = &buffer->blocks[buffer->bundles[bundle_index].first_edge];
    const cartneigh_region_t source_copy = *source;
    const int block_count = buffer->neighbors->bundles[bundle_index].edge_count;
    char *base = buffer->base;
    bool fits = true;
    if (buffer->requires_exact_size && bytes != blocks[0].bytes) {
        return false;
    }
    int i = first_block;
    if (bytes >= 4 && bytes <= 32 && buffer->bundles[bundle_index].is_contiguous
        && CARTNEIGH_LAYOUT_CONTIGUOUS == source->layout) {
        const char *data = source_base + source->offset;

        if (bytes >= 16) {
            replicate_short_block(base, blocks, &i, block_count, data, bytes, 16);
        } else if (bytes >= 8) {
            replicate_short_block(base, blocks, &i, block_count, data, bytes, 8);
        } else {
            replicate_short_block(base, blocks, &i, block_count, data, bytes, 4);
        }
    }
    for (; i < block_count; i++) {
        fits &= copy_block(base, &blocks[i], source_base, &source_copy, bytes);
    }
    return fits;
}

/**
 * Unpack a bundle whose block lengths differ from those of the receive buffer.
 *
 * @return false on truncation.
 */
static bool unpack_mismatched_bundle(const cartneigh_user_buffer_t *buffer, int bundle_index,
                                     const char *source)
{
    const cartneigh_region_t *blocks = &buffer->blocks[buffer->bundles[bundle_index].first_edge];
    const size_t block_count = (size_t) buffer->neighbors->bundles[bundle_index].edge_count;
    const uint32_t header = cartneigh_word_load(source);
    const bool is_varied
        = CARTNEIGH_PROTOCOL_INLINE_VARIED == cartneigh_header_get_protocol(header);
    const char *lengths = source + CARTNEIGH_WORD_SIZE;
    cartneigh_region_t data
        = {.offset = is_varied ? (ptrdiff_t) (block_count * CARTNEIGH_WORD_SIZE) : 0};
    bool fits = true;

    for (size_t i = 0; i < block_count; i++, data.offset += (ptrdiff_t) data.bytes) {
        data.bytes = is_varied ? cartneigh_word_load(lengths + i * CARTNEIGH_WORD_SIZE)
                               : (cartneigh_header_get_bundle_size(header) - CARTNEIGH_WORD_SIZE)
                                     / block_count;
        fits &= copy_block(buffer->base, &blocks[i], (char *) lengths, &data, data.bytes);
    }
    return fits;
}

bool cartneigh_bundle_unpack(const cartneigh_user_buffer_t *buffer, int bundle_index,
                             const char *source)
{
    const cartneigh_bundle_layout_t *layout = &buffer->bundles[bundle_index];
    if (CARTNEIGH_NEIGHBOR_ALLGATHER == buffer->kind) {
        const cartneigh_region_t data
            = {.offset = CARTNEIGH_WORD_SIZE,
               .bytes = cartneigh_header_get_bundle_size(cartneigh_word_load(source))
                        - CARTNEIGH_WORD_SIZE};
        return copy_to_blocks(buffer, bundle_index, 0, (char *) source, &data, data.bytes);
    }
    if (!cartneigh_bundle_matches_layout(buffer, bundle_index, source)) {
        return !buffer->requires_exact_size
               && unpack_mismatched_bundle(buffer, bundle_index, source);
    }
    source += layout->prefix_bytes;
    if (!layout->is_contiguous) {
        cartneigh_iterator_t iterator;
        cartneigh_bundle_init_iterator(buffer, bundle_index, &iterator);
        cartneigh_iterator_unpack(&iterator, source, layout->bytes);
        return true;
    }
    const cartneigh_region_t *region = &buffer->regions[layout->first_edge],
                             *end = region + layout->region_count;
    for (char *base = buffer->base; region < end; source += region->bytes, region++) {
        cartneigh_copy(base + region->offset, source, region->bytes);
    }
    return true;
}

bool cartneigh_bundle_replicate(const cartneigh_user_buffer_t *buffer, int bundle_index,
                                size_t bytes)
{
    const cartneigh_region_t *first_block
        = &buffer->blocks[buffer->bundles[bundle_index].first_edge];
    return copy_to_blocks(buffer, bundle_index, 1, buffer->base, first_block,
                          bytes < first_block->bytes ? bytes : first_block->bytes);
}

/** @return Whether both bundles have contiguous blocks of the same lengths. */
static bool have_same_contiguous_layout(const cartneigh_user_buffer_t *destination,
                                        const cartneigh_bundle_layout_t *destination_layout,
                                        const cartneigh_user_buffer_t *source,
                                        const cartneigh_bundle_layout_t *source_layout)
{
    return destination_layout->is_contiguous && source_layout->is_contiguous
           && destination_layout->header == source_layout->header
           && UINT32_MAX != source_layout->header
           && destination_layout->prefix_bytes == source_layout->prefix_bytes
           && (CARTNEIGH_WORD_SIZE == source_layout->prefix_bytes
               || 0
                      == memcmp(&destination->lengths[destination_layout->first_edge],
                                &source->lengths[source_layout->first_edge],
                                source_layout->prefix_bytes - CARTNEIGH_WORD_SIZE));
}

bool cartneigh_bundle_copy(const cartneigh_user_buffer_t *destination, int destination_index,
                           const cartneigh_user_buffer_t *source, int source_index)
{
    const cartneigh_bundle_layout_t *destination_layout = &destination->bundles[destination_index],
                                    *source_layout = &source->bundles[source_index];
    const cartneigh_region_t *blocks = &source->blocks[source_layout->first_edge];
    if (CARTNEIGH_NEIGHBOR_ALLGATHER == destination->kind) {
        return copy_to_blocks(destination, destination_index, 0, source->base, blocks,
                              blocks->bytes);
    }
    if (have_same_contiguous_layout(destination, destination_layout, source, source_layout)) {
        const cartneigh_region_t *destination_region
            = &destination->regions[destination_layout->first_edge],
            *source_region = &source->regions[source_layout->first_edge];
        for (size_t remaining_bytes = source_layout->bytes, destination_offset = 0,
                    source_offset = 0;
             remaining_bytes > 0;) {
            const size_t destination_remaining = destination_region->bytes - destination_offset,
                         source_remaining = source_region->bytes - source_offset;
            const size_t copy_bytes = destination_remaining < source_remaining
                                          ? destination_remaining
                                          : source_remaining;
            cartneigh_copy(destination->base + destination_region->offset + destination_offset,
                           source->base + source_region->offset + source_offset, copy_bytes);
            remaining_bytes -= copy_bytes;
            destination_offset
                = copy_bytes == destination_remaining ? 0 : destination_offset + copy_bytes;
            source_offset = copy_bytes == source_remaining ? 0 : source_offset + copy_bytes;
            destination_region += copy_bytes == destination_remaining;
            source_region += copy_bytes == source_remaining;
        }
        return true;
    }
    const int source_block_count = source->neighbors->bundles[source_index].edge_count;
    const int destination_block_count
        = destination->neighbors->bundles[destination_index].edge_count;
    bool fits = true;
    for (int i = 0; i < source_block_count && i < destination_block_count; i++) {
        fits &= copy_block(destination->base,
                           &destination->blocks[destination_layout->first_edge + i], source->base,
                           &blocks[i], blocks[i].bytes)
                && (!destination->requires_exact_size
                    || blocks[i].bytes
                           == destination->blocks[destination_layout->first_edge + i].bytes);
    }
    return fits;
}

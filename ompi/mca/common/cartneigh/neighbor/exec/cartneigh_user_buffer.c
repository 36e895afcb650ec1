/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_user_buffer.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"

#include <assert.h>

/* The sender of a block up to this size does not wait for its receiver on stock either. */
enum { MAX_EAGER_BLOCK_BYTES = 4096 };

/** The private copies of a call's argument arrays, each with `degree` elements. */
typedef struct {
    ptrdiff_t *offsets;
    ompi_datatype_t **types;
    char *counts, *displacements;
} argument_arrays_t;

static argument_arrays_t get_argument_arrays(const cartneigh_user_buffer_t *buffer)
{
    const size_t degree = (size_t) buffer->neighbors->degree;
    argument_arrays_t arrays = {.offsets = buffer->argument_arrays};
    arrays.types = (ompi_datatype_t **) (arrays.offsets + degree);
    arrays.counts = (char *) (arrays.types + degree);
    arrays.displacements = arrays.counts + degree * CARTNEIGH_COUNT_ARRAY_ELEMENT_BYTES;
    return arrays;
}

int cartneigh_user_buffer_init(cartneigh_user_buffer_t *buffer,
                               const cartneigh_adjacency_list_t *neighbors,
                               cartneigh_neighbor_kind_t kind, bool has_single_block)
{
    const size_t edge_count = (size_t) neighbors->edge_count,
                 bundle_count = (size_t) neighbors->bundle_count;
    const size_t array_bytes
        = (size_t) neighbors->degree
          * (sizeof(ptrdiff_t) + sizeof(void *) + 2 * CARTNEIGH_COUNT_ARRAY_ELEMENT_BYTES);
    *buffer = (cartneigh_user_buffer_t) {
        .neighbors = neighbors, .kind = kind, .has_single_block = has_single_block};
    buffer->bundles = malloc(
        bundle_count * sizeof(cartneigh_bundle_layout_t) + array_bytes
        + edge_count * (2 * sizeof(cartneigh_region_t) + sizeof(uint32_t) + sizeof(int)) + 1);
    if (NULL == buffer->bundles) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    buffer->regions = (cartneigh_region_t *) (buffer->bundles + bundle_count);
    buffer->blocks = buffer->regions + edge_count;
    buffer->argument_arrays = buffer->blocks + edge_count;
    buffer->lengths = (uint32_t *) ((char *) buffer->argument_arrays + array_bytes);
    buffer->described_edges = (int *) (buffer->lengths + edge_count);
    buffer->described_edge_count
        = has_single_block ? neighbors->bundle_count : neighbors->edge_count;
    for (int i = 0; i < buffer->described_edge_count; i++) {
        buffer->described_edges[i] = has_single_block ? neighbors->bundles[i].first_edge : i;
    }
    return OMPI_SUCCESS;
}

void cartneigh_user_buffer_fini(cartneigh_user_buffer_t *buffer)
{
    cartneigh_user_buffer_unbind(buffer);
    free(buffer->bundles);
}

static int count_types(const cartneigh_user_buffer_t *buffer)
{
    return NULL != buffer->arguments.types ? buffer->neighbors->edge_count
                                           : buffer->neighbors->edge_count > 0;
}

static ompi_datatype_t *get_edge_type(const cartneigh_user_buffer_t *buffer, int edge)
{
    return NULL != buffer->arguments.types
               ? buffer->arguments.types[buffer->neighbors->block_indices[edge]]
               : buffer->arguments.type;
}

void cartneigh_user_buffer_unbind(cartneigh_user_buffer_t *buffer)
{
    for (int i = 0; buffer->has_retained_types && i < count_types(buffer); i++) {
        ompi_datatype_t *type = get_edge_type(buffer, i);
        OMPI_DATATYPE_RELEASE(type);
    }
    buffer->has_retained_types = buffer->is_reusable = false;
}

static void *copy_array(void *copy, const void *array, size_t bytes)
{
    return NULL == array ? NULL : memcpy(copy, array, bytes);
}

static void retain_arguments(cartneigh_user_buffer_t *buffer,
                             const cartneigh_neighbor_arguments_t *arguments)
{
    const size_t degree = (size_t) buffer->neighbors->degree;

    const argument_arrays_t arrays = get_argument_arrays(buffer);
    buffer->arguments = (cartneigh_neighbor_arguments_t) {
        .count = arguments->count,
        .counts = cartneigh_count_array_copy(arrays.counts, arguments->counts, degree),
        .displacements
        = cartneigh_count_array_copy(arrays.displacements, arguments->displacements, degree),
        .offsets = copy_array(arrays.offsets, arguments->offsets, degree * sizeof(ptrdiff_t)),
        .is_host_memory = arguments->is_host_memory,
        .type = arguments->type,
        .types = copy_array((void *) arrays.types, (const void *) arguments->types,
                            degree * sizeof(void *))};

    /* A datatype's attributes are deleted when its last reference is released, so one with
     * attributes must not stay cached after the call. */
    buffer->is_reusable = degree > 0 || !cartneigh_count_array_exists(arguments->counts);
    for (int i = 0; i < count_types(buffer); i++) {
        ompi_datatype_t *type = get_edge_type(buffer, i);
        if (!ompi_datatype_is_predefined(type)) {
            OBJ_RETAIN(type);
            buffer->has_retained_types = true;
            buffer->is_reusable &= !cartneigh_datatype_has_attributes(type);
        }
    }
}

static inline __opal_attribute_always_inline__ cartneigh_region_t
describe_block(const cartneigh_user_buffer_t *buffer, int edge, bool is_on_device)
{
    const cartneigh_neighbor_arguments_t *arguments = &buffer->arguments;
    const int i = buffer->has_single_block ? 0 : buffer->neighbors->block_indices[edge];
    ompi_datatype_t *type = get_edge_type(buffer, edge);
    const ptrdiff_t extent = cartneigh_datatype_get_extent(type);
    if (!cartneigh_count_array_exists(arguments->counts)) {
        return cartneigh_region_make((ptrdiff_t) i * arguments->count * extent, arguments->count,
                                     type, is_on_device);
    }
    assert(NULL != arguments->offsets || cartneigh_count_array_exists(arguments->displacements));
    return cartneigh_region_make(
        NULL != arguments->offsets ? arguments->offsets[i]
                                   : cartneigh_count_array_get(arguments->displacements, i)
                                         * (NULL != arguments->types ? 1 : extent),
        cartneigh_count_array_get(arguments->counts, i), type, is_on_device);
}

/** Add `block` to `layout` and its `regions`, coalescing it with an adjacent contiguous region. */
static void append_region(cartneigh_bundle_layout_t *layout, cartneigh_region_t *regions,
                          const cartneigh_region_t *block)
{
    cartneigh_region_t *last = layout->region_count > 0 ? &regions[layout->region_count - 1] : NULL;
    layout->bytes += block->bytes;
    if (NULL != last && CARTNEIGH_LAYOUT_CONTIGUOUS == last->layout
        && CARTNEIGH_LAYOUT_CONTIGUOUS == block->layout
        && last->offset + (ptrdiff_t) last->bytes == block->offset) {
        last->bytes += block->bytes;
    } else if (block->bytes > 0) {
        regions[layout->region_count++] = *block;
    }
}

static cartneigh_bundle_layout_t bind_bundle(cartneigh_user_buffer_t *buffer,
                                             const cartneigh_bundle_t *bundle)
{
    const int block_count = cartneigh_bundle_count_blocks(bundle, buffer->kind);
    cartneigh_bundle_layout_t layout = {.first_edge = bundle->first_edge, .is_contiguous = true};
    cartneigh_region_t *blocks = &buffer->blocks[bundle->first_edge];
    bool is_varied = false, has_long_block = false;

    for (int i = 0; i < (buffer->has_single_block ? 1 : bundle->edge_count); i++) {
        buffer->lengths[bundle->first_edge + i] = (uint32_t) blocks[i].bytes;
        layout.is_contiguous &= CARTNEIGH_LAYOUT_CONTIGUOUS == blocks[i].layout;
        layout.is_opaque |= CARTNEIGH_LAYOUT_OPAQUE == blocks[i].layout;
        if (i < block_count) {
            is_varied |= blocks[i].bytes != blocks[0].bytes;
            has_long_block |= blocks[i].bytes > MAX_EAGER_BLOCK_BYTES;
            append_region(&layout, &buffer->regions[bundle->first_edge], &blocks[i]);
        }
    }
    layout.prefix_bytes = CARTNEIGH_WORD_SIZE * (1 + (uint32_t) (is_varied ? block_count : 0));
    const size_t body_size = layout.prefix_bytes - CARTNEIGH_WORD_SIZE + layout.bytes;
    layout.header = body_size > CARTNEIGH_MAX_BUNDLE_SIZE
                        ? UINT32_MAX
                        : cartneigh_header_encode(is_varied ? CARTNEIGH_PROTOCOL_INLINE_VARIED
                                                            : CARTNEIGH_PROTOCOL_INLINE,
                                                  body_size);
    if (bundle->is_local && layout.bytes >= cartneigh_get_min_mapped_bytes(buffer->mapping_cost)
        && has_long_block && UINT32_MAX != layout.header) {
        layout.runs = cartneigh_list_row_runs(NULL, &buffer->regions[bundle->first_edge],
                                              layout.bytes, NULL);
    }
    return layout;
}

static void bind_bundles(cartneigh_user_buffer_t *buffer)
{
    for (int bundle_index = 0; bundle_index < buffer->neighbors->bundle_count; bundle_index++) {
        buffer->bundles[bundle_index]
            = bind_bundle(buffer, &buffer->neighbors->bundles[bundle_index]);
    }
}

void cartneigh_user_buffer_rebind(cartneigh_user_buffer_t *buffer,
                                  const cartneigh_neighbor_arguments_t *arguments)
{
    cartneigh_user_buffer_unbind(buffer);
    retain_arguments(buffer, arguments);
    for (int i = 0; i < buffer->described_edge_count; i++) {
        const int edge = buffer->described_edges[i];
        buffer->blocks[edge] = describe_block(buffer, edge, false);
    }
    bind_bundles(buffer);
}

size_t cartneigh_user_buffer_bind_packed(cartneigh_user_buffer_t *buffer,
                                         const cartneigh_user_buffer_t *original, int rank,
                                         size_t max_block_bytes)
{
    size_t total_bytes = 0;

    cartneigh_user_buffer_unbind(buffer);
    buffer->arguments = (cartneigh_neighbor_arguments_t) {.type = MPI_BYTE};
    assert(buffer->neighbors->edge_count == buffer->neighbors->bundle_count);
    for (int edge = 0; edge < buffer->neighbors->edge_count; edge++) {
        const size_t bytes = original->blocks[edge].bytes;
        const bool is_copied
            = bytes <= max_block_bytes && rank != buffer->neighbors->bundles[edge].peer;
        buffer->blocks[edge] = cartneigh_region_make(
            (ptrdiff_t) total_bytes, is_copied ? (cartneigh_count_t) bytes : 0, MPI_BYTE, false);
        total_bytes += buffer->blocks[edge].bytes;
    }
    bind_bundles(buffer);
    return total_bytes;
}

/** @return The address of the first byte of data of the first element of `block`. */
static uintptr_t get_data_address(const cartneigh_user_buffer_t *buffer,
                                  const cartneigh_region_t *block)
{
    return (uintptr_t) cartneigh_block_get_address(buffer, block)
           + (uintptr_t) cartneigh_datatype_get_true_lb(block->type);
}

/** An insertion sort, which takes linear time if the order is that of the previous call. */
static void sort_edges_by_address(cartneigh_user_buffer_t *buffer)
{
    int *edges = buffer->described_edges;
    for (int i = 1; i < buffer->described_edge_count; i++) {
        const int edge = edges[i];
        const uintptr_t address = get_data_address(buffer, &buffer->blocks[edge]);
        int index = i;
        for (; index > 0 && get_data_address(buffer, &buffer->blocks[edges[index - 1]]) > address;
             index--) {
            edges[index] = edges[index - 1];
        }
        edges[index] = edge;
    }
}

/** @return Whether the bounds of `type` start at its origin and enclose its data. */
static bool has_array_bounds(const ompi_datatype_t *type)
{
    return 0 == cartneigh_datatype_get_lb(type) && cartneigh_datatype_get_true_lb(type) >= 0
           && cartneigh_datatype_get_true_ub(type) <= cartneigh_datatype_get_extent(type);
}

/**
 * @param previous  A nonempty block that does not start after the nonempty `block`.
 * @return Whether the two are known to be in the same kind of memory. Adjacent pages need not be,
 *         and neither need the gaps of a datatype.
 */
static bool has_same_memory(const cartneigh_user_buffer_t *buffer,
                            const cartneigh_region_t *previous, const cartneigh_region_t *block)
{
    enum { MIN_PAGE_BYTES = 4096 };
    const bool is_contiguous
        = cartneigh_datatype_is_contiguous(previous->type, (size_t) previous->count);
    const uintptr_t last_address
        = get_data_address(buffer, previous) + (is_contiguous ? previous->bytes - 1 : 0);
    if (get_data_address(buffer, block) / MIN_PAGE_BYTES <= last_address / MIN_PAGE_BYTES) {
        return true;
    }
    const char *array = cartneigh_block_get_address(buffer, block);
    return MPI_BOTTOM != array && cartneigh_block_get_address(buffer, previous) == array
           && cartneigh_datatype_get_extent(previous->type)
                  == cartneigh_datatype_get_extent(block->type)
           && has_array_bounds(previous->type) && has_array_bounds(block->type);
}

void cartneigh_user_buffer_classify_memory(cartneigh_user_buffer_t *buffer)
{
    const bool is_scattered = NULL != buffer->arguments.types || MPI_BOTTOM == buffer->base;
    const cartneigh_region_t *previous = NULL;
    bool has_changed = false;

    if (is_scattered) {
        sort_edges_by_address(buffer);
    }
    for (int i = 0; i < buffer->described_edge_count; i++) {
        const int edge = buffer->described_edges[i];
        cartneigh_region_t *block = &buffer->blocks[edge];
        if (0 == block->bytes) {
            continue;
        }
        const bool is_on_device
            = NULL != previous && (!is_scattered || has_same_memory(buffer, previous, block))
                  ? previous->is_on_device
                  : cartneigh_is_device_address((const void *) get_data_address(buffer, block));
        if (is_on_device != block->is_on_device) {
            *block = describe_block(buffer, edge, is_on_device);
            has_changed = true;
        }
        previous = block;
    }
    if (has_changed) {
        bind_bundles(buffer);
    }
}

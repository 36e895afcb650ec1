/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Maps a call's send or receive buffer to the bundles of its communicator. The layout is
 * cached, so a call that repeats the previous arguments does not compute it again.
 */

#ifndef CARTNEIGH_USER_BUFFER_H
#define CARTNEIGH_USER_BUFFER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_send_protocol.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_row_runs.h"

/** The send or the receive arguments of a neighbor collective or an exchange. */
typedef struct {
    const void *base;
    cartneigh_count_t count;               /**< of every block, if `counts` is NULL */
    cartneigh_count_array_t counts;        /**< with `displacements`, or else with `offsets` */
    cartneigh_count_array_t displacements; /**< in extents of `type`; in bytes with `types` */
    const ptrdiff_t *offsets;
    ompi_datatype_t *type; /**< of every block, if `types` is NULL */
    ompi_datatype_t *const *types;
    struct ompi_op_t *op; /**< reduces all blocks that are received to the one at `base`; or NULL */
    bool is_host_memory;  /**< `base` is the library's own memory, which needs no driver query */
} cartneigh_neighbor_arguments_t;

/** The layout of one bundle. For an allgather, sizes and regions cover its first block only. */
typedef struct {
    size_t bytes;    /**< of data, without the prefix */
    uint32_t header; /**< its wire header if all its blocks are full; UINT32_MAX if too large */
    uint32_t prefix_bytes; /**< bytes before the data in a message: the header and any lengths */
    int first_edge;        /**< its first index in `blocks`, `regions` and `lengths` */
    int region_count;
    bool is_contiguous, is_opaque; /**< all its blocks are contiguous; some are opaque */
    cartneigh_run_summary_t runs;  /**< none if a peer should not read the bundle in place */
} cartneigh_bundle_layout_t;

typedef struct {
    const cartneigh_adjacency_list_t *neighbors;
    cartneigh_neighbor_kind_t kind;
    bool has_single_block;                 /**< an allgather's send buffer */
    bool requires_exact_size;              /**< a partly filled block counts as truncated */
    cartneigh_mapping_cost_t mapping_cost; /**< of a send buffer; set it before the first binding */
    char *base;
    cartneigh_bundle_layout_t *bundles;
    /* One entry per edge, in the order of `neighbors->block_indices`. */
    cartneigh_region_t *blocks;
    cartneigh_region_t *regions; /**< the nonempty blocks, with adjacent ones coalesced */
    uint32_t *lengths;
    /* The edges whose `blocks` are set: with a single block, each bundle's first. They are sorted
     * by address only where the blocks may be in several allocations. */
    int *described_edges, described_edge_count;

    /* The bound arguments, with private copies of their arrays. The datatypes are retained, so
     * equal handles in a later call denote the same datatypes. */
    cartneigh_neighbor_arguments_t arguments;
    bool has_retained_types, is_reusable; /**< `is_reusable`: the next call may reuse the layout */
    void *argument_arrays;
} cartneigh_user_buffer_t;

/**
 * Initialize an unbound buffer for calls of `kind`.
 *
 * @param neighbors The outgoing or the incoming edges; must outlive `buffer`.
 * @param has_single_block Whether all edges share one block, as in an allgather's send buffer.
 * @return OMPI_SUCCESS or OMPI_ERR_OUT_OF_RESOURCE.
 */
int cartneigh_user_buffer_init(cartneigh_user_buffer_t *buffer,
                               const cartneigh_adjacency_list_t *neighbors,
                               cartneigh_neighbor_kind_t kind, bool has_single_block);

/** Unbind `buffer` and free its arrays. Accepts a zeroed buffer, or one whose init failed. */
void cartneigh_user_buffer_fini(cartneigh_user_buffer_t *buffer);

/** Release the retained datatypes of `buffer`, and invalidate its cached layout. */
void cartneigh_user_buffer_unbind(cartneigh_user_buffer_t *buffer);

/** The slow path of cartneigh_user_buffer_bind(): compute the layout, as for host memory. */
void cartneigh_user_buffer_rebind(cartneigh_user_buffer_t *buffer,
                                  const cartneigh_neighbor_arguments_t *arguments);

/**
 * Bind `buffer` to consecutive packed copies of the blocks of `original`, which has the same edges.
 * The caller sets `buffer->base`.
 *
 * @param rank, max_block_bytes  The block of that peer, and longer blocks, become empty.
 * @return The size of the copies in bytes.
 */
size_t cartneigh_user_buffer_bind_packed(cartneigh_user_buffer_t *buffer,
                                         const cartneigh_user_buffer_t *original, int rank,
                                         size_t max_block_bytes);

/**
 * Find out which blocks of the bound `buffer` are in device memory at `buffer->base`, and update
 * the layout if that has changed. Queries the driver once. If the blocks have byte offsets or are
 * relative to MPI_BOTTOM, they may be in several allocations, and it queries once for each group of
 * blocks that share a page or are subarrays of one array.
 */
void cartneigh_user_buffer_classify_memory(cartneigh_user_buffer_t *buffer);

/**
 * Bind `buffer` to `arguments`, reusing the cached layout if only the base address differs. Copies
 * the arrays and retains the datatypes, so the caller may free them afterwards. Cannot fail.
 */
static inline void cartneigh_user_buffer_bind(cartneigh_user_buffer_t *buffer,
                                              const cartneigh_neighbor_arguments_t *arguments)
{
    const cartneigh_neighbor_arguments_t *previous = &buffer->arguments;
    const size_t degree = (size_t) buffer->neighbors->degree;
    bool is_unchanged = buffer->is_reusable && previous->type == arguments->type
                        && previous->count == arguments->count
                        && previous->is_host_memory == arguments->is_host_memory
                        && (cartneigh_count_array_exists(previous->counts))
                               == (cartneigh_count_array_exists(arguments->counts));
    if (is_unchanged && cartneigh_count_array_exists(arguments->counts)) {
        is_unchanged
            = cartneigh_count_array_is_equal(previous->counts, arguments->counts, degree)
              && (NULL == arguments->offsets
                      ? cartneigh_count_array_is_equal(previous->displacements,
                                                       arguments->displacements, degree)
                      : 0
                            == memcmp(previous->offsets, arguments->offsets,
                                      degree * sizeof(ptrdiff_t)))
              && (NULL == arguments->types
                  || 0 == memcmp(previous->types, arguments->types, degree * sizeof(void *)));
    }
    buffer->base = (char *) arguments->base;
    if (!is_unchanged) {
        cartneigh_user_buffer_rebind(buffer, arguments);
    }
    if (cartneigh_settings.has_device_memory && !arguments->is_host_memory) {
        cartneigh_user_buffer_classify_memory(buffer);
    }
}

/** @return Whether the peer of bundle `bundle_index` should read it in place, if it can. */
static inline bool cartneigh_bundle_is_mappable(const cartneigh_user_buffer_t *buffer,
                                                int bundle_index)
{
    const cartneigh_run_summary_t *runs = &buffer->bundles[bundle_index].runs;

    return runs->run_count > 0
           && OPAL_COMMON_NODEMEM_PROVIDER_NONE
                  != opal_common_nodemem_get_provider(
                      (const void *) ((uintptr_t) buffer->base + (uintptr_t) runs->begin),
                      (size_t) (runs->end - runs->begin));
}

/** @return The address of `block` to pass to the PML, which excludes the true lower bound. */
static inline char *cartneigh_block_get_address(const cartneigh_user_buffer_t *buffer,
                                                const cartneigh_region_t *block)
{
    const bool includes_true_lb = CARTNEIGH_LAYOUT_CONTIGUOUS == block->layout && block->bytes > 0;
    const ptrdiff_t offset
        = block->offset - (includes_true_lb ? cartneigh_datatype_get_true_lb(block->type) : 0);
    return (char *) ((uintptr_t) buffer->base + (uintptr_t) offset);
}

#endif

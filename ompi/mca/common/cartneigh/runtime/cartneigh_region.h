/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Describes a part of a user buffer: its layout, and whether it is device memory. */

#ifndef CARTNEIGH_REGION_H
#define CARTNEIGH_REGION_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_device_memory.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"

typedef enum : uint8_t {
    CARTNEIGH_LAYOUT_CONTIGUOUS, /**< contiguous host memory that starts at `offset` */
    CARTNEIGH_LAYOUT_STRIDED,    /**< `count` elements of `type` at `offset`, in host memory */
    CARTNEIGH_LAYOUT_OPAQUE      /**< as strided, but in device memory or too deeply nested */
} cartneigh_layout_t;

/** A region of a user buffer. `count` and `type` are optional if the layout is contiguous. */
typedef struct {
    ptrdiff_t offset; /**< in bytes, from the buffer's base address */
    size_t bytes;     /**< packed size */
    cartneigh_layout_t layout;
    bool is_on_device; /**< implies CARTNEIGH_LAYOUT_OPAQUE */
    cartneigh_count_t count;
    ompi_datatype_t *type;
} cartneigh_region_t;

enum { CARTNEIGH_MAX_LOOP_DEPTH = 8 };

/** @return The layout of `count` elements of the committed `type` in host memory. */
cartneigh_layout_t cartneigh_get_host_layout(const ompi_datatype_t *type, cartneigh_count_t count);

/**
 * Describe a region of a buffer whose kind of memory is known.
 *
 * @param offset  The byte offset of the first element from the buffer's base address.
 * @param count   The number of elements.
 * @param type    A committed datatype; the caller keeps it alive while the region is in use.
 * @return The region. If it is contiguous and not empty, its offset includes the true lower bound
 *         of `type`.
 */
static inline cartneigh_region_t cartneigh_region_make(ptrdiff_t offset, cartneigh_count_t count,
                                                       ompi_datatype_t *type, bool is_on_device)
{
    cartneigh_region_t region = {.offset = offset,
                                 .bytes = (size_t) count * cartneigh_datatype_get_size(type),
                                 .layout = CARTNEIGH_LAYOUT_CONTIGUOUS,
                                 .count = count,
                                 .type = type};
    if (0 == region.bytes) {
        return region;
    }
    if (is_on_device) {
        region.layout = CARTNEIGH_LAYOUT_OPAQUE;
        region.is_on_device = true;
    } else if (cartneigh_datatype_has_gaps(type)) {
        region.layout = cartneigh_get_host_layout(type, count);
    }
    region.offset
        += CARTNEIGH_LAYOUT_CONTIGUOUS == region.layout ? cartneigh_datatype_get_true_lb(type) : 0;
    return region;
}

/**
 * Query the driver, if there can be device memory. The answer holds only for the current call or
 * request, since the user may then free the memory and get the same address for the other kind.
 *
 * @param base  The buffer's base address, or MPI_BOTTOM.
 * @return Whether the element of `type` at byte `offset` from `base` is in device memory.
 */
static inline bool cartneigh_is_device_element(const void *base, ptrdiff_t offset,
                                               const ompi_datatype_t *type)
{
    return cartneigh_settings.has_device_memory
           && cartneigh_is_device_address((const char *) base + offset
                                          + cartneigh_datatype_get_true_lb(type));
}

/** cartneigh_region_make() for the user buffer at `base`, with one query unless it is empty. */
static inline cartneigh_region_t cartneigh_region_describe(const char *base, ptrdiff_t offset,
                                                           cartneigh_count_t count,
                                                           ompi_datatype_t *type)
{
    return cartneigh_region_make(offset, count, type,
                                 count > 0 && cartneigh_datatype_get_size(type) > 0
                                     && cartneigh_is_device_element(base, offset, type));
}

#endif

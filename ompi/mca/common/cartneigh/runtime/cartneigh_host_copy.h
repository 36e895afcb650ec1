/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Copying of contiguous and of equally spaced ranges of host memory. */

#ifndef CARTNEIGH_HOST_COPY_H
#define CARTNEIGH_HOST_COPY_H

#include "ompi_config.h"

#include "opal/mca/common/nodemem/common_nodemem_copy.h"
#include "opal/prefetch.h"

#include <stddef.h>
#include <string.h>

/** Copy `width` to 2 * `width` bytes as two moves that may overlap. `width` must be a constant. */
static inline __opal_attribute_always_inline__ void
cartneigh_copy_ends(char *destination, const char *source, size_t byte_count, size_t width)
{
    memcpy(destination, source, width);
    memcpy(destination + byte_count - width, source + byte_count - width, width);
}

/**
 * Copy `byte_count` bytes between ranges that do not overlap, inline for up to 32 bytes.
 * `destination` and `source` may be NULL if `byte_count` is 0.
 */
static inline void cartneigh_copy(char *destination, const char *source, size_t byte_count)
{
    if (byte_count > 32) {
        if (byte_count > OPAL_COMMON_NODEMEM_MAX_VECTOR_COPY_SIZE) {
            opal_common_nodemem_copy(destination, source, byte_count);
        } else {
            memcpy(destination, source, byte_count);
        }
    } else if (byte_count >= 16) {
        cartneigh_copy_ends(destination, source, byte_count, 16);
    } else if (byte_count >= 8) {
        cartneigh_copy_ends(destination, source, byte_count, 8);
    } else if (byte_count >= 4) {
        cartneigh_copy_ends(destination, source, byte_count, 4);
    } else if (byte_count >= 2) {
        cartneigh_copy_ends(destination, source, byte_count, 2);
    } else if (1 == byte_count) {
        *destination = *source;
    }
}

/**
 * Copy `row_count` rows of `row_bytes` each, with a loop that is specialized for their width. No
 * byte between two rows is read or written. Source and destination rows must not overlap.
 *
 * @param destination_stride, source_stride  From the start of a row to that of the next, in bytes;
 *                                           may be negative.
 */
void cartneigh_copy_rows(char *destination, ptrdiff_t destination_stride, const char *source,
                         ptrdiff_t source_stride, size_t row_bytes, size_t row_count);

#endif

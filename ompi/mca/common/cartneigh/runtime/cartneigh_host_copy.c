/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_host_copy.h"

#include <stdint.h>

/* Forced inlining specializes each function for a constant `width`. */
#define ALWAYS_INLINE static inline __opal_attribute_always_inline__

enum { VECTOR_BYTES = 16, MAX_INLINE_ROW_BYTES = 256 };

typedef struct {
    char *destination;
    const char *source;
    ptrdiff_t destination_stride, source_stride;
    size_t count;
} rows_t;

ALWAYS_INLINE void skip_rows(rows_t *rows, size_t count)
{
    rows->destination += (ptrdiff_t) count * rows->destination_stride;
    rows->source += (ptrdiff_t) count * rows->source_stride;
    rows->count -= count;
}

/** Copy rows of the constant `width`, for which the compiler emits the moves. */
ALWAYS_INLINE void copy_exact_rows(rows_t rows, size_t width)
{
    enum { UNROLL_COUNT = 4 };
    for (; rows.count >= UNROLL_COUNT; skip_rows(&rows, UNROLL_COUNT)) {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < UNROLL_COUNT; i++) {
            memcpy(rows.destination + i * rows.destination_stride,
                   rows.source + i * rows.source_stride, width);
        }
    }
    for (; rows.count > 0; skip_rows(&rows, 1)) {
        memcpy(rows.destination, rows.source, width);
    }
}

/*
 * Packed data usually go to cache lines that another core owns. With one store per narrow row, the
 * store queue covers only one such line, so that the misses do not overlap. These functions
 * therefore collect a vector of rows for each store.
 */
#define DEFINE_COPY_SCALAR_ROWS(bits)                                                   \
    ALWAYS_INLINE void copy_rows_of_##bits##_bits(rows_t rows)                          \
    {                                                                                   \
        enum { WIDTH = (bits) / 8, LANE_COUNT = VECTOR_BYTES / WIDTH };                 \
        for (; WIDTH == rows.destination_stride && rows.count >= LANE_COUNT;            \
             skip_rows(&rows, LANE_COUNT)) {                                            \
            uint##bits##_t vector __attribute__((vector_size(VECTOR_BYTES))) = {};      \
            _Pragma("GCC unroll 8") for (ptrdiff_t lane = 0; lane < LANE_COUNT; lane++) \
            {                                                                           \
                uint##bits##_t row;                                                     \
                memcpy(&row, rows.source + lane * rows.source_stride, WIDTH);           \
                vector[lane] = row;                                                     \
            }                                                                           \
            memcpy(rows.destination, &vector, VECTOR_BYTES);                            \
        }                                                                               \
        copy_exact_rows(rows, WIDTH);                                                   \
    }

DEFINE_COPY_SCALAR_ROWS(16)
DEFINE_COPY_SCALAR_ROWS(32)
DEFINE_COPY_SCALAR_ROWS(64)

/** As above, but in an integer, since baseline x86-64 cannot insert a byte into a vector. */
ALWAYS_INLINE void copy_rows_of_8_bits(rows_t rows)
{
    enum { LANE_COUNT = sizeof(uint64_t) };
    for (; 1 == rows.destination_stride && rows.count >= LANE_COUNT; skip_rows(&rows, LANE_COUNT)) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (ptrdiff_t lane = 0; lane < LANE_COUNT; lane++) {
            const ptrdiff_t byte_index
                = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? lane : LANE_COUNT - 1 - lane;
            word |= (uint64_t) (uint8_t) rows.source[lane * rows.source_stride] << 8 * byte_index;
        }
        memcpy(rows.destination, &word, sizeof(word));
    }
    copy_exact_rows(rows, 1);
}

/** Copy rows of `width` to 2 * `width` bytes. */
ALWAYS_INLINE void copy_row_ends(rows_t rows, size_t row_bytes, size_t width)
{
#pragma GCC unroll 2
    for (; rows.count > 0; skip_rows(&rows, 1)) {
        cartneigh_copy_ends(rows.destination, rows.source, row_bytes, width);
    }
}

/** Copy rows of `head_bytes` to `head_bytes` + VECTOR_BYTES, where `head_bytes` is a constant. */
ALWAYS_INLINE void copy_head_and_tail(rows_t rows, size_t row_bytes, size_t head_bytes)
{
    const size_t tail_offset = row_bytes - VECTOR_BYTES;
    for (; rows.count > 0; skip_rows(&rows, 1)) {
        memcpy(rows.destination, rows.source, head_bytes);
        memcpy(rows.destination + tail_offset, rows.source + tail_offset, VECTOR_BYTES);
    }
}

/** Copy rows of more than 64 bytes. */
ALWAYS_INLINE void copy_wide_rows(rows_t rows, size_t row_bytes)
{
    enum { STEP_BYTES = 2 * VECTOR_BYTES };
    const size_t tail_offset = row_bytes - STEP_BYTES;
    for (; rows.count > 0; skip_rows(&rows, 1)) {
        if (row_bytes > MAX_INLINE_ROW_BYTES) {
            cartneigh_copy(rows.destination, rows.source, row_bytes);
            continue;
        }
        for (size_t offset = 0; offset < tail_offset; offset += STEP_BYTES) {
            memcpy(rows.destination + offset, rows.source + offset, STEP_BYTES);
        }
        memcpy(rows.destination + tail_offset, rows.source + tail_offset, STEP_BYTES);
    }
}

/** Copy rows of at least 4 bytes, with a last move that overlaps the one before. */
ALWAYS_INLINE void copy_rows_of_any_width(rows_t rows, size_t row_bytes)
{
    if (row_bytes <= 8) {
        copy_row_ends(rows, row_bytes, 4);
    } else if (row_bytes <= 16) {
        copy_row_ends(rows, row_bytes, 8);
    } else if (row_bytes <= 32) {
        copy_row_ends(rows, row_bytes, 16);
    } else if (row_bytes <= 48) {
        copy_head_and_tail(rows, row_bytes, 32);
    } else if (row_bytes <= 64) {
        copy_head_and_tail(rows, row_bytes, 48);
    } else {
        copy_wide_rows(rows, row_bytes);
    }
}

void cartneigh_copy_rows(char *destination, ptrdiff_t destination_stride, const char *source,
                         ptrdiff_t source_stride, size_t row_bytes, size_t row_count)
{
    const rows_t rows = {destination, source, destination_stride, source_stride, row_count};
    switch (row_bytes) {
    case 0:
        break;
    case 1:
        copy_rows_of_8_bits(rows);
        break;
    case 2:
        copy_rows_of_16_bits(rows);
        break;
    case 4:
        copy_rows_of_32_bits(rows);
        break;
    case 8:
        copy_rows_of_64_bits(rows);
        break;
    /* Short vectors of scalars. Overlapping moves took 1.5 times as long for 24 bytes. */
    case 3:
        copy_exact_rows(rows, 3);
        break;
    case 6:
        copy_exact_rows(rows, 6);
        break;
    case 12:
        copy_exact_rows(rows, 12);
        break;
    case 16:
        copy_exact_rows(rows, 16);
        break;
    case 20:
        copy_exact_rows(rows, 20);
        break;
    case 24:
        copy_exact_rows(rows, 24);
        break;
    case 32:
        copy_exact_rows(rows, 32);
        break;
    case 40:
        copy_exact_rows(rows, 40);
        break;
    default:
        copy_rows_of_any_width(rows, row_bytes);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Resumable packing and unpacking of user buffers.
 *
 * An iterator traverses the datatype's optimized description. Unlike a convertor it needs no setup,
 * and it copies one block of many iterations of a loop at a time, so that narrow blocks get long,
 * specialized copy loops. No function here retains a datatype, takes ownership of an argument or
 * returns an error; a failed device copy aborts the job.
 */

#ifndef CARTNEIGH_DATATYPE_ITERATOR_H
#define CARTNEIGH_DATATYPE_ITERATOR_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_host_copy.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_region.h"

/** @return Whether `element` of a datatype's description has data, rather than delimits a loop. */
static inline bool cartneigh_element_is_data(const dt_elem_desc_t *element)
{
    return OPAL_DATATYPE_LOOP != element->elem.common.type
           && OPAL_DATATYPE_END_LOOP != element->elem.common.type;
}

/** @return The bytes of each contiguous block of the data element `element`. */
static inline size_t cartneigh_element_get_row_bytes(const dt_elem_desc_t *element)
{
    return element->elem.blocklen * opal_datatype_basicDatatypes[element->elem.common.type]->size;
}

/** A loop of a datatype's description that an iterator has entered. */
typedef struct {
    const dt_elem_desc_t *first_element, *end_element;
    char *origin;
    size_t remaining_iterations;
    ptrdiff_t extent;
} cartneigh_loop_t;

typedef struct {
    char *base;
    const cartneigh_region_t *region;
    size_t region_offset; /**< packed bytes of `region` that are already copied */

    /* The position in a strided region. A row is one contiguous block of `element`. */
    const dt_elem_desc_t *element;
    char *origin;
    size_t row_index, row_offset;
    int depth;
    cartneigh_loop_t loops[CARTNEIGH_MAX_LOOP_DEPTH];
} cartneigh_iterator_t;

/**
 * Position `iterator` at the first byte of `regions`. An iterator needs no cleanup.
 *
 * @param base     The address that the regions' offsets refer to.
 * @param regions  An array that must stay valid and unchanged while the iterator is in use.
 */
static inline void cartneigh_iterator_init(cartneigh_iterator_t *iterator, char *base,
                                           const cartneigh_region_t *regions)
{
    iterator->base = base;
    iterator->region = regions;
    iterator->region_offset = 0;
}

/**
 * Copy the next bytes of the iterator's regions to `packed`, and advance `iterator`. A call cannot
 * resume inside an opaque region, and may run opal_progress() for one.
 *
 * @param packed      Host memory with a capacity of `byte_count`.
 * @param byte_count  At most the bytes that remain in the regions.
 */
void cartneigh_iterator_pack(cartneigh_iterator_t *iterator, char *packed, size_t byte_count);

/** The inverse of cartneigh_iterator_pack(), with the same preconditions: copy from `packed`. */
void cartneigh_iterator_unpack(cartneigh_iterator_t *iterator, const char *packed,
                               size_t byte_count);

/**
 * Copy from one region to another that does not overlap it. The datatypes may differ.
 *
 * @param destination_base The address that the offset of `destination` refers to.
 * @param source_base      The address that the offset of `source` refers to.
 * @param byte_count       Packed bytes to copy from the start, at most the size of either region.
 */
void cartneigh_region_copy(char *destination_base, const cartneigh_region_t *destination,
                           char *source_base, const cartneigh_region_t *source, size_t byte_count);

#endif

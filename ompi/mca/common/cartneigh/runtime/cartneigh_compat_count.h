/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Counts and displacements in the coll interface. See cartneigh_compat.h.
 *
 * In Open MPI 5.0 they are ints. From 6.0 on a scalar is a size_t, and an array is a tagged pointer
 * to ints or, in a large-count call, to 64-bit integers.
 */

#ifndef CARTNEIGH_COMPAT_COUNT_H
#define CARTNEIGH_COMPAT_COUNT_H

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"

#include <string.h>

/*
 * cartneigh_count_t         a count or displacement; signed, as it is multiplied by extents
 * cartneigh_slot_count_t    a scalar count as a slot's parameter
 * cartneigh_count_array_t   counts or displacements; zero-initialized, it is absent
 * cartneigh_offset_array_t  the byte offsets of MPI_Neighbor_alltoallw as a slot's parameter
 */
#if OMPI_MAJOR_VERSION >= 6
typedef ptrdiff_t cartneigh_count_t;
typedef size_t cartneigh_slot_count_t;
/* Arrays of counts have the same type and tag, so the signed accessors serve both. */
typedef ompi_disp_array_t cartneigh_count_array_t, cartneigh_offset_array_t;
#else
typedef int cartneigh_count_t, cartneigh_slot_count_t;
typedef const int *cartneigh_count_array_t;
typedef const MPI_Aint *cartneigh_offset_array_t;
#endif

/** The bytes per element that cartneigh_count_array_copy() needs. */
enum { CARTNEIGH_COUNT_ARRAY_ELEMENT_BYTES = sizeof(cartneigh_count_t) };

/** @return An array that refers to `elements`, which are `element_bytes` wide; absent if NULL. */
static inline cartneigh_count_array_t
cartneigh_count_array_make(const void *elements, [[maybe_unused]] size_t element_bytes)
{
#if OMPI_MAJOR_VERSION >= 6
    return opal_disp_array_create_with_size(elements, element_bytes);
#else
    return elements;
#endif
}

/** @return The address of the first element of `array`; NULL if it is absent. */
static inline const void *cartneigh_count_array_get_elements(cartneigh_count_array_t array)
{
#if OMPI_MAJOR_VERSION >= 6
    return ompi_disp_array_ptr(array);
#else
    return array;
#endif
}

/** @return The size of one element of `array` in bytes. */
static inline size_t
cartneigh_count_array_get_element_bytes([[maybe_unused]] cartneigh_count_array_t array)
{
#if OMPI_MAJOR_VERSION >= 6
    return opal_disp_array_sizeof(array);
#else
    return sizeof(int);
#endif
}

/** @return Element `index` of `array`. */
static inline cartneigh_count_t cartneigh_count_array_get(cartneigh_count_array_t array, int index)
{
#if OMPI_MAJOR_VERSION >= 6
    return ompi_disp_array_get(array, (size_t) index);
#else
    return array[index];
#endif
}

/** @return The elements of `array`; NULL if it is absent. */
static inline const ptrdiff_t *cartneigh_offset_array_get_elements(cartneigh_offset_array_t array)
{
#if OMPI_MAJOR_VERSION >= 6
    return ompi_disp_array_ptr(array);
#else
    return array;
#endif
}

/** @return Whether `array` is present. */
static inline bool cartneigh_count_array_exists(cartneigh_count_array_t array)
{
    return NULL != cartneigh_count_array_get_elements(array);
}

/** @return Whether two arrays have one element type, and their first `length` elements are equal.
 */
static inline bool cartneigh_count_array_is_equal(cartneigh_count_array_t a,
                                                  cartneigh_count_array_t b, size_t length)
{
    const size_t element_bytes = cartneigh_count_array_get_element_bytes(a);
    return element_bytes == cartneigh_count_array_get_element_bytes(b)
           && 0
                  == memcmp(cartneigh_count_array_get_elements(a),
                            cartneigh_count_array_get_elements(b), length * element_bytes);
}

/**
 * @param storage  Aligned for cartneigh_count_t.
 * @return A copy in `storage` of `length` elements of `array`; absent if `array` is.
 */
static inline cartneigh_count_array_t
cartneigh_count_array_copy(void *storage, cartneigh_count_array_t array, size_t length)
{
    const void *elements = cartneigh_count_array_get_elements(array);
    const size_t element_bytes = cartneigh_count_array_get_element_bytes(array);
    return cartneigh_count_array_make(
        NULL == elements ? NULL : memcpy(storage, elements, length * element_bytes), element_bytes);
}

#endif

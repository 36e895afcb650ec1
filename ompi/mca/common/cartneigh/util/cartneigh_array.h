/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Dynamic arrays, radix sort and binary search, for code that cannot use OPAL's classes. */

#ifndef CARTNEIGH_ARRAY_H
#define CARTNEIGH_ARRAY_H

#include "ompi/mca/common/cartneigh/util/cartneigh_export.h"

#include <stddef.h>

/**
 * A dynamic array of `type`. A zero-initialized one is empty; its owner releases it with
 * free(data). If it cannot grow, CARTNEIGH_PUSH() drops the element and sets `allocation_failed`,
 * so that the owner checks for errors once, after the last push.
 */
#define CARTNEIGH_ARRAY(type)   \
    struct {                    \
        type *data;             \
        int count, capacity;    \
        bool allocation_failed; \
    }

/** Append an element to `array`, an lvalue that is evaluated more than once. */
#define CARTNEIGH_PUSH(array, ...)                                                               \
    do {                                                                                         \
        if ((array).count == (array).capacity) {                                                 \
            (array).data                                                                         \
                = cartneigh_array_grow((array).data, &(array).capacity, sizeof((array).data[0]), \
                                       &(array).allocation_failed);                              \
        }                                                                                        \
        if ((array).count < (array).capacity) {                                                  \
            (array).data[(array).count] = __VA_ARGS__;                                           \
            (array).count++;                                                                     \
        }                                                                                        \
    } while (0)

/**
 * Give `array` a capacity of at least `min_capacity`. Both are evaluated more than once.
 * @return false if allocation fails; `array` is then unchanged.
 */
#define CARTNEIGH_RESERVE(array, min_capacity)                                                  \
    ((array).capacity >= (min_capacity)                                                         \
     || ((array).data = cartneigh_array_resize((array).data, &(array).capacity, (min_capacity), \
                                               sizeof((array).data[0])),                        \
         (array).capacity >= (min_capacity)))

/** The bytes that are allocated for `array`. */
#define CARTNEIGH_ARRAY_BYTES(array) ((size_t) (array).capacity * sizeof((array).data[0]))

typedef CARTNEIGH_ARRAY(int) cartneigh_int_array_t;

/**
 * Reallocate `data` for `new_capacity` elements of `element_size` bytes, and set `*capacity`.
 * @return the reallocated array. On failure, `data` unchanged, with `*capacity` unchanged.
 */
void *cartneigh_array_resize(void *data, int *capacity, int new_capacity, size_t element_size);

/**
 * Double the `*capacity` of `data`, whose elements have `element_size` bytes.
 * @return the reallocated array. On failure, `data` unchanged, with `*allocation_failed` set.
 */
void *cartneigh_array_grow(void *data, int *capacity, size_t element_size, bool *allocation_failed);

/**
 * Sort `count` records of `record_size` bytes, stably and in linear time. To sort by several keys,
 * sort by the least significant one first.
 * @param key_offset byte offset in a record of the key, a non-negative int
 * @return false if allocation fails; `records` is then unchanged.
 */
bool cartneigh_sort_by_key(void *records, int count, size_t record_size, size_t key_offset);

/** cartneigh_sort_by_key() for an array of `type`, with the member `field` as the key. */
#define CARTNEIGH_SORT(records, count, type, field) \
    cartneigh_sort_by_key(records, count, sizeof(type), offsetof(type, field))

/**
 * Search `count` records of `record_size` bytes that begin with an int key and are sorted by it.
 * @return the index of the first record with `key`, or -1.
 */
int cartneigh_search_by_key(const void *records, int count, size_t record_size, int key);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { INITIAL_CAPACITY = 8, MIN_DIGIT_BITS = 6, MAX_DIGIT_BITS = 16, STACK_BUFFER_BYTES = 4096 };

void *cartneigh_array_resize(void *data, int *capacity, int new_capacity, size_t element_size)
{
    void *resized = realloc(data, (size_t) new_capacity * element_size);
    if (NULL == resized) {
        return data;
    }
    *capacity = new_capacity;
    return resized;
}

void *cartneigh_array_grow(void *data, int *capacity, size_t element_size, bool *allocation_failed)
{
    const int old_capacity = *capacity;
    if (old_capacity <= INT_MAX / 2) {
        data = cartneigh_array_resize(
            data, capacity, 0 == old_capacity ? INITIAL_CAPACITY : 2 * old_capacity, element_size);
    }
    *allocation_failed |= *capacity == old_capacity;
    return data;
}

static int get_key(const void *records, int index, size_t record_size, size_t key_offset)
{
    int key;
    memcpy(&key, (const char *) records + (size_t) index * record_size + key_offset, sizeof(key));
    return key;
}

/** A copy of constant size is inlined. These are the sizes that the planners sort most. */
static inline void copy_record(void *target, const void *source, size_t record_size)
{
    switch (record_size) {
    case 8:
        memcpy(target, source, 8);
        break;
    case 16:
        memcpy(target, source, 16);
        break;
    case 32:
        memcpy(target, source, 32);
        break;
    default:
        memcpy(target, source, record_size);
    }
}

bool cartneigh_sort_by_key(void *records, int count, size_t record_size, size_t key_offset)
{
    unsigned varying_bits = 0;
    bool sorted = true;
    for (int i = 1; i < count; i++) {
        const int previous_key = get_key(records, i - 1, record_size, key_offset);
        const int key = get_key(records, i, record_size, key_offset);
        varying_bits |= (unsigned) (previous_key ^ key);
        sorted = sorted && previous_key <= key;
    }
    if (sorted) {
        return true;
    }
    /* Many records have wider digits, and so fewer passes. */
    int digit_bits = MIN_DIGIT_BITS;
    while ((size_t) count * record_size > STACK_BUFFER_BYTES && digit_bits < MAX_DIGIT_BITS
           && 0 != varying_bits >> digit_bits && count >> digit_bits > 0) {
        digit_bits++;
    }
    const int radix = 1 << digit_bits;
    const size_t bytes = (size_t) count * record_size,
                 offset_bytes = ((size_t) radix + 1) * sizeof(int);
    int stack_buffer[STACK_BUFFER_BYTES / sizeof(int) + (1 << MIN_DIGIT_BITS) + 1];
    int *bucket_offsets = offset_bytes + bytes <= sizeof(stack_buffer)
                              ? stack_buffer
                              : malloc(offset_bytes + bytes);
    if (NULL == bucket_offsets) {
        return false;
    }
    char *copy = (char *) bucket_offsets + offset_bytes;
    for (int shift = 0; 0 != varying_bits; shift += digit_bits, varying_bits >>= digit_bits) {
        memset(bucket_offsets, 0, offset_bytes);
        memcpy(copy, records, bytes);
        for (int i = 0; i < count; i++) {
            bucket_offsets[1
                           + (get_key(copy, i, record_size, key_offset) >> shift & (radix - 1))]++;
        }
        for (int digit = 1; digit < radix; digit++) {
            bucket_offsets[digit] += bucket_offsets[digit - 1];
        }
        for (int i = 0; i < count; i++) {
            const int target_index
                = bucket_offsets[get_key(copy, i, record_size, key_offset) >> shift
                                 & (radix - 1)]++;
            copy_record((char *) records + (size_t) target_index * record_size,
                        copy + (size_t) i * record_size, record_size);
        }
    }
    if (bucket_offsets != stack_buffer) {
        free(bucket_offsets);
    }
    return true;
}

int cartneigh_search_by_key(const void *records, int count, size_t record_size, int key)
{
    int low = 0, high = count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (get_key(records, middle, record_size, 0) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && get_key(records, low, record_size, 0) == key ? low : -1;
}

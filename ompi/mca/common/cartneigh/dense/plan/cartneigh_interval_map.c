/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_interval_map.h"

#include <limits.h>
#include <string.h>

/** @return the index of the first segment that ends after `offset`, or `map->count`. */
static int find_segment(const cartneigh_interval_map_t *map, int offset)
{
    int low = 0, high = map->count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (map->data[middle].interval.end > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static cartneigh_segment_t clip_segment(cartneigh_segment_t segment, cartneigh_interval_t interval)
{
    interval = cartneigh_interval_intersect(segment.interval, interval);
    return (cartneigh_segment_t) {
        interval,
        cartneigh_address_add_offset(segment.address, interval.begin - segment.interval.begin)};
}

static void append_segment(cartneigh_segment_t *parts, int *count, cartneigh_segment_t next)
{
    cartneigh_segment_t *previous = *count > 0 ? &parts[*count - 1] : NULL;
    if (0 == cartneigh_interval_get_length(next.interval)) {
        return;
    }
    if (NULL != previous && previous->interval.end == next.interval.begin
        && cartneigh_address_is_equal(
            cartneigh_address_add_offset(previous->address,
                                         cartneigh_interval_get_length(previous->interval)),
            next.address)) {
        previous->interval.end = next.interval.end;
    } else {
        parts[(*count)++] = next;
    }
}

void cartneigh_interval_map_set(cartneigh_interval_map_t *map, cartneigh_interval_t interval,
                                cartneigh_address_t address)
{
    if (0 == cartneigh_interval_get_length(interval)) {
        return;
    }
    /* The segments that overlap or adjoin `interval` are replaced by at most three. */
    const int first = 0 == interval.begin ? 0 : find_segment(map, interval.begin - 1),
              old_count = map->count;
    int end = first, count = 0;
    while (end < old_count && map->data[end].interval.begin <= interval.end) {
        end++;
    }
    cartneigh_segment_t parts[3];
    if (end > first) {
        append_segment(parts, &count,
                       clip_segment(map->data[first], (cartneigh_interval_t) {0, interval.begin}));
    }
    append_segment(parts, &count, (cartneigh_segment_t) {interval, address});
    if (end > first) {
        append_segment(
            parts, &count,
            clip_segment(map->data[end - 1], (cartneigh_interval_t) {interval.end, INT_MAX}));
    }
    for (int i = end - first; i < count; i++) {
        CARTNEIGH_PUSH(*map, parts[0]);
    }
    if (!map->allocation_failed) {
        memmove(map->data + first + count, map->data + end,
                (size_t) (old_count - end) * sizeof(parts[0]));
        memcpy(map->data + first, parts, (size_t) count * sizeof(parts[0]));
        map->count = old_count + count - (end - first);
    }
}

bool cartneigh_interval_map_get_next(const cartneigh_interval_map_t *map,
                                     cartneigh_interval_t *remaining, cartneigh_segment_t *segment)
{
    const int i = find_segment(map, remaining->begin);
    if (i == map->count) {
        return false;
    }
    *segment = clip_segment(map->data[i], *remaining);
    remaining->begin = segment->interval.end;
    return cartneigh_interval_get_length(segment->interval) > 0;
}

bool cartneigh_interval_map_find_contiguous(const cartneigh_interval_map_t *map,
                                            cartneigh_interval_t interval,
                                            cartneigh_address_t *address)
{
    cartneigh_interval_t remaining = interval;
    cartneigh_segment_t segment;
    if (!cartneigh_interval_map_get_next(map, &remaining, &segment)) {
        return false;
    }
    *address = segment.address;
    return segment.interval.begin == interval.begin && segment.interval.end == interval.end;
}

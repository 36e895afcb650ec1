/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_node_order.h"

#include <stdlib.h>
#include <string.h>

/** A linked list of the nodes that have been paired, and their total size. */
typedef struct {
    size_t size;
    int first, last;
} node_list_t;

static int compare_by_size(const void *remaining, const void *right)
{
    const node_list_t *a = remaining, *b = right;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size) : a->first - b->first;
}

bool cartneigh_order_nodes_by_pairing(const size_t *sizes, int count, int *order)
{
    node_list_t *lists = malloc((size_t) count * (sizeof(node_list_t) + sizeof(int)));
    if (NULL == lists) {
        return false;
    }
    int *next = (int *) (lists + count);
    for (int i = 0; i < count; i++) {
        lists[i] = (node_list_t) {sizes[i], i, i};
    }
    node_list_t deferred = {.first = -1};
    for (int remaining = count; remaining > 1 || deferred.first >= 0; remaining /= 2) {
        const bool is_odd = 1 == remaining % 2, rejoins = is_odd && deferred.first >= 0;
        if (rejoins) {
            lists[remaining++] = deferred;
            deferred.first = -1;
        }
        qsort(lists, (size_t) remaining, sizeof(node_list_t), compare_by_size);
        if (is_odd && !rejoins) {
            deferred = lists[0];
            memmove(lists, lists + 1, (size_t) --remaining * sizeof(node_list_t));
        }
        for (int i = 0; i < remaining / 2; i++) {
            const node_list_t large = lists[remaining - 1 - i];
            next[lists[i].last] = large.first;
            lists[i] = (node_list_t) {lists[i].size + large.size, lists[i].first, large.last};
        }
    }
    for (int i = 0; i < count; i++) {
        order[i] = 0 == i ? lists[0].first : next[order[i - 1]];
    }
    free(lists);
    return true;
}

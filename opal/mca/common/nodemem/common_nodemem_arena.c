/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_arena.h"

#include "opal/mca/common/nodemem/arena/arena_allocator.h"

#include <stdlib.h>
#include <sys/param.h>

static _Atomic bool is_own_arena_enabled;

static const nodemem_arena_allocator_t *get_heap_allocator(void)
{
    return NULL == cartneigh_heap_get_allocator_v1 ? NULL : cartneigh_heap_get_allocator_v1();
}

static const nodemem_arena_allocator_t *get_allocator(void)
{
    const nodemem_arena_allocator_t *allocator = get_heap_allocator();
    return NULL != allocator ? allocator : &nodemem_arena_allocator;
}

bool opal_common_nodemem_is_heap_preloaded(void)
{
    return NULL != get_heap_allocator();
}

opal_common_nodemem_arena_t opal_common_nodemem_get_arena(void)
{
    return is_own_arena_enabled || opal_common_nodemem_is_heap_preloaded()
               ? get_allocator()->publish()
               : (opal_common_nodemem_arena_t) {};
}

void opal_common_nodemem_arena_open(bool will_allocate)
{
    is_own_arena_enabled = will_allocate;
    get_allocator()->allow_thread(true);
}

void opal_common_nodemem_arena_close(void)
{
    get_allocator()->allow_thread(false);
}

void *opal_common_nodemem_arena_allocate(size_t size, size_t alignment)
{
    void *data = get_allocator()->allocate(size, alignment, 0);
    if (NULL == data && 0 != posix_memalign(&data, MAX(alignment, sizeof(void *)), size)) {
        return NULL;
    }
    return data;
}

void opal_common_nodemem_arena_free(void *data)
{
    const nodemem_arena_allocator_t *allocator = get_allocator();
    if (allocator->contains(data)) {
        allocator->free(data);
    } else {
        free(data);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The shared heap runs before MPI_Init and in programs without MPI, and must not load libopen-pal
 * with its network libraries into them. So this file compiles the allocator from Open MPI's source
 * tree under private names, and replaces its uses of the class system, free lists and locks.
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_ranges.h"

#include <stdlib.h>

#define opal_uses_threads nodemem_arena_basic_uses_threads
#define mca_allocator_basic_alloc nodemem_arena_basic_alloc
#define mca_allocator_basic_compact nodemem_arena_basic_compact
#define mca_allocator_basic_component nodemem_arena_basic_component
#define mca_allocator_basic_component_close nodemem_arena_basic_component_close
#define mca_allocator_basic_component_init nodemem_arena_basic_component_init
#define mca_allocator_basic_component_open nodemem_arena_basic_component_open
#define mca_allocator_basic_finalize nodemem_arena_basic_finalize
#define mca_allocator_basic_free nodemem_arena_basic_free
#define mca_allocator_basic_realloc nodemem_arena_basic_realloc

#include "opal/mca/allocator/basic/allocator_basic.h"

#undef MCA_BASE_COMPONENT_INIT
#undef OBJ_CLASS_INSTANCE
#undef OBJ_CONSTRUCT
#undef OBJ_DESTRUCT
#undef OPAL_THREAD_LOCK
#undef OPAL_THREAD_UNLOCK
#define MCA_BASE_COMPONENT_INIT(...)
#define OBJ_CLASS_INSTANCE(...) static_assert(true)
#define OBJ_CONSTRUCT(object, type) (*(object) = (type) {})
#define OBJ_DESTRUCT(object) ((void) 0)
#define OPAL_THREAD_LOCK(mutex) ((void) 0)
#define OPAL_THREAD_UNLOCK(mutex) ((void) 0)
#define opal_free_list_init(...) ((void) 0)
#define opal_free_list_get(list) calloc(1, sizeof(mca_allocator_basic_segment_t))
#define opal_free_list_return(list, item) free(item)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include "opal/mca/allocator/basic/allocator_basic.c" /* NOLINT(bugprone-suspicious-include) */
#pragma GCC diagnostic pop

/* The lists of a debug build read this. */
bool opal_uses_threads;

/* Defined only in a program that runs under LeakSanitizer. */
[[gnu::weak, gnu::visibility("default")]] void __lsan_ignore_object(const void *);

static mca_allocator_base_module_t *allocator;
static size_t unused_region_size;

/** Gives the allocator the whole region as its only segment. */
static void *take_region(void *start, size_t *size)
{
    if (*size > unused_region_size) {
        return NULL;
    }
    *size = unused_region_size;
    unused_region_size = 0;
    return start;
}

bool nodemem_arena_init_ranges(void *start, size_t size)
{
    allocator = mca_allocator_basic_component_init(false, take_region, NULL, start);
    if (NULL == allocator) {
        return false;
    }
    /* It is never freed, as allocations may outlive MPI_Finalize. */
    if (NULL != __lsan_ignore_object) {
        __lsan_ignore_object(allocator);
    }
    opal_list_item_t *sentinel
        = opal_list_get_end(&((mca_allocator_basic_module_t *) allocator)->seg_list);
    sentinel->opal_list_next = sentinel->opal_list_prev = sentinel;
    unused_region_size = size;
    return true;
}

void *nodemem_arena_allocate_range(size_t size)
{
    return allocator->alc_alloc(allocator, size, 0);
}

void nodemem_arena_free_range(void *range)
{
    allocator->alc_free(allocator, range);
}

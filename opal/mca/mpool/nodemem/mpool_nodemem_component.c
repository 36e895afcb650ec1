/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Serves MPI_Alloc_mem from the arena, which the other processes of the node can map. */

#include "opal_config.h"

#include "opal/constants.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"
#include "opal/mca/common/nodemem/common_nodemem_abi.h"
#include "opal/mca/common/nodemem/common_nodemem_arena.h"
#include "opal/mca/mpool/mpool.h"

OPAL_DECLSPEC extern mca_mpool_base_component_t mca_mpool_nodemem_component;

/* Just above the default of mpool_base_default_priority. */
enum { PRIORITY = 51 };

static bool is_enabled;

static void *allocate_memory([[maybe_unused]] mca_mpool_base_module_t *pool, size_t size,
                             size_t alignment, [[maybe_unused]] uint32_t flags)
{
    return opal_common_nodemem_arena_allocate(size, alignment);
}

static void free_memory([[maybe_unused]] mca_mpool_base_module_t *pool, void *data)
{
    opal_common_nodemem_arena_free(data);
}

static mca_mpool_base_module_t module = {
    .mpool_component = &mca_mpool_nodemem_component,
    .mpool_alloc = allocate_memory,
    .mpool_free = free_memory,
    .flags = MCA_MPOOL_FLAGS_MPI_ALLOC_MEM,
};

static int register_parameters(void)
{
    if (!opal_common_nodemem_check_abi(NULL, 0)) {
        return OPAL_ERR_NOT_AVAILABLE;
    }
    is_enabled = true;
    (void) mca_base_component_var_register(
        &mca_mpool_nodemem_component.mpool_version, "enable",
        "Whether MPI_Alloc_mem returns memory that the other processes of the node can map",
        MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_4, MCA_BASE_VAR_SCOPE_READONLY,
        &is_enabled);
    return OPAL_SUCCESS;
}

static int open_component(void)
{
    opal_common_nodemem_arena_open(is_enabled);
    return OPAL_SUCCESS;
}

static int close_component(void)
{
    opal_common_nodemem_arena_close();
    return OPAL_SUCCESS;
}

static bool has_default_hints(void)
{
    const char **hints = NULL;
    const int index = mca_base_var_find("opal", "mpool", "base", "default_hints");
    return index >= 0 && OPAL_SUCCESS == mca_base_var_get_value(index, (void *) &hints, NULL, NULL)
           && NULL != hints && NULL != *hints;
}

/**
 * Declines any hints, as they ask for another kind of memory. The default pool, which serves Open
 * MPI's free lists, is looked up only with hints, and so is never this module.
 */
static int query_component(const char *hints, int *priority, mca_mpool_base_module_t **result)
{
    if (!is_enabled || NULL != hints || has_default_hints()) {
        return OPAL_ERR_NOT_FOUND;
    }
    *priority = PRIORITY;
    *result = &module;
    return OPAL_SUCCESS;
}

mca_mpool_base_component_t mca_mpool_nodemem_component = {
    .mpool_version = {
        MCA_MPOOL_BASE_VERSION_3_1_0,
        .mca_component_name = "nodemem",
        CARTNEIGH_COMPONENT_VERSION,
        .mca_open_component = open_component,
        .mca_close_component = close_component,
        .mca_register_component_params = register_parameters,
    },
    .mpool_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
    .mpool_query = query_component,
};

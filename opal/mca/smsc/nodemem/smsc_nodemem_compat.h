/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file How a component reaches the one with the next lower priority.
 *
 * Open MPI 5.0 sorts the framework's list and enables only its first component. From 6.0 on the
 * list stays unsorted, and the second component is enabled before the first, which finds that
 * module in `mca_smsc`.
 */

#ifndef MCA_SMSC_NODEMEM_COMPAT_H
#define MCA_SMSC_NODEMEM_COMPAT_H

#include "opal_config.h"

#include "opal/mca/smsc/base/base.h"

#include <string.h>

/** @return The framework's list item of the component `name`; NULL if it is not open. */
static inline mca_base_component_list_item_t *mca_smsc_nodemem_find_component(const char *name)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &opal_smsc_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (0 == strcmp(item->cli_component->mca_component_name, name)) {
            return item;
        }
    }
    return NULL;
}

/** Call in the component's query function. @return Whether it may take part in the selection. */
static inline bool mca_smsc_nodemem_prepare_selection(void)
{
#if OPAL_MAJOR_VERSION >= 6
    /* It still points to the module of an earlier session, which may be ours. */
    mca_smsc = NULL;
    /* smsc/accelerator is opt-in and wraps a module too. A chain has only two components. */
    const mca_base_component_list_item_t *item = mca_smsc_nodemem_find_component("accelerator");
    return NULL == item || ((const mca_smsc_component_t *) item->cli_component)->priority <= 0;
#else
    return true;
#endif
}

/**
 * Call in the component's enable function.
 *
 * @return The module of the second component; NULL if there is none, or the caller is not the
 * first.
 */
static inline const mca_smsc_module_t *mca_smsc_nodemem_enable_next_module(void)
{
    opal_list_t *components = &opal_smsc_base_framework.framework_components;
#if OPAL_MAJOR_VERSION >= 6
    /* Components close in the list's order, and ours then releases mappings of the next one. */
    opal_list_item_t *own_item = &mca_smsc_nodemem_find_component("nodemem")->super;
    opal_list_remove_item(components, own_item);
    opal_list_prepend(components, own_item);
    return mca_smsc;
#else
    const opal_list_item_t *second = opal_list_get_next(opal_list_get_first(components));
    if (NULL == second || opal_list_get_end(components) == second) {
        return NULL;
    }
    const mca_base_component_list_item_t *item = (const mca_base_component_list_item_t *) second;
    return ((const mca_smsc_component_t *) item->cli_component)->enable();
#endif
}

#endif

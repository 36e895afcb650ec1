/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Opening of a coll component. `--mca coll cartneigh,tuned` selects the listed components first,
 * and the unlisted components for the remaining slots.
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"

#include "ompi/constants.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/common/cartneigh/common_cartneigh_summary.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_abi.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "opal/util/printf.h"
#include "opal/util/show_help.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/** Whether name is an element of list, which is comma-separated. */
static bool is_listed(const char *list, const char *name)
{
    for (const char *element = list; '\0' != *element; element += strspn(element, ",")) {
        const size_t length = strcspn(element, ",");
        if (length == strlen(name) && 0 == strncmp(element, name, length)) {
            return true;
        }
        element += length;
    }
    return false;
}

/**
 * Whether `selection` is an inclusive list that leaves slots empty. Only basic has reduce_local,
 * and only libnbc has every nonblocking and persistent collective.
 */
static bool is_incomplete_list(const char *selection)
{
    return NULL != selection && '\0' != selection[0] && '^' != selection[0]
           && !(is_listed(selection, "basic") && is_listed(selection, "libnbc"));
}

/**
 * @return The storage of a component's priority. NULL if it has none, or if the component only
 * wraps the modules below it and so must stay above them.
 */
static int *find_priority(const mca_base_component_list_item_t *item)
{
    const char *name = item->cli_component->mca_component_name;
    const int index = mca_base_var_find("ompi", "coll", name, "priority");
    const mca_base_var_t *variable = NULL;
    return !is_listed("accelerator,cuda,monitoring,sync", name) && index >= 0
                   && OPAL_SUCCESS == mca_base_var_get(index, &variable)
                   && MCA_BASE_VAR_TYPE_INT == variable->mbv_type
               ? cartneigh_var_get_storage(variable)
               : NULL;
}

/** @return The lowest priority in components that exceeds bound, or INT_MAX if there is none. */
static int find_next_priority(opal_list_t *components, int bound)
{
    int next = INT_MAX;
    const mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, components, mca_base_component_list_item_t) {
        const int *priority = find_priority(item);
        if (NULL != priority && *priority > bound && *priority < next) {
            next = *priority;
        }
    }
    return next;
}

/**
 * Lower the priorities of the unlisted components below those of the listed ones, preserving their
 * order. The storage is written directly, because some of these variables are read-only.
 */
static void demote_components(opal_list_t *unlisted, opal_list_t *listed)
{
    const int lowest_listed = find_next_priority(listed, 0);
    int level_count = 0;
    for (int level = 0; INT_MAX != (level = find_next_priority(unlisted, level));) {
        level_count++;
    }
    for (int level = 0; INT_MAX != (level = find_next_priority(unlisted, level)); level_count--) {
        const int limit = lowest_listed > level_count ? lowest_listed - level_count : 0;
        const mca_base_component_list_item_t *item;
        OPAL_LIST_FOREACH (item, unlisted, mca_base_component_list_item_t) {
            int *priority = find_priority(item);
            if (NULL != priority && *priority == level && level > limit) {
                *priority = limit;
            }
        }
    }
}

static int open_unlisted_components(void)
{
    mca_base_framework_t *framework = &ompi_coll_base_framework;
    mca_base_framework_t unlisted = *framework;
    if (opal_asprintf(&unlisted.framework_selection, "^%s", framework->framework_selection) < 0) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OBJ_CONSTRUCT(&unlisted.framework_components, opal_list_t);
    OBJ_CONSTRUCT(&unlisted.framework_failed_components, opal_list_t);
    int rc = mca_base_framework_components_register(&unlisted, MCA_BASE_REGISTER_DEFAULT);
    if (OMPI_SUCCESS == rc) {
        demote_components(&unlisted.framework_components, &framework->framework_components);
        rc = mca_base_framework_components_open(&unlisted, MCA_BASE_OPEN_DEFAULT);
    }
    /* Prepend them, or the loop that is opening this component would open them again. */
    opal_list_join(&framework->framework_components,
                   opal_list_get_first(&framework->framework_components),
                   &unlisted.framework_components);
    OBJ_DESTRUCT(&unlisted.framework_components);
    OPAL_LIST_DESTRUCT(&unlisted.framework_failed_components);
    free(unlisted.framework_selection);
    return rc;
}

static bool is_unlisted_component_open(void)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (!is_listed(ompi_coll_base_framework.framework_selection,
                       item->cli_component->mca_component_name)) {
            return true;
        }
    }
    return false;
}

/** Whether open_unlisted_components() is safe, which it may be although we are not compatible. */
static bool can_open_components(void)
{
    static const opal_common_nodemem_class_size_t sizes[]
        = {OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_list_t),
           OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_base_var_t)};
    return NULL == opal_common_nodemem_find_size_mismatch(sizes, sizeof(sizes) / sizeof(sizes[0]));
}

bool cartneigh_is_compatible(void)
{
    static const opal_common_nodemem_class_size_t sizes[] = {CARTNEIGH_CLASS_SIZES};
    return opal_common_nodemem_check_abi(sizes, sizeof(sizes) / sizeof(sizes[0]));
}

int cartneigh_open(void)
{
    /* Opening the unlisted components re-enters this function if one of them is ours. */
    static bool is_opening;
    int rc = OMPI_SUCCESS;
#ifdef CARTNEIGH_HELP_DIR
    /* The plugin's prefix can differ from Open MPI's. */
    opal_show_help_add_dir(CARTNEIGH_HELP_DIR);
#endif
    if (!is_opening && can_open_components()
        && is_incomplete_list(ompi_coll_base_framework.framework_selection)
        && !is_unlisted_component_open()) {
        is_opening = true;
        rc = open_unlisted_components();
        is_opening = false;
    }
    if (!cartneigh_is_compatible()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    cartneigh_register_shared_params();
    cartneigh_load_cost_params();
    cartneigh_report_open();
    cartneigh_summary_open();
    cartneigh_locality_publish();
    return rc;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "ompi/runtime/params.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/smsc/smsc.h"
#include "opal/util/printf.h"

#include <stdlib.h>
#include <string.h>

cartneigh_settings_t cartneigh_settings;

/*
 * The MCA variable system converts any text to an integer, "lots" to 0. With an enumerator that
 * accepts a range, it rejects invalid values with its standard message, and ompi_info lists the
 * range.
 */
typedef struct {
    mca_base_var_enum_t super;
    int min, max;
    int cost_index; /**< only for cartneigh_register_cost() */
} range_t;

static int get_range_value_count(mca_base_var_enum_t *self __opal_attribute_unused__, int *count)
{
    *count = 0;
    return OPAL_SUCCESS;
}

static int check_range(const mca_base_var_enum_t *self, long long value)
{
    const range_t *range = (const range_t *) self;
    return value >= range->min && value <= range->max ? OPAL_SUCCESS : OPAL_ERR_VALUE_OUT_OF_BOUNDS;
}

static int parse_range_value(mca_base_var_enum_t *self, const char *text, int *value)
{
    return cartneigh_parse_int(text, value) ? check_range(self, *value)
                                            : OPAL_ERR_VALUE_OUT_OF_BOUNDS;
}

static int format_range_value(mca_base_var_enum_t *self, const int value, char **text)
{
    if (OPAL_SUCCESS != check_range(self, value)) {
        return OPAL_ERR_VALUE_OUT_OF_BOUNDS;
    }
    return NULL != text && opal_asprintf(text, "%d", value) < 0 ? OPAL_ERR_OUT_OF_RESOURCE
                                                                : OPAL_SUCCESS;
}

static int describe_range(mca_base_var_enum_t *self, char **text,
                          mca_base_var_enum_dump_type_t type __opal_attribute_unused__)
{
    const range_t *range = (const range_t *) self;
    const char *suffixes = range->max > 1 << 20 ? " (suffixes k, m and g multiply by 1024)" : "";
    return opal_asprintf(text, "%d to %d%s", range->min, range->max, suffixes) < 0
               ? OPAL_ERR_OUT_OF_RESOURCE
               : OPAL_SUCCESS;
}

static void range_construct(range_t *range)
{
    range->super.get_count = get_range_value_count;
    range->super.value_from_string = parse_range_value;
    range->super.string_from_value = format_range_value;
    range->super.dump = describe_range;
}

static OBJ_CLASS_INSTANCE(range_t, mca_base_var_enum_t, range_construct, NULL);

/** Releases `values`. An invalid value is reported and leaves `*storage` at its default. */
static void register_enumerated(const mca_base_component_t *component, const char *name,
                                const char *help, int level, mca_base_var_enum_t *values,
                                int *storage)
{
    (void) mca_base_component_var_register(component, name, help, MCA_BASE_VAR_TYPE_INT, values, 0,
                                           MCA_BASE_VAR_FLAG_SETTABLE, OPAL_INFO_LVL_1 + level - 1,
                                           MCA_BASE_VAR_SCOPE_LOCAL, storage);
    if (NULL != values) {
        OBJ_RELEASE(values);
    }
}

/** @return NULL if allocation fails. */
static range_t *create_range(const char *name, int min, int max)
{
    range_t *range = OBJ_NEW(range_t);
    if (NULL != range) {
        range->super.enum_name = strdup(name);
        range->min = min;
        range->max = max;
    }
    return range;
}

void cartneigh_register_number(const mca_base_component_t *component, const char *name,
                               const char *help, int level, int min, int max, int *storage)
{
    register_enumerated(component, name, help, level,
                        (mca_base_var_enum_t *) create_range(name, min, max), storage);
}

static int parse_cost_value(mca_base_var_enum_t *self, const char *text, int *value)
{
    return cartneigh_cost_param_parse(((range_t *) self)->cost_index, text, value)
               ? OPAL_SUCCESS
               : OPAL_ERR_VALUE_OUT_OF_BOUNDS;
}

static int describe_cost(mca_base_var_enum_t *self, char **text,
                         mca_base_var_enum_dump_type_t type __opal_attribute_unused__)
{
    *text = strdup(cartneigh_quantity_describe_syntax(
        cartneigh_cost_param_table[((range_t *) self)->cost_index].kind));
    return NULL == *text ? OPAL_ERR_OUT_OF_RESOURCE : OPAL_SUCCESS;
}

void cartneigh_register_cost(const mca_base_component_t *component, int index, int *storage)
{
    enum { LEVEL = 6 };
    const cartneigh_cost_param_info_t *info = &cartneigh_cost_param_table[index];
    range_t *range = create_range(info->name, 0, INT_MAX);
    char help[300];

    if (NULL != range) {
        range->cost_index = index;
        range->super.value_from_string = parse_cost_value;
        range->super.dump = describe_cost;
    }
    snprintf(help, sizeof(help), "%s. 0: the tuning file's or the built-in value", info->help);
    register_enumerated(component, info->name, help, LEVEL, (mca_base_var_enum_t *) range, storage);
}

static mca_base_var_enum_t *create_enumerator(const char *name, const char *const *names)
{
    enum { MAX_VALUE_COUNT = 15 };
    mca_base_var_enum_value_t values[MAX_VALUE_COUNT + 1] = {};
    mca_base_var_enum_t *enumerator = NULL;
    for (int i = 0; i < MAX_VALUE_COUNT && NULL != names[i]; i++) {
        values[i] = (mca_base_var_enum_value_t) {i, names[i]};
    }
    (void) mca_base_var_enum_create(name, values, &enumerator);
    return enumerator;
}

void cartneigh_register_choice(const mca_base_component_t *component, const char *name,
                               const char *help, int level, const char *const *names, int *storage)
{
    register_enumerated(component, name, help, level, create_enumerator(name, names), storage);
}

int cartneigh_info_get_choice(opal_info_t *info, const char *key, const char *const *names,
                              int default_index)
{
    opal_cstring_t *text;
    int is_found = 0, index = default_index;
    if (NULL == info || OPAL_SUCCESS != opal_info_get(info, key, &text, &is_found) || !is_found) {
        return default_index;
    }
    mca_base_var_enum_t *values = create_enumerator(key, names);
    char *valid_values = NULL;
    if (NULL != values) {
        if (OPAL_SUCCESS != values->value_from_string(values, text->string, &index)
            && OPAL_SUCCESS
                   == values->dump(values, &valid_values, MCA_BASE_VAR_ENUM_DUMP_READABLE)) {
            cartneigh_show_help("invalid info value", key, text->string, valid_values);
        }
        free(valid_values);
        OBJ_RELEASE(values);
    }
    OBJ_RELEASE(text);
    return index;
}

static bool has_sm_btl(void)
{
    const mca_btl_base_selected_module_t *btl;
    OPAL_LIST_FOREACH (btl, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        if (0 == strcmp(btl->btl_component->btl_version.mca_component_name, "sm")) {
            return true;
        }
    }
    return false;
}

/** Whether the PML transfers a long intranode message with a single copy. */
static bool has_single_copy(void)
{
    return NULL != mca_smsc && (!cartneigh_is_pml("ob1") || has_sm_btl());
}

cartneigh_costs_t cartneigh_get_effective_costs(const cartneigh_cost_params_t *user_params)
{
    /* If ranks share cores, a full ring blocks until its reader is scheduled. */
    enum { SINGLE_COPY_MIN_WHEN_YIELDING = 512 << 10 };
    cartneigh_cost_params_t cost_params = *user_params, runtime_defaults = {};
    runtime_defaults.values[CARTNEIGH_SINGLE_COPY_MIN] = !has_single_copy() ? CARTNEIGH_SIZE_OFF
                                                         : ompi_mpi_yield_when_idle
                                                             ? SINGLE_COPY_MIN_WHEN_YIELDING
                                                             : 0;
    cartneigh_cost_params_merge(&cost_params, &runtime_defaults);
    /* Between nodes, ob1 nearly always uses TCP, and any other PML an RDMA network. */
    return cartneigh_cost_params_get_costs(&cost_params, cartneigh_is_pml("ob1"));
}

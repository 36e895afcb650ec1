/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/coll/nodeaware/coll_nodeaware_override.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/nodeaware/coll_nodeaware_rule_file.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "opal/mca/base/mca_base_var.h"

#include <string.h>

/** A default value is never a choice: coll_han_use_simple_gather is true by default. */
typedef enum {
    IF_NONZERO,  /**< 0 or false leaves the choice to the component */
    IF_EXPLICIT, /**< every value is a choice */
    IF_HAS_RULES /**< the value is the path of a rule file */
} condition_t;

/** The parameter is coll_COMPONENT_PREFIX, followed by COLLECTIVE and SUFFIX if there is one. */
typedef struct {
    const char *component, *prefix, *suffix;
    condition_t condition;
    const char *switch_name; /**< a boolean parameter without which the component ignores it */
    mca_coll_nodeaware_rule_parser_t *parse_rules;
    bool reductions_only;
    bool is_for_any_fallback; /**< the call need not reach `component` */
} override_t;

static const override_t table[] = {
    {"nodeaware", "disable_", "", .condition = IF_NONZERO, .is_for_any_fallback = true},
    {"han", "use_", "_algorithm", .condition = IF_NONZERO},
    {"han", "use_simple_", "", .condition = IF_NONZERO},
    {"han", "reproducible", .condition = IF_NONZERO, .reductions_only = true},
    {"han", "", "_dynamic_global_communicator_module", .condition = IF_EXPLICIT},
    {"han", "", "_dynamic_inter_node_module", .condition = IF_EXPLICIT},
    {"han", "", "_dynamic_intra_node_module", .condition = IF_EXPLICIT},
    {"han", "", "_up_module", .condition = IF_EXPLICIT},
    {"han", "", "_low_module", .condition = IF_EXPLICIT},
    {"han", "dynamic_rules_filename", .condition = IF_HAS_RULES,
     .switch_name = "use_dynamic_file_rules", .parse_rules = mca_coll_nodeaware_parse_han_rules},
    {"tuned", "", "_algorithm", .condition = IF_NONZERO, .switch_name = "use_dynamic_rules"},
    {"tuned", "dynamic_rules_filename", .condition = IF_HAS_RULES,
     .switch_name = "use_dynamic_rules", .parse_rules = mca_coll_nodeaware_parse_tuned_rules},
    {"libnbc", "i", "_algorithm", .condition = IF_NONZERO},
    {"adapt", "", "_algorithm", .condition = IF_EXPLICIT},
    /* These are opt-in, and their manuals enable them with priority 40, which is below ours. */
    {"xhc", "priority", .condition = IF_NONZERO},
    {"acoll", "priority", .condition = IF_NONZERO},
};

enum { OVERRIDE_COUNT = sizeof(table) / sizeof(table[0]) };
static_assert(OVERRIDE_COUNT <= 32, "a mask has one bit per override");

/* Indices of MCA variables; negative if there is no such variable. */
static int parameter_indices[OVERRIDE_COUNT][COLLCOUNT], switch_indices[OVERRIDE_COUNT];

/* Those that MPI_T can write, each once. They stay allocated after their component is closed. */
static const mca_base_var_t *watched_variables[OVERRIDE_COUNT * (COLLCOUNT + 1)];
static int watched_count;

static void format_name(char name[MCA_COLL_NODEAWARE_MAX_NAME_LENGTH], const override_t *override,
                        int collective)
{
    const bool has_suffix = NULL != override->suffix;
    snprintf(name, MCA_COLL_NODEAWARE_MAX_NAME_LENGTH, "coll_%s_%s%s%s", override->component,
             override->prefix, has_suffix ? mca_coll_base_colltype_to_str(collective) : "",
             has_suffix ? override->suffix : "");
}

/** @return The variable, or NULL if it does not exist or its component has been closed. */
static const mca_base_var_t *get_variable(int index)
{
    const mca_base_var_t *variable = NULL;
    return index >= 0 && OPAL_SUCCESS == mca_base_var_get(index, &variable) ? variable : NULL;
}

static void watch_variable(int index)
{
    const mca_base_var_t *variable = get_variable(index);
    if (NULL != variable && 0 == (variable->mbv_flags & MCA_BASE_VAR_FLAG_SETTABLE)) {
        return;
    }
    for (int i = 0; i < watched_count && NULL != variable; i++) {
        variable = variable == watched_variables[i] ? NULL : variable;
    }
    if (NULL != variable) {
        watched_variables[watched_count++] = variable;
    }
}

void mca_coll_nodeaware_init_overrides(void)
{
    watched_count = 0;
    for (int i = 0; i < OVERRIDE_COUNT; i++) {
        switch_indices[i]
            = NULL == table[i].switch_name
                  ? -1
                  : mca_base_var_find("ompi", "coll", table[i].component, table[i].switch_name);
        for (int collective = 0; collective < COLLCOUNT; collective++) {
            char name[MCA_COLL_NODEAWARE_MAX_NAME_LENGTH];
            format_name(name, &table[i], collective);
            if ((table[i].reductions_only && ALLREDUCE != collective && REDUCE != collective)
                || OPAL_SUCCESS
                       != mca_base_var_find_by_name(name, &parameter_indices[i][collective])) {
                parameter_indices[i][collective] = -1;
            }
            watch_variable(parameter_indices[i][collective]);
        }
        watch_variable(switch_indices[i]);
    }
}

static bool is_nonzero(const mca_base_var_t *variable)
{
    return NULL != variable
           && (MCA_BASE_VAR_TYPE_BOOL == variable->mbv_type
                   ? *(const bool *) cartneigh_var_get_storage(variable)
                   : 0 != *(const int *) cartneigh_var_get_storage(variable));
}

static bool was_written_by_mpi_t(int index)
{
    const mca_base_var_t *variable = get_variable(index);
    return NULL != variable && MCA_BASE_VAR_SOURCE_SET == variable->mbv_source;
}

static bool is_switched_on(int override)
{
    return NULL == table[override].switch_name
           || is_nonzero(get_variable(switch_indices[override]));
}

/** For the conditions IF_NONZERO and IF_EXPLICIT. */
static bool is_parameter_set(int override, int collective)
{
    const mca_base_var_t *variable = get_variable(parameter_indices[override][collective]);
    return NULL != variable && is_switched_on(override)
           && MCA_BASE_VAR_SOURCE_DEFAULT != variable->mbv_source
           && (IF_EXPLICIT == table[override].condition || is_nonzero(variable));
}

/** @return Whether the rule file is in use and well formed, and has_rules therefore valid. */
static bool read_rule_file(int override, bool *has_rules)
{
    const mca_base_var_t *variable = get_variable(parameter_indices[override][0]);
    const char *path
        = NULL == variable ? NULL : *(char *const *) cartneigh_var_get_storage(variable);
    FILE *file = NULL != path && is_switched_on(override) ? fopen(path, "re") : NULL;
    if (NULL == file) {
        return false;
    }
    const bool valid = table[override].parse_rules(file, has_rules);
    fclose(file);
    return valid;
}

void mca_coll_nodeaware_detect_overrides(mca_coll_nodeaware_overrides_t *overrides)
{
    *overrides = (mca_coll_nodeaware_overrides_t) {};
    for (int i = 0; i < OVERRIDE_COUNT; i++) {
        bool has_rules[COLLCOUNT] = {};
        const bool is_file = IF_HAS_RULES == table[i].condition;
        if (is_file && !read_rule_file(i, has_rules)) {
            continue;
        }
        for (int collective = 0; collective < COLLCOUNT; collective++) {
            if (is_file ? has_rules[collective] : is_parameter_set(i, collective)) {
                overrides->masks[collective] |= 1U << i;
            }
        }
    }
}

bool mca_coll_nodeaware_may_override(const mca_coll_nodeaware_overrides_t *overrides)
{
    bool may_override = false;
    for (int collective = 0; collective < COLLCOUNT; collective++) {
        may_override |= 0 != overrides->masks[collective];
    }
    for (int i = 0; i < watched_count; i++) {
        may_override |= MCA_BASE_VAR_SOURCE_SET == watched_variables[i]->mbv_source;
    }
    return may_override;
}

void mca_coll_nodeaware_update_overrides(mca_coll_nodeaware_overrides_t *overrides,
                                         COLLTYPE_T collective)
{
    for (int i = 0; i < OVERRIDE_COUNT; i++) {
        /* Rule files are loaded only once, when their component opens. */
        if (IF_HAS_RULES != table[i].condition
            && (was_written_by_mpi_t(parameter_indices[i][collective])
                || was_written_by_mpi_t(switch_indices[i]))) {
            overrides->masks[collective] &= ~(1U << i);
            overrides->masks[collective] |= is_parameter_set(i, (int) collective) ? 1U << i : 0;
        }
    }
}

/** @return The module of the named component if it is enabled on comm so far, or NULL. */
static const mca_coll_base_module_t *find_module(const ompi_communicator_t *comm,
                                                 const char *component)
{
    const mca_coll_base_avail_coll_t *item;
    OPAL_LIST_FOREACH (item, cartneigh_comm_get_coll_modules(comm), mca_coll_base_avail_coll_t) {
        if (0 == strcmp(item->ac_component_name, component)) {
            return item->ac_module;
        }
    }
    return NULL;
}

/** Whether a call to fallback reaches the named component. han delegates to tuned. */
static bool reaches_component(const ompi_communicator_t *comm,
                              const mca_coll_base_module_t *fallback, const char *component)
{
    const mca_coll_base_module_t *module = find_module(comm, component);
    return NULL != module && NULL != fallback
           && (fallback == module
               || (0 == strcmp(component, "tuned") && fallback == find_module(comm, "han")));
}

static bool is_single_job(const ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        if (cartneigh_comm_get_proc_name(comm, rank).jobid != OPAL_PROC_MY_NAME.jobid) {
            return false;
        }
    }
    return true;
}

int mca_coll_nodeaware_find_override(const mca_coll_nodeaware_overrides_t *overrides,
                                     COLLTYPE_T collective, const ompi_communicator_t *comm,
                                     const mca_coll_base_module_t *fallback)
{
    for (int i = 0; i < OVERRIDE_COUNT; i++) {
        if (0 != (overrides->masks[collective] & (1U << i))
            && (table[i].is_for_any_fallback
                    ? NULL != fallback
                    : reaches_component(comm, fallback, table[i].component))) {
            /* Each job has its own first process, so different jobs might disagree. */
            return is_single_job(comm) ? i : MCA_COLL_NODEAWARE_NO_OVERRIDE;
        }
    }
    return MCA_COLL_NODEAWARE_NO_OVERRIDE;
}

void mca_coll_nodeaware_get_override_name(char *name, int override, COLLTYPE_T collective)
{
    format_name(name, &table[override], (int) collective);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/mca/base/mca_base_pvar.h"

#include <string.h>

atomic_int cartneigh_observer_count;
static bool is_logging, is_observing;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT; /**< guards every communicator's counts */

void cartneigh_statistics_init(void)
{
    is_logging = cartneigh_log_is_enabled(CARTNEIGH_LOG_FALLBACK);
    is_observing = is_logging || cartneigh_settings.is_profiled;
    cartneigh_observer_count += is_observing;
}

void cartneigh_statistics_fini(void)
{
    cartneigh_observer_count -= is_observing;
}

static void log_fallback(const cartneigh_statistics_t *statistics, int counter, size_t count)
{
    static const char prefix[] = "fallbacks_";
    const cartneigh_counter_label_t *label = &statistics->set->labels[counter];

    if (is_logging && NULL != label->name && 0 == strncmp(label->name, prefix, strlen(prefix))) {
        CARTNEIGH_LOG(0 == statistics->counts[counter] ? CARTNEIGH_LOG_FALLBACK
                                                       : CARTNEIGH_LOG_TRACE,
                      statistics->comm, "%s +%zu: %s", label->name, count, label->help);
    }
}

void cartneigh_statistics_add(cartneigh_statistics_t *statistics, const size_t *counts,
                              bool is_observed)
{
    OPAL_THREAD_LOCK(&lock);
    for (int counter = 0; counter < statistics->set->counter_count; counter++) {
        if (is_observed && counts[counter] > 0) {
            log_fallback(statistics, counter, counts[counter]);
            cartneigh_counter_set_add(statistics->set, counter, counts[counter]);
        }
        statistics->counts[counter] += counts[counter];
    }
    OPAL_THREAD_UNLOCK(&lock);
}

void cartneigh_statistics_increment(cartneigh_statistics_t *statistics, int counter)
{
    size_t counts[CARTNEIGH_MAX_COUNTER_COUNT] = {};

    counts[counter] = 1;
    cartneigh_statistics_add(statistics, counts, true);
}

uint64_t cartneigh_counter_set_get_total(const cartneigh_counter_set_t *set, const char *name)
{
    for (int counter = 0; counter < set->counter_count; counter++) {
        if (NULL != set->labels[counter].name && 0 == strcmp(set->labels[counter].name, name)) {
            return atomic_load_explicit(&set->totals[counter], memory_order_relaxed);
        }
    }
    return 0;
}

static int read_pvar(const mca_base_pvar_t *pvar, void *value,
                     void *object __opal_attribute_unused__)
{
    *(unsigned long long *) value
        = atomic_load_explicit((atomic_ullong *) pvar->ctx, memory_order_relaxed);
    return OPAL_SUCCESS;
}

/** Each MPI_T handle counts from its own baseline, so a write must not change the total. */
static int ignore_write(mca_base_pvar_t *pvar __opal_attribute_unused__,
                        const void *value __opal_attribute_unused__,
                        void *object __opal_attribute_unused__)
{
    return OPAL_SUCCESS;
}

static int handle_pvar_event(mca_base_pvar_t *pvar __opal_attribute_unused__,
                             mca_base_pvar_event_t event, void *object __opal_attribute_unused__,
                             int *count)
{
    if (MCA_BASE_PVAR_HANDLE_BIND == event) {
        *count = 1;
        cartneigh_observer_count++;
    } else if (MCA_BASE_PVAR_HANDLE_UNBIND == event) {
        cartneigh_observer_count--;
    }
    return OPAL_SUCCESS;
}

static void register_pvar(const mca_base_component_t *component, const char *prefix,
                          cartneigh_counter_label_t label, atomic_ullong *total)
{
    char name[96];

    snprintf(name, sizeof(name), "%s%s", NULL != prefix ? prefix : "", label.name);
    (void) mca_base_component_pvar_register(
        component, name, label.help, OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_COUNTER,
        MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT, 0, read_pvar,
        ignore_write, handle_pvar_event, (void *) total);
}

void cartneigh_counter_set_register_calls(cartneigh_counter_set_t *set,
                                          const mca_base_component_t *component, int first_counter,
                                          const char *kind, const char *const *names,
                                          int name_count, bool has_prefix)
{
    for (int i = 0; i < name_count; i++) {
        char name[64], help[128];
        snprintf(name, sizeof(name), "calls_%s", names[i]);
        snprintf(help, sizeof(help), "Calls with the %s %s", kind, names[i]);
        register_pvar(component, has_prefix ? set->name_prefix : NULL,
                      (cartneigh_counter_label_t) {name, help}, &set->totals[first_counter + i]);
    }
}

void cartneigh_counter_set_register(cartneigh_counter_set_t *set,
                                    const mca_base_component_t *component)
{
    for (int counter = 0; counter < set->counter_count; counter++) {
        if (NULL != set->labels[counter].name) {
            register_pvar(component, set->name_prefix, set->labels[counter], &set->totals[counter]);
        }
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The MCA parameter values that the library reads, and registration helpers. */

#ifndef CARTNEIGH_PARAMS_H
#define CARTNEIGH_PARAMS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"
#include "opal/mca/base/base.h"
#include "opal/util/info.h"
#include "opal/runtime/opal_progress.h"

enum { CARTNEIGH_REPORT_NONE, CARTNEIGH_REPORT_ROOT, CARTNEIGH_REPORT_ALL };
enum { CARTNEIGH_BYPASS_AUTO, CARTNEIGH_BYPASS_NEVER, CARTNEIGH_BYPASS_ALWAYS };

/** The coll_cartneigh_ parameters (see docs/parameters.md). They may differ between ranks. */
typedef struct {
    int report;
    int summary, summary_rank;
    int algorithm;
    int merge_limit;
    int shared_memory;
    int cache_bypass;
    int mapping_min;
    int friend_threshold;
    char *tuning_file, *report_file, *summary_file;
    cartneigh_cost_params_t mca_cost_params; /**< from the MCA parameters alone */

    /** Set by cartneigh_open(): `mca_cost_params`, completed from the tuning file. */
    cartneigh_cost_params_t cost_params;

    /* Set by cartneigh_start(). */
    bool is_profiled;       /**< this process writes the summary */
    bool has_device_memory; /**< user buffers can be device memory */
    bool has_isolated_peer; /**< a process of this node has another PID or user namespace */
    cartneigh_costs_t costs;

    /** Set by coll/nodeaware: cartneigh_device_memory_is_expected() of the job's first process. */
    bool job_expects_device_memory;
} cartneigh_settings_t;

OMPI_DECLSPEC extern cartneigh_settings_t cartneigh_settings;

/** What mapping a buffer costs its owner. */
typedef enum {
    CARTNEIGH_MAPPING_IS_FREE,   /**< its result shows that the readers are done */
    CARTNEIGH_MAPPING_ADDS_WAIT, /**< it waits for its readers, which are in the same call */
    CARTNEIGH_MAPPING_ENDS_LEAD, /**< likewise, where it could otherwise run ahead of them */
} cartneigh_mapping_cost_t;

/** @return The bytes from which on other ranks should read a mappable buffer in place. */
static inline size_t cartneigh_get_min_mapped_bytes(cartneigh_mapping_cost_t cost)
{
    /*
     * A lead is worth more than a copy until the data exceed the shared buffers. If ranks share
     * cores, a wait lasts until the readers are scheduled.
     */
    const size_t factor = CARTNEIGH_MAPPING_ENDS_LEAD == cost ? 128
                          : CARTNEIGH_MAPPING_ADDS_WAIT == cost && opal_progress_yield_when_idle
                              ? 4
                              : 1;

    return 0 == cartneigh_settings.mapping_min ? SIZE_MAX
                                               : factor * (size_t) cartneigh_settings.mapping_min;
}

/**
 * Register an integer MCA parameter, which accepts the suffixes k, m and g. An invalid value is
 * reported and left at its default.
 *
 * @param component  The component that owns the parameter.
 * @param name       The name without the component's prefix; copied.
 * @param help       The description; copied.
 * @param level      The MPI_T verbosity level, 1 to 9.
 * @param min, max   The inclusive range of valid values.
 * @param storage    Holds the default and receives the value. Must outlive the registration.
 */
OMPI_DECLSPEC void cartneigh_register_number(const mca_base_component_t *component,
                                             const char *name, const char *help, int level, int min,
                                             int max, int *storage);

/**
 * Register the cost `index` of cartneigh_cost_param_table as an MCA parameter that accepts units,
 * otherwise like cartneigh_register_number().
 */
void cartneigh_register_cost(const mca_base_component_t *component, int index, int *storage);

/**
 * Register an enumerated MCA parameter, otherwise like cartneigh_register_number().
 *
 * @param names    At most 15 valid values, followed by NULL; copied.
 * @param storage  Holds the default and receives the value, as an index into names.
 */
OMPI_DECLSPEC void cartneigh_register_choice(const mca_base_component_t *component,
                                             const char *name, const char *help, int level,
                                             const char *const *names, int *storage);

/**
 * Read an enumerated info key. An invalid value is reported.
 *
 * @param info   The info object, or NULL.
 * @param names  As for cartneigh_register_choice().
 * @return The value's index in names, or default_index if the key is missing or invalid.
 */
int cartneigh_info_get_choice(opal_info_t *info, const char *key, const char *const *names,
                              int default_index);

/**
 * Complete cost parameters with the defaults for the selected PML. Call it after PML selection.
 *
 * @param user_params  The parameters that the user set; the others are 0.
 */
OMPI_DECLSPEC cartneigh_costs_t
cartneigh_get_effective_costs(const cartneigh_cost_params_t *user_params);

#endif

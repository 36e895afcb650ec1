/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Registration of the coll_cartneigh_ MCA parameters, and loading of the tuning file. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"

#include "ompi/mca/common/cartneigh/model/cartneigh_tuning_file.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_algorithm_table.h"
#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_cost_model.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "opal/mca/installdirs/installdirs.h"
#include "opal/util/printf.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void register_path(const mca_base_component_t *component, const char *name, const char *help,
                          int level, char **storage)
{
    *storage = NULL;
    (void) mca_base_component_var_register(component, name, help, MCA_BASE_VAR_TYPE_STRING, NULL, 0,
                                           MCA_BASE_VAR_FLAG_SETTABLE, OPAL_INFO_LVL_1 + level - 1,
                                           MCA_BASE_VAR_SCOPE_LOCAL, (void *) storage);
}

void cartneigh_register(const mca_base_component_t *component)
{
    cartneigh_settings_t *const settings = &cartneigh_settings;
    const struct {
        const char *name;
        int *storage;
        int default_value, min, max, level;
        const char *help;
    } integer_params[] = {
        {"report", &settings->report, CARTNEIGH_REPORT_NONE, 0, CARTNEIGH_REPORT_ALL, 1,
         "Print a line with the detected topology and the routes used when a communicator is "
         "freed, and a summary at the end. 0: never, 1: on its rank 0, 2: on every rank"},
        {"summary", &settings->summary, -1, -1, 1, 1,
         "Print a summary of one rank's collectives, and the settings that would help, at the end. "
         "0: never, 1: always, -1: with the report"},
        {"summary_rank", &settings->summary_rank, 0, 0, INT_MAX, 2,
         "The rank in MPI_COMM_WORLD whose calls the summary counts; the last if it is too large"},
        {"shared_memory", &settings->shared_memory, 16 << 20, 0, INT_MAX, 4,
         "Maximum bytes of shared memory per rank. 0: use point-to-point within a node too"},
        {"mapping_min", &settings->mapping_min, 8 << 10, 0, INT_MAX, 5,
         "Minimum bytes, at least 4k, that ranks of the node read in place from a buffer that they "
         "can map. 0: never"},
        {"merge_limit", &settings->merge_limit, CARTNEIGH_DEFAULT_MERGE_LIMIT, 0, 1 << 20, 5,
         "Maximum bytes per peer in a merged message. Larger data is sent directly to the peer"},
        {"friend_threshold", &settings->friend_threshold, CARTNEIGH_DEFAULT_FRIEND_THRESHOLD, 2,
         1 << 20, 5,
         "Minimum number of common targets on other nodes for two ranks to combine their messages"},
    };
    for (size_t i = 0; i < sizeof(integer_params) / sizeof(integer_params[0]); i++) {
        *integer_params[i].storage = integer_params[i].default_value;
        cartneigh_register_number(component, integer_params[i].name, integer_params[i].help,
                                  integer_params[i].level, integer_params[i].min,
                                  integer_params[i].max, integer_params[i].storage);
    }
    for (int i = 0; i < CARTNEIGH_COST_PARAM_COUNT; i++) {
        cartneigh_register_cost(component, i, &settings->mca_cost_params.values[i]);
    }
    register_path(component, "tuning_file",
                  "Path of the output of cartneigh-tune. By default " CARTNEIGH_TUNING_FILE
                  " in Open MPI's sysconfdir, if it exists; \"none\" reads no file",
                  4, &settings->tuning_file);
    register_path(component, "report_file",
                  "Write the report to this path, with a dot and the rank in MPI_COMM_WORLD "
                  "appended. Implies a report of at least 1",
                  2, &settings->report_file);
    register_path(component, "summary_file",
                  "Write the summary to this path as JSON, also if the report is off", 2,
                  &settings->summary_file);
    cartneigh_register_choice(component, "algorithm", cartneigh_algorithm_help, 5,
                              cartneigh_algorithm_names, &settings->algorithm);
    cartneigh_register_choice(component, "cache_bypass",
                              "Whether long messages are written to shared memory with "
                              "non-temporal stores. auto: while these are measured to be faster",
                              6, (const char *const[]) {"auto", "never", "always", NULL},
                              &settings->cache_bypass);
}

static bool owns_shared_params;

void cartneigh_register_shared_params(void)
{
    /* The variable system uses only the names of a component. */
    static const mca_base_component_t component
        = {.mca_project_name = "ompi", .mca_type_name = "coll", .mca_component_name = "cartneigh"};
    if (mca_base_var_find("ompi", "coll", "cartneigh", "report") < 0) {
        cartneigh_register(&component);
        owns_shared_params = true;
    }
}

void cartneigh_deregister_shared_params(void)
{
    /* Closing the framework deregisters the group before it closes the components. */
    const int group = mca_base_var_group_find("ompi", "coll", "cartneigh");
    if (owns_shared_params && group >= 0) {
        (void) mca_base_var_group_deregister(group);
    }
    owns_shared_params = false;
}

void cartneigh_load_cost_params(void)
{
    const char *configured_path = cartneigh_settings.tuning_file;
    const bool is_configured = NULL != configured_path && '\0' != configured_path[0];
    cartneigh_settings.cost_params = cartneigh_settings.mca_cost_params;
    if (is_configured && 0 == strcmp(configured_path, "none")) {
        return;
    }
    char default_path[OPAL_PATH_MAX];
    snprintf(default_path, sizeof(default_path), "%s/" CARTNEIGH_TUNING_FILE,
             opal_install_dirs.sysconfdir);
    const char *path = is_configured ? configured_path : default_path;
    FILE *file = fopen(path, "re");
    cartneigh_cost_params_t file_params = {};
    cartneigh_line_reader_t reader;
    /* Both components call this function; report an error only once. */
    static bool is_error_reported;
    if (NULL == file && (is_configured || ENOENT != errno) && !is_error_reported) {
        is_error_reported = true;
        cartneigh_show_help("unreadable tuning file", path, strerror(errno));
    }
    if (NULL != file && !cartneigh_tuning_file_read(file, &file_params, &reader)
        && !is_error_reported) {
        is_error_reported = true;
        cartneigh_show_help("malformed tuning file", path, reader.line_number, reader.error);
    }
    if (NULL != file) {
        fclose(file);
    }
    cartneigh_cost_params_merge(&cartneigh_settings.cost_params, &file_params);
}

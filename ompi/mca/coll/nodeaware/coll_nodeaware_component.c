/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/coll/nodeaware/coll_nodeaware.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_device_memory.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_modex.h"
#include "ompi/runtime/params.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"

#include <limits.h>

#define SETTINGS_KEY "cartneigh.nodeaware_settings"

/* Above han, below the wrappers (sync, cuda or accelerator, monitoring). */
enum { DEFAULT_PRIORITY = 45 };

/** All ranks use the values of the job's first process: plans from different values deadlock. */
typedef struct {
    cartneigh_tuning_t tuning;
    cartneigh_cost_params_t cost_params;
    mca_coll_nodeaware_overrides_t overrides;
    bool expects_device_memory;
    int exchange_algorithm; /**< an index into exchange_algorithms */
} settings_t;

static int priority = DEFAULT_PRIORITY;
static bool is_started;
static settings_t local_settings, job_settings;

#define DISABLE_NAME(collective) "disable_" #collective,

/** coll_nodeaware_override.c finds these parameters by their names. */
static void register_disable_params(const mca_base_component_t *self)
{
    static const char *const names[] = {MCA_COLL_NODEAWARE_OPERATIONS(DISABLE_NAME)};
    static int values[sizeof(names) / sizeof(names[0])];

    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
        values[i] = 0;
        cartneigh_register_number(self, names[i],
                                  "1: leave all forms of this collective to the fallback component",
                                  5, 0, 1, &values[i]);
    }
}

/** The values of the parameter exchange_algorithm. */
static cartneigh_algorithm_t exchange_algorithms[CARTNEIGH_ALGORITHM_COUNT];

static void register_exchange_algorithm(const mca_base_component_t *self)
{
    const char *names[CARTNEIGH_ALGORITHM_COUNT + 1] = {};
    int count = 0;

    for (cartneigh_algorithm_t a = 0; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (CARTNEIGH_ALGORITHM_AUTO == a || cartneigh_algorithm_serves_exchanges(a)) {
            exchange_algorithms[count] = a;
            names[count++] = cartneigh_algorithm_names[a];
        }
    }
    cartneigh_register_choice(self, "exchange_algorithm",
                              "How alltoall(v,w), gather(v) and scatter(v) send blocks between "
                              "nodes, where it applies. auto: selected by measured time",
                              5, names, &local_settings.exchange_algorithm);
}

static int component_register(void)
{
    const mca_base_component_t *self = &mca_coll_nodeaware_component.collm_version;
    if (!cartneigh_is_compatible()) {
        return OMPI_SUCCESS; /* cartneigh_open() fails */
    }
    priority = DEFAULT_PRIORITY;
    cartneigh_register_number(self, "priority",
                              "Priority of the nodeaware coll component; -1 disables it", 6, -1,
                              100, &priority);
    cartneigh_register_choice(self, "algorithm", cartneigh_dense_algorithm_choice.help, 5,
                              cartneigh_dense_algorithm_choice.values,
                              &local_settings.tuning.algorithm);
    cartneigh_register_choice(self, "in_node", cartneigh_intranode_algorithm_choice.help, 5,
                              cartneigh_intranode_algorithm_choice.values,
                              &local_settings.tuning.intranode_algorithm);
    cartneigh_register_number(
        self, "ports",
        "Number of messages that a node sends per step. 0: selected by the cost model", 5, 0,
        1 << 20, &local_settings.tuning.ports);
    cartneigh_register_number(self, "chunk",
                              "Pipeline chunk size in bytes. 0: selected by the process layout", 5,
                              0, INT_MAX, &local_settings.tuning.chunk_bytes);
    cartneigh_register_number(
        self, "fan", "Maximum number of local ranks that a rank reads from per stage. 0 or 1: 32",
        5, 0, 1 << 20, &local_settings.tuning.fan_in);
    register_exchange_algorithm(self);
    register_disable_params(self);
    cartneigh_dense_counters_register(self);
    cartneigh_exchange_counters_register(self);
    return OMPI_SUCCESS;
}

/** Runs before the modex is committed. */
static int component_open(void)
{
    const int rc = cartneigh_open();
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    mca_coll_nodeaware_init_overrides();
    if (0 == OPAL_PROC_MY_NAME.vpid) {
        local_settings.tuning.shared_cores = ompi_mpi_yield_when_idle || ompi_mpi_oversubscribed;
        local_settings.expects_device_memory = cartneigh_device_memory_is_expected();
        local_settings.cost_params = cartneigh_settings.cost_params;
        mca_coll_nodeaware_detect_overrides(&local_settings.overrides);
        cartneigh_modex_send(SETTINGS_KEY, &local_settings, sizeof(local_settings));
    }
    return rc;
}

static void fetch_job_settings(void)
{
    job_settings = local_settings;
    if (0 != OPAL_PROC_MY_NAME.vpid) {
        cartneigh_modex_receive(SETTINGS_KEY, 0, &job_settings, sizeof(job_settings));
    }
    job_settings.tuning.costs = cartneigh_get_effective_costs(&job_settings.cost_params);
    cartneigh_settings.job_expects_device_memory = job_settings.expects_device_memory;
}

const cartneigh_tuning_t *mca_coll_nodeaware_get_job_tuning(void)
{
    return &job_settings.tuning;
}

cartneigh_algorithm_t mca_coll_nodeaware_get_job_exchange_algorithm(void)
{
    return exchange_algorithms[job_settings.exchange_algorithm];
}

const mca_coll_nodeaware_overrides_t *mca_coll_nodeaware_get_job_overrides(void)
{
    return &job_settings.overrides;
}

static int component_close(void)
{
    cartneigh_deregister_shared_params();
    if (is_started) {
        is_started = false;
        cartneigh_stop();
    }
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads __opal_attribute_unused__,
                      bool mpi_threads __opal_attribute_unused__)
{
    const int rc = priority >= 0 ? cartneigh_start() : OMPI_ERR_NOT_SUPPORTED;
    is_started = OMPI_SUCCESS == rc;
    if (OMPI_SUCCESS == rc) {
        fetch_job_settings();
    }
    return rc;
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    cartneigh_profile_add_comm(comm);
    *module_priority = priority;
    return OMPI_COMM_IS_INTER(comm) || 1 == ompi_comm_size(comm) ? NULL
                                                                 : mca_coll_nodeaware_module_new();
}

const mca_coll_base_component_t mca_coll_nodeaware_component = {
    .collm_version
    = {CARTNEIGH_COLL_VERSION, .mca_component_name = "nodeaware", CARTNEIGH_COMPONENT_VERSION,
       .mca_open_component = component_open, .mca_close_component = component_close,
       .mca_register_component_params = component_register},
    .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};

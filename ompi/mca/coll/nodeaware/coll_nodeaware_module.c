/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/coll/nodeaware/coll_nodeaware.h"

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/common/cartneigh/common_cartneigh.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"

#define SAVE_SLOT(name)                                                  \
    module->fallback.name = cartneigh_comm_get_slots(comm)->coll_##name; \
    module->fallback.name##_module = cartneigh_comm_get_slots(comm)->coll_##name##_module;
#define SAVE_SLOTS(name) SAVE_SLOT(name) SAVE_SLOT(i##name) SAVE_SLOT(name##_init)

#define INSTALL_SLOT(name) CARTNEIGH_INSTALL_SLOT(comm, base, name);
#define INSTALL_SLOTS(name) INSTALL_SLOT(name) INSTALL_SLOT(i##name) INSTALL_SLOT(name##_init)

#define RESTORE_SLOT(name) CARTNEIGH_RESTORE_SLOT(comm, base, name, module->fallback.name);
#define RESTORE_SLOTS(name) RESTORE_SLOT(name) RESTORE_SLOT(i##name) RESTORE_SLOT(name##_init)

#define SLOT_NAMES(name) #name, "i" #name, #name "_init",
#define FALLBACK_MODULES(name)                                         \
    module->fallback.name##_module, module->fallback.i##name##_module, \
        module->fallback.name##_init_module,

enum { CALL_MODE_COUNT = CARTNEIGH_PERSISTENT + 1 };

static const char *const slot_names[] = {MCA_COLL_NODEAWARE_OPERATIONS(SLOT_NAMES)};
static mca_coll_nodeaware_module_t placeholder;

static COLLTYPE_T get_slot_collective(int slot)
{
    return (COLLTYPE_T) mca_coll_base_name_to_colltype(slot_names[slot - slot % CALL_MODE_COUNT]);
}

/** Deciding here, and not in each call, costs the other slots nothing. */
static void redirect_overridden_slots(mca_coll_nodeaware_module_t *module,
                                      const ompi_communicator_t *comm)
{
    mca_coll_nodeaware_overrides_t overrides = *mca_coll_nodeaware_get_job_overrides();
    const mca_coll_base_module_t *const fallbacks[]
        = {MCA_COLL_NODEAWARE_OPERATIONS(FALLBACK_MODULES)};
    for (int first = 0; first < MCA_COLL_NODEAWARE_SLOT_COUNT; first += CALL_MODE_COUNT) {
        const COLLTYPE_T collective = get_slot_collective(first);
        mca_coll_nodeaware_update_overrides(&overrides, collective);
        for (int slot = first; slot < first + CALL_MODE_COUNT; slot++) {
            module->forwarded[slot].override
                = mca_coll_nodeaware_find_override(&overrides, collective, comm, fallbacks[slot]);
            if (MCA_COLL_NODEAWARE_NO_OVERRIDE != module->forwarded[slot].override) {
                mca_coll_nodeaware_redirect_slot(&module->super, slot);
                CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, comm,
                              "%s is left to the fallback component because of a parameter or "
                              "rule file",
                              slot_names[slot]);
            }
        }
    }
}

/** Runs inside a progress callback, so it must not communicate with other ranks. */
static int module_enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    mca_coll_nodeaware_module_t *module = (mca_coll_nodeaware_module_t *) base;
    MCA_COLL_NODEAWARE_OPERATIONS(SAVE_SLOTS)
    if (&placeholder != module
        && mca_coll_nodeaware_may_override(mca_coll_nodeaware_get_job_overrides())) {
        module->forwarded = calloc(MCA_COLL_NODEAWARE_SLOT_COUNT, sizeof(*module->forwarded));
        if (NULL == module->forwarded) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
        redirect_overridden_slots(module, comm);
    }
    MCA_COLL_NODEAWARE_OPERATIONS(INSTALL_SLOTS)
    return OMPI_SUCCESS;
}

/** We take all of coll/han's slots, so it would never release the modules that it has retained. */
static void disable_fallbacks(const mca_coll_nodeaware_module_t *module, ompi_communicator_t *comm)
{
    mca_coll_base_module_t *const fallbacks[] = {MCA_COLL_NODEAWARE_OPERATIONS(FALLBACK_MODULES)};
    for (int slot = 0; slot < MCA_COLL_NODEAWARE_SLOT_COUNT; slot++) {
        if (NULL != fallbacks[slot] && NULL != fallbacks[slot]->coll_module_disable) {
            (void) fallbacks[slot]->coll_module_disable(fallbacks[slot], comm);
        }
    }
}

static int module_disable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    mca_coll_nodeaware_module_t *module = (mca_coll_nodeaware_module_t *) base;

    if (module->is_disabled || &placeholder == module) {
        return OMPI_SUCCESS;
    }
    module->is_disabled = true;
    MCA_COLL_NODEAWARE_OPERATIONS(RESTORE_SLOTS)
    if (CARTNEIGH_MODULES_ARE_DISABLED_BY_SLOT) {
        disable_fallbacks(module, comm);
    }
    return OMPI_SUCCESS;
}

/** Another thread can call this concurrently, from the progress callback of MPI_Comm_idup. */
cartneigh_dense_comm_t *mca_coll_nodeaware_get_dense_comm(mca_coll_nodeaware_module_t *module,
                                                          ompi_communicator_t *comm)
{
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    if (NULL == module->dense_comm && &placeholder != module) {
        module->dense_comm = cartneigh_dense_comm_create(comm, mca_coll_nodeaware_get_job_tuning());
    }
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return module->dense_comm;
}

int mca_coll_nodeaware_create_exchange_comm(mca_coll_nodeaware_module_t *module,
                                            ompi_communicator_t *comm)
{
    cartneigh_dense_comm_t *dense_comm = mca_coll_nodeaware_get_dense_comm(module, comm);

    if (NULL == dense_comm) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    if (dense_comm->has_unknown_nodes) {
        cartneigh_statistics_increment(&dense_comm->statistics, CARTNEIGH_DENSE_UNKNOWN_NODES);
        return OMPI_ERR_NOT_SUPPORTED;
    }
    const cartneigh_exchange_graph_t graph = {.shared_cores = dense_comm->tuning.shared_cores,
                                              .nodes = &dense_comm->nodes,
                                              .costs = &dense_comm->tuning.costs};
    module->exchange_comm = cartneigh_exchange_comm_create(
        comm, &graph, mca_coll_nodeaware_get_job_exchange_algorithm());
    return NULL == module->exchange_comm ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
}

void mca_coll_nodeaware_count_forwarded_call(mca_coll_nodeaware_module_t *module,
                                             ompi_communicator_t *comm, int slot)
{
    cartneigh_counter_set_add(&cartneigh_dense_counters, CARTNEIGH_DENSE_OVERRIDDEN, 1);
    /* dense_comm prints the report line, so it must exist even if every call is forwarded. */
    if (cartneigh_report_is_enabled(ompi_comm_rank(comm))
        && NULL != mca_coll_nodeaware_get_dense_comm(module, comm)) {
        module->forwarded[slot].call_count++;
    }
}

int mca_coll_nodeaware_finish_fallback(int result, const mca_coll_nodeaware_module_t *module,
                                       const ompi_communicator_t *comm, int slot,
                                       uint64_t start_time)
{
    if (!cartneigh_settings.is_profiled) {
        return result;
    }
    const mca_coll_base_module_t *const fallbacks[]
        = {MCA_COLL_NODEAWARE_OPERATIONS(FALLBACK_MODULES)};
    cartneigh_fallback_call_t call = {.comm = comm,
                                      .module = fallbacks[slot],
                                      .slot = slot_names[slot],
                                      .reason = CARTNEIGH_REASON_NO_TAG_SET,
                                      .mode = (cartneigh_call_mode_t) (slot % CALL_MODE_COUNT),
                                      .start_time = start_time};
    char name[MCA_COLL_NODEAWARE_MAX_NAME_LENGTH], reason[sizeof(name) + sizeof(" is set")];

    if (NULL != module->forwarded
        && MCA_COLL_NODEAWARE_NO_OVERRIDE != module->forwarded[slot].override) {
        mca_coll_nodeaware_get_override_name(name, module->forwarded[slot].override,
                                             get_slot_collective(slot));
        snprintf(reason, sizeof(reason), "%s is set", name);
        call.reason = reason;
    } else if (NULL != module->dense_comm && module->dense_comm->has_unknown_nodes) {
        call.reason = "the ranks are in several jobs, or their nodes are unknown";
    }
    cartneigh_profile_add_fallback(&call);
    return result;
}

static void print_report_suffix(FILE *line, const void *context)
{
    const mca_coll_nodeaware_module_t *module = context;
    const char *separator = "; left to the fallback component: ";
    if (NULL != module->exchange_comm) {
        cartneigh_exchange_comm_print(module->exchange_comm, line);
    }
    for (int slot = 0; NULL != module->forwarded && slot < MCA_COLL_NODEAWARE_SLOT_COUNT; slot++) {
        const size_t call_count = module->forwarded[slot].call_count;
        if (call_count > 0) {
            char name[MCA_COLL_NODEAWARE_MAX_NAME_LENGTH];
            mca_coll_nodeaware_get_override_name(name, module->forwarded[slot].override,
                                                 get_slot_collective(slot));
            fprintf(line, "%s%s %zu (%s)", separator, slot_names[slot], call_count, name);
            separator = ", ";
        }
    }
}

static void module_construct(mca_coll_nodeaware_module_t *module)
{
    atomic_init(&module->dense_comm, NULL);
    module->exchange_comm = NULL;
    module->forwarded = NULL;
    module->is_disabled = false;
    module->super.coll_module_enable = module_enable;
    module->super.coll_module_disable = module_disable;
    mca_coll_nodeaware_claim_slots(&module->super);
}

static void module_destruct(mca_coll_nodeaware_module_t *module)
{
    if (NULL != module->dense_comm) {
        cartneigh_dense_comm_t *dense_comm = module->dense_comm;
        dense_comm->print_report_suffix = print_report_suffix;
        dense_comm->report_context = module;
        cartneigh_dense_comm_free(dense_comm);
    }
    if (NULL != module->exchange_comm) {
        cartneigh_exchange_comm_free(module->exchange_comm);
    }
    free(module->forwarded);
}

OBJ_CLASS_INSTANCE(mca_coll_nodeaware_module_t, mca_coll_base_module_t, module_construct,
                   module_destruct);

mca_coll_base_module_t *mca_coll_nodeaware_module_new(void)
{
    mca_coll_nodeaware_module_t *module = OBJ_NEW(mca_coll_nodeaware_module_t);
    return NULL != module ? &module->super
                          : cartneigh_retain_placeholder_module(
                                &placeholder, OBJ_CLASS(mca_coll_nodeaware_module_t));
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Startup and shutdown of the library, reference-counted for the two coll components. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/common_cartneigh.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/common/cartneigh/common_cartneigh_summary.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_bootstrap.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_device_memory.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_pml.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_reducer.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_statistics.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"
#include "opal/mca/common/nodemem/common_nodemem.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_template_cache.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_table.h"

#include <unistd.h>

static int reference_count;

void *cartneigh_retain_placeholder_module(void *placeholder, opal_class_t *class)
{
    opal_object_t *object = placeholder;
    OPAL_THREAD_LOCK(&cartneigh_progress_lock);
    if (NULL == object->obj_class) {
        OBJ_CONSTRUCT_INTERNAL(object, class);
    }
    OBJ_RETAIN(object);
    OPAL_THREAD_UNLOCK(&cartneigh_progress_lock);
    return object;
}

static bool is_configuration_supported(void)
{
#if OPAL_ENABLE_FT_MPI
    if (ompi_ftmpi_enabled) {
        return false;
    }
#endif
#if OPAL_ENABLE_HETEROGENEOUS_SUPPORT || MCA_ompi_pml_DIRECT_CALL
    /* A direct-call PML bypasses mca_pml, and therefore our wrappers. */
    return false;
#else
    return true;
#endif
}

/** @return The backing directory of btl/sm, or its default if it is not loaded; may be NULL. */
static const char *get_backing_directory(void)
{
    const char *const *value = NULL;
    const int index = mca_base_var_find("opal", "btl", "sm", "backing_directory");
    if (index >= 0 && OPAL_SUCCESS == mca_base_var_get_value(index, &value, NULL, NULL)
        && NULL != value && NULL != *value) {
        return *value;
    }
    return 0 == access("/dev/shm", W_OK) ? "/dev/shm" : opal_process_info.job_session_dir;
}

static void init_locality_and_shared_memory(void)
{
    opal_common_nodemem_config_t config = {
        .segment_size = (size_t) cartneigh_settings.shared_memory,
        .backing_directory = get_backing_directory(),
        .output_id = ompi_coll_base_framework.framework_output,
    };
    cartneigh_locality_init(&config);
    cartneigh_settings.has_isolated_peer = config.has_isolated_peer;
    opal_common_nodemem_init(&config);
    cartneigh_shm_control_init();
    cartneigh_link_table_init();
}

/** The library will not see MPI_Finalize, so the summary is written now. */
static void report_disabled(int error)
{
    static bool is_reported; /* by the other component */
    const char *reason
        = OMPI_ERR_NOT_SUPPORTED == error
              ? "fault tolerance, heterogeneous support or a direct-call PML is enabled"
              : opal_strerror(error);

    CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, NULL, "disabled: %s", reason);
    if (!is_reported) {
        is_reported = true;
        cartneigh_summary_start();
        cartneigh_summary_finish(reason);
        cartneigh_report_close();
    }
}

int cartneigh_start(void)
{
    if (0 == reference_count) {
        const int rc = is_configuration_supported() ? cartneigh_call_queue_init_requests()
                                                    : OMPI_ERR_NOT_SUPPORTED;
        if (OMPI_SUCCESS != rc) {
            report_disabled(rc);
            return rc;
        }
        cartneigh_settings.has_device_memory = cartneigh_device_memory_init();
        cartneigh_settings.costs = cartneigh_get_effective_costs(&cartneigh_settings.cost_params);
        cartneigh_progress_init();
        cartneigh_summary_start();
        cartneigh_statistics_init();
        cartneigh_tags_init();
        cartneigh_pml_init();
        cartneigh_p2p_init();
        cartneigh_reducer_fix_narrow_sums();
        init_locality_and_shared_memory();
    }
    reference_count++;
    return OMPI_SUCCESS;
}

void cartneigh_stop(void)
{
    /* In the first call, when the framework still lists both components. */
    cartneigh_summary_finish(NULL);
    if (0 == --reference_count) {
        cartneigh_statistics_fini();
        cartneigh_report_close();
        cartneigh_pml_fini();
        cartneigh_progress_fini();
        cartneigh_call_queue_fini_requests();
        cartneigh_device_memory_fini();
        cartneigh_shm_bootstrap_fini();
        cartneigh_shm_control_fini();
        cartneigh_template_cache_fini();
        cartneigh_link_table_fini();
        cartneigh_pool_fini();
        cartneigh_locality_fini();
        opal_common_nodemem_fini();
    }
}

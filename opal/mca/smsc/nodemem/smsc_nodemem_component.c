/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/smsc/nodemem/smsc_nodemem.h"

#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"
#include "opal/mca/common/nodemem/common_nodemem_abi.h"
#include "opal/mca/common/nodemem/common_nodemem_counters.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"
#include "opal/mca/smsc/base/base.h"
#include "opal/mca/smsc/nodemem/smsc_nodemem_compat.h"

/* Above xpmem, cma and knem. */
enum { DEFAULT_PRIORITY = 80 };

static bool is_enabled;

static int read_mapped_bytes(const mca_base_pvar_t *, void *value, void *)
{
    *(unsigned long long *) value = opal_common_nodemem_get_copy_counters().mapped_bytes;
    return OPAL_SUCCESS;
}

static int read_unmapped_bytes(const mca_base_pvar_t *, void *value, void *)
{
    *(unsigned long long *) value = opal_common_nodemem_get_copy_counters().unmapped_bytes;
    return OPAL_SUCCESS;
}

static void register_counter(const char *name, const char *help, mca_base_get_value_fn_t read)
{
    (void) mca_base_component_pvar_register(
        &mca_smsc_nodemem_component.smsc_version, name, help, OPAL_INFO_LVL_4,
        MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
        MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY, read, NULL, NULL, NULL);
}

static int component_register(void)
{
    if (!opal_common_nodemem_check_abi(NULL, 0)) {
        return OPAL_ERR_NOT_AVAILABLE;
    }
    mca_smsc_base_register_default_params(&mca_smsc_nodemem_component, DEFAULT_PRIORITY);
    register_counter("mapped_bytes",
                     "Bytes that this process copied through a mapping of a peer's shared heap or "
                     "MPI_Alloc_mem memory, without a system call",
                     read_mapped_bytes);
    register_counter("unmapped_bytes",
                     "Bytes whose single copy this process passed to the next smsc component",
                     read_unmapped_bytes);
    return OPAL_SUCCESS;
}

static int component_close(void)
{
    if (is_enabled) {
        is_enabled = false;
        opal_common_nodemem_mapping_fini();
    }
    return OPAL_SUCCESS;
}

static int component_query(void)
{
    return mca_smsc_nodemem_component.priority >= 0 && mca_smsc_nodemem_prepare_selection()
               ? OPAL_SUCCESS
               : OPAL_ERR_NOT_AVAILABLE;
}

static mca_smsc_module_t *component_enable(void)
{
    const mca_smsc_module_t *next = mca_smsc_nodemem_enable_next_module();
    if (NULL == next) {
        return NULL;
    }

    opal_common_nodemem_mapping_init();
    is_enabled = true;
    return mca_smsc_nodemem_wrap_module(next);
}

mca_smsc_component_t mca_smsc_nodemem_component = {
    .smsc_version
    = {MCA_SMSC_BASE_VERSION_1_0_0, .mca_component_name = "nodemem", CARTNEIGH_COMPONENT_VERSION,
       .mca_close_component = component_close, .mca_register_component_params = component_register},
    .priority = DEFAULT_PRIORITY,
    .query = component_query,
    .enable = component_enable,
};

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_abi.h"

#include "opal/runtime/opal.h"
#include "opal/util/output.h"

#include <stdlib.h>
#include <string.h>

#define ADVICE "Run contrib/install-plugin again."

/** opal_process_info is not initialized yet when the first frameworks register. */
static bool is_first_process_of_node(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");

    if (NULL == local_rank) {
        local_rank = getenv("SLURM_LOCALID");
    }
    return NULL == local_rank || 0 == strcmp(local_rank, "0");
}

bool opal_common_nodemem_check_abi(const opal_common_nodemem_class_size_t *sizes, size_t count)
{
    static const opal_common_nodemem_class_size_t opal_sizes[] = {OPAL_COMMON_NODEMEM_CLASS_SIZES};
    static bool is_reported;
    const bool is_same_release = 0 == strcmp(opal_version_string, OPAL_IDENT_STRING);
    const opal_common_nodemem_class_size_t *mismatch = opal_common_nodemem_find_size_mismatch(
        opal_sizes, sizeof(opal_sizes) / sizeof(opal_sizes[0]));

    if (NULL == mismatch) {
        mismatch = opal_common_nodemem_find_size_mismatch(sizes, count);
    }
    if (is_same_release && NULL == mismatch) {
        return true;
    }
    if (is_reported || !is_first_process_of_node()) {
        return false;
    }
    is_reported = true;
    /* Not show_help: whether that finds our help files depends on the release. */
    if (!is_same_release) {
        opal_output(
            0, "cartneigh is disabled: it was built for Open MPI %s, but %s is running. " ADVICE,
            OPAL_IDENT_STRING, opal_version_string);
    } else {
        opal_output(0,
                    "cartneigh is disabled: it was built for an Open MPI whose %s has %zu bytes, "
                    "but in the running one it has %zu. " ADVICE,
                    mismatch->library_class->cls_name, mismatch->compiled_size,
                    mismatch->library_class->cls_sizeof);
    }
    return false;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "opal/util/output.h"

#include <stdarg.h>
#include <stdio.h>

void cartneigh_log_print(const ompi_communicator_t *comm, const char *format, ...)
{
    const int output_id = ompi_coll_base_framework.framework_output;
    char message[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (NULL == comm) {
        opal_output(output_id, "cartneigh: %s", message);
    } else {
        opal_output(output_id, "cartneigh: communicator %s (%s) rank %d of %d: %s",
                    ompi_comm_print_cid(comm), cartneigh_comm_get_name(comm), ompi_comm_rank(comm),
                    ompi_comm_size(comm), message);
    }
}

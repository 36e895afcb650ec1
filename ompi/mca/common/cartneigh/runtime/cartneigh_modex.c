/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_modex.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "ompi/runtime/ompi_rte.h"
#include "opal/mca/pmix/pmix-internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 4, RETRY_DELAY_MICROSECONDS = 50'000 };

/** Return after a delay if another attempt is allowed; otherwise abort the job. */
static void handle_failure(const char *function, const char *key, opal_vpid_t vpid, int status,
                           int attempt)
{
    if (attempt < MAX_ATTEMPTS) {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, NULL, "retrying %s of key %s of rank %u: %s",
                      function, key, vpid, PMIx_Error_string(status));
        usleep(RETRY_DELAY_MICROSECONDS);
        return;
    }
    /* PMIx, which forwards help messages, has just failed. */
    cartneigh_show_help_locally("modex failure", function, key, vpid, OPAL_PROC_MY_NAME.vpid,
                                PMIx_Error_string(status));
    ompi_rte_abort(EXIT_FAILURE, "cartneigh: %s of key %s failed", function, key);
}

void cartneigh_modex_send(const char *key, const void *data, size_t size)
{
    /* Tools such as ompi_info may open components without a job. */
    for (int attempt = 1; PMIx_Initialized(); attempt++) {
        int status;
        OPAL_MODEX_SEND_STRING(status, PMIX_GLOBAL, key, data, size);
        if (PMIX_SUCCESS == status) {
            return;
        }
        handle_failure("PMIx_Put", key, OPAL_PROC_MY_NAME.vpid, status, attempt);
    }
}

/** The value must consist of 1 to `max_count` elements. */
static void *receive_elements(const char *key, opal_vpid_t vpid, size_t element_size,
                              size_t max_count, size_t *count)
{
    opal_process_name_t name = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = vpid};
    for (int attempt = 1;; attempt++) {
        uint8_t *data;
        size_t size;
        int status;
        OPAL_MODEX_RECV_STRING(status, key, &name, &data, &size);
        *count = size / element_size;
        if (NULL != data && 0 == size % element_size && *count >= 1 && *count <= max_count) {
            return data;
        }
        free(data);
        handle_failure("PMIx_Get", key, vpid,
                       PMIX_SUCCESS == status ? PMIX_ERR_TYPE_MISMATCH : status, attempt);
    }
}

void *cartneigh_modex_receive_array(const char *key, opal_vpid_t vpid, size_t element_size,
                                    size_t *count)
{
    return receive_elements(key, vpid, element_size, SIZE_MAX, count);
}

void cartneigh_modex_receive(const char *key, opal_vpid_t vpid, void *value, size_t size)
{
    size_t count;
    void *data = receive_elements(key, vpid, size, 1, &count);
    memcpy(value, data, size);
    free(data);
}

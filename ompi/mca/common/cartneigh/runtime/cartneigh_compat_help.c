/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"

#include "opal/mca/pmix/pmix-internal.h"
#include "opal/util/output.h"
#include "opal/util/printf.h"
#include "opal/util/show_help.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define HELP_FILE "help-common-cartneigh.txt"

#if OMPI_MAJOR_VERSION >= 6

#    define RULE "--------------------------------------------------------------------------\n"

/* clang-format off */
static const char help_text[] = {
#    embed "../help-common-cartneigh.txt" suffix(, 0)
};
/* clang-format on */

/** @return The message, which the caller frees; NULL if allocation fails or `topic` is unknown. */
static char *format_message(const char *topic, va_list arguments)
{
    char heading[64], *format, *message = NULL;
    const int heading_length = snprintf(heading, sizeof(heading), "\n[%s]\n", topic);
    const char *section = strstr(help_text, heading);
    if (NULL == section) {
        return NULL;
    }
    const char *body = section + heading_length, *comment = strstr(body, "\n#");
    const int body_length = NULL == comment ? (int) strlen(body) : (int) (comment + 1 - body);
    if (opal_asprintf(&format, RULE "%.*s" RULE, body_length, body) >= 0) {
        (void) opal_vasprintf(&message, format, arguments);
        free(format);
    }
    return message;
}

/** The arguments of PMIx_Log_nb(), which it reads until its callback. */
typedef struct {
    pmix_info_t data, directives[3];
    char *message;
} log_entry_t;

static void finish_log_entry(pmix_status_t status, void *argument)
{
    log_entry_t *entry = argument;
    if (PMIX_SUCCESS != status && PMIX_OPERATION_SUCCEEDED != status) {
        fputs(entry->message, stderr);
    }
    PMIX_INFO_DESTRUCT(&entry->data);
    for (size_t i = 0; i < sizeof(entry->directives) / sizeof(entry->directives[0]); i++) {
        PMIX_INFO_DESTRUCT(&entry->directives[i]);
    }
    free(entry->message);
    free(entry);
}

static bool is_aggregation_enabled(void)
{
    const bool *value = NULL;
    const int index = mca_base_var_find("opal", NULL, "base", "help_aggregate");
    return index < 0 || OPAL_SUCCESS != mca_base_var_get_value(index, &value, NULL, NULL) || *value;
}

static void show_message(const char *topic, va_list arguments)
{
    log_entry_t *entry = calloc(1, sizeof(*entry));
    if (NULL == entry || NULL == (entry->message = format_message(topic, arguments))) {
        free(entry);
        return;
    }
    const bool is_aggregated = is_aggregation_enabled();
    PMIX_INFO_LOAD(&entry->data, PMIX_LOG_STDERR, entry->message, PMIX_STRING);
    PMIX_INFO_LOAD(&entry->directives[0], PMIX_LOG_AGG, &is_aggregated, PMIX_BOOL);
    PMIX_INFO_LOAD(&entry->directives[1], PMIX_LOG_KEY, HELP_FILE, PMIX_STRING);
    PMIX_INFO_LOAD(&entry->directives[2], PMIX_LOG_VAL, topic, PMIX_STRING);
    const pmix_status_t status = PMIx_Log_nb(
        &entry->data, 1, entry->directives,
        sizeof(entry->directives) / sizeof(entry->directives[0]), finish_log_entry, entry);
    if (PMIX_SUCCESS != status) {
        finish_log_entry(status, entry);
    }
}

#else

static char *format_message(const char *topic, va_list arguments)
{
    return opal_show_help_vstring(HELP_FILE, topic, true, arguments);
}

static void show_message(const char *topic, va_list arguments)
{
    (void) opal_show_vhelp(HELP_FILE, topic, true, arguments);
}

#endif

void cartneigh_show_help(const char *topic, ...)
{
    va_list arguments;
    va_start(arguments, topic);
    show_message(topic, arguments);
    va_end(arguments);
}

void cartneigh_show_help_locally(const char *topic, ...)
{
    va_list arguments;
    va_start(arguments, topic);
    char *message = format_message(topic, arguments);
    va_end(arguments);
    opal_output(0, "%s", NULL != message ? message : topic);
    free(message);
}

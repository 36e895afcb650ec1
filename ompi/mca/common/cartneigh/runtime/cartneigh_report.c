/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_params.h"
#include "opal/util/printf.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static FILE *file; /**< stderr after an error on the report file */
static char *path_prefix, *path;
static opal_list_t unwritten_lines;
static bool is_file_created; /**< possibly by an earlier MPI session of this process */

void cartneigh_report_open(void)
{
    /* The parameter is freed with coll/cartneigh, which may close before the last line. */
    const char *configured_path = cartneigh_settings.report_file;
    if (NULL == path_prefix && NULL != configured_path && '\0' != configured_path[0]) {
        path_prefix = strdup(configured_path);
    }
}

bool cartneigh_report_is_enabled(int rank)
{
    return CARTNEIGH_REPORT_ALL == cartneigh_settings.report
           || (0 == rank
               && (CARTNEIGH_REPORT_ROOT == cartneigh_settings.report || NULL != path_prefix));
}

bool cartneigh_process_is_spawned(void)
{
    return NULL != getenv("OMPI_PARENT_PORT");
}

const char *cartneigh_get_library_path(void)
{
    Dl_info library;
    return 0 == dladdr(&lock, &library) ? NULL : library.dli_fname;
}

FILE *cartneigh_report_open_output(const char *output_path, bool *is_created)
{
    const char *mode = *is_created ? "ae" : "we", *library_path = cartneigh_get_library_path();

    /* Open MPI unloads a plugin between sessions, which would reset `*is_created`. */
    if (!*is_created && NULL != library_path) {
        (void) dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD);
    }
    *is_created = true;
    return fopen(output_path, mode);
}

static void fall_back_to_stderr(void)
{
    cartneigh_show_help("report file", NULL == path ? path_prefix : path, strerror(errno));
    if (NULL != file) {
        fclose(file);
    }
    file = stderr;
}

/** Each process has its own file, so that writers need no locking and overwrite no lines. */
static void open_file(void)
{
    const opal_process_name_t self = OPAL_PROC_MY_NAME;
    if ((!cartneigh_process_is_spawned()
             ? opal_asprintf(&path, "%s.%u", path_prefix, self.vpid)
             : opal_asprintf(&path, "%s.%u.%u", path_prefix, self.jobid, self.vpid))
            < 0
        || NULL == (file = cartneigh_report_open_output(path, &is_file_created))) {
        fall_back_to_stderr();
    }
}

static void write_text(const char *text)
{
    OPAL_THREAD_LOCK(&lock);
    if (NULL == file && NULL != path_prefix) {
        open_file();
    }
    if (NULL != file && stderr != file && (EOF == fputs(text, file) || EOF == fflush(file))) {
        fall_back_to_stderr();
    }
    if (NULL == file || stderr == file) {
        fputs(text, stderr);
    }
    OPAL_THREAD_UNLOCK(&lock);
}

void cartneigh_report_register_line(cartneigh_report_line_t *line)
{
    OPAL_THREAD_LOCK(&lock);
    if (NULL == unwritten_lines.super.obj_class) {
        OBJ_CONSTRUCT(&unwritten_lines, opal_list_t);
    }
    OBJ_CONSTRUCT(&line->super, opal_list_item_t);
    opal_list_prepend(&unwritten_lines, &line->super);
    OPAL_THREAD_UNLOCK(&lock);
}

void cartneigh_report_write_remaining_lines(void)
{
    while (opal_list_get_size(&unwritten_lines) > 0) {
        cartneigh_report_write_line(
            (cartneigh_report_line_t *) opal_list_get_first(&unwritten_lines));
    }
}

void cartneigh_report_close(void)
{
    cartneigh_report_write_remaining_lines();
    if (NULL != file && stderr != file) {
        fclose(file);
    }
    free(path_prefix);
    free(path);
    file = NULL;
    path_prefix = path = NULL;
}

void cartneigh_report_write(void (*print)(FILE *stream, const void *subject), const void *subject)
{
    char *text = NULL;
    size_t length = 0;
    /* One write, so that the lines of several ranks do not interleave. */
    FILE *stream = open_memstream(&text, &length);
    if (NULL == stream) {
        return;
    }
    print(stream, subject);
    if (0 == fclose(stream)) {
        write_text(text);
    }
    free(text);
}

static void print_line(FILE *stream, const void *subject)
{
    const cartneigh_report_line_t *line = subject;
    const ompi_communicator_t *comm = line->comm;

    fprintf(stream, "%s: \"", line->component_name);
    for (const char *c = cartneigh_comm_get_name(comm); '\0' != *c; c++) {
        fputc(iscntrl((unsigned char) *c) ? ' ' : *c, stream);
    }
    fprintf(stream, "\" rank %d of %d: ", ompi_comm_rank(comm), ompi_comm_size(comm));
    line->print(stream, line->subject);
    fputc('\n', stream);
}

void cartneigh_report_write_line(cartneigh_report_line_t *line)
{
    OPAL_THREAD_LOCK(&lock);
    if (NULL != line->super.opal_list_next) {
        opal_list_remove_item(&unwritten_lines, &line->super);
        line->super.opal_list_next = NULL;
    }
    OPAL_THREAD_UNLOCK(&lock);
    cartneigh_report_write(print_line, line);
}

void cartneigh_report_print_mapping(FILE *stream, const char *title, size_t mapped_bytes,
                                    size_t unmapped_bytes)
{
    if (mapped_bytes + unmapped_bytes > 0) {
        fprintf(stream, "; %s inside the node: %zu bytes mapped, %zu not mappable", title,
                mapped_bytes, unmapped_bytes);
    }
}

void cartneigh_report_print_counts(FILE *stream, const char *title, const char *const *names,
                                   const size_t *counts, int count)
{
    const char *separator = " ";
    fprintf(stream, "; %s:", title);
    for (int i = 0; i < count; i++) {
        if (counts[i] > 0) {
            fprintf(stream, "%s%s %zu", separator, names[i], counts[i]);
            separator = ", ";
        }
    }
    fputs(' ' == separator[0] ? " none" : "", stream);
}

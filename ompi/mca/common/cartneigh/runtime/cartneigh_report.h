/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The lines that coll_cartneigh_report prints, one for each communicator and component. */

#ifndef CARTNEIGH_REPORT_H
#define CARTNEIGH_REPORT_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"

#include <stdio.h>

/** @return Whether a process with `rank` in a communicator writes that communicator's line. */
OMPI_DECLSPEC bool cartneigh_report_is_enabled(int rank);

/** The report line of one communicator and component. */
typedef struct {
    opal_list_item_t super;
    const char *component_name;
    const ompi_communicator_t *comm;
    /** Prints the text that follows the communicator's name. */
    void (*print)(FILE *stream, const void *subject);
    const void *subject;
} cartneigh_report_line_t;

/**
 * Have cartneigh_report_close() write `line` if cartneigh_report_write_line() has not by then, as
 * when a request that is never freed keeps its communicator alive. Thread-safe.
 *
 * @param line  Zeroed `super`; must stay valid until it is written.
 */
void cartneigh_report_register_line(cartneigh_report_line_t *line);

/** Write `line`, which may be registered or have a zeroed `super`. Thread-safe. */
void cartneigh_report_write_line(cartneigh_report_line_t *line);

/**
 * Print "; TITLE: NAME 3, NAME 5" to `stream`, omitting zero counts; "none" if all are zero.
 *
 * @param names, counts  Arrays of `count` elements.
 */
void cartneigh_report_print_counts(FILE *stream, const char *title, const char *const *names,
                                   const size_t *counts, int count);

/** Print "; TITLE inside the node: ..." with the two sizes to `stream`, unless both are 0. */
void cartneigh_report_print_mapping(FILE *stream, const char *title, size_t mapped_bytes,
                                    size_t unmapped_bytes);

/** Write what `print` prints about `subject` to the report's file or stderr. Thread-safe. */
void cartneigh_report_write(void (*print)(FILE *stream, const void *subject), const void *subject);

/** @return Whether MPI_Comm_spawn has started this process, so that its files need other names. */
bool cartneigh_process_is_spawned(void);

/** @return The path of the shared object with this library, owned by the loader; or NULL. */
const char *cartneigh_get_library_path(void);

/**
 * Open `output_path` for writing. The first call replaces the file, and later ones append, also in
 * later MPI sessions of this process.
 *
 * @param[in,out] is_created  The file's state, in static storage; initially false.
 * @return As fopen().
 */
FILE *cartneigh_report_open_output(const char *output_path, bool *is_created);

/** Write the registered lines that remain. Not thread-safe. */
void cartneigh_report_write_remaining_lines(void);

/** Write the registered lines that remain, and close the report file, if any. */
void cartneigh_report_close(void);

/**
 * Copy the value of coll_cartneigh_report_file, which must still be registered. The first line
 * opens the file; if that fails, the error is reported and the lines go to stderr.
 */
void cartneigh_report_open(void);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The contents of the summary, and its two formats. docs/observing.md describes them. */

#ifndef CARTNEIGH_SUMMARY_H
#define CARTNEIGH_SUMMARY_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"

#include <stdio.h>

/** What this process's calls have moved. */
typedef struct {
    /** To other nodes, by neighbor collectives and exchanges; and with one message per edge. */
    uint64_t internode_messages, direct_messages;
    uint64_t mapped_bytes, unmapped_bytes; /**< inside the node, with point-to-point messages */
    uint64_t transfers_without_shared_memory;
} cartneigh_traffic_t;

/** A piece of advice, or a remark on what the tables omit. */
typedef struct {
    const char *id; /**< static; identifies the kind in JSON */
    char *setting;  /**< options for mpirun; empty if no option helps */
    char *text;
} cartneigh_note_t;

/** Initially zero. Has room for one note of each kind. */
typedef struct {
    cartneigh_note_t notes[8];
    int count;
} cartneigh_note_list_t;

typedef struct {
    unsigned rank, rank_count;
    uint32_t job_id;
    bool is_spawned;
    uint64_t elapsed_nanoseconds;
    const cartneigh_profile_t *profile; /**< sorted */
    cartneigh_traffic_t traffic;
    cartneigh_note_list_t remarks, advice;
} cartneigh_summary_t;

/**
 * Append a note with a copy of `setting` and the text of the printf `format`. If allocation fails,
 * the note is omitted.
 */
[[gnu::format(printf, 4, 5)]]
void cartneigh_note_list_add(cartneigh_note_list_t *list, const char *id, const char *setting,
                             const char *format, ...);

/** Free the strings of `list`. */
void cartneigh_note_list_fini(cartneigh_note_list_t *list);

typedef struct {
    char text[24];
} cartneigh_short_text_t;

/** @return `bytes` with a binary unit, as in "1.5 KiB". */
cartneigh_short_text_t cartneigh_format_bytes(uint64_t bytes);

/** Print `summary` as lines that begin with "summary:". The caller checks `stream` for errors. */
void cartneigh_summary_print_text(const cartneigh_summary_t *summary, FILE *stream);

/** Print `summary` as one JSON object. The caller checks `stream` for errors. */
void cartneigh_summary_print_json(const cartneigh_summary_t *summary, FILE *stream);

#endif

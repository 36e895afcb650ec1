/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The reader of --edges: a table of sources, targets and optional sizes. */

#ifndef PLAN_EDGE_LIST_H
#define PLAN_EDGE_LIST_H

#include "ompi/mca/common/cartneigh/util/cartneigh_line_reader.h"

enum { COLUMN_SOURCE, COLUMN_TARGET, COLUMN_SIZE, COLUMN_KIND_COUNT };

typedef struct {
    int count;                      /**< in the heading or the first edge's line; 0 before these */
    int indices[COLUMN_KIND_COUNT]; /**< -1 for a size that the heading lacks */
    char delimiter;                 /**< the heading's comma, semicolon or tab; otherwise NUL */
    bool has_heading;
} columns_t;

/** The caller sets `reader.file`, which it owns, and `rank_count`, and zeroes the other members. */
typedef struct {
    cartneigh_line_reader_t reader;
    int rank_count;
    double character_count; /**< read so far */
    columns_t columns;
    columns_t
        commented_columns; /**< of a comment that may be a heading, as numpy.savetxt writes it */
} edge_list_t;

/**
 * Read the next edge into `values`, which the COLUMN_ constants index. A missing size is -1.
 * @return false at the end of the file, or if `list->reader.error` is set.
 */
bool edge_list_read_edge(edge_list_t *list, int *values);

#endif

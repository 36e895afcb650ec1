/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "output.h"

#include <stdio.h>

enum {
    PATTERN,
    OP,
    FORM,
    SIZE,
    CLOCK,
    STEPS,
    MEDIAN_TIME,
    MIN_TIME,
    MAX_TIME,
    RESULT,
    COLUMN_COUNT
};

#define CELL_BYTES 32

static const struct {
    const char *title;
    int width; /* negative to align left */
} columns[COLUMN_COUNT] = {
    {"pattern", -10}, {"op", -20},       {"form", -11},  {"size", 10},   {"clock", -5},
    {"calls", 9},     {"median_us", 12}, {"min_us", 12}, {"max_us", 12}, {"result", 0},
};

static const char *const status_names[] = {"ok", "WRONG", "unsupported", "too-large"};

static void print_cell(const struct bench_options *options, int column, const char *text)
{
    printf("%*s", options->csv ? 0 : columns[column].width, text);
    if (column < COLUMN_COUNT - 1) {
        fputs(options->csv ? "," : "  ", stdout);
    } else {
        /* Flush, so that completed rows are not lost if a later case aborts or hangs. */
        putchar('\n');
        fflush(stdout);
    }
}

void bench_print_header(const struct bench_options *options)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        print_cell(options, column, columns[column].title);
    }
}

void bench_print_row(const struct bench_options *options, enum bench_op op, enum bench_form form,
                     int size, const struct bench_result *result)
{
    char cells[COLUMN_COUNT][CELL_BYTES] = {""};

    snprintf(cells[PATTERN], CELL_BYTES, "%s", bench_pattern_names[options->pattern]);
    snprintf(cells[OP], CELL_BYTES, "%s", bench_op_names[op]);
    snprintf(cells[FORM], CELL_BYTES, "%s", bench_form_names[form]);
    snprintf(cells[SIZE], CELL_BYTES, "%d", size);
    if (result->steps > 0) {
        snprintf(cells[CLOCK], CELL_BYTES, "%s", bench_clock_names[result->clock]);
        snprintf(cells[STEPS], CELL_BYTES, "%ld", result->steps);
        snprintf(cells[MEDIAN_TIME], CELL_BYTES, "%.4f", 1e6 * result->median_time);
        snprintf(cells[MIN_TIME], CELL_BYTES, "%.4f", 1e6 * result->min_time);
        snprintf(cells[MAX_TIME], CELL_BYTES, "%.4f", 1e6 * result->max_time);
    }
    snprintf(cells[RESULT], CELL_BYTES, "%s", status_names[result->status]);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        print_cell(options, column, cells[column]);
    }
}

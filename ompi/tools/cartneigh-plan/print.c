/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The comparison of algorithms as text and JSON. It holds no user input, so needs no escaping. */

#include "result.h"

#include <math.h>
#include <string.h>

void print_text(const result_t *result)
{
    const options_t *options = result->input->options;
    printf("%s of %d B on %d ranks and %d nodes", options->op, options->size, result->rank_count,
           result->node_count);
    if (NULL != result->detected) {
        printf(": %s", result->detected);
    }
    if (options_have_root(options)) {
        printf(", with root %d", options->root);
    }
    if (NULL != result->initial) {
        printf(": the first calls use %s", result->initial);
    }
    if (result->rank_count < options->rank_count) {
        printf("\nThe other %d ranks are not connected to rank %d, and select separately.",
               options->rank_count - result->rank_count, options->rank);
    }
    printf("\n\n  %-12s %6s %10s %14s %11s %11s\n", "algorithm", "rounds", "messages", "bytes",
           "cut-off, B", "time, us");
    for (int i = 0; i < result->rows.count; i++) {
        const row_t *row = &result->rows.data[i];
        char cutoff[24];
        snprintf(cutoff, sizeof(cutoff), "%.0f", row->cutoff);
        printf("%c %-12s %6d %10.0f %14.0f %11s %11.2f%s%s\n",
               0 == strcmp(row->name, result->chosen) ? '*' : ' ', row->name,
               row->traffic.round_count, row->traffic.messages, row->traffic.bytes,
               row->cutoff < 0      ? "-"
               : isinf(row->cutoff) ? "any"
                                    : cutoff,
               row->time / 1000, '\0' == row->detail[0] ? "" : "  ", row->detail);
    }
    printf("\n* %s. Traffic is between nodes, of all ranks. Up to its cut-off an algorithm beats "
           "%s.\n",
           0 == options->algorithm ? "chosen" : "forced", result->reference);
    if (NULL != result->notation) {
        printf("\n%s", result->notation);
    } else {
        puts("--help explains the notation.");
    }
    printf("\nRank %d under %s:\n%s", options->rank, result->chosen, result->steps);
}

static void print_json_row(const row_t *row)
{
    printf(
        "    {\"name\": \"%s\", \"rounds\": %d, \"messages\": %.0f, \"bytes\": %.0f, \"cutoff\": ",
        row->name, row->traffic.round_count, row->traffic.messages, row->traffic.bytes);
    if (row->cutoff < 0 || isinf(row->cutoff)) {
        fputs(row->cutoff < 0 ? "null" : "\"any\"", stdout);
    } else {
        printf("%.0f", row->cutoff);
    }
    printf(", \"time_us\": %.3f, \"detail\": \"%s\"}", row->time / 1000, row->detail);
}

void print_json(const result_t *result)
{
    const options_t *options = result->input->options;
    printf("{\n  \"op\": \"%s\",\n  \"size\": %d,\n  \"ranks\": %d,\n  \"nodes\": %d,\n",
           options->op, options->size, result->rank_count, result->node_count);
    if (NULL != result->detected) {
        printf("  \"detected\": \"%s\",\n", result->detected);
    }
    if (options_have_root(options)) {
        printf("  \"root\": %d,\n", options->root);
    }
    if (NULL != result->initial) {
        printf("  \"initial\": \"%s\",\n", result->initial);
    }
    printf("  \"chosen\": \"%s\",\n  \"algorithms\": [", result->chosen);
    for (int i = 0; i < result->rows.count; i++) {
        puts(0 == i ? "" : ",");
        print_json_row(&result->rows.data[i]);
    }
    printf("\n  ],\n  \"rank\": %d,\n  \"steps\": [", options->rank);
    for (const char *line = result->steps, *end; NULL != (end = strchr(line, '\n'));
         line = end + 1) {
        printf("%s\n    \"%.*s\"", line == result->steps ? "" : ",", (int) (end - line), line);
    }
    puts("\n  ]\n}");
}

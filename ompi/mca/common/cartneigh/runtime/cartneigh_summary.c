/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_summary.h"

#include "opal/util/printf.h"

#include <inttypes.h>
#include <stdarg.h>

#define PREFIX "summary: "

/* Raise this only if a key is removed or changes its meaning. */
enum { JSON_VERSION = 1 };

void cartneigh_note_list_add(cartneigh_note_list_t *list, const char *id, const char *setting,
                             const char *format, ...)
{
    cartneigh_note_t note = {.id = id, .setting = strdup(setting)};
    va_list arguments;

    assert((size_t) list->count < sizeof(list->notes) / sizeof(list->notes[0]));
    va_start(arguments, format);
    if (NULL != note.setting && opal_vasprintf(&note.text, format, arguments) >= 0) {
        list->notes[list->count++] = note;
    } else {
        free(note.setting);
    }
    va_end(arguments);
}

void cartneigh_note_list_fini(cartneigh_note_list_t *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->notes[i].setting);
        free(list->notes[i].text);
    }
    list->count = 0;
}

/** @param units  Each is `factor` times the previous one; ends with NULL. */
static cartneigh_short_text_t format_quantity(uint64_t quantity, double factor,
                                              const char *const *units)
{
    cartneigh_short_text_t result;
    double value = (double) quantity;

    for (; value >= factor && NULL != units[1]; units++) {
        value /= factor;
    }
    snprintf(result.text, sizeof(result.text), value < 100 ? "%.3g %s" : "%.0f %s", value, *units);
    return result;
}

cartneigh_short_text_t cartneigh_format_bytes(uint64_t bytes)
{
    return format_quantity(bytes, 1024,
                           (const char *const[]) {"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

static cartneigh_short_text_t format_time(uint64_t nanoseconds)
{
    return format_quantity(nanoseconds, 1000, (const char *const[]) {"ns", "us", "ms", "s", NULL});
}

/** The entries of one collective in one mode, which differ in their algorithm. */
typedef struct {
    const cartneigh_profile_entry_t *first, *end;
    cartneigh_call_totals_t totals;
    char name[40]; /**< of the slot */
} row_t;

/** Advance `row`, which is initially zero. @return false after the last row. */
static bool get_next_row(const cartneigh_profile_t *profile, row_t *row)
{
    const cartneigh_profile_entry_t *first = NULL == row->end ? profile->entries : row->end;
    const cartneigh_profile_entry_t *end = profile->entries + profile->entry_count;

    if (first == end) {
        return false;
    }
    *row = (row_t) {.first = first, .end = first};
    for (; row->end < end && row->end->mode == first->mode
           && 0 == strcmp(row->end->collective, first->collective);
         row->end++) {
        cartneigh_call_totals_add(&row->totals, &row->end->totals);
    }
    snprintf(row->name, sizeof(row->name), "%s%s%s",
             CARTNEIGH_NONBLOCKING == first->mode ? "i" : "", first->collective,
             CARTNEIGH_PERSISTENT == first->mode ? "_init" : "");
    return true;
}

static void print_row(const row_t *row, FILE *stream)
{
    const cartneigh_call_totals_t *totals = &row->totals;
    const bool is_range = totals->min_bytes != totals->max_bytes;
    char sizes[64];

    snprintf(sizes, sizeof(sizes), "%s%s%s", cartneigh_format_bytes(totals->min_bytes).text,
             is_range ? " to " : "",
             is_range ? cartneigh_format_bytes(totals->max_bytes).text : "");
    fprintf(stream, PREFIX "  %-25s %9" PRIu64 " %8s %8s  %-20s", row->name, totals->call_count,
            format_time(totals->nanoseconds).text,
            format_time(totals->nanoseconds / totals->call_count).text, sizes);
    for (const cartneigh_profile_entry_t *entry = row->first; entry < row->end; entry++) {
        fprintf(stream, "%s %s %" PRIu64, entry == row->first ? "" : ",", entry->algorithm,
                entry->totals.call_count);
    }
    fputc('\n', stream);
}

static void print_calls(const cartneigh_summary_t *summary, FILE *stream)
{
    uint64_t blocking_nanoseconds = 0;
    bool has_requests = false;

    if (0 == summary->profile->entry_count) {
        fputs(PREFIX "cartneigh ran no collective on this rank.\n", stream);
        return;
    }
    fprintf(stream, PREFIX "  %-25s %9s %8s %8s  %-20s %s\n", "collective", "calls", "time",
            "per call", "largest block", "algorithms");
    for (row_t row = {}; get_next_row(summary->profile, &row);) {
        const bool is_blocking = CARTNEIGH_BLOCKING == row.first->mode;

        print_row(&row, stream);
        blocking_nanoseconds += is_blocking ? row.totals.nanoseconds : 0;
        has_requests |= !is_blocking;
    }
    fprintf(stream, PREFIX "These blocking calls took %s, waits for other ranks included.%s\n",
            format_time(blocking_nanoseconds).text,
            has_requests ? " A request's time runs from its start to its completion." : "");
}

static void print_traffic(const cartneigh_traffic_t *traffic, FILE *stream)
{
    if (traffic->internode_messages + traffic->direct_messages > 0) {
        fprintf(stream,
                PREFIX "Neighbor collectives and exchanges sent %" PRIu64
                       " messages to other nodes; direct sending takes %" PRIu64 ".\n",
                traffic->internode_messages, traffic->direct_messages);
    }
    if (traffic->mapped_bytes + traffic->unmapped_bytes > 0) {
        fprintf(stream,
                PREFIX "Of the large transfers inside the node, %s were mapped and %s were not.\n",
                cartneigh_format_bytes(traffic->mapped_bytes).text,
                cartneigh_format_bytes(traffic->unmapped_bytes).text);
    }
}

static void print_notes(const cartneigh_note_list_t *list, FILE *stream)
{
    for (const cartneigh_note_t *note = list->notes; note < list->notes + list->count; note++) {
        fprintf(stream, PREFIX "  %s\n", note->text);
        if ('\0' != note->setting[0]) {
            fprintf(stream, PREFIX "    %s\n", note->setting);
        }
    }
}

static void print_fallbacks(const cartneigh_summary_t *summary, FILE *stream)
{
    const cartneigh_profile_t *profile = summary->profile;

    fprintf(stream, PREFIX "Left to other components:%s\n",
            0 == profile->fallback_count + summary->remarks.count ? " nothing" : "");
    for (int i = 0; i < profile->fallback_count; i++) {
        const cartneigh_profile_fallback_t *entry = &profile->fallbacks[i];

        fprintf(stream, PREFIX "  %-25s %9" PRIu64 " %8s %8s  to %s, as %s\n", entry->slot,
                entry->call_count, entry->is_blocking ? format_time(entry->nanoseconds).text : "-",
                entry->is_blocking ? format_time(entry->nanoseconds / entry->call_count).text : "-",
                entry->component, entry->reason);
    }
    print_notes(&summary->remarks, stream);
}

void cartneigh_summary_print_text(const cartneigh_summary_t *summary, FILE *stream)
{
    fprintf(stream, PREFIX "cartneigh on rank %u of %u", summary->rank, summary->rank_count);
    if (summary->is_spawned) {
        fprintf(stream, " in the spawned job %" PRIu32, summary->job_id);
    }
    fprintf(stream, ", over %s. Only this rank's calls are counted, on all its communicators.\n",
            format_time(summary->elapsed_nanoseconds).text);
    print_calls(summary, stream);
    print_traffic(&summary->traffic, stream);
    print_fallbacks(summary, stream);
    fprintf(stream, PREFIX "Settings that would help:%s\n",
            0 == summary->advice.count ? " none found" : "");
    print_notes(&summary->advice, stream);
}

/* All numbers in JSON are integers, since the program's locale may have a decimal comma. */

static void print_json_string(const char *prefix, const char *text, FILE *stream)
{
    fprintf(stream, "%s\"", prefix);
    for (const unsigned char *c = (const unsigned char *) text; '\0' != *c; c++) {
        fprintf(stream, *c < ' ' ? "\\u%04x" : '"' == *c || '\\' == *c ? "\\%c" : "%c", *c);
    }
    fputc('"', stream);
}

static void print_json_totals(const cartneigh_call_totals_t *totals, FILE *stream)
{
    fprintf(stream,
            ", \"calls\": %" PRIu64 ", \"time_ns\": %" PRIu64
            ", \"min_bytes\": %zu, \"max_bytes\": %zu",
            totals->call_count, totals->nanoseconds, totals->min_bytes, totals->max_bytes);
}

static void print_json_calls(const cartneigh_profile_t *profile, FILE *stream)
{
    static const char *const mode_names[] = {"blocking", "nonblocking", "persistent"};

    fputs(",\n  \"collectives\": [", stream);
    for (row_t row = {}; get_next_row(profile, &row);) {
        fprintf(stream, "%s\n    {\"name\": \"%s\", \"mode\": \"%s\"",
                row.first == profile->entries ? "" : ",", row.name, mode_names[row.first->mode]);
        print_json_totals(&row.totals, stream);
        fputs(", \"algorithms\": [", stream);
        for (const cartneigh_profile_entry_t *entry = row.first; entry < row.end; entry++) {
            fprintf(stream, "%s\n      {\"name\": \"%s\"", entry == row.first ? "" : ",",
                    entry->algorithm);
            print_json_totals(&entry->totals, stream);
            fputc('}', stream);
        }
        fputs("]}", stream);
    }
    fputc(']', stream);
}

static void print_json_fallbacks(const cartneigh_profile_t *profile, FILE *stream)
{
    fputs(",\n  \"fallbacks\": [", stream);
    for (int i = 0; i < profile->fallback_count; i++) {
        const cartneigh_profile_fallback_t *entry = &profile->fallbacks[i];

        fprintf(stream, "%s\n    {\"name\": \"%s\", \"calls\": %" PRIu64, 0 == i ? "" : ",",
                entry->slot, entry->call_count);
        if (entry->is_blocking) {
            fprintf(stream, ", \"time_ns\": %" PRIu64, entry->nanoseconds);
        } else {
            fputs(", \"time_ns\": null", stream);
        }
        print_json_string(", \"component\": ", entry->component, stream);
        print_json_string(", \"reason\": ", entry->reason, stream);
        fputc('}', stream);
    }
    fputc(']', stream);
}

static void print_json_notes(const char *key, const cartneigh_note_list_t *list, FILE *stream)
{
    fprintf(stream, ",\n  \"%s\": [", key);
    for (int i = 0; i < list->count; i++) {
        fprintf(stream, "%s\n    {\"id\": \"%s\"", 0 == i ? "" : ",", list->notes[i].id);
        print_json_string(", \"setting\": ", list->notes[i].setting, stream);
        print_json_string(", \"text\": ", list->notes[i].text, stream);
        fputc('}', stream);
    }
    fputc(']', stream);
}

void cartneigh_summary_print_json(const cartneigh_summary_t *summary, FILE *stream)
{
    const cartneigh_traffic_t *traffic = &summary->traffic;

    fprintf(stream,
            "{\n  \"version\": %d, \"counted_rank\": %u, \"ranks\": %u, \"job\": %" PRIu32
            ", \"spawned\": %s, \"elapsed_ns\": %" PRIu64,
            JSON_VERSION, summary->rank, summary->rank_count, summary->job_id,
            summary->is_spawned ? "true" : "false", summary->elapsed_nanoseconds);
    print_json_calls(summary->profile, stream);
    fprintf(stream,
            ",\n  \"traffic\": {\"internode_messages\": %" PRIu64 ", \"direct_messages\": %" PRIu64
            ", \"mapped_bytes\": %" PRIu64 ", \"unmapped_bytes\": %" PRIu64
            ", \"transfers_without_shared_memory\": %" PRIu64 "}",
            traffic->internode_messages, traffic->direct_messages, traffic->mapped_bytes,
            traffic->unmapped_bytes, traffic->transfers_without_shared_memory);
    print_json_fallbacks(summary->profile, stream);
    print_json_notes("remarks", &summary->remarks, stream);
    print_json_notes("advice", &summary->advice, stream);
    fputs("\n}\n", stream);
}

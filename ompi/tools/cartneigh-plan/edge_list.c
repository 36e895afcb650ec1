/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "edge_list.h"

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_MEBIBYTES = 512 };

#define DIGITS "0123456789"

/** A range of the reader's line, without quotes and surrounding blanks. */
typedef struct {
    short begin, end;
} cell_t;

typedef struct {
    const char *text;
    int count; /**< without trailing empty cells */
    cell_t cells[CARTNEIGH_MAX_LINE_LENGTH + 1];
} line_t;

static bool is_blank(char c)
{
    return ' ' == c || '\t' == c;
}

/** @return whether `text` starts a comment, as opposed to a spreadsheet's error value. */
static bool is_comment(const char *text)
{
    static const char *const error_values[] = {"#n/a",  "#div/0!", "#name?",  "#null!", "#num!",
                                               "#ref!", "#value!", "#spill!", "#calc!", "#error!"};
    bool starts_comment = '#' == *text;
    for (size_t i = 0; starts_comment && i < sizeof(error_values) / sizeof(error_values[0]); i++) {
        starts_comment = 0 != strncmp(text, error_values[i], strlen(error_values[i]));
    }
    return starts_comment;
}

static bool is_ignored(const columns_t *columns, int index)
{
    return index != columns->indices[COLUMN_SOURCE] && index != columns->indices[COLUMN_TARGET]
           && index != columns->indices[COLUMN_SIZE];
}

/**
 * @param delimiter NUL to end the cell at any comma, semicolon or blank
 * @param allows_comment whether a # outside quotes ends the line
 * @return the offset in `text` of the character that ends the cell at `offset`.
 */
static int find_cell_end(const char *text, int offset, char delimiter, bool allows_comment)
{
    for (bool is_quoted = false; '\0' != text[offset]; offset++) {
        const char c = text[offset];
        is_quoted ^= '"' == c;
        if (!is_quoted
            && (('\0' == delimiter ? ',' == c || ';' == c || is_blank(c) : delimiter == c)
                || ('#' == c && allows_comment && is_comment(text + offset)))) {
            break;
        }
    }
    return offset;
}

static int skip_blanks(const char *text, int offset, char delimiter)
{
    while (is_blank(text[offset]) && delimiter != text[offset]) {
        offset++;
    }
    return offset;
}

/** Spreadsheets translate their error values, as in #NV, and may write a wide number as ###. */
static bool is_error_cell(const char *text, int begin)
{
    return begin > 0 && NULL != strchr(",;", text[begin - 1]) && '#' == text[begin]
           && '\0' != text[begin + 1] && !is_blank(text[begin + 1]);
}

/** Split `text` at `delimiter`, as in find_cell_end(). An extra column of `columns` may have a #.
 */
static void split_line(line_t *line, const char *text, char delimiter, const columns_t *columns)
{
    line->text = text;
    line->count = 0;
    for (int index = 0, offset = 0;; index++) {
        int begin = skip_blanks(text, offset, delimiter);
        const bool is_extra = index < columns->count && is_ignored(columns, index);
        const bool is_error
            = (index < COLUMN_KIND_COUNT || index < columns->count) && is_error_cell(text, begin);
        int end
            = find_cell_end(text, begin, delimiter, !is_error && ('\0' == delimiter || !is_extra));
        offset = skip_blanks(text, end, delimiter);
        while (begin < end && (is_blank(text[begin]) || '"' == text[begin])) {
            begin++;
        }
        while (begin < end && (is_blank(text[end - 1]) || '"' == text[end - 1])) {
            end--;
        }
        line->cells[index] = (cell_t) {(short) begin, (short) end};
        line->count = begin < end ? index + 1 : line->count;
        if ('\0' == text[offset] || is_comment(text + offset)) {
            return;
        }
        offset += ',' == text[offset] || ';' == text[offset] || '\t' == text[offset];
    }
}

/** @return whether the letters of `cell` spell `name`. */
static bool has_name(const line_t *line, cell_t cell, const char *name)
{
    for (int i = cell.begin; i < cell.end; i++) {
        if (NULL == strchr(" _-()[]", line->text[i]) && line->text[i] != *name++) {
            return false;
        }
    }
    return '\0' == *name;
}

/** @return the index of the cell with the earliest of `names`, or -1; -2 if two cells have it. */
static int find_column(const line_t *line, const char *const *names)
{
    int index = -1;
    for (; -1 == index && NULL != *names; names++) {
        for (int i = 0; i < line->count; i++) {
            if (has_name(line, line->cells[i], *names)) {
                index = -1 == index ? i : -2;
            }
        }
    }
    return index;
}

/** @return the columns that `text` names, with `has_heading` set if it has a source and a target.
 */
static columns_t parse_heading(line_t *line, const char *text)
{
    static const char *const names[COLUMN_KIND_COUNT][5]
        = {{"source", "src", "from"},
           {"target", "dst", "destination", "to"},
           {"bytes", "sizebytes", "size", "weight"}};
    static const char delimiters[] = {',', ';', '\t', '\0'};
    columns_t columns = {};

    for (size_t d = 0; !columns.has_heading && d < sizeof(delimiters); d++) {
        split_line(line, text, delimiters[d], &(columns_t) {});
        columns = (columns_t) {.count = line->count, .delimiter = delimiters[d]};
        for (int kind = 0; kind < COLUMN_KIND_COUNT; kind++) {
            columns.indices[kind] = find_column(line, names[kind]);
        }
        columns.has_heading
            = -1 != columns.indices[COLUMN_SOURCE] && -1 != columns.indices[COLUMN_TARGET];
    }
    return columns;
}

static bool use_heading(edge_list_t *list, columns_t columns)
{
    list->columns = columns;
    for (int kind = 0; kind < COLUMN_KIND_COUNT; kind++) {
        if (columns.indices[kind] < -1) {
            return cartneigh_line_reader_set_error(&list->reader,
                                                   "the heading names a column twice");
        }
    }
    if (columns.indices[COLUMN_SIZE] < 0 && columns.count > 2) {
        fputs("cartneigh-plan: no column is named bytes, size or weight, so each edge has --size "
              "bytes\n",
              stderr);
    }
    return true;
}

/** A line that does not fit the heading's delimiter may have any, such as tabs for alignment. */
static void split_edge_line(line_t *line, const char *text, const columns_t *columns)
{
    split_line(line, text, columns->delimiter, columns);
    if ('\0' != columns->delimiter && (line->count < 2 || line->count > columns->count)) {
        split_line(line, text, '\0', columns);
    }
}

/** Set the columns from the first line that is not a comment. @return whether it is an edge. */
static bool detect_columns(edge_list_t *list, line_t *line, const char *text)
{
    const columns_t heading = parse_heading(line, text), commented = list->commented_columns;
    if (heading.has_heading) {
        use_heading(list, heading);
        return false;
    }
    /* A comment in prose, such as "edges from source to target", has more words than the line. */
    split_edge_line(line, text, &commented);
    const int min_count = commented.count - (commented.indices[COLUMN_SIZE] == commented.count - 1);
    const bool has_default_order = 0 == commented.indices[COLUMN_SOURCE]
                                   && 1 == commented.indices[COLUMN_TARGET]
                                   && commented.count <= COLUMN_KIND_COUNT;
    if (commented.has_heading && !has_default_order && line->count >= min_count
        && line->count <= commented.count) {
        return use_heading(list, commented);
    }
    split_line(line, text, '\0', &list->columns);
    list->columns = (columns_t) {.count = line->count, .indices = {0, 1, 2}};
    return line->count > 0;
}

/** Parse an integer with an optional size suffix, or a whole number such as 1.0 or 1.0e+02. */
static bool parse_whole_number(const char *text, int *value)
{
    if (NULL == strpbrk(text, ".e")) {
        return cartneigh_parse_int(text, value);
    }
    char *end;
    const double number = strtod(text, &end);
    const bool is_valid = '\0' == *end && NULL == strchr(text, 'x') && fabs(number) <= INT_MAX
                          && number == floor(number);
    *value = is_valid ? (int) number : 0;
    return is_valid;
}

/** Where cells end at semicolons, a point may separate thousands. */
static bool may_have_thousands_separator(const char *text)
{
    const size_t length = strspn(text, DIGITS);
    return length >= 1 && length <= 3 && '0' != text[0] && 0 == strcmp(text + length, ".000");
}

static bool parse_edge(edge_list_t *list, const line_t *line, int *values)
{
    cartneigh_line_reader_t *reader = &list->reader;
    const columns_t *columns = &list->columns;
    const bool has_semicolon = NULL != strchr(reader->text, ';');

    /* An unquoted separator inside a cell would shift the following ones. */
    if (columns->has_heading ? line->count > columns->count + (2 == columns->count)
                             : line->count > COLUMN_KIND_COUNT && line->count != columns->count) {
        return cartneigh_line_reader_set_error(
            reader, "this line has %d cells, and the %s has %d", line->count,
            columns->has_heading ? "heading" : "first edge's", columns->count);
    }
    for (int kind = 0; kind < COLUMN_KIND_COUNT; kind++) {
        const bool is_size = COLUMN_SIZE == kind;
        const int index = is_size && 2 == columns->count ? 2 : columns->indices[kind];
        const int max_value = is_size ? INT_MAX : list->rank_count - 1;
        const bool is_missing = index < 0 || index >= line->count;
        const cell_t cell = is_missing ? (cell_t) {} : line->cells[index];

        if (cell.begin == cell.end && is_size) {
            values[kind] = -1;
            continue;
        }
        if (cell.begin == cell.end) {
            return cartneigh_line_reader_set_error(
                reader, "%s",
                is_missing ? "a line needs a source, a target and perhaps a size"
                           : "a cell is empty");
        }
        const char *text = reader->text + cell.begin;
        reader->text[cell.end] = '\0';
        if (has_semicolon && may_have_thousands_separator(text)) {
            return cartneigh_line_reader_set_error(
                reader, "\"%s\" is ambiguous; write it without the point", text);
        }
        if (!parse_whole_number(text, &values[kind]) || values[kind] < 0
            || values[kind] > max_value) {
            return cartneigh_line_reader_set_error(
                reader, "a %s must be a whole number from 0 to %d, not \"%.60s\"%s",
                is_size ? "size" : "rank of this layout", max_value, text,
                columns->has_heading || is_size
                    ? ""
                    : "; a heading must be the first line and name the columns source and target");
        }
    }
    return true;
}

bool edge_list_read_edge(edge_list_t *list, int *values)
{
    const char *text = list->reader.text;
    line_t line;

    while (cartneigh_line_reader_read_line(&list->reader)) {
        list->character_count += (double) strlen(text) + 1;
        if (list->character_count > MAX_FILE_MEBIBYTES << 20) {
            return cartneigh_line_reader_set_error(&list->reader, "the file has more than %d MiB",
                                                   MAX_FILE_MEBIBYTES);
        }
        const char *first = text + strspn(text, " \t");
        if (is_comment(first) || '\0' == *first) {
            /* Only the first lines, so that a file of comments takes no longer than one of edges.
             */
            enum { MAX_HEADING_LINE = 1000 };
            if (0 == list->columns.count && '\0' != *first
                && list->reader.line_number <= MAX_HEADING_LINE) {
                list->commented_columns = parse_heading(&line, first + 1);
            }
        } else if ('\0' == first[strspn(first, " \t,;\"")]) {
            continue;
        } else if (list->columns.count > 0 || detect_columns(list, &line, text)) {
            split_edge_line(&line, text, &list->columns);
            if (line.count > 0) {
                return parse_edge(list, &line, values);
            }
        }
    }
    return false;
}

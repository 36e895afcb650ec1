/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#define _POSIX_C_SOURCE 200809L

#include "ompi/mca/common/cartneigh/util/cartneigh_line_reader.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

bool cartneigh_line_reader_set_error(cartneigh_line_reader_t *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error, sizeof(reader->error), format, arguments);
    va_end(arguments);
    return false;
}

/** Read one character, converting CR and CRLF to LF. */
static int read_character(FILE *file)
{
    const int c = getc_unlocked(file);
    if ('\r' != c) {
        return c;
    }
    const int following = getc_unlocked(file);
    if ('\n' != following) {
        ungetc(following, file);
    }
    return '\n';
}

bool cartneigh_line_reader_read_line(cartneigh_line_reader_t *reader)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if ('\0' != reader->error[0]) {
        return false;
    }
    int length = 0, c = read_character(reader->file);
    const bool end_of_file = EOF == c;
    reader->line_number += !end_of_file;
    for (; EOF != c && '\n' != c; c = read_character(reader->file)) {
        if (c < ' ' && '\t' != c) {
            return cartneigh_line_reader_set_error(
                reader, "this is not plain text; save it as ASCII or UTF-8");
        }
        if (CARTNEIGH_MAX_LINE_LENGTH == length) {
            return cartneigh_line_reader_set_error(reader, "the line has more than %d bytes",
                                                   CARTNEIGH_MAX_LINE_LENGTH);
        }
        /* Not tolower(), which follows the program's locale. */
        reader->text[length++] = (char) (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    reader->text[length] = '\0';
    const size_t mark_length = strlen(byte_order_mark);
    if (1 == reader->line_number && 0 == strncmp(reader->text, byte_order_mark, mark_length)) {
        memmove(reader->text, reader->text + mark_length, (size_t) length + 1 - mark_length);
    }
    return ferror(reader->file) ? cartneigh_line_reader_set_error(reader, "%s", strerror(errno))
                                : !end_of_file;
}

bool cartneigh_line_reader_next(cartneigh_line_reader_t *reader)
{
    reader->word_count = 0;
    while (0 == reader->word_count && cartneigh_line_reader_read_line(reader)) {
        char *remaining;
        reader->text[strcspn(reader->text, "#")] = '\0';
        for (const char *word = strtok_r(reader->text, reader->separators, &remaining);
             NULL != word; word = strtok_r(NULL, reader->separators, &remaining)) {
            if (reader->word_count++ < CARTNEIGH_MAX_WORDS) {
                reader->words[reader->word_count - 1] = word;
            }
        }
    }
    return reader->word_count > 0;
}

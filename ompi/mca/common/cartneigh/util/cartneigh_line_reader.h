/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Tokenizer for line-oriented text files: the tuning file and cartneigh-plan's edge lists.
 *
 * It skips a UTF-8 byte order mark, accepts LF, CR and CRLF line ends, and converts ASCII letters
 * to lower case.
 */

#ifndef CARTNEIGH_LINE_READER_H
#define CARTNEIGH_LINE_READER_H

#include <stdio.h>

enum { CARTNEIGH_MAX_LINE_LENGTH = 1000, CARTNEIGH_MAX_WORDS = 4 };

/** The caller sets `file` and `separators`, which it owns, and zeroes the other members. */
typedef struct {
    FILE *file;
    const char *separators; /**< characters that separate words */

    long line_number; /**< of the current line, from 1 */
    int word_count;   /**< in the current line; may exceed CARTNEIGH_MAX_WORDS */
    const char *words[CARTNEIGH_MAX_WORDS]; /**< point into `text`; valid until the next line */
    char error[200];                        /**< the error message, or an empty string */
    char text[CARTNEIGH_MAX_LINE_LENGTH + 1];
} cartneigh_line_reader_t;

/**
 * Read the next line into `reader->text`, without its line end. Does not split it into words.
 * @return false at the end of the file, or if `reader->error` is set.
 */
bool cartneigh_line_reader_read_line(cartneigh_line_reader_t *reader);

/**
 * Advance `reader` to the next line that contains a word before any #, which starts a comment.
 * @return false at the end of the file, or if `reader->error` is set.
 */
bool cartneigh_line_reader_next(cartneigh_line_reader_t *reader);

/**
 * Store a message with the printf `format` in `reader->error`, which stops further reading.
 * @return false, for the caller to return.
 */
__attribute__((format(printf, 2, 3))) bool
cartneigh_line_reader_set_error(cartneigh_line_reader_t *reader, const char *format, ...);

#endif

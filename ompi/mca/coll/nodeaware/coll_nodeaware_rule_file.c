/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The modex is committed before coll/tuned has necessarily loaded its rules, and the loaded tables
 * are private. So the files are parsed here too, with the tokenizer that tuned and han use:
 * comments, line endings and number formats are then read identically.
 */

#include "ompi_config.h"

#include "ompi/mca/coll/nodeaware/coll_nodeaware_rule_file.h"

#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"
#include "opal/mca/base/mca_base_var.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/** After the first error, valid is false, nothing is consumed and every number reads as 0. */
typedef struct {
    FILE *file;
    int line_number;
    bool valid;
} reader_t;

static long read_number(reader_t *reader, long min, long max)
{
    long value = 0;
    reader->valid
        = reader->valid
          && 0 == ompi_coll_base_file_getnext_long(reader->file, &reader->line_number, &value)
          && value >= min && value <= max;
    return reader->valid ? value : 0;
}

static long read_count(reader_t *reader)
{
    return read_number(reader, 0, LONG_MAX);
}

/** Read the rules for one communicator size. @return Whether one selects an algorithm. */
static bool read_tuned_message_rules(reader_t *reader, bool allows_max_requests)
{
    bool has_rule = false;
    const long rule_count = read_count(reader);
    for (long i = 0; reader->valid && i < rule_count; i++) {
        (void) read_number(reader, 0, 0 == i ? 0 : LONG_MAX); /* message size */
        has_rule |= 0 != read_count(reader); /* algorithm 0 is tuned's built-in decision */
        (void) read_count(reader);           /* fan-out */
        (void) read_count(reader);           /* segment size */
        if (allows_max_requests && ompi_coll_base_file_peek_next_char_isdigit(reader->file)) {
            (void) read_count(reader);
        }
    }
    return has_rule;
}

bool mca_coll_nodeaware_parse_tuned_rules(FILE *file, bool *has_rules)
{
    if (cartneigh_parse_tuned_json_rules(file, has_rules)) {
        return true;
    }
    reader_t reader = {.file = file, .valid = true};
    char version[16];
    const bool allows_max_requests
        = 1 == fscanf(file, "rule-file-version-%15[0-9]", version) && strtol(version, NULL, 10) > 1;
    const long collective_count = read_number(&reader, 0, COLLCOUNT);
    for (long i = 0; reader.valid && i < collective_count; i++) {
        const long collective = read_number(&reader, 0, COLLCOUNT - 1);
        const long size_count = read_count(&reader);
        has_rules[collective] = false; /* the last section for a collective replaces the others */
        for (long j = 0; reader.valid && j < size_count; j++) {
            (void) read_count(&reader); /* communicator size */
            has_rules[collective] |= read_tuned_message_rules(&reader, allows_max_requests);
        }
    }
    return reader.valid;
}

/** @return The next token, which the caller frees, or NULL after an error. */
static char *read_token(reader_t *reader)
{
    char *token = NULL;
    reader->valid
        = reader->valid
          && 0 == ompi_coll_base_file_getnext_string(reader->file, &reader->line_number, &token);
    return token;
}

/** Consume the next character if it is expected. @return 1 if so, 0 if not, -1 at end of file. */
static int match_character(reader_t *reader, char expected)
{
    return ompi_coll_base_file_peek_next_char_is(reader->file, &reader->line_number, expected);
}

/** Read one of names or, if allows_index, its index. @return The index; 0 after an error. */
static int read_name(reader_t *reader, const char *const *names, int name_count, bool allows_index)
{
    char *token = read_token(reader), *end = NULL;
    if (NULL == token) {
        return 0;
    }
    long index = strtol(token, &end, 10);
    if (!allows_index || '\0' != *end) {
        index = name_count - 1;
        while (index >= 0 && 0 != strcmp(token, names[index])) {
            index--;
        }
    }
    free(token);
    reader->valid = index >= 0 && index < name_count;
    return reader->valid ? (int) index : 0;
}

/** The valid algorithms are the values of the parameter coll_han_use_COLLECTIVE_algorithm. */
static void read_han_algorithm(reader_t *reader, const char *collective_name)
{
    char parameter_name[64];
    snprintf(parameter_name, sizeof(parameter_name), "use_%s_algorithm", collective_name);
    const int index = mca_base_var_find("ompi", "coll", "han", parameter_name);
    const mca_base_var_t *parameter = NULL;
    if (index < 0 || OPAL_SUCCESS != mca_base_var_get(index, &parameter)
        || NULL == parameter->mbv_enumerator) {
        (void) read_name(reader, (const char *const[]) {"default"}, 1, true);
        return;
    }
    mca_base_var_enum_t *algorithms = parameter->mbv_enumerator;
    char *token = read_token(reader);
    int algorithm;
    reader->valid = NULL != token
                    && OPAL_SUCCESS == algorithms->value_from_string(algorithms, token, &algorithm);
    free(token);
}

/** Read "SIZE COMPONENT", optionally followed by "@ALGORITHM" and "[SEGMENT_SIZE ...]". */
static void read_han_message_rule(reader_t *reader, const char *collective_name, bool is_first)
{
    static const char *const components[] = {CARTNEIGH_HAN_COMPONENTS};
    size_t message_size = 0;
    reader->valid
        = 0 == ompi_coll_base_file_getnext_size_t(reader->file, &reader->line_number, &message_size)
          && (!is_first || message_size <= 1);
    const bool is_han
        = 0 == read_name(reader, components, sizeof(components) / sizeof(components[0]), false);
    if (is_han && 1 == match_character(reader, '@')) {
        read_han_algorithm(reader, collective_name);
    }
    if (1 == match_character(reader, '[')) {
        while (reader->valid && 0 == match_character(reader, ']')) {
            (void) read_number(reader, LONG_MIN, LONG_MAX);
        }
    }
}

/** Read the rules for one topology level. @return Whether there are any. */
static bool read_han_level_rules(reader_t *reader, const char *collective_name)
{
    static const char *const levels[] = {"intra_node", "inter_node", "global_communicator"};
    bool has_rule = false;
    (void) read_name(reader, levels, sizeof(levels) / sizeof(levels[0]), true);
    const long size_count = read_count(reader);
    for (long i = 0; reader->valid && i < size_count; i++) {
        (void) read_number(reader, 1, 0 == i ? 1 : LONG_MAX); /* communicator size */
        const long rule_count = read_count(reader);
        for (long j = 0; reader->valid && j < rule_count; j++) {
            read_han_message_rule(reader, collective_name, 0 == j);
            has_rule = true;
        }
    }
    return has_rule;
}

bool mca_coll_nodeaware_parse_han_rules(FILE *file, bool *has_rules)
{
    reader_t reader = {.file = file, .valid = true};
    const char *names[COLLCOUNT];
    for (int i = 0; i < COLLCOUNT; i++) {
        names[i] = mca_coll_base_colltype_to_str(i);
    }
    const long collective_count = read_number(&reader, 1, LONG_MAX);
    for (long i = 0; reader.valid && i < collective_count; i++) {
        const int collective = read_name(&reader, names, COLLCOUNT, true);
        const long level_count = read_count(&reader);
        has_rules[collective] = false; /* the last section for a collective replaces the others */
        for (long j = 0; reader.valid && j < level_count; j++) {
            has_rules[collective] |= read_han_level_rules(&reader, names[collective]);
        }
    }
    return reader.valid;
}

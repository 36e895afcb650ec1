/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/model/cartneigh_tuning_file.h"

#include <string.h>

static const char version_key[] = "cartneigh_tuning_version";

static bool read_version(cartneigh_line_reader_t *reader)
{
    int version;
    if (!cartneigh_line_reader_next(reader) && '\0' != reader->error[0]) {
        return false;
    }
    if (2 != reader->word_count || 0 != strcmp(reader->words[0], version_key)
        || !cartneigh_parse_int(reader->words[1], &version) || version < 1) {
        return cartneigh_line_reader_set_error(reader, "the file must begin with \"%s = %d\"",
                                               version_key, CARTNEIGH_TUNING_VERSION);
    }
    return version <= CARTNEIGH_TUNING_VERSION
           || cartneigh_line_reader_set_error(
               reader, "version %d is from a later release; this one reads up to %d", version,
               CARTNEIGH_TUNING_VERSION);
}

static bool read_param(cartneigh_line_reader_t *reader, cartneigh_cost_params_t *params)
{
    int index = 0;
    while (index < CARTNEIGH_COST_PARAM_COUNT
           && 0 != strcmp(reader->words[0], cartneigh_cost_param_table[index].name)) {
        index++;
    }
    if (CARTNEIGH_COST_PARAM_COUNT == index) {
        return cartneigh_line_reader_set_error(reader, "there is no setting \"%.60s\"",
                                               reader->words[0]);
    }
    const cartneigh_cost_param_info_t *info = &cartneigh_cost_param_table[index];
    const bool has_unit_word = 3 == reader->word_count;
    if (2 != reader->word_count && !has_unit_word) {
        return cartneigh_line_reader_set_error(reader, "%s needs one value, and has %d", info->name,
                                               reader->word_count - 1);
    }
    if (0 != params->values[index]) {
        return cartneigh_line_reader_set_error(reader, "%s is given twice", info->name);
    }
    char text[CARTNEIGH_MAX_LINE_LENGTH + 1];
    snprintf(text, sizeof(text), "%s%s%s", reader->words[1], has_unit_word ? " " : "",
             has_unit_word ? reader->words[2] : "");
    if (!cartneigh_quantity_parse(info->kind, text, &params->values[index])) {
        return cartneigh_line_reader_set_error(reader, "%s must be %s, not \"%.40s\"", info->name,
                                               cartneigh_quantity_describe_syntax(info->kind),
                                               text);
    }
    return params->values[index] > 0
           || cartneigh_line_reader_set_error(
               reader, "%s must not be 0; omit the line for the built-in value", info->name);
}

bool cartneigh_tuning_file_read(FILE *file, cartneigh_cost_params_t *params,
                                cartneigh_line_reader_t *reader)
{
    cartneigh_cost_params_t parsed = {};
    *reader = (cartneigh_line_reader_t) {.file = file, .separators = " \t=\""};
    for (bool ok = read_version(reader); ok && cartneigh_line_reader_next(reader);) {
        ok = read_param(reader, &parsed);
    }
    if ('\0' != reader->error[0]) {
        reader->line_number += 0 == reader->line_number;
        return false;
    }
    *params = parsed;
    return true;
}

void cartneigh_tuning_file_write(FILE *file, const cartneigh_cost_params_t *params)
{
    fprintf(file, "%s = %d\n", version_key, CARTNEIGH_TUNING_VERSION);
    for (int index = 0; index < CARTNEIGH_COST_PARAM_COUNT; index++) {
        const cartneigh_cost_param_info_t *info = &cartneigh_cost_param_table[index];
        if (CARTNEIGH_BYTES_OR_OFF == info->kind && CARTNEIGH_SIZE_OFF == params->values[index]) {
            fprintf(file, "\n# %s\n%s = off\n", info->help, info->name);
        } else if (0 != params->values[index]) {
            fprintf(file, "\n# %s\n%s = %d\n", info->help, info->name, params->values[index]);
        }
    }
}

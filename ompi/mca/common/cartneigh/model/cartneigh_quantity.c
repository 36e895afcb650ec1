/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/model/cartneigh_quantity.h"

#include <limits.h>
#include <string.h>

static const char white_space[] = " \t\r\n";

typedef struct {
    const char *name;
    double factor;
} unit_t;

static const struct {
    const char *syntax;
    const unit_t *units; /**< ends with a NULL name */
} kinds[] = {
    [CARTNEIGH_PICOSECONDS]
    = {"a whole number of picoseconds up to 2147483647, or such a time in ps, ns, us, ms or s, as "
       "in 1.2us",
       (const unit_t[]) {{"ps", 1},
                         {"ns", 1e3},
                         {"us", 1e6},
                         {"\xc2\xb5s", 1e6}, /* the micro sign */
                         {"\xce\xbcs", 1e6}, /* the Greek letter mu */
                         {"ms", 1e9},
                         {"s", 1e12},
                         {}}},
    [CARTNEIGH_BYTES_OR_OFF]
    = {"\"off\", a whole number of bytes up to 2147483647, or such a size in B, KiB, MiB or GiB, "
       "as in 63KiB or 63k",
       (const unit_t[]) {{"b", 1},
                         {"k", 0x1p10},
                         {"kb", 0x1p10},
                         {"kib", 0x1p10},
                         {"m", 0x1p20},
                         {"mb", 0x1p20},
                         {"mib", 0x1p20},
                         {"g", 0x1p30},
                         {"gb", 0x1p30},
                         {"gib", 0x1p30},
                         {}}},
    [CARTNEIGH_THOUSANDTHS]
    = {"a whole number of thousandths up to 2147483647, or a percentage, as in 2.5%",
       (const unit_t[]) {{"%", 10}, {}}},
};

/** Whether `text` is the lower-case `word` and white space. strcasecmp() follows the locale. */
static bool is_word(const char *text, const char *word)
{
    text += strspn(text, white_space);
    for (; '\0' != *word; text++, word++) {
        if (*word != (*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text)) {
            return false;
        }
    }
    return '\0' == text[strspn(text, white_space)];
}

/** @return The base units in the unit `text`; 0 if `kind` has no such unit. */
static double find_factor(cartneigh_quantity_kind_t kind, const char *text)
{
    const unit_t *unit = kinds[kind].units;

    while (NULL != unit->name && !is_word(text, unit->name)) {
        unit++;
    }
    return unit->factor;
}

bool cartneigh_quantity_parse(cartneigh_quantity_kind_t kind, const char *text, int *value)
{
    if (CARTNEIGH_BYTES_OR_OFF == kind && is_word(text, "off")) {
        *value = INT_MAX;
        return true;
    }
    /* Not strtod(), whose decimal point follows the program's locale. */
    double mantissa = 0, divisor = 1;
    bool has_digit = false, has_point = false;

    text += strspn(text, white_space);
    for (text += '+' == *text; (*text >= '0' && *text <= '9') || ('.' == *text && !has_point);
         text++) {
        if ('.' == *text) {
            has_point = true;
        } else {
            has_digit = true;
            mantissa = 10 * mantissa + (*text - '0');
            divisor *= has_point ? 10 : 1;
        }
    }
    /* A fraction without a unit is an error: its author did not mean the base unit. */
    const double factor = !has_point && is_word(text, "") ? 1 : find_factor(kind, text);
    const double rounded = mantissa * factor / divisor + 0.5;
    const bool is_valid
        = has_digit && factor > 0 && rounded < INT_MAX + 1.0 && (0 == mantissa || rounded >= 1);

    *value = is_valid ? (int) rounded : 0;
    return is_valid;
}

const char *cartneigh_quantity_describe_syntax(cartneigh_quantity_kind_t kind)
{
    return kinds[kind].syntax;
}

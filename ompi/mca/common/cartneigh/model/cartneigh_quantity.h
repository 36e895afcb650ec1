/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Parses numbers with units, such as "1.2us" and "63 KiB". */

#ifndef CARTNEIGH_QUANTITY_H
#define CARTNEIGH_QUANTITY_H

/** The kinds of quantities, by their base units. */
typedef enum : unsigned char {
    CARTNEIGH_PICOSECONDS,
    CARTNEIGH_BYTES_OR_OFF, /**< "off" is INT_MAX */
    CARTNEIGH_THOUSANDTHS
} cartneigh_quantity_kind_t;

/**
 * Parse `text` as a whole number of base units, or as a decimal number and a unit of `kind`. Letter
 * case, the locale and white space around the number and the unit do not matter.
 *
 * @param[out] value  In base units, rounded to the nearest; from 0 to INT_MAX.
 * @return false if `text` is malformed, exceeds that range, or is positive but rounds to 0.
 */
bool cartneigh_quantity_parse(cartneigh_quantity_kind_t kind, const char *text, int *value);

/** @return A static description of the valid texts, to follow "must be" in a message. */
const char *cartneigh_quantity_describe_syntax(cartneigh_quantity_kind_t kind);

#endif

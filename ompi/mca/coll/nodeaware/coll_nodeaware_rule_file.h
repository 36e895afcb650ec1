/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Which collectives the rule files of coll/tuned and coll/han have rules for. */

#ifndef MCA_COLL_NODEAWARE_RULE_FILE_H
#define MCA_COLL_NODEAWARE_RULE_FILE_H

#include "ompi_config.h"

#include <stdio.h>

/**
 * Parse a rule file.
 *
 * @param file       Open for reading, at offset 0. The caller closes it.
 * @param has_rules  COLLCOUNT flags, indexed by COLLTYPE_T and initially false. Set for each
 *                   collective for which the file selects an algorithm or a component.
 * @return false if the file is malformed. Its component then ignores all of it, and has_rules is
 *         meaningless.
 */
typedef bool mca_coll_nodeaware_rule_parser_t(FILE *file, bool *has_rules);

mca_coll_nodeaware_rule_parser_t mca_coll_nodeaware_parse_tuned_rules;
mca_coll_nodeaware_rule_parser_t mca_coll_nodeaware_parse_han_rules;

#endif

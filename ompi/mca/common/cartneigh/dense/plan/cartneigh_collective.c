/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_collective.h"

#define NAME(id, name, ...) name,
#define OPTION_NAME(id, name, option_name, ...) option_name,

const char *const cartneigh_collective_names[CARTNEIGH_COLLECTIVE_COUNT]
    = {CARTNEIGH_COLLECTIVE_ROWS(NAME)};
const char *const cartneigh_collective_option_names[CARTNEIGH_COLLECTIVE_COUNT]
    = {CARTNEIGH_COLLECTIVE_ROWS(OPTION_NAME)};

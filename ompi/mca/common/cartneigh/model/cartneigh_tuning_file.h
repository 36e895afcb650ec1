/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Reading and writing the tuning file of cartneigh-tune. docs/tuning.md has the format. */

#ifndef CARTNEIGH_TUNING_FILE_H
#define CARTNEIGH_TUNING_FILE_H

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"
#include "ompi/mca/common/cartneigh/util/cartneigh_line_reader.h"

/** The default file's name, in Open MPI's sysconfdir. */
#define CARTNEIGH_TUNING_FILE "cartneigh-tuning.conf"

/** Every release must read all earlier versions. */
enum { CARTNEIGH_TUNING_VERSION = 1 };

/**
 * Parse `file`, which the caller closes, into `params`. Keys that it lacks become unset.
 * @param[out] reader receives the line number and the message of an error
 * @return false if the file is malformed or unreadable; `params` is then unchanged.
 */
bool cartneigh_tuning_file_read(FILE *file, cartneigh_cost_params_t *params,
                                cartneigh_line_reader_t *reader);

/** Write the version and the values that are set in `params`. The caller checks ferror(file). */
void cartneigh_tuning_file_write(FILE *file, const cartneigh_cost_params_t *params);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Collects and writes the summary of one process's calls. Nothing here communicates, so
 * finalization does not depend on what the other processes have done or set.
 */

#ifndef COMMON_CARTNEIGH_SUMMARY_H
#define COMMON_CARTNEIGH_SUMMARY_H

#include "ompi_config.h"

/** Copy the value of coll_cartneigh_summary_file, which must still be registered. */
void cartneigh_summary_open(void);

/**
 * Set `cartneigh_settings.is_profiled` if this process has to write a summary. Creates the JSON
 * file; if that fails, the error is reported and the summary is printed as text.
 */
void cartneigh_summary_start(void);

/**
 * Write the summary, unless there is none or it has been written. No call may be in progress.
 *
 * @param disabled_reason  Why the library has not started; NULL if it has.
 */
void cartneigh_summary_finish(const char *disabled_reason);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The messages of help-common-cartneigh.txt. See cartneigh_compat.h.
 *
 * From 6.0 on, opal_show_help() knows only the help files that were compiled into Open MPI.
 */

#ifndef CARTNEIGH_COMPAT_HELP_H
#define CARTNEIGH_COMPAT_HELP_H

#include "ompi_config.h"

/**
 * Print a message as opal_show_help() does: the launcher prints a topic once, and counts the
 * duplicates. Prints nothing if allocation fails.
 *
 * @param topic  A section of the help file. The other arguments are those of its format.
 */
OMPI_DECLSPEC void cartneigh_show_help(const char *topic, ...);

/** As cartneigh_show_help(), but print to this process's stderr, without using PMIx. */
void cartneigh_show_help_locally(const char *topic, ...);

#endif

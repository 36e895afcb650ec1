/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Symbol visibility. The library is compiled with -fvisibility=hidden. */

#ifndef CARTNEIGH_EXPORT_H
#define CARTNEIGH_EXPORT_H

/** Marks the symbols that the components and the MPI extension use. */
#define CARTNEIGH_EXPORT __attribute__((visibility("default")))

#endif

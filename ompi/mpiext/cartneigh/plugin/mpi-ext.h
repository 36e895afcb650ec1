/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Plugin build: shadows Open MPI's mpi-ext.h, includes it and adds the MPIX declarations. */

#ifndef MPIX_CARTNEIGH_MPI_EXT_H
#define MPIX_CARTNEIGH_MPI_EXT_H

#pragma GCC system_header
#include_next <mpi-ext.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OMPI_HAVE_MPI_EXT_CARTNEIGH 1
#include <mpiext_cartneigh_c.h>

#ifdef __cplusplus
}
#endif

#endif

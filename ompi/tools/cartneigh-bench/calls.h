/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Dispatches an exchange to the MPI function of its operation and form. MPI errors are fatal. */

#ifndef BENCH_CALLS_H
#define BENCH_CALLS_H

#include "exchange.h"

/* Open MPI 5.0 has the persistent collectives of MPI 4, but defines MPI_VERSION as 3. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#    define BENCH_HAVE_PERSISTENT 1
#else
#    define BENCH_HAVE_PERSISTENT 0
#endif

/**
 * Call the blocking collective with the arguments in exchange, or with --point-to-point its
 * equivalent in sends and receives. Collective over comm.
 */
void bench_call_blocking(const struct bench_exchange *exchange, MPI_Comm comm);

/**
 * Start the nonblocking collective with the arguments in exchange. Collective over comm.
 * @param[out] request The caller completes it before destroying exchange.
 */
void bench_call_nonblocking(const struct bench_exchange *exchange, MPI_Comm comm,
                            MPI_Request *request);

/**
 * Create the persistent collective with the arguments in exchange. Collective over comm. Does
 * nothing if BENCH_HAVE_PERSISTENT is 0.
 * @param[out] request Inactive; the caller frees it before destroying exchange.
 */
void bench_call_init(const struct bench_exchange *exchange, MPI_Comm comm, MPI_Request *request);

#endif

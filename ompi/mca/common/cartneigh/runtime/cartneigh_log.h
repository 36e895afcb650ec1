/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Diagnostic output, which `--mca coll_base_verbose N` enables. */

#ifndef CARTNEIGH_LOG_H
#define CARTNEIGH_LOG_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/base.h"

/** The minimum value of coll_base_verbose for each kind of message. */
enum {
    CARTNEIGH_LOG_FALLBACK = MCA_BASE_VERBOSE_WARN, /**< errors; each fallback cause once */
    CARTNEIGH_LOG_DECISION = MCA_BASE_VERBOSE_INFO, /**< algorithms, plans, shared memory */
    CARTNEIGH_LOG_TRACE = MCA_BASE_VERBOSE_TRACE    /**< the fallbacks of every call */
};

/** @return Whether messages of `level` are printed. */
static inline bool cartneigh_log_is_enabled(int level)
{
    return OPAL_UNLIKELY(ompi_coll_base_framework.framework_verbose >= level);
}

/**
 * Print one line. Thread-safe. Use CARTNEIGH_LOG(), which evaluates no argument unless it prints.
 *
 * @param comm  The communicator that the line names, or NULL.
 */
[[gnu::cold, gnu::format(printf, 2, 3)]]
OMPI_DECLSPEC void cartneigh_log_print(const ompi_communicator_t *comm, const char *format, ...);

#define CARTNEIGH_LOG(level, comm, ...) \
    (cartneigh_log_is_enabled(level) ? cartneigh_log_print(comm, __VA_ARGS__) : (void) 0)

#endif

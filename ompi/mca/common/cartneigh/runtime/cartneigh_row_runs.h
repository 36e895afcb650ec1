/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Describes a user's data without their datatype, so that another process can copy them out
 * of its mapping. A *run* is a sequence of equally spaced rows.
 */

#ifndef CARTNEIGH_ROW_RUNS_H
#define CARTNEIGH_ROW_RUNS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

typedef struct {
    uintptr_t address; /**< of the first row */
    size_t row_bytes, row_count;
    ptrdiff_t stride;
} cartneigh_row_run_t;

typedef struct {
    int run_count;        /**< 0 if the data are better packed by their owner */
    ptrdiff_t begin, end; /**< the offsets from the base address that enclose all rows */
} cartneigh_run_summary_t;

/**
 * List the runs of `bytes` of data in packed order. Stops early if the rows or runs are so short
 * that packing is faster than reading them in place, or if a region is opaque.
 *
 * @param base       The address that the offsets of `regions` refer to.
 * @param[out] runs  NULL, or with space for the `run_count` that an earlier call has returned.
 */
cartneigh_run_summary_t cartneigh_list_row_runs(const char *base, const cartneigh_region_t *regions,
                                                size_t bytes, cartneigh_row_run_t *runs);

/**
 * Copy the data of `run_count` `runs` of `peer` to `destination`, and advance that.
 *
 * @return false if a run cannot be mapped.
 */
bool cartneigh_unpack_peer_runs(cartneigh_iterator_t *destination, opal_common_nodemem_peer_t *peer,
                                const cartneigh_row_run_t *runs, size_t run_count);

#endif

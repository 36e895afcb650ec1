/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Formats the report line of a communicator with a topology, and logs its selections. */

#ifndef CARTNEIGH_NEIGHBOR_REPORT_H
#define CARTNEIGH_NEIGHBOR_REPORT_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighborhood.h"

/**
 * If the report is enabled on this rank, register the line of the new `neighborhood`. It is written
 * when `neighborhood` is freed, or else in MPI_Finalize. Also add its grid, if any, to the profile.
 */
void cartneigh_neighbor_report_register(cartneigh_neighborhood_t *neighborhood);

/** Append `counts`, those of cartneigh_exchange_counters, to a report `line`. */
void cartneigh_neighbor_report_print_exchanges(FILE *line, const size_t *counts);

/**
 * Log the `choice` that the context with `tag_set` applies from the call `call_number`.
 *
 * @param forced The algorithm that this rank forces, or CARTNEIGH_ALGORITHM_AUTO.
 */
void cartneigh_neighbor_report_log_choice(const cartneigh_neighborhood_t *neighborhood,
                                          const cartneigh_choice_t *choice,
                                          cartneigh_algorithm_t forced, uint64_t call_number,
                                          int tag_set);

#endif

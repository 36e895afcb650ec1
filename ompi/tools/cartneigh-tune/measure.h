/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Measures the parameters of the cost model. Both functions are collective over
 * MPI_COMM_WORLD and abort the job on errors. Their results are complete only on rank 0.
 */

#ifndef TUNE_MEASURE_H
#define TUNE_MEASURE_H

#include "timing.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"

/**
 * Measure the internode costs and the eager limit. Sets nothing if the job has one node.
 * @param node_comm The ranks that share this rank's node.
 * @param[in,out] measures Entries that cannot be measured are left unchanged.
 * @param log Receives the raw timings as comments. May be NULL.
 */
void tune_measure_network(MPI_Comm node_comm, cartneigh_cost_params_t *measures, FILE *log);

/**
 * Measure the intranode costs and the single-copy threshold. Sets nothing if rank 0 is the only
 * rank on its node. The parameters are those of tune_measure_network().
 */
void tune_measure_node(MPI_Comm node_comm, cartneigh_cost_params_t *measures, FILE *log);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The node of each process of this job.
 *
 * A launcher's answers may be wrong or missing, and may differ between processes. So only process 0
 * queries it, and publishes the result in the modex. All processes then use that one map.
 */

#ifndef CARTNEIGH_JOB_MAP_H
#define CARTNEIGH_JOB_MAP_H

#include "ompi_config.h"

#include "opal/util/proc.h"

/**
 * On process 0, query the launcher and publish the map; elsewhere do nothing. Call it before the
 * modex fence. Aborts the job if the modex fails.
 */
void cartneigh_job_map_publish(void);

/** Fetch the map, after the modex fence. Aborts the job if the modex fails. */
void cartneigh_job_map_init(void);

/** Free the map. */
void cartneigh_job_map_fini(void);

/**
 * Look up a process's node. Thread-safe between cartneigh_job_map_init() and
 * cartneigh_job_map_fini().
 *
 * @param vpid  A process of this job.
 * @return The index of its node; -1, for every `vpid` and on all processes, if the nodes are
 *         unknown.
 */
int cartneigh_job_map_get_node(opal_vpid_t vpid);

#endif

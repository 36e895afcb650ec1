/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Modex values from which all processes of a job must derive the same plans.
 *
 * A process that continued without such a value would plan differently from its peers and hang. So
 * a failed PMIx call is retried, and then aborts the job with a message.
 */

#ifndef CARTNEIGH_MODEX_H
#define CARTNEIGH_MODEX_H

#include "ompi_config.h"

#include "opal/util/proc.h"

/** Publish a copy of `size` bytes of `data` under `key`. Call it before the modex fence. */
OMPI_DECLSPEC void cartneigh_modex_send(const char *key, const void *data, size_t size);

/**
 * Fetch the array that the process `vpid` of this job has published under `key`.
 *
 * @param element_size  In bytes.
 * @param[out] count    Number of elements, at least 1.
 * @return The array, never NULL; the caller must free it.
 */
void *cartneigh_modex_receive_array(const char *key, opal_vpid_t vpid, size_t element_size,
                                    size_t *count);

/** Copy to `value` the `size` bytes that the process `vpid` of this job has published as `key`. */
OMPI_DECLSPEC void cartneigh_modex_receive(const char *key, opal_vpid_t vpid, void *value,
                                           size_t size);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Copying of the regions that an iterator cannot traverse: device memory, and deeply nested
 * datatypes. A function here always starts at a region's first byte, may run opal_progress(), and
 * aborts the job if a device copy fails.
 */

#ifndef CARTNEIGH_OPAQUE_REGION_H
#define CARTNEIGH_OPAQUE_REGION_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_region.h"

/**
 * Pack or unpack the first `byte_count` bytes of the opaque `region` of the buffer at `base`.
 *
 * @param packed  Host memory: the destination if `is_packing`, otherwise the source.
 */
void cartneigh_opaque_region_transfer(char *base, const cartneigh_region_t *region, char *packed,
                                      size_t byte_count, bool is_packing);

/**
 * cartneigh_region_copy() where one region is opaque and the other opaque or strided. Data do not
 * pass through the host if both are on a device.
 */
void cartneigh_opaque_region_copy(char *destination_base, const cartneigh_region_t *destination,
                                  char *source_base, const cartneigh_region_t *source,
                                  size_t byte_count);

#endif

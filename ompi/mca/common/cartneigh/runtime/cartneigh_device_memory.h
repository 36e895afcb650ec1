/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Detection and copying of device (GPU) memory.
 *
 * If an accelerator component is selected, it classifies addresses and copies device memory.
 * Without one, pml/ucx still accepts device addresses if UCX has a GPU module, but the
 * convertor treats them as host memory.
 */

#ifndef CARTNEIGH_DEVICE_MEMORY_H
#define CARTNEIGH_DEVICE_MEMORY_H

#include "ompi_config.h"

#include <stddef.h>

/**
 * Select the detection method. Call after PML selection. Does not communicate and cannot fail.
 *
 * @return Whether a user buffer of this process can be device memory. If false, there is no need to
 *         call cartneigh_is_device_address().
 */
bool cartneigh_device_memory_init(void);

/** @return A prediction of the result of cartneigh_device_memory_init(), before PML selection. */
OMPI_DECLSPEC bool cartneigh_device_memory_is_expected(void);

/** Release the library handle that cartneigh_device_memory_init() acquired, if any. */
void cartneigh_device_memory_fini(void);

/** Whether `address` is in device memory of either kind. Thread-safe; never faults. */
bool cartneigh_is_device_address(const void *address);

/**
 * Copy contiguous memory, without a query: by the accelerator component, or else with a message to
 * this process. Thread-safe and reentrant. May call opal_progress(), but never waits for another
 * process, so a progress callback can call it. Aborts the job if the copy fails.
 *
 * @param destination Host or device address.
 * @param source      Host or device address; the ranges must not overlap.
 * @param byte_count  Number of bytes to copy, at least 1.
 */
void cartneigh_copy_device_memory(void *destination, const void *source, size_t byte_count);

#endif

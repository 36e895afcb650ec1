/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The *device path*: the data phase of a bcast or allgather(v) that sends whole messages from
 * user buffer to user buffer, so that the PML can copy from device to device.
 *
 * It uses no plan and no shared memory. Each block enters each node once. All ranks must take it,
 * whatever their kind of memory; a rank whose blocks are not contiguous stages them on the host.
 */

#ifndef CARTNEIGH_DEVICE_PATH_H
#define CARTNEIGH_DEVICE_PATH_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_phases.h"

/** @return Whether the device path would pass device addresses of `buffer` to the PML. */
bool cartneigh_device_path_accepts(const cartneigh_dense_buffer_t *buffer);

/**
 * Admit and advance the data phase of `call`, whose agreement is complete. Does not block.
 *
 * @param bytes  The length of the vector. In a bcast that is the root's, and may not be this
 * rank's.
 * @return Whether `call` has completed successfully. Errors go to `context->queue.error`.
 */
bool cartneigh_device_path_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                   size_t bytes, cartneigh_activity_t *activity);

#endif

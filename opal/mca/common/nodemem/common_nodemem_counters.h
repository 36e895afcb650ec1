/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Totals of the single copies that this process made through smsc/nodemem: large
 * point-to-point messages and one-sided transfers inside the node. All functions are thread-safe.
 */

#ifndef OPAL_COMMON_NODEMEM_COUNTERS_H
#define OPAL_COMMON_NODEMEM_COUNTERS_H

#include "opal_config.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t mapped_bytes;   /**< copied through the mapping of a peer's arena */
    uint64_t unmapped_bytes; /**< passed to the next smsc component */
} opal_common_nodemem_copy_counters_t;

/** Add `size` to `mapped_bytes` if `is_mapped`, and otherwise to `unmapped_bytes`. */
OPAL_DECLSPEC void opal_common_nodemem_count_copy(bool is_mapped, size_t size);

/** @return the totals since this library was loaded; zeros if smsc/nodemem is not in use */
OPAL_DECLSPEC opal_common_nodemem_copy_counters_t opal_common_nodemem_get_copy_counters(void);

#endif

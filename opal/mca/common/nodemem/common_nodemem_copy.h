/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Long contiguous copies, where memcpy() is slow. Any alignment and size are valid. */

#ifndef OPAL_COMMON_NODEMEM_COPY_H
#define OPAL_COMMON_NODEMEM_COPY_H

#include "opal_config.h"

#include <stddef.h>

/** Up to this size glibc's memcpy() uses no string instruction. */
enum { OPAL_COMMON_NODEMEM_MAX_VECTOR_COPY_SIZE = 2048 };

/** As memcpy(), in chunks for which the C library's method is fast. */
OPAL_DECLSPEC void opal_common_nodemem_copy(void *destination, const void *source, size_t size);

/**
 * As memcpy(), for a `source` that another process has written. A later release store orders the
 * writes.
 *
 * Such a copy is bound by latency, as a hardware prefetcher runs only a fixed distance ahead of
 * each sequential stream. Several interleaved streams keep more cache lines in flight.
 */
OPAL_DECLSPEC void opal_common_nodemem_copy_interleaved(void *destination, const void *source,
                                                        size_t size);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_counters.h"

#include <stdatomic.h>

static _Atomic uint64_t mapped_bytes, unmapped_bytes;

void opal_common_nodemem_count_copy(bool is_mapped, size_t size)
{
    atomic_fetch_add_explicit(is_mapped ? &mapped_bytes : &unmapped_bytes, size,
                              memory_order_relaxed);
}

opal_common_nodemem_copy_counters_t opal_common_nodemem_get_copy_counters(void)
{
    return (opal_common_nodemem_copy_counters_t) {mapped_bytes, unmapped_bytes};
}

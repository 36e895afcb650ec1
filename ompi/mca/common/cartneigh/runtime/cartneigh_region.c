/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_region.h"

static int get_loop_depth(const dt_type_desc_t *description)
{
    int depth = 0, max_depth = 0;
    for (size_t i = 0; i < description->used; i++) {
        const uint16_t element_type = description->desc[i].elem.common.type;
        depth += (OPAL_DATATYPE_LOOP == element_type) - (OPAL_DATATYPE_END_LOOP == element_type);
        max_depth = depth > max_depth ? depth : max_depth;
    }
    return max_depth;
}

cartneigh_layout_t cartneigh_get_host_layout(const ompi_datatype_t *type, cartneigh_count_t count)
{
    if (0 == count || 0 == cartneigh_datatype_get_size(type)
        || cartneigh_datatype_is_contiguous(type, (size_t) count)) {
        return CARTNEIGH_LAYOUT_CONTIGUOUS;
    }
    /* The iterator needs one more level for the loop over `count`. */
    const bool fits_loop_stack
        = cartneigh_datatype_get_depth_bound(type) < CARTNEIGH_MAX_LOOP_DEPTH
          || get_loop_depth(cartneigh_datatype_get_description(type)) < CARTNEIGH_MAX_LOOP_DEPTH;
    return fits_loop_stack ? CARTNEIGH_LAYOUT_STRIDED : CARTNEIGH_LAYOUT_OPAQUE;
}

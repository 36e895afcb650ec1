/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Whether the running Open MPI has the release and the structure layouts of the headers that
 * we were compiled with. The object classes in its libraries carry the sizes of their structures.
 *
 * A component must check this before it registers a parameter or accesses any object. The plugin's
 * configure compares the same lists of classes.
 */

#ifndef OPAL_COMMON_NODEMEM_ABI_H
#define OPAL_COMMON_NODEMEM_ABI_H

#include "opal_config.h"

#include "opal/class/opal_bitmap.h"
#include "opal/class/opal_free_list.h"
#include "opal/class/opal_hash_table.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/mca/base/base.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/util/info.h"
#include "opal/util/proc.h"

/** A class in Open MPI's library, and the size of its structure in our headers. */
typedef struct {
    const opal_class_t *library_class;
    size_t compiled_size;
} opal_common_nodemem_class_size_t;

#define OPAL_COMMON_NODEMEM_CLASS_SIZE(type) {OBJ_CLASS(type), sizeof(type)}

/** The OPAL classes that we depend on. Each precedes those that contain it. */
#define OPAL_COMMON_NODEMEM_CLASS_SIZES                                                            \
    OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_object_t),                                                 \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_list_item_t),                                          \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_list_t), OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_mutex_t), \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_lifo_t),                                               \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_free_list_item_t),                                     \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_free_list_t),                                          \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_bitmap_t),                                             \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_hash_table_t),                                         \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_cstring_t),                                            \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_info_t), OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_proc_t),  \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_datatype_t),                                           \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(opal_convertor_t),                                          \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_base_var_t),                                            \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_base_var_enum_t),                                       \
        OPAL_COMMON_NODEMEM_CLASS_SIZE(mca_base_pvar_t)

/** @return The first of `count` entries whose two sizes differ, or NULL. */
static inline const opal_common_nodemem_class_size_t *
opal_common_nodemem_find_size_mismatch(const opal_common_nodemem_class_size_t *sizes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (sizes[i].library_class->cls_sizeof != sizes[i].compiled_size) {
            return &sizes[i];
        }
    }
    return NULL;
}

/**
 * Check the release, OPAL_COMMON_NODEMEM_CLASS_SIZES and then `sizes`. The node's first process
 * reports the first mismatch, once while this library is loaded. Not thread-safe.
 *
 * @param sizes, count  Further classes; NULL and 0 for none.
 * @return Whether all match.
 */
OPAL_DECLSPEC bool opal_common_nodemem_check_abi(const opal_common_nodemem_class_size_t *sizes,
                                                 size_t count);

#endif

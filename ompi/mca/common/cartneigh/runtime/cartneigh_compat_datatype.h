/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Accessors for the internals of datatypes and operations. See cartneigh_compat.h. */

#ifndef CARTNEIGH_COMPAT_DATATYPE_H
#define CARTNEIGH_COMPAT_DATATYPE_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/op/base/functions.h"
#include "ompi/op/op.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/datatype/opal_datatype_internal.h"

/** @return The bytes of data in one element of `type`. */
static inline size_t cartneigh_datatype_get_size(const ompi_datatype_t *type)
{
    return type->super.size;
}

/** @return The extent, which may be negative, of `type`. */
static inline ptrdiff_t cartneigh_datatype_get_extent(const ompi_datatype_t *type)
{
    return type->super.ub - type->super.lb;
}

/** @return The lower bound of `type`. */
static inline ptrdiff_t cartneigh_datatype_get_lb(const ompi_datatype_t *type)
{
    return type->super.lb;
}

/** @return The offset of the first byte of data of `type`. */
static inline ptrdiff_t cartneigh_datatype_get_true_lb(const ompi_datatype_t *type)
{
    return type->super.true_lb;
}

/** @return The offset past the last byte of data of `type`. */
static inline ptrdiff_t cartneigh_datatype_get_true_ub(const ompi_datatype_t *type)
{
    return type->super.true_ub;
}

/** @return Whether there are gaps in or between elements of `type`. */
static inline bool cartneigh_datatype_has_gaps(const ompi_datatype_t *type)
{
    return 0 == (type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS);
}

/** @return Whether there are no gaps inside an element of `type`. */
static inline bool cartneigh_datatype_has_contiguous_elements(const ompi_datatype_t *type)
{
    return 0 != (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS);
}

/** @return Whether there may be attributes of `type`. */
static inline bool cartneigh_datatype_has_attributes(const ompi_datatype_t *type)
{
    return NULL != type->d_keyhash;
}

/** @return The optimized list of loops and blocks of `type`. */
static inline const dt_type_desc_t *cartneigh_datatype_get_description(const ompi_datatype_t *type)
{
    return &type->super.opt_desc;
}

/** @return An upper bound on the nesting depth of the loops in the description of `type`. */
static inline size_t cartneigh_datatype_get_depth_bound(const ompi_datatype_t *type)
{
#if OMPI_MAJOR_VERSION >= 6
    return type->super.stack_depth;
#else
    return type->super.loops;
#endif
}

/** @return Whether `count` elements of `type` are one contiguous range. */
static inline bool cartneigh_datatype_is_contiguous(const ompi_datatype_t *type, size_t count)
{
    /* The parameter has 32 bits, and is only compared with 1. */
    return opal_datatype_is_contiguous_memory_layout(&type->super, 1 == count ? 1 : 2);
}

/**
 * Make `type` a copy of MPI_BYTE that the PML does not recognize as contiguous. It needs no
 * cleanup.
 *
 * @param is_for_one_element  Whether it is used with a count of 1. If false, it is copied faster.
 */
static inline void cartneigh_datatype_init_noncontiguous_byte(ompi_datatype_t *type,
                                                              bool is_for_one_element)
{
    *type = ompi_mpi_byte.dt;
    type->super.flags
        &= ~(OPAL_DATATYPE_FLAG_NO_GAPS | (is_for_one_element ? OPAL_DATATYPE_FLAG_CONTIGUOUS : 0));
}

/**
 * Construct `convertor` to pack or unpack `count` elements of `type` at `buffer`. The caller
 * destroys it with OBJ_DESTRUCT.
 */
static inline void cartneigh_convertor_init(opal_convertor_t *convertor,
                                            const ompi_datatype_t *type, size_t count, void *buffer,
                                            bool is_packing)
{
    OBJ_CONSTRUCT(convertor, opal_convertor_t);
    (is_packing ? opal_convertor_copy_and_prepare_for_send
                : opal_convertor_copy_and_prepare_for_recv)(ompi_mpi_local_convertor, &type->super,
                                                            count, buffer, 0, convertor);
}

/** @return Whether the predefined `op` on `type` is bitwise independent of the operand order. */
static inline bool cartneigh_op_is_exact(const ompi_op_t *op, const ompi_datatype_t *type)
{
    const bool is_integer
        = OMPI_DATATYPE_FLAG_DATA_INT == (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE);

    return (op->op_type >= OMPI_OP_LAND && op->op_type <= OMPI_OP_BXOR)
           || (is_integer
               && (OMPI_OP_MAX == op->op_type || OMPI_OP_MIN == op->op_type
                   || OMPI_OP_SUM == op->op_type));
}

/**
 * @return A commutative operation that calls `function`, to be released with OBJ_RELEASE(); NULL if
 *         allocation fails.
 */
static inline ompi_op_t *cartneigh_op_create(MPI_User_function *function)
{
#if OMPI_MAJOR_VERSION >= 6
    ompi_op_t *op = ompi_op_create_user(true, false, NULL);
#else
    ompi_op_t *op = ompi_op_create_user(true, NULL);
#endif

    if (NULL != op) {
        op->o_func.c_fn = (ompi_op_c_handler_fn_t *) function;
    }
    return op;
}

/** Make MPI_SUM use the base op functions for `base_type`, an OMPI_OP_BASE_TYPE_ index. */
static inline void cartneigh_op_use_base_sum(int base_type)
{
    ompi_op_t *sum = MPI_SUM;

    /* The base functions ignore the module, which stays for the operation's destructor. */
    sum->o_func.intrinsic.fns[base_type]
        = ompi_op_base_functions[OMPI_OP_BASE_FORTRAN_SUM][base_type];
    sum->o_3buff_intrinsic.fns[base_type]
        = ompi_op_base_3buff_functions[OMPI_OP_BASE_FORTRAN_SUM][base_type];
}

#endif

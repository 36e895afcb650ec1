/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Reduction of packed data through Open MPI's op framework. */

#ifndef CARTNEIGH_REDUCER_H
#define CARTNEIGH_REDUCER_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_datatype_iterator.h"
#include "ompi/op/op.h"

typedef struct {
    ompi_op_t *op;
    ompi_datatype_t *type;
} cartneigh_reducer_t;

/**
 * Make MPI_SUM wrap on 8- and 16-bit integers, for all its users. op/avx saturates the elements in
 * whole vector registers and wraps the rest. Call this once the op framework is initialized.
 */
void cartneigh_reducer_fix_narrow_sums(void);

/** Retain the datatype and the operation, which the user may free while a request uses them. */
static inline void cartneigh_reducer_retain(const cartneigh_reducer_t *reducer)
{
    OMPI_DATATYPE_RETAIN(reducer->type);
    if (!ompi_op_is_intrinsic(reducer->op)) {
        OBJ_RETAIN(reducer->op);
    }
}

/** Undo cartneigh_reducer_retain(), and zero `reducer`. */
static inline void cartneigh_reducer_release(cartneigh_reducer_t *reducer)
{
    OMPI_DATATYPE_RELEASE(reducer->type);
    if (!ompi_op_is_intrinsic(reducer->op)) {
        OBJ_RELEASE(reducer->op);
    }
    *reducer = (cartneigh_reducer_t) {};
}

/**
 * Compute operands[0] op (operands[1] op (...)) on packed data in host memory.
 *
 * @param result         May be one of the operands or none; the result is bitwise the same.
 * @param operand_count  At least 2.
 * @param bytes          The size of each operand, a multiple of the datatype's size.
 * @param accumulates    If true, `result` must be the last operand.
 * @return false if allocation fails.
 */
bool cartneigh_reduce(const cartneigh_reducer_t *reducer, char *result, char *const *operands,
                      int operand_count, size_t bytes, bool accumulates);

/**
 * Compute `operand` op `result` in `result`, like cartneigh_reduce(). `operand` is private memory
 * that the operation may overwrite, which saves a copy.
 */
bool cartneigh_reduce_consuming(const cartneigh_reducer_t *reducer, char *result, char *operand,
                                size_t bytes);

#endif

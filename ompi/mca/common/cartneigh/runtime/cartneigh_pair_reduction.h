/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file MPI_MINLOC and MPI_MAXLOC on packed pairs. Open MPI's functions need the C struct's layout,
 * so each reduction step would unpack its operands and pack its result.
 */

#ifndef CARTNEIGH_PAIR_REDUCTION_H
#define CARTNEIGH_PAIR_REDUCTION_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"

/**
 * Compute operands[0] op (operands[1] op (...)) on packed pairs in host memory, with the results of
 * Open MPI's functions, also for NaNs and signed zeros.
 *
 * @param result         May be one of the operands. No buffer needs alignment.
 * @param operand_count  At least 2.
 * @param bytes          The size of each operand, a multiple of the size of `type`.
 * @return false, without accessing a buffer, unless `op` is MPI_MINLOC or MPI_MAXLOC and `type` is
 *         MPI_SHORT_INT, MPI_LONG_INT, MPI_DOUBLE_INT or MPI_LONG_DOUBLE_INT.
 */
bool cartneigh_reduce_packed_pairs(const ompi_op_t *op, const ompi_datatype_t *type, char *result,
                                   char *const *operands, int operand_count, size_t bytes);

#endif

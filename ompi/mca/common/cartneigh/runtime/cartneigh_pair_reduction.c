/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_pair_reduction.h"

#include <string.h>

/*
 * The value is copied as bytes, since assigning a long double leaves its padding undefined. The
 * conditions use bitwise operators because branches on the data are unpredictable.
 */
#define DEFINE_PAIR_REDUCTION(name, value_t)                                                  \
    static inline __opal_attribute_always_inline__ void reduce_##name##_pairs(                \
        char *result, char *const *operands, int operand_count, size_t bytes, bool is_minloc) \
    {                                                                                         \
        for (size_t offset = 0; offset < bytes; offset += sizeof(value_t) + sizeof(int)) {    \
            const char *best_pair = operands[operand_count - 1] + offset;                     \
            int best_index;                                                                   \
            memcpy(&best_index, best_pair + sizeof(value_t), sizeof(int));                    \
            for (int i = operand_count - 2; i >= 0; i--) {                                    \
                const char *pair = operands[i] + offset;                                      \
                value_t value, best_value;                                                    \
                int index;                                                                    \
                memcpy(&best_value, best_pair, sizeof(value_t));                              \
                memcpy(&value, pair, sizeof(value_t));                                        \
                memcpy(&index, pair + sizeof(value_t), sizeof(int));                          \
                const int is_better = is_minloc ? value < best_value : value > best_value;    \
                const int takes_index                                                         \
                    = is_better | ((value == best_value) & (index < best_index));             \
                best_index ^= (best_index ^ index) & -takes_index;                            \
                best_pair = is_better ? pair : best_pair;                                     \
            }                                                                                 \
            memmove(result + offset, best_pair, sizeof(value_t));                             \
            memcpy(result + offset + sizeof(value_t), &best_index, sizeof(int));              \
        }                                                                                     \
    }                                                                                         \
                                                                                              \
    static void reduce_##name(char *result, char *const *operands, int operand_count,         \
                              size_t bytes, bool is_minloc)                                   \
    {                                                                                         \
        char *const first_two[] = {operands[0], operands[1]};                                 \
        if (operand_count > 2) {                                                              \
            reduce_##name##_pairs(result, operands, operand_count, bytes, is_minloc);         \
        } else if (is_minloc) {                                                               \
            reduce_##name##_pairs(result, first_two, 2, bytes, true);                         \
        } else {                                                                              \
            reduce_##name##_pairs(result, first_two, 2, bytes, false);                        \
        }                                                                                     \
    }

DEFINE_PAIR_REDUCTION(short_int, short)
DEFINE_PAIR_REDUCTION(long_int, long)
DEFINE_PAIR_REDUCTION(double_int, double)
DEFINE_PAIR_REDUCTION(long_double_int, long double)

bool cartneigh_reduce_packed_pairs(const ompi_op_t *op, const ompi_datatype_t *type, char *result,
                                   char *const *operands, int operand_count, size_t bytes)
{
    typeof(reduce_short_int) *const reduce = MPI_DOUBLE_INT == type        ? reduce_double_int
                                             : MPI_LONG_INT == type        ? reduce_long_int
                                             : MPI_SHORT_INT == type       ? reduce_short_int
                                             : MPI_LONG_DOUBLE_INT == type ? reduce_long_double_int
                                                                           : NULL;
    if (NULL == reduce || (MPI_MINLOC != op && MPI_MAXLOC != op)) {
        return false;
    }
    reduce(result, operands, operand_count, bytes, MPI_MINLOC == op);
    return true;
}

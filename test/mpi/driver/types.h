/* Random datatypes. Types made of the same element have matching signatures. */
#ifndef DRIVER_TYPES_H
#define DRIVER_TYPES_H

#include <mpi.h>
#include <stdint.h>

/* A predefined type. With `gaps`, it may be a pair type whose size is below its extent. */
MPI_Datatype pick_element_type(uint64_t *rng, int gaps);

/* A divisor of n, which is positive. */
int pick_divisor(uint64_t *rng, int n);

/* A committed type of n elements with up to `depth` levels of constructors. Consecutive items
 * of it never overlap. Its bounds and its extent may be negative. */
MPI_Datatype create_random_type(uint64_t *rng, MPI_Datatype element, int n, int depth);

enum { ROW_LENGTH = 160 };

/* Likewise, but with gaps only between rows of ROW_LENGTH elements, which divides n. */
MPI_Datatype create_row_type(uint64_t *rng, MPI_Datatype element, int n, int depth);

/* A committed column of an n by `columns` matrix, so that consecutive items interleave. */
MPI_Datatype create_column_type(MPI_Datatype element, int n, int columns);

/* A committed type like `type`, for use with MPI_BOTTOM in place of `buffer`. */
MPI_Datatype create_absolute_type(MPI_Datatype type, const void *buffer);

/* The bytes [*low, *high) that count items of type touch, relative to their buffer. */
void get_type_span(MPI_Datatype type, int count, MPI_Aint *low, MPI_Aint *high);

MPI_Aint get_type_extent(MPI_Datatype type);

/* Duplicate or free a derived type. Both do nothing for a predefined type. */
MPI_Datatype type_copy(MPI_Datatype type);
void type_release(MPI_Datatype type);

#endif

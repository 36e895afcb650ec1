/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The forms in which a slot receives one buffer. For each form, _PARAMETERS declares the
 * parameters after the buffer's pointer type, _NAMES lists them, and _FIELDS initializes a
 * cartneigh_neighbor_arguments_t from them. `side` is send or receive.
 */

#ifndef CARTNEIGH_SLOT_ARGUMENTS_H
#define CARTNEIGH_SLOT_ARGUMENTS_H

#define CARTNEIGH_REGULAR_PARAMETERS(side) \
    side##buf, cartneigh_slot_count_t side##count, ompi_datatype_t *side##type
#define CARTNEIGH_REGULAR_NAMES(side) side##buf, side##count, side##type
#define CARTNEIGH_REGULAR_FIELDS(side) \
    .base = side##buf, .count = (cartneigh_count_t) side##count, .type = side##type

#define CARTNEIGH_VECTOR_PARAMETERS(side)                                                         \
    side##buf, cartneigh_count_array_t side##counts, cartneigh_count_array_t side##displacements, \
        ompi_datatype_t *side##type
#define CARTNEIGH_VECTOR_NAMES(side) side##buf, side##counts, side##displacements, side##type
#define CARTNEIGH_VECTOR_FIELDS(side)                                                \
    .base = side##buf, .counts = side##counts, .displacements = side##displacements, \
    .type = side##type

/* MPI_Neighbor_alltoallw. */
#define CARTNEIGH_TYPED_PARAMETERS(side)                                                     \
    side##buf, cartneigh_count_array_t side##counts, cartneigh_offset_array_t side##offsets, \
        ompi_datatype_t *const *side##types
#define CARTNEIGH_TYPED_NAMES(side) side##buf, side##counts, side##offsets, side##types
#define CARTNEIGH_TYPED_FIELDS(side)           \
    .base = side##buf, .counts = side##counts, \
    .offsets = cartneigh_offset_array_get_elements(side##offsets), .types = side##types

/* MPI_Alltoallw. */
#define CARTNEIGH_TYPED_VECTOR_PARAMETERS(side)                                                   \
    side##buf, cartneigh_count_array_t side##counts, cartneigh_count_array_t side##displacements, \
        ompi_datatype_t *const *side##types
#define CARTNEIGH_TYPED_VECTOR_NAMES(side) side##buf, side##counts, side##displacements, side##types
#define CARTNEIGH_TYPED_VECTOR_FIELDS(side)                                          \
    .base = side##buf, .counts = side##counts, .displacements = side##displacements, \
    .types = side##types

#endif

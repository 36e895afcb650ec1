/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The benchmark of Niethammer and Rabenseifner, "An MPI interface for application and hardware
 * aware Cartesian topology optimization", section 7. It measures how the process grid affects the
 * point-to-point halo exchange of a periodic mesh of floats with aspect ratio 1:2:4.
 */

#ifndef BENCH_MESH_H
#define BENCH_MESH_H

#include "timing.h"

/**
 * Check and time the halo exchange. Collective over MPI_COMM_WORLD.
 * @param op OP_DIMS_CREATE, OP_EQUAL_WEIGHTS or OP_MESH_WEIGHTS: how the grid is created.
 * @param size The number of cells in the shortest dimension of the mesh.
 * @return The result, whose status reports a mismatch or a skipped case.
 */
struct bench_result bench_run_mesh(const struct bench_options *options, enum bench_op op, int size);

#endif

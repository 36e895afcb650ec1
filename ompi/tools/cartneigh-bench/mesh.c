/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "mesh.h"

#include "exchange.h"
#include "extension.h"
#include "util.h"

#include <string.h>

#define DIMS 3

enum { LOWER_SIDE, UPPER_SIDE, SIDE_COUNT };

static const int aspect_ratio[DIMS] = {1, 2, 4};

/* This rank's subdomain. Only its faces are stored, ordered by dimension and then side. */
struct mesh {
    MPI_Comm grid;
    int cells[DIMS], first[DIMS], length[DIMS];
    int neighbors[DIMS][SIDE_COUNT], face_cells[DIMS];
    size_t float_count;
    float *send, *receive;
    int iteration;
};

static MPI_Comm create_grid(enum bench_op op)
{
    const int periods[DIMS] = {1, 1, 1};
    int comm_size, dims[DIMS] = {};
    double weights[DIMS];
    MPI_Comm grid;

    if (OP_DIMS_CREATE == op) {
        MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
        MPI_Dims_create(comm_size, DIMS, dims);
        MPI_Cart_create(MPI_COMM_WORLD, DIMS, dims, periods, 1, &grid);
        return grid;
    }
    for (int d = 0; d < DIMS; d++) {
        weights[d] = 1.0 / aspect_ratio[d];
    }
    return bench_create_weighted_grid(DIMS, OP_MESH_WEIGHTS == op ? weights : NULL, periods);
}

static void decompose_mesh(struct mesh *mesh, int size)
{
    int dims[DIMS], periods[DIMS], coords[DIMS];

    MPI_Cart_get(mesh->grid, DIMS, dims, periods, coords);
    for (int d = 0; d < DIMS; d++) {
        int64_t cells = mesh->cells[d] = size * aspect_ratio[d];

        mesh->first[d] = (int) (cells * coords[d] / dims[d]);
        mesh->length[d] = (int) (cells * (coords[d] + 1) / dims[d]) - mesh->first[d];
        MPI_Cart_shift(mesh->grid, d, 1, &mesh->neighbors[d][LOWER_SIDE],
                       &mesh->neighbors[d][UPPER_SIDE]);
    }
    for (int d = 0; d < DIMS; d++) {
        mesh->face_cells[d] = mesh->length[(d + 1) % DIMS] * mesh->length[(d + 2) % DIMS];
        mesh->float_count += (size_t) SIDE_COUNT * mesh->face_cells[d];
    }
}

/* As in the paper, the received buffer is sent next, so that the receiver never has it cached. */
static void swap_buffers(void *state)
{
    struct mesh *mesh = state;
    float *received = mesh->receive;

    mesh->receive = mesh->send;
    mesh->send = received;
}

/* The tag is the sender's side, because both neighbors in a dimension may be the same rank. */
static void exchange_faces(void *state)
{
    struct mesh *mesh = state;
    size_t offset = 0;

    for (int d = 0; d < DIMS; d++) {
        int face_cells = mesh->face_cells[d];
        MPI_Request requests[SIDE_COUNT];
        MPI_Status statuses[SIDE_COUNT];

        for (int side = 0; side < SIDE_COUNT; side++) {
            MPI_Irecv(mesh->receive + offset + (size_t) side * face_cells, face_cells, MPI_FLOAT,
                      mesh->neighbors[d][side], !side, mesh->grid, &requests[side]);
        }
        for (int side = 0; side < SIDE_COUNT; side++, offset += face_cells) {
            MPI_Send(mesh->send + offset, face_cells, MPI_FLOAT, mesh->neighbors[d][side], side,
                     mesh->grid);
        }
        MPI_Waitall(SIDE_COUNT, requests, statuses);
    }
}

/*
 * Return the value of the float at index: the face cell if depth is 0, the ghost cell if it is 1.
 */
static float get_cell_value(const struct mesh *mesh, size_t index, int depth)
{
    uint64_t key = mesh->iteration;
    int d = 0, cell[DIMS];

    for (; d < DIMS - 1 && index >= (size_t) SIDE_COUNT * mesh->face_cells[d]; d++) {
        index -= (size_t) SIDE_COUNT * mesh->face_cells[d];
    }
    for (int k = 1; k < DIMS; k++) {
        int face_dim = (d + k) % DIMS;

        cell[face_dim] = (int) (index % mesh->length[face_dim]);
        index /= mesh->length[face_dim];
    }
    cell[d] = LOWER_SIDE == index ? -depth : mesh->length[d] - 1 + depth;
    for (int k = 0; k < DIMS; k++) {
        key = bench_hash(key, (mesh->first[k] + cell[k] + mesh->cells[k]) % mesh->cells[k]);
    }
    return (float) (key >> 40);
}

static bool exchange_and_check(void *state)
{
    struct mesh *mesh = state;

    mesh->iteration++;
    memset(mesh->receive, BENCH_POISON, mesh->float_count * sizeof(float));
    for (size_t index = 0; index < mesh->float_count; index++) {
        mesh->send[index] = get_cell_value(mesh, index, 0);
    }
    exchange_faces(mesh);
    for (size_t index = 0; index < mesh->float_count; index++) {
        if (mesh->receive[index] != get_cell_value(mesh, index, 1)) {
            return false;
        }
    }
    return true;
}

struct bench_result bench_run_mesh(const struct bench_options *options, enum bench_op op, int size)
{
    struct mesh mesh = {.grid = create_grid(op)};
    struct bench_workload workload = {
        .state = &mesh,
        .prepare = swap_buffers,
        .step = exchange_faces,
        .checked_step = exchange_and_check,
    };
    struct bench_result result = {.status = STATUS_TOO_LARGE};

    if (MPI_COMM_NULL == mesh.grid) {
        return (struct bench_result) {.status = STATUS_UNSUPPORTED};
    }
    decompose_mesh(&mesh, size);
    if (!bench_allreduce_or(2 * mesh.float_count * sizeof(float) > (size_t) options->max_memory)) {
        mesh.send = bench_allocate_buffer(options->allocator, mesh.float_count * sizeof(float));
        mesh.receive = bench_allocate_buffer(options->allocator, mesh.float_count * sizeof(float));
        result = bench_measure_workload(&workload, options);
        bench_free_buffer(options->allocator, mesh.send);
        bench_free_buffer(options->allocator, mesh.receive);
    }
    MPI_Comm_free(&mesh.grid);
    return result;
}

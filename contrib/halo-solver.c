/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 *
 * The heat equation on a periodic 3D grid, by explicit steps of a 27-point stencil. Every step
 * exchanges faces, edges and corners with 26 neighbors. The subdomains are small, as at the limit
 * of strong scaling. The program uses only standard MPI.
 *
 * Usage: halo-solver CELLS STEPS, with CELLS the edge length of each rank's cube.
 */

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIMS = 3, NEIGHBORS = 26, MAX_CELLS = 512, MAX_STEPS = 1000000000 };

typedef struct {
    MPI_Comm graph;
    int counts[NEIGHBORS];
    int displacements[NEIGHBORS];
    int cell_count;
    int *send_cells; /* the field index of each buffer element */
    int *recv_cells;
    double *send_buffer;
    double *recv_buffer;
    double seconds; /* spent in MPI */
} halo_t;

static void *allocate_or_abort(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (NULL == memory) {
        fprintf(stderr, "halo-solver: out of memory\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
    return memory;
}

/* A field is a cube of n^3 cells, indexed from 1, surrounded by one layer of ghost cells. */
static int get_cell_index(int n, int x, int y, int z)
{
    return (x * (n + 2) + y) * (n + 2) + z;
}

static void get_neighbor_offset(int neighbor, int offset[DIMS])
{
    int point = neighbor < NEIGHBORS / 2 ? neighbor : neighbor + 1;

    offset[0] = point / 9 - 1;
    offset[1] = point / 3 % 3 - 1;
    offset[2] = point % 3 - 1;
}

static int get_shifted_rank(int rank, const int dims[DIMS], const int offset[DIMS], int sign)
{
    int shifted = 0, stride = 1;

    for (int d = DIMS - 1; d >= 0; d--) {
        int coordinate = rank / stride % dims[d];

        shifted += (coordinate + sign * offset[d] + dims[d]) % dims[d] * stride;
        stride *= dims[d];
    }
    return shifted;
}

/* Send the boundary cells in direction +offset; receive the ghost cells in direction -offset. */
static void add_block(halo_t *halo, int n, int neighbor, const int offset[DIMS])
{
    int first[DIMS], last[DIMS];
    int shift = n * get_cell_index(n, offset[0], offset[1], offset[2]);

    for (int d = 0; d < DIMS; d++) {
        first[d] = offset[d] > 0 ? n : 1;
        last[d] = offset[d] < 0 ? 1 : n;
    }
    halo->displacements[neighbor] = halo->cell_count;
    for (int x = first[0]; x <= last[0]; x++) {
        for (int y = first[1]; y <= last[1]; y++) {
            for (int z = first[2]; z <= last[2]; z++) {
                halo->send_cells[halo->cell_count] = get_cell_index(n, x, y, z);
                halo->recv_cells[halo->cell_count] = get_cell_index(n, x, y, z) - shift;
                halo->cell_count++;
            }
        }
    }
    halo->counts[neighbor] = halo->cell_count - halo->displacements[neighbor];
}

static void halo_create(halo_t *halo, int n, int rank, int size)
{
    int dims[DIMS] = {}, sources[NEIGHBORS], destinations[NEIGHBORS];
    size_t ghost_count = (size_t) (n + 2) * (n + 2) * (n + 2) - (size_t) n * n * n;

    *halo = (halo_t) {.send_cells = allocate_or_abort(ghost_count, sizeof(int)),
                      .recv_cells = allocate_or_abort(ghost_count, sizeof(int)),
                      .send_buffer = allocate_or_abort(ghost_count, sizeof(double)),
                      .recv_buffer = allocate_or_abort(ghost_count, sizeof(double))};
    MPI_Dims_create(size, DIMS, dims);
    for (int i = 0; i < NEIGHBORS; i++) {
        int offset[DIMS];

        get_neighbor_offset(i, offset);
        sources[i] = get_shifted_rank(rank, dims, offset, -1);
        destinations[i] = get_shifted_rank(rank, dims, offset, 1);
        add_block(halo, n, i, offset);
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, NEIGHBORS, sources, halo->counts, NEIGHBORS,
                                   destinations, halo->counts, MPI_INFO_NULL, 0, &halo->graph);
}

static void halo_free(halo_t *halo)
{
    MPI_Comm_free(&halo->graph);
    free(halo->send_cells);
    free(halo->recv_cells);
    free(halo->send_buffer);
    free(halo->recv_buffer);
}

static void halo_exchange(halo_t *halo, double *field)
{
    double start;

    for (int i = 0; i < halo->cell_count; i++) {
        halo->send_buffer[i] = field[halo->send_cells[i]];
    }
    start = MPI_Wtime();
    MPI_Neighbor_alltoallv(halo->send_buffer, halo->counts, halo->displacements, MPI_DOUBLE,
                           halo->recv_buffer, halo->counts, halo->displacements, MPI_DOUBLE,
                           halo->graph);
    halo->seconds += MPI_Wtime() - start;
    for (int i = 0; i < halo->cell_count; i++) {
        field[halo->recv_cells[i]] = halo->recv_buffer[i];
    }
}

/* The weights 1-2-1 along each axis, which conserve the total heat. */
static void apply_stencil(int n, const double *restrict field, double *restrict next)
{
    const int row = n + 2, plane = row * row;

    for (int x = 1; x <= n; x++) {
        for (int y = 1; y <= n; y++) {
            double lines[MAX_CELLS + 2];
            const double *c = field + get_cell_index(n, x, y, 0);
            double *out = next + get_cell_index(n, x, y, 0);

            for (int z = 0; z < row; z++) {
                lines[z] = 4 * c[z] + 2 * (c[z - row] + c[z + row] + c[z - plane] + c[z + plane])
                           + c[z - plane - row] + c[z - plane + row] + c[z + plane - row]
                           + c[z + plane + row];
            }
            for (int z = 1; z <= n; z++) {
                out[z] = (lines[z - 1] + 2 * lines[z] + lines[z + 1]) / 64;
            }
        }
    }
}

/* A moving heat source changes the field in every step, so halo errors alter the checksum. */
static void add_heat(int n, double *field, int rank, int step)
{
    int source_index = (int) (((int64_t) step * 7919 + rank) % ((int64_t) n * n * n));

    field[get_cell_index(n, source_index / (n * n) + 1, source_index / n % n + 1,
                         source_index % n + 1)] += 1 + rank;
}

/* Hash every bit of the field. The result does not depend on the reduction order. */
static uint64_t compute_checksum(const double *field, size_t cells, int rank)
{
    uint64_t hash = (uint64_t) rank, sum = 0;

    for (size_t i = 0; i < cells; i++) {
        uint64_t bits;

        memcpy(&bits, &field[i], sizeof(bits));
        hash = (hash ^ bits) * UINT64_C(0x100000001b3);
        hash ^= hash >> 32;
    }
    MPI_Reduce(&hash, &sum, 1, MPI_UINT64_T, MPI_BXOR, 0, MPI_COMM_WORLD);
    return sum;
}

static void run_solver(int n, int steps, int rank, int size)
{
    size_t cells = (size_t) (n + 2) * (n + 2) * (n + 2);
    double *field = allocate_or_abort(cells, sizeof(double)),
           *next = allocate_or_abort(cells, sizeof(double));
    double start, seconds[2], max_seconds[2];
    uint64_t checksum;
    halo_t halo;

    MPI_Barrier(MPI_COMM_WORLD);
    start = MPI_Wtime();
    halo_create(&halo, n, rank, size);
    for (int step = 0; step < steps; step++) {
        double *previous = field;

        add_heat(n, field, rank, step);
        halo_exchange(&halo, field);
        apply_stencil(n, field, next);
        field = next;
        next = previous;
    }
    seconds[0] = MPI_Wtime() - start;
    seconds[1] = halo.seconds;

    MPI_Reduce(seconds, max_seconds, 2, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    checksum = compute_checksum(field, cells, rank);
    if (0 == rank) {
        printf("checksum %016" PRIx64 " total %.6f exchange %.6f\n", checksum, max_seconds[0],
               max_seconds[1]);
    }
    halo_free(&halo);
    free(field);
    free(next);
}

/* Returns 0 unless text is a number from 1 to limit. */
static int parse_count(const char *text, int limit)
{
    char *end;
    long value = strtol(text, &end, 10);

    return '\0' == *end && value > 0 && value <= limit ? (int) value : 0;
}

int main(int argc, char **argv)
{
    int rank, size, n = 0, steps = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (3 == argc) {
        n = parse_count(argv[1], MAX_CELLS);
        steps = parse_count(argv[2], MAX_STEPS);
    }
    if (n > 0 && steps > 0) {
        run_solver(n, steps, rank, size);
    } else if (0 == rank) {
        fprintf(stderr, "Usage: halo-solver CELLS STEPS, with 1 to %d cells and 1 to %d steps\n",
                MAX_CELLS, MAX_STEPS);
    }
    MPI_Finalize();
    return n > 0 && steps > 0 ? 0 : 2;
}

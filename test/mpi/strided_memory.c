/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * An allgather of strided doubles and a reduce_scatter of MPI_DOUBLE_INT, which has the same
 * stride, must add at most half a block of peak RSS. A user operation would need whole blocks, as
 * on stock.
 */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { COUNT = 4 << 20, BLOCK_KIB = COUNT / 1024 * sizeof(double) };

static long get_peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(void)
{
    int rank, comm_size;
    long error_count = 0;
    MPI_Datatype strided_type;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &strided_type);
    MPI_Type_commit(&strided_type);

    const long span = 2L * COUNT;
    double *local = malloc((comm_size + 1) * span * sizeof(double)), *gathered = local + span;
    for (long i = 0; i < (comm_size + 1) * span; i++) {
        local[i] = i < span && 0 == i % 2 ? (double) (rank * span + i) : -1;
    }
    const long before = get_peak_kib();
    MPI_Allgather(local, COUNT, strided_type, gathered, COUNT, strided_type, MPI_COMM_WORLD);
    for (long i = 0; i < comm_size * span; i += 2) {
        gathered[i] += rank;
    }
    MPI_Reduce_scatter_block(gathered, local, COUNT, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    const long growth = get_peak_kib() - before;
    for (long i = 0; i < span; i++) {
        error_count += local[i] != (0 == i % 2 ? (double) (rank * span + i + comm_size - 1) : -1);
    }
    fprintf(stderr, "rank %d: %ld incorrect elements, peak RSS grew by %ld KiB\n", rank,
            error_count, growth);
    free(local);
    MPI_Finalize();
    return error_count > 0 || growth > BLOCK_KIB / 2;
}

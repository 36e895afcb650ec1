/*
 * Times collectives with buffers on an NVIDIA GPU, which all ranks share. cuda.c checks results.
 *
 *     mpicc -O2 cuda_timing.c -o cuda_timing -ldl
 *     mpirun -n 4 cuda_timing
 *
 * Prints "OPERATION BYTES MICROSECONDS": the median, over calls that each follow a barrier, of the
 * slowest rank's time. BYTES is the size of the vector, or of one block.
 */
#include <mpi.h>
#include <string.h>

#include "cuda_driver.h"

enum { DEGREE = 26, WARMUP_COUNT = 40, CALL_COUNT = 41, LARGE_CALL_COUNT = 9 };
enum { MAX_BYTES = 16 << 20, MAX_NEIGHBOR_BYTES = 1 << 20, MIN_LARGE_BYTES = 1 << 20 };

enum operation { BCAST, ALLGATHER, ALLREDUCE, NEIGHBOR, NEIGHBOR_ON_HOST, OPERATION_COUNT };

static const char *const operation_names[OPERATION_COUNT]
    = {"bcast", "allgather", "allreduce", "neighbor_alltoall", "neighbor_alltoall_on_host"};
static const int sizes[]
    = {8, 1 << 10, 16 << 10, 48 << 10, 64 << 10, 256 << 10, 1 << 20, MAX_BYTES};

static int rank, rank_count;
static char *device_buffers[2], *host_buffers[2];

/* A periodic 27-point stencil, which has duplicate and self edges on few ranks. */
static MPI_Comm create_stencil(void)
{
    int dims[3] = {}, sources[DEGREE] = {}, destinations[DEGREE] = {}, weights[DEGREE] = {};
    MPI_Comm graph;
    MPI_Dims_create(rank_count, 3, dims);
    for (int i = 0; i < DEGREE; i++) {
        for (int d = 0, stride = 1, digits = i + (i >= DEGREE / 2); d < 3;
             stride *= dims[d++], digits /= 3) {
            const int coordinate = rank / stride % dims[d] + dims[d], step = digits % 3 - 1;
            destinations[i] += (coordinate + step) % dims[d] * stride;
            sources[i] += (coordinate - step) % dims[d] * stride;
        }
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, DEGREE, sources, weights, DEGREE, destinations,
                                   weights, MPI_INFO_NULL, 0, &graph);
    return graph;
}

static void invoke_operation(enum operation operation, int count, MPI_Comm comm)
{
    char **buffers = NEIGHBOR_ON_HOST == operation ? host_buffers : device_buffers;
    if (BCAST == operation) {
        MPI_Bcast(buffers[0], count, MPI_FLOAT, 0, comm);
    } else if (ALLGATHER == operation) {
        MPI_Allgather(buffers[0], count, MPI_FLOAT, buffers[1], count, MPI_FLOAT, comm);
    } else if (ALLREDUCE == operation) {
        MPI_Allreduce(buffers[0], buffers[1], count, MPI_FLOAT, MPI_SUM, comm);
    } else {
        MPI_Neighbor_alltoall(buffers[0], count, MPI_FLOAT, buffers[1], count, MPI_FLOAT, comm);
    }
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *) a > *(const double *) b)
           - (*(const double *) a < *(const double *) b);
}

static double measure_seconds(enum operation operation, int bytes)
{
    const int call_count = bytes < MIN_LARGE_BYTES ? CALL_COUNT : LARGE_CALL_COUNT;
    double times[CALL_COUNT];
    MPI_Comm comm = create_stencil();
    for (int i = bytes < MIN_LARGE_BYTES ? -WARMUP_COUNT : -LARGE_CALL_COUNT; i < call_count; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        invoke_operation(operation, bytes / (int) sizeof(float), comm);
        times[i < 0 ? 0 : i] = MPI_Wtime() - start;
    }
    MPI_Comm_free(&comm);
    MPI_Allreduce(MPI_IN_PLACE, times, call_count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(times, call_count, sizeof(double), compare_times);
    return times[call_count / 2];
}

int main(int argc, char **argv)
{
    open_driver();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    const size_t host_bytes = (size_t) DEGREE * MAX_NEIGHBOR_BYTES;
    const size_t device_bytes = (size_t) rank_count * MAX_BYTES + host_bytes;
    for (int i = 0; i < 2; i++) {
        device_buffers[i] = allocate_device_memory(device_bytes);
        CUDA("cuMemsetD8_v2", (void *, unsigned char, size_t), device_buffers[i], 0, device_bytes);
        REQUIRE(NULL != (host_buffers[i] = malloc(host_bytes)));
        memset(host_buffers[i], 1, host_bytes);
    }
    CUDA("cuStreamSynchronize", (void *), NULL);
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
        const int max_bytes = operation < NEIGHBOR ? MAX_BYTES : MAX_NEIGHBOR_BYTES;
        for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes) && sizes[i] <= max_bytes; i++) {
            const double seconds = measure_seconds(operation, sizes[i]);
            if (0 == rank) {
                printf("%s %d %.2f\n", operation_names[operation], sizes[i], 1e6 * seconds);
                fflush(stdout);
            }
        }
    }
    MPI_Finalize();
    return 0;
}

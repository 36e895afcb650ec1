/*
 * An LD_PRELOAD library that replaces the buffer arguments of collectives by addresses on the GPU
 * of device.h. DEVICE_BUFFERS lists one mode per rank: both, send, receive, neither or changing.
 */
#define _GNU_SOURCE
#include "../mpi/driver/random.h"
#include "device.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* Open MPI's datatype engine cannot access device memory relative to MPI_BOTTOM. */
static void *map_buffer(const void *buffer, const char *side)
{
    static uint64_t rng;
    const char *mode = getenv("DEVICE_BUFFERS");
    int rank;
    if (NULL == mode) {
        abort();
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < rank; ++i) {
        mode = strchr(mode, ',') + 1;
    }
    rng += rank;
    const bool is_on_device = 'b' == *mode || *side == *mode || ('c' == *mode && below(&rng, 2));
    return is_on_device && MPI_BOTTOM != buffer && MPI_IN_PLACE != buffer
               ? (void *) ((uintptr_t) buffer | DEVICE_BIT)
               : (void *) buffer;
}

#define UNPARENTHESIZE(...) __VA_ARGS__
#define WRAP_FUNCTION(name, parameters, arguments)                    \
    int name parameters                                               \
    {                                                                 \
        return ((typeof(&(name))) dlsym(RTLD_NEXT, #name)) arguments; \
    }
#define WRAP_ALL_FORMS(blocking, nonblocking, parameters, ...)                                    \
    WRAP_FUNCTION(blocking, (UNPARENTHESIZE parameters, MPI_Comm comm), (__VA_ARGS__, comm))      \
    WRAP_FUNCTION(nonblocking, (UNPARENTHESIZE parameters, MPI_Comm comm, MPI_Request * request), \
                  (__VA_ARGS__, comm, request))                                                   \
    WRAP_FUNCTION(                                                                                \
        blocking##_init,                                                                          \
        (UNPARENTHESIZE parameters, MPI_Comm comm, MPI_Info info, MPI_Request * request),         \
        (__VA_ARGS__, comm, info, request))

/* The buffer signatures, as parameter lists and as argument lists. */
#define UNIFORM(x) void *x, int x##_count, MPI_Datatype x##_type
#define VECTOR(x) void *x, const int *x##_count, const int *x##_displs, MPI_Datatype x##_type
#define TYPED(x) \
    void *x, const int *x##_count, const MPI_Aint *x##_displs, const MPI_Datatype *x##_type
#define INT_TYPED(x) \
    void *x, const int *x##_count, const int *x##_displs, const MPI_Datatype *x##_type
#define PASS_UNIFORM(x) map_buffer(x, #x), x##_count, x##_type
#define PASS_VECTOR(x) map_buffer(x, #x), x##_count, x##_displs, x##_type
#define PASS_TYPED(x) PASS_VECTOR(x)
#define PASS_INT_TYPED(x) PASS_VECTOR(x)

#define WRAP_EXCHANGE(blocking, nonblocking, send_signature, receive_signature) \
    WRAP_ALL_FORMS(blocking, nonblocking,                                       \
                   (const send_signature(send), receive_signature(receive)),    \
                   PASS_##send_signature(send), PASS_##receive_signature(receive))
#define WRAP_ROOTED(blocking, nonblocking, send_signature, receive_signature)          \
    WRAP_ALL_FORMS(blocking, nonblocking,                                              \
                   (const send_signature(send), receive_signature(receive), int root), \
                   PASS_##send_signature(send), PASS_##receive_signature(receive), root)
#define WRAP_NEIGHBOR_REDUCTION(blocking, nonblocking, send_signature)        \
    WRAP_ALL_FORMS(blocking, nonblocking,                                     \
                   (const send_signature(send), UNIFORM(receive), MPI_Op op), \
                   PASS_##send_signature(send), PASS_UNIFORM(receive), op)
#define WRAP_REDUCTION(blocking, nonblocking, count_type)                                  \
    WRAP_ALL_FORMS(                                                                        \
        blocking, nonblocking,                                                             \
        (const void *send, void *receive, count_type count, MPI_Datatype type, MPI_Op op), \
        map_buffer(send, "send"), map_buffer(receive, "receive"), count, type, op)

WRAP_EXCHANGE(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, UNIFORM, UNIFORM)
WRAP_EXCHANGE(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, UNIFORM, VECTOR)
WRAP_EXCHANGE(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, UNIFORM, UNIFORM)
WRAP_EXCHANGE(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, VECTOR, VECTOR)
WRAP_EXCHANGE(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, TYPED, TYPED)
WRAP_EXCHANGE(MPIX_Neighbor_allgatherw, MPIX_Ineighbor_allgatherw, UNIFORM, TYPED)
WRAP_NEIGHBOR_REDUCTION(MPIX_Neighbor_reduce, MPIX_Ineighbor_reduce, UNIFORM)
WRAP_NEIGHBOR_REDUCTION(MPIX_Neighbor_reducev, MPIX_Ineighbor_reducev, VECTOR)
WRAP_EXCHANGE(MPI_Allgather, MPI_Iallgather, UNIFORM, UNIFORM)
WRAP_EXCHANGE(MPI_Allgatherv, MPI_Iallgatherv, UNIFORM, VECTOR)
WRAP_EXCHANGE(MPI_Alltoall, MPI_Ialltoall, UNIFORM, UNIFORM)
WRAP_EXCHANGE(MPI_Alltoallv, MPI_Ialltoallv, VECTOR, VECTOR)
WRAP_EXCHANGE(MPI_Alltoallw, MPI_Ialltoallw, INT_TYPED, INT_TYPED)
WRAP_ROOTED(MPI_Gather, MPI_Igather, UNIFORM, UNIFORM)
WRAP_ROOTED(MPI_Gatherv, MPI_Igatherv, UNIFORM, VECTOR)
WRAP_ROOTED(MPI_Scatter, MPI_Iscatter, UNIFORM, UNIFORM)
WRAP_ROOTED(MPI_Scatterv, MPI_Iscatterv, VECTOR, UNIFORM)
WRAP_REDUCTION(MPI_Allreduce, MPI_Iallreduce, int)
WRAP_REDUCTION(MPI_Reduce_scatter, MPI_Ireduce_scatter, const int *)
WRAP_REDUCTION(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, int)
WRAP_ALL_FORMS(MPI_Reduce, MPI_Ireduce, (const void *send, UNIFORM(receive), MPI_Op op, int root),
               map_buffer(send, "send"), PASS_UNIFORM(receive), op, root)
WRAP_ALL_FORMS(MPI_Bcast, MPI_Ibcast, (UNIFORM(receive), int root), PASS_UNIFORM(receive), root)

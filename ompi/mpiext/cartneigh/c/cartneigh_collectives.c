/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Neighbor allgatherw, reduce and reducev in all forms, on the standard collectives' executor. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_module.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_coll.h"
#include "ompi/mpi/c/bindings.h"
#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"
#include "ompi/op/op.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

#include <limits.h>

typedef enum { ALLGATHERW, REDUCE, REDUCEV } operation_t;

static int check_block(ompi_datatype_t *type, cartneigh_count_t count)
{
    int rc = MPI_SUCCESS;
    OMPI_CHECK_DATATYPE_FOR_SEND(rc, type, count);
    return rc;
}

/** `array_count` is the number of array arguments: 0, 2 (v variant) or 3 (w variant). */
static int check_buffer_args(const cartneigh_neighbor_arguments_t *args, int degree,
                             int array_count)
{
    const bool has_arrays
        = 0 == array_count || 0 == degree
          || (cartneigh_count_array_exists(args->counts)
              && (2 == array_count ? cartneigh_count_array_exists(args->displacements)
                                   : NULL != args->offsets && NULL != args->types));
    int rc = MPI_IN_PLACE == args->base ? MPI_ERR_BUFFER
             : !has_arrays              ? MPI_ERR_ARG
             : array_count < 3          ? check_block(args->type, args->count)
                                        : MPI_SUCCESS;
    for (int i = 0; MPI_SUCCESS == rc && array_count > 0 && i < degree; i++) {
        rc = check_block(3 == array_count ? args->types[i] : args->type,
                         cartneigh_count_array_get(args->counts, i));
    }
    return rc;
}

static int check_reduction(const cartneigh_neighbor_arguments_t *receive, const char *name)
{
    char *message = NULL;
    if (NULL == receive->op || MPI_OP_NULL == receive->op || MPI_REPLACE == receive->op
        || MPI_NO_OP == receive->op
        || !ompi_op_is_valid(receive->op, receive->type, &message, name)) {
        free(message);
        return MPI_ERR_OP;
    }
    return (size_t) receive->count * cartneigh_datatype_get_size(receive->type) > INT_MAX
               ? MPI_ERR_COUNT
               : MPI_SUCCESS;
}

static int check_arguments(operation_t operation, const cartneigh_adjacency_t *edges,
                           const cartneigh_neighbor_arguments_t *send,
                           const cartneigh_neighbor_arguments_t *receive, const char *name)
{
    int rc = check_buffer_args(send, edges->out.degree, REDUCEV == operation ? 2 : 0);
    if (MPI_SUCCESS == rc) {
        rc = check_buffer_args(receive, edges->in.degree, ALLGATHERW == operation ? 3 : 0);
    }
    return MPI_SUCCESS == rc && ALLGATHERW != operation ? check_reduction(receive, name) : rc;
}

static int run_collective(operation_t operation, const cartneigh_neighbor_arguments_t *send,
                          const cartneigh_neighbor_arguments_t *receive, MPI_Comm comm,
                          cartneigh_call_mode_t call_mode, MPI_Info info, MPI_Request *request,
                          const char *name)
{
    const cartneigh_neighbor_kind_t kind
        = REDUCEV == operation ? CARTNEIGH_NEIGHBOR_ALLTOALL : CARTNEIGH_NEIGHBOR_ALLGATHER;
    cartneigh_neighborhood_t *neighborhood = NULL;
    int rc = !mpix_cartneigh_begin_call(comm, name)               ? MPI_ERR_COMM
             : NULL == cartneigh_comm_get_topology(comm)          ? MPI_ERR_TOPOLOGY
             : CARTNEIGH_BLOCKING != call_mode && NULL == request ? MPI_ERR_ARG
             : NULL == info || ompi_info_is_freed(info)
                 ? MPI_ERR_INFO
                 : cartneigh_comm_get_neighborhood(comm, &neighborhood);
    if (OMPI_SUCCESS == rc) {
        rc = check_arguments(operation, &neighborhood->adjacency, send, receive, name);
    }
    if (OMPI_SUCCESS == rc && CARTNEIGH_BLOCKING == call_mode) {
        rc = cartneigh_neighbor_run_blocking(neighborhood, kind, send, receive);
    } else if (OMPI_SUCCESS == rc && CARTNEIGH_NONBLOCKING == call_mode) {
        rc = cartneigh_neighbor_start_nonblocking(neighborhood, kind, send, receive, request);
    } else if (OMPI_SUCCESS == rc) {
        rc = cartneigh_neighbor_create_persistent(neighborhood, kind, send, receive, &info->super,
                                                  request);
    }
    return mpix_cartneigh_end_call(comm, rc, name);
}

#define LIST(...) __VA_ARGS__
#define INT_ARRAY(elements) cartneigh_count_array_make(elements, sizeof(int))
#define BUFFER_ARGS(description) &(const cartneigh_neighbor_arguments_t) {LIST description}

#define DEFINE_FORMS(name, operation, PARAMETERS, SEND, RECEIVE)                        \
    int MPIX_Neighbor_##name(LIST PARAMETERS, MPI_Comm comm)                            \
    {                                                                                   \
        return run_collective(operation, BUFFER_ARGS(SEND), BUFFER_ARGS(RECEIVE), comm, \
                              CARTNEIGH_BLOCKING, MPI_INFO_NULL, NULL, __func__);       \
    }                                                                                   \
    int MPIX_Ineighbor_##name(LIST PARAMETERS, MPI_Comm comm, MPI_Request *request)     \
    {                                                                                   \
        return run_collective(operation, BUFFER_ARGS(SEND), BUFFER_ARGS(RECEIVE), comm, \
                              CARTNEIGH_NONBLOCKING, MPI_INFO_NULL, request, __func__); \
    }                                                                                   \
    int MPIX_Neighbor_##name##_init(LIST PARAMETERS, MPI_Comm comm, MPI_Info info,      \
                                    MPI_Request *request)                               \
    {                                                                                   \
        return run_collective(operation, BUFFER_ARGS(SEND), BUFFER_ARGS(RECEIVE), comm, \
                              CARTNEIGH_PERSISTENT, info, request, __func__);           \
    }

/* clang-format off */
DEFINE_FORMS(allgatherw, ALLGATHERW,
             (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
              const int recvcounts[], const MPI_Aint displs[], const MPI_Datatype recvtypes[]),
             (.base = sendbuf, .count = sendcount, .type = sendtype),
             (.base = recvbuf, .counts = INT_ARRAY(recvcounts), .offsets = displs,
              .types = recvtypes))
DEFINE_FORMS(reduce, REDUCE,
             (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
              int recvcount, MPI_Datatype recvtype, MPI_Op op),
             (.base = sendbuf, .count = sendcount, .type = sendtype),
             (.base = recvbuf, .count = recvcount, .type = recvtype, .op = op))
DEFINE_FORMS(reducev, REDUCEV,
             (const void *sendbuf, const int sendcounts[], const int displs[],
              MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
              MPI_Op op),
             (.base = sendbuf, .counts = INT_ARRAY(sendcounts), .displacements = INT_ARRAY(displs),
              .type = sendtype),
             (.base = recvbuf, .count = recvcount, .type = recvtype, .op = op))
/* clang-format on */

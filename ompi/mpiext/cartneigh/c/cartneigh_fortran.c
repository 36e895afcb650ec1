/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * The C functions to which the mpi_f08_ext interfaces bind. An mpi_f08 handle is one integer, a
 * LOGICAL is true if nonzero, and an absent ierror is NULL.
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/mapping/cartneigh_hw_coords.h"
#include "ompi/mca/topo/base/base.h"
#include "ompi/mpi/fortran/base/constants.h"
#include "ompi/mpiext/cartneigh/c/cartneigh_checks.h"

#if OMPI_BUILD_FORTRAN_BINDINGS && OMPI_SIZEOF_FORTRAN_INTEGER == SIZEOF_INT \
    && OMPI_SIZEOF_FORTRAN_LOGICAL == SIZEOF_INT

#    define BINDING(name, ...)                                         \
        OMPI_DECLSPEC void ompix_##name##_f(__VA_ARGS__, int *ierror); \
        void ompix_##name##_f(__VA_ARGS__, int *ierror)

static void set_ierror(int *ierror, int rc)
{
    if (NULL != ierror) {
        *ierror = rc;
    }
}

/** The common block of MPIX_WEIGHTS_EQUAL, with the alignment that Fortran compilers use. */
alignas(64) OMPI_DECLSPEC double ompix_fortran_weights_equal;

static const double *convert_weights(const double *weights)
{
    return &ompix_fortran_weights_equal == weights ? MPIX_WEIGHTS_EQUAL : weights;
}

static void *convert_buffer(void *buffer)
{
    return OMPI_F2C_BOTTOM(OMPI_F2C_IN_PLACE(buffer));
}

BINDING(dims_create_weighted, const int *nnodes, const int *ndims, const double *weights,
        const int *info, int *dims)
{
    set_ierror(ierror, MPIX_Dims_create_weighted(*nnodes, *ndims, convert_weights(weights),
                                                 PMPI_Info_f2c(*info), dims));
}

BINDING(cart_create_weighted, const int *comm, const int *ndims, const double *weights,
        const int *periods, const int *info, int *dims, int *cart)
{
    MPI_Comm c_handle = MPI_COMM_NULL;
    set_ierror(ierror,
               MPIX_Cart_create_weighted(PMPI_Comm_f2c(*comm), *ndims, convert_weights(weights),
                                         periods, PMPI_Info_f2c(*info), dims, &c_handle));
    *cart = PMPI_Comm_c2f(c_handle);
}

BINDING(cart_create_weighted_from_comms, const int *comm, const int *nlevels,
        const int *level_comms, const int *ndims, const double *weights, const int *periods,
        int *dims, int *cart)
{
    MPI_Comm c_handle = MPI_COMM_NULL, levels[CARTNEIGH_MAX_HW_LEVELS];
    for (int i = 0; i < *nlevels && i < CARTNEIGH_MAX_HW_LEVELS; i++) {
        levels[i] = PMPI_Comm_f2c(level_comms[i]);
    }
    set_ierror(ierror, MPIX_Cart_create_weighted_from_comms(PMPI_Comm_f2c(*comm), *nlevels, levels,
                                                            *ndims, convert_weights(weights),
                                                            periods, dims, &c_handle));
    *cart = PMPI_Comm_c2f(c_handle);
}

BINDING(cart_neighborhood_create, const int *comm, const int *ndims, const int *dims,
        const int *periods, const int *count, const int *offsets, int *weights, const int *info,
        const int *reorder, int *cart)
{
    MPI_Comm c_handle = MPI_COMM_NULL;
    set_ierror(ierror, MPIX_Cart_neighborhood_create(PMPI_Comm_f2c(*comm), *ndims, dims, periods,
                                                     *count, offsets, OMPI_F2C_UNWEIGHTED(weights),
                                                     PMPI_Info_f2c(*info), *reorder, &c_handle));
    *cart = PMPI_Comm_c2f(c_handle);
}

BINDING(cart_relative_rank, const int *comm, const int *relative, int *rank)
{
    set_ierror(ierror, MPIX_Cart_relative_rank(PMPI_Comm_f2c(*comm), relative, rank));
}

BINDING(cart_relative_shift, const int *comm, const int *relative, int *source, int *target)
{
    set_ierror(ierror, MPIX_Cart_relative_shift(PMPI_Comm_f2c(*comm), relative, source, target));
}

BINDING(cart_relative_coord, const int *comm, const int *rank, int *relative)
{
    set_ierror(ierror, MPIX_Cart_relative_coord(PMPI_Comm_f2c(*comm), *rank, relative));
}

BINDING(cart_neighbor_count, const int *comm, int *count)
{
    set_ierror(ierror, MPIX_Cart_neighbor_count(PMPI_Comm_f2c(*comm), count));
}

BINDING(cart_neighbor_get, const int *comm, const int *maxin, int *sources, int *sourceweights,
        const int *maxout, int *targets, int *targetweights)
{
    set_ierror(ierror, MPIX_Cart_neighbor_get(PMPI_Comm_f2c(*comm), *maxin, sources,
                                              OMPI_F2C_UNWEIGHTED(sourceweights), *maxout, targets,
                                              OMPI_F2C_UNWEIGHTED(targetweights)));
}

/**
 * Convert allgatherw's receive types. The caller frees the array. Returns NULL if allocation fails,
 * which the C function then rejects.
 */
static MPI_Datatype *convert_types(const int *handles, MPI_Comm comm)
{
    int sources = 0, targets;
    if (!ompi_comm_invalid(comm) && OMPI_COMM_IS_TOPO(comm)) {
        mca_topo_base_neighbor_count(comm, &sources, &targets);
    }
    MPI_Datatype *types = malloc(((size_t) sources + 1) * sizeof(MPI_Datatype));
    for (int i = 0; NULL != types && i < sources; i++) {
        types[i] = PMPI_Type_f2c(handles[i]);
    }
    return types;
}

#    define LIST(...) __VA_ARGS__

/* The C function copies its array arguments, so `types` is freed immediately. */
#    define CALL(function, TYPES, ...)             \
        MPI_Comm c_comm = PMPI_Comm_f2c(*comm);    \
        MPI_Datatype *types = TYPES;               \
        set_ierror(ierror, function(__VA_ARGS__)); \
        free((void *) types)

#    define BIND_FORMS(name, PARAMETERS, TYPES, ARGUMENTS)                                         \
        BINDING(neighbor_##name, LIST PARAMETERS, const int *comm)                                 \
        {                                                                                          \
            CALL(MPIX_Neighbor_##name, TYPES, LIST ARGUMENTS, c_comm);                             \
        }                                                                                          \
        BINDING(ineighbor_##name, LIST PARAMETERS, const int *comm, int *request)                  \
        {                                                                                          \
            MPI_Request c_handle = MPI_REQUEST_NULL;                                               \
            CALL(MPIX_Ineighbor_##name, TYPES, LIST ARGUMENTS, c_comm, &c_handle);                 \
            *request = PMPI_Request_c2f(c_handle);                                                 \
        }                                                                                          \
        BINDING(neighbor_##name##_init, LIST PARAMETERS, const int *comm, const int *info,         \
                int *request)                                                                      \
        {                                                                                          \
            MPI_Request c_handle = MPI_REQUEST_NULL;                                               \
            CALL(MPIX_Neighbor_##name##_init, TYPES, LIST ARGUMENTS, c_comm, PMPI_Info_f2c(*info), \
                 &c_handle);                                                                       \
            *request = PMPI_Request_c2f(c_handle);                                                 \
        }

/* clang-format off */
BIND_FORMS(allgatherw,
           (void *sendbuf, const int *sendcount, const int *sendtype, void *recvbuf,
            const int *recvcounts, const MPI_Aint *displs, const int *recvtypes),
           convert_types(recvtypes, c_comm),
           (convert_buffer(sendbuf), *sendcount, PMPI_Type_f2c(*sendtype), convert_buffer(recvbuf),
            recvcounts, displs, types))
BIND_FORMS(reduce,
           (void *sendbuf, const int *sendcount, const int *sendtype, void *recvbuf,
            const int *recvcount, const int *recvtype, const int *op),
           NULL,
           (convert_buffer(sendbuf), *sendcount, PMPI_Type_f2c(*sendtype), convert_buffer(recvbuf),
            *recvcount, PMPI_Type_f2c(*recvtype), PMPI_Op_f2c(*op)))
BIND_FORMS(reducev,
           (void *sendbuf, const int *sendcounts, const int *displs, const int *sendtype,
            void *recvbuf, const int *recvcount, const int *recvtype, const int *op),
           NULL,
           (convert_buffer(sendbuf), sendcounts, displs, PMPI_Type_f2c(*sendtype),
            convert_buffer(recvbuf), *recvcount, PMPI_Type_f2c(*recvtype), PMPI_Op_f2c(*op)))
/* clang-format on */

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Included by mpi-ext.h. docs/mpix.md describes each call. */

#ifndef MPIEXT_CARTNEIGH_C_H
#define MPIEXT_CARTNEIGH_C_H

#define MPIX_WEIGHTS_EQUAL ((const double *) 0)

OMPI_DECLSPEC int MPIX_Dims_create_weighted(int nnodes, int ndims, const double *weights,
                                            MPI_Info info, int dims[]);
OMPI_DECLSPEC int MPIX_Cart_create_weighted(MPI_Comm comm_old, int ndims, const double *weights,
                                            const int periods[], MPI_Info info, int dims[],
                                            MPI_Comm *comm_cart);
OMPI_DECLSPEC int MPIX_Cart_create_weighted_from_comms(MPI_Comm comm_old, int nlevels,
                                                       const MPI_Comm level_comms[], int ndims,
                                                       const double *weights, const int periods[],
                                                       int dims[], MPI_Comm *comm_cart);

OMPI_DECLSPEC int MPIX_Cart_neighborhood_create(MPI_Comm comm_old, int ndims, const int dims[],
                                                const int periods[], int count, const int offsets[],
                                                const int *weights, MPI_Info info, int reorder,
                                                MPI_Comm *comm_cart);
OMPI_DECLSPEC int MPIX_Cart_relative_rank(MPI_Comm comm, const int relative[], int *rank);
OMPI_DECLSPEC int MPIX_Cart_relative_shift(MPI_Comm comm, const int relative[], int *source,
                                           int *target);
OMPI_DECLSPEC int MPIX_Cart_relative_coord(MPI_Comm comm, int rank, int relative[]);
OMPI_DECLSPEC int MPIX_Cart_neighbor_count(MPI_Comm comm, int *count);
OMPI_DECLSPEC int MPIX_Cart_neighbor_get(MPI_Comm comm, int maxin, int sources[],
                                         int *sourceweights, int maxout, int targets[],
                                         int *targetweights);

OMPI_DECLSPEC int MPIX_Neighbor_allgatherw(const void *sendbuf, int sendcount,
                                           MPI_Datatype sendtype, void *recvbuf,
                                           const int recvcounts[], const MPI_Aint displs[],
                                           const MPI_Datatype recvtypes[], MPI_Comm comm);
OMPI_DECLSPEC int MPIX_Ineighbor_allgatherw(const void *sendbuf, int sendcount,
                                            MPI_Datatype sendtype, void *recvbuf,
                                            const int recvcounts[], const MPI_Aint displs[],
                                            const MPI_Datatype recvtypes[], MPI_Comm comm,
                                            MPI_Request *request);
OMPI_DECLSPEC int MPIX_Neighbor_allgatherw_init(const void *sendbuf, int sendcount,
                                                MPI_Datatype sendtype, void *recvbuf,
                                                const int recvcounts[], const MPI_Aint displs[],
                                                const MPI_Datatype recvtypes[], MPI_Comm comm,
                                                MPI_Info info, MPI_Request *request);

OMPI_DECLSPEC int MPIX_Neighbor_reduce(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                       void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                       MPI_Op op, MPI_Comm comm);
OMPI_DECLSPEC int MPIX_Ineighbor_reduce(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                        void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                        MPI_Op op, MPI_Comm comm, MPI_Request *request);
OMPI_DECLSPEC int MPIX_Neighbor_reduce_init(const void *sendbuf, int sendcount,
                                            MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                            MPI_Datatype recvtype, MPI_Op op, MPI_Comm comm,
                                            MPI_Info info, MPI_Request *request);

OMPI_DECLSPEC int MPIX_Neighbor_reducev(const void *sendbuf, const int sendcounts[],
                                        const int displs[], MPI_Datatype sendtype, void *recvbuf,
                                        int recvcount, MPI_Datatype recvtype, MPI_Op op,
                                        MPI_Comm comm);
OMPI_DECLSPEC int MPIX_Ineighbor_reducev(const void *sendbuf, const int sendcounts[],
                                         const int displs[], MPI_Datatype sendtype, void *recvbuf,
                                         int recvcount, MPI_Datatype recvtype, MPI_Op op,
                                         MPI_Comm comm, MPI_Request *request);
OMPI_DECLSPEC int MPIX_Neighbor_reducev_init(const void *sendbuf, const int sendcounts[],
                                             const int displs[], MPI_Datatype sendtype,
                                             void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                             MPI_Op op, MPI_Comm comm, MPI_Info info,
                                             MPI_Request *request);

#endif

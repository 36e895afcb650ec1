! -*- f90 -*-
!
! Copyright (c) 2027      The cartneigh authors.
! SPDX-License-Identifier: BSD-3-Clause
!
! Part of the module mpi_f08_ext. docs/mpix.md describes each call.

! A sentinel identified by its address, like MPI_UNWEIGHTED.
DOUBLE PRECISION :: MPIX_WEIGHTS_EQUAL(1)
COMMON /ompix_weights_equal/ MPIX_WEIGHTS_EQUAL
BIND(C, name="ompix_fortran_weights_equal") :: /ompix_weights_equal/

interface

subroutine MPIX_Dims_create_weighted(nnodes, ndims, weights, info, dims, ierror) &
        BIND(C, name="ompix_dims_create_weighted_f")
    use :: mpi_f08_types
    implicit none
    INTEGER, INTENT(IN) :: nnodes, ndims
    DOUBLE PRECISION, INTENT(IN) :: weights(*)
    TYPE(MPI_Info), INTENT(IN) :: info
    INTEGER, INTENT(INOUT) :: dims(*)
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_create_weighted(comm_old, ndims, weights, periods, info, dims, &
        comm_cart, ierror) &
        BIND(C, name="ompix_cart_create_weighted_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm_old
    INTEGER, INTENT(IN) :: ndims
    DOUBLE PRECISION, INTENT(IN) :: weights(*)
    LOGICAL, INTENT(IN) :: periods(*)
    TYPE(MPI_Info), INTENT(IN) :: info
    INTEGER, INTENT(INOUT) :: dims(*)
    TYPE(MPI_Comm), INTENT(OUT) :: comm_cart
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_create_weighted_from_comms(comm_old, nlevels, level_comms, ndims, &
        weights, periods, dims, comm_cart, ierror) &
        BIND(C, name="ompix_cart_create_weighted_from_comms_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm_old, level_comms(*)
    INTEGER, INTENT(IN) :: nlevels, ndims
    DOUBLE PRECISION, INTENT(IN) :: weights(*)
    LOGICAL, INTENT(IN) :: periods(*)
    INTEGER, INTENT(INOUT) :: dims(*)
    TYPE(MPI_Comm), INTENT(OUT) :: comm_cart
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_neighborhood_create(comm_old, ndims, dims, periods, count, offsets, &
        weights, info, reorder, comm_cart, ierror) &
        BIND(C, name="ompix_cart_neighborhood_create_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm_old
    INTEGER, INTENT(IN) :: ndims, dims(*), count, offsets(*), weights(*)
    LOGICAL, INTENT(IN) :: periods(*), reorder
    TYPE(MPI_Info), INTENT(IN) :: info
    TYPE(MPI_Comm), INTENT(OUT) :: comm_cart
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_relative_rank(comm, relative, rank, ierror) &
        BIND(C, name="ompix_cart_relative_rank_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, INTENT(IN) :: relative(*)
    INTEGER, INTENT(OUT) :: rank
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_relative_shift(comm, relative, source, target, ierror) &
        BIND(C, name="ompix_cart_relative_shift_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, INTENT(IN) :: relative(*)
    INTEGER, INTENT(OUT) :: source, target
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_relative_coord(comm, rank, relative, ierror) &
        BIND(C, name="ompix_cart_relative_coord_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, INTENT(IN) :: rank
    INTEGER, INTENT(OUT) :: relative(*)
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_neighbor_count(comm, count, ierror) &
        BIND(C, name="ompix_cart_neighbor_count_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, INTENT(OUT) :: count
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Cart_neighbor_get(comm, maxin, sources, sourceweights, maxout, targets, &
        targetweights, ierror) &
        BIND(C, name="ompix_cart_neighbor_get_f")
    use :: mpi_f08_types
    implicit none
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, INTENT(IN) :: maxin, maxout
    INTEGER, INTENT(OUT) :: sources(*), targets(*)
    INTEGER :: sourceweights(*), targetweights(*)
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_allgatherw(sendbuf, sendcount, sendtype, recvbuf, recvcounts, &
        displs, recvtypes, comm, ierror) &
        BIND(C, name="ompix_neighbor_allgatherw_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*) :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcounts(*)
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtypes(*)
    INTEGER(MPI_ADDRESS_KIND), INTENT(IN) :: displs(*)
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Ineighbor_allgatherw(sendbuf, sendcount, sendtype, recvbuf, recvcounts, &
        displs, recvtypes, comm, request, ierror) &
        BIND(C, name="ompix_ineighbor_allgatherw_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcounts(*)
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtypes(*)
    INTEGER(MPI_ADDRESS_KIND), INTENT(IN) :: displs(*)
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_allgatherw_init(sendbuf, sendcount, sendtype, recvbuf, &
        recvcounts, displs, recvtypes, comm, info, request, ierror) &
        BIND(C, name="ompix_neighbor_allgatherw_init_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcounts(*)
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtypes(*)
    INTEGER(MPI_ADDRESS_KIND), INTENT(IN) :: displs(*)
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Info), INTENT(IN) :: info
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_reduce(sendbuf, sendcount, sendtype, recvbuf, recvcount, &
        recvtype, op, comm, ierror) &
        BIND(C, name="ompix_neighbor_reduce_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*) :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Ineighbor_reduce(sendbuf, sendcount, sendtype, recvbuf, recvcount, &
        recvtype, op, comm, request, ierror) &
        BIND(C, name="ompix_ineighbor_reduce_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_reduce_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, &
        recvtype, op, comm, info, request, ierror) &
        BIND(C, name="ompix_neighbor_reduce_init_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcount, recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Info), INTENT(IN) :: info
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_reducev(sendbuf, sendcounts, displs, sendtype, recvbuf, &
        recvcount, recvtype, op, comm, ierror) &
        BIND(C, name="ompix_neighbor_reducev_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*) :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcounts(*), displs(*), recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Ineighbor_reducev(sendbuf, sendcounts, displs, sendtype, recvbuf, &
        recvcount, recvtype, op, comm, request, ierror) &
        BIND(C, name="ompix_ineighbor_reducev_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcounts(*), displs(*), recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

subroutine MPIX_Neighbor_reducev_init(sendbuf, sendcounts, displs, sendtype, recvbuf, &
        recvcount, recvtype, op, comm, info, request, ierror) &
        BIND(C, name="ompix_neighbor_reducev_init_f")
    use :: mpi_f08_types
    implicit none
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
    TYPE(*), DIMENSION(*), ASYNCHRONOUS :: sendbuf, recvbuf
    INTEGER, INTENT(IN) :: sendcounts(*), displs(*), recvcount
    TYPE(MPI_Datatype), INTENT(IN) :: sendtype, recvtype
    TYPE(MPI_Op), INTENT(IN) :: op
    TYPE(MPI_Comm), INTENT(IN) :: comm
    TYPE(MPI_Info), INTENT(IN) :: info
    TYPE(MPI_Request), INTENT(OUT) :: request
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
end subroutine

end interface

! Copyright (c) 2027 The cartneigh authors
! SPDX-License-Identifier: BSD-3-Clause
!
! A 9-point stencil on a torus, after Listing 3 of Traeff and Hunold, "Cartesian Collective
! Communication". Each step replaces a cell by the mean of the nine around it, which damps a wave
! by a known factor.
!
!     mpifort stencil9.F90 -o stencil9 && mpirun -n 6 ./stencil9
!
! With the plugin, add -DCARTNEIGH_PLUGIN $(pkg-config --cflags --libs mpix-cartneigh) and run
! 8 processes: unpatched Open MPI's Fortran neighbor alltoallw uses the comm size as the degree.

program stencil9
    use mpi_f08
#ifdef CARTNEIGH_PLUGIN
    implicit none
    include 'mpiext_cartneigh_usempif08.h'
#else
    use mpi_f08_ext
    implicit none
#endif
    integer, parameter :: n = 16, neighbors = 8, steps = 20
    integer, parameter :: offsets(2, neighbors) = &
        reshape([0, 1, 0, -1, -1, 0, 1, 0, -1, 1, 1, 1, 1, -1, -1, -1], [2, neighbors])

    ! n x n cells inside a halo of depth 1.
    double precision, asynchronous :: matrix(0:n + 1, 0:n + 1)
    double precision :: wave(n, n), angle(2), damping
    integer :: counts(neighbors), weights(neighbors)
    integer(MPI_ADDRESS_KIND) :: send_displs(neighbors), recv_displs(neighbors)
    type(MPI_Datatype) :: types(neighbors)
    type(MPI_Comm) :: cart
    type(MPI_Request) :: request
    integer :: comm_size, rank, dims(2), corner(2), i, j, step
    logical :: correct

    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, comm_size)
#ifdef CARTNEIGH_PLUGIN
    if (comm_size /= neighbors) error stop 'with an unpatched Open MPI, run this on 8 processes'
#endif
    dims = 0
    call MPIX_Dims_create_weighted(comm_size, 2, MPIX_WEIGHTS_EQUAL, MPI_INFO_NULL, dims)
    do i = 1, neighbors
        call init_block(i, offsets(:, i))
    end do
    call MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 2, dims, [.true., .true.], neighbors, &
                                       offsets, weights, MPI_INFO_NULL, .true., cart)
    ! Ranks were reordered, so the grid position follows from the rank in cart.
    call MPI_Comm_rank(cart, rank)

    corner = n * [rank / dims(2), mod(rank, dims(2))]
    angle = 2 * acos(-1d0) / (n * dims)
    wave = reshape([((sin(sum(angle * (corner + [i, j]))), i = 1, n), j = 1, n)], [n, n])
    matrix(1:n, 1:n) = wave

    call MPI_Neighbor_alltoallw_init(matrix, counts, send_displs, types, matrix, counts, &
                                     recv_displs, types, cart, MPI_INFO_NULL, request)
    do step = 1, steps
        call MPI_Start(request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_F_sync_reg(matrix)
        matrix(1:n, 1:n) = &
            reshape([((sum(matrix(i - 1:i + 1, j - 1:j + 1)) / 9, i = 1, n), j = 1, n)], [n, n])
    end do

    damping = product((1 + 2 * cos(angle)) / 3)**steps
    correct = all(abs(matrix(1:n, 1:n) - damping * wave) < 1d-12)
    call MPI_Allreduce(MPI_IN_PLACE, correct, 1, MPI_LOGICAL, MPI_LAND, cart)
    if (rank == 0) then
        print '(a, i0, a, i0, 2a)', '9-point stencil on ', dims(1), ' x ', dims(2), &
            ' processes: ', trim(merge('correct', 'WRONG  ', correct))
    end if

    call MPI_Request_free(request)
    do i = 1, neighbors
        call MPI_Type_free(types(i))
    end do
    call MPI_Comm_free(cart)
    call MPI_Finalize()
    if (.not. correct) stop 1

contains

    ! Block k is the row, column or corner in direction offset, received in the opposite halo.
    subroutine init_block(k, offset)
        integer, intent(in) :: k, offset(2)
        integer, parameter :: strides(2) = storage_size(1d0) / 8 * [1, n + 2]
        integer :: first(2), cells(2)

        first = merge(n, 1, offset > 0)
        cells = merge(n, 1, offset == 0)
        counts(k) = 1
        weights(k) = product(cells)
        send_displs(k) = sum(strides * first)
        recv_displs(k) = sum(strides * (first - n * offset))
        call MPI_Type_vector(cells(2), cells(1), n + 2, MPI_DOUBLE_PRECISION, types(k))
        call MPI_Type_commit(types(k))
    end subroutine

end program

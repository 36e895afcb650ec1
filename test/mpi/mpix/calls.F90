! Copyright (c) 2027      The cartneigh authors.
! SPDX-License-Identifier: BSD-3-Clause
!
! Every MPIX call from Fortran, on six ranks.

program calls
    use mpi_f08
#ifdef CARTNEIGH_PLUGIN
    implicit none
    include 'mpiext_cartneigh_usempif08.h'
#else
    use mpi_f08_ext
    implicit none
#endif
    type(MPI_Comm) :: ring
    integer :: rank, left, right, ierror

    call MPI_Init()
    call test_placement()
    call MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 1, [6], [.true.], 2, [1, -1], [3, 4], &
                                       MPI_INFO_NULL, .true., ring)
    call MPI_Comm_rank(ring, rank)
    left = modulo(rank - 1, 6)
    right = modulo(rank + 1, 6)
    call test_queries()
    call test_collectives()
    call test_errors()
    call MPI_Comm_free(ring)
    call MPI_Finalize()

contains

    subroutine expect(actual, expected, description)
        integer, intent(in) :: actual(:), expected(:)
        character(*), intent(in) :: description

        if (any(actual /= expected)) then
            write (0, *) description, ' is', actual, 'not', expected
            call MPI_Abort(MPI_COMM_WORLD, 1)
        end if
    end subroutine

    subroutine expect_grid(cart, dims, expected, description)
        type(MPI_Comm), intent(inout) :: cart
        integer, intent(in) :: dims(2), expected(2)
        character(*), intent(in) :: description
        integer :: sizes(2), coords(2)
        logical :: periods(2)

        call MPI_Cart_get(cart, 2, sizes, periods, coords)
        call expect([dims, sizes, merge(1, 0, periods)], [expected, expected, 1, 0], description)
        call MPI_Comm_free(cart)
    end subroutine

    subroutine test_placement()
        type(MPI_Comm) :: cart, half
        type(MPI_Info) :: info
        integer :: dims_3d(3), dims(2)

        dims_3d = 0
        ierror = -1
        call MPIX_Dims_create_weighted(360, 3, MPIX_WEIGHTS_EQUAL, MPI_INFO_NULL, dims_3d, ierror)
        call expect([dims_3d, ierror], [9, 8, 5, MPI_SUCCESS], 'equal weights')
        dims = 0
        call MPIX_Dims_create_weighted(12, 2, 1 / [580d0, 1800d0], MPI_INFO_NULL, dims)
        call expect(dims, [2, 6], 'weights')

        dims = 0
        call MPI_Info_create(info)
        call MPI_Info_set(info, 'cartneigh_levels', 'core')
        call MPIX_Cart_create_weighted(MPI_COMM_WORLD, 2, [9d0, 1d0], [.true., .false.], info, &
                                       dims, cart)
        call MPI_Info_free(info)
        call expect_grid(cart, dims, [1, 6], 'create_weighted')

        dims = 0
        call MPI_Comm_rank(MPI_COMM_WORLD, rank)
        call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), 0, half)
        call MPIX_Cart_create_weighted_from_comms(MPI_COMM_WORLD, 1, [half], 2, &
                                                  MPIX_WEIGHTS_EQUAL, [.true., .false.], dims, cart)
        call MPI_Comm_free(half)
        call expect_grid(cart, dims, [3, 2], 'create_weighted_from_comms')
    end subroutine

    subroutine test_queries()
        type(MPI_Comm) :: line
        integer :: first, second, offset(1), sources(2), targets(2), inweights(2), outweights(2)
        logical :: weighted

        call MPIX_Cart_relative_rank(ring, [7], first)
        call expect([first], [right], 'relative_rank')
        call MPIX_Cart_relative_shift(ring, [1], first, second)
        call expect([first, second], [left, right], 'relative_shift')
        call MPIX_Cart_relative_coord(ring, left, offset)
        call expect(offset, [-1], 'relative_coord')
        call MPIX_Cart_neighbor_count(ring, first)
        call expect([first], [2], 'neighbor_count')
        call MPIX_Cart_neighbor_get(ring, 2, sources, inweights, 2, targets, outweights)
        call expect([sources, targets, inweights, outweights], &
                    [left, right, right, left, 3, 4, 3, 4], 'neighbor_get')
        first = MPI_UNWEIGHTED(1)
        call MPIX_Cart_neighbor_get(ring, 1, sources, MPI_UNWEIGHTED, 1, targets, MPI_UNWEIGHTED)
        call expect(MPI_UNWEIGHTED, [first], 'MPI_UNWEIGHTED')

        call MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 1, [6], [.false.], 1, [6], &
                                           MPI_UNWEIGHTED, MPI_INFO_NULL, .false., line)
        call MPI_Dist_graph_neighbors_count(line, first, second, weighted)
        call MPIX_Cart_relative_rank(line, [6], second)
        call expect([first, second, merge(1, 0, weighted)], [1, MPI_PROC_NULL, 0], &
                    'non-periodic boundary')
        call MPI_Comm_free(line)
    end subroutine

    ! Column k of each result is that of the kth form.
    subroutine test_collectives()
        integer(MPI_ADDRESS_KIND), parameter :: bytes(2) = [storage_size(1) / 8, 0]
        integer, parameter :: ones(2) = 1, displs(2) = [1, 0]
        integer, asynchronous :: local(2), gathered(2, 3), sums(3), sumsv(3)
        type(MPI_Datatype) :: types(2)
        type(MPI_Request) :: requests(6)
        integer :: i

        local = [rank, 100 * rank]
        types = MPI_INTEGER
        call MPIX_Neighbor_allgatherw(local, 1, MPI_INTEGER, gathered(1, 1), ones, bytes, types, &
                                      ring)
        call MPIX_Ineighbor_allgatherw(local, 1, MPI_INTEGER, gathered(1, 2), ones, bytes, types, &
                                       ring, requests(1))
        call MPIX_Neighbor_allgatherw_init(local, 1, MPI_INTEGER, gathered(1, 3), ones, bytes, &
                                           types, ring, MPI_INFO_NULL, requests(4))
        call MPIX_Neighbor_reduce(local, 1, MPI_INTEGER, sums(1), 1, MPI_INTEGER, MPI_SUM, ring)
        call MPIX_Ineighbor_reduce(local, 1, MPI_INTEGER, sums(2), 1, MPI_INTEGER, MPI_SUM, ring, &
                                   requests(2))
        call MPIX_Neighbor_reduce_init(local, 1, MPI_INTEGER, sums(3), 1, MPI_INTEGER, MPI_SUM, &
                                       ring, MPI_INFO_NULL, requests(5))
        call MPIX_Neighbor_reducev(local, ones, displs, MPI_INTEGER, sumsv(1), 1, MPI_INTEGER, &
                                   MPI_SUM, ring)
        call MPIX_Ineighbor_reducev(local, ones, displs, MPI_INTEGER, sumsv(2), 1, MPI_INTEGER, &
                                    MPI_SUM, ring, requests(3))
        call MPIX_Neighbor_reducev_init(local, ones, displs, MPI_INTEGER, sumsv(3), 1, &
                                        MPI_INTEGER, MPI_SUM, ring, MPI_INFO_NULL, requests(6))
        call MPI_Startall(3, requests(4:))
        call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE)
        do i = 1, 3
            call expect(gathered(:, i), [right, left], 'allgatherw')
            call expect(sums(i:i), [left + right], 'reduce')
            call expect(sumsv(i:i), [100 * left + right], 'reducev')
            call MPI_Request_free(requests(3 + i))
        end do
    end subroutine

    subroutine test_errors()
        type(MPI_Comm) :: cart
        integer :: result(1)

        call MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN)
        call MPIX_Cart_relative_coord(ring, 6, result, ierror)
        call expect([ierror], [MPI_ERR_RANK], 'a bad rank')
        call MPIX_Neighbor_reduce(MPI_IN_PLACE, 1, MPI_INTEGER, result, 1, MPI_INTEGER, MPI_SUM, &
                                  ring, ierror)
        call expect([ierror], [MPI_ERR_BUFFER], 'MPI_IN_PLACE')
        cart = ring
        result = 4
        call MPIX_Cart_create_weighted(ring, 1, [1d0], [.true.], MPI_INFO_NULL, result, cart, &
                                       ierror)
        call expect([ierror, cart%MPI_VAL], [MPI_ERR_DIMS, MPI_COMM_NULL%MPI_VAL], 'bad dims')
    end subroutine

end program

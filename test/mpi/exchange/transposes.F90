! An alltoallw with derived types, also in place, and a gatherv, in all three forms. The bindings
! convert the arrays of types, and attach their copies to the request.

program transposes
    use mpi_f08
    implicit none

    integer, parameter :: blocking = 1, nonblocking = 2, persistent = 3
    character(len=11), parameter :: form_names(3) = ['blocking   ', 'nonblocking', 'persistent ']

    ! Row i of a matrix is the block of rank i - 1.
    integer, allocatable, asynchronous :: input(:, :), output(:, :), in_place(:, :), gathered(:)
    integer, allocatable, asynchronous :: ones(:), offsets(:), displacements(:)
    type(MPI_Datatype), allocatable, asynchronous :: rows(:)
    type(MPI_Comm) :: comm
    type(MPI_Request) :: requests(3)
    integer :: rank, comm_size, form, iteration, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, comm_size)
    allocate(input(comm_size, 2), output(comm_size, 2), in_place(comm_size, 2))
    allocate(gathered(comm_size), rows(comm_size))
    ones = [(1, i = 1, comm_size)]
    displacements = [(i - 1, i = 1, comm_size)]
    offsets = displacements * storage_size(rank) / 8
    do i = 1, comm_size
        call MPI_Type_vector(2, 1, comm_size, MPI_INTEGER, rows(i))
        call MPI_Type_commit(rows(i))
    end do

    do form = blocking, persistent
        call MPI_Comm_dup(MPI_COMM_WORLD, comm)
        call MPI_Comm_set_name(comm, form_names(form))
        requests = MPI_REQUEST_NULL
        if (form == persistent) then
            call MPI_Alltoallw_init(input, ones, offsets, rows, output, ones, offsets, rows, comm, &
                                    MPI_INFO_NULL, requests(1))
            call MPI_Alltoallw_init(MPI_IN_PLACE, ones, offsets, rows, in_place, ones, offsets, &
                                    rows, comm, MPI_INFO_NULL, requests(2))
            call MPI_Gatherv_init(input, 1, MPI_INTEGER, gathered, ones, displacements, &
                                  MPI_INTEGER, 0, comm, MPI_INFO_NULL, requests(3))
        end if
        do iteration = 1, 12
            input(:, 1) = [(get_value(rank, i - 1), i = 1, comm_size)]
            input(:, 2) = -input(:, 1)
            in_place(:, :) = input
            select case (form)
            case (blocking)
                call MPI_Alltoallw(input, ones, offsets, rows, output, ones, offsets, rows, comm)
                call MPI_Alltoallw(MPI_IN_PLACE, ones, offsets, rows, in_place, ones, offsets, &
                                   rows, comm)
                call MPI_Gatherv(input, 1, MPI_INTEGER, gathered, ones, displacements, &
                                 MPI_INTEGER, 0, comm)
            case (nonblocking)
                call MPI_Ialltoallw(input, ones, offsets, rows, output, ones, offsets, rows, comm, &
                                    requests(1))
                call MPI_Ialltoallw(MPI_IN_PLACE, ones, offsets, rows, in_place, ones, offsets, &
                                    rows, comm, requests(2))
                call MPI_Igatherv(input, 1, MPI_INTEGER, gathered, ones, displacements, &
                                  MPI_INTEGER, 0, comm, requests(3))
            case (persistent)
                call MPI_Startall(3, requests)
            end select
            call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
            do i = 1, comm_size
                if (any(output(i, :) /= [1, -1] * get_value(i - 1, rank))) then
                    error stop 'wrong alltoallw'
                end if
                if (rank == 0 .and. gathered(i) /= get_value(i - 1, 0)) error stop 'wrong gatherv'
            end do
            if (any(in_place /= output)) error stop 'wrong alltoallw in place'
        end do
        do i = 1, 3
            if (form == persistent) call MPI_Request_free(requests(i))
        end do
        call MPI_Comm_free(comm)
    end do

    do i = 1, comm_size
        call MPI_Type_free(rows(i))
    end do
    call MPI_Finalize()
    print '(a)', 'passed'

contains

    integer function get_value(source, target)
        integer, intent(in) :: source, target

        get_value = ((form * 100 + iteration) * comm_size + source) * comm_size + target
    end function
end program

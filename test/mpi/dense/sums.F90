! An allreduce, a bcast and an allgather in all three forms. The allreduce has a Fortran user op,
! which Open MPI calls differently from one in C.

module user_op
    use mpi_f08
    implicit none
contains
    subroutine add_integers(in, inout, length, datatype)
        use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
        type(c_ptr), value :: in, inout
        integer :: length
        type(MPI_Datatype) :: datatype
        integer, pointer :: left(:), right(:)

        if (datatype /= MPI_INTEGER) error stop 'the user op received an unexpected datatype'
        call c_f_pointer(in, left, [length])
        call c_f_pointer(inout, right, [length])
        right = left + right
    end subroutine
end module

program sums
    use user_op
    implicit none

    integer, parameter :: blocking = 1, nonblocking = 2, persistent = 3
    character(len=11), parameter :: form_names(3) = ['blocking   ', 'nonblocking', 'persistent ']

    integer, asynchronous :: local_value, total, first
    integer, allocatable, asynchronous :: gathered(:)
    type(MPI_Comm) :: comm
    type(MPI_Op) :: op
    type(MPI_Request) :: requests(3), empty_requests(1000)
    integer :: rank, comm_size, form, iteration, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, comm_size)
    call MPI_Op_create(add_integers, .true., op)
    allocate(gathered(comm_size))

    do form = blocking, persistent
        call MPI_Comm_dup(MPI_COMM_WORLD, comm)
        call MPI_Comm_set_name(comm, form_names(form))
        requests = MPI_REQUEST_NULL
        if (form == persistent) then
            call MPI_Allreduce_init(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, comm, MPI_INFO_NULL, &
                                    requests(1))
            call MPI_Bcast_init(first, 1, MPI_INTEGER, 0, comm, MPI_INFO_NULL, requests(2))
            call MPI_Allgather_init(local_value, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, comm, &
                                    MPI_INFO_NULL, requests(3))
        end if
        do iteration = 1, 12
            local_value = (rank + 1) * iteration
            total = local_value
            first = local_value
            select case (form)
            case (blocking)
                call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, comm)
                call MPI_Bcast(first, 1, MPI_INTEGER, 0, comm)
                call MPI_Allgather(local_value, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, comm)
            case (nonblocking)
                call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, comm, requests(1))
                call MPI_Ibcast(first, 1, MPI_INTEGER, 0, comm, requests(2))
                call MPI_Iallgather(local_value, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, comm, &
                                    requests(3))
            case (persistent)
                call MPI_Startall(3, requests)
            end select
            call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
            if (total /= iteration * comm_size * (comm_size + 1) / 2) error stop 'wrong allreduce'
            if (first /= iteration) error stop 'wrong bcast'
            if (any(gathered /= [(i * iteration, i = 1, comm_size)])) error stop 'wrong allgather'
        end do
        do i = 1, 3
            if (form == persistent) call MPI_Request_free(requests(i))
        end do
        call MPI_Comm_free(comm)
    end do

    ! The binding stores more in these requests than fits in the smallest request class.
    gathered = 0
    do i = 1, size(empty_requests)
        call MPI_Allgatherv_init(local_value, 0, MPI_INTEGER, total, gathered, gathered, &
                                 MPI_INTEGER, MPI_COMM_WORLD, MPI_INFO_NULL, empty_requests(i))
    end do
    call MPI_Startall(size(empty_requests), empty_requests)
    call MPI_Waitall(size(empty_requests), empty_requests, MPI_STATUSES_IGNORE)
    do i = 1, size(empty_requests)
        call MPI_Request_free(empty_requests(i))
    end do

    call MPI_Op_free(op)
    call MPI_Finalize()
    print '(a)', 'passed'
end program

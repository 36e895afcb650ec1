! Exchanges with both neighbors on a ring, in all three forms.
! Compile with -DUSE_MPI for the mpi module or -DUSE_MPI_F08 for mpi_f08.

#ifdef USE_MPI_F08
#define MPI_MODULE mpi_f08
#define HANDLE(kind) type(kind)
#else
#define MPI_MODULE mpi
#define HANDLE(kind) integer
#endif

program ring
    use MPI_MODULE
    implicit none

    integer, parameter :: blocking = 1, nonblocking = 2, persistent = 3
    integer, parameter :: allgather = 1, alltoallv = 2, alltoallw = 3
    character(len=11), parameter :: form_names(3) = ['blocking   ', 'nonblocking', 'persistent ']

    integer, asynchronous :: send(2), receive(2), counts(2) = [1, 1], displacements(2) = [0, 1]
    integer(MPI_ADDRESS_KIND), asynchronous :: offsets(2) = [0, storage_size(0) / 8]
    HANDLE(MPI_Datatype), asynchronous :: types(2)
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    integer :: rank, comm_size, sources(2), form, operation, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, comm_size, error)
    sources = modulo([rank - 1, rank + 1], comm_size)
    types = MPI_INTEGER
    do form = blocking, persistent
        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sources, MPI_UNWEIGHTED, 2, &
                                            [sources(2), sources(1)], MPI_UNWEIGHTED, &
                                            MPI_INFO_NULL, .false., comm, error)
        call MPI_Comm_set_name(comm, trim(form_names(form)), error)
        do operation = allgather, alltoallw
            call check_exchange()
        end do
        call MPI_Comm_free(comm, error)
    end do
    call MPI_Finalize(error)
    print '(a)', 'passed'

contains

    subroutine check_exchange()
        integer :: iteration, expected(2)

        if (form == persistent) call init_persistent()
        do iteration = 1, 12
            send = 1000 * iteration + 10 * rank + [0, 1]
            expected = 1000 * iteration + 10 * sources + [0, merge(0, 1, operation == allgather)]
            select case (form)
            case (blocking)
                call call_blocking()
            case (nonblocking)
                call call_nonblocking()
            case (persistent)
                call MPI_Start(request, error)
            end select
            if (form /= blocking) call MPI_Wait(request, MPI_STATUS_IGNORE, error)
            call MPI_F_sync_reg(receive)
            if (any(receive /= expected)) then
                print *, form_names(form), operation, 'received', receive, 'not', expected
                call MPI_Abort(MPI_COMM_WORLD, 1, error)
            end if
        end do
        if (form == persistent) call MPI_Request_free(request, error)
    end subroutine

    subroutine call_blocking()
        select case (operation)
        case (allgather)
            call MPI_Neighbor_allgather(send, 1, MPI_INTEGER, receive, 1, MPI_INTEGER, comm, error)
        case (alltoallv)
            call MPI_Neighbor_alltoallv(send, counts, displacements, MPI_INTEGER, receive, &
                                        counts, displacements, MPI_INTEGER, comm, error)
        case (alltoallw)
            call MPI_Neighbor_alltoallw(send, counts, offsets, types, receive, counts, offsets, &
                                        types, comm, error)
        end select
    end subroutine

    subroutine call_nonblocking()
        select case (operation)
        case (allgather)
            call MPI_Ineighbor_allgather(send, 1, MPI_INTEGER, receive, 1, MPI_INTEGER, comm, &
                                         request, error)
        case (alltoallv)
            call MPI_Ineighbor_alltoallv(send, counts, displacements, MPI_INTEGER, receive, &
                                         counts, displacements, MPI_INTEGER, comm, request, error)
        case (alltoallw)
            call MPI_Ineighbor_alltoallw(send, counts, offsets, types, receive, counts, offsets, &
                                         types, comm, request, error)
        end select
    end subroutine

    subroutine init_persistent()
        select case (operation)
        case (allgather)
            call MPI_Neighbor_allgather_init(send, 1, MPI_INTEGER, receive, 1, MPI_INTEGER, &
                                             comm, MPI_INFO_NULL, request, error)
        case (alltoallv)
            call MPI_Neighbor_alltoallv_init(send, counts, displacements, MPI_INTEGER, receive, &
                                             counts, displacements, MPI_INTEGER, comm, &
                                             MPI_INFO_NULL, request, error)
        case (alltoallw)
            call MPI_Neighbor_alltoallw_init(send, counts, offsets, types, receive, counts, &
                                             offsets, types, comm, MPI_INFO_NULL, request, error)
        end select
    end subroutine

end program

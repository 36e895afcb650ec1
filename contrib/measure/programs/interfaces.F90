! Times every collective in every form through mpi_f08, for contrib/sweep.
! Link it with time_slice.c of cartneigh-bench.
!
! It accepts cartneigh-bench's --pattern (dense or cart), --size, --time and --turns. It does not
! check results. interfaces.py is the mpi4py equivalent.

program interfaces
    use mpi_f08
    use iso_c_binding, only: c_char, c_int, c_null_char
    implicit none

    interface
        subroutine bench_wait_for_time_slice(fifo_directory, slice_type) bind(c)
            import
            character(kind=c_char), intent(in) :: fifo_directory(*)
            integer(c_int), value :: slice_type
        end subroutine
    end interface

    integer, parameter :: blocking = 1, nonblocking = 2, persistent = 3, last_dense = 17, degree = 6
    character(len=11), parameter :: forms(3) = ['blocking   ', 'nonblocking', 'persistent ']
    character(len=20), parameter :: operations(22) = [character(len=20) :: 'allgather', &
        'allgatherv', 'allreduce', 'reduce', 'bcast', 'reduce_scatter', 'reduce_scatter_block', &
        'barrier', 'scan', 'exscan', 'alltoall', 'alltoallv', 'alltoallw', &
        'gather', 'gatherv', 'scatter', 'scatterv', &
        'allgather', 'allgatherv', 'alltoall', 'alltoallv', 'alltoallw']
    type(MPI_Datatype), parameter :: double = MPI_DOUBLE_PRECISION
    type(MPI_Datatype), allocatable, asynchronous :: types(:)
    double precision, allocatable, asynchronous :: send(:), receive(:)
    integer, allocatable, asynchronous :: counts(:), displacements(:), int_offsets(:)
    integer(MPI_ADDRESS_KIND), allocatable, asynchronous :: offsets(:)
    integer, allocatable :: sizes(:)
    character(len=:), allocatable :: text, fifo_directory
    double precision :: budget
    type(MPI_Comm) :: comm
    type(MPI_Request) :: request
    integer :: rank, comm_size, operation, form, n, i
    logical :: dense

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, comm_size)
    dense = get_option('--pattern') == 'dense'
    fifo_directory = get_option('--turns') // c_null_char
    text = get_option('--time')
    read (text, *) budget
    text = get_option('--size')
    allocate (sizes(1 + count([(text(i:i) == ',', i=1, len(text))])))
    read (text, *) sizes

    if (rank == 0) print '(a)', 'pattern,op,form,size,median_us,result'
    do operation = merge(1, last_dense + 1, dense), merge(last_dense, size(operations), dense)
        do form = blocking, persistent
            do i = 1, size(sizes)
                call measure_case(sizes(i))
            end do
        end do
    end do
    call MPI_Finalize()

contains

    ! Return the value of the last occurrence of option name.
    function get_option(name) result(value)
        character(len=*), intent(in) :: name
        character(len=:), allocatable :: value
        character(len=4096) :: argument
        integer :: arg_index

        do arg_index = command_argument_count() - 1, 1, -1
            call get_command_argument(arg_index, argument)
            if (argument == name) then
                call get_command_argument(arg_index + 1, argument)
                value = trim(argument)
                return
            end if
        end do
        error stop name // ' is missing'
    end function

    subroutine measure_case(bytes)
        integer, intent(in) :: bytes
        double precision :: times(3)
        integer :: dims(3), blocks, steps, k

        call bench_wait_for_time_slice(fifo_directory, iachar('c'))
        n = bytes / 8
        blocks = merge(comm_size, degree, dense)
        send = [(0d0, k=0, blocks * n)]
        receive = send
        counts = [(n, k=1, blocks)]
        displacements = [(k * n, k=0, blocks - 1)]
        types = [(double, k=1, blocks)]
        int_offsets = 8 * displacements
        offsets = 8_MPI_ADDRESS_KIND * displacements
        if (dense) then
            call MPI_Comm_dup(MPI_COMM_WORLD, comm)
        else
            dims = 0
            call MPI_Dims_create(comm_size, 3, dims)
            call MPI_Cart_create(MPI_COMM_WORLD, 3, dims, [.true., .true., .true.], .false., comm)
        end if
        if (form == persistent) call call_collective()
        times(1) = time_batch(12)
        steps = 1 + int(budget / size(times) / time_batch(4))
        do k = 1, size(times)
            call bench_wait_for_time_slice(fifo_directory, iachar('b'))
            times(k) = time_batch(steps)
        end do
        if (form == persistent) call MPI_Request_free(request)
        call MPI_Comm_free(comm)
        if (rank == 0) print '(3(a, ","), i0, ",", f0.4, ",ok")', get_option('--pattern'), &
            trim(operations(operation)), trim(forms(form)), bytes, &
            1d6 * (sum(times) - minval(times) - maxval(times))
    end subroutine

    ! Return the mean seconds per call. The first send element changes before each call.
    function time_batch(steps) result(seconds)
        integer, intent(in) :: steps
        double precision :: seconds
        integer :: step

        call MPI_Barrier(MPI_COMM_WORLD)
        seconds = MPI_Wtime()
        do step = 1, steps
            send(1) = step
            if (form == persistent) call MPI_Start(request)
            if (form /= persistent) call call_collective()
            if (form /= blocking) call MPI_Wait(request, MPI_STATUS_IGNORE)
        end do
        seconds = (MPI_Wtime() - seconds) / steps
        call MPI_Allreduce(MPI_IN_PLACE, seconds, 1, double, MPI_MAX, MPI_COMM_WORLD)
    end function

#define FORMS(blocking_call, nonblocking_call, init_call) \
    if (form == blocking) call blocking_call(ARGUMENTS, comm); \
    if (form == nonblocking) call nonblocking_call(ARGUMENTS, comm, request); \
    if (form == persistent) call init_call(ARGUMENTS, comm, MPI_INFO_NULL, request)

    subroutine call_collective()
        select case (operation)
        case (1)
#define ARGUMENTS send, n, double, receive, n, double
            FORMS(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init)
#undef ARGUMENTS
        case (2)
#define ARGUMENTS send, n, double, receive, counts, displacements, double
            FORMS(MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init)
#undef ARGUMENTS
        case (3)
#define ARGUMENTS send, receive, n, double, MPI_SUM
            FORMS(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init)
#undef ARGUMENTS
        case (4)
#define ARGUMENTS send, receive, n, double, MPI_SUM, 0
            FORMS(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init)
#undef ARGUMENTS
        case (5)
#define ARGUMENTS send, n, double, 0
            FORMS(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init)
#undef ARGUMENTS
        case (6)
#define ARGUMENTS send, receive, counts, double, MPI_SUM
            FORMS(MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init)
#undef ARGUMENTS
        case (7)
#define ARGUMENTS send, receive, n, double, MPI_SUM
            FORMS(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init)
#undef ARGUMENTS
        case (8)
            if (form == blocking) call MPI_Barrier(comm)
            if (form == nonblocking) call MPI_Ibarrier(comm, request)
            if (form == persistent) call MPI_Barrier_init(comm, MPI_INFO_NULL, request)
        case (9)
#define ARGUMENTS send, receive, n, double, MPI_SUM
            FORMS(MPI_Scan, MPI_Iscan, MPI_Scan_init)
#undef ARGUMENTS
        case (10)
#define ARGUMENTS send, receive, n, double, MPI_SUM
            FORMS(MPI_Exscan, MPI_Iexscan, MPI_Exscan_init)
#undef ARGUMENTS
        case (11)
#define ARGUMENTS send, n, double, receive, n, double
            FORMS(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init)
#undef ARGUMENTS
        case (12)
#define ARGUMENTS send, counts, displacements, double, receive, counts, displacements, double
            FORMS(MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init)
#undef ARGUMENTS
        case (13)
#define ARGUMENTS send, counts, int_offsets, types, receive, counts, int_offsets, types
            FORMS(MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init)
#undef ARGUMENTS
        case (14)
#define ARGUMENTS send, n, double, receive, n, double, 0
            FORMS(MPI_Gather, MPI_Igather, MPI_Gather_init)
#undef ARGUMENTS
        case (15)
#define ARGUMENTS send, n, double, receive, counts, displacements, double, 0
            FORMS(MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init)
#undef ARGUMENTS
        case (16)
#define ARGUMENTS send, n, double, receive, n, double, 0
            FORMS(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init)
#undef ARGUMENTS
        case (17)
#define ARGUMENTS send, counts, displacements, double, receive, n, double, 0
            FORMS(MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init)
#undef ARGUMENTS
        case (18)
#define ARGUMENTS send, n, double, receive, n, double
            FORMS(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, MPI_Neighbor_allgather_init)
#undef ARGUMENTS
        case (19)
#define ARGUMENTS send, n, double, receive, counts, displacements, double
            FORMS(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, MPI_Neighbor_allgatherv_init)
#undef ARGUMENTS
        case (20)
#define ARGUMENTS send, n, double, receive, n, double
            FORMS(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, MPI_Neighbor_alltoall_init)
#undef ARGUMENTS
        case (21)
#define ARGUMENTS send, counts, displacements, double, receive, counts, displacements, double
            FORMS(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, MPI_Neighbor_alltoallv_init)
#undef ARGUMENTS
        case (22)
#define ARGUMENTS send, counts, offsets, types, receive, counts, offsets, types
            FORMS(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, MPI_Neighbor_alltoallw_init)
#undef ARGUMENTS
        end select
    end subroutine
end program

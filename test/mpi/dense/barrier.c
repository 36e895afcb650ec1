/* Barriers: synchronization, and the progress of other traffic. */
#include <time.h>
#include <unistd.h>

#include "../driver/sync.h"
#include "cases.h"

enum { ITERATION_COUNT = 3 * WARMUP_ITERATIONS, TAG = 7 };

/* Returns MPI_REQUEST_NULL unless the form is persistent. */
static MPI_Request create_barrier(const struct fixture *fixture)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (PERSISTENT == fixture->form) {
        MPI_Barrier_init(fixture->comm, MPI_INFO_NULL, &request);
    }
    return request;
}

static void free_barrier(MPI_Request *request)
{
    if (MPI_REQUEST_NULL != *request) {
        MPI_Request_free(request);
    }
}

static void start_barrier(const struct fixture *fixture, MPI_Request *request)
{
    if (BLOCKING == fixture->form) {
        MPI_Barrier(fixture->comm);
    } else if (NONBLOCKING == fixture->form) {
        MPI_Ibarrier(fixture->comm, request);
    } else {
        MPI_Start(request);
    }
}

static void run_barrier(const struct fixture *fixture, MPI_Request *request)
{
    start_barrier(fixture, request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* The test hosts share this clock. */
static int64_t get_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t) now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The ranks take turns in being late. Other collectives run between some of the barriers. */
void case_barrier(struct fixture *fixture)
{
    int64_t entry_times[ITERATION_COUNT], exit_times[ITERATION_COUNT];
    MPI_Request request = create_barrier(fixture);
    for (int i = 0; i < ITERATION_COUNT; ++i) {
        if (i > WARMUP_ITERATIONS && is_one_in(fixture, 3)) {
            struct spec spec = generate_any_spec(fixture);
            run_checked_calls(&spec, fixture->comm, 1);
        }
        if (i % fixture->comm_size == fixture->rank) {
            usleep(2000);
        }
        entry_times[i] = get_nanoseconds();
        run_barrier(fixture, &request);
        exit_times[i] = get_nanoseconds();
    }
    free_barrier(&request);
    MPI_Allreduce(MPI_IN_PLACE, entry_times, ITERATION_COUNT, MPI_INT64_T, MPI_MAX, world);
    for (int i = 0; i < ITERATION_COUNT; ++i) {
        if (exit_times[i] < entry_times[i]) {
            fail("rank %d left barrier %d before the last rank entered it", fixture->rank, i);
        }
    }
}

/* One rank enters only after a synchronous send and an access epoch to a rank that is inside. */
void case_barrier_traffic(struct fixture *fixture)
{
    int *exposed;
    MPI_Win window;
    MPI_Request request = create_barrier(fixture), receive = MPI_REQUEST_NULL;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, fixture->comm, &exposed, &window);
    for (int i = 0; i < ITERATION_COUNT; ++i) {
        int origin = i % fixture->comm_size, target = (origin + 1) % fixture->comm_size;
        int received = -1;
        if (fixture->rank == target) {
            MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, fixture->comm, &receive);
        } else if (fixture->rank == origin) {
            MPI_Ssend(&i, 1, MPI_INT, target, TAG, fixture->comm);
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
            MPI_Put(&i, 1, MPI_INT, target, 0, 1, MPI_INT, window);
            MPI_Win_unlock(target, window);
        }
        run_barrier(fixture, &request);
        if (fixture->rank == target) {
            MPI_Wait(&receive, MPI_STATUS_IGNORE);
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
            if (received != i || *exposed != i) {
                fail("iteration %d: the message has %d and the window %d", i, received, *exposed);
            }
            MPI_Win_unlock(target, window);
        }
    }
    MPI_Win_free(&window);
    free_barrier(&request);
}

/* Returns how many messages with `tag` it has received before a probe found none. */
static int receive_pending_messages(MPI_Comm comm, int tag)
{
    for (int count = 0;; ++count) {
        int is_found;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &is_found, &status);
        if (!is_found) {
            return count;
        }
        MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    }
}

/*
 * For the blocking form on one host. MPI does not guarantee that a probe finds the messages that
 * were sent before a barrier, but it does on stock. Rank 1 enters last, and so need not wait.
 */
void case_barrier_delivery(struct fixture *fixture)
{
    enum { MESSAGE_COUNT = 40 };
    MPI_Request request = create_barrier(fixture);
    connect_all(fixture->comm);
    for (int i = 0; i < ITERATION_COUNT; ++i) {
        for (int k = 0; 0 == fixture->rank && k < MESSAGE_COUNT; ++k) {
            MPI_Send(NULL, 0, MPI_BYTE, 1, TAG + i, fixture->comm);
        }
        if (1 == fixture->rank) {
            usleep(2000);
        }
        run_barrier(fixture, &request);
        int count = receive_pending_messages(fixture->comm, TAG + i);
        if (count != (1 == fixture->rank ? MESSAGE_COUNT : 0)) {
            fail("rank %d found %d messages after barrier %d", fixture->rank, count, i);
        }
    }
    free_barrier(&request);
}

static bool has_edge(const struct fixture *fixture, int iteration, int source, int target)
{
    return 0 == mix(mix(mix(fixture->shared_rng, iteration), source), target) % 3;
}

/* The NBX protocol: a rank starts the barrier once its synchronous sends are complete. */
void case_sparse_exchange(struct fixture *fixture)
{
    MPI_Request barrier = create_barrier(fixture), sends[MAX_RANKS];
    for (int i = 0; i < ITERATION_COUNT; ++i) {
        int send_count = 0, expected_count = 0, received_count = 0;
        for (int peer = 0; peer < fixture->comm_size; ++peer) {
            expected_count += has_edge(fixture, i, peer, fixture->rank);
            if (has_edge(fixture, i, fixture->rank, peer)) {
                MPI_Issend(NULL, 0, MPI_BYTE, peer, TAG + i, fixture->comm, &sends[send_count++]);
            }
        }
        for (int is_started = 0, is_complete = 0; !is_complete;) {
            received_count += receive_pending_messages(fixture->comm, TAG + i);
            if (is_started) {
                MPI_Test(&barrier, &is_complete, MPI_STATUS_IGNORE);
                continue;
            }
            MPI_Testall(send_count, sends, &is_started, MPI_STATUSES_IGNORE);
            if (is_started) {
                start_barrier(fixture, &barrier);
            }
        }
        if (received_count != expected_count) {
            fail("rank %d received %d messages, not %d, in iteration %d", fixture->rank,
                 received_count, expected_count, i);
        }
    }
    free_barrier(&barrier);
}

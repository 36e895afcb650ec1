/* Progress and ordering guarantees. Most failures here appear as a hang. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "../driver/sync.h"
#include "../driver/usage.h"
#include "cases.h"

enum { WIDTH = 14, TAG = 7 };

/* A blocking fixture gets a mixture of the three forms. */
static void create_calls(struct fixture *fixture, void **calls)
{
    for (int i = 0; i < WIDTH; ++i) {
        enum form form = BLOCKING == fixture->form ? (enum form)(i % FORMS) : fixture->form;
        calls[i]
            = fixture->family->create_call(fixture->comm, form, i % fixture->family->op_count,
                                           0 == i % 5 ? LONG_CALL : ANY_CALL, &fixture->shared_rng);
    }
}

static void wait_in_any_order(struct fixture *fixture, void **calls)
{
    int order[WIDTH];
    permute(&fixture->local_rng, order, WIDTH);
    for (int i = 0; i < WIDTH; ++i) {
        fixture->family->finish_call(calls[order[i]]);
    }
}

static void free_calls(const struct fixture *fixture, void **calls)
{
    for (int i = 0; i < WIDTH; ++i) {
        fixture->family->free_call(calls[i]);
    }
}

static void run_blocking_call(struct fixture *fixture, int op)
{
    consume_call(
        fixture,
        fixture->family->create_call(fixture->comm, BLOCKING, op, ANY_CALL, &fixture->shared_rng),
        1);
}

void case_in_flight(struct fixture *fixture)
{
    void *calls[WIDTH];
    create_calls(fixture, calls);
    for (int iteration = 0; iteration < WARMUP_ITERATIONS; ++iteration) {
        for (int i = 0; i < WIDTH; ++i) {
            fixture->family->start_call(calls[i]);
            if (is_one_in(fixture, 7)) {
                run_blocking_call(fixture, below(&fixture->shared_rng, fixture->family->op_count));
            }
        }
        MPI_Comm copy;
        MPI_Request idup_request;
        MPI_Comm_idup(fixture->comm, &copy, &idup_request);
        run_blocking_call(fixture, 0);
        wait_in_any_order(fixture, calls);
        MPI_Wait(&idup_request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
    free_calls(fixture, calls);
}

/* Each rank starts its calls only after all starts of the previous rank have returned. */
void case_start_alone(struct fixture *fixture)
{
    void *calls[WIDTH];
    create_calls(fixture, calls);
    for (int iteration = 0; iteration < WARMUP_ITERATIONS; ++iteration) {
        int step = iteration % 2 ? -1 : 1, before = fixture->rank - step,
            after = fixture->rank + step;
        if (before >= 0 && before < fixture->comm_size) {
            MPI_Recv(NULL, 0, MPI_BYTE, before, TAG, fixture->comm, MPI_STATUS_IGNORE);
        }
        for (int i = 0; i < WIDTH; ++i) {
            fixture->family->start_call(calls[i]);
        }
        if (after >= 0 && after < fixture->comm_size) {
            MPI_Send(NULL, 0, MPI_BYTE, after, TAG, fixture->comm);
        }
        wait_in_any_order(fixture, calls);
    }
    free_calls(fixture, calls);
}

/*
 * The sender enters the call only after a rank inside it has received a rendezvous message. The
 * wildcard receive must not match any message of the collective.
 */
void case_traffic(struct fixture *fixture)
{
    enum { BYTES = 200000 };
    char *message = allocate(BYTES, 1);
    for (int i = 0; i < 3 * fixture->family->op_count; ++i) {
        void *call = create_family_call(fixture, i, ANY_CALL);
        int sender = below(&fixture->shared_rng, fixture->comm_size),
            receiver = (sender + 1) % fixture->comm_size;
        MPI_Request request = MPI_REQUEST_NULL;
        if (fixture->rank == receiver) {
            MPI_Irecv(message, BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, fixture->comm,
                      &request);
        }
        if (fixture->rank == sender) {
            MPI_Ssend(message, sender == receiver ? 0 : BYTES, MPI_BYTE, receiver, TAG,
                      fixture->comm);
        }
        consume_call(fixture, call, 1);
        MPI_Status status;
        MPI_Wait(&request, &status);
        if (fixture->rank == receiver && TAG != status.MPI_TAG) {
            fail("call %d: a wildcard receive got tag %d", i, status.MPI_TAG);
        }
    }
    free(message);
}

/* In odd iterations, one rank waits for each request before it starts the next. */
void case_start_orders(struct fixture *fixture)
{
    void *calls[WIDTH];
    create_calls(fixture, calls);
    for (int iteration = 0; iteration < WARMUP_ITERATIONS + 2; ++iteration) {
        bool one_by_one = iteration % 2 && fixture->rank == iteration / 2 % fixture->comm_size;
        int order[WIDTH];
        permute(&fixture->local_rng, order, WIDTH);
        for (int i = 0; i < WIDTH; ++i) {
            fixture->family->start_call(calls[order[i]]);
            if (one_by_one) {
                fixture->family->finish_call(calls[order[i]]);
            }
        }
        if (!one_by_one) {
            wait_in_any_order(fixture, calls);
        }
    }
    free_calls(fixture, calls);
}

/*
 * The ranks wait for short bcasts or reduces in opposite orders, which the standard does not
 * guarantee but stock completes. The requests of each operation are in several slabs.
 */
void case_opposite_waits(struct fixture *fixture)
{
    for (int is_reduce = 0; is_reduce <= 1; ++is_reduce) {
        struct call *calls[WIDTH];
        for (int i = 0; i < WIDTH; ++i) {
            struct spec spec = generate_spec(fixture, is_reduce ? REDUCE : BCAST);
            /* Stock's reduce of a longer vector synchronizes. */
            spec.count = 1;
            spec.root = 0;
            calls[i] = dense_create(&spec, fixture->comm);
        }
        for (int iteration = 0; iteration < WARMUP_ITERATIONS; ++iteration) {
            for (int i = 0; i < WIDTH; ++i) {
                struct call *call = calls[0 == fixture->rank ? i : WIDTH - 1 - i];
                start_with_input(call);
                wait_and_check(call);
            }
        }
        for (int i = 0; i < WIDTH; ++i) {
            dense_free(calls[i]);
        }
    }
}

/* Ranks that only send may run ahead while a receiver sleeps. */
void case_run_ahead(struct fixture *fixture)
{
    for (int i = 0; i < 2; ++i) {
        struct spec spec = generate_spec(fixture, i ? REDUCE : BCAST);
        spec.count = 5;
        int delayed_rank = REDUCE == spec.op ? spec.root : (spec.root + 1) % fixture->comm_size;
        struct call *call = dense_create(&spec, fixture->comm);
        for (int iteration = 0; iteration < 2000; ++iteration) {
            if (fixture->rank == delayed_rank
                && (0 == iteration || 2 * WARMUP_ITERATIONS == iteration)) {
                usleep(0 == iteration ? 5000 : 60000);
            }
            start_with_input(call);
            wait_and_check(call);
        }
        dense_free(call);
    }
}

/*
 * The root sends 100 MB, while the last rank twice polls the PML without entering the call. Every
 * second call is empty, and so cannot throttle the root.
 */
void case_run_ahead_memory(struct fixture *fixture)
{
    enum { BYTES = 4000, CALLS = 25000, LIMIT_KIB = 24000 };
    static char data[BYTES], sum[BYTES];
    const int last = fixture->comm_size - 1;
    const struct arguments empty = {.receive = data, .type = MPI_BYTE};
    long before = read_usage().private_kib;
    for (int reduces = 0; reduces <= 1; ++reduces) {
        const struct arguments arguments = {.send = data,
                                            .receive = reduces ? sum : data,
                                            .count = BYTES,
                                            .root = reduces ? last : 0,
                                            .type = MPI_BYTE,
                                            .op = MPI_BOR};
        for (int iteration = 0; iteration < CALLS; ++iteration) {
            if (fixture->rank == last && (1 == iteration || 2 * WARMUP_ITERATIONS == iteration)) {
                progress_pml(fixture->comm, 0.2);
            }
            dense_run_once(reduces ? REDUCE : BCAST, fixture->form, &arguments, fixture->comm);
            dense_run_once(BCAST, fixture->form, &empty, fixture->comm);
        }
    }
    long growth = read_usage().private_kib - before;
    if (growth > LIMIT_KIB) {
        fail("rank %d: private memory grew by %ld KiB", fixture->rank, growth);
    }
}

/*
 * A rank completes its call with MPI_Test only, and then makes no MPI call until all have finished,
 * so it cannot forward data late.
 */
void case_leave_mpi(struct fixture *fixture)
{
    connect_all(fixture->comm);
    for (int i = 0; i < 2 * fixture->family->op_count; ++i) {
        /* Over TCP, Open MPI completes a send whose data still wait for socket buffer space. */
        void *call = create_family_call(fixture, i, SHORT_CALL);
        for (int iteration = 0; iteration < WARMUP_ITERATIONS; ++iteration) {
            MPI_Request *request = fixture->family->start_call(call);
            for (int done = 0; !done;) {
                MPI_Test(request, &done, MPI_STATUS_IGNORE);
            }
            fixture->family->finish_call(call);
            wait_at_file_barrier(fixture->comm_size);
        }
        fixture->family->free_call(call);
    }
}

static void *run_in_thread(void *fixture)
{
    for (int i = 0; i < 2; ++i) {
        run_all_ops(fixture);
    }
    fixture_destroy(fixture);
    return NULL;
}

void case_threads(struct fixture *fixture)
{
    const char *const names[] = {"a", "b", "c"};
    struct fixture fixtures[LENGTH(names)];
    pthread_t threads[LENGTH(names)];
    for (int i = 0; i < LENGTH(names); ++i) {
        fixtures[i] = fixture_derive(fixture, duplicate_comm(fixture->comm), names[i]);
    }
    for (int i = 0; i < LENGTH(names); ++i) {
        if (0 != pthread_create(&threads[i], NULL, run_in_thread, &fixtures[i])) {
            die("cannot create", "a thread");
        }
    }
    run_all_ops(fixture);
    for (int i = 0; i < LENGTH(names); ++i) {
        pthread_join(threads[i], NULL);
    }
}

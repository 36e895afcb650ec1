/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Dense calls advance while a peer is outside MPI, and idle ones hold nothing that others need. A
 * rank that is outside MPI waits for a file, so a fault is a hang and no case measures time.
 */

#include "hazards.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MIB_COUNT = (1 << 20) / sizeof(int), WARMUP_CALL_COUNT = 6 };

static MPI_Comm duplicate_world(const char *name)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, name);
    return comm;
}

/** Rank 0 returns, without calling MPI, once rank 1 has called this as often. */
static void wait_for_rank_1(void)
{
    static int call_count;
    char path[32];
    snprintf(path, sizeof(path), "signal-%d", call_count++);
    if (1 == rank) {
        FILE *file = fopen(path, "w");
        CHECK(NULL != file && 0 == fclose(file));
    }
    while (0 == rank && 0 != access(path, F_OK)) {
        usleep(1000);
    }
}

/** Rank 1 completes its `requests` while rank 0 is outside MPI. */
static void complete_on_rank_1_first(int count, MPI_Request *requests)
{
    if (1 == rank) {
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    }
    wait_for_rank_1();
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void poll_rarely(int count, MPI_Request *requests)
{
    for (int is_done = 0; !is_done; MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE)) {
        usleep(2000);
    }
}

static void fill_values(int *values, size_t count, int key)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = key + 7 * (int) i;
    }
}

static void check_values(const int *values, size_t count, int key)
{
    for (size_t i = 0; i < count; i++) {
        CHECK(values[i] == key + 7 * (int) i);
    }
}

/** On two ranks. */
static void test_calls_advance_together(void)
{
    enum { CALL_COUNT = 600, MAX_COUNT = 100 };
    static int inputs[CALL_COUNT][MAX_COUNT], outputs[CALL_COUNT][MAX_COUNT];
    static MPI_Request requests[CALL_COUNT];
    MPI_Comm comm = duplicate_world("overlap");
    for (int batch = 0; batch < 3; batch++) {
        for (int i = 0; i < CALL_COUNT; i++) {
            fill_values(inputs[i], MAX_COUNT, batch * CALL_COUNT + i - rank);
            if (0 == i % 3) {
                MPI_Ibcast(0 == rank ? inputs[i] : outputs[i], 1 + i % MAX_COUNT, MPI_INT, 0, comm,
                           &requests[i]);
            } else {
                MPI_Iallreduce(inputs[i], outputs[i], 1 + i % MAX_COUNT, MPI_INT, MPI_MAX, comm,
                               &requests[i]);
            }
        }
        if (batch > 0) {
            complete_on_rank_1_first(CALL_COUNT, requests);
        }
        MPI_Waitall(CALL_COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < CALL_COUNT; i++) {
            check_values(outputs[i], 0 == rank && 0 == i % 3 ? 0 : 1 + i % MAX_COUNT,
                         batch * CALL_COUNT + i);
        }
        MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
}

/** On two ranks of one host. The vector exceeds the shared memory that a call may hold. */
static void test_receiver_pulls(void)
{
    enum { COUNT = 5 * MIB_COUNT };
    int *input = malloc(COUNT * sizeof(int)), *output = malloc(COUNT * sizeof(int));
    MPI_Comm comm = duplicate_world("overlap");
    MPI_Request persistent, request;
    MPI_Allreduce_init(input, output, COUNT, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, &persistent);
    for (int call = 0; call < 8; call++) {
        fill_values(input, COUNT, call - rank);
        if (call < 4) {
            MPI_Ibcast(0 == rank ? input : output, COUNT, MPI_INT, 0, comm, &request);
        } else {
            request = persistent;
            MPI_Start(&request);
        }
        if (call % 4 < 3) {
            poll_rarely(1, &request);
        } else if (call < 4) {
            complete_on_rank_1_first(1, &request);
        } else {
            /* Rank 1's own sends complete only when rank 0 returns, but its result arrives. */
            for (int is_done;
                 1 == rank && ((volatile int *) output)[COUNT - 1] != call + 7 * (COUNT - 1);) {
                MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
                usleep(2000);
            }
            wait_for_rank_1();
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        check_values(output, 0 == rank && call < 4 ? 0 : COUNT, call);
        MPI_Barrier(comm);
    }
    MPI_Request_free(&persistent);
    MPI_Comm_free(&comm);
    free(input);
    free(output);
}

/** On two ranks. Rank 1 is the source, and completes all its calls before rank 0 starts one. */
static void test_source_leads(void)
{
    enum { CALL_COUNT = 1200, MAX_COUNT = 512 };
    int input[MAX_COUNT], output[MAX_COUNT];
    MPI_Comm comm = duplicate_world("overlap");
    for (int variant = 0; variant < 8; variant++) {
        const int count = variant % 2 ? MAX_COUNT : 1, form = variant / 4;
        const bool is_bcast = variant / 2 % 2;
        for (int call = -WARMUP_CALL_COUNT; call < CALL_COUNT; call++) {
            if (0 == call && 0 == rank) {
                wait_for_rank_1();
            }
            fill_values(input, count, call + rank - 1);
            if (is_bcast) {
                CALL_IN_FORM(form, Bcast, bcast, 1 == rank ? input : output, count, MPI_INT, 1,
                             comm);
            } else {
                CALL_IN_FORM(form, Reduce, reduce, input, output, count, MPI_INT, MPI_MAX, 0, comm);
            }
            check_values(output, 0 == rank ? count : 0, call);
        }
        if (1 == rank) {
            wait_for_rank_1();
        }
    }
    MPI_Comm_free(&comm);
}

/** Short and long bcasts from all roots, some with a larger count elsewhere, between allreduces. */
static void test_mixed_calls_in_flight(void)
{
    enum { CALL_COUNT = 90, CAPACITY = 80000 };
    static const int counts[] = {1, 30000, 27, 70000, 3000, 16000, 2};
    int (*buffers)[CAPACITY] = malloc(CALL_COUNT * sizeof(*buffers));
    MPI_Request requests[CALL_COUNT];
    MPI_Comm comm = duplicate_world("overlap");
    for (int batch = 0; batch < 4; batch++) {
        for (int i = 0; i < CALL_COUNT; i++) {
            const int count = counts[(i + batch) % 7], root = i / 2 % rank_count;
            const bool is_allreduce = 0 == i % 4;
            fill_values(buffers[i], count, batch + i - (rank != root));
            if (is_allreduce) {
                MPI_Iallreduce(MPI_IN_PLACE, buffers[i], count, MPI_INT, MPI_MAX, comm,
                               &requests[i]);
            } else {
                MPI_Ibcast(buffers[i], rank != root && 0 == (i + rank) % 5 ? CAPACITY : count,
                           MPI_INT, root, comm, &requests[i]);
            }
        }
        if (1 == (batch + rank / 2) % 2) {
            poll_rarely(CALL_COUNT, requests);
        }
        for (int i = CALL_COUNT - 1; i >= 0; i--) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            check_values(buffers[i], counts[(i + batch) % 7], batch + i);
        }
    }
    MPI_Comm_free(&comm);
    free(buffers);
}

/** The idle communicators and requests have used many times the shared memory. */
static void test_idle_users_hold_no_buffers(void)
{
    enum {
        COMM_COUNT = 100,
        REQUEST_COUNT = 2000,
        REQUEST_INT_COUNT = 4096,
        COUNT = MIB_COUNT / 2
    };
    static int input[COUNT], output[COUNT];
    static MPI_Request requests[REQUEST_COUNT];
    MPI_Comm comms[COMM_COUNT];
    for (int i = 0; i < COMM_COUNT; i++) {
        comms[i] = duplicate_world("idle");
        MPI_Allreduce(input, output, COUNT, MPI_INT, MPI_MAX, comms[i]);
    }
    for (int i = 0; i < REQUEST_COUNT; i++) {
        MPI_Allreduce_init(input, output, REQUEST_INT_COUNT, MPI_INT, MPI_MAX, comms[0],
                           MPI_INFO_NULL, &requests[i]);
        MPI_Start(&requests[i]);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Comm busy = duplicate_world("busy");
    for (int call = 0; call < 10; call++) {
        fill_values(input, COUNT, call - rank);
        MPI_Allreduce(input, output, COUNT, MPI_INT, MPI_MAX, busy);
        check_values(output, COUNT, call);
    }
    MPI_Comm_free(&busy);
    for (int i = 0; i < REQUEST_COUNT; i++) {
        MPI_Request_free(&requests[i]);
    }
    for (int i = 0; i < COMM_COUNT; i++) {
        MPI_Comm_free(&comms[i]);
    }
}

typedef struct {
    MPI_Comm comm;
    MPI_Op op;
    int count;
    _Atomic long thread_id;
} waiter_t;

static thread_local const waiter_t *own_waiter;

/** Each waiter has another count. */
static void maximize_in_own_thread(void *in, void *inout, int *count, MPI_Datatype *)
{
    CHECK(NULL != own_waiter && *count == own_waiter->count);
    for (int i = 0; i < *count; i++) {
        ((int *) inout)[i]
            = ((int *) in)[i] > ((int *) inout)[i] ? ((int *) in)[i] : ((int *) inout)[i];
    }
}

static void *reduce_once(void *argument)
{
    int input[64], output[64];
    waiter_t *waiter = argument;
    own_waiter = waiter;
    waiter->thread_id = syscall(SYS_gettid);
    fill_values(input, waiter->count, -rank);
    MPI_Allreduce(input, output, waiter->count, MPI_INT, waiter->op, waiter->comm);
    check_values(output, waiter->count, 0);
    return NULL;
}

static bool is_asleep(long thread_id)
{
    char path[64], state = 0;
    snprintf(path, sizeof(path), "/proc/self/task/%ld/stat", thread_id);
    FILE *file = fopen(path, "r");
    if (NULL != file) {
        CHECK(1 == fscanf(file, "%*s %*s %c", &state) && 0 == fclose(file));
    }
    return 'S' == state;
}

/** On two ranks. All waiting threads of rank 1 but one sleep, and each applies its own operation.
 */
static void test_waiting_threads_sleep(void)
{
    enum { THREAD_COUNT = 6 };
    waiter_t waiters[THREAD_COUNT] = {};
    pthread_t threads[THREAD_COUNT];
    MPI_Op op;
    MPI_Op_create(maximize_in_own_thread, 1, &op);
    for (int i = 0; i < THREAD_COUNT; i++) {
        /* With and without shared memory, and on both sides of the fast path's limit. */
        waiters[i] = (waiter_t) {duplicate_world("overlap"), op, 1 + 10 * i, 0};
        for (int call = 0; call < i % 2 * WARMUP_CALL_COUNT; call++) {
            reduce_once(&waiters[i]);
        }
        waiters[i].thread_id = 0;
    }
    for (int i = 0; 1 == rank && i < THREAD_COUNT; i++) {
        CHECK(0 == pthread_create(&threads[i], NULL, reduce_once, &waiters[i]));
    }
    for (int asleep_count = 0; 1 == rank && asleep_count < THREAD_COUNT - 1; usleep(1000)) {
        asleep_count = 0;
        for (int i = 0; i < THREAD_COUNT; i++) {
            asleep_count += is_asleep(waiters[i].thread_id);
        }
    }
    wait_for_rank_1();
    for (int i = THREAD_COUNT - 1; i >= 0; i--) {
        if (1 == rank) {
            CHECK(0 == pthread_join(threads[i], NULL));
        } else {
            reduce_once(&waiters[i]);
        }
        MPI_Comm_free(&waiters[i].comm);
    }
    MPI_Op_free(&op);
}

const test_case_t overlap_cases[] = {TEST_CASE(calls_advance_together),
                                     TEST_CASE(receiver_pulls),
                                     TEST_CASE(source_leads),
                                     TEST_CASE(mixed_calls_in_flight),
                                     TEST_CASE(idle_users_hold_no_buffers),
                                     TEST_CASE(waiting_threads_sleep),
                                     {}};

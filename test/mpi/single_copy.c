/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * single_copy [sessions|spawn]: sends large messages around a ring from each kind of memory, and
 * checks every byte. After each step it prints "STEP RANK BYTES MAPPED UNMAPPED": the bytes that
 * the rank transferred, and the increments of smsc/nodemem's variables, which are 0 without it.
 *
 * "sessions" does so in two consecutive MPI sessions, and "spawn" also in a child job and between
 * the two jobs. If faults/accelerator.c is loaded, a further step receives into device memory.
 */

#include "../faults/accelerator.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak mock_get_arena
#pragma weak mock_set_memory_kind

#define REQUIRE(condition) ((condition) ? (void) 0 : abort_process(#condition, __LINE__))

enum { GUARD_BYTES = 256, CAPACITY = (8 << 20) + 8192, COUNTER_COUNT = 2 };

/* Above btl/sm's eager limit, and around the thresholds of common_nodemem_copy.c. */
static const int sizes[] = {5000, 16383, 16384, 20481, 32768, 100003, 1 << 20, (8 << 20) + 4099};

static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[COUNTER_COUNT];
static bool has_counters;
static char static_input[CAPACITY], static_output[CAPACITY];

[[noreturn]] static void abort_process(const char *condition, int line)
{
    fprintf(stderr, "single_copy.c:%d: expected %s\n", line, condition);
    abort();
}

static void start_counters(void)
{
    static const char *const names[] = {"smsc_nodemem_mapped_bytes", "smsc_nodemem_unmapped_bytes"};
    int provided, index, count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < COUNTER_COUNT; i++) {
        has_counters
            = MPI_SUCCESS == MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_COUNTER, &index)
              && MPI_SUCCESS == MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &count)
              && MPI_SUCCESS == MPI_T_pvar_start(session, handles[i]);
    }
}

static void finish_counters(const char *step, int rank, long byte_count)
{
    unsigned long long values[COUNTER_COUNT] = {};
    for (int i = 0; has_counters && i < COUNTER_COUNT; i++) {
        REQUIRE(MPI_SUCCESS == MPI_T_pvar_read(session, handles[i], &values[i]));
    }
    printf("%s %d %ld %llu %llu\n", step, rank, byte_count, values[0], values[1]);
    fflush(stdout);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static char get_byte(int sender, int size, int index)
{
    return (char) (1 + ((unsigned) (index + size + 7 * sender) * 2654435761U >> 25));
}

static void fill_message(char *message, int sender, int size)
{
    for (int i = 0; i < size; i++) {
        message[i] = get_byte(sender, size, i);
    }
}

static void check_message(const char *message, int sender, int size)
{
    for (int i = -GUARD_BYTES; i < size + GUARD_BYTES; i++) {
        REQUIRE(message[i] == (i < 0 || i >= size ? 0 : get_byte(sender, size, i)));
    }
}

static void run_ring(MPI_Comm comm, const char *step, char *send_buffer, char *receive_buffer)
{
    const bool is_device = NULL != mock_get_arena && mock_get_arena() == receive_buffer;
    int rank, rank_count;
    long byte_count = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &rank_count);
    const int source = (rank + rank_count - 1) % rank_count;
    start_counters();
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        char *sent = send_buffer + 3 * i, *received = receive_buffer + GUARD_BYTES + 11 * i;
        fill_message(sent, rank, sizes[i]);
        memset(received - GUARD_BYTES, 0, sizes[i] + 2 * GUARD_BYTES);
        if (is_device) {
            mock_set_memory_kind(receive_buffer, CAPACITY, true);
        }
        MPI_Sendrecv(sent, sizes[i], MPI_CHAR, (rank + 1) % rank_count, 0, received, sizes[i],
                     MPI_CHAR, source, 0, comm, MPI_STATUS_IGNORE);
        if (is_device) {
            mock_set_memory_kind(receive_buffer, CAPACITY, false);
        }
        check_message(received, source, sizes[i]);
        byte_count += sizes[i];
    }
    finish_counters(step, rank, byte_count);
}

/* Puts a message into the next rank's window, and gets it back. */
static void run_window(MPI_Comm comm, char *window_buffer)
{
    enum { SIZE = 300007 };
    enum { WINDOW_SIZE = SIZE + 2 * GUARD_BYTES };
    char *origin = window_buffer + WINDOW_SIZE;
    int rank, rank_count;
    MPI_Win window;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &rank_count);
    const int target = (rank + 1) % rank_count;
    memset(window_buffer, 0, (size_t) 2 * WINDOW_SIZE);
    fill_message(origin + GUARD_BYTES, rank, SIZE);
    MPI_Win_create(window_buffer, WINDOW_SIZE, 1, MPI_INFO_NULL, comm, &window);
    start_counters();
    MPI_Win_fence(0, window);
    MPI_Put(origin + GUARD_BYTES, SIZE, MPI_CHAR, target, GUARD_BYTES, SIZE, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    check_message(window_buffer + GUARD_BYTES, (rank + rank_count - 1) % rank_count, SIZE);
    memset(origin, 0, WINDOW_SIZE);
    MPI_Get(origin + GUARD_BYTES, SIZE, MPI_CHAR, target, GUARD_BYTES, SIZE, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    check_message(origin + GUARD_BYTES, rank, SIZE);
    finish_counters("window", rank, 2L * SIZE);
    MPI_Win_free(&window);
}

static void run_steps(MPI_Comm comm, bool has_window)
{
    run_ring(comm, "static", static_input, static_output);

    char *buffer = malloc(CAPACITY);
    run_ring(comm, "malloc", buffer, static_output);
    free(buffer);

    MPI_Alloc_mem(CAPACITY, MPI_INFO_NULL, (void *) &buffer);
    run_ring(comm, "alloc_mem", buffer, static_output);
    run_ring(comm, "into_alloc_mem", static_input, buffer);
    if (NULL != mock_get_arena) {
        run_ring(comm, "device", buffer, mock_get_arena());
    }
    if (has_window) {
        run_window(comm, buffer);
    }
    MPI_Free_mem(buffer);
}

static void run_session(void)
{
    MPI_Session mpi_session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &mpi_session);
    MPI_Group_from_session_pset(mpi_session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "ring", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    run_steps(comm, false);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&mpi_session);
}

static void run_with_other_job(char **argv)
{
    MPI_Comm other_job, both_jobs;
    MPI_Comm_get_parent(&other_job);
    const bool is_child = MPI_COMM_NULL != other_job;
    if (!is_child) {
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other_job,
                       MPI_ERRCODES_IGNORE);
    }
    MPI_Intercomm_merge(other_job, is_child, &both_jobs);
    char *buffer;
    MPI_Alloc_mem(CAPACITY, MPI_INFO_NULL, (void *) &buffer);
    run_ring(both_jobs, "both_jobs", buffer, static_output);
    MPI_Free_mem(buffer);
    MPI_Comm_free(&both_jobs);
    MPI_Comm_disconnect(&other_job);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (0 == strcmp(mode, "sessions")) {
        run_session();
        run_session();
        return 0;
    }
    MPI_Init(&argc, &argv);
    if (0 == strcmp(mode, "spawn")) {
        run_with_other_job(argv);
    }
    run_steps(MPI_COMM_WORLD, true);
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * selection [CVAR VALUE]: calls each dense collective once in each form and checks the results.
 * Each call has a communicator named after its slot. The reduction operation prints "frame SLOT
 * FUNCTION" for each function on its stack, which shows whose algorithm runs. With arguments, the
 * integer VALUE is first written to the MPI_T control variable CVAR.
 */

#define _GNU_SOURCE

#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 8, MAX_FRAMES = 32 };
enum { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

static char slot_name[MPI_MAX_OBJECT_NAME];
static int rank, rank_count, input[MAX_RANKS], output[MAX_RANKS];
static MPI_Comm comm;
static MPI_Request request;

static void check(bool condition, const char *description)
{
    if (!condition) {
        fprintf(stderr, "rank %d, slot \"%s\": check of %s failed\n", rank, slot_name, description);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void add_and_print_stack(void *operand, void *result, int *count, MPI_Datatype *)
{
    void *frames[MAX_FRAMES];
    const int frame_count = backtrace(frames, MAX_FRAMES);
    for (int i = 0; i < frame_count; i++) {
        Dl_info symbol;
        if (0 != dladdr(frames[i], &symbol) && NULL != symbol.dli_sname) {
            printf("frame %s %s\n", slot_name, symbol.dli_sname);
        }
    }
    for (int i = 0; i < *count; i++) {
        ((int *) result)[i] += ((const int *) operand)[i];
    }
}

static void prepare_call(const char *collective, int form)
{
    snprintf(slot_name, sizeof(slot_name), "%s%s%s", NONBLOCKING == form ? "i" : "", collective,
             PERSISTENT == form ? "_init" : "");
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, slot_name);
    for (int i = 0; i < rank_count; i++) {
        input[i] = 100 * i + rank + 1;
        output[i] = 0 == rank ? -1 : -2;
    }
}

static void complete_call(int form)
{
    if (PERSISTENT == form) {
        MPI_Start(&request);
    }
    if (BLOCKING != form) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (PERSISTENT == form) {
        MPI_Request_free(&request);
    }
    MPI_Comm_free(&comm);
}

#define CALL(name, Name, ...)                                                                   \
    prepare_call(#name, form);                                                                  \
    (void) (BLOCKING == form ? MPI_##Name(__VA_ARGS__ __VA_OPT__(, ) comm)                      \
            : NONBLOCKING == form                                                               \
                ? MPI_I##name(__VA_ARGS__ __VA_OPT__(, ) comm, &request)                        \
                : MPI_##Name##_init(__VA_ARGS__ __VA_OPT__(, ) comm, MPI_INFO_NULL, &request)); \
    complete_call(form)

static void check_gathered_blocks(void)
{
    for (int i = 0; i < rank_count; i++) {
        check(i + 1 == output[i], "a block");
    }
}

static void call_collectives(int form, MPI_Op op)
{
    const int sum = rank_count * (rank_count + 1) / 2;
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    for (int i = 0; i < rank_count; i++) {
        counts[i] = 1;
        displacements[i] = i;
    }
    CALL(allreduce, Allreduce, input, output, 1, MPI_INT, op);
    check(sum == output[0], "the sum");
    CALL(reduce, Reduce, input, output, 1, MPI_INT, op, 0);
    check(0 != rank || sum == output[0], "the sum");
    CALL(reduce_scatter, Reduce_scatter, input, output, counts, MPI_INT, op);
    check(100 * rank * rank_count + sum == output[0], "the sum");
    CALL(reduce_scatter_block, Reduce_scatter_block, input, output, 1, MPI_INT, op);
    check(100 * rank * rank_count + sum == output[0], "the sum");
    CALL(scan, Scan, input, output, 1, MPI_INT, op);
    check((rank + 1) * (rank + 2) / 2 == output[0], "the prefix");
    CALL(exscan, Exscan, input, output, 1, MPI_INT, op);
    check((0 == rank ? -1 : rank * (rank + 1) / 2) == output[0], "the prefix");
    CALL(bcast, Bcast, output, 1, MPI_INT, 0);
    check(-1 == output[0], "the root's value");
    CALL(allgather, Allgather, input, 1, MPI_INT, output, 1, MPI_INT);
    check_gathered_blocks();
    CALL(allgatherv, Allgatherv, input, 1, MPI_INT, output, counts, displacements, MPI_INT);
    check_gathered_blocks();
    CALL(barrier, Barrier);
}

static void write_control_variable(const char *name, int value)
{
    int provided, index, count;
    MPI_T_cvar_handle handle;
    check(MPI_SUCCESS == MPI_T_init_thread(MPI_THREAD_SINGLE, &provided)
              && MPI_SUCCESS == MPI_T_cvar_get_index(name, &index)
              && MPI_SUCCESS == MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)
              && MPI_SUCCESS == MPI_T_cvar_write(handle, &value)
              && MPI_SUCCESS == MPI_T_cvar_handle_free(&handle) && MPI_SUCCESS == MPI_T_finalize(),
          name);
}

int main(int argc, char **argv)
{
    MPI_Op op;
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    check(rank_count <= MAX_RANKS, "the rank count");
    if (argc > 2) {
        write_control_variable(argv[1], atoi(argv[2]));
    }
    MPI_Op_create(add_and_print_stack, 1, &op);
    for (int form = 0; form < FORM_COUNT; form++) {
        call_collectives(form, op);
    }
    MPI_Op_free(&op);
    MPI_Finalize();
    return 0;
}

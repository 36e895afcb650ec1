/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * A profiler for LD_PRELOAD, for programs that call MPI from one thread. Open MPI's Fortran
 * bindings call the PMPI_ functions of the C interface, so the wrappers replace both names.
 *
 * It measures from the return of MPI_Init to the return of MPI_Finalize. MPI_Pcontrol(1) restarts
 * the measurement from zero, and MPI_Pcontrol(0) ends it. The time of a start, wait or test is
 * divided equally among its non-null requests, and added to the functions that created them.
 *
 * At the end rank 0 prints to stdout each libmpi that it has loaded, and one line of JSON with its
 * elapsed time and each function's means over all ranks:
 *   mpi_library: /usr/lib/libmpi.so.40
 *   {"mpi_profile": {"seconds": 1.5, "functions": {"Bcast": {"calls": 4, "seconds": 0.1}}}}
 */

#define _GNU_SOURCE

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Parameter types. */
#define SEND const void *, int, MPI_Datatype
#define RECEIVE void *, int, MPI_Datatype
#define SEND_V const void *, const int *, const int *, MPI_Datatype
#define RECEIVE_V void *, const int *, const int *, MPI_Datatype
#define SEND_W(displacement) const void *, const int *, const displacement *, const MPI_Datatype *
#define RECEIVE_W(displacement) void *, const int *, const displacement *, const MPI_Datatype *
#define REDUCTION const void *, void *, int, MPI_Datatype, MPI_Op
#define ENVELOPE int, int, MPI_Comm
#define ADJACENCY int, const int *, const int *

/* The three forms of a collective. */
#define COLLECTIVE(name, nonblocking_name, ...)                   \
    BLOCKING(name, __VA_ARGS__)                                   \
    CREATES_REQUEST(nonblocking_name, __VA_ARGS__, MPI_Request *) \
    CREATES_REQUEST(name##_init, __VA_ARGS__, MPI_Info, MPI_Request *)

/* The profiled functions. Each use defines BLOCKING and CREATES_REQUEST. */
/* clang-format off */
#define FUNCTIONS                                                                                  \
    COLLECTIVE(Allgather, Iallgather, SEND, RECEIVE, MPI_Comm)                                     \
    COLLECTIVE(Allgatherv, Iallgatherv, SEND, RECEIVE_V, MPI_Comm)                                 \
    COLLECTIVE(Allreduce, Iallreduce, REDUCTION, MPI_Comm)                                         \
    COLLECTIVE(Alltoall, Ialltoall, SEND, RECEIVE, MPI_Comm)                                       \
    COLLECTIVE(Alltoallv, Ialltoallv, SEND_V, RECEIVE_V, MPI_Comm)                                 \
    COLLECTIVE(Alltoallw, Ialltoallw, SEND_W(int), RECEIVE_W(int), MPI_Comm)                       \
    COLLECTIVE(Barrier, Ibarrier, MPI_Comm)                                                        \
    COLLECTIVE(Bcast, Ibcast, RECEIVE, int, MPI_Comm)                                              \
    COLLECTIVE(Exscan, Iexscan, REDUCTION, MPI_Comm)                                               \
    COLLECTIVE(Gather, Igather, SEND, RECEIVE, int, MPI_Comm)                                      \
    COLLECTIVE(Gatherv, Igatherv, SEND, RECEIVE_V, int, MPI_Comm)                                  \
    COLLECTIVE(Reduce, Ireduce, REDUCTION, int, MPI_Comm)                                          \
    COLLECTIVE(Reduce_scatter, Ireduce_scatter,                                                    \
               const void *, void *, const int *, MPI_Datatype, MPI_Op, MPI_Comm)                  \
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, REDUCTION, MPI_Comm)                   \
    COLLECTIVE(Scan, Iscan, REDUCTION, MPI_Comm)                                                   \
    COLLECTIVE(Scatter, Iscatter, SEND, RECEIVE, int, MPI_Comm)                                    \
    COLLECTIVE(Scatterv, Iscatterv, SEND_V, RECEIVE, int, MPI_Comm)                                \
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, SEND, RECEIVE, MPI_Comm)                   \
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, SEND, RECEIVE_V, MPI_Comm)               \
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, SEND, RECEIVE, MPI_Comm)                     \
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, SEND_V, RECEIVE_V, MPI_Comm)               \
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,                                            \
               SEND_W(MPI_Aint), RECEIVE_W(MPI_Aint), MPI_Comm)                                    \
    BLOCKING(Send, SEND, ENVELOPE)                                                                 \
    BLOCKING(Rsend, SEND, ENVELOPE)                                                                \
    BLOCKING(Ssend, SEND, ENVELOPE)                                                                \
    BLOCKING(Recv, RECEIVE, ENVELOPE, MPI_Status *)                                                \
    BLOCKING(Sendrecv, SEND, int, int, RECEIVE, ENVELOPE, MPI_Status *)                            \
    BLOCKING(Sendrecv_replace, RECEIVE, int, int, ENVELOPE, MPI_Status *)                          \
    BLOCKING(Probe, ENVELOPE, MPI_Status *)                                                        \
    BLOCKING(Iprobe, ENVELOPE, int *, MPI_Status *)                                                \
    BLOCKING(Mprobe, ENVELOPE, MPI_Message *, MPI_Status *)                                        \
    BLOCKING(Improbe, ENVELOPE, int *, MPI_Message *, MPI_Status *)                                \
    BLOCKING(Mrecv, RECEIVE, MPI_Message *, MPI_Status *)                                          \
    CREATES_REQUEST(Isend, SEND, ENVELOPE, MPI_Request *)                                          \
    CREATES_REQUEST(Irsend, SEND, ENVELOPE, MPI_Request *)                                         \
    CREATES_REQUEST(Issend, SEND, ENVELOPE, MPI_Request *)                                         \
    CREATES_REQUEST(Irecv, RECEIVE, ENVELOPE, MPI_Request *)                                       \
    CREATES_REQUEST(Send_init, SEND, ENVELOPE, MPI_Request *)                                      \
    CREATES_REQUEST(Recv_init, RECEIVE, ENVELOPE, MPI_Request *)                                   \
    CREATES_REQUEST(Comm_idup, MPI_Comm, MPI_Comm *, MPI_Request *)                                \
    BLOCKING(Comm_dup, MPI_Comm, MPI_Comm *)                                                       \
    BLOCKING(Comm_create, MPI_Comm, MPI_Group, MPI_Comm *)                                         \
    BLOCKING(Comm_split, MPI_Comm, int, int, MPI_Comm *)                                           \
    BLOCKING(Comm_split_type, MPI_Comm, int, int, MPI_Info, MPI_Comm *)                            \
    BLOCKING(Comm_free, MPI_Comm *)                                                                \
    BLOCKING(Cart_create, MPI_Comm, int, const int *, const int *, int, MPI_Comm *)                \
    BLOCKING(Dist_graph_create, MPI_Comm, ADJACENCY, const int *, const int *,                     \
             MPI_Info, int, MPI_Comm *)                                                            \
    BLOCKING(Dist_graph_create_adjacent, MPI_Comm, ADJACENCY, ADJACENCY,                           \
             MPI_Info, int, MPI_Comm *)
/* clang-format on */

/* PARAMETERS(A, B) expands to "A p2, B p1", and ARGUMENTS(A, B) to "p2, p1". */
#define FORMAT_1(format, type) format(type, p1)
#define FORMAT_2(format, type, ...) format(type, p2), FORMAT_1(format, __VA_ARGS__)
#define FORMAT_3(format, type, ...) format(type, p3), FORMAT_2(format, __VA_ARGS__)
#define FORMAT_4(format, type, ...) format(type, p4), FORMAT_3(format, __VA_ARGS__)
#define FORMAT_5(format, type, ...) format(type, p5), FORMAT_4(format, __VA_ARGS__)
#define FORMAT_6(format, type, ...) format(type, p6), FORMAT_5(format, __VA_ARGS__)
#define FORMAT_7(format, type, ...) format(type, p7), FORMAT_6(format, __VA_ARGS__)
#define FORMAT_8(format, type, ...) format(type, p8), FORMAT_7(format, __VA_ARGS__)
#define FORMAT_9(format, type, ...) format(type, p9), FORMAT_8(format, __VA_ARGS__)
#define FORMAT_10(format, type, ...) format(type, p10), FORMAT_9(format, __VA_ARGS__)
#define FORMAT_11(format, type, ...) format(type, p11), FORMAT_10(format, __VA_ARGS__)
#define FORMAT_12(format, type, ...) format(type, p12), FORMAT_11(format, __VA_ARGS__)
#define SELECT_13TH(a, b, c, d, e, f, g, h, i, j, k, l, selected, ...) selected
#define FORMAT_ALL(format, ...)                                                             \
    SELECT_13TH(__VA_ARGS__, FORMAT_12, FORMAT_11, FORMAT_10, FORMAT_9, FORMAT_8, FORMAT_7, \
                FORMAT_6, FORMAT_5, FORMAT_4, FORMAT_3, FORMAT_2, FORMAT_1, )               \
    (format, __VA_ARGS__)
#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name
#define PARAMETERS(...) FORMAT_ALL(AS_PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...) FORMAT_ALL(AS_ARGUMENT, __VA_ARGS__)

#define CREATES_REQUEST BLOCKING
#define BLOCKING(name, ...) FUNCTION_##name,
/* FUNCTION_OTHER gets the time of requests whose origin is unknown. */
enum function { FUNCTION_OTHER, FUNCTIONS FUNCTION_COUNT };
#undef BLOCKING
#define BLOCKING(name, ...) #name,
static const char *const function_names[] = {"other", FUNCTIONS};
#undef BLOCKING
#undef CREATES_REQUEST

/* Only doubles, so that one reduction sums all members. */
static struct {
    double calls[FUNCTION_COUNT], seconds[FUNCTION_COUNT];
} profile;
static bool is_enabled;
static double enable_time, elapsed_seconds;
/* MPI calls from callbacks are part of the outer call. */
static int call_depth;

/* A direct-mapped table: a new request replaces an older one with the same hash. */
#define ORIGIN_INDEX_BITS 16
static struct request_origin {
    MPI_Request request;
    enum function function;
} request_origins[1 << ORIGIN_INDEX_BITS];

static struct request_origin *get_origin_slot(MPI_Request request)
{
    uint64_t hash = (uintptr_t) request * UINT64_C(0x9e3779b97f4a7c15);

    return &request_origins[hash >> (64 - ORIGIN_INDEX_BITS)];
}

/* The functions among which the time of the current call is divided. */
static struct {
    int total_weight, function_count, weights[FUNCTION_COUNT];
    enum function functions[FUNCTION_COUNT];
    double start_time;
} current_call;

static double get_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

static bool is_measuring(void)
{
    return is_enabled && 0 == call_depth;
}

static void add_weight(enum function function)
{
    if (0 == current_call.weights[function]++) {
        current_call.functions[current_call.function_count++] = function;
    }
    current_call.total_weight++;
}

static void attribute_to_function(enum function function)
{
    if (is_measuring()) {
        profile.calls[function]++;
        add_weight(function);
    }
}

static void attribute_to_requests(int count, const MPI_Request *requests)
{
    for (int i = 0; is_measuring() && i < count; i++) {
        if (MPI_REQUEST_NULL != requests[i]) {
            const struct request_origin *origin = get_origin_slot(requests[i]);

            add_weight(origin->request == requests[i] ? origin->function : FUNCTION_OTHER);
        }
    }
}

static void enter_call(void)
{
    if (0 == call_depth++) {
        current_call.start_time = get_time();
    }
}

static void leave_call(void)
{
    if (0 != --call_depth) {
        return;
    }
    double seconds = get_time() - current_call.start_time;

    for (int i = 0; i < current_call.function_count; i++) {
        enum function function = current_call.functions[i];

        profile.seconds[function]
            += seconds * current_call.weights[function] / current_call.total_weight;
        current_call.weights[function] = 0;
    }
    current_call.function_count = current_call.total_weight = 0;
}

#define FIND_LIBRARY_FUNCTION(name) ((typeof(PMPI_##name) *) dlsym(RTLD_NEXT, "PMPI_" #name))
#define DEFINE_MPI_ALIAS(name) [[gnu::alias("PMPI_" #name)]] typeof(PMPI_##name) MPI_##name;

#define WRAPPER(name, before, after, ...)                     \
    int PMPI_##name(PARAMETERS(__VA_ARGS__))                  \
    {                                                         \
        static typeof(PMPI_##name) *library_function;         \
                                                              \
        if (NULL == library_function) {                       \
            library_function = FIND_LIBRARY_FUNCTION(name);   \
        }                                                     \
        before;                                               \
        enter_call();                                         \
        int error = library_function(ARGUMENTS(__VA_ARGS__)); \
        leave_call();                                         \
        after;                                                \
        return error;                                         \
    }                                                         \
    DEFINE_MPI_ALIAS(name)
#define BLOCKING(name, ...) WRAPPER(name, attribute_to_function(FUNCTION_##name), , __VA_ARGS__)
#define CREATES_REQUEST(name, ...)                        \
    WRAPPER(name, attribute_to_function(FUNCTION_##name), \
            *get_origin_slot(*p1) = ((struct request_origin) {*p1, FUNCTION_##name}), __VA_ARGS__)
#define USES_REQUESTS(name, count, requests, ...) \
    WRAPPER(name, attribute_to_requests(count, requests), , __VA_ARGS__)

/* clang-format off */
FUNCTIONS
USES_REQUESTS(Start, 1, p1, MPI_Request *)
USES_REQUESTS(Startall, p2, p1, int, MPI_Request *)
USES_REQUESTS(Request_free, 1, p1, MPI_Request *)
USES_REQUESTS(Wait, 1, p2, MPI_Request *, MPI_Status *)
USES_REQUESTS(Waitall, p3, p2, int, MPI_Request *, MPI_Status *)
USES_REQUESTS(Waitany, p4, p3, int, MPI_Request *, int *, MPI_Status *)
USES_REQUESTS(Waitsome, p5, p4, int, MPI_Request *, int *, int *, MPI_Status *)
USES_REQUESTS(Test, 1, p3, MPI_Request *, int *, MPI_Status *)
USES_REQUESTS(Testall, p4, p3, int, MPI_Request *, int *, MPI_Status *)
USES_REQUESTS(Testany, p5, p4, int, MPI_Request *, int *, int *, MPI_Status *)
USES_REQUESTS(Testsome, p5, p4, int, MPI_Request *, int *, int *, MPI_Status *)
WRAPPER(Init, , MPI_Pcontrol(1), int *, char ***)
WRAPPER(Init_thread, , MPI_Pcontrol(1), int *, char ***, int, int *)
/* clang-format on */

int PMPI_Pcontrol(const int level, ...)
{
    if (0 != level) {
        memset(&profile, 0, sizeof profile);
        enable_time = get_time();
    } else if (is_enabled) {
        elapsed_seconds = get_time() - enable_time;
    }
    is_enabled = 0 != level;
    return MPI_SUCCESS;
}
DEFINE_MPI_ALIAS(Pcontrol)

static int print_if_libmpi(struct dl_phdr_info *object, size_t, void *)
{
    if (NULL != strstr(object->dlpi_name, "/libmpi.so")) {
        printf("\nmpi_library: %s", object->dlpi_name);
    }
    return 0;
}

static void print_profile(int rank_count)
{
    const char *separator = "";

    dl_iterate_phdr(print_if_libmpi, NULL);
    printf("\n{\"mpi_profile\": {\"seconds\": %g, \"functions\": {", elapsed_seconds);
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        if (profile.seconds[i] > 0) {
            printf("%s\"%s\": {\"calls\": %g, \"seconds\": %g}", separator, function_names[i],
                   profile.calls[i] / rank_count, profile.seconds[i] / rank_count);
            separator = ", ";
        }
    }
    puts("}}}");
    fflush(stdout);
}

/*
 * MPI_Finalize is timed because a cost can move between it and earlier calls. For example, the
 * first large malloc() after a program has freed its data consolidates the heap.
 */
int PMPI_Finalize(void)
{
    int rank, rank_count;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    FIND_LIBRARY_FUNCTION(Allreduce)(MPI_IN_PLACE, &profile, sizeof profile / sizeof(double),
                                     MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    int error = FIND_LIBRARY_FUNCTION(Finalize)();

    MPI_Pcontrol(0);
    if (0 == rank) {
        print_profile(rank_count);
    }
    return error;
}
DEFINE_MPI_ALIAS(Finalize)

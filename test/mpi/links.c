/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * links DIRECTORY SCENARIO [BYTES]: neighbor calls from rank 0 to the others, in which one end is
 * absent or many queues are alive. The ranks synchronize outside MPI through files in DIRECTORY.
 * Each prints "RANK NAME VALUE" for some performance variables, counted after a warm-up.
 */

#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EDGE_COUNT = 2, GAP_BYTES = 100, WARMUP_CALL_COUNT = 4, MAX_PATH_BYTES = 4096 };

#define REQUIRE(condition) ((condition) ? (void) 0 : fail(#condition, __LINE__))

static void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s\n", line, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int rank, block_bytes;
static const char *directory;

enum { BYTES_PULLED, BYTES_UNEXPECTED, VARIABLE_COUNT = 5 };
static const char *variable_names[VARIABLE_COUNT]
    = {"coll_cartneigh_bytes_pulled", "coll_cartneigh_bytes_unexpected",
       "coll_cartneigh_blocks_shared_memory", "coll_cartneigh_fallbacks_first_calls",
       "coll_cartneigh_fallbacks_no_shared_memory"};
static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[VARIABLE_COUNT];

static void start_variables(void)
{
    int index, count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &count);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        REQUIRE(MPI_SUCCESS
                == MPI_T_pvar_get_index(variable_names[i], MPI_T_PVAR_CLASS_COUNTER, &index));
        MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &count);
        MPI_T_pvar_start(session, handles[i]);
    }
}

static unsigned long long read_variable(int index)
{
    unsigned long long value;
    MPI_T_pvar_read(session, handles[index], &value);
    return value;
}

/** Keep `absent_rank` outside MPI until the other of ranks 0 and 1 has called this too. */
static void wait_outside_mpi(int absent_rank)
{
    static int marker_count;
    char path[MAX_PATH_BYTES];
    snprintf(path, sizeof(path), "%s/%d", directory, marker_count++);
    if (rank != absent_rank) {
        FILE *marker = fopen(path, "w");
        REQUIRE(NULL != marker && 0 == fclose(marker));
    }
    while (0 != access(path, F_OK)) {
        usleep(1000);
    }
}

/** @return A graph with EDGE_COUNT edges from rank 0 to `target`. */
static MPI_Comm create_graph(int target)
{
    const int sources[EDGE_COUNT] = {}, targets[EDGE_COUNT] = {target, target},
              weights[EDGE_COUNT] = {1, 1};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank == target ? EDGE_COUNT : 0, sources,
                                   weights, 0 == rank ? EDGE_COUNT : 0, targets, weights,
                                   MPI_INFO_NULL, 0, &graph);
    return graph;
}

enum form { BLOCKING, NONBLOCKING, PERSISTENT };

/** An alltoallv whose blocks are not adjacent. */
struct call {
    unsigned char *buffer;
    int seed, counts[EDGE_COUNT], offsets[EDGE_COUNT], is_target;
    enum form form;
    MPI_Request request;
};

static unsigned char get_expected_byte(const struct call *call, int edge, int offset)
{
    return (unsigned char) (call->seed * 7 + edge * 101 + offset + offset / 251);
}

/** @param spare_bytes Added to the receive counts, so that the receiver stages the blocks. */
static void start_call(struct call *call, MPI_Comm graph, enum form form, int seed, int spare_bytes)
{
    const int count = block_bytes + (0 == rank ? 0 : spare_bytes);
    int in_degree, out_degree, is_weighted;
    char unused;
    MPI_Dist_graph_neighbors_count(graph, &in_degree, &out_degree, &is_weighted);
    *call = (struct call) {calloc(EDGE_COUNT, (size_t) count + GAP_BYTES),
                           seed,
                           {count, count},
                           {count + GAP_BYTES, 0},
                           in_degree > 0,
                           form,
                           MPI_REQUEST_NULL};
    for (int edge = 0; 0 == rank && edge < EDGE_COUNT; edge++) {
        for (int i = 0; i < block_bytes; i++) {
            call->buffer[call->offsets[edge] + i] = get_expected_byte(call, edge, i);
        }
    }
#define ARGUMENTS                                                                       \
    0 == rank ? (void *) call->buffer : &unused, call->counts, call->offsets, MPI_BYTE, \
        0 == rank ? &unused : (void *) call->buffer, call->counts, call->offsets, MPI_BYTE, graph
    if (BLOCKING == form) {
        MPI_Neighbor_alltoallv(ARGUMENTS);
    } else if (NONBLOCKING == form) {
        MPI_Ineighbor_alltoallv(ARGUMENTS, &call->request);
    } else {
        MPI_Neighbor_alltoallv_init(ARGUMENTS, MPI_INFO_NULL, &call->request);
        MPI_Start(&call->request);
    }
#undef ARGUMENTS
}

static void finish_call(struct call *call)
{
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    for (int edge = 0; call->is_target && edge < EDGE_COUNT; edge++) {
        const unsigned char *block = call->buffer + call->offsets[edge];
        for (int i = 0; i < call->counts[edge] + GAP_BYTES; i++) {
            REQUIRE(block[i] == (i < block_bytes ? get_expected_byte(call, edge, i) : 0));
        }
    }
    if (PERSISTENT == call->form) {
        MPI_Request_free(&call->request);
    }
    free(call->buffer);
}

static void run_call(MPI_Comm graph, enum form form, int seed)
{
    struct call call;
    start_call(&call, graph, form, seed, 0);
    finish_call(&call);
}

/** The target completes many calls, newest first, while the source is outside MPI. */
static void run_with_absent_source(MPI_Comm graph)
{
    enum { MAX_CALL_COUNT = 100, MAX_TOTAL_BYTES = 4 << 20 };
    static struct call calls[MAX_CALL_COUNT];
    const int fitting_count = MAX_TOTAL_BYTES / (EDGE_COUNT * block_bytes),
              call_count = fitting_count < MAX_CALL_COUNT ? fitting_count : MAX_CALL_COUNT;

    for (enum form form = NONBLOCKING; form <= PERSISTENT; form++) {
        /* A target that keeps pace with the source need not pull, so once it starts last. */
        if (NONBLOCKING == form && 0 != rank) {
            wait_outside_mpi(1);
        }
        for (int i = 0; i < call_count; i++) {
            start_call(&calls[i], graph, form, i, i % 2);
        }
        if (NONBLOCKING == form && 0 == rank) {
            wait_outside_mpi(1);
        }
        if (0 == rank) {
            wait_outside_mpi(0);
        }
        for (int i = call_count - 1; i >= 0; i--) {
            finish_call(&calls[i]);
        }
        if (0 != rank) {
            wait_outside_mpi(0);
        }
    }
}

/** The source starts first, and computes between its polls. */
static void run_with_slow_source(MPI_Comm graph)
{
    for (int seed = 0; seed < 4; seed++) {
        struct call call;
        if (0 != rank) {
            wait_outside_mpi(1);
        }
        start_call(&call, graph, NONBLOCKING, seed, 0);
        if (0 == rank) {
            wait_outside_mpi(1);
        }
        for (int is_done = 0 != rank; !is_done;) {
            usleep(5000);
            MPI_Test(&call.request, &is_done, MPI_STATUS_IGNORE);
        }
        finish_call(&call);
    }
}

/** The source completes blocking calls while the target is outside MPI. */
static void run_with_absent_target(MPI_Comm graph)
{
    if (0 != rank) {
        wait_outside_mpi(1);
    }
    for (int seed = 0; seed < 500; seed++) {
        run_call(graph, BLOCKING, seed);
    }
    if (0 == rank) {
        wait_outside_mpi(1);
    }
}

/** The target polls the link for a later call, so it has to store what the source sends first. */
static void run_with_busy_target(MPI_Comm graph)
{
    enum { LIMIT_BYTES = 1 << 20 };
    struct call last_call;

    if (0 != rank) {
        start_call(&last_call, graph, NONBLOCKING, 0, 0);
        for (int poll_count = 0, is_done;
             poll_count<500; poll_count += read_variable(BYTES_UNEXPECTED)> LIMIT_BYTES / 2) {
            MPI_Test(&last_call.request, &is_done, MPI_STATUS_IGNORE);
            usleep(100);
        }
        REQUIRE(read_variable(BYTES_UNEXPECTED) < 3 * LIMIT_BYTES);
    }
    for (int seed = 0; seed < 10 * LIMIT_BYTES / (EDGE_COUNT * block_bytes); seed++) {
        run_call(graph, BLOCKING, seed);
    }
    if (0 == rank) {
        start_call(&last_call, graph, NONBLOCKING, 0, 0);
    }
    finish_call(&last_call);
}

/** Each of many live communicators makes one call of each form. */
static void run_on_many_graphs(MPI_Comm)
{
    enum { GRAPH_COUNT = 1000, MAX_IDLE_BYTES = 8 * 1024 };
    static MPI_Comm graphs[GRAPH_COUNT];

    for (int i = 0; i < GRAPH_COUNT; i++) {
        graphs[i] = create_graph(1);
    }
    const size_t initial_bytes = mallinfo2().uordblks;
    for (int i = 0; i < GRAPH_COUNT; i++) {
        for (enum form form = BLOCKING; form <= PERSISTENT; form++) {
            run_call(graphs[i], form, i);
        }
    }
    REQUIRE(mallinfo2().uordblks < initial_bytes + (size_t) GRAPH_COUNT * MAX_IDLE_BYTES);
    for (int i = 0; i < GRAPH_COUNT; i++) {
        MPI_Comm_free(&graphs[i]);
    }
}

/** The source sends to each other rank in turn, so that it needs only one data buffer at a time. */
static void run_with_changing_targets(MPI_Comm)
{
    for (int seed = 0; seed < 6; seed++) {
        MPI_Comm graph = create_graph(1 + seed % 2);
        run_call(graph, BLOCKING, seed);
        MPI_Comm_free(&graph);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/** A message that is never received must not reach the next communicator with the same ID. */
static void run_after_omitted_call(MPI_Comm)
{
    for (int seed = 0; seed < 2; seed++) {
        MPI_Comm graph = create_graph(1);
        if (0 == rank || 1 == seed) {
            run_call(graph, BLOCKING, seed);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Comm_free(&graph);
    }
}

static const struct {
    const char *name;
    void (*run)(MPI_Comm graph);
} scenarios[]
    = {{"absent_source", run_with_absent_source}, {"slow_source", run_with_slow_source},
       {"absent_target", run_with_absent_target}, {"busy_target", run_with_busy_target},
       {"many_graphs", run_on_many_graphs},       {"changing_targets", run_with_changing_targets},
       {"omitted_call", run_after_omitted_call}};

int main(int argc, char **argv)
{
    int rank_count;
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    directory = argv[1];
    block_bytes = 1;
    for (int target = rank_count - 1; target > 0; target--) {
        graph = create_graph(target);
        for (int i = 0; i < WARMUP_CALL_COUNT; i++) {
            run_call(graph, BLOCKING, i);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    block_bytes = argc > 3 ? atoi(argv[3]) : 1;
    start_variables();
    for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
        if (0 == strcmp(argv[2], scenarios[i].name)) {
            scenarios[i].run(graph);
        }
    }
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        printf("%d %s %llu\n", rank, variable_names[i], read_variable(i));
        fflush(stdout);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    MPI_Finalize();
    return 0;
}

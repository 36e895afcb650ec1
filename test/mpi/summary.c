/* Makes known collective calls for the summary. Each argument names a scenario. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RANKS = 8, THREAD_COUNT = 3, THREAD_CALL_COUNT = 200, LARGE_COUNT = 1 << 18 };

static int rank, size;
static const char *program_path;
static double input[LARGE_COUNT], output[LARGE_COUNT];

static MPI_Comm create_ring(int reorder)
{
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]) {1}, reorder, &ring);
    return ring;
}

static void run_dense_calls(void)
{
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    MPI_Request request;

    for (int i = 0; i < size; i++) {
        counts[i] = 2 + i;
        displacements[i] = 16 * i;
    }
    for (int count = 1; count <= 512; count *= 2) {
        MPI_Scan(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Allgatherv(input, counts[rank], MPI_DOUBLE, output, counts, displacements, MPI_DOUBLE,
                   MPI_COMM_WORLD);
    MPI_Reduce_scatter_block(input, output, 5, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DOUBLE, output, (int[MAX_RANKS]) {7, 7},
                  displacements, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Iallreduce(input, output, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Igather(input, 6, MPI_DOUBLE, output, 6, MPI_DOUBLE, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++) {
        MPI_Reduce_scatter(input, output, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

/* The requests keep the communicator alive beyond MPI_Finalize. */
static void run_unfreed_requests(void)
{
    const MPI_Comm ring = create_ring(0);
    const int counts[] = {3, 3}, displacements[] = {0, 3};
    MPI_Request requests[2];

    MPI_Neighbor_alltoall(input, 1, MPI_DOUBLE, output, 1, MPI_DOUBLE, ring);
    MPI_Neighbor_alltoallw(input, counts, (MPI_Aint[]) {0, 16}, (MPI_Datatype[]) {MPI_INT, MPI_INT},
                           output, counts, (MPI_Aint[]) {0, 16},
                           (MPI_Datatype[]) {MPI_INT, MPI_INT}, ring);
    MPI_Neighbor_alltoallv_init(input, counts, displacements, MPI_DOUBLE, output, counts,
                                displacements, MPI_DOUBLE, ring, MPI_INFO_NULL, &requests[0]);
    MPI_Allgather_init(input, 2, MPI_DOUBLE, output + 64, 2, MPI_DOUBLE, ring, MPI_INFO_NULL,
                       &requests[1]);
    for (int i = 0; i < 4; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void *run_thread_calls(void *comm)
{
    for (int i = 0, result; i < THREAD_CALL_COUNT; i++) {
        MPI_Exscan(&rank, &result, 1, MPI_INT, MPI_SUM, *(MPI_Comm *) comm);
    }
    return NULL;
}

static void run_threads(void)
{
    MPI_Comm comms[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];

    for (int i = 0; i < THREAD_COUNT; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        if (0 != pthread_create(&threads[i], NULL, run_thread_calls, &comms[i])) {
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

/* Rank 0 prints the time around two calls, which excludes its sleep between them. */
static void run_timed_calls(void)
{
    double seconds = 0;

    for (int i = 0; i < 2; i++) {
        const double start = MPI_Wtime();
        MPI_Scatter(input, 1, MPI_DOUBLE, output, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
        seconds += MPI_Wtime() - start;
        nanosleep(&(struct timespec) {.tv_nsec = 0 == rank ? 20'000'000 : 0}, NULL);
    }
    if (0 == rank) {
        printf("scatter_ns %.0f\n", seconds * 1e9);
    }
}

/* Rank 0 lists an edge that rank 1 does not. */
static void run_unmatched_edge(void)
{
    MPI_Comm graph;

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, (int[]) {0}, MPI_UNWEIGHTED, 0 == rank,
                                   (int[]) {1}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    MPI_Neighbor_alltoall(input, 1, MPI_DOUBLE, output, 1, MPI_DOUBLE, graph);
    MPI_Comm_free(&graph);
}

static void run_ring(void)
{
    MPI_Comm ring = create_ring(1);

    for (int i = 0; i < 20; i++) {
        MPI_Allreduce(input, output, 1, MPI_DOUBLE, MPI_SUM, ring);
    }
    MPI_Comm_free(&ring);
}

static void reduce_large_vectors(double *send, double *receive)
{
    for (int i = 0; i < 32; i++) {
        MPI_Allreduce(send, receive, LARGE_COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void run_large_static(void)
{
    reduce_large_vectors(input, output);
}

static void run_large_allocated(void)
{
    double *buffer = calloc(2 * LARGE_COUNT, sizeof(double));

    reduce_large_vectors(buffer, buffer + LARGE_COUNT);
    free(buffer);
}

static void run_large_messages(void)
{
    double *buffer = calloc(2 * LARGE_COUNT, sizeof(double));

    for (int i = 0; i < 8; i++) {
        MPI_Sendrecv(buffer, LARGE_COUNT, MPI_DOUBLE, 1 - rank, 0, buffer + LARGE_COUNT,
                     LARGE_COUNT, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    free(buffer);
}

static void reduce_with_other_job(MPI_Comm intercomm, int is_child)
{
    MPI_Comm merged;

    MPI_Intercomm_merge(intercomm, is_child, &merged);
    MPI_Scan(input, output, 1, MPI_DOUBLE, MPI_SUM, merged);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&intercomm);
}

static void run_spawn(void)
{
    MPI_Comm intercomm;

    MPI_Comm_get_parent(&intercomm);
    const int is_child = MPI_COMM_NULL != intercomm;
    if (!is_child) {
        MPI_Comm_spawn(program_path, (char *[]) {"spawn", NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &intercomm, MPI_ERRCODES_IGNORE);
    }
    reduce_with_other_job(intercomm, is_child);
}

/* Finalizes the library after each session, which makes 1 and then 2 calls. */
static void run_sessions(void)
{
    for (int call_count = 1; call_count <= 2; call_count++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm comm;

        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "summary", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        for (int i = 0; i < call_count; i++) {
            MPI_Scan(input, output, 1, MPI_DOUBLE, MPI_SUM, comm);
        }
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        MPI_Session_finalize(&session);
    }
}

static void run_scenario(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"dense", run_dense_calls},
                     {"unfreed", run_unfreed_requests},
                     {"threads", run_threads},
                     {"timed", run_timed_calls},
                     {"unmatched", run_unmatched_edge},
                     {"ring", run_ring},
                     {"large_static", run_large_static},
                     {"large_allocated", run_large_allocated},
                     {"large_messages", run_large_messages},
                     {"spawn", run_spawn}};

    for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
        if (0 == strcmp(name, scenarios[i].name)) {
            scenarios[i].run();
            return;
        }
    }
    fprintf(stderr, "there is no scenario \"%s\"\n", name);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
    int thread_level;

    if (2 == argc && 0 == strcmp(argv[1], "sessions")) {
        run_sessions();
        return 0;
    }
    program_path = argv[0];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++) {
        run_scenario(argv[i]);
    }
    MPI_Finalize();
    return 0;
}

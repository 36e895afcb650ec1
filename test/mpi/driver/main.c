/*
 * Runs neighborhood collectives and checks them against the MPI standard.
 *
 *     mpirun -n 3 driver FILE [world|threads|session|spawn]
 *
 * FILE holds one case a line (see case.c), such as this ring:
 *
 *     name=ring in=2/0/1 out=1/2/0 ops=alltoallv sizes=0,64,4000,9000 types=derived
 *
 * Rank 0 prints "started NAME", then "passed NAME" or "failed NAME", for each. The second argument
 * says how MPI is started; with spawn, two more processes join the job. allocator.h says how to
 * select the memory of the buffers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "case.h"
#include "mapping_counters.h"
#include "scenarios.h"
#include "usage.h"

enum { SPAWNED = 2 };

static MPI_Session session = MPI_SESSION_NULL;

static void start_session(void)
{
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "driver", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
    MPI_Group_free(&group);
}

static void spawn_and_merge(char **argv)
{
    MPI_Comm intercomm;
    MPI_Comm_get_parent(&intercomm);
    bool child = MPI_COMM_NULL != intercomm;
    if (!child) {
        MPI_Comm_spawn(argv[0], argv + 1, SPAWNED, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &intercomm,
                       MPI_ERRCODES_IGNORE);
    }
    int one = 1, counted, remote_size;
    MPI_Allreduce(&one, &counted, 1, MPI_INT, MPI_SUM, intercomm);
    MPI_Comm_remote_size(intercomm, &remote_size);
    if (counted != remote_size) {
        die("wrong result", "allreduce on an intercommunicator");
    }
    MPI_Intercomm_merge(intercomm, child, &world);
    MPI_Comm_disconnect(&intercomm);
}

static void start_mpi(const char *mode, char **argv)
{
    if (0 == strcmp(mode, "session")) {
        start_session();
        return;
    }
    int provided, required = 0 == strcmp(mode, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, required, &provided);
    if (provided < required) {
        die("not provided", "MPI_THREAD_MULTIPLE");
    }
    world = MPI_COMM_WORLD;
    if (0 == strcmp(mode, "spawn")) {
        spawn_and_merge(argv);
    }
}

static void stop_mpi(void)
{
    if (MPI_COMM_WORLD != world) {
        MPI_Comm_free(&world);
    }
    if (MPI_SESSION_NULL != session) {
        MPI_Session_finalize(&session);
    } else {
        MPI_Finalize();
    }
}

static void run_scenario(MPI_Comm parent)
{
    static const struct {
        const char *name;
        void (*run)(MPI_Comm parent);
    } scenarios[] = {
        {"exchange", scenario_exchange},   {"threads", scenario_threads},
        {"in_flight", scenario_in_flight}, {"start_orders", scenario_start_orders},
        {"churn", scenario_churn},         {"huge", scenario_huge},
        {"mixture", scenario_mixture},
    };
    for (int i = 0; i < LENGTH(scenarios); ++i) {
        if (option_is("scenario", scenarios[i].name)) {
            scenarios[i].run(parent);
            return;
        }
    }
    die("unknown scenario", get_option("scenario"));
}

/* Returns the failures of all ranks. */
static int run_case(void)
{
    long before = read_usage().private_kib, limit = get_option_int("max_growth");
    MPI_Comm parent = parent_create();
    bool idle = MPI_COMM_NULL == parent;
    if (!idle) {
        run_scenario(parent);
        MPI_Comm_free(&parent);
    }
    long growth = read_usage().private_kib - before;
    if (limit > 0 && growth > limit) {
        fail("private memory grew by %ld KiB", growth);
    }

    int failures = count_case_failures();
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, world, &request);
    /* Excluded ranks sleep, to free the cores for the others. */
    for (int done = 0; !done;) {
        usleep(idle ? 2000 : 0);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    return failures;
}

static void print_event(const char *event)
{
    int rank;
    MPI_Comm_rank(world, &rank);
    if (0 == rank) {
        printf("%s %s\n", event, get_option("name"));
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (NULL == file) {
        die("usage", "driver FILE [world|threads|session|spawn]");
    }
    start_mpi(argc > 2 ? argv[2] : "world", argv);
    start_mapping_counters();
    char *line = NULL;
    size_t capacity = 0;
    bool all_passed = true;
    while (getline(&line, &capacity, file) > 0) {
        case_parse(line);
        print_event("started");
        bool passed = 0 == run_case();
        print_mapping_counters(get_option("name"));
        print_event(passed ? "passed" : "failed");
        all_passed &= passed;
    }
    stop_mapping_counters();
    stop_mpi();
    free(line);
    fclose(file);
    return all_passed ? 0 : 1;
}

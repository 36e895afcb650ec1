#include "job.h"

#include <string.h>

#include "../driver/case.h"

static MPI_Session session = MPI_SESSION_NULL;

static void join_spawned(char **argv)
{
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    bool spawned = MPI_COMM_NULL != inter;
    if (!spawned) {
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, world, &inter, MPI_ERRCODES_IGNORE);
    }
    MPI_Intercomm_merge(inter, spawned, &world);
    MPI_Comm_disconnect(&inter);
}

void job_start(char **argv)
{
    const char *mode = argv[1];
    if (0 == strcmp(mode, "session")) {
        MPI_Group group;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "dense", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
        MPI_Group_free(&group);
        return;
    }
    bool threads = 0 == strcmp(mode, "threads");
    int level;
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    world = MPI_COMM_WORLD;
    if (0 == strcmp(mode, "spawn")) {
        join_spawned(argv);
    } else if (threads ? MPI_THREAD_MULTIPLE != level : 0 != strcmp(mode, "world")) {
        die("cannot start in mode", mode);
    }
}

void job_stop(void)
{
    if (MPI_COMM_WORLD != world) {
        MPI_Comm_free(&world);
    }
    if (MPI_SESSION_NULL == session) {
        MPI_Finalize();
    } else {
        MPI_Session_finalize(&session);
    }
}

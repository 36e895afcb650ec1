/* Threads that each have a graph of their own. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "case.h"
#include "scenarios.h"

struct worker {
    pthread_t thread;
    struct graph *graph;
    void (*work)(struct graph *graph);
};

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    if (NULL != worker->graph) {
        worker->work(worker->graph);
        graph_free(worker->graph);
    }
    return NULL;
}

void run_in_threads(MPI_Comm parent, int count, void (*work)(struct graph *graph))
{
    struct worker *workers = allocate(count, sizeof(*workers));
    for (int i = 0; i < count; ++i) {
        char suffix[32];
        snprintf(suffix, sizeof(suffix), "thread%d", i);
        workers[i] = (struct worker) {.graph = graph_create(parent, suffix), .work = work};
        if (count - 1 == i) {
            run_worker(&workers[i]);
        } else if (0 != pthread_create(&workers[i].thread, NULL, run_worker, &workers[i])) {
            die("cannot start a thread", suffix);
        }
    }
    for (int i = 0; i < count - 1; ++i) {
        pthread_join(workers[i].thread, NULL);
    }
    free(workers);
}

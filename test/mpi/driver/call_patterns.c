#include "call_patterns.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"
#include "sync.h"

enum { TAG = 7, RENDEZVOUS_BYTES = 300000 };

static int get_rank_or_null(const struct graph *graph, int rank)
{
    return 0 <= rank && rank < graph->size ? rank : MPI_PROC_NULL;
}

static void send_token(const struct graph *graph, int rank)
{
    MPI_Send(NULL, 0, MPI_BYTE, get_rank_or_null(graph, rank), TAG, graph->comm);
}

static void receive_token(const struct graph *graph, int rank)
{
    MPI_Recv(NULL, 0, MPI_BYTE, get_rank_or_null(graph, rank), TAG, graph->comm, MPI_STATUS_IGNORE);
}

static void run_plain(struct call *call, struct graph *graph, bool last)
{
    (void) graph, (void) last;
    call_start(call);
    call_finish(call);
}

/* Each rank starts its call only after the previous rank's start has returned. */
static void start_sequentially(struct call *call, struct graph *graph, bool)
{
    int step = 0 == call->iteration % 2 ? 1 : -1;
    receive_token(graph, graph->rank - step);
    call_start(call);
    send_token(graph, graph->rank + step);
    call_finish(call);
}

/* Each rank blocks in MPI_Recv until the previous rank has finished, and only then waits. */
static void wait_sequentially(struct call *call, struct graph *graph, bool)
{
    int step = 0 == call->iteration % 2 ? 1 : -1;
    call_start(call);
    receive_token(graph, graph->rank - step);
    call_finish(call);
    send_token(graph, graph->rank + step);
}

/*
 * Half of the ranks enter the call only after a rendezvous send to a rank that is inside it. That
 * rank's wildcard receive must not match any message of the collective.
 */
static void run_with_p2p_traffic(struct call *call, struct graph *graph, bool last)
{
    char *message = allocate(RENDEZVOUS_BYTES, 1);
    int partner = get_rank_or_null(graph, graph->rank ^ 1);
    if (MPI_PROC_NULL == partner || 0 == (graph->rank + call->iteration) % 2) {
        MPI_Ssend(message, RENDEZVOUS_BYTES, MPI_BYTE, partner, call->iteration, graph->comm);
        run_plain(call, graph, last);
    } else {
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(message, RENDEZVOUS_BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, graph->comm,
                  &request);
        run_plain(call, graph, last);
        MPI_Wait(&request, &status);
        if (status.MPI_SOURCE != partner || status.MPI_TAG != call->iteration) {
            fail("%s: a wildcard receive got tag %d from %d", graph->name, status.MPI_TAG,
                 status.MPI_SOURCE);
        }
    }
    free(message);
}

/* Complete the request with MPI_Test only, sleeping between tests on some ranks. */
static void complete_by_polling(struct call *call, struct graph *graph, bool)
{
    call_start(call);
    for (int done = 0; !done && MPI_SUCCESS == call->error;) {
        usleep(0 == (graph->rank + call->iteration) % 5 ? 300 : 0);
        call->error = MPI_Test(&call->request, &done, MPI_STATUS_IGNORE);
    }
    call_finish(call);
}

/* One rank per call, in turn, computes for a long time between the start and the wait. */
static void compute_before_waiting(struct call *call, struct graph *graph, bool)
{
    call_start(call);
    usleep(call->iteration % graph->size == graph->rank ? 40000 : 2000);
    call_finish(call);
}

/* A finished rank makes no MPI call until all have finished, so it cannot forward data late. */
static void run_then_leave_mpi(struct call *call, struct graph *graph, bool last)
{
    if (0 == call->iteration) {
        connect_all(graph->comm);
    }
    run_plain(call, graph, last);
    wait_at_file_barrier(graph->size);
}

/* The last rank is delayed twice, while its PML queues the other ranks' messages. */
static void delay_last_rank(struct call *call, struct graph *graph, bool last)
{
    if (graph->rank == graph->size - 1 && (0 == call->iteration || 20 == call->iteration)) {
        progress_pml(graph->comm, 0.05);
    }
    run_plain(call, graph, last);
}

/*
 * Free the communicator before the first start of a persistent request or, in the other forms,
 * while the last call is in flight.
 */
static void free_communicator(struct call *call, struct graph *graph, bool last)
{
    if (PERSISTENT == call->form && 0 == call->iteration) {
        MPI_Comm_free(&graph->comm);
    }
    call_start(call);
    if (PERSISTENT != call->form && last) {
        MPI_Comm_free(&graph->comm);
    }
    call_finish(call);
}

void run_call_pattern(struct call *call, struct graph *graph, bool last)
{
    static const struct {
        const char *name;
        void (*run)(struct call *call, struct graph *graph, bool last);
    } patterns[] = {
        {"none", run_plain},
        {"start_in_turn", start_sequentially},
        {"wait_in_turn", wait_sequentially},
        {"other_traffic", run_with_p2p_traffic},
        {"poll", complete_by_polling},
        {"compute", compute_before_waiting},
        {"leave_mpi", run_then_leave_mpi},
        {"lag", delay_last_rank},
        {"free_communicator", free_communicator},
    };
    for (int i = 0; i < LENGTH(patterns); ++i) {
        if (option_is("habit", patterns[i].name)) {
            patterns[i].run(call, graph, last);
            return;
        }
    }
    die("unknown habit", get_option("habit"));
}

/* Several requests at once on one communicator. */
#include "call.h"
#include "case.h"
#include "random.h"
#include "scenarios.h"

enum { MAX_WIDTH = 256 };

static int get_checked_width(void)
{
    if (get_option_int("width") > MAX_WIDTH) {
        die("width exceeds MAX_WIDTH", get_option("width"));
    }
    return get_option_int("width");
}

/* Complete and check the calls, with a rank-specific random order and completion function. */
static void finish_all(struct call **calls, int width, uint64_t *local_rng)
{
    int order[MAX_WIDTH], index = 0, done = 0;
    MPI_Request requests[MAX_WIDTH];
    permute(local_rng, order, width);
    for (int i = 0; i < width; ++i) {
        requests[i] = calls[order[i]]->request;
    }
    switch (below(local_rng, 4)) {
    case 0:
        MPI_Waitall(width, requests, MPI_STATUSES_IGNORE);
        break;
    case 1:
        while (MPI_UNDEFINED != index) {
            MPI_Waitany(width, requests, &index, MPI_STATUS_IGNORE);
        }
        break;
    case 2:
        while (!done) {
            MPI_Testall(width, requests, &done, MPI_STATUSES_IGNORE);
        }
        break;
    default:
        break; /* call_finish waits for each */
    }
    for (int i = 0; i < width; ++i) {
        calls[order[i]]->request = requests[i];
        call_finish(calls[order[i]]);
    }
}

void scenario_in_flight(MPI_Comm parent)
{
    struct graph *graph = graph_create(parent, "all");
    int width = get_checked_width();
    uint64_t shared_rng = graph->seed, local_rng = mix(shared_rng, graph->rank + 2);
    struct call *calls[MAX_WIDTH] = {NULL};
    for (int iteration = 0; iteration < get_option_int("calls"); ++iteration) {
        MPI_Comm duplicate = MPI_COMM_NULL;
        MPI_Request duplication = MPI_REQUEST_NULL;
        int duplicate_index = option_has("then", "dup") ? below(&shared_rng, 3 * width) : -1;
        for (int i = 0; i < width; ++i) {
            if (i == duplicate_index) {
                MPI_Comm_idup(graph->comm, &duplicate, &duplication);
            }
            /* Reuse persistent requests, so that they run often enough to use every route. */
            if (NULL == calls[i] || PERSISTENT != calls[i]->form) {
                enum form form = NULL == calls[i] ? pick_form(&shared_rng) : calls[i]->form;
                call_free(calls[i]);
                calls[i] = create_random_call(graph, form, 0, &shared_rng);
            }
            call_fill(calls[i], iteration);
            call_start(calls[i]);
        }
        finish_all(calls, width, &local_rng);
        MPI_Wait(&duplication, MPI_STATUS_IGNORE);
        if (MPI_COMM_NULL != duplicate) {
            struct graph *copy = graph_adopt(graph, duplicate);
            enum op op = pick_op(&shared_rng);
            run_calls(copy, op, pick_form(&shared_rng));
            graph_free(copy);
        }
    }
    for (int i = 0; i < width; ++i) {
        call_free(calls[i]);
    }
    graph_free(graph);
}

void scenario_start_orders(MPI_Comm parent)
{
    struct graph *graph = graph_create(parent, "all");
    int width = get_checked_width();
    uint64_t shared_rng = graph->seed, local_rng = mix(shared_rng, graph->rank + 2);
    struct call *calls[MAX_WIDTH];
    for (int i = 0; i < width; ++i) {
        calls[i] = create_random_call(graph, PERSISTENT, 0, &shared_rng);
    }
    for (int iteration = 0; iteration < get_option_int("calls"); ++iteration) {
        /* Ranks that wait for one request before starting the next must share an order, or the
         * program itself deadlocks. Other ranks may use any order. */
        enum { ONE_BY_ONE, START_EACH, START_ALL } style = below(&local_rng, 3);
        uint64_t common_rng = mix(shared_rng, iteration);
        int order[MAX_WIDTH];
        MPI_Request requests[MAX_WIDTH];
        permute(ONE_BY_ONE == style ? &common_rng : &local_rng, order, width);
        for (int i = 0; i < width; ++i) {
            struct call *call = calls[order[i]];
            requests[i] = call->request;
            call_fill(call, iteration);
            if (START_ALL != style) {
                call_start(call);
            }
            if (ONE_BY_ONE == style) {
                call_finish(call);
            }
        }
        if (START_ALL == style) {
            MPI_Startall(width, requests);
        }
        finish_all(calls, width, &local_rng);
    }
    for (int i = 0; i < width; ++i) {
        call_free(calls[i]);
    }
    graph_free(graph);
}

/* Calls in sequence, from one thread or from several. */
#include <stdio.h>

#include "case.h"
#include "call_patterns.h"
#include "random.h"
#include "scenarios.h"

enum op pick_op(uint64_t *rng)
{
    enum op op = below(rng, OPS);
    return option_has("ops", op_names[op]) ? op : pick_op(rng);
}

enum form pick_form(uint64_t *rng)
{
    enum form form = below(rng, FORMS);
    return option_has("forms", form_names[form]) ? form : pick_form(rng);
}

struct call *create_random_call(const struct graph *graph, enum form form, int phase,
                                uint64_t *shared_rng)
{
    struct shared_params shared_params = {.op = pick_op(shared_rng), .phase = phase};
    shared_params.seed = *shared_rng;
    return call_create(graph, &shared_params, form, 0);
}

static int get_call_count(int rank)
{
    int calls = 0;
    get_option_ints("calls", count_option_groups("calls") > 1 ? rank : 0, &calls, 1);
    return calls;
}

void run_calls(struct graph *graph, enum op op, enum form form)
{
    int calls = get_call_count(graph->rank), phase = get_option_int("phase");
    /* A failed wait frees a persistent request, so each truncation needs a request of its own. */
    bool truncating = option_is("receive", "truncated");
    int calls_per_size = truncating ? 1 : PERSISTENT == form ? phase : get_option_int("hold");
    uint64_t rng = mix(graph->seed, graph->rank);
    struct call *call = NULL;
    for (int iteration = 0; iteration < calls; ++iteration) {
        struct shared_params shared_params
            = {.op = op,
               .seed = mix(mix(graph->seed, op), iteration / calls_per_size),
               .phase = iteration / calls_per_size * calls_per_size / phase,
               .truncated = truncating && 0 == iteration % 2};
        /* While the sizes are constant, a rank may still change its datatypes and buffers. */
        if (0 == iteration % calls_per_size || (PERSISTENT != form && 0 == below(&rng, 4))) {
            call_free(call);
            call = call_create(graph, &shared_params, form, iteration);
        }
        call_fill(call, iteration);
        run_call_pattern(call, graph, iteration == calls - 1);
    }
    call_free(call);
}

static void maybe_allreduce(const struct graph *graph)
{
    if (option_has("then", "allreduce")) {
        int one = 1, total = 0;
        MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, graph->comm);
        if (total != graph->size) {
            fail("%s: allreduce returned %d, expected %d", graph->name, total, graph->size);
        }
    }
}

static void maybe_duplicate(const struct graph *graph, enum op op, enum form form)
{
    if (option_has("then", "dup")) {
        MPI_Comm comm;
        MPI_Comm_dup(graph->comm, &comm);
        struct graph *duplicate = graph_adopt(graph, comm);
        run_calls(duplicate, op, form);
        graph_free(duplicate);
    }
}

static bool is_selected(enum op op, enum form form)
{
    return option_has("ops", op_names[op]) && option_has("forms", form_names[form]);
}

void scenario_exchange(MPI_Comm parent)
{
    for (int i = 0; i < OPS * FORMS; ++i) {
        enum op op = i / FORMS;
        enum form form = i % FORMS;
        char suffix[32];
        snprintf(suffix, sizeof(suffix), "%s/%s", op_names[op], form_names[form]);
        struct graph *graph = is_selected(op, form) ? graph_create(parent, suffix) : NULL;
        if (NULL != graph) {
            /* coll/han makes communicators in its first call, which hangs on stock once ranks
             * have skipped nonblocking calls. */
            if (BLOCKING != form) {
                maybe_allreduce(graph);
            }
            run_calls(graph, op, form);
            maybe_allreduce(graph);
            maybe_duplicate(graph, op, form);
            graph_free(graph);
        }
    }
}

static void exchange_all(struct graph *graph)
{
    int order[OPS * FORMS];
    uint64_t rng = graph->seed;
    permute(&rng, order, LENGTH(order));
    for (int i = 0; i < LENGTH(order); ++i) {
        if (is_selected(order[i] / FORMS, order[i] % FORMS)) {
            run_calls(graph, order[i] / FORMS, order[i] % FORMS);
        }
    }
}

void scenario_threads(MPI_Comm parent)
{
    run_in_threads(parent, get_option_int("width"), exchange_all);
}

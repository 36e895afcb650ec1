/*
 * Random neighbor, dense and exchange calls on one communicator, in all forms and several at once.
 *
 * All ranks start the same calls in the same order. Each rank decides independently when it tests,
 * waits or sleeps.
 */
#include <stdlib.h>
#include <unistd.h>

#include "call.h"
#include "case.h"
#include "family.h"
#include "random.h"
#include "scenarios.h"

/* Holds a neighbor call, a call of `family`, or none. */
struct slot {
    struct call *neighbor;
    const struct family *family;
    void *call;
    MPI_Request *request; /* from the start until the check */
};

static void finish_slot(struct slot *slot)
{
    if (NULL != slot->request && NULL != slot->neighbor) {
        call_finish(slot->neighbor);
    } else if (NULL != slot->request) {
        slot->family->finish_call(slot->call);
    }
    slot->request = NULL;
}

static void clear_slot(struct slot *slot)
{
    call_free(slot->neighbor);
    if (NULL != slot->call) {
        slot->family->free_call(slot->call);
    }
    *slot = (struct slot) {};
}

static void create_slot_call(struct slot *slot, const struct graph *graph, int step,
                             uint64_t *shared_rng)
{
    enum form form = pick_form(shared_rng);
    static const struct family *const families[] = {&dense_family, &exchange_family, NULL};
    slot->family = families[below(shared_rng, LENGTH(families))];
    if (NULL != slot->family) {
        slot->call = slot->family->create_random_call(graph->comm, form, shared_rng);
    } else {
        slot->neighbor
            = create_random_call(graph, form, step / get_option_int("phase"), shared_rng);
    }
}

static void start_slot(struct slot *slot, int step)
{
    if (NULL != slot->call) {
        slot->request = slot->family->start_call(slot->call);
        return;
    }
    call_fill(slot->neighbor, step);
    call_start(slot->neighbor);
    slot->request = &slot->neighbor->request;
}

static void poll_slot(struct slot *slot, uint64_t *local_rng)
{
    int done = 0 == below(local_rng, 3);
    if (NULL != slot->request && !done) {
        MPI_Test(slot->request, &done, MPI_STATUS_IGNORE);
    }
    if (done) {
        finish_slot(slot);
    }
}

static void run_mixture(struct graph *graph)
{
    int width = get_option_int("width"), calls_per_size = get_option_int("hold"),
        delay = get_option_int("delay");
    struct slot *slots = allocate(width, sizeof(*slots));
    uint64_t shared_rng = graph->seed, local_rng = mix(shared_rng, graph->rank + 2);
    for (int step = 0; step < get_option_int("calls"); ++step) {
        struct slot *slot = &slots[below(&shared_rng, width)];
        finish_slot(slot);
        if (0 == below(&shared_rng, calls_per_size)
            || (NULL == slot->neighbor && NULL == slot->call)) {
            clear_slot(slot);
            create_slot_call(slot, graph, step, &shared_rng);
        }
        if (delay > 0 && 0 == below(&local_rng, 64)) {
            usleep(below(&local_rng, delay));
        }
        start_slot(slot, step);
        poll_slot(&slots[below(&local_rng, width)], &local_rng);
    }
    for (int i = 0; i < width; ++i) {
        finish_slot(&slots[i]);
        clear_slot(&slots[i]);
    }
    free(slots);
}

void scenario_mixture(MPI_Comm parent)
{
    run_in_threads(parent, get_option_int("threads"), run_mixture);
}

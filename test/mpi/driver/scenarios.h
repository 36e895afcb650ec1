/* The test scenarios for a case's graph. All ranks of `parent` run the scenario. */
#ifndef DRIVER_SCENARIOS_H
#define DRIVER_SCENARIOS_H

#include "graph.h"
#include "operations.h"

/* One call after another, on a communicator "CASE/op/form" for each operation and form. */
void scenario_exchange(MPI_Comm parent);

/* `width` threads, each making all calls on a communicator of its own. */
void scenario_threads(MPI_Comm parent);

/* `width` calls of any operation and form in flight at once, with duplications among them. */
void scenario_in_flight(MPI_Comm parent);

/* `width` persistent requests, which the ranks start in different orders. */
void scenario_start_orders(MPI_Comm parent);

/* `repeat` generations of `width` communicators; mappings and descriptors must stay bounded. */
void scenario_churn(MPI_Comm parent);

/* A block longer than 2 GiB and one after it, from rank 0 to rank 1. */
void scenario_huge(MPI_Comm parent);

/* `threads` threads, each making `calls` random neighbor and dense calls, `width` at once. */
void scenario_mixture(MPI_Comm parent);

/* Run `work` in `count` threads, including the caller, each on a new graph. */
void run_in_threads(MPI_Comm parent, int count, void (*work)(struct graph *graph));

/* Makes the case's number of calls of one operation and form. */
void run_calls(struct graph *graph, enum op op, enum form form);

/* One of the operations, or of the forms, that the case allows. */
enum op pick_op(uint64_t *rng);
enum form pick_form(uint64_t *rng);

/* Create a call of a random allowed operation, with the sizes of `phase`. */
struct call *create_random_call(const struct graph *graph, enum form form, int phase,
                                uint64_t *shared_rng);

#endif

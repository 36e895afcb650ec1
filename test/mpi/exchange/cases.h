/* The cases of exchanges, which dense/main.c runs, and the helpers that they share. */
#ifndef EXCHANGE_CASES_H
#define EXCHANGE_CASES_H

#include "../dense/cases.h"
#include "call.h"

/* Enough calls of one queue for several rounds of the algorithm selection. */
enum { SELECTION_ITERATIONS = 45 };

extern const struct test_case exchange_cases[];

/* A spec for the fixture's form and communicator, with a random root. */
struct exchange_spec draw_exchange(struct fixture *fixture, enum exchange_op op, int block_bytes);

/* Create the call on the fixture's communicator, run and check it, and free it. */
void run_exchange(const struct fixture *fixture, const struct exchange_spec *spec,
                  int iteration_count);

/* arguments.c */
void case_exchange_steady(struct fixture *fixture);
void case_exchange_sizes(struct fixture *fixture);
void case_exchange_large(struct fixture *fixture);
void case_exchange_patterns(struct fixture *fixture);
void case_exchange_ring(struct fixture *fixture);
void case_exchange_types(struct fixture *fixture);
void case_exchange_empty(struct fixture *fixture);
void case_exchange_aliased(struct fixture *fixture);
void case_exchange_changing(struct fixture *fixture);
void case_exchange_freed_arguments(struct fixture *fixture);
void case_exchange_oversized(struct fixture *fixture);
void case_exchange_truncated(struct fixture *fixture);
void case_exchange_random(struct fixture *fixture);

/* ordering.c */
void case_exchange_roots(struct fixture *fixture);
void case_exchange_roots_in_flight(struct fixture *fixture);
void case_exchange_root_eviction(struct fixture *fixture);
void case_exchange_many_targets(struct fixture *fixture);
void case_exchange_long_in_place(struct fixture *fixture);
void case_exchange_run_ahead(struct fixture *fixture);
void case_exchange_many_requests(struct fixture *fixture);
void case_exchange_topology(struct fixture *fixture);

/* huge.c */
void case_exchange_far_offsets(struct fixture *fixture);
void case_exchange_huge(struct fixture *fixture);

#endif

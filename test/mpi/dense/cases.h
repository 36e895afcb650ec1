/* The cases. Each runs once per form, with a new fixture. */
#ifndef DENSE_CASES_H
#define DENSE_CASES_H

#include "fixture.h"

enum { ANY = BLOCKING };

/* A table of cases ends with a NULL name. */
struct test_case {
    const char *name;
    void (*run)(struct fixture *fixture);
    int first_form;
};

/* arguments.c */
void case_smoke(struct fixture *fixture);
void case_predefined(struct fixture *fixture);
void case_counts(struct fixture *fixture);
void case_many_sizes(struct fixture *fixture);
void case_large(struct fixture *fixture);
void case_long_sums(struct fixture *fixture);
void case_roots(struct fixture *fixture);
void case_in_place(struct fixture *fixture);
void case_blocks(struct fixture *fixture);
void case_scans(struct fixture *fixture);
void case_user_ops(struct fixture *fixture);

/* datatypes.c */
void case_derived(struct fixture *fixture);
void case_bottom(struct fixture *fixture);
void case_mixed_types(struct fixture *fixture);
void case_changing(struct fixture *fixture);
void case_descending(struct fixture *fixture);
void case_descending_reductions(struct fixture *fixture);

/* bits.c */
void case_bits(struct fixture *fixture);

/* late_readers.c */
void case_late_readers(struct fixture *fixture);

/* barrier.c */
void case_barrier(struct fixture *fixture);
void case_barrier_traffic(struct fixture *fixture);
void case_barrier_delivery(struct fixture *fixture);
void case_sparse_exchange(struct fixture *fixture);

/* progress.c */
void case_in_flight(struct fixture *fixture);
void case_start_alone(struct fixture *fixture);
void case_traffic(struct fixture *fixture);
void case_start_orders(struct fixture *fixture);
void case_opposite_waits(struct fixture *fixture);
void case_run_ahead(struct fixture *fixture);
void case_run_ahead_memory(struct fixture *fixture);
void case_leave_mpi(struct fixture *fixture);
void case_threads(struct fixture *fixture);

/* lifetimes.c */
void case_freed_arguments(struct fixture *fixture);
void case_freed_comm(struct fixture *fixture);
void case_unfreed(struct fixture *fixture);
void case_churn(struct fixture *fixture);
void case_many_requests(struct fixture *fixture);
void case_many_live(struct fixture *fixture);

/* communicators.c */
void case_split(struct fixture *fixture);
void case_dup(struct fixture *fixture);
void case_inter(struct fixture *fixture);

/* huge.c */
void case_huge(struct fixture *fixture);

#endif

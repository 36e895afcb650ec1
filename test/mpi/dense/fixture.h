/* The fixture of a test case: its own communicator, a form and random number generators. */
#ifndef DENSE_FIXTURE_H
#define DENSE_FIXTURE_H

#include "../driver/case.h"
#include "../driver/family.h"
#include "../driver/random.h"
#include "check.h"

struct fixture {
    MPI_Comm comm; /* a case that frees or leaks it sets MPI_COMM_NULL */
    const struct family *family;
    enum form form;
    int rank, comm_size;
    uint64_t shared_rng, local_rng; /* the first is the same on all ranks */
};

/* Takes ownership of `comm` and names it CASE/FORM, or CASE/FORM/detail. */
struct fixture fixture_create(MPI_Comm comm, const struct family *family, enum form form,
                              const char *detail);

/* The same with the family and form of `parent`. */
struct fixture fixture_derive(const struct fixture *parent, MPI_Comm comm, const char *detail);

void fixture_destroy(struct fixture *fixture);

MPI_Comm duplicate_comm(MPI_Comm comm);

struct spec generate_spec(struct fixture *fixture, enum op op);
struct spec generate_any_spec(struct fixture *fixture);

/* Return true with probability 1 / one_in; identical on all ranks. */
bool is_one_in(struct fixture *fixture, int one_in);

/* Run and check `spec` twice or, with probability 1/6, WARMUP_ITERATIONS times. */
void run_spec(struct fixture *fixture, const struct spec *spec);

/* Create a call of the fixture's family in its form. `op` is taken modulo the operation count. */
void *create_family_call(struct fixture *fixture, int op, enum call_size size);

/* Run and check a call of the fixture's family `iteration_count` times, and free it. */
void consume_call(const struct fixture *fixture, void *call, int iteration_count);

/* Warm up the communicator with the family's first operation, then run every operation. */
void run_all_ops(struct fixture *fixture);

#endif

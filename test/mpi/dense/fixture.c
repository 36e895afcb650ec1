#include "fixture.h"

#include <stdio.h>

struct fixture fixture_create(MPI_Comm comm, const struct family *family, enum form form,
                              const char *detail)
{
    struct fixture fixture = {.comm = comm,
                              .family = family,
                              .form = form,
                              .shared_rng = mix(get_option_int("seed"), form)};
    char name[MPI_MAX_OBJECT_NAME];
    snprintf(name, sizeof(name), "%s/%s%s%s", get_option("name"), form_names[form],
             *detail ? "/" : "", detail);
    MPI_Comm_set_name(comm, name);
    MPI_Comm_rank(comm, &fixture.rank);
    MPI_Comm_size(comm, &fixture.comm_size);
    for (const char *cursor = name; '\0' != *cursor; ++cursor) {
        fixture.shared_rng = mix(fixture.shared_rng, *cursor);
    }
    fixture.local_rng = mix(fixture.shared_rng, fixture.rank + 2);
    return fixture;
}

struct fixture fixture_derive(const struct fixture *parent, MPI_Comm comm, const char *detail)
{
    return fixture_create(comm, parent->family, parent->form, detail);
}

void fixture_destroy(struct fixture *fixture)
{
    if (MPI_COMM_NULL != fixture->comm) {
        MPI_Comm_free(&fixture->comm);
    }
}

MPI_Comm duplicate_comm(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

struct spec generate_spec(struct fixture *fixture, enum op op)
{
    return spec_generate(&fixture->shared_rng, op, fixture->form, fixture->comm_size);
}

struct spec generate_any_spec(struct fixture *fixture)
{
    return spec_generate_any(&fixture->shared_rng, fixture->form, fixture->comm_size);
}

bool is_one_in(struct fixture *fixture, int one_in)
{
    return 0 == below(&fixture->shared_rng, one_in);
}

static int draw_iteration_count(struct fixture *fixture)
{
    return is_one_in(fixture, 6) ? WARMUP_ITERATIONS : 2;
}

void run_spec(struct fixture *fixture, const struct spec *spec)
{
    run_checked_calls(spec, fixture->comm, draw_iteration_count(fixture));
}

void *create_family_call(struct fixture *fixture, int op, enum call_size size)
{
    return fixture->family->create_call(fixture->comm, fixture->form,
                                        op % fixture->family->op_count, size, &fixture->shared_rng);
}

void consume_call(const struct fixture *fixture, void *call, int iteration_count)
{
    for (int iteration = 0; iteration < iteration_count; ++iteration) {
        fixture->family->start_call(call);
        fixture->family->finish_call(call);
    }
    fixture->family->free_call(call);
}

void run_all_ops(struct fixture *fixture)
{
    consume_call(fixture, create_family_call(fixture, 0, ANY_CALL), WARMUP_ITERATIONS);
    for (int op = 0; op < fixture->family->op_count; ++op) {
        void *call = create_family_call(fixture, op, ANY_CALL);
        consume_call(fixture, call, draw_iteration_count(fixture));
    }
}

#include "cases.h"

// clang-format off
#define EXCHANGE_CASE(name, first_form) {"exchange_" #name, case_exchange_##name, first_form}
#define FAMILY_CASE(name, first_form) {"exchange_" #name, case_##name, first_form}
// clang-format on

const struct test_case exchange_cases[] = {
    EXCHANGE_CASE(steady, ANY),
    EXCHANGE_CASE(sizes, ANY),
    EXCHANGE_CASE(large, ANY),
    EXCHANGE_CASE(patterns, ANY),
    EXCHANGE_CASE(ring, ANY),
    EXCHANGE_CASE(types, ANY),
    EXCHANGE_CASE(empty, ANY),
    EXCHANGE_CASE(aliased, ANY),
    EXCHANGE_CASE(changing, ANY),
    EXCHANGE_CASE(freed_arguments, ANY),
    EXCHANGE_CASE(oversized, ANY),
    EXCHANGE_CASE(truncated, ANY),
    EXCHANGE_CASE(random, ANY),
    EXCHANGE_CASE(roots, ANY),
    EXCHANGE_CASE(roots_in_flight, NONBLOCKING),
    EXCHANGE_CASE(root_eviction, ANY),
    EXCHANGE_CASE(many_targets, ANY),
    EXCHANGE_CASE(long_in_place, ANY),
    EXCHANGE_CASE(run_ahead, ANY),
    EXCHANGE_CASE(many_requests, PERSISTENT),
    EXCHANGE_CASE(topology, ANY),
    EXCHANGE_CASE(far_offsets, ANY),
    EXCHANGE_CASE(huge, ANY),
    {"exchange_smoke", run_all_ops, ANY},
    FAMILY_CASE(in_flight, ANY),
    FAMILY_CASE(start_alone, NONBLOCKING),
    FAMILY_CASE(traffic, ANY),
    FAMILY_CASE(start_orders, PERSISTENT),
    FAMILY_CASE(leave_mpi, ANY),
    FAMILY_CASE(threads, ANY),
    FAMILY_CASE(freed_comm, NONBLOCKING),
    FAMILY_CASE(unfreed, ANY),
    FAMILY_CASE(churn, ANY),
    FAMILY_CASE(many_live, ANY),
    FAMILY_CASE(split, ANY),
    FAMILY_CASE(dup, ANY),
    FAMILY_CASE(inter, ANY),
    {},
};

struct exchange_spec draw_exchange(struct fixture *fixture, enum exchange_op op, int block_bytes)
{
    return generate_exchange_spec(&fixture->shared_rng, op, fixture->form, fixture->comm_size,
                                  block_bytes);
}

void run_exchange(const struct fixture *fixture, const struct exchange_spec *spec,
                  int iteration_count)
{
    consume_call(fixture, exchange_create(spec, fixture->comm), iteration_count);
}

/*
 * Runs dense collectives or exchanges and checks them against the MPI standard.
 *
 *     mpicc -pthread {./,../exchange/}*.c
 * ../driver/{allocator,case,mapping_counters,sync,types,usage}.c \ -o dense mpirun -n 3 dense
 * world|threads|session|spawn CASE[/FORM]...
 *
 * The first argument says how MPI is started; with spawn, two more processes join the job. Rank 0
 * prints "started CASE/FORM", then "passed CASE/FORM" or "failed CASE/FORM", for each. The variable
 * DENSE_SEED selects other sizes and types. The cases of exchanges have the prefix "exchange_".
 * ../driver/allocator.h says how to select the memory of the buffers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../driver/mapping_counters.h"
#include "../exchange/cases.h"
#include "cases.h"
#include "job.h"

static const struct test_case dense_cases[] = {
    {"smoke", case_smoke, ANY},
    {"predefined", case_predefined, ANY},
    {"counts", case_counts, ANY},
    {"many_sizes", case_many_sizes, ANY},
    {"large", case_large, ANY},
    {"long_sums", case_long_sums, ANY},
    {"roots", case_roots, ANY},
    {"in_place", case_in_place, ANY},
    {"blocks", case_blocks, ANY},
    {"scans", case_scans, ANY},
    {"user_ops", case_user_ops, ANY},
    {"derived", case_derived, ANY},
    {"bottom", case_bottom, ANY},
    {"mixed_types", case_mixed_types, ANY},
    {"changing", case_changing, ANY},
    {"descending", case_descending, ANY},
    {"descending_reductions", case_descending_reductions, ANY},
    {"bits", case_bits, ANY},
    {"late_readers", case_late_readers, ANY},
    {"barrier", case_barrier, ANY},
    {"barrier_traffic", case_barrier_traffic, ANY},
    {"barrier_delivery", case_barrier_delivery, ANY},
    {"sparse_exchange", case_sparse_exchange, NONBLOCKING},
    {"in_flight", case_in_flight, ANY},
    {"start_alone", case_start_alone, NONBLOCKING},
    {"traffic", case_traffic, ANY},
    {"start_orders", case_start_orders, PERSISTENT},
    {"opposite_waits", case_opposite_waits, PERSISTENT},
    {"run_ahead", case_run_ahead, ANY},
    {"run_ahead_memory", case_run_ahead_memory, ANY},
    {"leave_mpi", case_leave_mpi, ANY},
    {"threads", case_threads, ANY},
    {"freed_arguments", case_freed_arguments, ANY},
    {"freed_comm", case_freed_comm, NONBLOCKING},
    {"unfreed", case_unfreed, ANY},
    {"churn", case_churn, ANY},
    {"many_requests", case_many_requests, PERSISTENT},
    {"many_live", case_many_live, ANY},
    {"split", case_split, ANY},
    {"dup", case_dup, ANY},
    {"inter", case_inter, ANY},
    {"huge", case_huge, ANY},
    {},
};

static void print_event(const char *event, enum form form)
{
    int rank;
    MPI_Comm_rank(world, &rank);
    if (0 == rank) {
        printf("%s %s/%s\n", event, get_option("name"), form_names[form]);
        fflush(stdout);
    }
}

/* Uses point-to-point messages, since every collective is under test. Synchronizes all ranks. */
static bool has_passed_on_all_ranks(void)
{
    int rank, size, failure_count = count_case_failures();
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    for (int distance = 1; distance < size; distance *= 2) {
        int received_count = failure_count;
        MPI_Sendrecv_replace(&received_count, 1, MPI_INT, (rank + distance) % size, 0,
                             (rank + size - distance) % size, 0, world, MPI_STATUS_IGNORE);
        failure_count += received_count;
    }
    return 0 == failure_count;
}

static bool run_form(const struct test_case *test_case, const struct family *family, enum form form)
{
    static char options[128];
    const char *seed = getenv("DENSE_SEED");
    snprintf(options, sizeof(options), "name=%s seed=%s", test_case->name,
             NULL != seed ? seed : "1");
    case_parse(options);
    print_event("started", form);
    struct fixture fixture = fixture_create(duplicate_comm(world), family, form, "");
    test_case->run(&fixture);
    fixture_destroy(&fixture);
    char full_name[64];
    snprintf(full_name, sizeof(full_name), "%s/%s", test_case->name, form_names[form]);
    print_mapping_counters(full_name);
    bool passed = has_passed_on_all_ranks();
    print_event(passed ? "passed" : "failed", form);
    return passed;
}

static bool run_named(const char *requested_name)
{
    bool found = false, passed = true;
    bool is_exchange = requested_name == strstr(requested_name, "exchange_");
    for (const struct test_case *test_case = is_exchange ? exchange_cases : dense_cases;
         NULL != test_case->name; ++test_case) {
        for (enum form form = test_case->first_form; form < FORMS; ++form) {
            char full_name[64];
            snprintf(full_name, sizeof(full_name), "%s/%s", test_case->name, form_names[form]);
            if (0 == strcmp(requested_name, test_case->name)
                || 0 == strcmp(requested_name, full_name)) {
                found = true;
                passed &= run_form(test_case, is_exchange ? &exchange_family : &dense_family, form);
            }
        }
    }
    if (!found) {
        die("unknown case", requested_name);
    }
    return passed;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        die("usage", "dense world|threads|session|spawn CASE[/FORM]...");
    }
    bool passed = true;
    job_start(argv);
    start_mapping_counters();
    for (int i = 2; i < argc; ++i) {
        passed &= run_named(argv[i]);
    }
    stop_mapping_counters();
    job_stop();
    return passed ? 0 : 1;
}

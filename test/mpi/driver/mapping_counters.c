#include "mapping_counters.h"

#include <stdio.h>

#include "allocator.h"
#include "case.h"

static struct {
    const char *name;
    bool exists;
    MPI_T_pvar_handle handle;
    unsigned long long printed_value;
} counters[] = {{.name = "coll_cartneigh_bytes_mapped"},
                {.name = "coll_cartneigh_bytes_unmapped"},
                {.name = "coll_nodeaware_bytes_mapped"},
                {.name = "coll_nodeaware_bytes_unmapped"},
                {.name = "coll_nodeaware_exchange_bytes_mapped"},
                {.name = "coll_nodeaware_exchange_bytes_unmapped"}};

static MPI_T_pvar_session session;

void start_mapping_counters(void)
{
    if (!has_selected_allocator()) {
        return;
    }
    int thread_level, index, count;
    /* In Open MPI 5.0, the level of MPI_T replaces that of MPI. */
    MPI_Query_thread(&thread_level);
    MPI_T_init_thread(thread_level, &thread_level);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < LENGTH(counters); ++i) {
        counters[i].exists
            = MPI_SUCCESS
                  == MPI_T_pvar_get_index(counters[i].name, MPI_T_PVAR_CLASS_COUNTER, &index)
              && MPI_SUCCESS
                     == MPI_T_pvar_handle_alloc(session, index, NULL, &counters[i].handle, &count)
              && MPI_SUCCESS == MPI_T_pvar_start(session, counters[i].handle);
    }
}

void stop_mapping_counters(void)
{
    if (has_selected_allocator()) {
        MPI_T_pvar_session_free(&session);
        MPI_T_finalize();
    }
}

void print_mapping_counters(const char *case_name)
{
    int rank;
    MPI_Comm_rank(world, &rank);
    for (int i = 0; i < LENGTH(counters); ++i) {
        unsigned long long value;
        if (counters[i].exists
            && MPI_SUCCESS == MPI_T_pvar_read(session, counters[i].handle, &value)
            && value != counters[i].printed_value) {
            printf("counter %s %d %s %llu\n", case_name, rank, counters[i].name,
                   value - counters[i].printed_value);
            fflush(stdout);
            counters[i].printed_value = value;
        }
    }
}

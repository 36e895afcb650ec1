/*
 * In a child process of fuzz/server.c, fails the allocation whose 1-based index is read from
 * standard input. If the index is 0, prints the number of allocations at exit.
 */
#include "allocations.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_child;
static long allocation_count, failing_allocation;

static void mark_child(void)
{
    is_child = true;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, mark_child);
}

static void print_allocation_count(void)
{
    fprintf(stderr, "%ld\n", allocation_count);
}

bool allocation_fails(void)
{
    if (is_child && 0 == allocation_count && 1 == scanf("%ld", &failing_allocation)
        && 0 == failing_allocation) {
        atexit(print_allocation_count);
    }
    return is_child && ++allocation_count == failing_allocation;
}

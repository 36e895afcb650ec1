/* What accelerator/mock offers to a program that is linked with it. */
#ifndef FAULTS_ACCELERATOR_H
#define FAULTS_ACCELERATOR_H

#include <stddef.h>

enum { MOCK_ARENA_BYTES = 16 << 20 };

/* Totals since the process started. */
struct mock_counters {
    size_t query_count, bytes_to_host, bytes_to_device, bytes_within_device;
};

struct mock_counters mock_get_counters(void);

/* Returns MOCK_ARENA_BYTES of page-aligned memory, which is host memory at first. */
void *mock_get_arena(void);

/*
 * Makes the arena's pages that hold `byte_count` bytes at `address` device or host memory, as if
 * they were freed and allocated again. They keep their contents. Device pages fault when accessed.
 */
void mock_set_memory_kind(void *address, size_t byte_count, bool is_device);

#endif

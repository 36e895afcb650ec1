/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The arena in an MPI job of two ranks. The argument says what is expected to be shared:
 * "heap", "alloc_mem" or "nothing". With "heap", the ranks also test the background thread.
 */

#define _GNU_SOURCE

#include "inspect.h"

#include <mpi.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* An older C library lacks MADV_COLLAPSE. */
enum { COLLAPSE_ADVICE = 25, POLL_MICROSECONDS = 20'000 };

static bool has_heap, has_arena;

static void *allocate_with_info(size_t size, const char *key, const char *value)
{
    void *data;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Alloc_mem((MPI_Aint) size, info, (void *) &data);
    MPI_Info_free(&info);
    return fill_pattern(data, size, 1);
}

static void *allocate_buffer(size_t size)
{
    return allocate_with_info(size, "unknown_key", "1");
}

static void test_alloc_mem(void)
{
    const size_t sizes[] = {8, THRESHOLD - 1, THRESHOLD, 3 * MIB};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        void *data = allocate_buffer(sizes[i]);
        void *aligned = allocate_with_info(sizes[i], "mpi_minimum_memory_alignment", "65536");
        CHECK(is_shared(data) == (has_arena && sizes[i] >= THRESHOLD));
        CHECK(is_shared(aligned) == is_shared(data) && 0 == (uintptr_t) aligned % 65536);
        if (is_shared(data)) {
            check_fork_isolation(data, sizes[i]);
        }
        MPI_Free_mem(data);
        MPI_Free_mem(aligned);
    }
    /* No pool matches this hint, so malloc() serves it. */
    void *data = allocate_with_info(MIB, "mpool_hints", "mpool=other");
    CHECK(is_shared(data) == has_heap);
    MPI_Free_mem(data);
}

/** A peer must read current data also after the buffer's pages were returned and reallocated. */
static void test_reallocated_buffers(int rank)
{
    for (unsigned i = 0; i < 4; i++) {
        const size_t message_size = MIB << i % 2;
        void *send_buffer, *receive_buffer = allocate_buffer(message_size);
        MPI_Alloc_mem((MPI_Aint) ((GIB >> i) + MIB), MPI_INFO_NULL, (void *) &send_buffer);
        fill_pattern(send_buffer, message_size, 2 * i + (unsigned) rank);
        MPI_Sendrecv(send_buffer, (int) message_size, MPI_BYTE, 1 - rank, 0, receive_buffer,
                     (int) message_size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(has_pattern(receive_buffer, message_size, 2 * i + 1 - (unsigned) rank));
        MPI_Free_mem(send_buffer);
        MPI_Free_mem(receive_buffer);
    }
}

static void test_large_temporary_is_cached_until_idle(void)
{
    constexpr size_t size = 48 * MIB;
    void *data = fill_pattern(malloc(size), size, 1);
    const size_t other_size = get_resident_size() - size;
    free(data);
    free(fill_pattern(malloc(size), size, 2));
    /* Unless this process has been suspended for the idle timeout, this is the cached block. */
    while (!has_pattern(data = malloc(size), MIB, 2)) {
        free(fill_pattern(data, size, 2));
    }
    free(data);
    while (get_resident_size() > other_size + size / 2) {
        usleep(POLL_MICROSECONDS);
    }
}

static bool has_line(const char *path, const char *text, const char *excluded_text)
{
    FILE *file = fopen(path, "r");
    bool is_found = false;
    for (char line[256]; NULL != file && !is_found && NULL != fgets(line, sizeof(line), file);) {
        is_found = NULL != strstr(line, text) && NULL == strstr(line, excluded_text);
    }
    CHECK(NULL == file || 0 == fclose(file));
    return is_found;
}

static void test_touched_memory_gets_huge_pages(void)
{
    if (!has_line("/sys/kernel/mm/transparent_hugepage/enabled", "[", "[never]")
        || !has_line("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "[", "[deny]")
        || 0 != madvise(NULL, 0, COLLAPSE_ADVICE) || 4096 != getpagesize()) {
        return;
    }
    const size_t other_size = get_resident_size();
    char *data = fill_pattern(malloc(256 * MIB), 8 * MIB, 1);
    while (!has_line("/proc/self/smaps_rollup", "ShmemPmdMapped:", " 0 kB")) {
        usleep(POLL_MICROSECONDS);
    }
    CHECK(has_pattern(data, 8 * MIB, 1) && get_resident_size() <= other_size + 12 * MIB);
    free(data);
}

static size_t get_virtual_size(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(NULL != file && NULL != fgets(line, sizeof(line), file) && 0 == fclose(file));
    return strtoul(line, NULL, 10) * (size_t) getpagesize();
}

int main(int argc, char **argv)
{
    CHECK(2 == argc);
    has_heap = 0 == strcmp(argv[1], "heap");
    has_arena = 0 != strcmp(argv[1], "nothing");
    void *early_data = fill_pattern(malloc(MIB), MIB, 1);
    const size_t initial_virtual_size = get_virtual_size();
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(is_shared(early_data) == has_heap && (find_arena_descriptor() >= 0) == has_arena);
    /* Open MPI's own free lists are not in the arena, which has no addresses yet. */
    CHECK(has_heap || !has_arena || get_resident_size() <= (size_t) getpagesize());
    CHECK(has_heap || get_virtual_size() < initial_virtual_size + 2 * GIB);
    if (has_heap) {
        (0 == rank ? test_large_temporary_is_cached_until_idle
                   : test_touched_memory_gets_huge_pages)();
    }
    test_alloc_mem();
    if (has_arena) {
        test_reallocated_buffers(rank);
    }
    CHECK((find_arena_descriptor() >= 0) == has_arena);
    MPI_Finalize();
    if (has_heap) {
        check_fork_isolation(early_data, MIB);
    }
    free(early_data);
    puts("passed");
    return EXIT_SUCCESS;
}

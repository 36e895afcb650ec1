#include "allocator.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "case.h"
#include "random.h"

enum allocator { MALLOC, ALLOC_MEM, MMAP, ALLOCATOR_COUNT };

enum { MIN_ARENA_BYTES = 16 << 10 };

struct header {
    alignas(max_align_t) enum allocator allocator;
    size_t total_bytes;
};

static const char *get_allocator_name(void)
{
    return getenv("TEST_ALLOCATOR");
}

bool has_selected_allocator(void)
{
    return NULL != get_allocator_name();
}

static enum allocator select_allocator(void)
{
    static atomic_uint buffer_count;
    const char *name = get_allocator_name();
    if (NULL == name || 0 == strcmp(name, "malloc")) {
        return MALLOC;
    }
    if (0 == strcmp(name, "mpi")) {
        return ALLOC_MEM;
    }
    if (0 != strcmp(name, "mixed")) {
        die("unknown TEST_ALLOCATOR", name);
    }
    int rank;
    MPI_Comm_rank(world, &rank);
    return mix(rank, buffer_count++) % ALLOCATOR_COUNT;
}

void *allocate_buffer(size_t bytes)
{
    const enum allocator allocator = select_allocator();
    size_t total_bytes = sizeof(struct header) + bytes;
    if (has_selected_allocator() && total_bytes < MIN_ARENA_BYTES) {
        total_bytes = MIN_ARENA_BYTES;
    }
    struct header *header = NULL;
    if (MALLOC == allocator) {
        header = malloc(total_bytes);
    } else if (ALLOC_MEM == allocator) {
        MPI_Alloc_mem((MPI_Aint) total_bytes, MPI_INFO_NULL, &header);
    } else {
        header
            = mmap(NULL, total_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (NULL == header || MAP_FAILED == header) {
        die("out of memory", get_option("name"));
    }
    *header = (struct header) {allocator, total_bytes};
    return header + 1;
}

void free_buffer(void *buffer)
{
    struct header *header = (struct header *) buffer - 1;
    if (MALLOC == header->allocator) {
        free(header);
    } else if (ALLOC_MEM == header->allocator) {
        MPI_Free_mem(header);
    } else {
        munmap(header, header->total_bytes);
    }
}

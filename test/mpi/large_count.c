/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * large_count COUNT OPERATION/FORM...: checked large-count (_c) collectives on blocks of COUNT
 * one-byte elements. Each call has its own communicator, which is named after its argument.
 *
 * A buffer consists of segments. Only their first and last pages are private memory and are
 * checked; all other pages map one small file. So blocks of any size need almost no memory. COUNT
 * must be a multiple of the segment size, or all blocks together must fit in a page.
 */

#define _GNU_SOURCE

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if MPI_VERSION >= 4

enum { SEGMENT_BYTES = 1 << 22, MAX_RANKS = 8, ROOT = 1, UNWRITTEN = 0xA5 };

static int rank, comm_size;
static MPI_Count count;
static size_t page_bytes, buffer_bytes;
static uint8_t *send_buffer, *receive_buffer;

static void require(bool condition, const char *description)
{
    if (!condition) {
        fprintf(stderr, "rank %d: failed: %s\n", rank, description);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static uint8_t *map_buffer(void)
{
    const int protection = PROT_READ | PROT_WRITE, file = memfd_create("unchecked", 0);
    uint8_t *buffer
        = mmap(NULL, buffer_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(MAP_FAILED != buffer && file >= 0 && 0 == ftruncate(file, SEGMENT_BYTES),
            "allocating a buffer");
    for (size_t offset = 0; offset < buffer_bytes; offset += SEGMENT_BYTES) {
        require(MAP_FAILED
                    != mmap(buffer + offset + page_bytes, SEGMENT_BYTES - 2 * page_bytes,
                            protection, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                "mapping a segment");
    }
    close(file);
    return buffer;
}

/* Iterates over the offsets in private pages. */
static size_t get_next_offset(size_t offset)
{
    return offset + 1
           + ((offset + 1) % SEGMENT_BYTES == page_bytes ? SEGMENT_BYTES - 2 * page_bytes : 0);
}

static uint8_t get_input(int owner, size_t offset)
{
    return (uint8_t) ((offset * MAX_RANKS + (size_t) owner + 1) * 0x9E3779B97F4A7C15U >> 56);
}

static uint8_t sum_inputs(int owner_count, size_t offset)
{
    uint8_t sum = 0;
    for (int owner = 0; owner < owner_count; owner++) {
        sum += get_input(owner, offset);
    }
    return sum;
}

/* The v and w variants store their blocks in reverse order. */
static int get_block_index(const char *operation, int owner)
{
    return NULL != strchr("vw", operation[strlen(operation) - 1]) ? comm_size - 1 - owner : owner;
}

static uint8_t get_expected(const char *operation, size_t offset)
{
    const size_t block = offset / (size_t) count, index = offset % (size_t) count;
    const size_t own_offset = (size_t) (get_block_index(operation, rank) * count) + index;
    const bool has_all_blocks = strstr(operation, "gather") || strstr(operation, "alltoall");
    const bool is_rooted
        = operation == strstr(operation, "gather") || 0 == strcmp(operation, "reduce");

    if (0 == strcmp(operation, "strided_bcast")) {
        return ROOT != rank && block < 2 && 0 == offset % 2 ? get_input(ROOT, offset) : UNWRITTEN;
    }
    if (block >= (has_all_blocks ? (size_t) comm_size : 1) || (is_rooted && ROOT != rank)) {
        return UNWRITTEN;
    }
    if (has_all_blocks) {
        return get_input(get_block_index(operation, (int) block),
                         strstr(operation, "gather") ? index : own_offset);
    }
    return strstr(operation, "reduce_scatter") ? sum_inputs(comm_size, own_offset)
           : strstr(operation, "reduce")       ? sum_inputs(comm_size, index)
           : strstr(operation, "scatter")      ? get_input(ROOT, own_offset)
           : strstr(operation, "exscan")       ? (0 == rank ? UNWRITTEN : sum_inputs(rank, index))
           : strstr(operation, "scan")         ? sum_inputs(rank + 1, index)
           : ROOT == rank                      ? UNWRITTEN
                                               : get_input(ROOT, index);
}

#    define CALL(Name, name, ...)                                          \
        (0 == strcmp(form, "blocking") ? MPI_##Name##_c(__VA_ARGS__, comm) \
         : 0 == strcmp(form, "nonblocking")                                \
             ? MPI_I##name##_c(__VA_ARGS__, comm, request)                 \
             : MPI_##Name##_init_c(__VA_ARGS__, comm, MPI_INFO_NULL, request))
#    define CASE(Name, name, ...)                 \
        if (0 == strcmp(operation, #name)) {      \
            return CALL(Name, name, __VA_ARGS__); \
        }
#    define REGULAR(buffer) buffer, count, MPI_UINT8_T
#    define VECTOR(buffer) buffer, counts, displacements, MPI_UINT8_T
#    define TYPED(buffer) buffer, counts, displacements, types
#    define REDUCTION(counts) send_buffer, receive_buffer, counts, MPI_UINT8_T, MPI_SUM

static int call_collective(const char *operation, const char *form, MPI_Datatype strided_type,
                           MPI_Comm comm, MPI_Request *request)
{
    static MPI_Count counts[MAX_RANKS];
    static MPI_Aint displacements[MAX_RANKS];
    static MPI_Datatype types[MAX_RANKS];
    uint8_t *bcast_buffer = ROOT == rank ? send_buffer : receive_buffer;

    for (int owner = 0; owner < comm_size; owner++) {
        counts[owner] = count;
        displacements[owner] = get_block_index(operation, owner) * count;
        types[owner] = MPI_UINT8_T;
    }
    CASE(Bcast, bcast, REGULAR(bcast_buffer), ROOT)
    CASE(Allreduce, allreduce, REDUCTION(count))
    CASE(Reduce, reduce, REDUCTION(count), ROOT)
    CASE(Scan, scan, REDUCTION(count))
    CASE(Exscan, exscan, REDUCTION(count))
    CASE(Reduce_scatter, reduce_scatter, REDUCTION(counts))
    CASE(Reduce_scatter_block, reduce_scatter_block, REDUCTION(count))
    CASE(Allgather, allgather, REGULAR(send_buffer), REGULAR(receive_buffer))
    CASE(Allgatherv, allgatherv, REGULAR(send_buffer), VECTOR(receive_buffer))
    CASE(Alltoall, alltoall, REGULAR(send_buffer), REGULAR(receive_buffer))
    CASE(Alltoallv, alltoallv, VECTOR(send_buffer), VECTOR(receive_buffer))
    CASE(Alltoallw, alltoallw, TYPED(send_buffer), TYPED(receive_buffer))
    CASE(Gather, gather, REGULAR(send_buffer), REGULAR(receive_buffer), ROOT)
    CASE(Gatherv, gatherv, REGULAR(send_buffer), VECTOR(receive_buffer), ROOT)
    CASE(Scatter, scatter, REGULAR(send_buffer), REGULAR(receive_buffer), ROOT)
    CASE(Scatterv, scatterv, VECTOR(send_buffer), REGULAR(receive_buffer), ROOT)
    CASE(Neighbor_allgather, neighbor_allgather, REGULAR(send_buffer), REGULAR(receive_buffer))
    CASE(Neighbor_allgatherv, neighbor_allgatherv, REGULAR(send_buffer), VECTOR(receive_buffer))
    CASE(Neighbor_alltoall, neighbor_alltoall, REGULAR(send_buffer), REGULAR(receive_buffer))
    CASE(Neighbor_alltoallv, neighbor_alltoallv, VECTOR(send_buffer), VECTOR(receive_buffer))
    CASE(Neighbor_alltoallw, neighbor_alltoallw, TYPED(send_buffer), TYPED(receive_buffer))
    require(0 == strcmp(operation, "strided_bcast"), "OPERATION is known");
    return CALL(Bcast, bcast, bcast_buffer, count, strided_type, ROOT);
}

static void run_case(const char *name, MPI_Datatype strided_type)
{
    static const int neighbors[MAX_RANKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    char operation[32], form[32];
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;

    require(2 == sscanf(name, "%31[a-z_]/%31s", operation, form), "the argument is OPERATION/FORM");
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, comm_size, neighbors, neighbors, comm_size,
                                   neighbors, neighbors, MPI_INFO_NULL, 0, &comm);
    MPI_Comm_set_name(comm, name);
    for (size_t offset = 0; offset < buffer_bytes; offset = get_next_offset(offset)) {
        send_buffer[offset] = get_input(rank, offset);
        receive_buffer[offset] = UNWRITTEN;
    }
    call_collective(operation, form, strided_type, comm, &request);
    if (0 == strcmp(form, "persistent")) {
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (MPI_REQUEST_NULL != request) {
        MPI_Request_free(&request);
    }
    for (size_t offset = 0; offset < buffer_bytes; offset = get_next_offset(offset)) {
        if (receive_buffer[offset] != get_expected(operation, offset)) {
            fprintf(stderr, "%s: byte %zu is %d, expected %d\n", name, offset,
                    receive_buffer[offset], get_expected(operation, offset));
            require(false, name);
        }
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    MPI_Datatype strided_type;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm_size);
    require(argc > 2 && comm_size > ROOT && comm_size <= MAX_RANKS,
            "2 to 8 ranks, COUNT and a case");
    count = strtoll(argv[1], NULL, 10);
    page_bytes = (size_t) sysconf(_SC_PAGESIZE);
    /* The last segment is a guard. */
    buffer_bytes = (size_t) (count * comm_size / SEGMENT_BYTES + 1) * SEGMENT_BYTES;
    send_buffer = map_buffer();
    receive_buffer = map_buffer();
    MPI_Type_create_resized(MPI_UINT8_T, 0, 2, &strided_type);
    MPI_Type_commit(&strided_type);
    for (int i = 2; i < argc; i++) {
        run_case(argv[i], strided_type);
    }
    MPI_Type_free(&strided_type);
    MPI_Finalize();
    return 0;
}

#endif

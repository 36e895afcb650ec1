/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#define _POSIX_C_SOURCE 200809L

#include "util.h"

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE_BYTES 4096

static void *check_allocation(void *memory, size_t bytes)
{
    if (NULL == memory) {
        fprintf(stderr, "cartneigh-bench: cannot allocate %zu bytes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, 3);
        abort();
    }
    return memory;
}

void *bench_allocate(size_t count, size_t size)
{
    size_t bytes = 0 == count ? 1 : count * size;
    void *memory = NULL;

    return memset(
        check_allocation(0 == posix_memalign(&memory, PAGE_BYTES, bytes) ? memory : NULL, bytes), 0,
        bytes);
}

/*
 * Aligns by hand, because MPI_Alloc_mem need not align and Intel MPI's shared heap does not replace
 * posix_memalign(). The address of the block precedes the buffer.
 */
void *bench_allocate_buffer(enum bench_allocator allocator, size_t bytes)
{
    size_t block_bytes = bytes + PAGE_BYTES + sizeof(void *);
    char *block;

    if (ALLOCATOR_MALLOC == allocator) {
        block = check_allocation(malloc(block_bytes), block_bytes);
    } else {
        MPI_Alloc_mem((MPI_Aint) block_bytes, MPI_INFO_NULL, (void *) &block);
    }
    char *buffer = block + sizeof(void *);

    buffer += -(uintptr_t) buffer % PAGE_BYTES;
    ((void **) buffer)[-1] = block;
    return memset(buffer, 0, bytes);
}

void bench_free_buffer(enum bench_allocator allocator, void *buffer)
{
    void *block = ((void **) buffer)[-1];

    if (ALLOCATOR_MALLOC == allocator) {
        free(block);
    } else {
        MPI_Free_mem(block);
    }
}

/* The output function of SplitMix64. */
static uint64_t mix_bits(uint64_t x)
{
    x += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

uint64_t bench_hash(uint64_t a, uint64_t b)
{
    return mix_bits(mix_bits(a) + b);
}

double bench_get_quasirandom(uint64_t index, double offset)
{
    double value = offset + 0.6180339887498949 * (double) index;

    return value - (double) (uint64_t) value;
}

/* Never zero: bench_exchange_refresh() would make it subnormal, which slows additions. */
double bench_get_summand(size_t index, int iteration, double factor)
{
    uint32_t mixed = (uint32_t) (index + 1000003 * (size_t) iteration) * UINT32_C(2654435761);

    return factor * (1 + (mixed >> 12));
}

double bench_get_time(void)
{
    /* Subtracting the first call's time preserves nanosecond precision after a long uptime. */
    static time_t origin = -1;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (origin < 0) {
        origin = now.tv_sec;
    }
    return (double) (now.tv_sec - origin) + 1e-9 * (double) now.tv_nsec;
}

void bench_sleep(double seconds)
{
    struct timespec remaining = {.tv_sec = (time_t) seconds};

    remaining.tv_nsec = (long) (1e9 * (seconds - (double) remaining.tv_sec));
    while (0 != nanosleep(&remaining, &remaining) && EINTR == errno) {
    }
}

double bench_allreduce_max(double value)
{
    double max_value;

    MPI_Allreduce(&value, &max_value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return max_value;
}

bool bench_allreduce_or(bool value)
{
    return bench_allreduce_max(value) > 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * Times an application's own loops on memory from the shared heap and from the C library,
 * alternately in one process, and prints the median ratio. See docs/zero-copy.md.
 *
 *     mpicc -O3 -march=native contrib/heap-cost.c -o heap-cost
 *     mpirun -n 1 -x LD_PRELOAD=PREFIX/lib/libcartneigh_heap.so ./heap-cost [small|huge]
 *
 * small  disables transparent huge pages for both
 * huge   advises the C library's arrays to use huge pages, as NumPy does
 */

#define _GNU_SOURCE

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { ARRAY_COUNT = 3, ROUND_COUNT = 9, PAIRS_PER_ROUND = 3 };

enum { PAIR_COUNT = ROUND_COUNT * PAIRS_PER_ROUND };

/* Each sample processes at least this many elements. */
enum { SAMPLE_LENGTH = 1 << 22 };

typedef struct {
    typeof(malloc) *allocate;
    typeof(free) *release;
    bool advises_huge_pages;
    size_t edge_length, length; /* of each cubic array */
    double *arrays[ARRAY_COUNT];
} memory_t;

static volatile double result;

static double *allocate_array(const memory_t *memory)
{
    const size_t size = memory->length * sizeof(double), page_size = (size_t) getpagesize();
    char *array = memory->allocate(size);
    if (NULL == array) {
        perror("malloc");
        exit(EXIT_FAILURE);
    }
    if (memory->advises_huge_pages && size >= 4 << 20) {
        madvise(array + (-(uintptr_t) array & (page_size - 1)), size - page_size, MADV_HUGEPAGE);
    }
    return (double *) array;
}

static void run_triad(const memory_t *memory)
{
    double *restrict a = memory->arrays[0];
    const double *restrict b = memory->arrays[1], *restrict c = memory->arrays[2];
    for (size_t i = 0; i < memory->length; i++) {
        a[i] = b[i] + 3 * c[i];
    }
}

static void run_stencil(const memory_t *memory)
{
    double *restrict a = memory->arrays[0];
    const double *restrict b = memory->arrays[1];
    const size_t row = memory->edge_length, plane = row * row;
    for (size_t i = plane; i < memory->length - plane; i++) {
        a[i] = b[i - 1] + b[i + 1] + b[i - row] + b[i + row] + b[i - plane] + b[i + plane]
               - 6 * b[i];
    }
}

static void run_random_access(const memory_t *memory)
{
    static uint64_t state;
    for (size_t i = 0; i < memory->length / 8; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        memory->arrays[0][(state >> 32) * memory->length >> 32] += 1;
    }
}

static void run_temporary(const memory_t *memory)
{
    memory_t copy = *memory;
    copy.arrays[0] = allocate_array(memory);
    run_triad(&copy);
    result = copy.arrays[0][memory->length / 2];
    memory->release(copy.arrays[0]);
}

static double time_kernel(void (*kernel)(const memory_t *), const memory_t *memory)
{
    kernel(memory);
    const double start = MPI_Wtime();
    for (size_t length = 0; length < SAMPLE_LENGTH; length += memory->length) {
        kernel(memory);
    }
    return MPI_Wtime() - start;
}

static int compare_doubles(const void *first, const void *second)
{
    const double difference = *(const double *) first - *(const double *) second;
    return (difference > 0) - (difference < 0);
}

static void print_median(const char *name, double *ratios, size_t count)
{
    qsort(ratios, count, sizeof(*ratios), compare_doubles);
    printf("  %s %.2f", name, ratios[count / 2]);
}

/** @return the seconds of the first write to the new arrays */
static double create_arrays(memory_t *memory, size_t edge_length)
{
    memory->edge_length = edge_length;
    memory->length = edge_length * edge_length * edge_length;
    const double start = MPI_Wtime();
    for (int i = 0; i < ARRAY_COUNT; i++) {
        memory->arrays[i] = allocate_array(memory);
        for (size_t j = 0; j < memory->length; j++) {
            memory->arrays[i][j] = 1;
        }
    }
    return MPI_Wtime() - start;
}

static const struct {
    const char *name;
    void (*run)(const memory_t *);
} kernels[] = {{"triad", run_triad},
               {"stencil", run_stencil},
               {"random", run_random_access},
               {"temporary", run_temporary}};

enum { KERNEL_COUNT = sizeof(kernels) / sizeof(*kernels) };

/** Each round has new arrays, as their placement in the caches changes the times by 10% or more. */
static void compare_memories(memory_t memories[2], size_t edge_length)
{
    double ratios[KERNEL_COUNT][PAIR_COUNT], first_write_ratios[ROUND_COUNT], seconds[2];
    for (int round = 0; round < ROUND_COUNT; round++) {
        const int first = round % 2, second = 1 - first;
        seconds[first] = create_arrays(&memories[first], edge_length);
        seconds[second] = create_arrays(&memories[second], edge_length);
        first_write_ratios[round] = seconds[0] / seconds[1];
        /* For the steady state: the heap caches a large temporary array from its second use on,
         * and collapses huge pages in the background. */
        for (int i = 0; i < 4; i++) {
            run_temporary(&memories[i % 2]);
        }
        usleep((useconds_t) (30'000 + memories[0].length / 25));
        for (int i = 0; i < KERNEL_COUNT; i++) {
            for (int pair = round * PAIRS_PER_ROUND; pair < (round + 1) * PAIRS_PER_ROUND; pair++) {
                seconds[pair % 2] = time_kernel(kernels[i].run, &memories[pair % 2]);
                seconds[1 - pair % 2] = time_kernel(kernels[i].run, &memories[1 - pair % 2]);
                ratios[i][pair] = seconds[0] / seconds[1];
            }
        }
        for (int i = 0; i < 2 * ARRAY_COUNT; i++) {
            memories[i % 2].release(memories[i % 2].arrays[i / 2]);
        }
        malloc_trim(0);
    }
    printf("%6zu KiB", memories[0].length * sizeof(double) >> 10);
    for (int i = 0; i < KERNEL_COUNT; i++) {
        print_median(kernels[i].name, ratios[i], PAIR_COUNT);
    }
    print_median("first-write", first_write_ratios, ROUND_COUNT);
    putchar('\n');
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    prctl(PR_SET_THP_DISABLE, 0 == strcmp(mode, "small"), 0, 0, 0);
    MPI_Init(&argc, &argv);
    void *c_library = dlopen(LIBC_SO, RTLD_NOW);
    memory_t memories[2] = {{.allocate = malloc, .release = free},
                            {.allocate = (typeof(malloc) *) dlsym(c_library, "malloc"),
                             .release = (typeof(free) *) dlsym(c_library, "free"),
                             .advises_huge_pages = 0 == strcmp(mode, "huge")}};
    printf("time with the heap / time with the C library\n");
    static const size_t edge_lengths[] = {16, 40, 100, 164};
    for (size_t i = 0; i < sizeof(edge_lengths) / sizeof(*edge_lengths); i++) {
        compare_memories(memories, edge_lengths[i]);
    }
    MPI_Finalize();
    return 0;
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The arena as /proc shows it, independently of the library's own view. */
#ifndef HEAP_INSPECT_H
#define HEAP_INSPECT_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            _Exit(EXIT_FAILURE);                                            \
        }                                                                   \
    } while (0)

static constexpr size_t KIB = 1 << 10;
static constexpr size_t MIB = 1 << 20;
static constexpr size_t GIB = 1 << 30;

/** The documented size from which allocations are shared. */
static constexpr size_t THRESHOLD = 16 * KIB;

typedef struct {
    const char *name;
    void (*run)(void);
} test_case_t;

#define TEST_CASE(name) {#name, test_##name}

/** Each ends with a NULL name. */
extern const test_case_t allocation_cases[], process_cases[];

bool is_shared(const void *address);

/** @return the arena's descriptor, or -1. Checks that there is at most one. */
int find_arena_descriptor(void);

/** @return the bytes of memory that the arena's file occupies */
size_t get_resident_size(void);

/** realloc() that checks for success. */
void *reallocate(void *data, size_t size);

/** Write a pattern that depends on `seed` and on the offset. @return `data` */
void *fill_pattern(void *data, size_t size, unsigned seed);

bool has_pattern(const void *data, size_t size, unsigned seed);

bool is_zero(const void *data, size_t size);

/** Check that the child `pid` exits with status 0. */
void wait_for_child(pid_t pid);

/** Fork, and check that neither process sees the other's writes. `data` has the pattern of 1. */
void check_fork_isolation(void *data, size_t size);

#endif

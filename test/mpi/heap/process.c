/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file Child processes, descriptors and resource limits under the heap. */

#define _GNU_SOURCE

#include "inspect.h"

#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

static void check_fork(size_t size)
{
    void *data = fill_pattern(malloc(size), size, 1);
    check_fork_isolation(data, size);
    free(data);
}

static void test_fork(void)
{
    char *data = fill_pattern(valloc(MIB), MIB, 1), *guard_page = valloc(MIB);
    fill_pattern(guard_page, MIB, 1);
    CHECK(0 == mprotect(guard_page, 1, PROT_NONE));
    check_fork(THRESHOLD);
    check_fork(5 * MIB);
    /* The child's allocator must leave the parent's memory alone, and so must a grandchild's. */
    const pid_t pid = fork();
    if (0 == pid) {
        const pid_t grandchild = fork();
        data = reallocate(data, 3 * MIB);
        CHECK(has_pattern(data, MIB, 1));
        free(fill_pattern(data, 3 * MIB, 2));
        CHECK(is_zero(data = calloc(1, MIB), MIB));
        if (0 != grandchild) {
            wait_for_child(grandchild);
        }
        _exit(EXIT_SUCCESS);
    }
    wait_for_child(pid);
    CHECK(has_pattern(data, MIB, 1));
    CHECK(0 == mprotect(guard_page, 1, PROT_READ | PROT_WRITE));
    free(guard_page);
    free(data);
}

static void *fork_repeatedly([[maybe_unused]] void *argument)
{
    for (int i = 0; i < 10; i++) {
        check_fork(THRESHOLD << i % 6);
    }
    return NULL;
}

static void test_fork_in_threads(void)
{
    enum { THREAD_COUNT = 3 };
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        CHECK(0 == pthread_create(&threads[i], NULL, fork_repeatedly, NULL));
    }
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], NULL);
    }
}

static char *handler_state;

static void prepare_fork(void)
{
    if (NULL != handler_state) {
        free(malloc(MIB));
        fill_pattern(handler_state, MIB, 1);
    }
}

static void resume_child(void)
{
    if (NULL != handler_state) {
        CHECK(has_pattern(handler_state, MIB, 1));
        fill_pattern(handler_state, MIB, 2);
    }
}

static void register_handlers(void)
{
    pthread_atfork(prepare_fork, NULL, resume_child);
}

/* Before the heap's constructor, as in a library that the program links. */
[[gnu::used, gnu::section(".preinit_array")]] static void (*const early_function)(void)
    = register_handlers;

static void test_earlier_fork_handlers(void)
{
    handler_state = malloc(MIB);
    const pid_t pid = fork();
    if (0 == pid) {
        _exit(!has_pattern(handler_state, MIB, 2));
    }
    wait_for_child(pid);
    CHECK(is_shared(handler_state) && has_pattern(handler_state, MIB, 1));
}

static void fork_with_stack_data(void)
{
    char data[1000];
    check_fork_isolation(fill_pattern(data, sizeof(data), 1), sizeof(data));
}

static void test_fork_in_coroutine(void)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t) {.ss_sp = malloc(MIB), .ss_size = MIB};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, fork_with_stack_data, 0);
    CHECK(0 == swapcontext(&caller, &coroutine));
    free(coroutine.uc_stack.ss_sp);
}

static long get_fault_count(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static void test_spawn_copies_nothing(void)
{
    void *data = fill_pattern(malloc(16 * MIB), 16 * MIB, 1);
    const long fault_count = get_fault_count();
    pid_t pid;
    CHECK(0 == posix_spawnp(&pid, "true", NULL, NULL, (char *[]) {"true", NULL}, environ));
    wait_for_child(pid);
    /* NOLINTNEXTLINE(bugprone-command-processor) */
    CHECK(0 == system("! ls -l /proc/$$/fd | grep memfd:arena"));
    CHECK(get_fault_count() - fault_count < 1000 && is_shared(data));
    free(data);
}

static void test_file_is_private(void)
{
    umask(0);
    close(STDIN_FILENO);
    void *data = malloc(MIB);
    struct stat status;
    CHECK(find_arena_descriptor() > 9 && 0 == fstat(find_arena_descriptor(), &status));
    /* Without a link, the file ends with the process, however that ends. */
    CHECK(0600 == (status.st_mode & 07777) && 0 == status.st_nlink);
    CHECK((size_t) status.st_size <= 4 * MIB);
    free(data);
}

static void test_reused_descriptor(void)
{
    void *data = fill_pattern(malloc(2 * MIB), 2 * MIB, 1);
    const int fd = find_arena_descriptor();
    CHECK(fd == dup2(memfd_create("other", 0), fd) && 1 == write(fd, "x", 1));
    void *large_data = fill_pattern(malloc(8 * MIB), 8 * MIB, 1);
    CHECK(!is_shared(large_data));
    check_fork_isolation(data, 2 * MIB);
    free(data);
    CHECK(is_zero(data = calloc(1, 2 * MIB), 2 * MIB) && is_shared(data));
    struct stat status;
    CHECK(0 == fstat(fd, &status) && 1 == status.st_size && 1 == lseek(fd, 0, SEEK_CUR));
    free(data);
    free(large_data);
}

static void check_unshared_allocation(void)
{
    void *data = fill_pattern(malloc(8 * MIB), 8 * MIB, 1);
    CHECK(!is_shared(data));
    free(data);
}

static void check_later_limit(int resource, rlim_t value)
{
    void *data = fill_pattern(malloc(MIB), MIB, 1);
    CHECK(0 == setrlimit(resource, &(struct rlimit) {value, value}));
    check_unshared_allocation();
    CHECK(has_pattern(data, MIB, 1) && is_shared(data));
    free(data);
}

static void test_later_address_space_limit(void)
{
    check_later_limit(RLIMIT_AS, 256 * MIB);
    check_fork(MIB);
}

static void test_later_file_size_limit(void)
{
    check_later_limit(RLIMIT_FSIZE, 4 * MIB);
}

static void test_no_arena(void)
{
    check_unshared_allocation();
    CHECK(-1 == find_arena_descriptor());
}

const test_case_t process_cases[] = {
    TEST_CASE(fork),
    TEST_CASE(fork_in_threads),
    TEST_CASE(earlier_fork_handlers),
    TEST_CASE(fork_in_coroutine),
    TEST_CASE(spawn_copies_nothing),
    TEST_CASE(file_is_private),
    TEST_CASE(reused_descriptor),
    TEST_CASE(later_address_space_limit),
    TEST_CASE(later_file_size_limit),
    TEST_CASE(no_arena),
    {},
};

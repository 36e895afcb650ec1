/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file libcartneigh_heap.so: the process-related functions that would misbehave with an arena.
 *
 * Never add madvise(), mmap() or munmap(). Open MPI's memory hooks would patch these definitions
 * and not the C library's, and so miss its own calls.
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_allocator.h"
#include "opal/mca/common/nodemem/arena/arena_memory.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define CALL_NEXT(name, ...) ((typeof(name) *) dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

/* For all of the program's fork handlers. */
enum { FORK_STACK_SIZE = 1 << 20 };

/** In private memory, as parent and child both write to it. */
typedef struct {
    char stack[FORK_STACK_SIZE];
    ucontext_t caller, callee;
    pid_t result;
} fork_context_t;

static thread_local fork_context_t *fork_context [[gnu::tls_model("initial-exec")]];

/* Resolved in advance, as a signal handler may call fork(). */
static typeof(fork) *next_fork;

[[gnu::constructor]] static void initialize_heap(void)
{
    next_fork = (typeof(fork) *) dlsym(RTLD_NEXT, "fork");
    nodemem_arena_register_fork_handlers();
}

static void run_fork(void)
{
    fork_context_t *context = fork_context;
    context->result = next_fork();
}

/** A coroutine's stack from malloc() is shared until the child's fork handler has replaced it. */
static pid_t fork_on_private_stack(void)
{
    fork_context_t *context = mmap(NULL, sizeof(*context), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (MAP_FAILED == context) {
        return -1;
    }
    fork_context = context;
    context->result = -1;
    getcontext(&context->callee);
    context->callee.uc_stack = (stack_t) {.ss_sp = context->stack, .ss_size = FORK_STACK_SIZE};
    context->callee.uc_link = &context->caller;
    makecontext(&context->callee, run_fork, 0);
    swapcontext(&context->caller, &context->callee);
    const pid_t result = context->result;
    syscall(SYS_munmap, context, sizeof(*context));
    return result;
}

/** A shell's `ulimit -v` would otherwise leave it no address space for its own allocations. */
static void prepare_limit(int resource, bool is_finite)
{
    if (RLIMIT_AS == resource && is_finite) {
        nodemem_arena_release_address_space();
    }
}

#pragma GCC visibility push(default)

/* The C library has chosen these names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

/**
 * What pthread_atfork() calls. Other libraries' constructors run before ours, but the arena's
 * handlers must be the innermost, so that the others may use it.
 */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso)
{
    nodemem_arena_register_fork_handlers();
    return CALL_NEXT(__register_atfork, prepare, parent, child, dso);
}

pid_t fork(void)
{
    if (NULL == next_fork) {
        initialize_heap();
    }
    return nodemem_arena_contains(__builtin_frame_address(0)) ? fork_on_private_stack()
                                                              : next_fork();
}

int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    prepare_limit(resource, RLIM_INFINITY != limit->rlim_cur);
    return prlimit(0, resource, limit, NULL);
}

int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
    prepare_limit(resource, RLIM64_INFINITY != limit->rlim_cur);
    return prlimit64(0, resource, limit, NULL);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#pragma GCC visibility pop

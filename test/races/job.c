/*
 *     job SCENARIO strict|relaxed LIBRARY...
 *
 * With "relaxed" the library's atomic loads use memory_order_relaxed, which ThreadSanitizer must
 * report as a data race.
 */
#define _GNU_SOURCE
#include "job.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MESSAGE_COUNT = 1000 };

static struct {
    _Atomic int is_sent[MAX_MESSAGE_COUNT];
    char messages[MAX_MESSAGE_COUNT][MAX_MESSAGE_BYTES];
    int send_count, receive_count;
} queues[RANKS][RANKS];

static struct rank {
    pthread_t thread;
    scenario_t *scenario;
    long message_count;
    _Atomic ino_t inode;
    void *_Atomic segment;
} ranks[RANKS];

static thread_local struct rank *self;
static bool is_relaxed;

void job_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: requirement failed: %s\n", file, line, condition);
    _exit(1);
}

void job_send(int source, int destination, const void *message, size_t bytes)
{
    const int i = queues[source][destination].send_count++;
    REQUIRE(i < MAX_MESSAGE_COUNT && bytes <= MAX_MESSAGE_BYTES);
    memcpy(queues[source][destination].messages[i], message, bytes);
    queues[source][destination].is_sent[i] = true;
}

void job_receive(int source, int destination, void *message, size_t bytes)
{
    const int i = queues[source][destination].receive_count++;
    while (!queues[source][destination].is_sent[i]) {
        sched_yield();
    }
    memcpy(message, queues[source][destination].messages[i], bytes);
}

/*
 * ThreadSanitizer tracks virtual addresses, so all ranks must map a segment at its owner's address.
 */
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    struct stat status;
    REQUIRE(0 == fstat(fd, &status));
    for (int i = 0; i < RANKS; ++i) {
        if (status.st_ino == atomic_load_explicit(&ranks[i].inode, memory_order_relaxed)) {
            return atomic_load_explicit(&ranks[i].segment, memory_order_relaxed);
        }
    }
    void *segment = mmap(address, size, protection, flags, fd, offset);
    atomic_store_explicit(&self->segment, segment, memory_order_relaxed);
    atomic_store_explicit(&self->inode, status.st_ino, memory_order_relaxed);
    return segment;
}

uint64_t __wrap___tsan_atomic64_load(_Atomic uint64_t *address, memory_order order)
{
    return atomic_load_explicit(address, is_relaxed ? memory_order_relaxed : order);
}

static void *run_rank(void *rank)
{
    self = rank;
    self->message_count = self->scenario((int) (self - ranks));
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(3 + RANKS == argc);
    is_relaxed = 0 == strcmp(argv[2], "relaxed");
    for (int i = 0; i < RANKS; ++i) {
        void *library = dlopen(argv[3 + i], RTLD_NOW | RTLD_LOCAL);
        ranks[i].scenario = NULL == library ? NULL : (scenario_t *) dlsym(library, argv[1]);
        if (NULL == ranks[i].scenario) {
            job_fail(dlerror(), __FILE__, __LINE__);
        }
    }
    for (int i = 0; i < RANKS; ++i) {
        REQUIRE(0 == pthread_create(&ranks[i].thread, NULL, run_rank, &ranks[i]));
    }
    for (int i = 0; i < RANKS; ++i) {
        pthread_join(ranks[i].thread, NULL);
        printf("%ld\n", ranks[i].message_count);
    }
    return 0;
}

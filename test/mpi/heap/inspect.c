/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#define _GNU_SOURCE

#include "inspect.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char arena_name[] = "/memfd:arena.";

bool is_shared(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(NULL != maps);
    bool is_found = false;
    for (char line[512], *end; !is_found && NULL != fgets(line, sizeof(line), maps);) {
        is_found = NULL != strstr(line, arena_name)
                   && strtoul(line, &end, 16) <= (uintptr_t) address
                   && (uintptr_t) address < strtoul(end + 1, NULL, 16);
    }
    fclose(maps);
    return is_found;
}

int find_arena_descriptor(void)
{
    enum { MAX_DESCRIPTORS = 128 };
    int found_fd = -1;
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        char path[32], target[128] = "";
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof(target) - 1) > 0 && NULL != strstr(target, arena_name)) {
            CHECK(-1 == found_fd);
            found_fd = fd;
        }
    }
    return found_fd;
}

size_t get_resident_size(void)
{
    struct stat status;
    CHECK(0 == fstat(find_arena_descriptor(), &status));
    return (size_t) status.st_blocks * S_BLKSIZE;
}

void *reallocate(void *data, size_t size)
{
    void *result = realloc(data, size);
    CHECK(NULL != result);
    return result;
}

/* A prime, so that data at a wrong offset differs. */
enum { PATTERN_PERIOD = 251 };

static unsigned char get_pattern_byte(size_t offset, unsigned seed)
{
    return (unsigned char) (1 + (offset + seed) % PATTERN_PERIOD);
}

void *fill_pattern(void *data, size_t size, unsigned seed)
{
    CHECK(NULL != data);
    unsigned char *bytes = data;
    for (size_t i = 0; i < size && i < PATTERN_PERIOD; i++) {
        bytes[i] = get_pattern_byte(i, seed);
    }
    for (size_t length = PATTERN_PERIOD; length < size; length *= 2) {
        memcpy(bytes + length, bytes, length < size - length ? length : size - length);
    }
    return data;
}

bool has_pattern(const void *data, size_t size, unsigned seed)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size && i < PATTERN_PERIOD; i++) {
        if (bytes[i] != get_pattern_byte(i, seed)) {
            return false;
        }
    }
    return size <= PATTERN_PERIOD
           || 0 == memcmp(bytes, bytes + PATTERN_PERIOD, size - PATTERN_PERIOD);
}

bool is_zero(const void *data, size_t size)
{
    const char *bytes = data;
    return 0 == bytes[0] && 0 == memcmp(bytes, bytes + 1, size - 1);
}

void wait_for_child(pid_t pid)
{
    int status;
    CHECK(pid > 0 && pid == waitpid(pid, &status, 0) && 0 == status);
}

void check_fork_isolation(void *data, size_t size)
{
    int pipe_fds[2];
    char token = 0;
    CHECK(0 == pipe(pipe_fds));
    const pid_t pid = fork();
    if (0 == pid) {
        CHECK(0 == close(pipe_fds[1]) && 1 == read(pipe_fds[0], &token, 1));
        CHECK(has_pattern(data, size, 1) && !is_shared(data) && -1 == find_arena_descriptor());
        fill_pattern(data, size, 3);
        _exit(EXIT_SUCCESS);
    }
    fill_pattern(data, size, 2);
    CHECK(1 == write(pipe_fds[1], &token, 1));
    wait_for_child(pid);
    CHECK(has_pattern(data, size, 2) && is_shared(data));
    close(pipe_fds[0]);
    close(pipe_fds[1]);
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/arena/arena_memory.h"

#include "opal/mca/common/nodemem/common_nodemem_memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Above the descriptors that shell scripts redirect, and within the kernel's initial table. */
enum { MIN_DESCRIPTOR = 48 };

/* For a smaller range, searching for the file's holes takes too long in relation to memset(). */
enum { MIN_SPARSE_SIZE = 1 << 20 };

enum { PRIVATE_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

/* Defined only in a program that runs under LeakSanitizer. */
[[gnu::weak, gnu::visibility("default")]] void __lsan_register_root_region(const void *, size_t);

nodemem_arena_memory_t nodemem_arena_memory;
static nodemem_arena_memory_t *const memory = &nodemem_arena_memory;

static struct stat file_status;
static bool are_huge_pages_default;
static char *snapshot = MAP_FAILED;

/** @return whether the short file at `path` contains `text` */
static bool has_setting(const char *path, const char *text)
{
    char content[64] = {};
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const ssize_t length = read(fd, content, sizeof(content) - 1);
    close(fd);
    return length > 0 && NULL != strstr(content, text);
}

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return 0 == getrlimit(resource, &limit) && RLIM_INFINITY == limit.rlim_cur;
}

/** @return the bytes of the table to map for the first `size` bytes of the arena */
static size_t get_table_size(size_t size)
{
    return nodemem_arena_round_up(((size >> memory->page_shift) + 1)
                                      * NODEMEM_ARENA_TABLE_ENTRY_SIZE,
                                  (size_t) 1 << memory->page_shift);
}

static bool open_memfd(void)
{
    const int fd = opal_common_nodemem_generate_address(&memory->file)
                       ? opal_common_nodemem_create_memfd("arena.", &memory->file)
                       : -1;
    if (fd < 0) {
        return false;
    }
    memory->file.fd
        = 0 == fstat(fd, &file_status) ? fcntl(fd, F_DUPFD_CLOEXEC, MIN_DESCRIPTOR) : -1;
    close(fd);
    return memory->file.fd >= 0;
}

bool nodemem_arena_create_file(void)
{
    /* Under strict overcommit, a page fault in a memfd can raise SIGBUS. */
    if (!is_unlimited(RLIMIT_AS) || !is_unlimited(RLIMIT_FSIZE)
        || has_setting("/proc/sys/vm/overcommit_memory", "2") || !open_memfd()) {
        return false;
    }
    memory->page_shift = __builtin_ctz((unsigned) getpagesize());
    void *bounds = 0 != ftruncate(memory->file.fd, getpagesize())
                       ? MAP_FAILED
                       : mmap(NULL, sizeof(*memory->bounds), PROT_READ | PROT_WRITE, MAP_SHARED,
                              memory->file.fd, 0);
    if (MAP_FAILED == bounds) {
        close(memory->file.fd);
        return false;
    }
    memory->bounds = bounds;
    return true;
}

bool nodemem_arena_reserve_addresses(void)
{
    if (!is_unlimited(RLIMIT_AS)) {
        return false;
    }
    const size_t size
        = MIN((size_t) sysconf(_SC_PHYS_PAGES) << memory->page_shift, nodemem_arena_max_size)
          & -(size_t) NODEMEM_ARENA_HUGE_PAGE_SIZE;
    char *start = mmap(NULL, NODEMEM_ARENA_HUGE_PAGE_SIZE + size + get_table_size(size), PROT_NONE,
                       PRIVATE_FLAGS, -1, 0);
    if (MAP_FAILED == start) {
        return false;
    }
    memory->base = start + (-(uintptr_t) start & (NODEMEM_ARENA_HUGE_PAGE_SIZE - 1));
    memory->table = memory->base + size;
    memory->reserved_size = size;
    memory->bounds->base = (uintptr_t) memory->base;
    memory->bounds->size = size;
    return true;
}

bool nodemem_arena_has_file(void)
{
    struct stat status;
    return !memory->is_private && 0 == fstat(memory->file.fd, &status)
           && status.st_dev == file_status.st_dev && status.st_ino == file_status.st_ino;
}

static void read_huge_page_settings(void)
{
    static const char path[] = "/sys/kernel/mm/transparent_hugepage/enabled";
    are_huge_pages_default = has_setting(path, "[always]");
    memory->may_use_huge_pages = are_huge_pages_default || has_setting(path, "[madvise]");
}

bool nodemem_arena_extend_memory(size_t size)
{
    const size_t old_size = memory->mapped_size;
    if (size <= old_size) {
        return true;
    }
    size = nodemem_arena_round_up(size, NODEMEM_ARENA_HUGE_PAGE_SIZE);
    char *start = memory->base + old_size;
    /* Beyond RLIMIT_FSIZE, ftruncate() raises SIGXFSZ. */
    if (size > memory->reserved_size || !is_unlimited(RLIMIT_FSIZE) || !nodemem_arena_has_file()
        || 0 != mprotect(memory->table, get_table_size(size), PROT_READ | PROT_WRITE)
        || 0 != ftruncate(memory->file.fd, (off_t) size)
        || MAP_FAILED
               == mmap(start, size - old_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                       memory->file.fd, (off_t) old_size)) {
        return false;
    }
    if (0 == old_size) {
        read_huge_page_settings();
    }
    if (are_huge_pages_default) {
        /* Takes effect if shmem_enabled is "advise". */
        madvise(start, size - old_size, MADV_HUGEPAGE);
    }
    if (NULL != __lsan_register_root_region) {
        __lsan_register_root_region(start, size - old_size);
    }
    memory->mapped_size = size;
    return true;
}

void nodemem_arena_release_reservation(void)
{
    const size_t size = memory->mapped_size, table_size = get_table_size(size);
    if (size < memory->reserved_size) {
        if (!memory->is_private) {
            memory->bounds->size = size;
        }
        /* Bypass the memory hooks: after fork(), a thread that is gone may hold their locks. */
        syscall(SYS_munmap, memory->base + size, memory->reserved_size - size);
        syscall(SYS_munmap, memory->table + table_size,
                get_table_size(memory->reserved_size) - table_size);
        memory->reserved_size = size;
    }
}

void nodemem_arena_discard_pages(char *start, size_t size)
{
    /* Registration caches intercept madvise(), but not fallocate(). It fails for locked pages. */
    if (0 != madvise(start, size, memory->is_private ? MADV_DONTNEED : MADV_REMOVE)) {
        nodemem_arena_clear_range(start, size);
    }
}

/**
 * Find the first extent of populated pages from `*offset` to `end`, both relative to the base.
 *
 * @param[in,out] offset  is advanced to the extent's start
 * @return the extent's size, which may include holes; 0 if there is none
 */
static size_t find_extent(size_t *offset, size_t end)
{
    if (*offset >= end) {
        return 0;
    }
    const off_t data = lseek(memory->file.fd, (off_t) *offset, SEEK_DATA);
    if (data < 0) {
        return ENXIO == errno ? 0 : end - *offset;
    }
    if ((size_t) data >= end) {
        return 0;
    }
    const off_t hole = lseek(memory->file.fd, data, SEEK_HOLE);
    *offset = (size_t) data;
    return (hole > data ? MIN((size_t) hole, end) : end) - *offset;
}

void nodemem_arena_clear_range(char *start, size_t size)
{
    if (size < MIN_SPARSE_SIZE || !nodemem_arena_has_file()) {
        memset(start, 0, size);
        return;
    }
    size_t offset = (size_t) (start - memory->base);
    for (size_t end = offset + size, length; 0 != (length = find_extent(&offset, end));
         offset += length) {
        memset(memory->base + offset, 0, length);
    }
}

void nodemem_arena_copy_sparse_range(char *destination, const char *source, size_t size)
{
    if (!nodemem_arena_has_file()) {
        memcpy(destination, source, size);
        return;
    }
    const size_t start = (size_t) (source - memory->base);
    for (size_t offset = start, length; 0 != (length = find_extent(&offset, start + size));
         offset += length) {
        /* Unlike memcpy(), this also reads guard pages that the program has protected. */
        char *target = destination + (offset - start);
        const ssize_t read_size = pread(memory->file.fd, target, length, (off_t) offset);
        if (read_size > 0) {
            length = (size_t) read_size;
        } else {
            memcpy(target, memory->base + offset, length);
        }
    }
}

void nodemem_arena_create_snapshot(void)
{
    if (0 != memory->mapped_size && !memory->is_private) {
        snapshot = mmap(NULL, memory->mapped_size, PROT_READ | PROT_WRITE, PRIVATE_FLAGS, -1, 0);
    }
    if (MAP_FAILED != snapshot) {
        /* Huge pages make the copy several times faster, but would inflate a sparse one. */
        struct stat status;
        if (0 == fstat(memory->file.fd, &status)
            && (size_t) status.st_blocks * S_BLKSIZE >= memory->mapped_size / 2) {
            madvise(snapshot, memory->mapped_size, MADV_HUGEPAGE);
        }
        nodemem_arena_copy_sparse_range(snapshot, memory->base, memory->mapped_size);
    }
}

void nodemem_arena_delete_snapshot(void)
{
    if (MAP_FAILED != snapshot) {
        munmap(snapshot, memory->mapped_size);
        snapshot = MAP_FAILED;
    }
}

void nodemem_arena_install_snapshot(void)
{
    const size_t size = memory->mapped_size;
    if (NULL == memory->base || memory->is_private) {
        return;
    }
    if (0 != size
        && (MAP_FAILED == snapshot
            || -1
                   == syscall(SYS_mremap, snapshot, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                              memory->base))) {
        static const char message[] = "cartneigh: fork() found no address space for the child's "
                                      "copy of the shared heap and MPI_Alloc_mem memory\n";
        [[maybe_unused]] const ssize_t length = write(STDERR_FILENO, message, sizeof(message) - 1);
        abort();
    }
    snapshot = MAP_FAILED;
    if (nodemem_arena_has_file()) {
        close(memory->file.fd);
    }
    memory->is_private = true;
    nodemem_arena_release_reservation();
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_file.h"

#include "opal/mca/base/base.h"
#include "opal/mca/common/nodemem/common_nodemem_memfd.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { PROCFS_PATH_CAPACITY = 48 };

/* The default of btl_sm_segment_size. */
enum { BTL_SM_SEGMENT_SIZE = 16 << 20 };

void opal_common_nodemem_log_failure(const opal_common_nodemem_config_t *config,
                                     const char *operation, const char *object, int error_number)
{
    opal_output_verbose(MCA_BASE_VERBOSE_WARN, config->output_id,
                        "nodemem: %s failed for %s: %s (errno %d)", operation, object,
                        strerror(error_number), error_number);
}

/** @return the target of the symbolic link `path` in `target`; false and errno on failure */
static bool read_link(const char *path, char *target, size_t capacity)
{
    const ssize_t length = readlink(path, target, capacity - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

/** @return 0 if `path` does not exist, as for a namespace type that the kernel lacks */
static uint64_t get_inode(const char *path)
{
    struct stat status;
    return 0 == stat(path, &status) ? status.st_ino : 0;
}

opal_common_nodemem_namespaces_t opal_common_nodemem_get_namespaces(void)
{
    char pid_in_procfs[PROCFS_PATH_CAPACITY];
    if (!read_link("/proc/self", pid_in_procfs, sizeof(pid_in_procfs))
        || strtol(pid_in_procfs, NULL, 10) != getpid()) {
        return (opal_common_nodemem_namespaces_t) {};
    }
    return (opal_common_nodemem_namespaces_t) {get_inode("/proc/self/ns/pid"),
                                               get_inode("/proc/self/ns/user")};
}

bool opal_common_nodemem_can_share_procfs(const opal_common_nodemem_namespaces_t *first,
                                          const opal_common_nodemem_namespaces_t *second)
{
    return 0 != first->pid_namespace && first->pid_namespace == second->pid_namespace
           && first->user_namespace == second->user_namespace;
}

/** @return false if there is no backing directory, or the path exceeds PATH_MAX */
static bool format_path(const opal_common_nodemem_config_t *config,
                        const opal_common_nodemem_address_t *address, char path[PATH_MAX])
{
    char name[OPAL_COMMON_NODEMEM_NAME_CAPACITY];
    opal_common_nodemem_format_name(address, name);
    return NULL != config->backing_directory
           && snprintf(path, PATH_MAX, "%s/%s", config->backing_directory, name) < PATH_MAX;
}

/**
 * btl/sm's files in the backing directory are sparse, so it raises SIGBUS if the file system fills
 * up. Leave it one segment per process, but at most half of the file system.
 */
static bool has_spare_space(const opal_common_nodemem_config_t *config, int fd, size_t size)
{
    struct statvfs status;
    /* A tmpfs without a size limit reports 0 blocks. */
    if (0 != fstatvfs(fd, &status) || 0 == status.f_blocks) {
        return true;
    }
    const uint64_t btl_size = (uint64_t) BTL_SM_SEGMENT_SIZE * (1 + (uint64_t) config->peer_count);
    const uint64_t half_size = (uint64_t) status.f_blocks * status.f_frsize / 2;
    return (uint64_t) status.f_bavail * status.f_frsize
           >= size + (btl_size < half_size ? btl_size : half_size);
}

bool opal_common_nodemem_file_reserve(const opal_common_nodemem_config_t *config, int fd,
                                      bool is_named, size_t offset, size_t size)
{
    const int error_number = is_named && !has_spare_space(config, fd, size)
                                 ? ENOSPC
                                 : posix_fallocate(fd, (off_t) offset, (off_t) size);
    if (0 != error_number) {
        opal_common_nodemem_log_failure(config, "reserving pages",
                                        is_named ? config->backing_directory : "the memfd",
                                        error_number);
    }
    return 0 == error_number;
}

/** Set the mode and size of the new file `fd`, and reserve its first pages. Closes it on failure.
 */
static bool prepare_file(const opal_common_nodemem_config_t *config, int fd, bool is_named,
                         size_t reserved_size)
{
    if ((is_named && 0 != fchmod(fd, OPAL_COMMON_NODEMEM_FILE_MODE))
        || 0 != ftruncate(fd, (off_t) config->segment_size)) {
        opal_common_nodemem_log_failure(config, "setting mode and size", "the own segment", errno);
    } else if (opal_common_nodemem_file_reserve(config, fd, is_named, 0, reserved_size)) {
        return true;
    }
    close(fd);
    return false;
}

static int create_named_file(const opal_common_nodemem_config_t *config,
                             const opal_common_nodemem_address_t *address, size_t reserved_size)
{
    char path[PATH_MAX];
    if (!format_path(config, address, path)) {
        opal_common_nodemem_log_failure(config, "creating a file", "the backing directory", EINVAL);
        return -1;
    }
    /* The launcher removes the file if this process is killed. Not all launchers support that. */
    const int rc = opal_pmix_register_cleanup(path, false, false, false);
    if (PMIX_SUCCESS != rc) {
        opal_output_verbose(MCA_BASE_VERBOSE_WARN, config->output_id,
                            "nodemem: registering %s for cleanup failed with status %d", path, rc);
    }
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OPAL_COMMON_NODEMEM_FILE_MODE);
    if (fd < 0) {
        opal_common_nodemem_log_failure(config, "open", path, errno);
        return -1;
    }
    if (!prepare_file(config, fd, true, reserved_size)) {
        unlink(path);
        return -1;
    }
    return fd;
}

static int create_memfd(const opal_common_nodemem_config_t *config,
                        const opal_common_nodemem_address_t *address, size_t reserved_size)
{
    const int fd = opal_common_nodemem_create_memfd("", address);
    if (fd < 0) {
        opal_common_nodemem_log_failure(config, "memfd_create", "the own segment", errno);
        return -1;
    }
    return prepare_file(config, fd, false, reserved_size) ? fd : -1;
}

bool opal_common_nodemem_file_create(const opal_common_nodemem_config_t *config,
                                     size_t reserved_size, opal_common_nodemem_address_t *address,
                                     bool *is_named)
{
    opal_common_nodemem_address_t created;
    if (!opal_common_nodemem_generate_address(&created)) {
        opal_common_nodemem_log_failure(config, "getrandom", "the segment's token", errno);
        return false;
    }
    /* Only root may open the descriptors of a process that is not dumpable. */
    if (config->has_isolated_peer || 1 != prctl(PR_GET_DUMPABLE)) {
        opal_output_verbose(MCA_BASE_VERBOSE_WARN, config->output_id,
                            "nodemem: creating a named file, as %s",
                            config->has_isolated_peer ? "a peer has another PID or user namespace"
                                                      : "this process is not dumpable");
        created.fd = create_named_file(config, &created, reserved_size);
    }
    *is_named = created.fd >= 0;
    /* After a failure above, a memfd still serves the peers that can use /proc. */
    if (!*is_named && (created.fd = create_memfd(config, &created, reserved_size)) < 0) {
        return false;
    }
    *address = created;
    return true;
}

/** @return a descriptor, or -1 and errno, which is ESTALE if the link leads to another file */
static int open_if_token_matches(const char *link_path,
                                 const opal_common_nodemem_address_t *address)
{
    char name[OPAL_COMMON_NODEMEM_NAME_CAPACITY], target[PATH_MAX];
    opal_common_nodemem_format_name(address, name);
    /* On another node or in another PID namespace the link leads to an unrelated file, for which
     * even open() may have side effects. */
    if (!read_link(link_path, target, sizeof(target))) {
        return -1;
    }
    if (NULL == strstr(target, name)) {
        errno = ESTALE;
        return -1;
    }
    return open(link_path, O_RDWR | O_CLOEXEC);
}

/** @return a descriptor, or -1 and errno */
static int open_named_file(const char *path)
{
    struct stat status;
    const int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    /* Other users can list the name, and create a file of that name once it is unlinked. */
    if (fd >= 0 && (0 != fstat(fd, &status) || status.st_uid != geteuid())) {
        close(fd);
        errno = EPERM;
        return -1;
    }
    return fd;
}

int opal_common_nodemem_file_open(const opal_common_nodemem_config_t *config,
                                  const opal_common_nodemem_address_t *address)
{
    char link_path[PROCFS_PATH_CAPACITY], path[PATH_MAX];
    snprintf(link_path, sizeof(link_path), "/proc/%d/fd/%d", address->pid, address->fd);
    int fd = open_if_token_matches(link_path, address);
    const int link_error = errno;
    if (fd < 0 && format_path(config, address, path) && (fd = open_named_file(path)) < 0) {
        opal_common_nodemem_log_failure(config, "open", path, errno);
    }
    if (fd < 0) {
        opal_common_nodemem_log_failure(config, ESTALE == link_error ? "the token check" : "open",
                                        link_path, link_error);
    }
    return fd;
}

void opal_common_nodemem_file_unlink(const opal_common_nodemem_config_t *config,
                                     const opal_common_nodemem_address_t *address)
{
    char path[PATH_MAX];
    if (format_path(config, address, path) && 0 != unlink(path) && ENOENT != errno) {
        opal_common_nodemem_log_failure(config, "unlink", path, errno);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The file that backs a segment: a memfd, or a named file in the backing directory.
 *
 * The name of either kind contains the segment's token. Each function logs its failures to
 * `config->output_id`.
 */

#ifndef OPAL_COMMON_NODEMEM_FILE_H
#define OPAL_COMMON_NODEMEM_FILE_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

/**
 * Log that an operation failed, at verbosity MCA_BASE_VERBOSE_WARN.
 *
 * @param operation     what failed, such as "mmap"
 * @param object        the path or other object of the operation
 * @param error_number  an errno value
 */
void opal_common_nodemem_log_failure(const opal_common_nodemem_config_t *config,
                                     const char *operation, const char *object, int error_number);

/**
 * Create a file of `config->segment_size` bytes with mode 0600. It is named if peers cannot open it
 * through /proc and the backing directory has space, and is a memfd otherwise.
 *
 * @param reserved_size  bytes to reserve at the start of the file
 * @param[out] address   the caller must close `address->fd`; unchanged on failure
 * @param[out] is_named  if true, the caller must also call opal_common_nodemem_file_unlink()
 * @return false on failure
 */
bool opal_common_nodemem_file_create(const opal_common_nodemem_config_t *config,
                                     size_t reserved_size, opal_common_nodemem_address_t *address,
                                     bool *is_named);

/**
 * Allocate the pages of `size` bytes at `offset` in the file `fd`.
 *
 * @param is_named  as returned by opal_common_nodemem_file_create()
 * @return false if memory is exhausted, or a named file would take space that btl/sm may need
 */
bool opal_common_nodemem_file_reserve(const opal_common_nodemem_config_t *config, int fd,
                                      bool is_named, size_t offset, size_t size);

/**
 * Open the file of a peer's segment for reading and writing, through /proc or else by name.
 *
 * @return a descriptor that the caller must close, or -1 if no file has the token of `address`
 */
int opal_common_nodemem_file_open(const opal_common_nodemem_config_t *config,
                                  const opal_common_nodemem_address_t *address);

/** Remove the named file of the segment at `address`. It is no error if it does not exist. */
void opal_common_nodemem_file_unlink(const opal_common_nodemem_config_t *config,
                                     const opal_common_nodemem_address_t *address);

#endif

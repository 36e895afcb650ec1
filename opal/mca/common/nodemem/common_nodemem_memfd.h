/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Tokens, and memfds that are named after them. The shared heap also uses these functions, so
 * they neither allocate memory nor call into OPAL.
 */

#ifndef OPAL_COMMON_NODEMEM_MEMFD_H
#define OPAL_COMMON_NODEMEM_MEMFD_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

#include <sys/stat.h>

enum { OPAL_COMMON_NODEMEM_NAME_CAPACITY = 48, OPAL_COMMON_NODEMEM_FILE_MODE = S_IRUSR | S_IWUSR };

/**
 * @param[out] address  gets this process's `pid`, a random `token`, and an `fd` of -1
 * @return false and errno on failure
 */
bool opal_common_nodemem_generate_address(opal_common_nodemem_address_t *address);

/** @param[out] name  the name of the file with the token of `address` */
void opal_common_nodemem_format_name(const opal_common_nodemem_address_t *address,
                                     char name[OPAL_COMMON_NODEMEM_NAME_CAPACITY]);

/**
 * Create an empty memfd that only its owner can open, with the token of `address` in its name.
 *
 * @param prefix  of the name, which /proc shows; at most 15 characters
 * @return a close-on-exec descriptor that the caller must close, or -1 and errno
 */
int opal_common_nodemem_create_memfd(const char *prefix,
                                     const opal_common_nodemem_address_t *address);

#endif

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_memfd.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum { MAX_PREFIX_LENGTH = 15 };

bool opal_common_nodemem_generate_address(opal_common_nodemem_address_t *address)
{
    *address = (opal_common_nodemem_address_t) {.pid = getpid(), .fd = -1};
    return getrandom(address->token, sizeof(address->token), GRND_NONBLOCK) >= 0;
}

void opal_common_nodemem_format_name(const opal_common_nodemem_address_t *address,
                                     char name[OPAL_COMMON_NODEMEM_NAME_CAPACITY])
{
    snprintf(name, OPAL_COMMON_NODEMEM_NAME_CAPACITY, "nodemem.%016" PRIx64 "%016" PRIx64,
             address->token[0], address->token[1]);
}

int opal_common_nodemem_create_memfd(const char *prefix,
                                     const opal_common_nodemem_address_t *address)
{
    char name[MAX_PREFIX_LENGTH + OPAL_COMMON_NODEMEM_NAME_CAPACITY];
    opal_common_nodemem_format_name(address, stpcpy(name, prefix));
    const int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd >= 0 && 0 != fchmod(fd, OPAL_COMMON_NODEMEM_FILE_MODE)) {
        close(fd);
        return -1;
    }
    return fd;
}

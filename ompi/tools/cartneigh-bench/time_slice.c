/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#define _POSIX_C_SOURCE 200809L

#include "time_slice.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void bench_wait_for_time_slice(const char *fifo_directory, enum bench_slice_type slice_type)
{
    static int done_fd = -1, go_fd = -1;
    char token = (char) slice_type;

    if (NULL == fifo_directory) {
        return;
    }
    if (done_fd < 0) {
        int directory_fd = open(fifo_directory, O_RDONLY | O_DIRECTORY);

        if (directory_fd >= 0) {
            done_fd = openat(directory_fd, "done", O_WRONLY);
            go_fd = openat(directory_fd, "go", O_RDONLY);
            close(directory_fd);
        }
    }
    if (done_fd < 0 || go_fd < 0 || 1 != write(done_fd, &token, 1) || 1 != read(go_fd, &token, 1)) {
        fprintf(stderr, "cartneigh-bench: cannot use the FIFOs 'done' and 'go' in %s: %s\n",
                fifo_directory, strerror(errno));
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
}

/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* cartneigh-tune: measures the machine, and writes the file that the cost model reads. */

#include "measure.h"
#include "ompi/mca/common/cartneigh/model/cartneigh_tuning_file.h"
#include "opal/mca/common/nodemem/cartneigh_version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[]
    = "Usage: mpirun [OPTIONS] cartneigh-tune [FILE]\n"
      "       cartneigh-tune --version\n"
      "\n"
      "Measures the cost of messages and copies, and writes FILE (default: " CARTNEIGH_TUNING_FILE
      ").\n"
      "Run it as you run applications, on 2 to 16 nodes with several ranks each. It ends within\n"
      "two minutes.\n";

static bool report_write_error(const char *path, const char *cause)
{
    fprintf(stderr, "cartneigh-tune: cannot write %s: %s\n", path, cause);
    return false;
}

static void print_tuning_file(FILE *file, const cartneigh_cost_params_t *measures, const char *log)
{
    fputs("# Written by cartneigh-tune.\n", file);
    cartneigh_tuning_file_write(file, measures);
    fprintf(file, "\n%s", log);
}

/**
 * Replace requested_path atomically, by renaming a temporary file in its directory. If `measures`
 * is NULL, only check that the file can be written. Prints the cause and returns false on failure.
 */
static bool write_tuning_file(const char *requested_path, const cartneigh_cost_params_t *measures,
                              const char *log)
{
    char resolved[PATH_MAX], temporary[PATH_MAX + 8];
    const char *path = NULL != realpath(requested_path, resolved) ? resolved : requested_path;
    const mode_t mask = umask(0);
    struct stat old_stat;
    umask(mask);
    const bool exists = 0 == stat(path, &old_stat);
    if (exists && !S_ISREG(old_stat.st_mode)) {
        return report_write_error(requested_path, "it is not a regular file");
    }
    snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
    const int fd = mkstemp(temporary);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (NULL == file) {
        return report_write_error(requested_path, strerror(errno));
    }
    if (NULL != measures) {
        print_tuning_file(file, measures, log);
    }
    bool ok = 0 == fflush(file) && 0 == fchmod(fd, exists ? old_stat.st_mode : 0666 & ~mask)
              && 0 == fsync(fd);
    ok = 0 == fclose(file) && ok && (NULL == measures || 0 == rename(temporary, path));
    const int error = errno;
    if (!ok || NULL == measures) {
        unlink(temporary);
    }
    return ok || report_write_error(requested_path, strerror(error));
}

/** Return -1 if tuning can proceed, otherwise the exit status. */
static int check_arguments(int argc, char **argv, const char *path)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (2 == argc && (0 == strcmp(path, "-h") || 0 == strcmp(path, "--help"))) {
        fputs(usage, stdout);
        return 0;
    }
    if (argc > 2 || '-' == path[0] || '\0' == path[0]) {
        fprintf(stderr, "cartneigh-tune: unexpected argument \"%s\"\n%s", argv[argc - 1], usage);
        return 2;
    }
    if (1 == size) {
        fprintf(stderr, "cartneigh-tune: one rank has nothing to measure\n%s", usage);
        return 2;
    }
    return write_tuning_file(path, NULL, NULL) ? -1 : 1;
}

static int run_tuning(const char *path, int rank)
{
    cartneigh_cost_params_t measures = {};
    char *text = NULL;
    size_t length;
    FILE *log = open_memstream(&text, &length);
    MPI_Comm node_comm;
    int status = 0;
    tune_start_clock();
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node_comm);
    tune_measure_node(node_comm, &measures, log);
    tune_measure_network(node_comm, &measures, log);
    MPI_Comm_free(&node_comm);
    const char *log_text = NULL != log && 0 == fclose(log) ? text : "";
    if (0 == rank && write_tuning_file(path, &measures, log_text)) {
        printf("Wrote %s. To use it, give its full path as --mca coll_cartneigh_tuning_file,\n"
               "or copy it to " CARTNEIGH_TUNING_FILE
               " in the directory that \"ompi_info --path sysconfdir\" prints.\n",
               path);
    } else if (0 == rank) {
        print_tuning_file(stdout, &measures, log_text);
        status = 1;
    }
    free(text);
    return status;
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : CARTNEIGH_TUNING_FILE;
    int rank, status = -1;
    /* Before MPI_Init, which may fail on a login node. */
    if (2 == argc && 0 == strcmp(path, "--version")) {
        puts("cartneigh-tune " CARTNEIGH_VERSION);
        return 0;
    }
    /* Force the pipelined copy for neighbor collectives, regardless of an existing tuning file. */
    setenv("OMPI_MCA_coll_cartneigh_tuning_file", "none", 1);
    setenv("OMPI_MCA_coll_cartneigh_single_copy_min", "1g", 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (0 == rank) {
        status = check_arguments(argc, argv, path);
    }
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    status = status < 0 ? run_tuning(path, rank) : status;
    MPI_Finalize();
    return status;
}

/* The current case's topology communicator, and this rank's edges in it. */
#ifndef DRIVER_GRAPH_H
#define DRIVER_GRAPH_H

#include <mpi.h>
#include <stdint.h>

enum { MAX_DEGREE = 256 };

struct neighbors {
    int degree;
    int ranks[MAX_DEGREE];
    /* Distinguishes multi-edges. By the MPI standard, blocks with equal IDs match. */
    int edge_ids[MAX_DEGREE];
};

struct graph {
    MPI_Comm comm;
    char name[MPI_MAX_OBJECT_NAME];
    uint64_t seed; /* the same on all ranks */
    int rank, size;
    struct neighbors in, out;
};

/* Create the parent of the case's graphs. Returns MPI_COMM_NULL on excluded ranks. */
MPI_Comm parent_create(void);

/* Makes the communicator "CASE/suffix" and checks its queries against the case. Returns NULL on
 * ranks that are not in it. */
struct graph *graph_create(MPI_Comm parent, const char *suffix);

/* Create a graph for `comm`, a duplicate of original->comm. Takes ownership of `comm`. */
struct graph *graph_adopt(const struct graph *original, MPI_Comm comm);

void graph_free(struct graph *graph);

/* Return an info that forces the algorithm in option `key`, or MPI_INFO_NULL if it is empty. */
MPI_Info create_algorithm_info(const char *key);
void free_algorithm_info(MPI_Info *info);

/* Return and reset the last error class that a graph's error handler received in this thread. */
int take_handled_error(void);

#endif

/*
 * Preloaded into cartneigh-bench, to record how it uses MPI_Alltoallw and MPI_Gather. With
 * SWAP_SOURCES set, MPI_Alltoallw swaps the locations of the first two blocks that it receives,
 * which must have equal sizes.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 8 };

static int destination_count, source_count, subarray_count;
static int gather_count, gathers_after_barrier, root_changes, previous_root;
static bool follows_barrier;

static bool is_subarray(MPI_Datatype type)
{
    int integer_count, address_count, type_count, combiner;

    MPI_Type_get_envelope(type, &integer_count, &address_count, &type_count, &combiner);
    return MPI_COMBINER_SUBARRAY == combiner;
}

int MPI_Alltoallw(const void *sendbuf, const int *sendcounts, const int *sdispls,
                  const MPI_Datatype *sendtypes, void *recvbuf, const int *recvcounts,
                  const int *rdispls, const MPI_Datatype *recvtypes, MPI_Comm comm)
{
    int comm_size, sources[MAX_RANKS], displacements[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];

    MPI_Comm_size(comm, &comm_size);
    destination_count = source_count = subarray_count = 0;
    for (int rank = 0; rank < comm_size; rank++) {
        destination_count += sendcounts[rank] > 0;
        subarray_count += is_subarray(sendtypes[rank]) + is_subarray(recvtypes[rank]);
        displacements[rank] = rdispls[rank];
        types[rank] = recvtypes[rank];
        if (recvcounts[rank] > 0) {
            sources[source_count++] = rank;
        }
    }
    for (int i = 0; NULL != getenv("SWAP_SOURCES") && source_count >= 2 && i < 2; i++) {
        displacements[sources[i]] = rdispls[sources[1 - i]];
        types[sources[i]] = recvtypes[sources[1 - i]];
    }
    return PMPI_Alltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts,
                          displacements, types, comm);
}

int MPI_Barrier(MPI_Comm comm)
{
    follows_barrier = true;
    return PMPI_Barrier(comm);
}

int MPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
               int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    gather_count++;
    gathers_after_barrier += follows_barrier;
    follows_barrier = false;
    root_changes += root != previous_root;
    previous_root = root;
    return PMPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

int MPI_Finalize(void)
{
    (void) fprintf(stderr,
                   "spy: destinations %d, sources %d, subarrays %d, "
                   "gathers without barrier %d, gathers with unchanged root %d\n",
                   destination_count, source_count, subarray_count,
                   gather_count - gathers_after_barrier, gather_count - root_changes);
    return PMPI_Finalize();
}

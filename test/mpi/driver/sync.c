#include "sync.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

void connect_all(MPI_Comm comm)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int shift = 1; shift < size; ++shift) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + shift) % size, 0, NULL, 0, MPI_BYTE,
                     (rank + size - shift) % size, 0, comm, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(comm);
}

/* Uses a file in the working directory, which the test hosts share. */
void wait_at_file_barrier(int size)
{
    static atomic_int *arrivals;
    if (NULL == arrivals) {
        int file = open("arrivals", O_RDWR | O_CREAT, 0600);
        if (file < 0 || 0 != ftruncate(file, sizeof(*arrivals))) {
            die("cannot create file", "arrivals");
        }
        arrivals = mmap(NULL, sizeof(*arrivals), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
    }
    int target = (atomic_fetch_add(arrivals, 1) / size + 1) * size;
    while (*arrivals < target) {
        sched_yield();
    }
}

void progress_pml(MPI_Comm comm, double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
        int found;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
    }
}

/*
 * Lengths and offsets past 2 GiB. The graph must be two edges from rank 0 to rank 1. To stay
 * quick, only one element in every 64 KiB carries a value; the sender's other pages stay unbacked.
 */
#include <sys/mman.h>

#include "case.h"
#include "random.h"
#include "scenarios.h"

enum { LONG_BLOCK = (1 << 28) + 4099, SHORT_BLOCK = 5, SPACING = 8191 };

/* In elements: the long block, a guard, the short block, a guard. */
static const size_t total_count = (size_t) LONG_BLOCK + SHORT_BLOCK + 2;

static size_t get_next_sample(size_t index)
{
    return index + SPACING < LONG_BLOCK - 2 * SPACING ? index + SPACING : index + 1;
}

void scenario_huge(MPI_Comm parent)
{
    struct graph *graph = graph_create(parent, "all");
    uint64_t *buffer = mmap(NULL, total_count * sizeof(uint64_t), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (MAP_FAILED == buffer) {
        die("out of memory", graph->name);
    }
    if (1 == graph->rank) {
        madvise(buffer, total_count * sizeof(uint64_t), MADV_HUGEPAGE);
    }
    int counts[] = {LONG_BLOCK, SHORT_BLOCK}, displacements[] = {0, LONG_BLOCK + 1};
    MPI_Aint byte_displacements[] = {0, (MPI_Aint) displacements[1] * 8};
    MPI_Datatype types[] = {MPI_UINT64_T, MPI_UINT64_T};
    struct arguments arguments
        = {buffer, 0, MPI_UINT64_T, counts, displacements, byte_displacements, types};

    for (enum form form = 0; form < FORMS; ++form) {
        enum op op = NONBLOCKING == form ? ALLTOALLW : ALLTOALLV;
        /* Small calls first, so that the large one runs after schedule setup. */
        run_calls(graph, op, form);
        for (size_t index = 0; index < total_count; index = get_next_sample(index)) {
            buffer[index] = 0 == graph->rank ? mix(index, form) : 0;
        }
        MPI_Request request = MPI_REQUEST_NULL;
        invoke_collective(op, form, &arguments, &arguments, graph->comm, MPI_INFO_NULL, &request);
        if (PERSISTENT == form) {
            MPI_Start(&request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (PERSISTENT == form) {
            MPI_Request_free(&request);
        }
        if (MPI_SUCCESS != take_handled_error()) {
            fail("%s %s raised an error", form_names[form], op_names[op]);
        }
        for (size_t index = 0; 1 == graph->rank && index < total_count;
             index = get_next_sample(index)) {
            bool guard = LONG_BLOCK == index || total_count - 1 == index;
            if (buffer[index] != (guard ? 0 : mix(index, form))) {
                fail("%s %s: element %zu is incorrect", form_names[form], op_names[op], index);
            }
        }
    }
    munmap(buffer, total_count * sizeof(uint64_t));
    graph_free(graph);
}

/* A vector of more than 2 GiB, in place to save memory. Each form takes one operation. */
#include <sys/mman.h>

#include "cases.h"

void case_huge(struct fixture *fixture)
{
    static const enum op ops[FORMS] = {ALLREDUCE, ALLGATHERV, BCAST};
    enum op op = ops[fixture->form];
    int comm_size = fixture->comm_size, count = (1 << 28) + 1001, counts[MAX_RANKS],
        starts[MAX_RANKS];
    /* The blocks after the first lie beyond 2 GiB. */
    int head = count - 10 * (comm_size - 1);
    for (int rank = 0; rank < comm_size; ++rank) {
        counts[rank] = 0 == rank ? head : 10;
        starts[rank] = 0 == rank ? 0 : starts[rank - 1] + counts[rank - 1];
    }
    /* Kept for the next form, as faulting the pages in takes longer than a call. */
    static int64_t *data;
    if (NULL == data) {
        const size_t bytes = count * sizeof(*data);
        data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (MAP_FAILED == data) {
            die("out of memory", "huge");
        }
        madvise(data, bytes, MADV_HUGEPAGE);
    }
    for (int64_t i = 0; i < count; ++i) {
        data[i] = i * (fixture->rank + 1);
    }

    run_all_ops(fixture);
    struct arguments arguments = {.send = MPI_IN_PLACE,
                                  .receive = data,
                                  .count = count,
                                  .counts = counts,
                                  .displacements = starts,
                                  .send_type = MPI_INT64_T,
                                  .type = MPI_INT64_T,
                                  .op = MPI_SUM};
    dense_run_once(op, fixture->form, &arguments, fixture->comm);

    for (int64_t i = 0; i < count; ++i) {
        int64_t owner = ALLGATHERV == op && i >= head ? 1 + (i - head) / 10 : 0;
        if (data[i] != i * (ALLREDUCE == op ? comm_size * (comm_size + 1) / 2 : owner + 1)) {
            fail("%s %s, count %d, type MPI_INT64_T, rank %d: first incorrect element is %ld",
                 form_names[fixture->form], dense_names[op], count, fixture->rank, (long) i);
            break;
        }
    }
}

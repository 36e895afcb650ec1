/*
 * Reductions whose bits depend on the order of their operands. Rank 0 prints "bits FORM CHECKSUM",
 * which covers the results of all ranks and must be the same for every form and every job.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cases.h"

static void write_input(const struct call *call)
{
    MPI_Datatype type = call->spec.element->type;
    void *data = call->send.buffer.origin;
    for (int i = 0; i < call->total; ++i) {
        uint64_t random = mix(call->rank, i);
        double number = (double) (int32_t) random / (double) (3 + (random >> 44));
        const double ties[] = {0.0, -0.0, 0.0, -0.0, -1.0, NAN};
        if (MPI_INT8_T == type) {
            ((int8_t *) data)[i] = (int8_t) random;
        } else if (MPI_FLOAT == type) {
            ((float *) data)[i] = (float) number;
        } else {
            ((double *) data)[i]
                = MAX == call->spec.reduction ? ties[random % LENGTH(ties)] : number;
        }
    }
}

static uint64_t compute_checksum(const struct call *call)
{
    const struct buffer *buffer = &call->receive.buffer;
    uint64_t sum = 0;
    for (size_t i = 0; i < buffer->bytes; ++i) {
        sum = sum * 0x100000001b3u + (unsigned char) buffer->memory[i];
    }
    return sum;
}

/* Returns a checksum over all ranks, on rank 0. */
static uint64_t check_reproducibility(struct fixture *fixture, const struct spec *spec,
                                      int iteration_count)
{
    struct call *call = dense_create(spec, fixture->comm);
    uint64_t first = 0, first_checksums[MAX_RANKS], combined_checksum = 0;
    write_input(call);
    for (call->iteration = 0; call->iteration < iteration_count; ++call->iteration) {
        if (0 == below(&fixture->local_rng, fixture->comm_size)) {
            usleep(below(&fixture->local_rng, 600));
        }
        dense_start(call);
        dense_wait(call);
        if (0 == call->iteration) {
            first = compute_checksum(call);
        } else if (compute_checksum(call) != first) {
            dense_fail(call, "the bits differ from those of iteration", 0);
        }
    }
    MPI_Gather(&first, 1, MPI_UINT64_T, first_checksums, 1, MPI_UINT64_T, 0, world);
    for (int rank = 0; 0 == fixture->rank && rank < fixture->comm_size; ++rank) {
        if (ALLREDUCE == spec->op && first_checksums[rank] != first) {
            dense_fail(call, "the bits differ from those of rank", rank);
        }
        combined_checksum = mix(combined_checksum, first_checksums[rank]);
    }
    dense_free(call);
    return combined_checksum;
}

void case_bits(struct fixture *fixture)
{
    /* AVX kernels saturate 8-bit sums, and order NaN and zeros differently in body and tail. */
    const struct {
        MPI_Datatype type;
        enum reduction reduction;
        int count;
    } kinds[] = {
        {MPI_DOUBLE, SUM, 1001},  {MPI_DOUBLE, SUM, 3},   {MPI_FLOAT, SUM, 77},
        {MPI_DOUBLE, SUM, 20011}, {MPI_DOUBLE, MAX, 301}, {MPI_INT8_T, SUM, 1003},
        {MPI_DOUBLE, MAX, 2311},
    };
    uint64_t combined_checksum = 0;
    for (enum op op = 0; reduces(op); ++op) {
        for (int i = 0; i < LENGTH(kinds); ++i) {
            struct spec spec = {
                .op = op,
                .form = fixture->form,
                .count = scatters(op) ? 1 + kinds[i].count / fixture->comm_size : kinds[i].count,
                .root = i % fixture->comm_size,
                .element = find_element(kinds[i].type),
                .reduction = kinds[i].reduction,
                .blocks = UNEQUAL,
            };
            combined_checksum
                = mix(combined_checksum,
                      check_reproducibility(fixture, &spec,
                                            0 == i || ALLREDUCE == op ? WARMUP_ITERATIONS + 2 : 3));
        }
    }
    if (0 == fixture->rank) {
        printf("bits %s %016" PRIx64 "\n", form_names[fixture->form], combined_checksum);
    }
}

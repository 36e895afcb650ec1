/*
 * Compares the library's copy loops and pair reductions with MPI_Pack, MPI_Unpack and
 * MPI_Reduce_local. All bytes of a receive buffer are compared, so gaps must stay untouched.
 */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "driver/random.h"

enum { CAPACITY = 1 << 20, ORIGIN = CAPACITY / 2, MAX_WIDTH = 270, GUARD_BYTES = 64 };

alignas(64) static char input[CAPACITY], output[CAPACITY], expected[CAPACITY], packed[CAPACITY];
static int rank, rank_count;
static MPI_Comm ring;

static void fill_bytes(char *buffer, MPI_Aint begin, MPI_Aint end, int seed)
{
    for (MPI_Aint i = begin; i < end; i++) {
        buffer[i] = (char) mix(seed, i);
    }
}

static void compare_output(MPI_Aint begin, MPI_Aint end, const char *name, int parameter)
{
    if (0 != memcmp(output + begin, expected + begin, end - begin)) {
        fprintf(stderr, "rank %d: wrong result for %s %d\n", rank, name, parameter);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Sends `count` elements in a bcast and to the next rank, with `type` on both ends. Frees `type`.
 */
static void check_type(MPI_Datatype type, int count, const char *name, int parameter)
{
    MPI_Aint lb, extent, true_lb, true_extent;
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    const MPI_Aint begin = ORIGIN + true_lb - GUARD_BYTES,
                   end = ORIGIN + true_lb + true_extent + (count - 1) * extent + GUARD_BYTES;

    for (int is_bcast = 0; is_bcast < 2; is_bcast++) {
        const int source = is_bcast ? 0 : (rank + rank_count - 1) % rank_count;
        int size = 0, position = 0;
        fill_bytes(input, begin, end, source);
        MPI_Pack(input + ORIGIN, count, type, packed, CAPACITY, &size, ring);
        fill_bytes(input, begin, end, rank);
        fill_bytes(output, begin, end, -1);
        fill_bytes(expected, begin, end, -1);
        if (is_bcast) {
            MPI_Bcast((0 == rank ? input : output) + ORIGIN, count, type, 0, ring);
        } else {
            MPI_Neighbor_alltoall(input + ORIGIN, count, type, output + ORIGIN, count, type, ring);
        }
        if (source != rank) {
            MPI_Unpack(packed, size, &position, expected + ORIGIN, count, type, ring);
        }
        compare_output(begin, end, name, parameter);
    }
    MPI_Type_free(&type);
}

static void check_vectors(void)
{
    for (int width = 1; width <= MAX_WIDTH; width++) {
        MPI_Datatype type;
        const int stride = width + 1 + width % 3;
        MPI_Type_vector(37 + width % 16, width, width % 5 ? stride : -stride, MPI_BYTE, &type);
        check_type(type, 1 + width % 4, "vector of width", width);
    }
}

/* Each dimension is below and above the length from which it becomes the inner loop. */
static void check_subarrays(void)
{
    static const int lengths[] = {1, 2, 5, 19};
    for (int shape = 0; shape < 4 * 4 * 4; shape++) {
        const int subsizes[] = {lengths[shape / 16], lengths[shape / 4 % 4], lengths[shape % 4]};
        const int sizes[] = {subsizes[0] + 1, subsizes[1] + 2, subsizes[2] + 3};
        for (int dimension_count = 2; dimension_count <= 3; dimension_count++) {
            MPI_Datatype type;
            MPI_Type_create_subarray(dimension_count, sizes, subsizes, (int[]) {1, 1, 2},
                                     MPI_ORDER_C, shape % 3 ? MPI_CHAR : MPI_SHORT_INT, &type);
            check_type(type, shape % 2 ? 1 : 6, "subarray", shape);
        }
    }
}

/* From many elements of a few fields, like an array of structs, to one long list of blocks. */
static void check_indexed_types(void)
{
    enum { MAX_BLOCK_COUNT = 4096 };
    static int lengths[MAX_BLOCK_COUNT], displacements[MAX_BLOCK_COUNT];
    uint64_t rng = 1;
    for (int block_count = 2; block_count <= MAX_BLOCK_COUNT; block_count *= 2) {
        for (int max_length = 1; max_length <= 40; max_length += 13) {
            MPI_Datatype type;
            for (int i = 0, next = 0; i < block_count; i++) {
                lengths[i] = 1 + below(&rng, max_length);
                displacements[i] = next;
                next += lengths[i] + 1 + below(&rng, 3);
            }
            MPI_Type_indexed(block_count, lengths, displacements, MPI_BYTE, &type);
            check_type(type, MAX_BLOCK_COUNT / block_count, "indexed type of length", block_count);
        }
    }
}

/* The values come from a small range, so that many are equal. */
#define DEFINE_FILL_PAIRS(name, value_t)                                          \
    static void fill_##name##_pairs(char *buffer, int count, int owner)           \
    {                                                                             \
        struct {                                                                  \
            value_t value;                                                        \
            int index;                                                            \
        } *pairs = (void *) buffer;                                               \
        for (int i = 0; i < count; i++) {                                         \
            pairs[i].value = (value_t) (10000 * ((int) (mix(owner, i) % 3) - 1)); \
            pairs[i].index = (int) mix(i, owner + 1000);                          \
        }                                                                         \
    }

DEFINE_FILL_PAIRS(short, short)
DEFINE_FILL_PAIRS(long, long)
DEFINE_FILL_PAIRS(double, double)
DEFINE_FILL_PAIRS(long_double, long double)

static void check_pairs(MPI_Datatype type, void (*fill_pairs)(char *, int, int), const char *name)
{
    static const int counts[] = {1, 2, 5, 100, 20001};
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    for (int variant = 0; variant < 5 * 4; variant++) {
        const int count = counts[variant / 4];
        const bool is_in_place = variant & 1;
        const MPI_Op op = variant & 2 ? MPI_MINLOC : MPI_MAXLOC;
        const MPI_Aint end = count * extent + GUARD_BYTES;
        memset(input, 0, end);
        memset(output, 0, end);
        fill_pairs(output, count, 0);
        for (int owner = 1; owner < rank_count; owner++) {
            fill_pairs(input, count, owner);
            MPI_Reduce_local(input, output, count, type, op);
        }
        int size = 0, position = 0;
        MPI_Pack(output, count, type, packed, CAPACITY, &size, ring);
        fill_bytes(expected, 0, end, -1);
        MPI_Unpack(packed, size, &position, expected, count, type, ring);

        fill_pairs(input, count, rank);
        fill_bytes(output, 0, end, -1);
        if (is_in_place) {
            size = position = 0;
            MPI_Pack(input, count, type, packed, CAPACITY, &size, ring);
            MPI_Unpack(packed, size, &position, output, count, type, ring);
        }
        MPI_Allreduce(is_in_place ? MPI_IN_PLACE : input, output, count, type, op, ring);
        compare_output(0, end, name, variant);
    }
}

int main(int argc, char **argv)
{
    const int weight = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    const int source = (rank + rank_count - 1) % rank_count, destination = (rank + 1) % rank_count;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &source, &weight, 1, &destination, &weight,
                                   MPI_INFO_NULL, 0, &ring);
    MPI_Comm_set_name(ring, "ring");
    check_vectors();
    check_subarrays();
    check_indexed_types();
    check_pairs(MPI_SHORT_INT, fill_short_pairs, "MPI_SHORT_INT, variant");
    check_pairs(MPI_LONG_INT, fill_long_pairs, "MPI_LONG_INT, variant");
    check_pairs(MPI_DOUBLE_INT, fill_double_pairs, "MPI_DOUBLE_INT, variant");
    check_pairs(MPI_LONG_DOUBLE_INT, fill_long_double_pairs, "MPI_LONG_DOUBLE_INT, variant");
    MPI_Comm_free(&ring);
    MPI_Finalize();
    return 0;
}
